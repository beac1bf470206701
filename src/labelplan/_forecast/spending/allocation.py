"""What an amount of money buys under a strategy. `plan` and `next` both spend by this rule."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.price_list import PriceList
from labelplan._forecast.measure.rates import PerItemRates, settings_by_name
from labelplan._forecast.spending.backlog import Backlog
from labelplan._replay.ledger import ROUNDING
from labelplan._strategies import first_answers

DIAL_STEPS = 100


@dataclass(frozen=True, eq=False)
class Constraints:
    prices: PriceList
    pool: Floats | float = np.inf  # items on sale: in all, or in each task
    from_scratch: bool = False
    overlap: float = 0.0  # the share of once-labelled new items that get a second label at random
    # By source, the items on sale that a model has labelled already, which come first.
    paid: Mapping[int, int] = field(default_factory=dict)

    @cached_property
    def pool_size(self) -> float:
        return float(np.sum(self.pool))


@dataclass(frozen=True, eq=False)
class Demand:
    """The answers that a strategy takes at each setting of its dial, whatever they cost."""

    backlog: Backlog
    settings: Floats  # rising; a single 0 without a dial
    first: Floats  # [source] for a new item, before any answer is seen
    per_item: Floats  # [setting, source] for a new item, in all
    # [setting] labelled already, that the dial treats as it does new ones. Earlier checks beyond
    # the setting's share make it negative.
    pilot_items: Floats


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
    collected: int  # of the new items, those that have yet to be paid for

    @property
    def answers(self) -> Floats:
        return self.new_items + self.checks + self.open_answers + self.overlap

    def cost(self, prices: PriceList) -> float:
        return float(prices.cost(self.collected, self.answers))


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
        pilot_items=due / selected,
    )


def allocate(demand: Demand, constraints: Constraints, money: float) -> Allocation:
    """Finish what is open on the pilot's items, then buy new ones.

    A dial takes the strategy's own setting: less if money is short, and more if items run out.
    """
    prices, pool = constraints.prices, constraints.pool_size
    money *= 1 + ROUNDING
    open_answers = demand.backlog.open_answers
    if (owed := float(prices.cost(0, open_answers))) > money:
        open_answers = np.floor(open_answers * money / owed)
    money -= float(prices.cost(0, open_answers))

    model = next((source for source in constraints.paid if demand.first[source]), None)
    overlap = constraints.overlap * demand.first * (demand.first.sum() == 1 and model is None)
    by_model = np.arange(len(overlap)) == model
    paid = 0 if model is None else int(min(constraints.paid[model], pool))
    added = demand.per_item - demand.per_item[0]
    costs = _Costs(
        item=float(prices.cost(1, demand.per_item[0] + overlap)),
        paid_items=paid,
        refund=float(prices.cost(1, by_model)) if paid else 0.0,
        check=prices.cost(0, added),
        pilot_items=demand.pilot_items,
    )
    affordable = costs.items_within(max(money, 0))
    step = _step(demand, prices, affordable, paid, pool)
    items = int(min(pool, max(affordable[step], 0)))

    # With every item bought, the dial stops between two steps, so that no money is left over.
    steps = [step, min(step + 1, len(demand.settings) - 1)]
    low, high = costs.of(items)[steps]
    beyond = min((money - low) / (high - low), 1) if items == pool and low < money < high else 0
    weights = np.array([1 - beyond, beyond])
    reached = np.maximum(items + demand.pilot_items[steps], 0)
    return Allocation(
        items=items,
        setting=float(weights @ demand.settings[steps]),
        pilot_items=float(reached[0] - items),
        new_items=items * demand.per_item[0] - min(items, paid) * by_model,
        checks=(weights * reached) @ added[steps],
        open_answers=open_answers,
        overlap=items * overlap,
        collected=items - min(items, paid),
    )


def most_cost(demand: Demand, constraints: Constraints) -> float:
    """Money that covers all that there is to buy."""
    items = constraints.pool_size + max(demand.pilot_items.max(), 0)
    if items == np.inf:
        return np.inf
    each = demand.per_item.max(axis=0) + constraints.overlap * demand.first
    return float(constraints.prices.cost(items, items * each + demand.backlog.open_answers))


@dataclass(frozen=True, eq=False)
class _Costs:
    """What n new items cost at each setting. The first `paid_items` have a model's answer."""

    item: float
    paid_items: int
    refund: float  # for each of those
    check: Floats  # [setting] for each item that the dial reaches
    pilot_items: Floats  # [setting]

    def of(self, n: int) -> Floats:
        first = n * self.item - min(n, self.paid_items) * self.refund
        return first + np.maximum(n + self.pilot_items, 0) * self.check

    def items_within(self, money: float) -> Floats:
        """The cost is the highest of four lines, so the money must cover each."""
        firsts = (self.item - self.refund, 0.0), (self.item, -self.paid_items * self.refund)
        checks = (0 * self.check, 0.0), (self.check, self.pilot_items * self.check)
        most = [
            (money - a_fixed - b_fixed + 1e-15) / np.maximum(a_slope + b_slope, 1e-200)
            for a_slope, a_fixed in firsts
            for b_slope, b_fixed in checks
        ]
        items: Floats = np.floor(np.minimum.reduce(most))
        return items


def _step(demand: Demand, prices: PriceList, affordable: Floats, paid: int, pool: float) -> int:
    if len(demand.settings) == 1:
        return 0
    own = np.abs(demand.settings - demand.backlog.setting(prices)).argmin()
    within_means = np.flatnonzero(affordable >= paid).max(initial=0)
    fills_pool = np.flatnonzero(affordable >= pool).max(initial=0)
    return int(max(min(own, within_means), fills_pool))
