"""Records that hold a list of their own labels, as a row for each label."""

from dataclasses import replace
from typing import Any

from labelplan._readers import column_names
from labelplan._readers.column_names import name_key, named
from labelplan._readers.guess.choices import unsupported
from labelplan._readers.load.document import Document, Record


def one_row_a_label(document: Document) -> Document:
    """Spread {"id": ..., "annotations": [{"annotator": ..., "label": ...}, ...]} over rows."""
    key = next((key for one in document.records for key in one if _lists_labels(one[key])), None)
    if key is None:
        return document
    rows = []
    for record in document.records:
        own = {name: value for name, value in record.items() if name != key}
        labels = record[key] if _lists_labels(record.get(key)) else [{}]
        rows += [own | _label_fields(label, document.name) for label in labels]
    return replace(document, records=rows)


def _lists_labels(value: Any) -> bool:
    if not (isinstance(value, list) and value and all(isinstance(one, dict) for one in value)):
        return False
    return bool(
        named(value[0], column_names.ANNOTATOR + column_names.PERSON)
        and named(value[0], column_names.LABEL)
    )


def _label_fields(label: Record, source: str) -> Record:
    if label.keys() & {"start", "start_offset"}:
        raise unsupported(source, "span")
    person = next(iter(named(label, column_names.ANNOTATOR + column_names.PERSON)), None)
    return {
        "annotator" if name == person else name: value
        for name, value in label.items()
        if name_key(name) != "id"  # the label's own, and not the item's
    }
