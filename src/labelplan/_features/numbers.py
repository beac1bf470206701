"""The features of items that are not texts."""

from collections.abc import Sequence

import numpy as np

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import numbers_of, unit_rows

# Scaling a row discards its length, which with fewer columns is much of what there is to learn
# from: one column would keep only its sign. Such rows share one factor instead.
COLUMNS_TO_SCALE_ROWS = 5


def build_numbers(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [_scale_rows(_standardise(pilot, own)) for own in rows]


def _standardise(pilot: Pilot, rows: Ints) -> Floats:
    """Standard scores, with zero (the mean) in empty cells and constant columns."""
    cells = numbers_of(pilot, rows)
    varies = np.ma.filled(cells.max(axis=0) > cells.min(axis=0), False)
    scores: Floats = np.ma.filled((cells - cells.mean(axis=0)) / cells.std(axis=0), 0.0) * varies
    return scores


def _scale_rows(scores: Floats) -> Floats:
    columns = int(scores.any(axis=0).sum())
    if columns >= COLUMNS_TO_SCALE_ROWS:
        return unit_rows(scores)
    return np.ascontiguousarray(scores / np.sqrt(max(columns, 1)), dtype=np.float32)


def build_vectors(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [unit_rows(numbers_of(pilot, own).filled(0.0)) for own in rows]


def build_nothing(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [np.zeros((len(own), 1), np.float32) for own in rows]
