"""How much money is enough, what a wrong choice would cost, and whether knowing more pays."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.intervals import TAILS, Estimate, interval
from labelplan._core.sources import ANNOTATORS
from labelplan._forecast.findings import (
    LEAST_GAIN,
    LEFT_OVER,
    CheapestClose,
    OverlapAdvice,
    Returns,
    Risk,
    TargetCost,
)
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.ranking import Ranking
from labelplan._strategies import Adjudicate, Strategy

HORIZON = 64  # times the pilot's items; what needs more is called out of reach
BISECTIONS = 24


def horizon_budget(forecast: Forecast, strategy: Strategy) -> float:
    """What buys the strategy at least HORIZON times the pilot's items."""
    return forecast.budget_for(strategy, HORIZON * forecast.posterior.evidence.pilot_items.sum())


def target_cost(forecast: Forecast, strategy: Strategy, target: float) -> TargetCost:
    """The least money with which the central forecast, and each end of its interval, gets there."""

    def cost(end: int) -> float | None:
        return least_budget(
            lambda budget: interval(forecast.scores(strategy, budget))[end] >= target,
            forecast.fixed_cost,
            horizon_budget(forecast, strategy),
        )

    return TargetCost(cost=cost(0), low=cost(2), high=cost(1))


def cheapest_close(forecast: Forecast, budget: float, target: float | None) -> CheapestClose:
    """The least money that any strategy needs to come within LEAST_GAIN of the best at `budget`.

    A target that the best plan meets is not given up for the saving.
    """
    central = forecast.central
    ranking = central.rank(budget)
    best = float(ranking.scores[ranking.order[0], 0])
    wanted = max(best - LEAST_GAIN, target if target and target <= best else 0)

    def needs(strategy: Strategy) -> float | None:
        return least_budget(
            lambda m: central.score(strategy, m) >= wanted, central.fixed_cost, budget
        )

    def cost(strategy: Strategy, money: float) -> float:
        return min(forecast.cost(forecast.allocation(strategy, money)), budget)

    in_order = (forecast.strategies[s] for s in ranking.order)
    plans = [(own, money) for own in in_order if (money := needs(own)) is not None]
    strategy, money = min(plans, key=lambda plan: cost(*plan))
    allocation = forecast.allocation(strategy, money)
    return CheapestClose(
        strategy.name,
        strategy.action,
        allocation.items,
        allocation.labels,
        cost(strategy, money),
        *interval(forecast.scores(strategy, money)),
        saves=max(cost(ranking.winner, budget) - cost(strategy, money), 0),
        tolerance=LEAST_GAIN,
    )


def pool_is_limit(forecast: Forecast, strategy: Strategy, budget: float) -> bool:
    allocation = forecast.allocation(strategy, budget)
    runs_out = allocation.items >= forecast.constraints.pool_size
    runs_out &= not forecast.held_back(strategy, budget)
    return bool(runs_out and forecast.cost(allocation) < (1 - LEFT_OVER) * budget)


def gain_from_spending_all(forecast: Forecast, budget: float) -> Estimate | None:
    """Its interval says how sure a plan is that it should hold money back."""
    best = forecast.rank(budget).winner
    if forecast.held_back(best, budget) <= LEFT_OVER * budget:
        return None
    rivals = [own for own in forecast.strategies if forecast.held_back(own, budget)]
    ranking = replace(forecast, strategies=rivals, spends_all=True).rank(budget)
    return Estimate(*interval(ranking.scores[ranking.order[0]] - forecast.scores(best, budget)))


def least_budget(suffices: Callable[[float], bool], low: float, high: float) -> float | None:
    if suffices(low):
        return low
    if not suffices(high):
        return None
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def plateau(forecast: Forecast) -> float | None:
    """The budget from which doubling the money never again adds LEAST_GAIN, within the horizon."""
    most = min(horizon_budget(forecast, s) for s in forecast.strategies) - forecast.fixed_cost
    budgets = forecast.fixed_cost + most * 2.0 ** np.arange(-12, 1.1, 0.25)
    best: Floats = np.array(
        [[forecast.score(s, b) for b in budgets] for s in forecast.strategies]
    ).max(0)
    helps = np.flatnonzero(best[4:] - best[:-4] >= LEAST_GAIN)
    first_idle = helps[-1] + 1 if len(helps) else 0
    return float(budgets[first_idle]) if first_idle < len(budgets) - 4 else None


def returns_at(forecast: Forecast, budget: float) -> Returns:
    now, doubled = (forecast.rank(amount) for amount in (budget, 2 * budget))
    gain = doubled.scores[doubled.order[0]] - now.scores[now.order[0]]
    return Returns(Estimate(*interval(gain)), plateau(forecast), LEAST_GAIN)


RESOLVED_BY_DOUBLING = 0.4  # of the variance: under half, as some is the forecast's own
OVERLAP_ITEMS = 150  # the back-test's overlap, 30% of 500 items


def risk_of(forecast: Forecast, ranking: Ranking, budget: float) -> Risk:
    best = ranking.scores[ranking.order[0]]
    loss = ranking.scores.max(axis=0) - best

    # A pilot of twice the size would move each forecast part of the way to the truth, and the
    # choice would follow (preposterior analysis: Raiffa and Schlaifer 1961).
    central = ranking.scores[:, :1]
    revised = central + np.sqrt(RESOLVED_BY_DOUBLING) * (ranking.scores - central)
    gain = float((revised.max(axis=0) - revised[ranking.order[0]]).mean())

    items = int(forecast.posterior.evidence.pilot_items.sum())
    cost = items * forecast.adjudicated_item_cost
    share = cost / max(budget - forecast.fixed_cost, 1e-9)
    if forecast.constraints.from_scratch:
        diverted = best[0] - forecast.scores(ranking.winner, budget - cost)[0]
    else:  # the larger pilot's labels are trained on too
        diverted = min(share, 1) * max(best[0] - forecast.scores(Adjudicate(), budget)[0], 0)
    return Risk(
        expected_loss=float(loss.mean()),
        worst_loss=float(np.quantile(loss, TAILS[1])),
        larger_pilot_items=items,
        larger_pilot_cost=cost,
        larger_pilot_gain=gain * max(1 - share, 0),
        larger_pilot_loss=float(diverted),
        larger_pilot_pays=bool(gain * (1 - share) > max(diverted, 1e-4)),
    )


def overlap_advice(forecast: Forecast) -> OverlapAdvice:
    items = int(min(OVERLAP_ITEMS, forecast.posterior.evidence.pilot_items.sum()))
    return OverlapAdvice(items, items * forecast.constraints.prices.sources[ANNOTATORS].price)
