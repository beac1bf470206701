"""A strategy: which sources are asked about an item, and what is made of their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, Sources
from labelplan._kinds import Kind
from labelplan._state import State


@dataclass(frozen=True, eq=False)
class Request:
    """One answer from a source for each of `items`, the most wanted first.

    An item that is listed twice gets answers from two annotators. A request about an item that
    already has answers must rest on those alone, unless it is `selected`.
    """

    items: Ints
    source: int = ANNOTATORS
    selected: bool = False  # the items were chosen by comparing them with others
    final: bool = False  # nothing will follow from these answers, so no money is held back


class Strategy:
    """A way to spend money on labels. Replay, `plan`, `next` and `merge` all call these methods.

    They see only a `State`, which holds what has been paid for and nothing else.
    """

    name: str
    action: str  # completes "Buy 500 items and ..."
    most_per_item: Mapping[int, int] = {ANNOTATORS: 1}  # answers, by source
    # A dial says how much checking is bought. These are the rising settings at which a plan
    # measures it; the first checks nothing. `request` reads the one in force from `state.setting`.
    dial: tuple[float, ...] = ()
    uses_features = False  # through the state's `predict_proba` or `decision_function`
    keeps_every_item = True  # or else it cannot deliver a label for a whole pool
    only_for: type[Kind] = Kind  # the kind of label that it needs
    why_only = "is for another kind of label"
    # A model whose answers stand unless they are checked, and the source that checks them. Such
    # errors are systematic, and no pick applies, since the model labels every item that it can.
    trusted_model: int | None = None
    checker: int | None = None

    @cached_property
    def key(self) -> str:
        """What measurements know it by: its name, with sources by their numbers."""
        return self.name

    @property
    def is_built_in(self) -> bool:
        """The user's own code may change between runs, so its trials are not cached."""
        return type(self).__module__.startswith("labelplan.")

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        """What to buy now, for the `new_items` and for the items that have answers already.

        It is called again with the answers, and no new items, until it asks for nothing.
        """
        raise NotImplementedError

    def resolve(self, state: State) -> Ints:
        """Each item's label to train on, or NO_LABEL."""
        return state.consensus

    def weights(self, state: State) -> Floats:
        """How much each of those labels counts in training, from 0 to 1."""
        return np.ones(state.n_items)

    def choose_setting(self, state: State, prices: PriceList) -> float:
        """The dial's setting while there are items and money to spare."""
        return self.dial[0] if self.dial else 0.0


def name_on(name: str, sources: Sources, asked: Sequence[int]) -> str:
    """Such as `adjudicate@crowd+expert`. The adjudicator goes without saying."""
    names = (sources.who(source) for source in asked if source != ADJUDICATOR)
    return f"{name}@{'+'.join(names)}"


def key_on(key: str, asked: Sequence[int]) -> str:
    return key if max(asked) <= ADJUDICATOR else f"{key}@{'+'.join(map(str, asked))}"


def is_pooled(strategy: Strategy) -> bool:
    """Whether it asks only all the people as one source, and the adjudicator."""
    return max(strategy.most_per_item) <= ADJUDICATOR


def takes_pick(strategy: Strategy) -> bool:
    return strategy.trusted_model is None


def most_labels(strategy: Strategy) -> int:
    """The most answers that it buys for an item, verdicts apart."""
    return sum(n for source, n in strategy.most_per_item.items() if source != ADJUDICATOR)


def adjudicates(strategy: Strategy) -> bool:
    return strategy.most_per_item.get(ADJUDICATOR, 0) > 0


def first_answers(strategy: Strategy, n_sources: int) -> Ints:
    """How many answers it asks of each source for a new item, before it has seen any."""
    counts = np.zeros(n_sources, int)
    for request in strategy.request(State(n_items=1, classes=("",)), np.zeros(1, int)):
        counts[request.source] += len(request.items)
    return counts
