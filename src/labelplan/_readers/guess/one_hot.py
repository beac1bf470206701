"""Columns of ticks, one for each class of a multi-label task."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from labelplan._core.names import class_key
from labelplan._kinds.multi_label import NONE_APPLIES, answer_of
from labelplan._readers.cells import Cells, cells_of
from labelplan._readers.column_names import (
    ROW_INDEX,
    WORKED_OUT,
    is_annotator_name,
    name_key,
    words_of,
)
from labelplan._readers.guess.choices import means_none
from labelplan._readers.guess.spelling import NO_ANSWER
from labelplan._readers.load.document import Document
from labelplan._readers.options import UnclearError

_YES = frozenset({"1", "true", "yes", "y", "x", "checked", "on", "✓", "✔"})
_NO = frozenset({"0", "false", "no", "n", "unchecked", "off"})
_SAMPLE = 1000  # rows
_STRAY_SHARE = 0.1
_TICKED, _UNTICKED, _BLANK, _OTHER = range(4)
_MARKS = re.compile(r":+ ?|[._]| ?\[| - ")  # between a question's name and a class


def tick_columns(document: Document, names: Sequence[str], item: Sequence[str] = ()) -> list[str]:
    """Those that hold yes, no or nothing, if there are two or more. A stray is refused later.

    One that is named like bookkeeping counts if it stands among them, or if people differ in it.
    """
    marks = {
        name: _marks(document, name, _SAMPLE) for name in names if name_key(name) not in ROW_INDEX
    }
    given = {name: own[own != _BLANK] for name, own in marks.items()}
    found = [
        name for name, own in given.items() if len(own) and np.mean(own == _OTHER) <= _STRAY_SHARE
    ]
    sure = [at for at, name in enumerate(found) if WORKED_OUT.isdisjoint(words_of(name))]
    return [
        name
        for at, name in enumerate(found if len(sure) > 1 else ())
        if sure[0] <= at <= sure[-1]
        or (item and document.count_distinct(*item, name) > document.count_distinct(*item))
    ]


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
    for row, at in np.argwhere(marks == _OTHER)[:1]:
        name = [*columns.values()][at]
        raise UnclearError(
            f'{document.where(row)} has "{document.cells(name)[row]}" under "{name}", which is '
            "read as a class that one person ticks. Give 1 or 0 there, or leave that column out.",
            [{"counts": [one for one in columns.values() if one != name]}],
        )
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


def _marks(document: Document, name: str, rows: int | None = None) -> Cells:
    """The class's own name is a tick too, unless it is one answer beside a yes or a no."""
    codes, cells = pd.factorize(document.cells(name)[:rows])
    keys = [*map(class_key, cells)]
    own = {class_key(name), class_key(_MARKS.split(name.removesuffix("]"))[-1])}
    ticks = _YES | own if _YES.isdisjoint(keys) and (_NO - {"0"}).isdisjoint(keys) else _YES
    marks = dict.fromkeys(ticks, _TICKED) | dict.fromkeys(_NO, _UNTICKED)
    marks |= dict.fromkeys(NO_ANSWER, _BLANK)
    return np.array([marks.get(key, _OTHER) for key in keys], dtype=int)[codes]
