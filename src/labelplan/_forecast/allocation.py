"""What money buys under a strategy. `plan` and `next` both spend by this rule."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR
from labelplan._forecast.evidence import MERGED, Evidence
from labelplan._forecast.rates import PerItemRates, settings_by_name
from labelplan._replay.buying import ROUNDING
from labelplan._state import ClassShares, State
from labelplan._strategies import Strategy, first_answers

TASKS_ASKED = 20  # the largest, for the dial's setting


@dataclass(frozen=True, eq=False)
class Backlog:
    strategy: Strategy
    states: Sequence[State]  # for each task
    open_answers: Floats  # [source] owed whatever the dial says, such as verdicts on disputes
    selectable: int  # the items that the dial's highest setting would check
    selected: int  # those that were checked in earlier rounds
    _settings: dict[PriceList, float] = field(default_factory=dict)

    def setting(self, prices: PriceList) -> float:
        """What the strategy chooses for its dial, on average over the tasks."""
        if prices not in self._settings:
            largest = sorted(self.states, key=lambda state: -state.n_items)[:TASKS_ASKED]
            each = [self.strategy.choose_setting(s, prices) for s in largest or [State(0, ("",))]]
            self._settings[prices] = float(np.mean(each))
        return self._settings[prices]


def backlog_of(strategy: Strategy, states: Sequence[State], n_sources: int) -> Backlog:
    open_answers, selectable = np.zeros(n_sources), 0
    for state in states:
        # Only the counts matter here, so no model need be trained to put the items in order.
        fullest = replace(state, setting=max(strategy.dial, default=0.0), model=ClassShares())
        for request in strategy.request(fullest, np.empty(0, int)):
            if request.selected and strategy.dial:
                selectable += len(request.items)
            else:
                open_answers[request.source] += len(request.items)
    selected = sum(int(state.labels.selected.sum()) for state in states)
    return Backlog(strategy, states, open_answers, selectable, selected)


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

    def pilot_items(self, evidence: Evidence) -> Floats:
        """Of each task, that are trained on whatever is bought."""
        return evidence.pilot_items * float(not self.from_scratch)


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

    @property
    def labels(self) -> int:
        return round(np.delete(self.answers, ADJUDICATOR).sum())

    def counts(self, prices: PriceList) -> dict[str, Any]:
        """As a plan and a scenario hold them."""
        each = zip(prices.sources, self.answers, strict=True)
        return {
            "items": self.items,
            "labels": self.labels,
            "rechecks": round(np.delete(self.checks + self.open_answers, ADJUDICATOR).sum()),
            "adjudications": round(self.answers[ADJUDICATOR]),
            "by_source": {source.name: round(n) for source, n in each if round(n)},
        }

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
        """The inverse of `of`, whose two terms are each the higher of two lines in n.

        Their sum is the highest of four lines, so n is the least at which one reaches the money.
        """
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


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Arrays have a value for each task."""

    items: Floats
    # How many of the items have labels as good as those of each of the evidence's names.
    # The rest are as good as single's.
    like: dict[str, Floats]


Scoring: TypeAlias = Callable[[TrainingSet], Floats]  # to a score for each posterior draw


def training_set(
    evidence: Evidence, demand: Demand, allocation: Allocation, constraints: Constraints
) -> TrainingSet:
    pilot = constraints.pilot_items(evidence)
    of_pilot = pilot / evidence.pilot_items.sum()
    new = spread_evenly(allocation.items, np.broadcast_to(constraints.pool, pilot.shape))
    measured = settings_by_name(demand.backlog.strategy)
    like: dict[str, Floats] = defaultdict(lambda: 0 * pilot)
    items = pilot
    for name, unit in zip(measured, np.eye(len(measured)), strict=True):
        if weight := np.interp(allocation.setting, list(measured.values()), unit):
            kept = weight * new * evidence.rates[name].kept
            like[evidence.scored_as[name]] += (
                kept + weight * max(allocation.pilot_items, 0) * of_pilot
            )
            items = items + kept

    # Settling the pilot's disputes makes the items that raised them as good as the strategy's own.
    fullest = evidence.scored_as[list(measured)[-1]]
    settled = 0 * pilot
    if allocation.open_answers.any() and evidence.lift(fullest) > evidence.lift(MERGED):
        follow_ups = (demand.per_item[-1] - demand.first)[allocation.open_answers > 0].sum()
        raised_by = allocation.open_answers.sum() / max(follow_ups, 1e-9)
        settled = np.minimum(raised_by * of_pilot, pilot)
        like[fullest] += settled
    like[MERGED] += pilot - settled
    return TrainingSet(items, dict(like))


def spread_evenly(total: float, most: Floats) -> Floats:
    """Equal parts of `total`, but none above its `most`: the others take what it cannot."""
    ordered = np.sort(np.minimum(most, total))
    levels = (total - (ordered.cumsum() - ordered)) / np.arange(len(most), 0, -1)
    parts: Floats = np.minimum(most, levels.max())
    return parts
