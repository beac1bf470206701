"""The record of what a strategy bought in a trial."""

from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.price_list import PriceList

ROUNDING = 1e-9  # so that a budget of exactly n prices buys n labels


@dataclass(frozen=True, eq=False)
class Ledger:
    """Everything that a strategy would buy, step by step. A budget pays for the first steps.

    So a larger budget always extends a smaller one. A step is a new or a selected item, with all
    that follows from its answers. A label that changes without a purchase is a step that is free.
    """

    item: Ints
    label: Ints  # the item's training label after the step, or NO_LABEL
    new: Bools  # whether the step buys the item
    answers: Ints  # [step, source] bought
    most_answers: Ints  # [step, source] that it might have taken, as far as was known beforehand
    planned: int  # the steps before those that only spend what is left once items run out
    picked: Ints  # the items that a pick chose

    def items_after(self, steps: Ints) -> Ints:
        """How many items have been bought after this many steps."""
        items: Ints = np.concatenate([[0], self.new.cumsum()])[steps]
        return items

    def steps_for(self, items: Ints) -> Ints:
        """How many steps are taken before the strategy asks for more than this many items."""
        return np.searchsorted(self.new[: self.planned].cumsum(), items, side="right")

    def steps_within(self, prices: PriceList, budgets: Floats) -> Ints:
        """How many steps each budget pays for. A step starts only if its worst case would fit."""
        costs = prices.cost(self.new, self.answers)
        spent = costs.cumsum() - costs
        needed = np.maximum.accumulate(spent + prices.cost(self.new, self.most_answers))
        return np.searchsorted(needed, budgets * (1 + ROUNDING), side="right")

    def final_labels(self, n_items: int) -> Ints:
        """Each item's training label after the last step."""
        labels = np.full(n_items, NO_LABEL)
        labels[self.item] = self.label  # the last of an item's steps wins
        return labels

    def answers_by_item(self, n_items: int) -> Ints:
        """All that is bought, as [item, source]."""
        bought = np.zeros((n_items, self.answers.shape[1]), int)
        np.add.at(bought, self.item, self.answers)
        return bought
