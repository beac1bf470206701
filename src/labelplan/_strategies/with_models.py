"""Strategies in which a language model labels every item."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import NO_LABEL, Ints
from labelplan._core.roster import Roster
from labelplan._core.sources import ADJUDICATOR, PriceList
from labelplan._state import State, weigh
from labelplan._strategies.protocol import Request, Strategy

ROUNDS = 3  # of checks; the corrector learns from each before the next is chosen
SMALLEST_ROUND = 20


@dataclass(frozen=True)
class Cast:
    """The sources that a strategy asks, in order."""

    roster: Roster
    sources: tuple[int, ...]

    def name(self, strategy: str) -> str:
        """The adjudicator goes without saying, and so do all people as one source."""
        if max(self.sources) <= ADJUDICATOR:
            return strategy
        names = [self.roster.members[s].name for s in self.sources if s != ADJUDICATOR]
        return f"{strategy}@{'+'.join(names)}"

    def who(self, place: int) -> str:
        source = self.sources[place]
        return "an adjudicator" if source == ADJUDICATOR else self.roster.members[source].name


class ModelAlone(Strategy):
    def __init__(self, cast: Cast) -> None:
        (self.model,) = cast.sources
        self.name = cast.name("single")
        self.action = f"have {cast.who(0)} label each"
        self.most_per_item = {self.model: 1}

    @classmethod
    def of(cls, roster: Roster, model: int) -> "ModelAlone":
        return cls(Cast(roster, (model,)))

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [_unanswered(state, new_items, self.model)]

    def resolve(self, state: State) -> Ints:
        return np.where(state.consensus == NO_LABEL, state.answer(self.model), state.consensus)


class CrossCheck(Strategy):
    """The model and a person label every item, and a judge settles their disputes."""

    def __init__(self, cast: Cast) -> None:
        self.model, self.people, self.judge = cast.sources
        self.name = cast.name("adjudicate")
        self.action = (
            f"have both {cast.who(0)} and {cast.who(1)} label each, "
            f"with {cast.who(2)} settling disagreements"
        )
        self.most_per_item = dict.fromkeys(cast.sources, 1)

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

    def __init__(self, cast: Cast) -> None:
        self.model, self.people = cast.sources
        self.name = cast.name("correct")
        self.action = (
            f"have {cast.who(0)} label each, with {cast.who(1)} checking those "
            "that it most likely got wrong"
        )
        self.most_per_item = {self.model: 1, self.people: 1}
        self.alone, self.checker = (Cast(cast.roster, (s,)).name("single") for s in cast.sources)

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
