"""The picks that rank items by the margins of a model of the labels so far."""

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._core.class_names import find_class
from labelplan._picks.protocol import Pick
from labelplan._state import State


class Uncertain(Pick):
    """Margin sampling (Scheffer, Decomain and Wrobel 2001): the best two classes are closest.

    Where only the class `positive` is scored, only its own boundary counts.
    """

    name = "uncertain"

    def __init__(self, positive: str | None = None) -> None:
        self.positive = positive

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        if len(state.classes) < 2:
            return candidates
        margins, code = (
            state.decision_function(candidates),
            find_class(self.positive, state.classes),
        )
        if code is None:
            best_two = np.partition(margins, -2, axis=1)[:, -2:]
            gaps = best_two[:, 1] - best_two[:, 0]
        else:
            gaps = np.abs(margins[:, code])
        return candidates[np.argsort(gaps, kind="stable")]


class Likely(Pick):
    """Relevance sampling (Lewis and Gale 1994): the items most like one class."""

    def __init__(self, positive: str) -> None:
        self.positive = positive
        self.name = f"likely:{positive}"

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        code = find_class(self.positive, state.classes)
        if code is None:
            return candidates
        return candidates[np.argsort(-state.decision_function(candidates)[:, code], kind="stable")]
