"""The roles of a plain table's columns, and the guessing of those that describe an item."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import class_key, is_model
from labelplan._readers import column_names
from labelplan._readers.cells import listed
from labelplan._readers.column_names import (
    is_annotator_name,
    is_bookkeeping,
    is_person_word,
    name_key,
    named,
    words_of,
)
from labelplan._readers.guess.long import holds_answers, meet_once, repeating
from labelplan._readers.load.document import Document, match_name, require_name
from labelplan._readers.options import ReadOptions

FLAGGED = ("item", "annotator", "label", "text", "gold", "task", "votes")
_MOSTLY = 0.8
_NEARLY_ALL = 0.95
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
    picked: str | None = None
    votes: str | None = None  # lists of them
    voters: str | None = None  # lists of who gave those votes
    annotators: Sequence[str] = ()
    counts: Sequence[str] = ()
    models: Sequence[str] = ()
    features: Sequence[str] = ()
    ignored: Sequence[str] = ()

    def answers(self) -> list[str]:
        """The columns that hold people's labels."""
        single = [name for name in (self.label, self.votes) if name is not None]
        return [*single, *self.annotators, *self.counts]

    def spare(self, document: Document) -> list[str]:
        taken = {
            *self._single().values(),
            *self.answers(),
            *self.models,
            *self.features,
            *self.ignored,
        }
        return [column for column in document.columns if column not in taken]

    def described(self) -> dict[str, str]:
        chosen = {role: name or "the index" for role, name in self._single().items()}
        for role in ("annotators", "counts", "models", "features"):
            names = getattr(self, role)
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
    for role in ("annotators", "counts"):
        for wanted in getattr(options, role) or ():
            require_name(wanted, columns, source, role)
    given = [role for role in ("label", "annotators", "votes", "counts") if getattr(options, role)]
    if options.annotators and options.annotator:
        given.append("annotator")
    if len(given) > 1:
        raise InputError(
            f"--{given[0]} and --{given[1]} are for tables of different shapes. Give only one."
        )


def guess_item_roles(document: Document, options: ReadOptions, warnings: list[str]) -> Roles:
    """All but the labels: the user's choices, then columns by their names, then by content."""
    roles = _chosen(document, options)
    if batch := is_batch(document):
        roles.ignored = named(document.columns, ("source",))
    by_name = {
        "step": ("step",) if batch else (),
        "picked": ("picked",) if batch else (),
        "label": ("label",) if batch else (),
        "target_start": ("targetstart",),
        "target_end": ("targetend",),
        "gold": column_names.GOLD,
    }
    for role, names in by_name.items():
        if getattr(roles, role) is None:
            setattr(roles, role, _first(document, roles, names))
    if roles.annotator is None and not (roles.annotators or options.format == "wide"):
        roles.annotator = _named_annotator(document, roles)
    if roles.annotator and (roles.votes or document.cells(roles.annotator)[0].startswith("[")):
        roles.voters, roles.annotator = roles.annotator, None
    if roles.text is None:  # the column of ids may be the text itself
        columns = roles.spare(document) + ([roles.item] if roles.item else [])
        roles.text = guess_text(document, columns, warnings)
    wide = roles.annotators or roles.votes or roles.voters
    if roles.annotator is None and not wide:
        roles.annotator = _person(document, roles)
    if roles.item is None:
        roles.item = _item(document, roles, warnings)
    if options.annotator is None and _is_a_column_of_answers(document, roles):
        roles.annotator = None
    roles.task = roles.task or _first(document, roles, column_names.TASK)
    return roles


def _named_annotator(document: Document, roles: Roles) -> str | None:
    """The first column so named, unless it meets items twice where another one does not."""
    spare, rows = roles.spare(document), len(document.frame)
    names = named(spare, column_names.ANNOTATOR + column_names.PERSON)
    if len(names) < 2 or name_key(names[0]) in column_names.PERSON:
        return _first(document, roles, column_names.ANNOTATOR)
    keys = [roles.item] if roles.item else named(spare, column_names.ITEM + column_names.TEXT)
    keys += filter(_ends_in_id, spare)
    item = next((name for name in keys if document.count_distinct(name) < _MOSTLY * rows), None)
    return _least_repeated(document, names, item)


def _least_repeated(document: Document, names: Sequence[str], item: str | None) -> str:
    """The first of the columns whose people meet an item twice about as seldom as any's do."""
    rows = len(document.frame)
    people = [name for name in names if name == names[0] or document.count_distinct(name) < rows]
    met = {name: document.count_distinct(item, name) if item else 0 for name in people}
    return next(name for name in people if met[name] >= _NEARLY_ALL * max(met.values()))


def _is_a_column_of_answers(document: Document, roles: Roles) -> bool:
    key = roles.text or roles.item
    if not (roles.annotator and key) or document.count_distinct(key) < len(document.frame):
        return False
    return holds_answers(document, roles.annotator, roles.spare(document))


def is_batch(document: Document) -> bool:
    """Whether this is a batch.csv that has come back."""
    columns = named(document.columns, ("item", "step", "label"))
    if len(columns) != 3:
        return False
    steps = {class_key(step) for step in pd.unique(document.cells(columns[1]))}
    return bool(steps & {"new", "recheck", "adjudicate", "test"})


def _chosen(document: Document, options: ReadOptions) -> Roles:
    roles = Roles()
    if is_batch(document):  # the flags describe the pilot that it is read with
        return roles
    for role in FLAGGED:
        if (wanted := getattr(options, role)) is not None:
            setattr(roles, role, match_name(wanted, document.columns))
    for role in ("annotators", "counts"):
        found = (match_name(wanted, document.columns) for wanted in getattr(options, role) or ())
        setattr(roles, role, list(dict.fromkeys(name for name in found if name is not None)))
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
    prose.sort(key=is_model)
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
    """Scripts without spaces have about two characters a word. A timestamp has none."""
    if len(cell) < 40 and re.search(r"\d:\d\d:\d\d", cell):
        return 0
    words = sum(word[0].isalpha() for word in cell[:300].split())
    return words + sum(letter >= "\u0e00" and letter.isalpha() for letter in cell[:300]) / 2


def _item(document: Document, roles: Roles, warnings: list[str]) -> str | None:
    spare, rows = roles.spare(document), len(document.frame)
    if plain := named([*spare, roles.text or ""], ("item", "itemid")):
        return plain[0]
    by_name = named(spare, column_names.ITEM)
    others = named(spare, column_names.MAYBE_ITEM) + [name for name in spare if _ends_in_id(name)]
    fitting = [name for name in by_name + others if _identifies_items(document, name, roles)]
    if roles.annotator is None:
        indexes = named(document.columns[:1], column_names.ROW_INDEX)
        indexes = [
            name for name in indexes if name in spare and document.count_distinct(name) == rows
        ]
        return next(
            iter([name for name in by_name if name in fitting] + by_name + fitting + indexes), None
        )
    # In a long table, an id that never repeats may number the labels and not the items.
    repeated = [name for name in fitting if document.count_distinct(name) < rows]
    if not (repeated or roles.text):
        repeated = [
            name
            for name in repeating(document, spare)
            if meet_once(document, name, roles.annotator)
        ]
    if repeated:
        return repeated[0]
    if fitting and _texts_repeat(document, roles):
        warnings.append(
            f'{document.name}: "{fitting[0]}" differs on every row while texts repeat, so rows '
            "with the same text are one item. To keep them apart, name it with --item."
        )
        return None
    return next(iter(fitting + by_name), None)


def _ends_in_id(name: str) -> bool:
    *first, last = words_of(name) or [""]
    people = name_key(name) in column_names.PERSON or any(map(is_person_word, first))
    return last in ("id", "ids") and not people


def _identifies_items(document: Document, column: str, roles: Roles) -> bool:
    """Whether a value that repeats has one text, and an annotator seldom meets it twice."""
    rows, values = len(document.frame), document.count_distinct(column)
    if roles.text:
        (ids, _), (texts, distinct) = map(document.factorized, (column, roles.text))
        written = (distinct != "")[texts]
        pairs = pd.unique(ids[written].astype(np.int64) * len(distinct) + texts[written])
        if len(pairs) - len(pd.unique(ids[written])) > (1 - _MOSTLY) * (rows - values):
            return False
    if name_key(column) in ("task", "taskid") and roles.annotator is not None:
        return True  # as crowd-kit names its items
    return document.count_distinct(column, roles.annotator) >= _MOSTLY * rows


def _texts_repeat(document: Document, roles: Roles) -> bool:
    """Whether many texts were shown to several annotators."""
    if roles.text is None or roles.target_start is not None:
        return False
    met = document.count_distinct(roles.text, roles.annotator)
    return document.count_distinct(roles.text) < _MOSTLY * met and met >= _MOSTLY * len(
        document.frame
    )


def _person(document: Document, roles: Roles) -> str | None:
    """A column such as "user", if items repeat with different people. It may be the author."""
    spare, rows = roles.spare(document), len(document.frame)
    people = named(spare, column_names.PERSON)
    if not people:
        return None
    item = roles.item or _item(document, roles, [])
    filled = {name: (document.cells(name) != "").sum() for name in people}
    fullest = [name for name in people if filled[name] == max(filled.values())]
    person = _least_repeated(document, fullest, item or roles.text)
    if (key := item or roles.text) and document.count_distinct(key) <= _MOSTLY * rows:
        return person
    # An id that never repeats may number the labels, with the items' id in another column.
    labelled = item in named(spare, column_names.ITEM) and named(spare, column_names.LABEL)
    if roles.item or (not roles.text and (labelled or _has_annotator_columns(document, spare))):
        return None
    item = _item(document, replace(roles, annotator=person), [])
    repeat = item and max(map(document.count_distinct, (item, person))) <= rows / 1.5
    return person if repeat else None


def _has_annotator_columns(document: Document, spare: Sequence[str]) -> bool:
    """Dotted names do not count: they are one person's answers to several questions."""
    slots = [name for name in spare if is_annotator_name(name) and "." not in name]
    slots = [name for name in slots if name_key(name) not in column_names.PERSON]
    uses = Counter(cell for name in slots for cell in document.factorized(name)[1] if cell)
    return max(uses.values(), default=0) > 1
