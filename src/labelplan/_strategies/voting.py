"""Strategies that settle an item by a vote."""

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._core.prices import Prices
from labelplan._strategies.protocol import Ledger, Offer, Strategy


class Vote(Strategy):
    def __init__(self, size: int) -> None:
        self.name = f"vote-{size}"
        self.action = f"label each {size} times, taking the majority"
        self.first_labels = self.most_labels = size

    def buy(self, offer: Offer, prices: Prices) -> Ledger:
        return self._one_step_an_item(_winners(offer, self.most_labels))


class Tiebreak(Strategy):
    name = "tiebreak"
    action = "label each twice, with a third label where the two disagree"
    first_labels, most_labels = 2, 3
    on_dispute = "recheck"

    def buy(self, offer: Offer, prices: Prices) -> Ledger:
        differ = offer.votes[:, 0] != offer.votes[:, 1]
        label = np.where(differ, _winners(offer, 3), offer.votes[:, 0])
        return self._one_step_an_item(label, differ.astype(int))


def _winners(offer: Offer, size: int) -> Ints:
    """The commonest of each item's first votes. Tied classes have equal chances."""
    votes = offer.votes[:, :size]
    support = (votes[:, :, None] == votes[:, None, :]).sum(axis=2) + offer.luck[:, :size]
    winners: Ints = votes[np.arange(len(votes)), support.argmax(axis=1)]
    return winners
