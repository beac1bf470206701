"""Prodigy's db-out: a line for each answer to a choice, binary or review task."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from labelplan._core.class_names import class_key
from labelplan._readers.cells import as_text
from labelplan._readers.formats.entries import Entry, Export, Prediction, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.formats.prodigy_sessions import with_people
from labelplan._readers.load.document import Document, Record
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

CHOICE = "accept"  # the key of a choice task's answer, which serves as its question's name

_OWN_KEYS = frozenset(
    {"accept", "answer", "label", "options", "config", "versions", "sessions", "view_id", "tokens"}
    | {"spans", "relations", "html", "score", "priority"}
)

_OFTEN = 0.2

_Spans = tuple[tuple[int, int], ...]


def _recognise(document: Document) -> bool:
    return bool(document.records) and "_input_hash" in document.keys


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    mentions = _mentions([line for document in documents for line in document.records])
    by_task = not mentions and any(map(_asks_again, documents))
    exports = [
        Export(
            document,
            _entries_by_task(document.records)
            if by_task
            else [_entry(line, mentions.get(_task(line), ())) for line in document.records],
            "_input_hash",
            "_annotator_id",
            Notes(class_texts=_option_texts(document)),
        )
        for document in documents
    ]
    return parse_exports(FORMAT.name, with_people(exports, options.adjudicator), options)


def _option_texts(document: Document) -> dict[str, str]:
    """An answer holds an option's id, and the annotator saw its text."""
    shown: defaultdict[str, set[str]] = defaultdict(set)
    for option in (one for line in document.records for one in line.get("options") or ()):
        if isinstance(option, dict):
            shown[as_text(option.get("id"))].add(as_text(option.get("text")))
    texts = {name: texts.pop() for name, texts in shown.items() if len(texts) == 1}
    return {
        name: text for name, text in texts.items() if class_key(text) not in ("", class_key(name))
    }


def _view(line: Record) -> str:
    return as_text(line.get("view_id") or line.get("_view_id"))


def _spans(line: Record) -> _Spans:
    """The highlights, without those that only show which pattern suggested the text."""
    spans = [span for span in line.get("spans") or () if "start" in span and "pattern" not in span]
    return tuple(sorted((int(span["start"]), int(span["end"])) for span in spans))


def _task(line: Record) -> tuple[str, object]:
    """In blocks the spans may be the annotator's own, so only the task's hash tells tasks apart."""
    shown = _spans(line) if _view(line) in ("choice", "classification") else line.get("_task_hash")
    return as_text(line.get("_input_hash")), shown


def _mentions(lines: Sequence[Record]) -> dict[tuple[str, object], _Spans]:
    """What each task highlights, if any text is asked about with different highlights."""
    mentions = {_task(line): _spans(line) for line in reversed(lines)}
    highlights = Counter(
        text for text, _ in {(task[0], spans) for task, spans in mentions.items() if spans}
    )
    return mentions if max(highlights.values(), default=0) > 1 else {}


def _entry(line: Record, mention: _Spans) -> Entry:
    fields = {key: line[key] for key in line if key not in _OWN_KEYS and not key.startswith("_")}
    item = as_text(line.get("_input_hash")) + "".join(f"/{start}-{end}" for start, end in mention)
    # A choice that nobody has answered was filled in beforehand, as textcat.llm.fetch does.
    suggested = "answer" not in line and bool(line.get(CHOICE))
    predictions = [Prediction("", {CHOICE: line[CHOICE]})] if suggested else []
    entry = Entry(item, fields, list(_responses(line)), predictions)
    inside = len(mention) == 1 and mention[0][1] <= len(as_text(line.get("text")))
    return replace(entry, target=mention[0]) if inside else entry


def _asks_again(document: Document) -> bool:
    """Whether a session often meets one text in several choice tasks, such as one an aspect."""
    tasks: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for line in (one for one in document.records if CHOICE in one and "versions" not in one):
        session = as_text(line.get("_annotator_id") or line.get("_session_id"))
        tasks[session, as_text(line.get("_input_hash"))].add(as_text(line.get("_task_hash")))
    return sum(len(hashes) > 1 for hashes in tasks.values()) > max(_OFTEN * len(tasks), 2)


def _entries_by_task(lines: Sequence[Record]) -> list[Entry]:
    """Each of a text's tasks is an item. Those with other options belong to another task."""
    entries = [_entry(line, ()) for line in lines]
    options = [
        "/".join(sorted(as_text(one.get("id")) for one in line.get("options") or ()))
        for line in lines
    ]
    several = len(set(options)) > 1
    return [
        replace(
            entry,
            id=f"{entry.id}/{as_text(line.get('_task_hash'))}",
            fields={"task": task, **entry.fields} if several else entry.fields,
        )
        for entry, line, task in zip(entries, lines, options, strict=True)
    ]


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
    review = replace(_response(line), gold=True)
    yield replace(review, dropped="auto-accepted review") if _is_auto_accepted(line) else review


def _is_auto_accepted(line: Record) -> bool:
    """review --auto-accept saves a lone version unseen, so the line has no stamp of a reviewer."""
    if len(line.get("versions") or ()) != 1:
        return False
    own, copied = ((one.annotator, one.time) for one in map(_response, (line, *line["versions"])))
    unstamped = any(copied) and own in (copied, ("", ""))
    return unstamped or line.get("_view_id", "review") != "review"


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
    view = _view(line)
    if CHOICE in line or "options" in line:
        return {CHOICE: line.get(CHOICE)}
    if view != "classification" and ("spans" in line or view.startswith(("ner", "spans"))):
        return {"spans": line.get("spans")}
    if view in ("text_input", "relations", "diff", "compare"):
        return {view: {view: True}}
    return {as_text(line.get("label")) or "answer": line.get("answer")}


FORMAT = Format("prodigy", each(_recognise), _read)
