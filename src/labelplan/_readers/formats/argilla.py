"""Argilla 2 records, nested or flattened."""

from collections.abc import Iterator, Sequence
from typing import Any

from labelplan._core.names import class_key
from labelplan._readers.cells import as_text
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.guess.choices import structured
from labelplan._readers.load.document import Document, Fields, under
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

_RESPONSES = ".responses"
_SUGGESTION = ".suggestion"
_OWN_KEYS = ("id", "status", "_server_id", "")

_Vote = tuple[str, Any, Any, Any]  # question, user, value, status


def _recognise(document: Document) -> bool:
    flat = any(key.endswith(f"{_RESPONSES}.users") for key in document.keys)
    return flat or "_server_id" in document.keys or _is_nested(document)


def _is_nested(document: Document) -> bool:
    return "fields" in document.keys and (
        {"responses", "suggestions"} <= document.keys
        or document.keys <= {"id", "fields", "metadata", "vectors", "responses", "suggestions"}
    )


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    return parse_exports(FORMAT.name, [_export(document) for document in documents], options)


def _export(document: Document) -> Export:
    notes, entries, unknown = Notes(), [], False
    for row in document.rows():
        if _is_nested(document):
            record = {key: structured(value) or {} for key, value in row.items()}
            fields = record.get("metadata", {}) | record.get("vectors", {}) | record["fields"]
            votes = list(_nested_votes(record))
            suggestions = record.get("suggestions", {})
        else:
            fields = {key: row[key] for key in row if not _is_own(key)}
            votes = list(_flat_votes(row))
            suggestions = {
                key.removesuffix(_SUGGESTION): {"value": structured(row[key])}
                | under(row, f"{key}.")
                for key in row
                if key.endswith(_SUGGESTION)
            }
        unknown |= any(status is None for *_, status in votes)
        entries.append(
            Entry(as_text(row.get("id")), fields, _responses(votes), _predictions(suggestions))
        )
    if unknown:
        notes.warnings.append(
            f"{document.name} does not give each response's status, so drafts and discarded "
            "responses count as labels. Export with records.to_list(flatten=True) instead."
        )
    return Export(document, entries, "id", "user_id", notes)


def _is_own(key: str) -> bool:
    return key in _OWN_KEYS or _RESPONSES in key or _SUGGESTION in key


def _nested_votes(record: Fields) -> Iterator[_Vote]:
    for question, responses in record.get("responses", {}).items():
        for response in responses or ():
            yield question, response.get("user_id"), response.get("value"), response.get("status")


def _flat_votes(row: Fields) -> Iterator[_Vote]:
    for key in row:
        if key.endswith(_RESPONSES) and as_text(row[key]):
            values = structured(row[key])
            statuses = structured(row.get(f"{key}.status")) or [None] * len(values)
            for vote in zip(structured(row[f"{key}.users"]), values, statuses, strict=True):
                yield key.removesuffix(_RESPONSES), *vote


def _responses(votes: list[_Vote]) -> list[Response]:
    """One response for each user and status, over all the questions."""
    answers: dict[tuple[str, str], dict[str, Any]] = {}
    for question, user, value, status in votes:
        reason = class_key(as_text(status)).removeprefix("submitted")
        answers.setdefault((as_text(user), reason), {})[question] = value
    return [Response(user, given, dropped=reason) for (user, reason), given in answers.items()]


def _predictions(suggestions: Fields) -> list[Response]:
    return [
        Response(as_text(one.get("agent")), {question: one["value"]}, score=one.get("score"))
        for question, one in suggestions.items()
        if one and as_text(one.get("value"))
    ]


FORMAT = Format("argilla", each(_recognise), _read)
