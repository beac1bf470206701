"""The three strategies that the study compares."""

from collections.abc import Sequence

import numpy as np

from labelplan._core.arrays import NO_LABEL, Ints
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._state import State
from labelplan._strategies.protocol import Request, Strategy


class Single(Strategy):
    name = "single"
    action = "label each once"

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [Request(new_items)]


class Adjudicate(Strategy):
    name = "adjudicate"
    action = "label each twice, with an adjudicator settling disagreements"
    most_per_item = {ANNOTATORS: 2, ADJUDICATOR: 1}

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [Request(state.open_disputes, ADJUDICATOR), Request(np.repeat(new_items, 2))]


class Discard(Strategy):
    name = "discard"
    action = "label each twice, keeping only those where the two labels agree"
    most_per_item = {ANNOTATORS: 2}
    keeps_every_item = False

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [Request(np.repeat(new_items, 2))]

    def resolve(self, state: State) -> Ints:
        return np.where(state.disagreed & (state.verdicts == NO_LABEL), NO_LABEL, state.consensus)
