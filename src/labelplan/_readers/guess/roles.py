"""The roles of a plain table's columns, and the guessing of all but the labels'."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelplan._core.content import GROUP_PREFIX, OWN_PREFIX, TEXT_PREFIX
from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._files.folders import MERGED_COLUMNS
from labelplan._files.tables import undo_inert
from labelplan._readers import column_names
from labelplan._readers.column_names import (
    is_annotator_name,
    is_person_word,
    is_remark_name,
    name_key,
    named,
    words_of,
)
from labelplan._readers.guess.texts import all_texts, is_prose, likely_texts
from labelplan._readers.load.document import (
    Document,
    find_names,
    match_name,
    require_names,
    unmarked,
)
from labelplan._readers.options import SEVERAL_COLUMNS, ReadOptions

_ONE_COLUMN = ("annotator", "label", "gold", "task", "votes", "group")
_MOSTLY = 0.8
_NEARLY_ALL = 0.95
_IN_A_BATCH = ("item", "annotator", "step", "label", "picked", "targetstart", "targetend")
_NO_NAME = ("", "unnamed0")
_MOST_COLUMNS = 30  # a wider table has features or annotators for columns
_REPEATS = 1.5  # rows for each item, at least
_FEW_ITEMS = 5
_STRAY = 0.03  # of the rows
_CHANCE_MEETINGS = 4  # with so many expected, none at all is no accident


@dataclass
class Roles:
    item: Sequence[str] = ()
    annotator: str | None = None
    label: str | None = None
    text: Sequence[str] = ()
    gold: str | None = None
    task: str | None = None
    group: str | None = None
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
    own: Sequence[str] = ()  # kept with the items, as spare columns are, but never given a role
    ignored: Sequence[str] = ()

    @property
    def key(self) -> Sequence[str]:
        """The columns that tell items apart."""
        return self.item or self.text

    def first(self, document: Document, names: Sequence[str]) -> str | None:
        """The spare column with the most telling of these names, unless it holds prose."""
        found = named(self.spare(document), names)
        return next((name for name in found if not is_prose(document, name)), None)

    def answers(self) -> list[str]:
        """The columns that hold people's labels."""
        single = [name for name in (self.label, self.votes) if name is not None]
        return [*single, *self.annotators, *self.counts]

    def spare(self, document: Document) -> list[str]:
        taken = set().union(*self._columns().values())
        return [column for column in document.columns if column not in taken]

    def described(self) -> dict[str, str]:
        chosen = {}
        for role, names in self._columns().items():
            if len(names) > 12 and role != "text":
                chosen[role] = f"{names[0]} to {names[-1]} ({len(names):,} columns)"
            elif names:
                chosen[role] = ", ".join(unmarked(name) or "the index" for name in names)
        return {role: names for role, names in chosen.items() if role not in ("own", "ignored")}

    def _columns(self) -> dict[str, Sequence[str]]:
        return {
            role: [own] if isinstance(own, str) else own or () for role, own in vars(self).items()
        }

    def kept(self, others: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
        """The columns that go with the items, by the names that they have in a ParsedFile."""
        parts = [name for name in self.item if len(self.item) > 1 and name not in self.text]
        wanted = {*parts, *self.own, *others}
        own = [name for name in columns if name in wanted and name_key(name) not in _NO_NAME]
        kept = {TEXT_PREFIX: self.text, OWN_PREFIX: own, GROUP_PREFIX: filter(None, [self.group])}
        return {mark + undo_inert(unmarked(name)): name for mark in kept for name in kept[mark]}

    def set_group(self, document: Document, wanted: str | None) -> None:
        """The group's column may have another role too, as a prompt with several responses has."""
        marked = document.marked("group")
        found = match_name(wanted, [*marked, *document.columns]) if wanted else None
        if found in self.spare(document) and found not in marked:
            self.own = [*self.own, found]
        self.group = found if wanted else next(iter(marked), None)


def check_named_columns(documents: Sequence[Document], options: ReadOptions) -> None:
    """Each column that the user named must be in one of the tables."""
    columns = list(dict.fromkeys(column for one in documents for column in one.columns))
    source = " with ".join(document.name for document in documents[:3])
    for role in (*SEVERAL_COLUMNS, *_ONE_COLUMN):
        if role != "group" and (wanted := getattr(options, role)):  # any source may have the group
            require_names([wanted] if isinstance(wanted, str) else wanted, columns, source, role)
    given = [role for role in ("label", "annotators", "votes", "counts") if getattr(options, role)]
    if options.annotators and options.annotator:
        given.append("annotator")
    if len(given) > 1:
        raise InputError(
            f"--{given[0]} and --{given[1]} are for tables of different shapes. Give only one."
        )


def guess_item_roles(
    document: Document, options: ReadOptions, warnings: list[str], is_pool: bool = False
) -> Roles:
    """All but the labels: the user's choices, then columns by their names, then by content."""
    batch = is_batch(document)  # then the flags describe the pilot that it is read with
    roles = _batch_roles(document) if batch else chosen_roles(document, options)
    by_name = {
        "step": ("step",) if batch else (),
        "picked": ("picked",) if batch or {*document.columns} >= MERGED_COLUMNS else (),
        "label": ("label",) if batch else (),
        "target_start": ("targetstart",),
        "target_end": ("targetend",),
        "gold": column_names.GOLD,
    }
    for role, names in by_name.items():
        if getattr(roles, role) is None:
            setattr(roles, role, roles.first(document, names))
    if roles.annotator is None and not (roles.annotators or options.format == "wide"):
        roles.annotator = _named_annotator(document, roles)
    if roles.annotator and (roles.votes or document.cells(roles.annotator)[0].startswith("[")):
        roles.voters, roles.annotator = roles.annotator, None
    told = roles.text
    # The column of ids may be the text itself.
    roles.text = told or likely_texts(document, [*roles.spare(document), *roles.item])
    wide = roles.annotators or roles.votes or roles.voters
    if roles.annotator is None and not wide:
        roles.annotator = _person(document, roles, options.group)
    roles.item = roles.item or _item(document, roles, warnings)
    if options.annotator is None and _is_a_column_of_answers(document, roles):
        roles.annotator = None
    roles.task = roles.task or roles.first(document, column_names.TASK)
    if not told:
        free = {*roles.spare(document), *roles.text, *roles.item}
        columns = [name for name in document.columns if name in free]
        unlabelled = is_pool and not named(document.columns, ("label",))
        roles.text = all_texts(document, columns, warnings, roles.item, roles.annotator, unlabelled)
    roles.set_group(document, options.group)
    return roles


def _named_annotator(document: Document, roles: Roles) -> str | None:
    """The first column so named, unless it meets items twice where another one does not."""
    spare, rows = roles.spare(document), len(document.frame)
    names = named(spare, column_names.ANNOTATOR + column_names.PERSON)
    if len(names) < 2 or name_key(names[0]) in column_names.PERSON:
        return roles.first(document, column_names.ANNOTATOR)
    ids = [] if roles.item else named(spare, column_names.ITEM + column_names.TEXT)
    keys = [roles.item, *([name] for name in (*ids, *filter(_ends_in_id, spare)))]
    item = next((key for key in keys if key and document.count_distinct(*key) < _MOSTLY * rows), ())
    return _least_repeated(document, names, item)


def _least_repeated(document: Document, names: Sequence[str], item: Sequence[str]) -> str:
    """The first of the columns whose people meet an item twice about as seldom as any's do."""
    rows = len(document.frame)
    people = [name for name in names if name == names[0] or document.count_distinct(name) < rows]
    met = {name: document.count_distinct(*item, name) if item else 0 for name in people}
    return next(name for name in people if met[name] >= _NEARLY_ALL * max(met.values()))


def _is_a_column_of_answers(document: Document, roles: Roles) -> bool:
    key = roles.text or roles.item
    if not (roles.annotator and key) or document.count_distinct(*key) < len(document.frame):
        return False
    return holds_answers(document, roles.annotator, roles.spare(document))


def is_batch(document: Document) -> bool:
    """Whether this is a batch.csv that has come back."""
    columns = named(document.columns, ("item", "step", "label"))
    if len(columns) != 3:
        return False
    steps = {class_key(step) for step in pd.unique(document.cells(columns[1]))}
    return bool(steps & {"new", "recheck", "adjudicate", "test"})


def _batch_roles(document: Document) -> Roles:
    """Its texts stand between two of its own columns, where someone may have added notes."""
    columns, own = document.columns, document.marked("item", "group")
    ends = [columns.index(name) for name in ("task", "earlier_labels") if name in columns]
    between = columns[ends[0] + 1 : ends[1]] if len(ends) == 2 else document.marked("text")
    sent = named(columns, _IN_A_BATCH)
    texts = [
        name
        for name in between
        if name not in (*own, *sent)
        and not (is_remark_name(name) and (document.cells(name) != "").mean() < _MOSTLY)
    ]
    ignored = named(columns, ("source", "price", "earlierlabels"))
    return Roles(text=texts, own=document.marked("item"), ignored=[*ignored, *own])


def chosen_roles(document: Document, options: ReadOptions) -> Roles:
    """What the user has named, and what headers such as text:NAME say."""
    roles = Roles(ignored=document.marked("group"))
    columns = roles.spare(document)
    for role in _ONE_COLUMN:
        if role != "group" and (wanted := getattr(options, role)) is not None:
            setattr(roles, role, match_name(wanted, columns))
    for role in SEVERAL_COLUMNS:
        found, lacking = find_names(getattr(options, role), columns)
        setattr(roles, role, () if lacking and role == "item" else found)
    if marked := document.marked("text"):
        found, lacking = find_names(options.text, marked)  # text:label is meant, and not label
        roles.text = roles.text if lacking else found
        roles.text = roles.text or [name for name in columns if name in (*marked, "text")]
    roles.own = [name for name in document.marked("text", "item") if name not in roles.text]
    return roles


def _item(document: Document, roles: Roles, warnings: list[str]) -> list[str]:
    spare, rows = roles.spare(document), len(document.frame)
    texts = [name for name in roles.text if unmarked(name) == name]
    if plain := named([*spare, *texts], ("item", "itemid")):
        return plain[:1]
    spare = [name for name in spare if not is_prose(document, name)]
    by_name = named(spare, column_names.ITEM)
    others = named(spare, column_names.MAYBE_ITEM) + [name for name in spare if _ends_in_id(name)]
    fitting = [name for name in by_name + others if _identifies_items(document, name, roles)]
    if roles.annotator is None:
        indexes = named(document.columns[:1], column_names.ROW_INDEX)
        indexes = [
            name for name in indexes if name in spare and document.count_distinct(name) == rows
        ]
        return ([name for name in by_name if name in fitting] + by_name + fitting + indexes)[:1]
    # In a long table, an id that never repeats may number the labels and not the items.
    repeated = [name for name in fitting if document.count_distinct(name) < rows]
    if not (repeated or roles.text):
        repeated = [
            name
            for name in repeating(document, spare)
            if meet_once(document, name, roles.annotator)
        ]
    if repeated:
        return repeated[:1]
    if fitting and _texts_repeat(document, roles):
        warnings.append(
            f'{document.name}: "{fitting[0]}" differs on every row while texts repeat, so rows '
            "with the same text are one item. To keep them apart, name it with --item."
        )
        return []
    return (fitting + by_name)[:1]


def _ends_in_id(name: str) -> bool:
    *first, last = words_of(name) or [""]
    people = name_key(name) in column_names.PERSON or any(map(is_person_word, first))
    return last in ("id", "ids") and not people


def _identifies_items(document: Document, column: str, roles: Roles) -> bool:
    """Whether a value that repeats has one text, and an annotator seldom meets it twice."""
    rows, values = len(document.frame), document.count_distinct(column)
    if roles.text:
        ids, written = document.factorized(column)[0], document.cells(roles.text[0]) != ""
        pairs = pd.unique(document.codes(column, *roles.text)[written])
        if len(pairs) - len(pd.unique(ids[written])) > (1 - _MOSTLY) * (rows - values):
            return False
    if name_key(column) in ("task", "taskid") and roles.annotator is not None:
        return True  # as crowd-kit names its items
    return document.count_distinct(column, roles.annotator) >= _MOSTLY * rows


def _texts_repeat(document: Document, roles: Roles) -> bool:
    """Whether many texts were shown to several annotators."""
    if not roles.text or roles.target_start is not None:
        return False
    met = document.count_distinct(*roles.text, roles.annotator)
    return document.count_distinct(*roles.text) < _MOSTLY * met and met >= _MOSTLY * len(
        document.frame
    )


def _person(document: Document, roles: Roles, group: str | None) -> str | None:
    """A column such as "user", if items repeat with different people. It may be the author."""
    spare, rows = roles.spare(document), len(document.frame)
    people = [
        one for one in named(spare, column_names.PERSON) if not match_name(group or "", [one])
    ]
    if not people:
        return None
    item = roles.item or _item(document, roles, [])
    filled = {name: (document.cells(name) != "").sum() for name in people}
    fullest = [name for name in people if filled[name] == max(filled.values())]
    person = _least_repeated(document, fullest, item or roles.text)
    if (key := item or roles.text) and document.count_distinct(*key) <= _MOSTLY * rows:
        return person
    # An id that never repeats may number the labels, with the items' id in another column.
    labelled = named(item, column_names.ITEM) and named(spare, column_names.LABEL)
    if roles.item or (not roles.text and (labelled or _has_annotator_columns(document, spare))):
        return None
    item = _item(document, replace(roles, annotator=person), [])
    repeat = item and max(map(document.count_distinct, (*item, person))) <= rows / 1.5
    return person if repeat else None


def _has_annotator_columns(document: Document, spare: Sequence[str]) -> bool:
    """Dotted names do not count: they are one person's answers to several questions."""
    slots = [name for name in spare if is_annotator_name(name) and "." not in name]
    slots = [name for name in slots if name_key(name) not in column_names.PERSON]
    uses = Counter(cell for name in slots for cell in document.factorized(name)[1] if cell)
    return max(uses.values(), default=0) > 1


def repeating(document: Document, columns: Sequence[str]) -> list[str]:
    """The columns whose values recur as items' ids would, those with the most values first."""
    if len(columns) > _MOST_COLUMNS:
        return []
    most = len(document.frame) / _REPEATS
    found = [name for name in columns if _FEW_ITEMS <= document.count_distinct(name) <= most]
    return sorted(found, key=document.count_distinct, reverse=True)


def meet_once(document: Document, item: str, annotator: str) -> bool:
    """Whether hardly any pair of values recurs, although chance would have many do so."""
    rows = len(document.frame)
    per_item, per_person = (np.bincount(document.factorized(name)[0]) for name in (item, annotator))
    pairs = (per_item * (per_item - 1) / 2).sum()
    expected = pairs * (per_person * (per_person - 1)).sum() / (rows * (rows - 1))
    seen = rows - document.count_distinct(item, annotator)
    return bool(expected >= _CHANCE_MEETINGS + 4 * seen and seen <= _STRAY * rows)


def hidden_annotators(document: Document, columns: Sequence[str], text: Sequence[str]) -> list[str]:
    """The columns that could name annotators, where none is called so. A text is its item."""
    if len(columns) > _MOST_COLUMNS:
        return []
    items = repeating(document, [max(text, key=document.count_distinct)] if text else columns)
    return [
        name
        for name in columns
        if any(
            document.count_distinct(name) < document.count_distinct(item)
            and meet_once(document, item, name)
            for item in items
        )
    ]


def holds_answers(document: Document, column: str, others: Sequence[str]) -> bool:
    """Whether a column called "judge" has the judge's labels, which others in its rows give too."""
    cells = document.cells(column)
    if len(others) > _MOST_COLUMNS or not (filled := cells != "").any():
        return False
    same = np.array([document.cells(name)[filled] == cells[filled] for name in others], dtype=bool)
    return len(others) > 1 and same.any(axis=1).sum() > 1 and same.any(axis=0).mean() >= 0.8
