"""No features, for labels as the goal where items have none. A learner then guesses by shares."""

from collections.abc import Sequence

import numpy as np

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot


def build(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [np.zeros((len(own), 1), np.float32) for own in rows]
