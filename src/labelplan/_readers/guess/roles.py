"""Which column of a plain table plays which role."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._readers import column_names
from labelplan._readers.cells import listed
from labelplan._readers.column_names import (
    is_annotator_name,
    is_bookkeeping,
    name_key,
    named,
    words_of,
)
from labelplan._readers.guess.numbers import feature_columns, numbered_run
from labelplan._readers.guess.spelling import class_key
from labelplan._readers.guess.wide import annotator_columns, like_gold
from labelplan._readers.load.document import Document, match_name, require_name
from labelplan._readers.options import ReadOptions

FLAGGED = ("item", "annotator", "label", "text", "gold", "task")
_MOSTLY = 0.8
_PROSE_WORDS = 3  # on average, in a column taken for the text by its content
_SAMPLE = 500
_NOT_PROSE = frozenset(
    column_names.ANNOTATOR + column_names.LABEL + column_names.GOLD + column_names.TASK
)


@dataclass
class Roles:
    item: str | None = None
    annotator: str | None = None
    label: str | None = None
    text: str | None = None
    gold: str | None = None
    task: str | None = None
    target_start: str | None = None
    target_end: str | None = None
    step: str | None = None
    annotators: Sequence[str] = ()
    features: Sequence[str] = ()
    ignored: Sequence[str] = ()

    def spare(self, document: Document) -> list[str]:
        taken = {*self._single().values(), *self.annotators, *self.features, *self.ignored}
        return [column for column in document.columns if column not in taken]

    def described(self) -> dict[str, str]:
        chosen = {role: name or "the index" for role, name in self._single().items()}
        for role, names in (("annotators", self.annotators), ("features", self.features)):
            if len(names) > 12:
                chosen[role] = f"{names[0]} to {names[-1]} ({len(names):,} columns)"
            elif names:
                chosen[role] = ", ".join(names)
        return chosen

    def _single(self) -> dict[str, str]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {role: name for role, name in values.items() if isinstance(name, str)}


def check_named_columns(documents: Sequence[Document], options: ReadOptions) -> None:
    """Each column that the user named must be in one of the tables."""
    columns = list(dict.fromkeys(column for one in documents for column in one.columns))
    source = " with ".join(document.name for document in documents[:3])
    for role in FLAGGED:
        if (wanted := getattr(options, role)) is not None:
            require_name(wanted, columns, source, role)
    for wanted in options.annotators or ():
        require_name(wanted, columns, source, "annotators")
    if options.annotators and (options.annotator or options.label):
        raise InputError(
            "--annotators is for a table with a column for each annotator, and --annotator and "
            "--label for one with a row for each label. Give one or the other."
        )


def guess_roles(document: Document, options: ReadOptions, warnings: list[str]) -> Roles:
    """The user's choices, then columns by their names, then by their content."""
    roles = _item_roles(document, options, warnings)
    if not roles.annotators:
        roles.annotator = roles.annotator or _person(document, roles)
        _find_labels(document, roles, options, warnings)
    if roles.annotators and options.adjudicator:
        column = match_name(options.adjudicator, roles.spare(document))
        roles.annotators = [*roles.annotators, *([column] if column else [])]
    answers = [name for name in (roles.label, *roles.annotators) if name is not None]
    if roles.gold and options.gold is None:
        labels = {cell for column in answers for cell in pd.unique(document.cells(column))}
        if not is_plausible_gold(document, roles.gold, labels, warnings):
            roles.ignored, roles.gold = [roles.gold], None
    roles.features = feature_columns(document, roles.spare(document), roles.text is not None)
    return roles


def guess_pool_roles(document: Document, options: ReadOptions, warnings: list[str]) -> Roles:
    """The same for items to buy, where no column is taken for labels by its content."""
    roles = _item_roles(document, options, warnings)
    if roles.item != options.item and roles.item in named(document.columns, column_names.ROW_INDEX):
        roles.item = None  # row numbers would collide with the pilot's
    roles.label = roles.label or _first(document, roles, ("label",))
    roles.features = feature_columns(document, roles.spare(document), roles.text is not None)
    return roles


def _item_roles(document: Document, options: ReadOptions, warnings: list[str]) -> Roles:
    roles = _chosen(document, options)
    by_name = {
        "step": ("step",) if is_batch(document) else (),
        "target_start": ("targetstart",),
        "target_end": ("targetend",),
        "gold": column_names.GOLD,
        "annotator": () if roles.annotators or options.format == "wide" else column_names.ANNOTATOR,
    }
    for role, names in by_name.items():
        if getattr(roles, role) is None:
            setattr(roles, role, _first(document, roles, names))
    if roles.text is None:  # the column of ids may be the text itself
        columns = roles.spare(document) + ([roles.item] if roles.item else [])
        roles.text = guess_text(document, columns, warnings)
    if roles.item is None:
        roles.item = _item(document, roles, warnings)
    roles.task = roles.task or _first(document, roles, column_names.TASK)
    return roles


def is_batch(document: Document) -> bool:
    """Whether this is a batch.csv that has come back."""
    columns = named(document.columns, ("item", "step", "label"))
    if len(columns) != 3:
        return False
    steps = {class_key(step) for step in pd.unique(document.cells(columns[1]))}
    return bool(steps & {"new", "recheck", "adjudicate"})


def _chosen(document: Document, options: ReadOptions) -> Roles:
    roles = Roles()
    if is_batch(document):  # the flags describe the pilot that it is read with
        return roles
    for role in FLAGGED:
        if (wanted := getattr(options, role)) is not None:
            setattr(roles, role, match_name(wanted, document.columns))
    found = (match_name(wanted, document.columns) for wanted in options.annotators or ())
    roles.annotators = list(dict.fromkeys(name for name in found if name is not None))
    return roles


def _first(document: Document, roles: Roles, names: Sequence[str]) -> str | None:
    return next(iter(named(roles.spare(document), names)), None)


def guess_text(document: Document, columns: Sequence[str], warnings: list[str]) -> str | None:
    """The column named like a text, else the wordiest one."""
    words = {column: _mean_words(document, column) for column in columns}
    prose = sorted(
        (name for name in words if words[name] >= _PROSE_WORDS), key=lambda name: -words[name]
    )
    # A "comment" column is the text only when it is filled in throughout and nothing else is.
    comments = [name for name in prose if name_key(name) == "comment"]
    prose = [name for name in prose if not is_bookkeeping(name)]
    text = next(iter(named(columns, column_names.TEXT) + prose + comments), None)
    if others := [name for name in prose if name != text and not is_annotator_name(name)]:
        warnings.append(
            f'{document.name}: the model sees only "{text}" and not {listed(others)}. Choose '
            "another with --text, or put them in one column if the label depends on both."
        )
    return text


def is_plausible_gold(
    document: Document, column: str, labels: Iterable[str], warnings: list[str]
) -> bool:
    """A column called "final" or "resolved" may be a tick box, or use other names for classes."""
    gold = {class_key(cell) for cell in pd.unique(document.cells(column))} - {""}
    classes = {class_key(label) for label in labels} - {""}
    if gold and classes and gold.isdisjoint(classes):
        warnings.append(
            f'{document.name}: "{column}" shares no class with the labels, so it is not read as '
            f'gold. If it is gold, spell the classes alike or add --gold "{column}".'
        )
        return False
    return True


def _mean_words(document: Document, column: str) -> float:
    """0 unless the column reads as text, and not as a few long class names or as dates."""
    head = document.frame[column].head(_SAMPLE).tolist()
    cells = [cell for cell in head if isinstance(cell, str) and cell and cell[0] not in "[{"]
    varied = len(set(cells)) > min(len(head) / 2, 20)
    if not varied or len(cells) < _MOSTLY * len(head) or name_key(column) in _NOT_PROSE:
        return 0
    return float(np.mean([_length_in_words(cell) for cell in cells]))


def _length_in_words(cell: str) -> float:
    """Scripts without spaces have about two characters a word."""
    words = sum(word[0].isalpha() for word in cell[:300].split())
    return words + sum(letter >= "\u0e00" and letter.isalpha() for letter in cell[:300]) / 2


def _distinct(document: Document, *columns: str | None) -> int:
    keys = np.zeros(len(document.frame), dtype=np.int64)
    for column in columns:
        codes, values = pd.factorize(document.cells(column))
        keys = keys * len(values) + codes
    return len(pd.unique(keys))


def _item(document: Document, roles: Roles, warnings: list[str]) -> str | None:
    spare, rows = roles.spare(document), len(document.frame)
    if plain := named([*spare, roles.text or ""], ("item", "itemid")):
        return plain[0]
    by_name = named(spare, column_names.ITEM)
    others = named(spare, column_names.MAYBE_ITEM) + [name for name in spare if _ends_in_id(name)]
    fitting = [name for name in by_name + others if _identifies_items(document, name, roles)]
    if roles.annotator is None:
        indexes = named(document.columns[:1], column_names.ROW_INDEX)
        indexes = [name for name in indexes if name in spare and _distinct(document, name) == rows]
        return next(
            iter([name for name in by_name if name in fitting] + by_name + fitting + indexes), None
        )
    # In a long table, an id that never repeats may number the labels and not the items.
    if repeating := [name for name in fitting if _distinct(document, name) < rows]:
        return repeating[0]
    if fitting and _texts_repeat(document, roles):
        warnings.append(
            f'{document.name}: "{fitting[0]}" differs on every row while texts repeat, so rows '
            "with the same text are one item. To keep them apart, name it with --item."
        )
        return None
    return next(iter(fitting + by_name), None)


def _ends_in_id(name: str) -> bool:
    return words_of(name)[-1:] == ["id"] and name_key(name) not in column_names.PERSON


def _identifies_items(document: Document, column: str, roles: Roles) -> bool:
    """Whether a value that repeats has one text, and an annotator seldom meets it twice."""
    rows, values = len(document.frame), _distinct(document, column)
    if roles.text:
        written = document.cells(roles.text) != ""
        pairs = pd.DataFrame(
            {0: document.cells(column), 1: document.cells(roles.text)}, dtype=object
        )
        if pairs[written].drop_duplicates().duplicated(0).sum() > (1 - _MOSTLY) * (rows - values):
            return False
    if name_key(column) in ("task", "taskid") and roles.annotator is not None:
        return True  # as crowd-kit names its items
    return _distinct(document, column, roles.annotator) >= _MOSTLY * rows


def _texts_repeat(document: Document, roles: Roles) -> bool:
    """Whether many texts were shown to several annotators."""
    if roles.text is None or roles.target_start is not None:
        return False
    met = _distinct(document, roles.text, roles.annotator)
    return _distinct(document, roles.text) < _MOSTLY * met and met >= _MOSTLY * len(document.frame)


def _person(document: Document, roles: Roles) -> str | None:
    key = roles.text if roles.item is None else roles.item
    if key is None or _distinct(document, key) > _MOSTLY * len(document.frame):
        return None
    return _first(document, roles, column_names.PERSON)


def _find_labels(
    document: Document, roles: Roles, options: ReadOptions, warnings: list[str]
) -> None:
    if roles.label is not None:
        return
    candidates = named(roles.spare(document), column_names.LABEL)
    label = next(iter(candidates), None)
    if roles.annotator is None and roles.step is None and options.format != "long":
        run = numbered_run(roles.spare(document))
        spare = [name for name in roles.spare(document) if name not in run]
        roles.annotators = annotator_columns(document, spare, label, warnings)
        if roles.gold and label is None and not roles.annotators:
            roles.annotators = like_gold(document, spare, roles.gold)
    if roles.annotators:
        return
    if len(candidates) > 1 and name_key(candidates[0]) not in ("label", "labels"):
        raise InputError(
            f"{document.name} has several columns that could be the label: {listed(candidates)}. "
            f'Choose one, as in --label "{label}".'
        )
    roles.label = label
