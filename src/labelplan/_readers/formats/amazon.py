"""Amazon's forms: MTurk's batch results, and the folder of a SageMaker Ground Truth job."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._readers.cells import as_text, listed
from labelplan._readers.column_names import shared_start
from labelplan._readers.formats.entries import ANY_QUESTION, Entry, Export, Response, find_question
from labelplan._readers.formats.export import parse_exports
from labelplan._readers.guess.choices import structured
from labelplan._readers.guess.numbers import to_amount
from labelplan._readers.load.document import Document, Fields, flatten, under
from labelplan._readers.options import ReadOptions
from labelplan._readers.parsed_file import Format, Notes, ParsedFile, each

_MOSTLY = 0.8

_Pressed = dict[str, set[int]]  # button -> the forms in which it is true
_NUMBER = re.compile(r"[_-]?(\d+)")
_LAST_NUMBER = re.compile(r"[_-]?(\d+)$")
_KEPT = ("approved", "submitted", "")
_ANSWERS_A_CLASS = 6  # with fewer, two questions may differ in their classes by chance
_METADATA = "-metadata"


def with_buttons_merged(forms: Sequence[Fields]) -> list[Fields]:
    """The forms with each question's buttons replaced by a list of the classes pressed."""
    pressed = _pressed(forms)
    groups = _groups(pressed)
    merged: list[dict[str, Any]] = [dict(form) for form in forms]
    for group in groups:
        question, classes = _names(group, alone=len(groups) == 1)
        for number, form in enumerate(merged):
            for button in group:
                form.pop(button, None)
            form[question] = [classes[one] for one in group if number in pressed[one]]
    return merged


def _pressed(forms: Sequence[Fields]) -> _Pressed:
    cells: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for number, form in enumerate(forms):
        for name, value in form.items():
            if cell := as_text(value).strip().lower():
                cells[name][number] = cell
    return {
        name: {number for number, cell in own.items() if cell == "true"}
        for name, own in cells.items()
        if {"true", "false"}.issuperset(own.values())
    }


def _groups(pressed: _Pressed) -> list[list[str]]:
    """Buttons belong together by their names, or else by never being pressed together."""
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    for button in pressed:
        start = re.match(r".*\.|\D*\d+[_-]", button.removesuffix(".on"))
        by_name[start[0] if start else ""].append(button)
    bare = by_name.pop("", [])
    loose = bare + [group[0] for group in by_name.values() if len(group) == 1]
    found = _exclusive_groups({button: pressed[button] for button in loose})
    if not found:  # some people pressed two, or these are tick boxes
        presses = [number for button in loose for number in pressed[button]]
        found = [loose if len(bare) < 2 and len(set(presses)) >= _MOSTLY * len(presses) else bare]
    return [group for group in (*by_name.values(), *found) if len(group) > 1]


def _exclusive_groups(pressed: _Pressed) -> list[list[str]]:
    """Groups of which exactly one button is pressed in every form that has any."""
    groups: list[tuple[list[str], set[int]]] = []
    answered = set().union(*pressed.values())
    for button, forms in pressed.items():  # a question's buttons are usually side by side
        open_groups = (group for group in reversed(groups) if group[1].isdisjoint(forms))
        if (group := next(open_groups, None)) is None:
            groups.append(group := ([], set()))
        group[0].append(button)
        group[1].update(forms)
    return [buttons for buttons, forms in groups if len(buttons) > 1 and forms == answered]


def _names(group: list[str], alone: bool) -> tuple[str, dict[str, str]]:
    """The question's name, and each button's class."""
    names = [button.removesuffix(".on") for button in group]
    start = re.sub(r"[^._-]*$", "", shared_start(names))
    classes = [name.removeprefix(start) for name in names]
    if all("." in name for name in classes):
        own, _, values = zip(*(name.rpartition(".") for name in classes), strict=True)
        classes = [value.removeprefix(start) for value in values]
        classes = classes if len(set(classes)) == len(group) else list(own)
    # A number that every button carries is that of an item in the HIT.
    numbers = {match[0] if (match := re.search(r"\d+", name)) else "" for name in names}
    number = numbers.pop() if len(numbers) == 1 else ""
    question = start[:-1] or (f"answer{number}" if alone or number else "/".join(classes))
    return question, dict(zip(group, classes, strict=True))


def _is_mturk(document: Document) -> bool:
    return "WorkerId" in document.keys and any(key.startswith("Answer.") for key in document.keys)


def _read_mturk(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    first_hit: dict[str, str] = {}  # by content, since an item posted again gets a new HIT
    exports = [_batch(document, first_hit, options.label) for document in documents]
    return parse_exports(MTURK.name, exports, options)


def _batch(document: Document, first_hit: dict[str, str], label: str | None) -> Export:
    rows = document.rows()
    forms = with_buttons_merged([_row_form(row) for row in rows])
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
            entries.append(Entry(item, fields, [_assignment(row, answers, time, len(items))]))
    export = Export(document, entries, "HITId", "WorkerId", prefers_field_id=True)
    if "Reward" in document.keys:
        export.notes.warnings.append("MTurk's rewards leave out its fees: add them to the price.")
    if len(slots) == len(list(filter(_LAST_NUMBER.search, inputs[0]))) == 2:
        export.notes.warnings.append(
            f"{document.name}: each HIT is read as two items. If its inputs are one pair, name "
            f"the question about that pair with --label. The questions are: {listed(questions)}."
        )
    return export


def _assignment(row: Fields, answers: Fields, time: str, items: int) -> Response:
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


def _row_form(row: Fields) -> Fields:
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


def _ask_alike(forms: Sequence[Fields], slots: dict[str, str]) -> bool:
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


def _items(inputs: Fields, form: Fields, slots: dict[str, str]) -> dict[str, tuple[Fields, Fields]]:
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


def _numbered(record: Fields, pattern: re.Pattern[str], number: str) -> Fields:
    """The values whose names carry the number, under their names without it."""
    return {
        pattern.sub("", name, count=1): value
        for name, value in record.items()
        if (match := pattern.search(name)) and match[1] == number
    }


MTURK = Format("mturk", each(_is_mturk), _read_mturk)


def _is_manifest(document: Document) -> bool:
    labelled = any(key.endswith(_METADATA) for key in document.keys)
    has_source = bool(document.keys & {"source", "source-ref"})
    return has_source and (labelled or document.path.suffix == ".manifest")


def _is_sagemaker(document: Document) -> bool:
    is_response = "worker-response" in document.path.parts and "answers" in document.keys
    return is_response or _is_manifest(document)


def _read_job(documents: Sequence[Document], options: ReadOptions) -> list[ParsedFile]:
    manifests = [document for document in documents if _is_manifest(document)]
    if len(manifests) != 1:
        raise InputError(
            f"Found {len(manifests)} SageMaker manifests. Give the folder of one job, which "
            "holds manifests/output and annotations/worker-response."
        )
    responses = [document for document in documents if document is not manifests[0]]
    return parse_exports(SAGEMAKER.name, [_job(manifests[0], responses)], options)


def _job(manifest: Document, files: Sequence[Document]) -> Export:
    notes, entries = Notes(), []
    responses: defaultdict[str, list[Response]] = defaultdict(list)
    given = [(file, one) for file in files for record in file.records for one in record["answers"]]
    forms = with_buttons_merged([_form(answer["answerContent"]) for _, answer in given])
    for (file, answer), form in zip(given, forms, strict=True):
        responses[file.path.parent.name].append(_response(answer, form))
    for number, line in enumerate(manifest.records):
        predictions = [
            Response(
                "auto-labeling", {ANY_QUESTION: one.get("class-name")}, score=one.get("confidence")
            )
            for one in _results(line)
            if one.get("human-annotated") == "no"
        ]
        notes.dropped["consolidated label"] += len(_results(line)) - len(predictions)
        own = responses.pop(str(number), [])
        entries.append(Entry(str(number), _fields(line), own, predictions))
    if notes.dropped["consolidated label"] and not files:
        raise InputError(
            f"{manifest.name} holds only consolidated labels, and not each worker's. Give the "
            "job's whole folder, with annotations/worker-response."
        )
    if responses or not _lines_match(manifest, entries):
        raise InputError(
            f"The folders under worker-response do not match the lines of {manifest.name}. "
            "Give the job's folder unchanged, with the whole manifest."
        )
    if len({file.path.parent.parent.name for file in files}) > 1:
        notes.warnings.append(
            "The job has several iterations. Each folder's number is taken as a line of the "
            "manifest, from 0: check a few items with labelplan convert."
        )
    return Export(manifest, entries, "manifest line", "workerId", notes)


def _results(line: Fields) -> list[Fields]:
    return [value for key, value in line.items() if key.endswith(_METADATA)]


def _fields(line: Fields) -> Fields:
    fields = {
        key: value
        for key, value in line.items()
        if not key.endswith(_METADATA) and key + _METADATA not in line
    }
    return {"text" if key == "source" else key: value for key, value in fields.items()}


def _form(content: Fields) -> Fields:
    """The answers by name, with one for each radio button."""
    form = {}
    for name, value in content.items():
        if not isinstance(value, dict):
            form[name] = value
        elif all(isinstance(one, bool) for one in value.values()):
            form |= {f"{name}.{button}": pressed for button, pressed in value.items()}
        else:
            form[name] = value.get("label", value.get("labels", value))
    return form


def _response(answer: Fields, form: Fields) -> Response:
    return Response(
        annotator=as_text(answer.get("workerId")),
        answers=form,
        time=as_text(answer.get("submissionTime")),
        seconds=to_amount(answer.get("timeSpentInSeconds")),
    )


def _lines_match(manifest: Document, entries: Sequence[Entry]) -> bool:
    """A consolidated label is nearly always one that a worker gave, if the lines are in step."""
    found = []
    for line, entry in zip(manifest.records, entries, strict=True):
        classes = {result["class-name"] for result in _results(line) if "class-name" in result}
        values = (value for one in entry.responses for value in one.answers.values())
        given = {
            as_text(one)
            for value in values
            for one in (value if isinstance(value, list) else [value])
        }
        if classes and given:
            found.append(not classes.isdisjoint(given))
    return sum(found) >= 0.8 * len(found)


SAGEMAKER = Format("sagemaker", each(_is_sagemaker), _read_job)
