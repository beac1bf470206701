"""What an amount of money buys under each strategy. Arrays have a value for each task."""

from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.prices import Prices
from labelplan._forecast.evidence import MERGED, PROBE_SHARE, Evidence, PerItemRates
from labelplan._strategies import CONCENTRATION, Strategy, best_share

_SHARES = np.linspace(0, 1, 101)[:, None]


@dataclass(frozen=True, eq=False)
class Constraints:
    prices: Prices
    pool: Floats | float = np.inf  # items on sale
    from_scratch: bool = False
    overlap: float = 0.0  # the share of once-labelled new items that get a second label at random


@dataclass(frozen=True, eq=False)
class Allocation:
    items: Floats  # new
    labels: Floats  # on new items, before any re-check or overlap
    rechecks: Floats
    adjudications: Floats
    overlap: Floats
    training_items: Floats
    # How many training items have labels as good as those of each measured strategy.
    # The rest are as good as single's.
    like: dict[str, Floats]

    def cost(self, prices: Prices) -> float:
        return float(
            self.items.sum() * prices.item_price
            + (self.labels + self.rechecks + self.overlap).sum() * prices.label_price
            + self.adjudications.sum() * prices.adjudication_price
        )


def allocate(
    evidence: Evidence, strategy: Strategy, constraints: Constraints, money: float
) -> Allocation:
    """Spend `money`, split evenly among the tasks."""
    each = money / len(evidence.pilot_items) * (1 + 1e-9)
    pilot = evidence.pilot_items * float(not constraints.from_scratch)
    overlap = constraints.overlap if strategy.first_labels == 1 else 0.0
    if strategy.rechecks:
        return _selective_order(evidence, strategy, constraints, each)
    rates = dict(
        zip(
            PerItemRates._fields,
            evidence.rates[:, evidence.names.index(strategy.name)].T,
            strict=True,
        )
    )
    unit = constraints.prices.item_cost(
        labels=rates["labels"] + overlap, adjudications=rates["adjudications"]
    )
    items = np.minimum(constraints.pool, np.floor(each / unit))
    kept = items * rates["kept"]
    return Allocation(
        items=items,
        labels=items * rates["labels"],
        rechecks=0 * items,
        adjudications=items * rates["adjudications"],
        overlap=items * overlap,
        training_items=pilot + kept,
        like={strategy.name: kept, MERGED: pilot},
    )


def _selective_order(
    evidence: Evidence, strategy: Strategy, constraints: Constraints, money: float
) -> Allocation:
    """Selective was measured at one share. Others lie between that, single and adjudicate."""
    prices, counts = constraints.prices, float(not constraints.from_scratch)
    pilot, unchecked = evidence.pilot_items * counts, evidence.unchecked_items * counts
    measured, everything = evidence.mean_rates(strategy.name), evidence.mean_rates("adjudicate")
    found = PROBE_SHARE**CONCENTRATION
    if everything.adjudications > 0:
        found = float(np.clip(measured.adjudications / everything.adjudications, PROBE_SHARE, 0.9))
    caught = _SHARES ** (np.log(found) / np.log(PROBE_SHARE))  # of all disputes, at each share
    disputes = caught * everything.adjudications

    checking = _SHARES * prices.label_price + disputes * prices.adjudication_price  # a candidate
    unit = prices.item_cost(labels=1 + constraints.overlap) + checking
    affordable = np.floor((money - unchecked * checking) / unit)
    # Take the strategy's own share; less if money is short, and more if items run out.
    own = round(100 * best_share(prices, max(evidence.lift("adjudicate"), 0)))
    within_means, within_pool = (
        (affordable >= 0).sum(0) - 1,
        (affordable >= constraints.pool).sum(0) - 1,
    )
    step = np.maximum(np.minimum(own, within_means), within_pool)

    items = np.minimum(constraints.pool, affordable[step, np.arange(len(step))])
    candidates, caught = items + unchecked, caught[step, 0]
    return Allocation(
        items=items,
        labels=items,
        rechecks=candidates * _SHARES[step, 0],
        adjudications=candidates * disputes[step, 0],
        overlap=items * constraints.overlap,
        training_items=pilot + items,
        like={
            strategy.name: candidates * np.interp(caught, [0, found, 1], [0, 1, 0]),
            "adjudicate": candidates * np.interp(caught, [0, found, 1], [0, 0, 1]),
            MERGED: pilot,
        },
    )
