"""Prodigy's db-out, and which of its sessions are one person."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from labelplan._core.names import class_key
from labelplan._readers.cells import as_text, listed
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.load.document import Document, Fields, file_annotators
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

# A session is called DATASET-NAME, or after the time when the server started if nobody named it.

_UNNAMED = re.compile(r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
# Either part may hold a hyphen, so a name is tried as one word and then as two.
_NAMED = (
    re.compile(r"(?P<dataset>[^@]+?)-(?P<name>([^-]+-)?\d+|[^-]+)"),
    re.compile(r"(?P<dataset>[^@]+)-(?P<name>[^-]+-[^-]+)"),
)
_REPEATS = 0.2  # of a session's tasks; a restart serves those that were not saved again

_Tasks = set[tuple[str, tuple[str, ...]]]  # each an item, and the questions about it
CHOICE = "accept"  # the key of a choice task's answer, which serves as its question's name
_OWN_KEYS = frozenset(
    {"accept", "answer", "label", "options", "config", "versions", "sessions", "view_id", "tokens"}
    | {"spans", "relations", "html", "score", "priority"}
)
_OFTEN = 0.2
_Spans = tuple[tuple[int, int], ...]


def with_people(exports: Sequence[Export], adjudicator: str | None) -> list[Export]:
    """The exports with one name for each person."""
    people = _unnamed_people(exports)
    tasks = _tasks(export for export in exports if not export.returned)
    for pattern in _NAMED:
        people |= _named_people(
            {s: tasks[s] for s in tasks if s not in people}, pattern, adjudicator
        )
    sessions: defaultdict[str, list[str]] = defaultdict(list)
    for session, person in people.items():
        sessions[person].append(session)
    joined = [f'{listed(own)} as "{person}"' for person, own in sessions.items() if len(own) > 1]
    if joined and not all(export.returned for export in exports):
        exports[0].notes.warnings.append(
            f"Read several sessions as one person: {'; '.join(joined[:5])}. If they are not, give "
            "each person their own _annotator_id."
        )
    return [
        export.with_responses(
            lambda one: replace(one, annotator=people.get(one.annotator, one.annotator))
        )
        for export in exports
    ]


def _tasks(exports: Iterable[Export]) -> dict[str, _Tasks]:
    tasks: defaultdict[str, _Tasks] = defaultdict(set)
    for entry in (one for export in exports for one in export.entries):
        for response in (one for one in entry.responses if not one.gold):
            tasks[response.annotator].add((entry.id, tuple(response.answers)))
    return tasks


def _without_repeats(tasks: dict[str, _Tasks]) -> list[list[str]]:
    """The sessions in groups within which no task is done twice, as Prodigy serves one person."""
    groups: list[tuple[list[str], _Tasks]] = []
    for session, own in tasks.items():
        for sessions, done in groups:
            if len(own & done) <= _REPEATS * min(len(own), len(done)):
                sessions.append(session)
                done.update(own)
                break
        else:
            groups.append(([session], set(own)))
    return [sessions for sessions, _ in groups]


def _unnamed_people(exports: Sequence[Export]) -> dict[str, str]:
    """A file's sittings are one person, called after the file, until they repeat each other."""
    people: dict[str, str] = {}
    files = zip(exports, file_annotators([export.document for export in exports]), strict=True)
    # Reviews come last, since they mix the sessions of the other files.
    for export, file in sorted(files, key=lambda pair: "versions" in pair[0].document.keys):
        tasks = {name: own for name, own in _tasks([export]).items() if _UNNAMED.fullmatch(name)}
        for group in (groups := _without_repeats(tasks)):
            known = (people[session] for session in group if session in people)
            person = next(known, file if len(groups) == 1 < len(group) else group[0])
            people = dict.fromkeys(group, person) | people
    return people


def _named_people(
    tasks: dict[str, _Tasks], pattern: re.Pattern[str], adjudicator: str | None
) -> dict[str, str]:
    """One NAME in several datasets is one person, unless each dataset may be a person's own."""
    matches = [
        match
        for session in tasks
        if session != adjudicator and not _UNNAMED.fullmatch(session)
        if (match := pattern.fullmatch(session)) and match["name"] != "default"
    ]
    team = Counter(match["dataset"] for match in matches)
    by_name: defaultdict[str, list[re.Match[str]]] = defaultdict(list)
    for match in matches:
        by_name[match["name"]].append(match)
    people: dict[str, str] = {}
    for name, own in by_name.items():
        sessions = {match[0]: tasks[match[0]] for match in own}
        in_teams = all(team[match["dataset"]] > 1 for match in own)
        if name == adjudicator or (
            len(own) > 1 and (in_teams or len(_without_repeats(sessions)) == 1)
        ):
            people |= dict.fromkeys(sessions, name)
    return people


def _recognise(document: Document) -> bool:
    return bool(document.records) and "_input_hash" in document.keys


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    lines = [line for document in documents for line in document.records]
    mentions = {} if options.is_spans else _mentions(lines)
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


def _view(line: Fields) -> str:
    return as_text(line.get("view_id") or line.get("_view_id"))


def _spans(line: Fields) -> _Spans:
    """The highlights, without those that only show which pattern suggested the text."""
    spans = [span for span in line.get("spans") or () if "start" in span and "pattern" not in span]
    return tuple(sorted((int(span["start"]), int(span["end"])) for span in spans))


def _task(line: Fields) -> tuple[str, object]:
    """In blocks the spans may be the annotator's own, so only the task's hash tells tasks apart."""
    shown = _spans(line) if _view(line) in ("choice", "classification") else line.get("_task_hash")
    return as_text(line.get("_input_hash")), shown


def _mentions(lines: Sequence[Fields]) -> dict[tuple[str, object], _Spans]:
    """What each task highlights, if any text is asked about with different highlights."""
    mentions = {_task(line): _spans(line) for line in reversed(lines)}
    highlights = Counter(
        text for text, _ in {(task[0], spans) for task, spans in mentions.items() if spans}
    )
    return mentions if max(highlights.values(), default=0) > 1 else {}


def _entry(line: Fields, mention: _Spans) -> Entry:
    fields = {key: line[key] for key in line if key not in _OWN_KEYS and not key.startswith("_")}
    item = as_text(line.get("_input_hash")) + "".join(f"/{start}-{end}" for start, end in mention)
    # A choice that nobody has answered was filled in beforehand, as textcat.llm.fetch does.
    suggested = "answer" not in line and bool(line.get(CHOICE))
    predictions = [Response("", {CHOICE: line[CHOICE]})] if suggested else []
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


def _entries_by_task(lines: Sequence[Fields]) -> list[Entry]:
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


def _responses(line: Fields) -> Iterator[Response]:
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


def _is_auto_accepted(line: Fields) -> bool:
    """review --auto-accept saves a lone version unseen, so the line has no stamp of a reviewer."""
    if len(line.get("versions") or ()) != 1:
        return False
    own, copied = ((one.annotator, one.time) for one in map(_response, (line, *line["versions"])))
    unstamped = any(copied) and own in (copied, ("", ""))
    return unstamped or line.get("_view_id", "review") != "review"


def _response(line: Fields) -> Response:
    answers = _answers(line)
    verdict = class_key(as_text(line.get("answer")))
    binary = answers.keys().isdisjoint((CHOICE, "spans"))
    reasons = {"accept": "", "reject": "" if binary else "rejected"}
    if _view(line) in ("ner", "spans") and "spans" in answers:  # it leaves the other spans unsaid
        reasons = dict.fromkeys(reasons, "yes or no to a suggested span")
    return Response(
        annotator=as_text(line.get("_annotator_id") or line.get("_session_id")).strip(),
        answers=answers,
        dropped=reasons.get(verdict, "skipped"),
        time=as_text(line.get("_timestamp")),
    )


def _answers(line: Fields) -> dict[str, Any]:
    """In a binary task the line's label is the question, and accept or reject the class."""
    view = _view(line)
    if CHOICE in line or "options" in line:
        return {CHOICE: line.get(CHOICE)} | (
            {"spans": line.get("spans")} if view == "blocks" else {}
        )
    marks_nothing = "tokens" in line and "label" not in line and view in ("", "blocks")
    if view != "classification" and (
        "spans" in line or marks_nothing or view.startswith(("ner", "spans"))
    ):
        return {"spans": line.get("spans")}
    if view in ("text_input", "relations", "diff", "compare"):
        return {view: {view: True}}
    return {as_text(line.get("label")) or "answer": line.get("answer")}


FORMAT = Format("prodigy", each(_recognise), _read)
