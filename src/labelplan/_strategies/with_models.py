"""Strategies in which a language model labels every item."""

import math
from collections.abc import Sequence

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.price_list import PriceList
from labelplan._core.sources import Sources
from labelplan._state import State, weigh
from labelplan._strategies.protocol import Request, Strategy, key_on, name_on

ROUNDS = 3  # of checks; the corrector learns from each before the next is chosen
SMALLEST_ROUND = 20


class ModelAlone(Strategy):
    def __init__(self, sources: Sources, model: int) -> None:
        self.model = self.trusted_model = model
        self.name, self.key = name_on("single", sources, [model]), key_on("single", [model])
        self.action = f"have {sources.who(model)} label each"
        self.most_per_item = {model: 1}

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [_unanswered(state, new_items, self.model)]

    def resolve(self, state: State) -> Ints:
        return np.where(state.consensus == NO_LABEL, state.answer(self.model), state.consensus)


class CrossCheck(Strategy):
    """The model and a person label every item, and a judge settles their disputes."""

    def __init__(self, sources: Sources, model: int, people: int, judge: int) -> None:
        asked = self.model, self.people, self.judge = model, people, judge
        self.name, self.key = name_on("adjudicate", sources, asked), key_on("adjudicate", asked)
        self.action = (
            f"have both {sources.who(model)} and {sources.who(people)} label each, "
            f"with {sources.who(judge)} settling disagreements"
        )
        self.most_per_item = dict.fromkeys(asked, 1)

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        model, person = state.answer(self.model), state.answer(self.people)
        differ = state.differ(model, person) & (model != NO_LABEL) & (person != NO_LABEL)
        unsettled = (state.count() == 1) & (state.verdicts == NO_LABEL)
        return [
            Request(np.flatnonzero(differ & unsettled & state.can_ask(self.judge)), self.judge),
            _unanswered(state, new_items, self.model),
            Request(new_items, self.people),
        ]

    def resolve(self, state: State) -> Ints:
        judged = (state.count(self.judge) == 1) & (state.verdicts == NO_LABEL)
        return np.where(judged, state.answer(self.judge), state.consensus)


class Correct(Strategy):
    """People check the model where it is least to be trusted, and a corrector learns its habits.

    The dial is the share of the model's items that a person checks.
    """

    dial = (0.0, 0.1, 0.25, 0.5, 1.0)
    uses_features = True

    def __init__(self, sources: Sources, model: int, people: int) -> None:
        asked = self.model, self.people = self.trusted_model, self.checker = model, people
        self.name, self.key = name_on("correct", sources, asked), key_on("correct", asked)
        self.action = (
            f"have {sources.who(model)} label each, with {sources.who(people)} checking those "
            "that it most likely got wrong"
        )
        self.most_per_item = dict.fromkeys(asked, 1)

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        unanswered = _unanswered(state, new_items, self.model)
        if len(unanswered.items):  # checks are chosen among all of its answers, so they wait
            return [unanswered]
        open_items = (state.count(self.model) > 0) & (state.consensus == NO_LABEL)
        candidates = np.flatnonzero(open_items & state.can_ask(self.people))
        checked = int(state.labels.selected.sum())
        count = _round_size(round(state.setting * (len(candidates) + checked)), checked)
        if 0 < count < len(candidates):
            second, best = np.sort(weigh(state).chances[candidates], axis=1)[:, -2:].T
            candidates = candidates[np.argsort(best - second, kind="stable")]
        return [Request(candidates[:count], self.people, selected=True, final=True)]

    def resolve(self, state: State) -> Ints:
        return weigh(state).labels

    def weights(self, state: State) -> Floats:
        return weigh(state).weights

    def choose_setting(self, state: State, prices: PriceList) -> float:
        """Until the model has labelled the whole pool, checks take as much money as it does."""
        model, person = prices.answer_prices[[self.model, self.people]]
        return float(min((model + prices.item_price) / person, 1))


def _unanswered(state: State, items: Ints, model: int) -> Request:
    """A model has one answer an item, and one that it has given already is not bought again."""
    lacks = (state.count(model) == 0) & state.can_ask(model)
    return Request(items[lacks[items]], model)


def _round_size(in_all: int, checked: int) -> int:
    due, size = max(in_all - checked, 0), max(math.ceil(in_all / ROUNDS), SMALLEST_ROUND)
    return due if due < 1.5 * size else size
