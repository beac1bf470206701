"""A pick: how new items are chosen from the pool."""

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._state import State


class Pick:
    name: str

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        """The `candidates`, which come in a random order, with the most wanted first."""
        raise NotImplementedError


class Random(Pick):
    name = "random"

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        return candidates
