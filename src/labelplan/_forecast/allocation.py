"""What an amount of money buys under a strategy. `plan` and `next` both spend by this rule."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.sources import PriceList
from labelplan._forecast.backlog import Backlog
from labelplan._forecast.rates import PerItemRates, settings_by_name
from labelplan._replay.ledger import ROUNDING
from labelplan._strategies import first_answers

DIAL_STEPS = 100


@dataclass(frozen=True, eq=False)
class Constraints:
    prices: PriceList
    pool: Floats | float = np.inf  # items on sale: in all, or in each task
    from_scratch: bool = False
    overlap: float = 0.0  # the share of once-labelled new items that get a second label at random


@dataclass(frozen=True, eq=False)
class Demand:
    """The answers that a strategy takes at each setting of its dial, whatever they cost."""

    backlog: Backlog
    settings: Floats  # rising; a single 0 without a dial
    first: Floats  # [source] for a new item, before any answer is seen
    per_item: Floats  # [setting, source] for a new item, in all
    pilot_items: Floats  # [setting] labelled already, that the dial treats as it does new ones


@dataclass(frozen=True, eq=False)
class Allocation:
    """Expected counts. Those of answers have a value for each source."""

    items: int  # new
    setting: float
    pilot_items: float  # that the dial reaches
    new_items: Floats  # answers on the new items, at the dial's lowest setting
    checks: Floats  # what the dial adds, on new items and the pilot's
    open_answers: Floats  # on the pilot's items, whatever the dial says
    overlap: Floats

    @property
    def answers(self) -> Floats:
        return self.new_items + self.checks + self.open_answers + self.overlap

    def cost(self, prices: PriceList) -> float:
        return float(prices.cost(self.items, self.answers))


def demand_of(backlog: Backlog, rates: Mapping[str, PerItemRates]) -> Demand:
    """Settings between those that were measured are taken to lie on the line between them."""
    strategy, measured = backlog.strategy, settings_by_name(backlog.strategy)
    knots = list(measured.values())
    settings = np.linspace(knots[0], knots[-1], DIAL_STEPS + 1 if strategy.dial else 1)
    answers = np.array([rates[name].answers for name in measured])
    selected = np.interp(settings, knots, [rates[name].selected for name in measured])
    selected = np.maximum(selected, 1e-9)
    due = selected / selected[-1] * (backlog.selectable + backlog.selected) - backlog.selected
    return Demand(
        backlog=backlog,
        settings=settings,
        first=first_answers(strategy, answers.shape[1]).astype(float),
        per_item=np.column_stack([np.interp(settings, knots, own) for own in answers.T]),
        pilot_items=np.maximum(due, 0) / selected,
    )


def allocate(demand: Demand, constraints: Constraints, money: float) -> Allocation:
    """Finish what is open on the pilot's items, then buy new ones.

    A dial takes the strategy's own setting: less if money is short, and more if items run out.
    """
    prices, pool = constraints.prices, float(np.sum(constraints.pool))
    money *= 1 + ROUNDING
    open_answers = demand.backlog.open_answers
    if (owed := float(prices.cost(0, open_answers))) > money:
        open_answers = np.floor(open_answers * money / owed)
    money -= float(prices.cost(0, open_answers))

    overlap = constraints.overlap * demand.first * (demand.first.sum() == 1)
    added = demand.per_item - demand.per_item[0]
    for_pilot = demand.pilot_items * prices.cost(0, added)
    unit = np.maximum(prices.cost(1, demand.per_item + overlap), 1e-300)
    affordable = np.floor(np.maximum(money, 0) / unit - for_pilot / unit)
    step = _step(demand, prices, affordable, pool)
    items = int(min(pool, max(affordable[step], 0)))
    return Allocation(
        items=items,
        setting=float(demand.settings[step]),
        pilot_items=float(demand.pilot_items[step]),
        new_items=items * demand.per_item[0],
        checks=(items + demand.pilot_items[step]) * added[step],
        open_answers=open_answers,
        overlap=items * overlap,
    )


def _step(demand: Demand, prices: PriceList, affordable: Floats, pool: float) -> int:
    if len(demand.settings) == 1:
        return 0
    own = np.abs(demand.settings - demand.backlog.setting(prices)).argmin()
    within_means = np.flatnonzero(affordable >= 0).max(initial=0)
    fills_pool = np.flatnonzero(affordable >= pool).max(initial=0)
    return int(max(min(own, within_means), fills_pool))
