"""doccano's export: a file for each member of the project, zipped or loose."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from labelplan._readers import column_names
from labelplan._readers.cells import as_text
from labelplan._readers.column_names import named
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.guess.choices import structured
from labelplan._readers.load.document import Document, file_annotators
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, ParsedFile, each

_ANSWER_KEYS = ("label", "cats", "entities")
_OWN_KEYS = frozenset({"id", "Comments", "relations", *_ANSWER_KEYS})


def _recognise(document: Document) -> bool:
    keys = document.keys
    if "id" not in keys or keys.isdisjoint(_ANSWER_KEYS) or named(keys, column_names.ANNOTATOR):
        return False
    if document.grid is not None:
        return document.columns[-2:] == ["label", "Comments"]
    return "Comments" in keys or all(isinstance(one.get("label"), list) for one in document.records)


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    from_csv = any(document.grid is not None for document in documents)
    people = file_annotators(documents)
    exports = [_export(*pair) for pair in zip(documents, people, strict=True)]
    parsed = parse_exports(FORMAT.name, exports, options)
    # A spreadsheet with these columns looks the same, and its labels were typed.
    return [replace(one, typed=from_csv) for one in parsed]


def _export(document: Document, person: str) -> Export:
    entries = []
    for row in document.rows():
        answers = {key: _value(row[key]) for key in _ANSWER_KEYS if as_text(row.get(key))}
        fields = {key: value for key, value in row.items() if key not in _OWN_KEYS}
        responses = [Response(person, answers)] if answers else []
        entries.append(Entry(as_text(row.get("id")), fields, responses))
    export = Export(document, entries, "id", "file name")
    if export.responses and person in ("all", "admin"):
        export.notes.warnings.append(
            f"{document.name} is a shared annotation, which does not say who gave each label. "
            "Agreement cannot be measured from it."
            if person == "all"
            else f"{document.name} may hold labels that came with the import. They are read as "
            "one annotator's; if they are gold, add --adjudicator admin."
        )
    return export


def _value(cell: Any) -> Any:
    """A CSV export joins several labels with #, which a class such as C# may also hold."""
    value = structured(cell)
    return re.split(r"(?<=.)#(?=[^#\s])", value) if isinstance(value, str) else value


FORMAT = Format("doccano", each(_recognise), _read)
