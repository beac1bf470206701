"""Checks of a reading against the labels that it would give. Each says what is wrong, or ""."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from labelplan._core.names import is_model_name
from labelplan._readers.cells import listed
from labelplan._readers.column_names import is_bookkeeping, words_of
from labelplan._readers.guess.columns import (
    FEW_ANSWERS,
    FEW_PEOPLE,
    SLIGHT_AGREEMENT,
    Columns,
    Concord,
    by_question,
    not_labels,
    numbered_series,
    odd_columns,
)
from labelplan._readers.guess.numbers import feature_columns
from labelplan._readers.guess.roles import Roles, hidden_annotators
from labelplan._readers.guess.votes import find_tallies, have_one_sum, lists_in
from labelplan._readers.load.document import Document
from labelplan._readers.options import Keywords, ReadOptions, UnclearError, as_flags

_ENOUGH = 10  # labels, or repeated items, for a pattern not to be chance
_SAMPLE = 300  # rows
_MOST_REPEATS = 0.4  # of a long table's rows
_MANY_CHANGES = 0.1  # of its (item, annotator) pairs
_FEW_NUMBERS = 3  # more numeric columns than an item, a person and a time are features
_MOST_KEYS = 30  # columns that are tried as parts of an id
_NAMES = "aspect target question task topic dimension criterion criteria attribute entity lemma"
_ABOUT_THE_QUESTION = frozenset({*_NAMES.split(), "metric", "start", "end"})
_NUMBERING = frozenset({"id", "idx", "index", "no", "nr", "num", "number", "position"})


def label_flaw(columns: Columns, roles: Roles, name: str) -> str:
    document, classes = columns.document, columns.classes(name)
    if roles.task is None and (flaw := not_labels(classes)):
        return f'"{name}" {flaw}'
    if roles.annotator and len(classes) > 1 and classes.total() >= _ENOUGH:
        people = document.count_distinct(roles.annotator)
        if document.count_distinct(roles.annotator, name) == people <= classes.total() / 3:
            return f'"{name}" has one value for each annotator, as their names have'
    return ""


def varies(columns: Columns, roles: Roles, name: str) -> bool:
    """False for a column that is constant or, in a long table, a fact about each item."""
    document, classes = columns.document, columns.classes(name)
    if len(classes) < 2:
        return len(document.frame) < FEW_ANSWERS
    if roles.annotator is None or not (item := roles.key):
        return True
    items = document.count_distinct(*item)
    return len(document.frame) - items < _ENOUGH or document.count_distinct(*item, name) > items


def agreement(columns: Columns, roles: Roles, name: str) -> float:
    """In a long table, how far beyond chance two labels of an item agree (Scott's pi).

    It is 0 where too few items repeat to tell.
    """
    items, labels = columns.document.codes(*roles.key), columns.document.codes(name)
    order = np.argsort(items, kind="stable")
    same = (np.diff(labels[order]) == 0)[np.diff(items[order]) == 0]
    chance = float(((np.bincount(labels) / len(labels)) ** 2).sum())
    return (float(same.mean()) - chance) / (1 - chance) if len(same) > _ENOUGH and chance < 1 else 0


def annotators_flaw(columns: Columns, names: Sequence[str]) -> str:
    if models := [name for name in names if is_model_name(name)]:
        return f"{listed(models)} may be a model, which is then counted as a person"
    if tallies := find_tallies(columns.document, names):
        return f"{listed(tallies.columns)} seem to count votes, which --counts reads"
    if unlike := [name for name in names if not_labels(columns.classes(name))]:
        return f'"{unlike[0]}" {not_labels(columns.classes(unlike[0]))}'
    if len(names) < 2:
        return ""
    if by_question(names) != [list(names)]:
        return f"{listed(names)} seem to answer several questions"
    odd = odd_columns(columns, names).items()
    return next((f'"{name}" {why}' for name, why in odd), joint_flaw(columns, names))


def votes_flaw(document: Document, name: str) -> str:
    lists = [one for one in lists_in(document, name, _SAMPLE) if one]
    if have_one_sum(lists):
        return f'the lists in "{name}" all have one sum, as counts or shares of votes do'
    several = [one for one in lists if len(one) > 1]
    if len(several) >= _ENOUGH and all(len(set(one)) == len(one) for one in several):
        return f'no list in "{name}" repeats a class, as people who agree would'
    return ""


def joint_flaw(columns: Columns, names: Sequence[str]) -> str:
    """What is wrong with the columns together. Those that say who labelled share values too."""
    cells = np.column_stack([columns.document.cells(name)[:_SAMPLE] for name in names])
    if have_one_sum(cells.tolist()):
        return f"{listed(names)} have one sum in every row, as counts or shares of votes do"
    agreement = Concord(columns, names)
    if agreement.pairs.sum() >= 2 * _ENOUGH and not agreement.matches.any():
        return f"{listed(names)} never agree, as columns of names do not"
    return ""


def check_for_annotators(columns: Columns, roles: Roles, told: bool, warnings: list[str]) -> None:
    """Refuse to read each row as an item if the rows seem to be several people's labels."""
    document = columns.document
    if roles.annotator or roles.step or roles.answers() != [*filter(None, [roles.label])]:
        return
    spare = [*roles.spare(document), *roles.item]
    if not roles.text and len(feature_columns(document, spare, has_text=False)) > _FEW_NUMBERS:
        return
    found = hidden_annotators(document, spare, roles.text)
    found = [name for name in found if _ABOUT_THE_QUESTION.isdisjoint(words_of(name))]
    if not found:
        return
    cause = f'{document.name}: items repeat, each time with another "{found[0]}".'
    untried: list[Keywords] = [{"annotator": name} for name in found]
    if told or (roles.item and document.count_distinct(*roles.item) < len(document.frame)):
        warnings.append(f"{cause} If that is who labelled, add {as_flags(untried[0])}.")
    else:
        as_it_is = [{"label": roles.label}] if roles.label else []
        advice = "Name the annotators' column with --annotator, and the labels' with --label."
        raise UnclearError(f"{cause} That may be who labelled.", [*untried, *as_it_is], advice)


def doubts(columns: Columns, names: Sequence[str]) -> list[str]:
    """The columns that pass only for want of rows, or because no person is left out unasked."""
    agreement, series = Concord(columns, names), numbered_series(names)
    found = []
    for at, name in enumerate(names):
        remedy = f'If it is an adjudication and not an annotator, add --gold "{name}".'
        if agreement.only_on_disputes(at) and len(names) <= FEW_PEOPLE:
            found.append(f'"{name}" is filled in only where the others disagree. {remedy}')
        elif name not in series and agreement.chance_of_following(at) < 0.1:
            found.append(f'"{name}" always sides with the majority. {remedy}')
        elif name not in series and agreement.stands_alone(at) and len(names) <= FEW_PEOPLE:
            found.append(
                f'"{name}" agrees with the others no more than by chance. If it answers another '
                "question, name the annotators' columns with --annotators."
            )
    return [f"{columns.document.name}: {doubt}" for doubt in found]


def check_items(columns: Columns, roles: Roles, options: ReadOptions) -> None:
    """Refuse a long table whose rows another item, annotator or task would tell apart better."""
    document, item, person, label = columns.document, roles.key, roles.annotator, roles.label
    count, rows = document.count_distinct, len(document.frame)
    if not (person and label) or roles.step or options.item or rows < _ENOUGH:
        return
    given = [*item, *filter(None, [roles.task, roles.target_start])]
    kept = count(*given, person)
    changed = count(*given, person, label) - kept > _MANY_CHANGES * kept
    many = not item or (changed and rows - kept >= _MOST_REPEATS * rows)
    spare = [name for name in roles.spare(document) if many or _names_a_part(name)]
    spare = [name for name in spare[:_MOST_KEYS] if count(name) < rows]

    def fits(*key: str) -> bool:
        return count(*key) >= (0.9 if many else 0.99) * rows

    parts = [name for name in spare if item and fits(*given, person, name)]
    parts = [name for name in parts if not is_bookkeeping(name) or _names_a_part(name)]
    tasks = [name for name in parts if changed and (_asks(name) or not _names_a_part(name))]
    if not many:  # in a crowd nobody need meet an item twice, but labels then agree more by parts
        least = agreement(columns, roles, label) + SLIGHT_AGREEMENT
        split = {name: replace(roles, item=[*item, name]) for name in parts if not _asks(name)}
        parts = [name for name in split if agreement(columns, split[name], label) > least]
    keys = [[name] for name in spare if many and fits(name, person)]
    people = [name for name in spare if many and item and fits(*item, name)]
    people = [name for name in people if not is_bookkeeping(name) or "id" in name.casefold()]
    pairs = [
        sorted([*item, name], key=document.columns.index)
        for name in parts
        if count(*item, name) < rows
    ]
    if many and not (keys or parts):
        pairs = [
            [*two] for two in combinations(spare, 2) if fits(*two, person) and count(*two) < rows
        ]
    # The same text again is another question about it, unless a number says otherwise.
    first = [name for name in tasks if _asks(name) or (roles.text and not (keys or people))]
    untried: list[Keywords] = [
        *({"task": name} for name in first),
        *({"item": name} for (name,) in keys),
        *({"annotator": name} for name in people),
        *({"item": key} for key in sorted(pairs, key=lambda key: count(*key)) if not first),
        *({"task": name} for name in tasks if name not in first),
    ]
    if untried or (item and many and rows - kept > 0.6 * rows):
        loss = f"{rows - kept:,} of {rows:,} rows would be dropped as repeats"
        cause = f'with {listed(item)} as the item and "{person}" as the annotator, '
        cause += loss if many else "the labels of different items would be mixed"
        raise UnclearError(
            f"{document.name}: {cause if item else 'no column has a usual name for ids'}.",
            untried if many else [*untried, {"item": [*item]}],
            "Name the columns that tell items apart with --item, or add "
            f"{as_flags({'item': item})} to keep only each annotator's latest answer.",
        )


def _asks(name: str) -> bool:
    return not _ABOUT_THE_QUESTION.isdisjoint(words_of(name))


def _names_a_part(name: str) -> bool:
    return _asks(name) or not _NUMBERING.isdisjoint(words_of(name))
