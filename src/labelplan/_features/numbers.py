"""The features of items that are not texts."""

from typing import Any

import numpy as np

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import unit_rows
from labelplan._features.ngrams import Learnt

# Scaling a row discards its length, which with fewer columns is much of what there is to learn
# from: one column would keep only its sign. Such rows share one factor instead.
COLUMNS_TO_SCALE_ROWS = 5


def build_numbers(pilot: Pilot, rows: Ints, learnt: Learnt) -> Matrix:
    """Standard scores, with zero (the mean) in empty cells and constant columns."""
    cells = _numbers_of(pilot, rows)
    if not learnt:
        varies = np.ma.filled(cells.max(axis=0) > cells.min(axis=0), False)
        learnt.update(mean=cells.mean(axis=0), spread=cells.std(axis=0), varies=varies)
    scores = np.ma.filled((cells - learnt["mean"]) / learnt["spread"], 0.0) * learnt["varies"]
    if (columns := int(learnt["varies"].sum())) >= COLUMNS_TO_SCALE_ROWS:
        return unit_rows(scores)
    return np.ascontiguousarray(scores / np.sqrt(max(columns, 1)), dtype=np.float32)


def build_vectors(pilot: Pilot, rows: Ints, learnt: Learnt) -> Matrix:
    return unit_rows(_numbers_of(pilot, rows).filled(0.0))


def build_nothing(pilot: Pilot, rows: Ints, learnt: Learnt) -> Matrix:
    return np.zeros((len(rows), 1), np.float32)


def _numbers_of(pilot: Pilot, rows: Ints) -> "np.ma.MaskedArray[Any, Any]":
    """The rows' numbers, with empty and infinite cells masked."""
    cells = np.asarray(pilot.numbers)[rows].astype(np.float64)
    return np.ma.MaskedArray(cells, mask=~np.isfinite(cells))
