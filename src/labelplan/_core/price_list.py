"""The price of each source's answer, and the one place where counts become money."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import regex

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.content import unpack
from labelplan._core.prices import Prices
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, Sources
from labelplan._kinds.tags import UNSPACED

PRICE_UNITS = PER_ITEM, PER_WORD = "item", "word"
_WORD = regex.compile(rf"(?V1)[{UNSPACED}]\p{{M}}*|[^\s{UNSPACED}]+")


def count_words(content: str) -> int:
    """At least one. In a script without spaces, each letter counts, as translators count them."""
    return max(sum(len(_WORD.findall(text)) for text in unpack(content).values()), 1)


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

    def pooled(self, sources: Sources) -> Self:
        """Work that names no source, such as a test set, is priced as the people on offer are."""
        people = [self.sources[source].price for source in sources.people]
        verdict = self.sources[ADJUDICATOR].price if sources.has_adjudicator else max(people)
        return self.with_price(ANNOTATORS, min(people)).with_price(ADJUDICATOR, verdict)

    def shown(self) -> Prices:
        """As a result holds them."""
        return Prices(
            label_price=self.sources[ANNOTATORS].price,
            adjudication_price=self.sources[ADJUDICATOR].price,
            item_price=self.item_price,
            setup_cost=self.setup_cost,
        )

    def by_name(self, sources: Sources) -> dict[str, float]:
        names = {own.name for own in sources.named}
        return {own.name: own.price for own in self.sources if own.name in names}


def price_list(
    prices: Prices, sources: Sources | None = None, named: Mapping[str, float] | None = None
) -> PriceList:
    """`named` has the price of each source that has one of its own."""
    sources, named = sources or Sources(), named or {}
    each = [
        LabelSource(own.name, float(named.get(own.name, prices.label_price)))
        for own in sources.members
    ]
    found = PriceList(tuple(each), prices.item_price, prices.setup_cost)
    return found.with_price(ADJUDICATOR, prices.adjudication_price).pooled(sources)
