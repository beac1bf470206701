"""What a table's columns hold when they are read as labels."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from labelplan._core.arrays import Ints
from labelplan._readers.cells import cells_of, joined_ids
from labelplan._readers.guess.spelling import NO_ANSWER, on_one_scale
from labelplan._readers.load.document import Document
from labelplan._readers.options import MAX_CLASSES

Classes: TypeAlias = Counter[str]  # how often each occurs

FEW_ANSWERS = 5  # fewer show nothing about a column
FEW_CLASSES = 12
YES_OR_NO = frozenset({"0", "1", "yes", "no", "y", "n", "true", "false", "x"})
_MANY_CLASSES = 30
_LONGEST_LABEL = 80
_SAMPLE = 2_000  # rows
_FRACTION = re.compile(r"[+-]?\d*[.,]\d{2,}(e.*)?")
_ADDRESS = re.compile(
    r"\w+://.*|/\S+/.*|.*\.(jpe?g|png|gif|tiff?|wav|mp[34]|txt|pdf)|\S+@\S+\.\w+|\d{4}-\d\d-\d\d.*"
)
_TOKEN_TAG = re.compile(r"o|[bielsu]([-_].+)?")


@dataclass
class Columns:
    """A document's columns as classes, each worked out once."""

    document: Document
    missing: Collection[str] = ()
    _classes: dict[str, Classes] = field(default_factory=dict)

    def classes(self, *columns: str) -> Classes:
        if len(columns) != 1:
            pooled: Classes = Counter()
            for column in columns:
                pooled.update(self.classes(column))
            return pooled
        if (column := columns[0]) not in self._classes:
            codes, cells = self.document.factorized(column)
            self._classes[column] = counts = Counter[str]()
            for key, count in zip(self._keys(cells), np.bincount(codes).tolist(), strict=True):
                counts[key] += count
            del counts[""]
        return self._classes[column]

    def _keys(self, cells: Iterable[str]) -> list[str]:
        """Each cell's class, or "" for no answer."""
        keys = list(cells)
        if len(keys) > 4 * MAX_CLASSES:  # too many to be classes, however they are spelled
            return keys
        none = NO_ANSWER | set(on_one_scale(self.missing))
        return ["" if key in none else key for key in on_one_scale(keys)]

    def matrix(self, columns: Sequence[str]) -> Ints:
        """The first rows with a code for each class, and -1 for no answer."""
        cells = np.column_stack([self.document.cells(name)[:_SAMPLE] for name in columns])
        codes, distinct = pd.factorize(cells.ravel())
        classes = pd.factorize(cells_of(["", *self._keys(distinct)]))[0][1:] - 1
        return np.asarray(classes[codes].reshape(cells.shape), dtype=np.int64)

    def by_item(self, column: str, key: Sequence[str]) -> dict[str, str]:
        codes, cells = self.document.factorized(column)
        ids = joined_ids([self.document.cells(name) for name in key])
        answers = zip(ids, cells_of(self._keys(cells))[codes], strict=True)
        return {name: answer for name, answer in answers if name and answer}

    def label_like(self, columns: Iterable[str]) -> list[str]:
        return [
            name
            for name in columns
            if not self._measures(name) and could_be_labels(self.classes(name))
        ]

    def _measures(self, column: str) -> bool:
        """Rules out a DataFrame's measurements without the cost of turning them into text."""
        values = self.document.frame[column]
        return values.dtype.kind == "f" and bool((values % 0.5 > 0).any())


def could_be_labels(classes: Classes) -> bool:
    """Whether a column passes for labels on its content alone."""
    few = len(classes) <= min(MAX_CLASSES, max(FEW_CLASSES, 0.8 * classes.total()))
    fractions = few and _mostly(_FRACTION, classes)
    short = all(len(key) <= _LONGEST_LABEL for key in classes)
    return few and short and not fractions and not not_labels(classes)


def not_labels(classes: Classes) -> str:
    """What shows that these are not labels, whatever their column is called, or ""."""
    if len(classes) > max(_MANY_CLASSES, 0.8 * classes.total()):
        return "differs on nearly every row, as ids and free text do"
    if len(classes) <= MAX_CLASSES and _mostly(_ADDRESS, classes):
        return "holds paths, addresses or dates"
    return ""


def _mostly(pattern: re.Pattern[str], classes: Classes) -> bool:
    return sum(bool(pattern.fullmatch(key[:200])) for key in classes) > len(classes) / 2


def are_token_tags(classes: Classes) -> bool:
    """Whether these are BIO tags or their relatives, which mark spans a token at a time."""
    kinds = {key[0] for key in classes}
    marked = {"b", "i"} <= kinds or any(len(key) > 1 and key[0] in "bi" for key in classes)
    paired = any(f"i{key[1:]}" in classes for key in classes if key[0] == "b" and len(key) > 1)
    return (paired or (marked and "o" in classes)) and all(map(_TOKEN_TAG.fullmatch, classes))


def overlap(first: Classes, second: Classes) -> bool:
    """Whether most of one column's answers, or of its classes, are classes that the other uses."""
    shared = first.keys() & second.keys()
    return any(
        sum(one[key] for key in shared) > one.total() / 2 or len(shared) > max(len(one) / 2, 1)
        for one in (first, second)
    )
