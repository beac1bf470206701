"""Amazon MTurk's batch results: a row for each assignment, which may hold several items."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import pandas as pd

from labelplan._readers.cells import as_text
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import export_parts
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.guess.spelling import class_key
from labelplan._readers.load.document import Document, Record, flatten, under
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, ParsedFile, each

_NUMBER = re.compile(r"[_-]?(\d+)")
_LAST_NUMBER = re.compile(r"[_-]?(\d+)$")
_KEPT = ("approved", "submitted", "")


def _recognise(document: Document) -> bool:
    return "WorkerId" in document.keys and any(key.startswith("Answer.") for key in document.keys)


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    first_hit: dict[str, str] = {}  # by content, since an item posted again gets a new HIT
    exports = [_export(document, first_hit) for document in documents]
    return export_parts(FORMAT.name, exports, options)


def _export(document: Document, first_hit: dict[str, str]) -> Export:
    rows = document.rows()
    forms = [_form(row) for row in rows]
    buttons = _buttons(forms)
    forms = [_with_buttons_merged(form, buttons) for form in forms]
    inputs = [under(row, "Input.") for row in rows]
    slots = _slots(inputs[0], {question for form in forms for question in form})
    entries = []
    for row, given, form, time in zip(rows, inputs, forms, _times(document), strict=True):
        items = _items(given, form, slots)
        for suffix, (fields, answers) in items.items():
            hit = as_text(row.get("HITId")) + suffix
            item = first_hit.setdefault(as_text(fields), hit) if fields and hit else hit
            entries.append(Entry(item, fields, [_response(row, answers, time, len(items))]))
    export = Export(document, entries, "HITId", "WorkerId", prefers_field_id=True)
    if "Reward" in document.keys:
        export.notes.warnings.append("MTurk's rewards leave out its fees: add them to the price.")
    return export


def _response(row: Record, answers: Record, time: str, items: int) -> Response:
    status = class_key(as_text(row.get("AssignmentStatus")))
    return Response(
        annotator=as_text(row["WorkerId"]).strip(),
        answers=answers,
        dropped="" if status in _KEPT else status,
        time=time,
        seconds=to_amount(row.get("WorkTimeInSeconds")) / items,
        reward=to_amount(row.get("Reward")) / items,
    )


def _times(document: Document) -> list[str]:
    """ "Mon Mar 04 09:01:00 PST 2024" in ISO form. The zone is the same throughout."""
    cells = [re.sub(r" [A-Z]{3,4} ", " ", cell) for cell in document.cells("SubmitTime")]
    times = pd.to_datetime(cells, format="%a %b %d %H:%M:%S %Y", errors="coerce")
    return [as_text(time) or cell for time, cell in zip(times, cells, strict=True)]


def _form(row: Record) -> Record:
    """The answers by name. Newer templates put them all in one cell of JSON."""
    form = under(row, "Answer.")
    packed = structured(form.pop("taskAnswers", None))
    for page in packed if isinstance(packed, list) else ():
        form |= flatten(page)
    return {name: structured(value) for name, value in form.items()}


def _buttons(forms: Sequence[Record]) -> dict[str, tuple[str, str]]:
    """The true-or-false columns of radio buttons, each with its question and its class."""
    values: defaultdict[str, set[str]] = defaultdict(set)
    for form in forms:
        for name, value in form.items():
            values[name].add(as_text(value).strip().lower())
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for name, seen in values.items():
        if seen - {""} and seen <= {"true", "false", ""}:
            group = re.match(r".*\.|\D*\d+[_-]|", name.removesuffix(".on"))
            groups[group[0] if group else ""].append(name)
    buttons = {}
    for names in (names for names in groups.values() if len(names) > 1):
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
        prefix = re.sub(r"[^._-]*$", "", "".join(letters[0] for letters in shared))
        for name in names:
            buttons[name] = prefix[:-1] or "answer", name.removesuffix(".on")[len(prefix) :]
    return buttons


def _with_buttons_merged(form: Record, buttons: dict[str, tuple[str, str]]) -> Record:
    merged: dict[str, Any] = {name: form[name] for name in form if name not in buttons}
    for name, (question, choice) in buttons.items():
        pressed = as_text(form.get(name)).strip().lower() == "true"
        merged[question] = merged.get(question, []) + [choice] * pressed
    return merged


def _slots(inputs: Iterable[str], questions: Iterable[str]) -> dict[str, str]:
    """Input number -> question number, where a HIT asks about each of several numbered inputs."""
    given = {match[1] for name in inputs if (match := _LAST_NUMBER.search(name))}
    asked = {match[1] for name in questions if (match := _NUMBER.search(name))}
    if len(given) < 2 or len(given) != len(asked):
        return {}
    return dict(zip(sorted(given, key=int), sorted(asked, key=int), strict=True))


def _items(inputs: Record, form: Record, slots: dict[str, str]) -> dict[str, tuple[Record, Record]]:
    """The fields and answers of each item in an assignment, by the suffix of its id."""
    if not slots:
        return {"": (inputs, form)}
    shared = {name: inputs[name] for name in inputs if not _LAST_NUMBER.search(name)}
    items = {}
    for given, asked in slots.items():
        fields = _numbered(inputs, _LAST_NUMBER, given)
        if any(as_text(value) for value in fields.values()):  # the last HIT may be short
            items[f"/{given}"] = shared | fields, _numbered(form, _NUMBER, asked)
    return items


def _numbered(record: Record, pattern: re.Pattern[str], number: str) -> Record:
    """The values whose names carry the number, under their names without it."""
    return {
        pattern.sub("", name, count=1): value
        for name, value in record.items()
        if (match := pattern.search(name)) and match[1] == number
    }


FORMAT = Format("mturk", each(_recognise), _read)
