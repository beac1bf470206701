"""A plain table of a multi-label task: lists or delimited cells, or a column for each class."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import class_key, is_model_name
from labelplan._kinds.multi_label import NONE_APPLIES, answer_of
from labelplan._readers import column_names
from labelplan._readers.cells import Cells, cells_of, listed
from labelplan._readers.column_names import (
    ROW_INDEX,
    WORKED_OUT,
    is_annotator_name,
    is_answer_name,
    is_bookkeeping,
    is_gold_name,
    name_key,
    named,
    words_of,
)
from labelplan._readers.guess.checks import check_items
from labelplan._readers.guess.choices import NO, NO_ANSWER, YES, means_none, split_answers
from labelplan._readers.guess.columns import FEW_CLASSES, Columns, named_as_annotators
from labelplan._readers.guess.numbers import feature_columns, numbered_run
from labelplan._readers.guess.roles import Roles, guess_item_roles
from labelplan._readers.load.document import Document, numbered_apart
from labelplan._readers.options import ReadOptions, UnclearError
from labelplan._readers.parsed_file import Notes

_JOINED = "ticked classes"  # the column that is made from them
_PLURALS = ("tags", "classes", "categories", "topics", "choices", "intents", "emotions", "codes")
_SAMPLE = 1000  # rows
_STRAY_SHARE = 0.1
_TICKED, _UNTICKED, _BLANK, _OTHER = range(4)
_MARKS = re.compile(r":+ ?|[._]| ?\[| - ")  # between a question's name and a class


def with_answers_found(document: Document, options: ReadOptions) -> tuple[Document, Roles, Notes]:
    """The table with one cell for each answer, which is split into classes once all are joined."""
    if options.votes or options.transpose:
        raise InputError(
            "A multi-label table takes neither --votes nor --transpose. Give a row or a column "
            "for each person's answer."
        )
    notes = Notes(warnings=list(document.warnings))
    roles = guess_item_roles(document, options, notes.warnings)
    spare = [name for name in roles.spare(document) if name not in numbered_run(document.columns)]
    item = roles.key if roles.annotator else ()
    ticks = list(roles.counts) or tick_columns(document, spare, item)
    spare = [name for name in spare if name not in ticks and not is_bookkeeping(name)]
    roles.models = [name for name in spare if is_model_name(name)]
    roles.gold = roles.gold or next(
        (one for one in spare if is_gold_name(one) and is_answer_name(one)), None
    )
    if not roles.answers():
        _find_answers(
            document, roles, [one for one in roles.spare(document) if one in spare], ticks
        )
    if roles.counts or (ticks and not roles.answers()):
        document = _with_ticks_joined(document, roles, ticks, notes)
    roles.features = feature_columns(document, roles.spare(document), bool(roles.text))
    document = one_row_an_answer(document, roles, notes)
    check_items(Columns(document), roles, options)
    return document, roles, notes


def one_row_an_answer(document: Document, roles: Roles, notes: Notes) -> Document:
    """Where no cell names several classes, one person's rows for an item are one answer."""
    if not (roles.label and roles.key) or roles.step:
        return document
    labels, answer = document.cells(roles.label), document.codes(*roles.key, roles.annotator)
    if document.count_distinct(*roles.key, roles.annotator, roles.label) == len(set(answer)):
        return document
    classes = split_answers(set(labels) - {""})
    if any(len(names) > 1 for names in classes.values()):
        return document
    rows = pd.Series(labels, dtype=object)[labels != ""].groupby(answer[labels != ""])
    joined = rows.agg(lambda own: answer_of(name for cell in own for name in classes[cell]))
    cells = joined.reindex(answer, fill_value="").to_numpy(object)
    first = np.unique(answer, return_index=True)[1]
    notes.warnings.append(
        f"{document.name} has a row for each class given, so its {len(labels):,} rows are read as "
        f"{len(first):,} answers."
    )
    return replace(document, grid=document.frame.assign(**{roles.label: cells}).iloc[first])


def _find_answers(document: Document, roles: Roles, spare: list[str], ticks: list[str]) -> None:
    """Columns named like annotators, else one named like labels, else the ticks or the lists."""
    people = [] if roles.annotator else named_as_annotators(spare)
    by_name = named(spare, column_names.LABEL + _PLURALS) or list(filter(is_answer_name, spare))
    if len(people) > 1:
        roles.annotators = people
    elif named(spare, ("label", "labels")) or (len(by_name) == 1 and not ticks):
        roles.label = by_name[0]
    elif not ticks:
        lists = _columns_of_sets(document, spare)
        if len(lists) == 1:
            roles.label = lists[0]
        elif rivals := lists or by_name:
            wide = [] if roles.annotator else [{"annotators": rivals}]
            raise UnclearError(
                f"{document.name} has several columns that could hold answers: {listed(rivals)}.",
                [*wide, *({"label": name} for name in rivals)],
                "Name one with --label, or a column for each annotator with --annotators A,B.",
            )


def _columns_of_sets(document: Document, names: list[str]) -> list[str]:
    """Those with several classes in a cell, and any others that give the same classes."""
    each = {name: _sets_in(document, name) for name in names}
    classes = {one for sets in each.values() for own in sets if len(own) > 1 for one in own}
    return [name for name, sets in each.items() if any(classes.intersection(own) for own in sets)]


def _sets_in(document: Document, name: str) -> list[list[str]]:
    """Nothing for free text, whose pieces are about as many as its rows."""
    try:
        sets = list(split_answers(set(document.factorized(name)[1]) - {""}).values())
    except InputError:
        return []
    classes = {one for own in sets for one in own}
    return sets if len(classes) <= max(len(document.frame) / 2, FEW_CLASSES) else []


def _with_ticks_joined(
    document: Document, roles: Roles, ticks: list[str], notes: Notes
) -> Document:
    people = by_annotator(ticks)
    names = numbered_apart([*document.columns, *(who or _JOINED for who in people)])[-len(people) :]
    answers = (ticked_answers(document, own, notes.warnings) for own in people.values())
    if not roles.counts:
        classes = next(iter(people.values()))
        rest = [name for name in roles.spare(document) if name not in ticks]
        notes.warnings.append(
            f"{document.name}: read the yes-or-no columns as the classes {listed(classes)}"
            f"{f', and left out {listed(rest)}' * bool(rest)}. To choose, add --counts A,B."
        )
    roles.counts, roles.ignored = (), [*roles.ignored, *ticks]
    roles.label, roles.annotators = (names[0], ()) if "" in people else (None, names)
    return document.with_columns(dict(zip(names, answers, strict=True)))


def tick_columns(document: Document, names: Sequence[str], item: Sequence[str] = ()) -> list[str]:
    """Those that hold yes, no or nothing, if there are two or more. A stray is refused later.

    One that is named like bookkeeping counts if it stands among them, or if people differ in it.
    """
    found = []
    for name in (one for one in names if name_key(one) not in ROW_INDEX):
        marks = _marks(document, name, _SAMPLE)
        if (marks != _BLANK).any() and np.mean(marks[marks != _BLANK] == _OTHER) <= _STRAY_SHARE:
            found.append(name)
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
    ticks = YES | own if YES.isdisjoint(keys) and (NO - {"0"}).isdisjoint(keys) else YES
    marks = dict.fromkeys(ticks, _TICKED) | dict.fromkeys(NO, _UNTICKED)
    marks |= dict.fromkeys(NO_ANSWER, _BLANK)
    return np.array([marks.get(key, _OTHER) for key in keys], dtype=int)[codes]
