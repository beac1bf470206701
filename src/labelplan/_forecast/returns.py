"""How much money is enough: for a target score, and before more stops helping."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._forecast.findings import Returns, TargetCost
from labelplan._forecast.posterior import interval
from labelplan._forecast.pricing import PricedForecast
from labelplan._replay.findings import Estimate
from labelplan._strategies import Strategy

HORIZON = 64  # times the pilot's items; what needs more is called out of reach
LEAST_GAIN = 0.005
BISECTIONS = 24


def horizon_budget(forecast: PricedForecast, strategy: Strategy) -> float:
    """What buys the strategy at least HORIZON times the pilot's items."""
    return forecast.budget_for(strategy, HORIZON * forecast.posterior.evidence.pilot_items.sum())


def target_cost(forecast: PricedForecast, strategy: Strategy, target: float) -> TargetCost:
    """The least money with which the central forecast, and each end of its interval, gets there."""

    def cost(end: int) -> float | None:
        return _least(
            lambda budget: interval(forecast.scores(strategy, budget))[end] >= target,
            forecast.fixed_cost,
            horizon_budget(forecast, strategy),
        )

    return TargetCost(cost=cost(0), low=cost(2), high=cost(1))


def _least(suffices: Callable[[float], bool], low: float, high: float) -> float | None:
    if suffices(low):
        return low
    if not suffices(high):
        return None
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def plateau(forecast: PricedForecast) -> float | None:
    """The budget from which doubling the money never again adds LEAST_GAIN, within the horizon."""
    central = replace(forecast, posterior=forecast.posterior.central())
    most = min(horizon_budget(forecast, s) for s in forecast.strategies) - forecast.fixed_cost
    budgets = forecast.fixed_cost + most * 2.0 ** np.arange(-12, 1.1, 0.25)
    best: Floats = np.array([central.rank(budget).scores.max() for budget in budgets])
    helps = np.flatnonzero(best[4:] - best[:-4] >= LEAST_GAIN)
    first_idle = helps[-1] + 1 if len(helps) else 0
    return float(budgets[first_idle]) if first_idle < len(budgets) - 4 else None


def returns_at(forecast: PricedForecast, budget: float) -> Returns:
    now, doubled = (forecast.rank(amount) for amount in (budget, 2 * budget))
    gain = doubled.scores[doubled.order[0]] - now.scores[now.order[0]]
    return Returns(Estimate(*interval(gain)), plateau(forecast), LEAST_GAIN)
