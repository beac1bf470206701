"""How work reaches people and comes back. The folder is the channel that every project has."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from labelplan._core.content import spread, texts_by_name
from labelplan._core.pilot import is_model
from labelplan._files.tables import csv_bytes, for_excel
from labelplan._files.writing import write_new_folder
from labelplan._jobs.parsing import read_guidelines
from labelplan._kinds import Spans
from labelplan._project.answers import AnswerReader
from labelplan._project.folder import BATCH, ROUND_FILE, round_folder, round_numbers
from labelplan._project.project import Project, Query
from labelplan._project.record import round_bytes
from labelplan._project.returned_files import returned_files
from labelplan._readers import ReadOptions
from labelplan._rounds.round import Round
from labelplan._writers import HandOff, hand_off
from labelplan._writers.sheets import workbooks


class Channel(Protocol):
    """It carries rows and answers. What those cost and mean is for the record to say."""

    def send(self, project: Project, dealt: Round) -> tuple[str, ...]:
        """Put people's rows of the round before them. Returns what the user should know."""

    def collect(self, reader: AnswerReader) -> None:
        """Give the reader every answer that is here, whether or not it was collected before."""


def guidelines_of(settings: Mapping[str, Any]) -> str:
    return read_guidelines(settings["guidelines"]) if "guidelines" in settings else ""


@dataclass(frozen=True)
class Folder(Channel):
    """Workbooks and a tool's import files go out, and any file that can be read comes back."""

    path: Path
    options: ReadOptions = field(default_factory=ReadOptions)  # for a tool's exports
    flags: Mapping[str, Any] = field(default_factory=dict)  # which outrank the settings

    def send(self, project: Project, dealt: Round) -> tuple[str, ...]:
        table, settings = project.table_of(dealt.rows), {**project.settings, **self.flags}
        for_people, known = table[~is_model(table)], project.everything
        handed = HandOff({}, ())
        by_hand = "to" in self.flags or ("to" in settings and "tool_url" not in settings)
        if by_hand and len(for_people):
            handed = hand_off(settings["to"], for_people, dealt.classes, known.reading, known.kind)
        choices = [*dealt.classes, *settings.get("missing", ())]
        files = {
            ROUND_FILE: round_bytes(dealt),
            BATCH: for_excel(csv_bytes(spread(table))),
            **handed.files,
        }
        if not isinstance(known.kind, Spans):
            files |= workbooks(for_people, choices, guidelines_of(settings), known.kind)
        project.record.save()  # only now, as nothing more can be refused
        write_new_folder(round_folder(self.path, dealt.number), files)
        return handed.settings[:-1]  # a project reads the exports unasked

    def collect(self, reader: AnswerReader) -> None:
        names = list(texts_by_name(reader.texts.values()))
        for number in round_numbers(self.path):
            place = round_folder(self.path, number)
            for file in returned_files(self.path, place, self.options, names):
                if isinstance(file, Query):
                    reader.queries.append(file)
                else:
                    reader.add(number, file)
