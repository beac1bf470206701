"""A forecast under a user's terms: from a budget to each strategy's order and score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from labelplan._core.arrays import Floats
from labelplan._forecast.allocation import Allocation, Constraints, allocate
from labelplan._forecast.findings import BudgetLine
from labelplan._forecast.posterior import ScorePosterior, interval
from labelplan._replay.intervals import LEVEL
from labelplan._strategies import Strategy

ASSUMED_DISPUTES = 0.2  # to price adjudication where the pilot has no overlap


@dataclass(frozen=True, eq=False)
class PricedForecast:
    posterior: ScorePosterior
    strategies: Sequence[Strategy]
    constraints: Constraints
    test_items: int = 0  # set aside first, labelled twice and adjudicated

    @property
    def disputes(self) -> float:
        evidence = self.posterior.evidence
        if "adjudicate" not in evidence.names:
            return ASSUMED_DISPUTES
        return evidence.mean_rates("adjudicate").adjudications

    @property
    def adjudicated_item_cost(self) -> float:
        return self.constraints.prices.item_cost(labels=2, adjudications=self.disputes)

    @property
    def fixed_cost(self) -> float:
        return self.constraints.prices.setup_cost + self.test_items * self.adjudicated_item_cost

    def allocation(self, strategy: Strategy, budget: float) -> Allocation:
        money = max(budget - self.fixed_cost, 0)
        return allocate(self.posterior.evidence, strategy, self.constraints, money)

    def scores(self, strategy: Strategy, budget: float) -> Floats:
        return self.posterior.scores(self.allocation(strategy, budget))

    def cost(self, allocation: Allocation) -> float:
        return round(self.fixed_cost + allocation.cost(self.constraints.prices), 9)

    def rank(self, budget: float) -> "Ranking":
        return Ranking(self.strategies, np.array([self.scores(s, budget) for s in self.strategies]))

    def budget_lines(self, allocation: Allocation, budget: float) -> tuple[BudgetLine, ...]:
        """Where the budget goes. The lines add up to it."""
        prices = self.constraints.prices
        bought = {
            "test set": (self.test_items, self.adjudicated_item_cost),
            "collecting items": (allocation.items.sum(), prices.item_price),
            "labels": (allocation.labels.sum(), prices.label_price),
            "re-checks": (allocation.rechecks.sum(), prices.label_price),
            "adjudications": (allocation.adjudications.sum(), prices.adjudication_price),
            "overlap": (allocation.overlap.sum(), prices.label_price),
        }
        lines = [BudgetLine("set-up", None, prices.setup_cost)]
        lines += [BudgetLine(name, round(n), float(n * unit)) for name, (n, unit) in bought.items()]
        lines.append(BudgetLine("unspent", None, budget - sum(line.cost for line in lines)))
        return tuple(line for line in lines if line.cost > 1e-9 * budget)


@dataclass(frozen=True, eq=False)
class Ranking:
    strategies: Sequence[Strategy]
    scores: Floats  # [strategy, draw]

    @property
    def order(self) -> list[int]:
        """By central forecast. Of equals, the one that buys fewest labels an item comes first."""
        keys = [
            (-round(own[0], 9), strategy.most_labels, strategy.name)
            for own, strategy in zip(self.scores.tolist(), self.strategies, strict=True)
        ]
        return sorted(range(len(keys)), key=keys.__getitem__)

    @property
    def winner(self) -> Strategy:
        return self.strategies[self.order[0]]

    def behind(self, strategy: int) -> tuple[float, float, float]:
        return interval(self.scores[self.order[0]] - self.scores[strategy])

    def too_close_to_call(self) -> tuple[str, ...]:
        return tuple(self.strategies[s].name for s in self.order[1:] if self.behind(s)[1] <= 1e-9)

    def chances(self) -> Floats:
        best = self.scores >= self.scores.max(axis=0) - 1e-12
        shares: Floats = (best / best.sum(axis=0)).mean(axis=1)
        return shares


def items_for_precision(precision: float, score: float) -> int:
    """Test items for a score's interval to be plus or minus `precision` (normal approximation)."""
    score = min(max(score, 0.1), 0.9)
    return math.ceil((float(ndtri((1 + LEVEL) / 2)) / precision) ** 2 * score * (1 - score))
