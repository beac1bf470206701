"""record.jsonl: all that a project has dealt, got back, been billed and cancelled.

Each line is an event, and lines are only ever added. Nothing here depends on the settings, so
that a change of mind can be taken back.
"""

import json
import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from pydantic import TypeAdapter

from labelplan._core.errors import InputError
from labelplan._jobs.team import Row
from labelplan._project.folder import RECORD, VERSION
from labelplan._rounds.round import Round

FIRST_LINE = f"{json.dumps({'schema': VERSION, 'command': 'record'})}\n".encode()

Giver: TypeAlias = tuple[str, str, str, bool]  # an item, who answered, their account, and gold
Slot: TypeAlias = tuple[str, str, str, str, bool]  # the same, with the row
# A skipped row is unpaid, and is neither waited for nor dealt again. An undo takes back all that
# its `file` has said of the row.
SKIP, UNDO = "skip", "undo"


class Answer(NamedTuple):
    """What came back for an item, as it was written."""

    row: str  # the id of the dealt row, or "" if nobody asked for it
    item: str
    annotator: str
    written: str
    file: str = ""  # from the project's folder; or a live channel; none from `autolabel`
    line: int = 0  # its row in a sheet
    digest: str = ""  # of the file, or whatever else tells its versions apart
    account: str = ""  # in a tool, where `annotator` is the person whom the task was meant for
    gold: bool = False
    query: str = ""  # why it cannot be used, whatever the classes are
    is_copy: bool = False  # it changes nothing, and is kept so that an edit of its file will show
    problem: str = ""  # why a model gave no class
    max_tokens: int = 0  # that a model's reply had room for
    seconds: float | None = None
    confidence: float | None = None
    cost: float | None = None  # as a model's file states it
    action: str = ""  # SKIP or UNDO, in place of a label
    comment: str = ""

    @property
    def giver(self) -> Giver:
        return self.item, self.annotator.casefold(), self.account, self.gold

    @property
    def slot(self) -> Slot:
        """Of the answers that share this, only the last stands."""
        is_extra_gold = self.gold and not self.row
        return self.row, self.item, self.annotator.casefold(), self.account, is_extra_gold


class Bill(NamedTuple):
    """One request to a model's provider."""

    row: str
    cost: float
    at_most: float  # more than the cost if the reply was lost, or its tokens were not counted
    tokens: tuple[int, int] | None = None  # sent and received, if the cost comes from them


@dataclass(eq=False)
class Record:
    """The events so far. Those that are added count at once, and reach the disk on `save`."""

    path: Path
    rounds: list[Round] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)  # by item
    answers: list[Answer] = field(default_factory=list)
    bills: list[Bill] = field(default_factory=list)
    cancelled: set[str] = field(default_factory=set)  # ids of rows
    skipped: dict[str, Answer] = field(default_factory=dict)  # by row
    unsaved: list[bytes] = field(default_factory=list)
    _size: int = 0  # in bytes, when it was last read or saved
    _whole: int = 0  # the same, less a last line that a crash cut short
    _rows: dict[str, Row] = field(default_factory=dict)  # that wait for their round's own line
    _undone: dict[str, tuple[int, str]] = field(default_factory=dict)  # answers before, and file
    _saving: threading.RLock = field(default_factory=threading.RLock)

    def add_round(self, dealt: Round) -> None:
        """Its own line comes last, so a round that a crash cuts short is not in the record."""
        for place, row in enumerate(dealt.rows):
            self._add("dealt", {"row": dealt.row_id(place), **_stated(row)})
        self._add("round", {**dealt.heading(), "rows": len(dealt.rows)})

    def add_fingerprints(self, fingerprints: Mapping[str, str]) -> None:
        for item, fingerprint in fingerprints.items():
            self._add("item", {"item": item, "fingerprint": fingerprint})

    def add_answer(self, answer: Answer) -> None:
        self._add("answer", _stated(answer))

    def add_bill(self, bill: Bill) -> None:
        self._add("billed", _stated(bill))

    def cancel(self, rows: Iterable[str]) -> None:
        for row in rows:
            self._add("cancelled", {"row": row})

    def is_current(self) -> bool:
        """Whether no other command has added to the file since this one read it."""
        return (self.path.stat().st_size if self.path.exists() else 0) == self._size

    def save(self) -> None:
        """The caller holds the project's lock."""
        with self._saving:
            if self._whole and not self.unsaved:
                return
            try:
                with self.path.open("a+b") as file:
                    file.truncate(self._whole)
                    file.seek(max(self._whole - 1, 0))
                    # An editor may have taken the end off the last line.
                    start = {b"": FIRST_LINE, b"\n": b""}.get(file.read(1), b"\n")
                    file.write(start + b"".join(self.unsaved))
                    file.flush()
                    os.fsync(file.fileno())
                    self._size = self._whole = file.tell()
            except OSError as error:
                raise InputError(
                    f'Cannot write to "{self.path}": {error.strerror}. Check its permissions and '
                    "the free space, and run the command again."
                ) from error
            self.unsaved.clear()

    def _add(self, event: str, fields: dict[str, Any]) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        line = json.dumps({"event": event, **fields, "at": now}, ensure_ascii=False)
        with self._saving:
            self._apply(event, fields)
            self.unsaved.append(f"{line}\n".encode(errors="backslashreplace"))

    def _apply(self, event: str, fields: dict[str, Any]) -> None:
        match event:
            case "dealt":
                row = fields.pop("row")
                self._rows[row] = _adapter(Row).validate_python(fields)
            case "round":
                dealt = _adapter(Round).validate_python({**fields, "rows": ()})
                if dealt.number != len(self.rounds) + 1:
                    raise ValueError(dealt.number)
                rows = (self._rows.pop(dealt.row_id(place)) for place in range(fields["rows"]))
                self.rounds.append(replace(dealt, rows=tuple(rows)))
            case "item":
                self.fingerprints[fields["item"]] = fields["fingerprint"]
            case "answer":
                answer = _adapter(Answer).validate_python(fields)
                self.skipped.pop(answer.row, None)
                if answer.action == SKIP:
                    self.skipped[answer.row] = answer
                elif answer.action == UNDO:
                    self._undone[answer.row] = len(self.answers), answer.file
                else:
                    self.answers.append(answer)
            case "billed":
                self.bills.append(_adapter(Bill).validate_python(fields))
            case "cancelled":
                self.cancelled.add(fields["row"])
            case _:
                raise ValueError(event)

    def _is_undone(self, place: int, answer: Answer) -> bool:
        """Copies go too, so that their files are read as answers of their own."""
        before, file = self._undone.get(answer.row, (0, ""))
        return place < before and (answer.file == file or answer.is_copy)


def read_record(folder: Path) -> Record:
    record = Record(folder / RECORD)
    if record.path.is_symlink():  # or a shared folder could have labelplan write anywhere
        raise InputError(f'"{record.path}" is a link. Put the file itself in its place.')
    try:
        with record.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                record._size += len(line)
                if _take(record, number, line):
                    record._whole = record._size
    except FileNotFoundError:
        pass
    except OSError as error:
        raise InputError(f'Cannot open "{record.path}": {error.strerror}.') from error
    record.answers = [one for n, one in enumerate(record.answers) if not record._is_undone(n, one)]
    return record


def append_answer(folder: Path, answer: Answer) -> None:
    """Save an answer without reading the record, unless that is not whole. It needs the lock."""
    record = Record(folder / RECORD)
    with suppress(OSError), record.path.open("rb") as file:
        end = file.seek(-1, os.SEEK_END) + 1
        record._whole = end if file.read() == b"\n" and not record.path.is_symlink() else 0
    if not record._whole and not (record := read_record(folder)).rounds:
        raise InputError(f'"{record.path}" is missing or empty. Restore it.')
    record.add_answer(answer)
    record.save()


def _take(record: Record, number: int, line: bytes) -> bool:
    """Whether the line is whole. Only the last may not be."""
    try:
        fields = json.loads(line) if line.strip() else None
        if number > 1 and fields is not None:
            fields.pop("at", None)
            record._apply(fields.pop("event"), fields)
        if number > 1 or fields["schema"] <= VERSION:  # type: ignore[index]
            return True
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        if not line.endswith(b"\n"):
            return False
        raise InputError(
            f'"{record.path}", line {number:,} is damaged or was edited. Restore the file from '
            "git or from a backup."
        ) from error
    raise InputError(f'"{record.path}" was written by a later labelplan. Upgrade to open it.')


def _stated(entry: Row | Answer | Bill) -> dict[str, Any]:
    """Its fields, less those that have their default."""
    defaults = entry._field_defaults
    pairs = zip(entry._fields, entry, strict=True)
    return {name: value for name, value in pairs if value != defaults.get(name, ...)}


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def round_bytes(dealt: Round) -> bytes:
    """JSON with a line for each row. Its first keys tell the readers that it is not data."""
    fields = {"schema": dealt.schema, "command": "round", **dealt.heading()}
    fields |= {"columns": Row._fields}
    lines = [f" {json.dumps(key)}: {json.dumps(value)}," for key, value in fields.items()]
    rows = ",\n".join(f"  {json.dumps(row)}" for row in dealt.rows)
    return "\n".join(["{", *lines, ' "rows": [', rows, " ]", "}", ""]).encode()


def read_round(path: Path) -> tuple[Round, list[int]]:
    """The round, and the places of its cancelled rows, which version 1 kept in this file."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["schema"] <= VERSION:
            cancelled = [int(place) for place in stored.get("cancelled", ())]
            return _adapter(Round).validate_python(stored), cancelled
    except OSError as error:
        raise InputError(
            f'Cannot open "{path}": {error.strerror}. It says what the round dealt, and at what '
            "price. Restore it or, if you made that folder yourself, move its files to the last "
            "round's folder."
        ) from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f'"{path}" is damaged or was edited. Restore it from git or from a backup.'
        ) from error
    raise InputError(f'"{path}" was written by a later labelplan. Upgrade to open it.')
