"""How much money is enough: for a target score, and before more stops helping."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.intervals import Estimate, interval
from labelplan._core.sources import ADJUDICATOR
from labelplan._forecast.findings import LEAST_GAIN, LEFT_OVER, CheapestClose, Returns, TargetCost
from labelplan._forecast.spending.pricing import Forecast
from labelplan._strategies import Strategy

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
        round(np.delete(allocation.answers, ADJUDICATOR).sum()),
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
