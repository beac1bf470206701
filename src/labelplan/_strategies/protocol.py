"""What a strategy is offered, and the ledger of what it buys."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.prices import Prices

ROUNDING = 1e-9  # so that a budget of exactly n prices buys n labels


@dataclass(frozen=True, eq=False)
class Offer:
    """The answers that money could buy, for items in the order that they would be bought."""

    votes: Ints  # [item, turn]
    annotators: Ints  # [item, turn] who gives each vote
    verdicts: Ints  # [item] what the adjudicator would say
    luck: Floats  # [item, turn] in [0, 1), to break ties
    # Given labels for the first items, a model's out-of-fold class probabilities for them.
    believe: Callable[[Ints], Floats] | None = None

    def __len__(self) -> int:
        return len(self.votes)


@dataclass(frozen=True, eq=False)
class Ledger:
    """Everything that a strategy would buy, step by step. A budget pays for the first steps.

    So a larger budget always extends a smaller one. Items are first bought in the offer's order.
    """

    item: Ints
    label: Ints  # the item's training label after the step, or NO_LABEL
    labels: Ints  # bought in the step
    adjudications: Ints
    # The most that the step could have taken, which is all that is known before it starts.
    most_labels: Ints
    most_adjudications: Ints
    planned: int  # the steps before those that only spend what is left once items run out

    def items_after(self, steps: Ints) -> Ints:
        """How many items have been bought after this many steps."""
        items: Ints = np.concatenate([[0], np.maximum.accumulate(self.item) + 1])[steps]
        return items

    def steps_for(self, items: Ints) -> Ints:
        """How many steps are taken before the strategy asks for more than this many items."""
        return np.searchsorted(np.maximum.accumulate(self.item[: self.planned]), items)

    def spent(self, prices: Prices) -> Floats:
        """The money spent after 0, 1, 2... steps."""
        return np.concatenate([[0], self._costs(prices, self.labels, self.adjudications).cumsum()])

    def steps_within(self, prices: Prices, budgets: Floats) -> Ints:
        """How many steps each budget pays for. A step starts only if its worst case would fit."""
        worst = self._costs(prices, self.most_labels, self.most_adjudications)
        needed = np.maximum.accumulate(self.spent(prices)[:-1] + worst)
        return np.searchsorted(needed, budgets * (1 + ROUNDING), side="right")

    def labels_after(self, steps: int) -> Ints:
        """The training label of each item bought so far."""
        latest = np.full(self.item[:steps].max(initial=-1) + 1, NO_LABEL)
        np.maximum.at(latest, self.item[:steps], np.arange(steps))
        return self.label[latest]

    def _costs(self, prices: Prices, labels: Ints, adjudications: Ints) -> Floats:
        new = np.diff(np.maximum.accumulate(self.item), prepend=-1)
        costs: Floats = (
            new * prices.item_price
            + labels * prices.label_price
            + adjudications * prices.adjudication_price
        )
        return costs


class Strategy:
    """A way to spend money on labels. It may use only the answers that its ledger pays for."""

    name: str
    action: str  # completes "Buy 500 items and ..."
    first_labels = 1  # bought for every new item
    most_labels = 1  # bought for any one item
    on_dispute: Literal["adjudicate", "recheck", None] = None
    rechecks = False  # whether it returns to items, with the help of a model

    def buy(self, offer: Offer, prices: Prices) -> Ledger:
        raise NotImplementedError

    def _one_step_an_item(self, label: Ints, extra: Ints | int = 0) -> Ledger:
        """The ledger of a strategy that settles each item in turn, paying `extra` on disputes."""
        ones, adjudicates = np.ones(len(label), int), self.on_dispute == "adjudicate"
        return Ledger(
            item=np.arange(len(label)),
            label=label,
            labels=ones * self.first_labels + (0 if adjudicates else extra),
            adjudications=np.where(adjudicates, extra, 0 * ones),
            most_labels=ones * self.most_labels,
            most_adjudications=ones * adjudicates,
            planned=len(label),
        )
