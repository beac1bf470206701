"""What would change the answer: the prices and accuracies at which another strategy wins."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from labelplan._annotators import ErrorModel
from labelplan._core.arrays import Floats
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._forecast.findings import ITEM_PRICE, SOURCE_PRICE, BreakEven, WinnerMap
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.rates import PerItemRates, mean_rates, simulated_rates
from labelplan._strategies import Adjudicate, Single, adjudicates

SIMULATED_TASKS = 4
PRICE_RATIOS = np.concatenate([[0], np.geomspace(0.1, 40, 22)])  # to the label price
OWN_PRICE_RATIOS = 2.0 ** np.arange(-5, 6)  # for a named source
ACCURACY_STEPS = 15
SIMULATED_STEPS = {"annotator_accuracy": 6, "adjudicator_accuracy": 2}  # the second is linear
STRIDE = 6  # prices, between those at which a map is first worked out
REFINEMENTS = 5
PAIRS = (("item_price", "annotator_accuracy"), ("adjudication_price", "adjudicator_accuracy"))


class WhatIf:
    """The central forecast's winner, were a price or an accuracy different.

    Each strategy spends all that it can, as a search for where to stop would be too slow here.
    """

    def __init__(self, forecast: Forecast, budget: float, knows_accuracy: bool) -> None:
        self.knows_accuracy = knows_accuracy
        self.forecast = replace(forecast.central, spends_all=True)
        self.budget = budget
        evidence, prices = forecast.posterior.evidence, forecast.constraints.prices
        stated = evidence.adjudicator_accuracy
        self.is_like_the_others = stated is None
        self.current = {
            "item_price": prices.item_price,
            "adjudication_price": prices.sources[ADJUDICATOR].price,
            "annotator_accuracy": evidence.rates[Single.name].accuracy,
            "adjudicator_accuracy": _on_disputes(evidence.annotators) if stated is None else stated,
        }
        asked = sorted({source for own in forecast.strategies for source in own.most_per_item})
        # Only ratios of prices change a winner, so a lone source's own price is not tried.
        self.sources = {
            f"{source} {SOURCE_PRICE}": source for source in asked if source > ADJUDICATOR
        }
        self.current |= {name: prices.sources[s].price for name, s in self.sources.items()}
        self.chance = evidence.chance
        self._simulated: dict[tuple[str, float], dict[str, PerItemRates]] = {}

    def maps(self) -> tuple[WinnerMap, ...]:
        maps = []
        for price, accuracy in self._pairs() if self.knows_accuracy else ():
            prices, accuracies = self._values(price), self._values(accuracy)
            rows = [self._changed(self.forecast, accuracy, value) for value in accuracies]
            winners = tuple(_in_runs(partial(self._winner, row, price), prices) for row in rows)
            now = self.current[price], self.current[accuracy]
            maps.append(WinnerMap(price, accuracy, *now, prices, accuracies, winners))
        return tuple(maps)

    def flips(self) -> tuple[BreakEven, ...]:
        found = []
        pairs = [pair if self.knows_accuracy else pair[:1] for pair in self._pairs()]
        for factor in (*(factor for pair in pairs for factor in pair), *self.sources):
            now, values = self.current[factor], self._values(factor)
            for side in [v for v in values if v < now][::-1], [v for v in values if v > now]:
                found.append(self._first_flip(factor, side))
        return tuple(flip for flip in found if flip)

    def _first_flip(self, factor: str, values: list[float]) -> BreakEven | None:
        same, winner = self.current[factor], self.forecast.winner(self.budget).name
        for value in values:
            if self._winner(self.forecast, factor, value) != winner:
                for _ in range(REFINEMENTS):
                    middle = (same + value) / 2
                    holds = self._winner(self.forecast, factor, middle) == winner
                    same, value = (middle, value) if holds else (same, middle)
                rival = self._winner(self.forecast, factor, value)
                if factor not in self.sources:
                    return BreakEven(factor, self.current[factor], value, rival)
                source = self.forecast.constraints.prices.sources[self.sources[factor]]
                return BreakEven(SOURCE_PRICE, source.price, value, rival, source.name)
            same = value
        return None

    def _pairs(self) -> tuple[tuple[str, str], ...]:
        return PAIRS if any(map(adjudicates, self.forecast.strategies)) else PAIRS[:1]

    def _values(self, factor: str) -> tuple[float, ...]:
        if factor in self.sources and self.current[factor]:
            values = OWN_PRICE_RATIOS * self.current[factor]
        elif factor.endswith("price"):
            values = PRICE_RATIOS * self.forecast.constraints.prices.sources[ANNOTATORS].price
        else:
            least = min(self.chance + 0.2 * (1 - self.chance), 0.99)
            values = np.linspace(
                least if factor == "annotator_accuracy" else 0.4, 1, ACCURACY_STEPS
            )
        return tuple(np.union1d(values, [self.current[factor]]).tolist())

    def _winner(self, forecast: Forecast, factor: str, value: float) -> str:
        return self._changed(forecast, factor, value).winner(self.budget).name

    def _changed(self, forecast: Forecast, factor: str, value: float) -> Forecast:
        if value == self.current[factor]:
            return forecast
        prices = forecast.constraints.prices
        if factor == ITEM_PRICE:
            return forecast.at_prices(replace(prices, item_price=value))
        if factor.endswith("price"):
            return forecast.at_prices(
                prices.with_price(self.sources.get(factor, ADJUDICATOR), value)
            )
        posterior, values = forecast.posterior, {**self.current, factor: value}
        rates = self._rescaled(posterior.evidence.rates, factor, value)
        # A model learns in proportion to how far its labels are above chance.
        now, then = (v["annotator_accuracy"] - self.chance for v in (self.current, values))
        posterior = posterior.at_pace(float(np.clip(then / max(now, 0.05), 0.2, 2)))
        evidence = replace(posterior.evidence, rates=rates)
        return replace(forecast, posterior=replace(posterior, evidence=evidence))

    def _rescaled(
        self, measured: Mapping[str, PerItemRates], factor: str, value: float
    ) -> dict[str, PerItemRates]:
        """The pilot's rates, with what annotators' errors add to each scaled as in simulation."""
        rates, single = dict(measured), measured[Single.name].accuracy
        simulated, as_now = (self._between(factor, own) for own in (value, self.current[factor]))
        without_errors = self._between("annotator_accuracy", 1.0)
        for name in simulated:
            own, calm = measured[name], without_errors[name]
            now, then = as_now[name], simulated[name]
            lift_now = now.accuracy - as_now[Single.name].accuracy
            lift_then = then.accuracy - simulated[Single.name].accuracy
            rates[name] = replace(
                own,
                answers=_scaled(own.answers, calm.answers, now.answers, then.answers).clip(0),
                kept=float(_scaled(own.kept, calm.kept, now.kept, then.kept).clip(0, 1)),
                accuracy=single + float(_scaled(own.accuracy - single, 0, lift_now, lift_then)),
            )
        return rates

    def _between(self, factor: str, value: float) -> dict[str, PerItemRates]:
        """Rates change smoothly with an accuracy, so they are simulated at only a few."""
        tried = self._values(factor)
        knots = np.union1d(np.linspace(tried[0], 1, SIMULATED_STEPS[factor]), self.current[factor])
        below = min(int(knots.searchsorted(value, "right")) - 1, len(knots) - 2)
        for knot in knots[below : below + 2]:
            if (factor, knot) not in self._simulated:
                self._simulated[factor, knot] = self._simulate({**self.current, factor: knot})
        low, high = (self._simulated[factor, knot] for knot in knots[below : below + 2])
        part = (value - knots[below]) / (knots[below + 1] - knots[below])
        return {name: mean_rates([low[name], high[name]], [1 - part, part]) for name in low}

    def _simulate(self, values: dict[str, float]) -> dict[str, PerItemRates]:
        models = self.forecast.posterior.evidence.annotators
        models = models[:: len(models) // SIMULATED_TASKS + 1]
        now, then = self.current["annotator_accuracy"], values["annotator_accuracy"]
        accuracies = [then] * len(models)
        if len(models) > 1 and now < 0.99:  # hard tasks stay harder than easy ones
            accuracies = [1 - (1 - model.accuracy) * (1 - then) / (1 - now) for model in models]
        changed = [m.with_accuracy(max(a, 0.05)) for m, a in zip(models, accuracies, strict=True)]
        strategies = {s.key: s for s in (Single(), Adjudicate(), *self.forecast.strategies)}
        verdicts = values["adjudicator_accuracy"]
        if self.is_like_the_others and then != now:  # it changes with them
            verdicts = _on_disputes(changed)
        return simulated_rates(list(strategies.values()), changed, verdicts)


def _in_runs(winner: Callable[[float], str], values: Sequence[float]) -> tuple[str, ...]:
    """Winners lie in runs, so only the values between two that differ are searched."""
    found = {at: winner(values[at]) for at in {*range(0, len(values), STRIDE), len(values) - 1}}
    while gaps := [(a, b) for a, b in pairwise(sorted(found)) if b - a > 1]:
        for low, high in gaps:
            middle, is_run = (low + high) // 2, found[low] == found[high]
            found[middle] = found[low] if is_run else winner(values[middle])
    return tuple(found[at] for at in range(len(values)))


def _on_disputes(models: Sequence[ErrorModel]) -> float:
    return float(np.mean([model.accuracy_on_disputes for model in models] or 1))


def _scaled(
    measured: Floats | float, calm: Floats | float, now: Floats | float, then: Floats | float
) -> Floats:
    """A measured rate, had annotators another accuracy.

    Simulation gives the rate without errors (`calm`), at their accuracy (`now`) and at the other
    (`then`). What errors add to the measured rate grows in the same proportion.
    """
    shown = np.abs(now - calm) > 1e-3
    ratio = (then - calm) / np.where(shown, now - calm, 1)
    return np.where(shown, calm + (measured - calm) * ratio, then)
