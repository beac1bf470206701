"""Tables in other shapes, rewritten so that an answer is one plain cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._readers import column_names
from labelplan._readers.cells import Cells, as_text, cells_of, each_distinct, listed
from labelplan._readers.column_names import (
    is_annotator_name,
    is_answer_name,
    is_bookkeeping,
    name_key,
    named,
    words_of,
)
from labelplan._readers.guess.choices import structured, unsupported
from labelplan._readers.guess.columns import Columns, named_as_annotator, numbered_series
from labelplan._readers.guess.numbers import numbered_run
from labelplan._readers.guess.texts import compared_pair
from labelplan._readers.guess.votes import counted_out, to_count
from labelplan._readers.load.document import (
    Document,
    Fields,
    flatten,
    match_name,
    require_names,
    unmarked,
)
from labelplan._readers.options import ReadOptions, UnclearError

_PEOPLE = column_names.ANNOTATOR + column_names.PERSON
_ANSWERS = (*column_names.LABEL, "value", "vote")
_COUNT = ("count", "n", "votes", "nvotes", "numvotes", "votecount", "freq", "frequency")
_READ_WHOLE = frozenset({"choices", "taxonomy", "rating", "start", "start_offset", "x", "points"})
_POTATO = ":::"  # between a question and a class
_SAMPLE = 300  # rows
_FEW_ROWS = 8
_ITEM_WORDS = frozenset(
    {"item", "unit", "q", "question", "case", "subject", "text", "sentence", "image", "doc", "i"}
)


def unpacked(document: Document, options: ReadOptions) -> Document:
    """The table with the answers that were nested in its cells given rows or columns."""
    document = _one_row_a_vote(_one_row_a_label(document, options.label))
    wanted = {name_key(name.split(".")[0]) for name in (options.label, options.votes) if name}
    for column in document.columns:
        if _may_nest_answers(column) or name_key(column) in wanted:
            document = _one_column_a_question(document, column)
    return _with_sides_chosen(document)


def _with_sides_chosen(document: Document) -> Document:
    """Where a label is the one of two things that was preferred, its class is that one's side."""
    if not (pair := compared_pair(document, document.columns)):
        return document
    keys = {name: each_distinct(document.cells(name), class_key) for name in document.columns}
    sides = {}
    for name in (one for one in document.columns if one not in pair):
        given, cells = keys[name] != "", document.cells(name)
        first, second = (given & (keys[name] == keys[side]) for side in pair)
        if first.any() and second.any() and (first != second).sum() > given.sum() / 2:
            sides[name] = np.where(first != second, np.where(first, *pair), cells).astype(object)
    return document.with_columns(sides)


def _may_nest_answers(column: str) -> bool:
    return unmarked(column) == column and (
        is_answer_name(column) or name_key(column) in ("annotators", "raters", "workers")
    )


def _one_row_a_vote(document: Document) -> Document:
    """Repeat the rows of a table such as item,label,count, which has one for each class given."""
    roles = [column_names.ITEM + column_names.TEXT, column_names.LABEL, _COUNT]
    item, label, count = (next(iter(named(document.columns, names)), None) for names in roles)
    if not (item and label and count) or named(document.columns, _PEOPLE):
        return document
    counts = each_distinct(document.cells(count), to_count).astype(float)
    once = document.count_distinct(item) < document.count_distinct(item, label) == len(counts)
    if not once or np.isnan(counts).any():
        return document
    rows = counted_out(document, document.codes(item), counts.astype(int))
    note = f'{document.name}: read "{count}" as the number of votes for each row\'s label.'
    grid = document.frame.iloc[rows].drop(columns=count)
    return replace(document, grid=grid, warnings=(*document.warnings, note))


def _first_value(document: Document, column: str) -> Any:
    cells = map(as_text, document.cells(column) if document.all_text else document.frame[column])
    return structured(next((cell for cell in cells if cell not in ("", "[]")), ""))


def _one_row_a_label(document: Document, wanted: str | None) -> Document:
    """Spread {"id": ..., "annotations": [{"annotator": ..., "label": ...}, ...]} over rows."""
    keys = [name for name in document.columns if _lists_labels(_first_value(document, name))]
    if not keys:
        return document
    if (told := match_name(wanted or "", keys)) is None and len(keys) > 1:
        cause = f"{document.name} holds answers to several questions: {listed(keys)}."
        raise UnclearError(cause, [{"label": key} for key in keys], "Choose one with --label.")
    key = told or keys[0]
    rows = []
    for record in document.rows():
        own = {name: value for name, value in flatten(record).items() if name not in keys}
        labels = given if _lists_labels(given := structured(flatten(record).get(key))) else [{}]
        rows += [own | _label_fields(label, document.name, told or "label") for label in labels]
    return replace(document, grid=None, records=rows, all_text=False)


def _lists_labels(value: Any) -> bool:
    if not (isinstance(value, list) and value and all(isinstance(one, dict) for one in value)):
        return False
    keys = list(map(str, value[0]))
    return bool(named(keys, _PEOPLE) and named(keys, _ANSWERS))


def _label_fields(label: Fields, source: str, question: str) -> Fields:
    if label.keys() & {"start", "start_offset"}:
        raise unsupported(source, "span")
    person = next(iter(named(label, _PEOPLE)), None)
    return {
        "annotator"
        if name == person
        else question
        if name in ("value", "vote", "label")
        else name: value
        for name, value in label.items()
        if name_key(name) != "id"  # the label's own, and not the item's
    }


def _one_column_a_question(document: Document, column: str) -> Document:
    """Spread {"tone": "calm"}, or Zooniverse's [{"task": "T0", "value": "calm"}], over columns."""
    if not _answers_in(_first_value(document, column)):
        return document
    rows = each_distinct(document.cells(column), lambda cell: _answers_in(structured(cell)))
    inner = Document(document.path, records=list(rows))
    names = [f"{column}.{name}" for name in inner.columns] if len(inner.columns) > 1 else [column]
    spread = dict(zip(names, map(inner.cells, inner.columns), strict=True))
    return document.with_columns(spread, without=[column])


def _answers_in(value: Any) -> Fields:
    answers: Fields = {}
    for entry in value if isinstance(value, list) else [value]:
        if not isinstance(entry, dict) or entry.keys() & _READ_WHOLE:
            return {}
        keys = list(map(str, entry))
        answer = named(keys, ("value", *column_names.LABEL)) if len(entry) > 1 else []
        if answer and (question := named(keys, ("task", "question", "name", "key"))):
            given = entry[answer[0]]
            nested = given if isinstance(given, list) else []
            if nested and all(isinstance(one, dict) and "task" in one for one in nested):
                answers |= _answers_in(nested)  # Zooniverse's combination of tasks
            else:
                answers[as_text(entry[question[0]])] = given
        elif isinstance(value, list) and len(value) > 1:
            return {}
        else:
            answers |= flatten(entry)
    return answers


def with_ticks_folded(document: Document) -> tuple[Document, dict[str, list[str]]]:
    """The table with a column "tone" added for tick boxes such as tone_calm and tone_angry.

    The mapping gives the tick boxes behind each new column.
    """
    by_prefix: defaultdict[str, list[str]] = defaultdict(list)
    features = {*numbered_run(document.columns), *document.marked("text", "item", "group")}
    for name in document.columns:
        for mark in re.finditer(r":+ ?|[._]|[ _]?\[| - | (?![\[-])", name):
            if mark.start() and mark.end() < len(name) and name not in features:
                by_prefix[name[: mark.end()]].append(name)
    new: dict[str, Cells] = {}
    boxes: dict[str, list[str]] = {}
    for prefix in sorted(by_prefix, key=lambda prefix: (-len(by_prefix[prefix]), -len(prefix))):
        names, question = by_prefix[prefix], prefix.rstrip(":._[- ")
        taken = question in document.keys or any(names[0] in one for one in boxes.values())
        if len(names) > 1 and not taken and _are_tick_boxes(document, names, prefix):
            classes = cells_of(name.removeprefix(prefix).removesuffix("]") for name in names)
            ticked = _ticks(document, names, prefix) > 0
            answers = (list(classes[row]) for row in ticked)
            new[question] = cells_of(one[0] if len(one) == 1 else as_text(one) for one in answers)
            boxes[question] = names
    return document.with_columns(new), boxes


def _ticks(document: Document, names: Sequence[str], prefix: str, rows: int | None = None) -> Cells:
    cells = np.column_stack([document.cells(name)[:rows] for name in names])
    ticks = each_distinct(cells.ravel(), to_count).astype(float).reshape(cells.shape)
    if prefix.endswith(_POTATO) and (cells == "").any():  # it stores the class's key or its name
        return np.asarray((cells != "") & (cells != "false") & (cells != "False"), dtype=float)
    named_itself = cells == cells_of(name.removeprefix(prefix) for name in names)
    return np.where(named_itself & (cells == "").any(), 1, ticks)


def _are_tick_boxes(document: Document, names: Sequence[str], prefix: str) -> bool:
    if any(len(set(document.cells(name)[:_SAMPLE])) > 3 for name in names):
        return False
    ticks = _ticks(document, names, prefix, _SAMPLE)
    if not np.isin(ticks, (0, 1)).all():
        return False
    filled = np.column_stack([document.cells(name)[:_SAMPLE] != "" for name in names]).any(axis=1)
    single = ticks.sum(axis=1)[filled] == 1
    people = is_annotator_name(prefix) and names[0].removeprefix(prefix).isdigit()
    certain = len(single) >= _FEW_ROWS and single.mean() >= (1 if people else 0.85)
    return prefix.endswith(_POTATO) or bool(certain)


def has_annotators_in_rows(document: Document, options: ReadOptions) -> bool:
    """Whether each row is a person and each column an item, as survey tools save answers."""
    if options.transpose:
        return True
    told = (options.label, options.annotators, options.votes, options.counts, options.item)
    usual = column_names.LABEL + column_names.TEXT + column_names.GOLD
    rows = len(document.frame)
    if (
        any(told)
        or options.format
        or document.marked("text")
        or named(document.columns, usual)
        or rows < 2
    ):
        return False
    if survey_headings(document):
        return True
    person = _person_column(document, options)
    long = person and document.count_distinct(person) < rows and len(document.columns) < 3 * rows
    if len(document.columns) < 4 or long:
        return False
    people = [] if person is None else list(document.cells(person))
    certain = name_key(person or "") in column_names.ANNOTATOR or bool(options.annotator)
    certain |= name_key(person or "") in ("observer", "assessor", "evaluator", "grader")
    certain |= bool(people) and all(map(is_annotator_name, people))
    if not certain and len(document.columns) <= rows:
        return False
    items = _item_columns(document, person)
    short = [name for name in items if not _is_sentence(name)]
    if len(items) < 3 or sum(map(named_as_annotator, short)) > len(items) / 2:
        return False
    about_items = sum(not _ITEM_WORDS.isdisjoint(words_of(name)) for name in short)
    if certain or (len(items) > rows and len(short) - about_items < len(items) / 2):
        return True
    filled = np.mean([(document.cells(name) != "").mean() for name in items])
    if len(items) >= max(3 * rows, 10) and filled > 0.5 and not numbered_run(items):
        raise UnclearError(
            f"{document.name} has {rows} rows and {len(items):,} columns of labels, so the "
            "annotators may be its rows or its columns.",
            [{"transpose": True}, {"annotators": items}],
        )
    return False


def transposed(document: Document, options: ReadOptions) -> Document:
    """A row for each label, from a row for each annotator."""
    texts = document.rows()[0] if survey_headings(document) > 1 else {}
    document = replace(document, grid=document.frame.iloc[survey_headings(document) :])
    person = _person_column(document, options)
    if person and (wordy := named(document.cells(person), column_names.TEXT)):
        is_text = document.cells(person) == wordy[0]
        texts = document.rows()[is_text.argmax()]
        document = replace(document, grid=document.frame[~is_text])
    items = _item_columns(document, person)
    if not items:
        raise InputError(
            f"{document.name} has no columns of labels to take for items. Its columns are: "
            f"{listed(document.columns)}. Leave out --transpose if its rows are items."
        )
    numbers = cells_of(f"row {number}" for number in document.frame.index)
    people = np.where(document.cells(person) != "", document.cells(person), numbers)
    wording = [as_text(texts.get(name, name if _is_sentence(name) else "")) for name in items]
    table = {
        "item": cells_of(items).repeat(len(people)),
        "annotator": np.tile(people, len(items)),
        "label": np.concatenate([document.cells(name) for name in items]),
        "text": cells_of(wording).repeat(len(people)),
    }
    rest = [name for name in document.columns if name != person and name not in set(items)]
    note = f"{document.name}: read each row as an annotator, and {len(items):,} columns as items"
    note += f", leaving out {listed(rest)}." if rest else "."
    grid = pd.DataFrame(table, index=np.tile(document.frame.index, len(items)), dtype=object)
    return replace(document, grid=grid if any(wording) else grid.iloc[:, :3], warnings=(note,))


def survey_headings(document: Document) -> int:
    """The rows under the header in which Qualtrics gives each question's wording and its id."""
    cells = map(as_text, document.frame.iloc[:2, -1]) if document.columns else ()
    return next((row for row, cell in enumerate(cells, 1) if cell.startswith('{"ImportId"')), 0)


def _is_sentence(name: str) -> bool:
    return len(name.split()) >= 4


def _person_column(document: Document, options: ReadOptions) -> str | None:
    if options.annotator and options.transpose:
        return require_names([options.annotator], document.columns, document.name, "annotator")[0]
    chosen = match_name(options.annotator, document.columns) if options.annotator else None
    names = named(document.columns, (*_PEOPLE, "emailaddress", "yourname", "responseid"))
    distinct = [name for name in names if document.count_distinct(name) == len(document.frame)]
    first = document.columns[0]
    numbers = not any(letter.isalpha() for cell in document.cells(first) for letter in cell)
    labels = set(document.cells(first)) & set(document.cells(document.columns[-1]))
    own = name_key(first) in (*column_names.ROW_INDEX, "id") or not (numbers or labels)
    return chosen or next(iter(distinct + names), first if own else None)


def _item_columns(document: Document, person: str | None) -> list[str]:
    """The stretch of columns that share their classes, or the numbered series among them."""
    columns = Columns(document)
    names = [name for name in document.columns if name != person]
    names = [name for name in names if _is_sentence(name) or not is_bookkeeping(name)]
    uses = Counter(key for name in names for key in columns.classes(name))
    shared = [name for name in names if any(uses[key] > 1 for key in columns.classes(name))]
    for alike in (numbered_series(names), list(filter(_is_sentence, names))):
        if len(set(alike) & set(shared)) > 0.6 * len(shared):
            return columns.label_like(alike)
    return names[names.index(shared[0]) : names.index(shared[-1]) + 1] if shared else []
