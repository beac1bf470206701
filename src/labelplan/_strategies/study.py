"""The three strategies that the study compares."""

import numpy as np

from labelplan._core.arrays import NO_LABEL
from labelplan._core.prices import Prices
from labelplan._strategies.protocol import Ledger, Offer, Strategy


class Single(Strategy):
    name = "single"
    action = "label each once"

    def buy(self, offer: Offer, prices: Prices) -> Ledger:
        return self._one_step_an_item(offer.votes[:, 0])


class Adjudicate(Strategy):
    name = "adjudicate"
    action = "label each twice, with an adjudicator settling disagreements"
    first_labels = most_labels = 2
    on_dispute = "adjudicate"

    def buy(self, offer: Offer, prices: Prices) -> Ledger:
        first, second = offer.votes[:, :2].T
        differ = first != second
        return self._one_step_an_item(np.where(differ, offer.verdicts, first), differ.astype(int))


class Discard(Strategy):
    name = "discard"
    action = "label each twice, keeping only those where the two labels agree"
    first_labels = most_labels = 2

    def buy(self, offer: Offer, prices: Prices) -> Ledger:
        first, second = offer.votes[:, :2].T
        return self._one_step_an_item(np.where(first == second, first, NO_LABEL))
