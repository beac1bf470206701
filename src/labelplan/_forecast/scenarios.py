"""What `plan` would recommend on a grid of budgets and prices, for the report's controls.

A strategy's forecast depends only on the budget and on the prices that it pays. So each is priced
on a small grid of its own, and those are broadcast to find the winner on the whole one.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.intervals import interval
from labelplan._core.sources import ADJUDICATOR, Sources
from labelplan._forecast.findings import BUDGET, ITEM_PRICE, SOURCE_PRICE, Axis, Scenario, Scenarios
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.ranking import TIE_DIGITS, handicaps, tie_order
from labelplan._forecast.returns import pool_is_limit
from labelplan._strategies import Strategy

Cell: TypeAlias = tuple[int, ...]  # an index on each axis

BUDGET_FACTORS = (0.25, 0.5, 0.75, 1.5, 2, 4)
FEWER_BUDGET_FACTORS = (0.5, 2)
PRICE_FACTORS = (0.5, 2)
FREE_FACTORS = (1, 4)  # what is free now is tried at these multiples of the cheapest label
# These keep the work to a fraction of a second, and result.json small.
MOST_FORECASTS = 1200
MOST_CELLS = 2000


def scenarios_of(forecast: Forecast, sources: Sources, budget: float) -> Scenarios | None:
    if budget <= forecast.fixed_cost:
        return None
    grids = [_Grid(forecast, sources, axes) for axes in _ever_fewer_axes(forecast, budget)]
    grid = next((one for one in grids if not one.is_too_large), grids[-1])
    strategies = sorted(forecast.strategies, key=tie_order)
    scores = np.stack([np.broadcast_to(grid.scores(one), grid.shape) for one in strategies])
    found: dict[tuple[int, Cell], int] = {}
    cells: list[int | None] = []
    leads = np.moveaxis(scores, 0, -1) - handicaps(strategies) * forecast.favours_simple
    for cell, winner in np.ndenumerate(leads.round(TIE_DIGITS).argmax(axis=-1)):
        key = int(winner), grid.own_cell(strategies[winner], cell)
        is_affordable = np.isfinite(scores[winner][cell])
        cells.append(found.setdefault(key, len(found)) if is_affordable else None)
    outcomes = tuple(grid.scenario(strategies[winner], cell) for winner, cell in found)
    return Scenarios(tuple(grid.axes), outcomes, tuple(cells))


@dataclass(frozen=True, eq=False)
class _Grid:
    forecast: Forecast
    sources: Sources
    axes: Sequence[Axis]  # the budget first
    _priced: dict[Cell, Forecast] = field(default_factory=dict)
    _shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.values) for axis in self.axes)

    @property
    def is_too_large(self) -> bool:
        forecasts = sum(math.prod(self._own_shape(one)) for one in self.forecast.strategies)
        return forecasts > MOST_FORECASTS or math.prod(self.shape) > MOST_CELLS

    def own_cell(self, strategy: Strategy, cell: Cell) -> Cell:
        """The cell, with the prices that the strategy does not pay put back as they are now."""
        each = zip(cell, self._own_shape(strategy), self.axes, strict=True)
        return tuple(index if size > 1 else axis.current for index, size, axis in each)

    def scores(self, strategy: Strategy) -> Floats:
        scores = np.full(self._own_shape(strategy), -np.inf)
        for cell in itertools.product(*map(range, scores.shape)):
            forecast, budget = self._at(self.own_cell(strategy, cell))
            if budget > forecast.fixed_cost:
                scores[cell] = forecast.score(strategy, budget)
        return scores

    def scenario(self, strategy: Strategy, cell: Cell) -> Scenario:
        forecast, budget = self._at(cell)
        bought = forecast.allocation(strategy, budget)
        score, low, high = interval(forecast.scores(strategy, budget))
        trained_on = forecast.training_set(strategy, budget).items.sum()
        return Scenario(
            budget=budget,
            strategy=strategy.name,
            action=strategy.action,
            **bought.counts(forecast.constraints.prices),
            cost=min(forecast.cost(bought), budget),
            score=score,
            low=low,
            high=high,
            reach=round(float(trained_on / forecast.posterior.evidence.pilot_items.sum()), 2),
            pool_is_limit=pool_is_limit(forecast, strategy, budget),
            held_back=forecast.held_back(strategy, budget),
        )

    def _own_shape(self, strategy: Strategy) -> tuple[int, ...]:
        if strategy.key not in self._shapes:
            for_test_set = (*self.sources.people, ADJUDICATOR) if self.forecast.test_items else ()
            paid = (None, *_names(self.forecast, [*strategy.most_per_item, *for_test_set]))
            sizes = (len(axis.values) if axis.source in paid else 1 for axis in self.axes)
            self._shapes[strategy.key] = tuple(sizes)
        return self._shapes[strategy.key]

    def _at(self, cell: Cell) -> tuple[Forecast, float]:
        if cell[1:] not in self._priced:
            prices = self.forecast.constraints.prices
            names = [source.name for source in prices.sources]
            for axis, index in zip(self.axes[1:], cell[1:], strict=True):
                if axis.source is None:
                    prices = replace(prices, item_price=axis.values[index])
                else:
                    prices = prices.with_price(names.index(axis.source), axis.values[index])
            self._priced[cell[1:]] = self.forecast.at_prices(prices.pooled(self.sources))
        return self._priced[cell[1:]], self.axes[0].values[cell[0]]


def _names(forecast: Forecast, sources: Iterable[int]) -> list[str]:
    return [forecast.constraints.prices.sources[source].name for source in sources]


def _ever_fewer_axes(forecast: Forecast, budget: float) -> Iterator[list[Axis]]:
    """A price that the user gave is worth more than a fine scale of budgets."""
    fine, coarse = (
        _axis(BUDGET, None, budget, [budget * factor for factor in factors])
        for factors in (BUDGET_FACTORS, FEWER_BUDGET_FACTORS)
    )
    prices = _price_axes(forecast, budget)
    given = [axis for axis in prices if axis.kind != ITEM_PRICE or axis.values[axis.current]]
    yield [fine, *prices]
    yield [fine, *given]
    for kept in range(len(given), -1, -1):
        yield [coarse, *given[:kept]]


def _price_axes(forecast: Forecast, budget: float) -> list[Axis]:
    """Those that the best strategies pay come first, as the last may be left out."""
    prices, ranking = forecast.constraints.prices, forecast.rank(budget)
    price_of = {source.name: source.price for source in prices.sources}
    by_rank = [_names(forecast, forecast.strategies[s].most_per_item) for s in ranking.order]
    names = dict.fromkeys(name for own in by_rank for name in price_of if name in own)
    cheapest = min((price_of[name] for name in names if price_of[name]), default=0)

    def price_axis(kind: str, source: str | None, price: float) -> Axis:
        others = np.multiply(price, PRICE_FACTORS) if price else np.multiply(cheapest, FREE_FACTORS)
        return _axis(kind, source, price, others.tolist())

    axes = [
        *(price_axis(SOURCE_PRICE, name, price_of[name]) for name in names),
        price_axis(ITEM_PRICE, None, prices.item_price),
    ]
    return [axis for axis in axes if len(axis.values) > 1]


def _axis(kind: str, source: str | None, now: float, others: Sequence[float]) -> Axis:
    values = sorted({float(now), *map(_as_shown, others)})
    return Axis(kind, source, tuple(values), values.index(now))


def _as_shown(amount: float) -> float:
    """A round figure, so that the amount on the page is the very one that was priced."""
    return float(f"{amount:.2g}")
