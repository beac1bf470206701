"""A plain table of a multi-label task: lists or delimited cells, or a column for each class."""

from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import is_model
from labelplan._kinds.multi_label import answer_of
from labelplan._readers import column_names
from labelplan._readers.cells import listed
from labelplan._readers.column_names import is_answer_name, is_bookkeeping, named
from labelplan._readers.guess.choices import answer_cells, is_empty_list, split_answers
from labelplan._readers.guess.columns import FEW_CLASSES
from labelplan._readers.guess.numbers import feature_columns, numbered_run
from labelplan._readers.guess.one_hot import by_annotator, tick_columns, ticked_answers
from labelplan._readers.guess.roles import Roles, guess_item_roles
from labelplan._readers.guess.wide import named_as_annotators
from labelplan._readers.load.document import Document, numbered_apart
from labelplan._readers.options import ReadOptions, UnclearError
from labelplan._readers.parsed_file import Notes

_TICKED = "ticked classes"  # the column that is made from them
_PLURALS = ("tags", "classes", "categories", "topics", "choices", "intents", "emotions", "codes")


def with_answers_found(document: Document, options: ReadOptions) -> tuple[Document, Roles, Notes]:
    """The table with one cell for each answer, which is split into classes once all are joined."""
    if options.votes or options.transpose:
        raise InputError(
            "A multi-label table takes neither --votes nor --transpose. Give a row or a column "
            "for each person's answer."
        )
    document, notes = with_empty_lists(document), Notes(warnings=list(document.warnings))
    roles = guess_item_roles(document, options, notes.warnings)
    spare = [name for name in roles.spare(document) if name not in numbered_run(document.columns)]
    ticks = list(roles.counts) or tick_columns(
        document, spare, roles.key if roles.annotator else ()
    )
    spare = [name for name in spare if name not in ticks and not is_bookkeeping(name)]
    roles.models = [name for name in spare if is_model(name)]
    if not roles.answers():
        _find_answers(document, roles, [name for name in spare if name not in roles.models], ticks)
    if roles.counts or (ticks and not roles.answers()):
        document = _with_ticks_joined(document, roles, ticks, notes)
    roles.features = feature_columns(document, roles.spare(document), bool(roles.text))
    return one_row_an_answer(document, roles, notes), roles, notes


def with_empty_lists(document: Document) -> Document:
    """The table with its empty lists written out, so that they count as answers."""
    columns = (
        []
        if document.all_text
        else [name for name in document.columns if document.frame[name].dtype == object]
    )
    lists = [name for name in columns if any(map(is_empty_list, document.frame[name]))]
    return document.with_columns({name: answer_cells(document, name) for name in lists})


def one_row_an_answer(document: Document, roles: Roles, notes: Notes) -> Document:
    """Where no cell names several classes, one person's rows for an item are one answer."""
    if not (roles.label and roles.key) or roles.step:
        return document
    labels, answer = document.cells(roles.label), document.codes(*roles.key, roles.annotator)
    if (
        document.count_distinct(*roles.key, roles.annotator, roles.label)
        == answer.max(initial=-1) + 1
    ):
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
    names = numbered_apart([*document.columns, *(who or _TICKED for who in people)])[-len(people) :]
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
