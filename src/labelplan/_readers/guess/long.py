"""Whether a table has a row for each label, judged by its structure and not by its names.

In such a table items repeat, and yet no annotator meets an item twice.
"""

from collections.abc import Sequence

import numpy as np

from labelplan._readers.load.document import Document

_MOST_COLUMNS = 30  # a wider table has features or annotators for columns
_REPEATS = 1.5  # rows for each item, at least
_FEW_ITEMS = 5
_NEARLY_ALL = 0.97
_CHANCE_MEETINGS = 4  # with so many expected, none at all is no accident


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
    return bool(expected >= _CHANCE_MEETINGS + 4 * seen and seen <= (1 - _NEARLY_ALL) * rows)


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
