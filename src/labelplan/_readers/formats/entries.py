"""A tool's export in the shape that all tools share: entries, each with its responses."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from labelplan._readers import round_trip_fields
from labelplan._readers.cells import as_text
from labelplan._readers.load.document import Document
from labelplan._readers.parsed_file import Notes

ANY_QUESTION = ""  # for an answer that does not say which question it is to
MODEL_OUTPUT = "model output"  # the reason for dropping a prediction that gives no class


@dataclass(frozen=True)
class Response:
    """What one person submitted for one entry."""

    annotator: str
    answers: Mapping[str, Any]  # question -> value
    dropped: str = ""  # why it is not a label
    gold: bool = False
    time: str = ""
    seconds: float = float("nan")
    reward: float = float("nan")


@dataclass(frozen=True)
class Prediction:
    """What the export marks as a model's answers for one entry."""

    model: str  # "" if it is not named
    answers: Mapping[str, Any]  # question -> value
    score: Any = None
    time: str = ""


@dataclass(frozen=True)
class Entry:
    id: str  # the tool's own
    fields: Mapping[str, Any]  # the user's data
    responses: Sequence[Response] = ()
    predictions: Sequence[Prediction] = ()
    target: tuple[int, int] = (-1, -1)  # the mention in the text that is asked about

    def sent(self, key: str) -> str:
        """A field that a batch sent out with the item, or ""."""
        return as_text(self.fields.get(key))


@dataclass(frozen=True, eq=False)
class Export:
    document: Document
    entries: Sequence[Entry]
    id_name: str  # what the tool calls an entry's id
    annotator_name: str  # and its annotator
    notes: Notes = field(default_factory=Notes)
    prefers_field_id: bool = False  # the tool's id changes when an item is posted again
    is_multi_label: bool = False
    omits_none: bool = False  # a submitted response leaves out a question with nothing ticked

    @cached_property
    def fields(self) -> Document:
        """The entries' fields as a table."""
        return Document(self.document.path, records=[dict(one.fields) for one in self.entries])

    @cached_property
    def own_fields(self) -> list[str]:
        return [one for one in self.fields.columns if not one.startswith(round_trip_fields.PREFIX)]

    @cached_property
    def responses(self) -> list[Response]:
        return [response for entry in self.entries for response in entry.responses]

    @cached_property
    def returned(self) -> bool:
        """Whether it holds only items that a batch sent out."""
        return all(entry.sent(round_trip_fields.ITEM) for entry in self.entries)

    def with_fields(self, change: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> "Export":
        entries = [replace(entry, fields=change(entry.fields)) for entry in self.entries]
        return replace(self, entries=entries)

    def with_responses(self, change: Callable[[Response], Response]) -> "Export":
        entries = [replace(one, responses=list(map(change, one.responses))) for one in self.entries]
        return replace(self, entries=entries)


def sent_texts(table: Document) -> dict[str, str]:
    """The field in which a batch put each of its texts, by the text's name."""
    several, one = (
        next(filter(None, table.cells(key)), "")
        for key in (round_trip_fields.TEXTS, round_trip_fields.TEXT_KEY)
    )
    return dict(json.loads(several)) if several else {one: one} if one else {}
