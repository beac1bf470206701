"""The picks that rank items by the margins of a model of the labels so far."""

import numpy as np

from labelplan._core.arrays import Floats, Ints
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
        margins = state.decision_function(candidates)
        if (lead := _lead(state, margins, self.positive)) is None:
            best_two = np.partition(margins, -2, axis=1)[:, -2:]
            gaps = best_two[:, 1] - best_two[:, 0]
        else:
            gaps = np.abs(lead)
        return candidates[np.argsort(gaps, kind="stable")]


class Likely(Pick):
    """Relevance sampling (Lewis and Gale 1994): the items most like one class."""

    def __init__(self, positive: str) -> None:
        self.positive = positive
        self.name = f"likely:{positive}"

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        lead = _lead(state, state.decision_function(candidates), self.positive)
        return candidates if lead is None else candidates[np.argsort(-lead, kind="stable")]


def _lead(state: State, margins: Floats, name: str | None) -> Floats | None:
    """How far each item is on the side of the class `name`, if the labels have such a class."""
    holds = np.array([find_class(name, state.kind.named_in(a)) is not None for a in state.classes])
    if not holds.any():
        return None
    lead: Floats = margins[:, holds].max(axis=1)
    if state.kind.questions(state.classes) is None or holds.all():
        return lead
    rest: Floats = margins[:, ~holds].max(axis=1)
    return lead - rest  # joint margins mean nothing alone
