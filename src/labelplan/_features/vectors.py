"""The user's own vectors, scaled to unit length and otherwise left alone."""

from collections.abc import Sequence

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import numbers_of, unit_rows


def build(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [unit_rows(numbers_of(pilot, own).filled(0.0)) for own in rows]
