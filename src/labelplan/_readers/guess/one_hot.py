"""Columns of ticks, one for each class of a multi-label task."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._kinds.multi_label import NONE_APPLIES, answer_of
from labelplan._readers.cells import Cells, cells_of, each_distinct
from labelplan._readers.column_names import is_annotator_name, is_bookkeeping
from labelplan._readers.guess.choices import means_none
from labelplan._readers.guess.spelling import NO_ANSWER
from labelplan._readers.load.document import Document

_YES = frozenset({"1", "true", "yes", "y", "x", "checked", "on", "✓", "✔"})
_NO = frozenset({"0", "false", "no", "n", "unchecked", "off"})
_SAMPLE = 1000  # rows
_STRAY_SHARE = 0.1
_TICKED, _UNTICKED, _BLANK, _OTHER = range(4)
_MARKS = re.compile(r":+ ?|[._]| ?\[| - ")  # between a question's name and a class


def tick_columns(document: Document, names: Sequence[str]) -> list[str]:
    """Those that hold yes, no or nothing, if there are two or more. A stray is refused later."""
    found = []
    for name in (one for one in names if not is_bookkeeping(one)):
        marks = each_distinct(document.cells(name)[:_SAMPLE], partial(_mark, column=name))
        given = marks[marks != _BLANK]
        if len(given) and np.mean(given == _OTHER) <= _STRAY_SHARE:
            found.append(name)
    return found if len(found) > 1 else []


def by_annotator(names: Sequence[str]) -> dict[str, dict[str, str]]:
    """For each annotator, or for "" if the names show none, each class's column.

    Names such as spam_1 and ann2_spam show them if every annotator has every class.
    """
    for pattern in r"(?P<name>.+)[._ ](?P<who>[^._ ]+)", r"(?P<who>[^._ ]+)[._ ](?P<name>.+)":
        people: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for column in names:
            match = re.fullmatch(pattern, column)
            who = match["who"] if match else ""
            people[who][match["name"] if match else column] = column
        classes = {frozenset(own) for own in people.values()}
        is_grid = len(people) > 1 and len(classes) == 1 and len(classes.pop()) > 1
        if is_grid and all(who.isdecimal() or is_annotator_name(who) for who in people):
            return {f"annotator {k}" if k.isdecimal() else k: own for k, own in people.items()}
    prefixes = [names[0][: mark.end()] for mark in _MARKS.finditer(names[0])]
    shared = [one for one in prefixes if all(n.startswith(one) and n != one for n in names)]
    start = max(map(len, shared), default=0)
    return {"": {name[start:].removesuffix("]" if start else ""): name for name in names}}


def ticked_answers(document: Document, columns: dict[str, str], warnings: list[str]) -> Cells:
    """Each row's answer. A row of noes says that none applies, and a blank one is no answer."""
    marks = np.column_stack([_marks(document, name) for name in columns.values()])
    names = cells_of(columns)
    patterns, place = np.unique(marks == _TICKED, axis=0, return_inverse=True)
    answers = cells_of(answer_of(names[row]) for row in patterns)[place.ravel()]
    blank = (marks == _BLANK).all(axis=1)
    if blank.any() and not (marks == _UNTICKED).any() and not any(map(means_none, names)):
        warnings.append(
            f"{document.name}: rows without a tick are read as unanswered. If no class applies to "
            f'them, fill them with 0, or tick a column "{NONE_APPLIES}".'
        )
    answers[blank] = ""
    return answers


def _marks(document: Document, name: str) -> Cells:
    cells = document.cells(name)
    marks = each_distinct(cells, partial(_mark, column=name)).astype(int)
    if len(odd := np.flatnonzero(marks == _OTHER)):
        raise InputError(
            f'{document.where(odd[0])} has "{cells[odd[0]]}" under "{name}", which is read as a '
            "class that one person ticks. Give 1 or 0 there, with a row for each person's answer."
        )
    return marks


def _mark(cell: str, column: str) -> int:
    key = class_key(cell)
    if key in NO_ANSWER:
        return _BLANK
    if key in _NO:
        return _UNTICKED
    own_name = class_key(_MARKS.split(column.removesuffix("]"))[-1])
    return _TICKED if key in _YES or key in (own_name, class_key(column)) else _OTHER
