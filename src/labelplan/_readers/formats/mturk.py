"""Amazon MTurk's batch results: a row for each assignment, which may hold several items."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

import pandas as pd

from labelplan._core.names import class_key
from labelplan._readers.cells import as_text, listed
from labelplan._readers.formats.entries import Entry, Export, Response
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.formats.radio_buttons import with_buttons_merged
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.guess.questions import find_question
from labelplan._readers.load.document import Document, Record, flatten, under
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, ParsedFile, each

_NUMBER = re.compile(r"[_-]?(\d+)")
_LAST_NUMBER = re.compile(r"[_-]?(\d+)$")
_KEPT = ("approved", "submitted", "")
_ANSWERS_A_CLASS = 6  # with fewer, two questions may differ in their classes by chance


def _recognise(document: Document) -> bool:
    return "WorkerId" in document.keys and any(key.startswith("Answer.") for key in document.keys)


def _read(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    first_hit: dict[str, str] = {}  # by content, since an item posted again gets a new HIT
    exports = [_export(document, first_hit, options.label) for document in documents]
    return parse_exports(FORMAT.name, exports, options)


def _export(document: Document, first_hit: dict[str, str], label: str | None) -> Export:
    rows = document.rows()
    forms = with_buttons_merged([_form(row) for row in rows])
    inputs = [under(row, "Input.") for row in rows]
    questions = list(dict.fromkeys(question for form in forms for question in form))
    slots = _slots(inputs[0], questions)
    if slots and (find_question(label or "", questions) or not _ask_alike(forms, slots)):
        slots = {}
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
    if len(slots) == len(list(filter(_LAST_NUMBER.search, inputs[0]))) == 2:
        export.notes.warnings.append(
            f"{document.name}: each HIT is read as two items. If its inputs are one pair, name "
            f"the question about that pair with --label. The questions are: {listed(questions)}."
        )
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


def _slots(inputs: Iterable[str], questions: Iterable[str]) -> dict[str, str]:
    """Input number -> question number, where a HIT asks about each of several numbered inputs."""
    given = {match[1] for name in inputs if (match := _LAST_NUMBER.search(name))}
    asked = {match[1] for name in questions if (match := _NUMBER.search(name))}
    if len(given) < 2 or len(given) != len(asked):
        return {}
    return dict(zip(sorted(given, key=int), sorted(asked, key=int), strict=True))


def _ask_alike(forms: Sequence[Record], slots: dict[str, str]) -> bool:
    """Whether the numbered questions use the same classes, as one question asked again does."""
    tallies: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for form, asked in product(forms, slots.values()):
        for question, value in _numbered(form, _NUMBER, asked).items():
            tallies[question, asked].update(filter(None, [as_text(value)]))
    uses = Counter((question, one) for (question, _), tally in tallies.items() for one in tally)
    alike: defaultdict[str, bool] = defaultdict(bool)
    for (question, asked), tally in tallies.items():
        if tally and tally.total() >= _ANSWERS_A_CLASS * len(tally):
            shared = sum(count for one, count in tally.items() if uses[question, one] > 1)
            alike[asked] |= shared >= tally.total() / 2
    return all(alike.values())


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
