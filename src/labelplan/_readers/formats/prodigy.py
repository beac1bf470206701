"""Prodigy's db-out: a line for each answer to a choice, binary or review task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from labelplan._readers.cells import as_text
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import export_parts
from labelplan._readers.guess.spelling import class_key
from labelplan._readers.load.document import Document, Record
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, ParsedFile, each

CHOICE = "accept"  # the key of a choice task's answer, which serves as its question's name

_OWN_KEYS = frozenset(
    {"accept", "answer", "label", "options", "config", "versions", "sessions", "view_id", "tokens"}
    | {"spans", "relations", "html", "score", "priority"}
)


def _recognise(document: Document) -> bool:
    return bool(document.records) and "_input_hash" in document.keys


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    exports = [
        Export(document, list(map(_entry, document.records)), "_input_hash", "_annotator_id")
        for document in documents
    ]
    return export_parts(FORMAT.name, exports, options)


def _entry(line: Record) -> Entry:
    fields = {key: line[key] for key in line if key not in _OWN_KEYS and not key.startswith("_")}
    return Entry(as_text(line.get("_input_hash")), fields, list(_responses(line)))


def _responses(line: Record) -> Iterator[Response]:
    if "answer" not in line:
        return
    if line.get("_view_id") != "review" and "versions" not in line:
        yield _response(line)
        return
    # A version is one distinct answer, given by each of its sessions.
    for version in line.get("versions") or ():
        response = replace(_response(version), time="")
        for session in version.get("sessions") or [response.annotator]:
            yield replace(response, annotator=as_text(session))
    yield replace(_response(line), gold=True)


def _response(line: Record) -> Response:
    answers = _answers(line)
    verdict = class_key(as_text(line.get("answer")))
    binary = CHOICE not in answers
    reasons = {"accept": "", "reject": "" if binary else "rejected"}
    return Response(
        annotator=as_text(line.get("_annotator_id") or line.get("_session_id")).strip(),
        answers=answers,
        dropped=reasons.get(verdict, "skipped"),
        time=as_text(line.get("_timestamp")),
    )


def _answers(line: Record) -> dict[str, Any]:
    """In a binary task the line's label is the question, and accept or reject the class."""
    view = as_text(line.get("view_id") or line.get("_view_id"))
    if CHOICE in line or "options" in line:
        return {CHOICE: line.get(CHOICE)}
    if view != "classification" and ("spans" in line or view.startswith(("ner", "spans"))):
        return {"spans": line.get("spans")}
    if view in ("text_input", "relations", "diff", "compare"):
        return {view: {view: True}}
    return {as_text(line.get("label")) or "answer": line.get("answer")}


FORMAT = Format("prodigy", each(_recognise), _read)
