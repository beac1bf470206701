"""A batch as each person's cards, in the terms that every tool's writer needs."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from labelplan._core.content import GROUP_PREFIX, TEXT, unpack
from labelplan._kinds import Kind, MultiLabel, Spans
from labelplan._kinds.multi_label import NONE_APPLIES
from labelplan._kinds.tags import Span, spans_in
from labelplan._readers import round_trip_fields

_LONGEST_STEM = 50  # characters, of up to 4 bytes each
# Names that Windows keeps for devices, and the one that a result is written under.
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d|result")
_ANSWER = re.compile(r'(?:"(?:[^"\\]|\\.)*"|[^"|])+')  # one of several in JSON, with | between them


@dataclass(frozen=True)
class HandOff:
    """Files for a tool to import, and what to do there."""

    files: dict[str, bytes]
    settings: tuple[str, ...]


@dataclass(frozen=True)
class Card:
    """One label to give, as a tool shows it."""

    item: str
    texts: dict[str, str]  # by the field that holds each
    note: str  # what the person needs to know besides the text
    fields: dict[str, str]
    earlier: list[list[Span]]  # each person's marks, for an adjudicator


@dataclass(frozen=True)
class Deck:
    """Everyone's cards, and the question that they are asked."""

    cards: dict[str, list[Card]]  # by the stem of each person's file
    classes: Mapping[str, str]  # each with the text that annotators see
    text_keys: Mapping[str, str]  # each text's field, by its name
    question: str
    kind: Kind

    @property
    def is_multi_label(self) -> bool:
        return isinstance(self.kind, MultiLabel)

    @property
    def is_spans(self) -> bool:
        return isinstance(self.kind, Spans)

    @property
    def choices(self) -> Mapping[str, str]:
        """The classes, for a tool that needs a tick to submit an answer."""
        return {**self.classes, NONE_APPLIES: NONE_APPLIES} if self.is_multi_label else self.classes


def cards_by_person(
    table: pd.DataFrame, text_keys: Mapping[str, str], kind: Kind
) -> dict[str, list[Card]]:
    """Each person's cards, under a stem that is safe and distinct on any file system."""
    features = [name for name in table.columns if re.fullmatch(r"f\d+", str(name))]
    cells = table.astype(object).where(table.notna(), "")
    cards: defaultdict[str, list[Card]] = defaultdict(list)
    where = {round_trip_fields.TEXTS: json.dumps(text_keys)}
    if len(text_keys) == 1:
        where = {round_trip_fields.TEXT_KEY: text_keys[TEXT]}
    for values, person in zip(cells.to_numpy(), _people(cells), strict=True):
        row = dict(zip(table.columns, values, strict=True))
        fields = _round_trip(row, features) | {round_trip_fields.ANNOTATOR: person} | where
        own = unpack(str(row.get("text", "")))
        texts = {key: own.get(name, "") for name, key in text_keys.items()}
        if earlier := earlier_marks(row, kind):
            row["earlier_labels"] = _quoted(earlier, own[TEXT])
        cards[person].append(Card(str(row["item"]), texts, note_for(row), fields, earlier))
    return dict(zip(_stems(cards), cards.values(), strict=True))


def earlier_marks(row: Mapping[str, Any], kind: Kind) -> list[list[Span]]:
    """Each person's spans, if the row is to settle them."""
    if row["step"] != "adjudicate" or not isinstance(kind, Spans):
        return []
    return [*map(spans_in, _ANSWER.findall(row.get("earlier_labels", "")))]


def _quoted(answers: Sequence[Sequence[Span]], text: str) -> str:
    """With where each starts, since its words may occur twice."""
    each = (
        ", ".join(f'{name} "{text[start:end]}" at {start}' for start, end, name in spans)
        for spans in answers
    )
    return " ".join(f"({number}) {own or 'nothing'}." for number, own in enumerate(each, 1))


def json_bytes(value: Any, indent: int | None = 1) -> bytes:
    """ASCII only, since some tools open their imports in the system's encoding."""
    return f"{json.dumps(value, indent=indent)}\n".encode()


def _people(cells: pd.DataFrame) -> list[str]:
    """Rows that name nobody are shared out so that no one labels an item twice."""
    turns = cells.groupby(["item", "annotator"]).cumcount()
    return [
        str(person) or ("adjudicator" if step == "adjudicate" else f"annotator {turn + 1}")
        for person, step, turn in zip(cells["annotator"], cells["step"], turns, strict=True)
    ]


def _target(row: dict[str, Any]) -> tuple[int, int] | None:
    start, end = row.get("target_start", ""), row.get("target_end", "")
    return None if start == "" or int(start) < 0 else (int(start), int(end))


def _round_trip(row: dict[str, Any], features: Sequence[str]) -> dict[str, str]:
    fields = {round_trip_fields.ITEM: str(row["item"]), round_trip_fields.STEP: str(row["step"])}
    optional = {round_trip_fields.TASK: "task", round_trip_fields.PICKED: "picked"}
    optional[round_trip_fields.ROW] = "row"
    fields |= {key: str(row[column]) for key, column in optional.items() if row.get(column)}
    if group := {
        k.removeprefix(GROUP_PREFIX): v for k, v in row.items() if k.startswith(GROUP_PREFIX)
    }:
        fields[round_trip_fields.GROUP] = json.dumps(group)
    if target := _target(row):
        fields[round_trip_fields.TARGET] = f"{target[0]}:{target[1]}"
    if features:
        numbers = [None if row[name] == "" else float(row[name]) for name in features]
        fields[round_trip_fields.NUMBERS] = json.dumps(numbers)
    return fields


def note_for(row: dict[str, Any]) -> str:
    text, *others = unpack(str(row.get("text", ""))).values()
    lines = [] if text or others else [f"Item: {row['item']}"]
    if row.get("task"):
        lines.append(f"Task: {row['task']}")
    if target := _target(row):
        start, end = target  # with its neighbours, since the word may occur twice
        lines.append(f"Target: {text[:start][-20:]}[{text[start:end]}]{text[end:][:20]}")
    if row["step"] == "adjudicate" and row.get("earlier_labels"):  # other labels are given blind
        lines.append(f"Earlier labels: {row['earlier_labels']}")
    return " | ".join(lines)


def _stems(people: Iterable[str]) -> list[str]:
    stems: dict[str, str] = {}  # by their lower case, which is all that some file systems see
    for person in people:
        plain = re.sub(r"[^\w-]+", "-", unicodedata.normalize("NFKC", person))
        base = plain[:_LONGEST_STEM].strip("-_") or "annotator"
        stem, number = base, 1
        while stem.casefold() in stems or _RESERVED.fullmatch(stem.casefold()):
            number += 1
            stem = f"{base}-{number}"
        stems[stem.casefold()] = stem
    return list(stems.values())
