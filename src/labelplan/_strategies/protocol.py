"""A strategy: which sources are asked about an item, and what is made of their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, PriceList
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

    def request(self, state: State, new_items: Ints) -> Sequence[Request]:
        """What to buy now, for the `new_items` and for the items that have answers already.

        It is called again with the answers, and no new items, until it asks for nothing.
        """
        raise NotImplementedError

    def resolve(self, state: State) -> Ints:
        """Each item's label to train on, or NO_LABEL."""
        return state.consensus

    def choose_setting(self, state: State, prices: PriceList) -> float:
        """The dial's setting while there are items and money to spare."""
        return self.dial[0] if self.dial else 0.0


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
