"""Who can be asked for a label, and the one place where counts become money."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.prices import Prices

# The two sources that every price list starts with.
ANNOTATORS = 0
ADJUDICATOR = 1  # whose answer, a verdict, is as good as gold
PEOPLE = "people"


@dataclass(frozen=True)
class LabelSource:
    """Annotators who are bought at one price."""

    name: str
    price: float


@dataclass(frozen=True)
class PriceList:
    """What a new item costs, and an answer from each source."""

    sources: tuple[LabelSource, ...]
    item_price: float = 0.0
    setup_cost: float = 0.0

    @cached_property
    def answer_prices(self) -> Floats:
        return np.array([source.price for source in self.sources])

    def counts(self, by_source: Mapping[int, float]) -> Floats:
        return np.array([by_source.get(source, 0.0) for source in range(len(self.sources))])

    def with_price(self, source: int, price: float) -> Self:
        sources = list(self.sources)
        sources[source] = replace(sources[source], price=price)
        return replace(self, sources=tuple(sources))

    def cost(self, items: float | Floats | Bools, answers: Floats | Ints) -> Floats:
        """The cost of new `items` and of `answers[..., source]`. Both may be expected counts."""
        return np.asarray(items * self.item_price + answers @ self.answer_prices)


@dataclass(frozen=True, kw_only=True)
class NamedPrices(Prices):
    """The user's prices, with those of any named sources."""

    named: tuple[LabelSource, ...] = ()


def price_list(prices: Prices) -> PriceList:
    sources = (
        LabelSource(PEOPLE, prices.label_price),
        LabelSource("adjudicator", prices.adjudication_price),
        *(prices.named if isinstance(prices, NamedPrices) else ()),
    )
    return PriceList(sources, prices.item_price, prices.setup_cost)


def pooled_prices(people: Sequence[float], adjudicator: float | None) -> tuple[float, float]:
    """The prices of a label and of a verdict in work that names no source, such as a test set."""
    return min(people), max(people) if adjudicator is None else adjudicator
