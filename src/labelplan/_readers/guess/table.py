"""A plain table whose items' roles are known, and how it compares with those read beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from labelplan._readers import column_names
from labelplan._readers.cells import Cells
from labelplan._readers.column_names import is_derived, named, tokens_of
from labelplan._readers.guess.columns import FEW_ANSWERS, Classes, Columns, overlap
from labelplan._readers.guess.models import model_columns
from labelplan._readers.guess.numbers import numbered_run, to_number
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.texts import likely_texts
from labelplan._readers.guess.votes import Tallies, find_tallies
from labelplan._readers.guess.wide import FEW_PEOPLE, named_as_annotators, numbered_series
from labelplan._readers.load.document import Document

_SHARED_ITEMS = 10  # on which two people hardly give the very same answers


@dataclass(eq=False)
class Table:
    columns: Columns
    roles: Roles
    tick_boxes: dict[str, list[str]]  # behind each column that was made from them

    @property
    def document(self) -> Document:
        return self.columns.document

    @cached_property
    def models(self) -> list[str]:
        return model_columns(self.columns, self.roles.spare(self.document))

    @cached_property
    def spare(self) -> list[str]:
        """The columns that people's labels could be in."""
        spare = self.roles.spare(self.document)
        taken = {*numbered_run(spare), *self.models}.union(*self.tick_boxes.values())
        return [name for name in spare if name not in taken]

    @cached_property
    def named_labels(self) -> list[str]:
        return named(self.spare, column_names.LABEL)

    @cached_property
    def label_like(self) -> list[str]:
        """Without a short table's ids, and without the codes of classes that are also named."""
        names = self.columns.label_like(name for name in self.spare if not is_derived(name))
        count, rows = self.document.count_distinct, len(self.document.frame)
        usual = median([*map(count, names)] or [0])
        ids = [name for name in names if count(name) == rows >= FEW_ANSWERS and usual < rows]
        ids = [
            name
            for name in ids
            if _is_rising(self.document.cells(name)) or rows > max(2 * usual, 7)
        ]
        worded = [name for name in names if not "".join(self.columns.classes(name)).isdecimal()]
        codes = [
            name
            for name in names
            if name not in worded and len(names) <= FEW_PEOPLE
            if any(_is_recoded(self.document, name, other) for other in worded)
        ]
        return [name for name in names if name not in (*ids, *codes)]

    @cached_property
    def tallies(self) -> Tallies | None:
        names = [name for name in self.spare if name not in self.named_labels]
        tallies = find_tallies(self.document, names)
        series = set(numbered_series(named_as_annotators(names)))
        counted = series.intersection(tallies.columns if tallies else ())
        return None if counted and counted != series else tallies  # a series is one or the other

    @cached_property
    def _likely_texts(self) -> Sequence[str]:
        """Without any that may yet prove to be this person's remarks."""
        return sorted(likely_texts(self.document, self.roles.text) or self.roles.text)

    def could_be_a_colleagues(self, other: "Table") -> bool:
        """Whether the other table looks like one more person's file."""
        return not other.roles.annotator and bool(self.roles.text) == bool(other.roles.text)

    def uses(self, classes: Classes, asking: "Table | None" = None) -> bool:
        """Whether a column has these classes, and is no mere copy of one in the asking table."""
        return any(
            overlap(classes, self.columns.classes(name))
            and not (asking and self.has_copied(name, [asking], enough=1))
            for name in dict.fromkeys([*self.label_like, *self.roles.answers()])
        )

    def shared_cells(self, name: str, other: "Table") -> list[tuple[str, str]]:
        """The two tables' cells in a column, for each item that both have filled in."""
        if name not in other.document.keys or self.roles.annotator or other.roles.annotator:
            return []
        keys = [self.roles.item, other.roles.item]
        if self.roles.text and other.roles.text:
            keys = [self._likely_texts, other._likely_texts]
        if not all(keys):
            return []
        own, theirs = self.columns.by_item(name, keys[0]), other.columns.by_item(name, keys[1])
        return [(answer, theirs[item]) for item, answer in own.items() if item in theirs]

    def has_copied(self, name: str, others: Sequence["Table"], enough: int = _SHARED_ITEMS) -> bool:
        """A column that is the same in two people's files came with the items."""
        shared = (self.shared_cells(name, other) for other in others)
        return any(
            len(pairs) >= enough and all(own == theirs for own, theirs in pairs) for pairs in shared
        )


def _is_rising(cells: Cells) -> bool:
    return bool((np.diff([*map(to_number, cells)]) > 0).all())


def _is_recoded(document: Document, name: str, other: str) -> bool:
    """Whether two columns of like names say the same, as label_index and label_name do."""
    count = document.count_distinct
    return tokens_of(name)[:1] == tokens_of(other)[:1] and (
        1 < count(name) == count(other) == count(name, other) <= len(document.frame) / 2
    )
