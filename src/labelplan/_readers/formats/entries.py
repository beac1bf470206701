"""A tool's export in the shape that all tools share, and which of its questions is the label."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._readers import round_trip_fields
from labelplan._readers.cells import Cells, as_text, cells_of, joined_ids, listed
from labelplan._readers.column_names import words_of
from labelplan._readers.guess.choices import YES, choices_in
from labelplan._readers.guess.columns import YES_OR_NO, ClassCounts, could_be_labels
from labelplan._readers.load.document import Document, MissingNameError, match_name
from labelplan._readers.marks import marks_in
from labelplan._readers.options import ReadOptions, UnclearError
from labelplan._readers.parsed_file import Notes

ANY_QUESTION = ""  # for an answer that does not say which question it is to
_FREE_TEXT = frozenset({"comment", "comments", "note", "notes", "feedback", "remark", "remarks"})
_YES_OR_NO = YES_OR_NO | {"accept", "reject"}  # fit any question


@dataclass(frozen=True)
class Response:
    """What one person submitted for one entry, or what a model predicted for it."""

    annotator: str
    answers: Mapping[str, Any]  # question -> value
    dropped: str = ""  # why it is not a label
    gold: bool = False
    time: str = ""
    seconds: float = float("nan")
    reward: float = float("nan")
    score: Any = None  # a model's own


@dataclass(frozen=True)
class Entry:
    id: str  # the tool's own
    fields: Mapping[str, Any]  # the user's data
    responses: Sequence[Response] = ()
    predictions: Sequence[Response] = ()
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
    shown_in: Sequence[str] = ()  # the fields of its texts or ids, once they are known
    prefers_field_id: bool = False  # the tool's id changes when an item is posted again
    options: ReadOptions = field(default_factory=ReadOptions)  # for the kind of its answers
    omits_none: bool = False  # a submitted response leaves out a question with nothing ticked

    @cached_property
    def fields(self) -> Document:
        """The entries' fields as a table."""
        return Document(self.document.path, records=[dict(one.fields) for one in self.entries])

    @cached_property
    def ids(self) -> Cells:
        """The tool's, or else the entries' positions."""
        return cells_of(entry.id or str(row) for row, entry in enumerate(self.entries))

    @cached_property
    def shown(self) -> list[str]:
        """What each entry shows: its texts, or else all its fields."""
        if not self.shown_in:
            return [as_text(dict(sorted(entry.fields.items()))) for entry in self.entries]
        return [
            " ".join(one.split()) for one in joined_ids([*map(self.fields.cells, self.shown_in)])
        ]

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

    def classes_in(self, value: Any) -> list[str]:
        """The classes that an answer names, which for spans are their types."""
        if not self.options.is_spans:
            return choices_in(value, self.document.name)
        if (marks := marks_in(value)) is None:
            raise InputError(
                f"{self.document.name} has the answer {listed([as_text(value)])}, which is not "
                "spans of plain text with a type each. Correct it, name a question that has such "
                "spans with --label, or leave out --kind."
            )
        return [mark.type for mark in marks]

    def with_fields(self, change: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> "Export":
        entries = [replace(entry, fields=change(entry.fields)) for entry in self.entries]
        return replace(self, entries=entries)

    def with_responses(self, change: Callable[[Response], Response | None]) -> "Export":
        entries = [
            replace(one, responses=[*filter(None, map(change, one.responses))])
            for one in self.entries
        ]
        return replace(self, entries=entries)


def sent_texts(table: Document) -> dict[str, str]:
    """The field in which a batch put each of its texts, by the text's name."""
    several, one = (
        next(filter(None, table.cells(key)), "")
        for key in (round_trip_fields.TEXTS, round_trip_fields.TEXT_KEY)
    )
    return dict(json.loads(several)) if several else {one: one} if one else {}


def choose_question(exports: Sequence[Export], wanted: str | None) -> str | None:
    """The question named, or the only one whose answers are classes. None if nobody answered."""
    source = exports[0].document.name
    classes, refusals, likely = _tally(exports)
    names = list(dict.fromkeys([*classes, *refusals]))
    if not names:
        return None
    if wanted is not None:
        if (found := find_question(wanted, names)) is not None:
            return found
        if not exports[0].returned:
            raise MissingNameError(
                "label",
                f'{source} has no question "{wanted}". Its questions are: {listed(names)}. '
                "Name one of them with --label.",
            )
    usable = [name for name in classes if name not in refusals]
    if refusals and not likely:
        raise next(iter(refusals.values()))
    if len(candidates := likely or usable) > 1:
        disputed = _disputed(exports)
        # What never varies, or never between people, is more likely a setting than a judgement.
        candidates.sort(
            key=lambda name: (len(classes[name]) < 2, name not in disputed, -classes[name].total())
        )
        counts = ", ".join(f'"{name}" ({classes[name].total():,})' for name in candidates[:8])
        raise UnclearError(
            f"{source} holds answers to several questions: {counts}.",
            [{"label": name} for name in candidates],
            "Choose one with --label.",
        )
    return candidates[0]


def synonyms(exports: Sequence[Export]) -> list[str]:
    """Each export's one question, if separate projects gave the same question different names."""
    asked = []
    for export in exports:
        classes, _, likely = _tally([export])
        if len(likely) != 1:
            return []
        asked.append((likely[0], set(map(class_key, classes[likely[0]]))))
    first = asked[0][1]
    alike = all(len((first & own) - _YES_OR_NO) > len(first | own) / 2 for _, own in asked)
    return [name for name, _ in asked] if alike else []


def with_passes_joined(exports: Sequence[Export]) -> list[Export]:
    """Where each question is a yes or a no for one class, a person's answers are one set."""
    classes, _, likely = _tally(exports)
    asked = set(likely)
    if not asked or any(set(map(class_key, classes[name])) - _YES_OR_NO for name in asked):
        return list(exports)
    # Files that each ask about every class may be two people's under one account.
    apart = all(asked <= _tally([export])[0].keys() for export in exports)
    given: defaultdict[object, dict[str, bool]] = defaultdict(dict)
    whose = {  # who answered about what
        id(one): (apart and export, entry.id, one.annotator, one.gold)
        for export in exports
        for entry in export.entries
        for one in entry.responses
    }
    answered = [one for export in exports for one in export.responses if not one.dropped]
    last = {whose[id(one)]: one for one in answered}
    for one in answered:
        for name in asked & one.answers.keys():
            for choice in choices_in(one.answers[name], ""):
                given[whose[id(one)]][name] = class_key(choice) in YES | {"accept"}

    def joined(one: Response) -> Response | None:
        if one.dropped or last[key := whose[id(one)]] is not one:
            return one if one.dropped else None
        ticked = {"classes": [name for name, yes in given[key].items() if yes]}
        lacking = "" if given[key].keys() == asked else "not every class answered"
        return replace(one, answers=ticked, dropped=lacking)

    exports[0].notes.warnings.append(
        f"Read the yes-or-no questions {listed(sorted(asked))} as classes."
    )
    return [export.with_responses(joined) for export in exports]


def _disputed(exports: Sequence[Export]) -> set[str]:
    """The questions on which two responses about one entry differ."""
    given: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for entry in (one for export in exports for one in export.entries):
        about = as_text(dict(entry.fields)) + entry.id
        for response in (one for one in entry.responses if not one.dropped):
            for question, value in response.answers.items():
                given[question, about].add(as_text(value))
    return {question for (question, _), values in given.items() if len(values - {""}) > 1}


def _tally(
    exports: Sequence[Export],
) -> tuple[dict[str, ClassCounts], dict[str, InputError], list[str]]:
    """The classes given for each question, why some have none, and those that may be labels."""
    classes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    refusals: dict[str, InputError] = {}
    for response in (one for export in exports for one in export.responses if not one.dropped):
        for question, value in response.answers.items():
            try:
                if choices := exports[0].classes_in(value):
                    classes[question].update(choices)
            except InputError as refusal:
                refusals.setdefault(question, refusal)
    usable = (
        one for one in classes if one not in refusals and _FREE_TEXT.isdisjoint(words_of(one))
    )
    return classes, refusals, [name for name in usable if could_be_labels(classes[name])]


def find_question(wanted: str, names: Sequence[str]) -> str | None:
    """ "topic", "Answer.topic.label" and "topic.responses" all name one question."""
    if (exact := match_name(wanted, names)) is not None:
        return exact
    parts = set(wanted.casefold().replace(":", ".").split(".")) - {"answer", "output", "responses"}
    partial = [name for name in names if parts and parts <= set(name.casefold().split("."))]
    return partial[0] if len(partial) == 1 else None
