"""doccano's export: a file for each member of the project, zipped or loose."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from labelplan._readers import column_names, round_trip_fields
from labelplan._readers.cells import as_text
from labelplan._readers.column_names import named
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.guess.choices import means_none, structured
from labelplan._readers.load.document import Document, Fields, file_annotators
from labelplan._readers.marks import UTF_16, marks_in
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, ParsedFile, each

_ANSWER_KEYS = ("label", "cats", "entities")
_OLDER_KEYS = ("labels", "annotations")  # of spans; the second numbers their types and users
_OWN_KEYS = frozenset({"id", "Comments", "relations", "annotation_approver"})


def _recognise(document: Document) -> bool:
    keys = document.keys
    if "id" not in keys or named(keys, column_names.ANNOTATOR):
        return False
    if keys & {"annotation_approver", "relations"} and any(
        marks_in(_numbers_named(row.get(key)))
        for row in document.records
        for key in ("entities", *_OLDER_KEYS)
    ):
        return True
    if keys.isdisjoint(_ANSWER_KEYS):
        return False
    if document.grid is not None:
        return document.columns[-2:] == ["label", "Comments"]
    return "Comments" in keys or all(isinstance(one.get("label"), list) for one in document.records)


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    from_csv = any(document.grid is not None for document in documents)
    people = file_annotators(documents)
    exports = [_export(*pair, options) for pair in zip(documents, people, strict=True)]
    parsed = parse_exports(FORMAT.name, exports, options)
    # A spreadsheet with these columns looks the same, and its labels were typed.
    return [replace(one, typed=from_csv) for one in parsed]


def _export(document: Document, person: str, options: ReadOptions) -> Export:
    keys = _ANSWER_KEYS + _OLDER_KEYS * document.keys.isdisjoint(_ANSWER_KEYS)
    entries = []
    for row in document.rows():
        fields = {key: value for key, value in row.items() if key not in _OWN_KEYS.union(keys)}
        entries.append(Entry(as_text(row.get("id")), fields, _responses(row, keys, person)))
    export = Export(document, entries, "id", "file name")
    if export.responses and {one.annotator for one in export.responses} <= {"all", "admin"}:
        export.notes.warnings.append(
            f"{document.name} is a shared annotation, which does not say who gave each label. "
            "Agreement cannot be measured from it."
            if person == "all"
            else f"{document.name} may hold labels that came with the import. They are read as "
            "one annotator's; if they are gold, add --adjudicator admin."
        )
    # --to doccano offers the type "none", so an unmarked item need not be guessed at and paid for.
    had_none = round_trip_fields.NOTE in document.keys
    return _with_empty_answers(export) if options.is_spans and not had_none else export


def _responses(row: Fields, keys: Sequence[str], person: str) -> list[Response]:
    answers: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for key in (key for key in keys if as_text(row.get(key))):
        value = _numbers_named(_value(row[key]))
        if not marks_in(value):
            answers[person][key] = value
            continue
        for one in value:
            user = as_text(one.get("user")) if isinstance(one, dict) else ""
            answers[user or person].setdefault(key, []).extend(
                mark._replace(unit=UTF_16)
                for mark in marks_in([one]) or ()
                if not means_none(mark.type)
            )
    return [Response(who, own) for who, own in answers.items()]


def _numbers_named(value: Any) -> Any:
    if not isinstance(value, list) or not all(isinstance(one, dict) for one in value):
        return value
    return [one | {"label": as_text(one["label"])} if "label" in one else one for one in value]


def _with_empty_answers(export: Export) -> Export:
    """An item with nothing to mark is exported just like one that nobody has seen.

    People work in order, so they are taken to have seen the items between two that they marked,
    and those before their first unless these are more than they ever passed over.
    """
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for at, entry in enumerate(export.entries):
        for response in entry.responses:
            rows[response.annotator].append(at)
    none: dict[str, Any] = {key: [] for one in export.responses for key in one.answers}
    entries, empty = list(export.entries), 0
    for person, own in rows.items():
        gap = max((after - before for before, after in pairwise(own)), default=1)
        for at in set(range(0 if own[0] <= gap else own[0], own[-1])) - set(own):
            responses = [*entries[at].responses, Response(person, none)]
            entries[at], empty = replace(entries[at], responses=responses), empty + 1
    unseen = sum(not entry.responses for entry in entries) if rows else 0
    if empty or unseen:
        export.notes.warnings.append(
            f"{export.document.name} does not say which items without a span were seen. Those "
            f"among a person's marked items are read as nothing to mark ({empty:,}), and the rest "
            f'as not seen ({unseen:,}). To be sure, mark any word of such an item as "none". If '
            'people skipped items, add --missing "[]".'
        )
    filled = replace(export, entries=entries)  # a person who gave only a class has seen the item
    return filled.with_responses(lambda one: replace(one, answers={**none, **one.answers}))


def _value(cell: Any) -> Any:
    """A CSV export joins several labels with #, which a class such as C# may also hold."""
    value = structured(cell)
    return re.split(r"(?<=.)#(?=[^#\s])", value) if isinstance(value, str) else value


FORMAT = Format("doccano", each(_recognise), _read)
