"""The strategies for people, by name."""

import re
from collections.abc import Sequence

import numpy as np

from labelplan._core.arrays import NO_LABEL, Ints
from labelplan._core.errors import InputError
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._kinds import Kind, Ordinal, Spans
from labelplan._state import State
from labelplan._strategies.protocol import Request, Strategy
from labelplan._strategies.selective import Selective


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


class Vote(Strategy):
    def __init__(self, size: int) -> None:
        self.name = f"vote-{size}"
        self.action = f"label each {size} times, taking the majority"
        self.most_per_item = {ANNOTATORS: size}

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [Request(np.repeat(new_items, self.most_per_item[ANNOTATORS]))]


class Average(Vote):
    """For ratings. The learner is taught the rating nearest to their mean."""

    only_for, why_only = Ordinal, "takes the mean of ratings"

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.name = f"average-{size}"
        self.action = f"rate each {size} times, taking the mean"

    def resolve(self, state: State) -> Ints:
        return state.average


class Union(Strategy):
    """For spans. Annotators more often miss one than invent one."""

    name, action = "union", "label each twice, keeping what either marks"
    most_per_item = {ANNOTATORS: 2}
    only_for, why_only = Spans, "joins spans"

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        return [Request(np.repeat(new_items, 2))]

    def resolve(self, state: State) -> Ints:
        return state.union


class Tiebreak(Strategy):
    name = "tiebreak"
    action = "label each twice, with a third label where the two disagree"
    most_per_item = {ANNOTATORS: 3}

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        disputes = state.open_disputes
        needs_third = (state.count() == 2) & state.can_ask(ANNOTATORS)
        return [Request(disputes[needs_third[disputes]]), Request(np.repeat(new_items, 2))]


_FOR_ANY_KIND = Single(), Adjudicate(), Discard(), Tiebreak()
STRATEGIES: tuple[Strategy, ...] = (*_FOR_ANY_KIND, Vote(3), Vote(5), Selective())
_BY_KIND: dict[type[Kind], tuple[Strategy, ...]] = {
    Ordinal: (*_FOR_ANY_KIND, Selective(), Average(2), Average(3), Average(5)),
    Spans: (*_FOR_ANY_KIND, Vote(3), Vote(5), Union()),
}
MAX_VOTES = 25


def strategies_for(kind: Kind) -> tuple[Strategy, ...]:
    """Those that may run unasked. Ratings are averaged where classes are voted on."""
    return next((own for one, own in _BY_KIND.items() if isinstance(kind, one)), STRATEGIES)


def make_strategy(choice: str | Strategy) -> Strategy:
    if isinstance(choice, Strategy):
        return choice
    known = {strategy.name: strategy for strategy in (*STRATEGIES, Union())}
    key = str(choice).strip().lower()
    if key in known:
        return known[key]
    if (sized := re.fullmatch(r"(vote|average)-(\d{1,2})", key)) and 0 < int(sized[2]) <= MAX_VOTES:
        return (Vote if sized[1] == "vote" else Average)(int(sized[2]))
    raise InputError(
        f'There is no strategy "{choice}". Choose from {", ".join(known)}, '
        f"or vote-K for any K up to {MAX_VOTES}. For ratings there is average-K too."
    )
