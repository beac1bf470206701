"""What `next` buys. Field names are JSON keys."""

from dataclasses import dataclass, field

from labelplan._core.basis import Basis
from labelplan._core.prices import Prices


@dataclass(frozen=True)
class BatchFindings:
    strategy: str
    budget: float
    cost: float  # of this batch, with any set-up
    reserve: float  # held back for the disputes and re-checks that it will lead to
    new_items: int
    labels: int  # on the new items
    rechecks: int
    adjudications: int
    workload: dict[str, int]  # rows for each person
    prices: Prices
    basis: Basis
    source_prices: dict[str, float] = field(default_factory=dict)
    done: bool = False  # the batch is empty, as nothing more is worth buying
    by_source: dict[str, int] = field(default_factory=dict)  # rows
