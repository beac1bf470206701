"""Strategies that settle an item by a vote."""

from collections.abc import Sequence

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._core.sources import ANNOTATORS
from labelplan._state import State
from labelplan._strategies.protocol import Request, Strategy


class Vote(Strategy):
    def __init__(self, size: int) -> None:
        self.name = f"vote-{size}"
        self.action = f"label each {size} times, taking the majority"
        self.most_per_item = {ANNOTATORS: size}

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [Request(np.repeat(new_items, self.most_per_item[ANNOTATORS]))]


class Average(Vote):
    """For ratings. The learner is taught the rating nearest to their mean."""

    takes_means = True

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.name = f"average-{size}"
        self.action = f"rate each {size} times, taking the mean"

    def resolve(self, state: State) -> Ints:
        return state.average


class Tiebreak(Strategy):
    name = "tiebreak"
    action = "label each twice, with a third label where the two disagree"
    most_per_item = {ANNOTATORS: 3}

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        disputes = state.open_disputes
        needs_third = (state.count() == 2) & state.can_ask(ANNOTATORS)
        return [Request(disputes[needs_third[disputes]]), Request(np.repeat(new_items, 2))]
