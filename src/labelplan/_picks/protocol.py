"""A pick: how new items are chosen from the pool."""

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._core.sampling import RANDOM
from labelplan._state import State


class Pick:
    """Replay, `plan` and `next` all call `rank`. They add the rounds and their random share."""

    name: str

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        """The `candidates`, which come in a random order, with the most wanted first."""
        raise NotImplementedError


class Random(Pick):
    name = RANDOM

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        return candidates
