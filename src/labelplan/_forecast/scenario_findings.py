"""The recommendation at other budgets and prices. Field names are JSON keys."""

from dataclasses import dataclass

BUDGET, SOURCE_PRICE, ITEM_PRICE = "budget", "source_price", "item_price"


@dataclass(frozen=True)
class Axis:
    kind: str  # one of the three above
    source: str | None
    values: tuple[float, ...]  # rising
    current: int  # the index of the plan's own value


@dataclass(frozen=True)
class Scenario:
    """The best strategy at some settings, with the same fields as in a plan."""

    budget: float
    strategy: str
    action: str
    items: int
    labels: int
    rechecks: int
    adjudications: int
    by_source: dict[str, int]
    cost: float
    score: float
    low: float
    high: float
    reach: float
    pool_is_limit: bool
    held_back: float = 0.0


@dataclass(frozen=True)
class Scenarios:
    axes: tuple[Axis, ...]
    outcomes: tuple[Scenario, ...]
    # An index into `outcomes` for each combination of values, with the last axis changing fastest.
    # None where the fixed costs take the whole budget.
    grid: tuple[int | None, ...]
