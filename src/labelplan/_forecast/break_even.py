"""What would change the answer: the prices and accuracies at which another strategy wins."""

from dataclasses import replace

import numpy as np

from labelplan._annotators import adjudicate, draw_classes
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.prices import Prices
from labelplan._forecast.evidence import Evidence, PerItemRates
from labelplan._forecast.findings import BreakEven, WinnerMap
from labelplan._forecast.pricing import PricedForecast
from labelplan._strategies import Adjudicate, Offer, Single, Strategy

SIMULATED_ITEMS = 8000
SIMULATED_TASKS = 4
PRICE_RATIOS = np.concatenate([[0], np.geomspace(0.1, 40, 22)])  # to the label price
ACCURACY_STEPS = 15
REFINEMENTS = 5
PAIRS = (("item_price", "annotator_accuracy"), ("adjudication_price", "adjudicator_accuracy"))


class WhatIf:
    """The central forecast's winner, were a price or an accuracy different."""

    def __init__(self, forecast: PricedForecast, budget: float) -> None:
        self.forecast = replace(forecast, posterior=forecast.posterior.central())
        self.budget = budget
        evidence, prices = forecast.posterior.evidence, forecast.constraints.prices
        self.current = {
            "item_price": prices.item_price,
            "adjudication_price": prices.adjudication_price,
            "annotator_accuracy": evidence.mean_rates("single").accuracy,
            "adjudicator_accuracy": evidence.adjudicator_accuracy,
        }
        self.chance = evidence.chance
        fixed = [s for s in forecast.strategies if not s.rechecks]
        self.simulated = {s.name: s for s in (Single(), Adjudicate(), *fixed)}
        self.baseline = self._simulate(self.current)

    def maps(self) -> tuple[WinnerMap, ...]:
        maps = []
        for price, accuracy in self._pairs():
            prices, accuracies = self._values(price), self._values(accuracy)
            rows = [self._changed(self.forecast, accuracy, value) for value in accuracies]
            winners = tuple(
                tuple(self._winner(row, price, value) for value in prices) for row in rows
            )
            now = self.current[price], self.current[accuracy]
            maps.append(WinnerMap(price, accuracy, *now, prices, accuracies, winners))
        return tuple(maps)

    def flips(self) -> tuple[BreakEven, ...]:
        found = []
        for factor in (factor for pair in self._pairs() for factor in pair):
            now, values = self.current[factor], self._values(factor)
            for side in [v for v in values if v < now][::-1], [v for v in values if v > now]:
                found.append(self._first_flip(factor, side))
        return tuple(flip for flip in found if flip)

    def _first_flip(self, factor: str, values: list[float]) -> BreakEven | None:
        same, winner = self.current[factor], self.forecast.rank(self.budget).winner.name
        for value in values:
            if self._winner(self.forecast, factor, value) != winner:
                for _ in range(REFINEMENTS):
                    middle = (same + value) / 2
                    holds = self._winner(self.forecast, factor, middle) == winner
                    same, value = (middle, value) if holds else (same, middle)
                rival = self._winner(self.forecast, factor, value)
                return BreakEven(factor, self.current[factor], value, rival)
            same = value
        return None

    def _pairs(self) -> tuple[tuple[str, str], ...]:
        adjudicates = any(s.on_dispute == "adjudicate" for s in self.forecast.strategies)
        return PAIRS if adjudicates else PAIRS[:1]

    def _values(self, factor: str) -> tuple[float, ...]:
        if factor.endswith("price"):
            values = PRICE_RATIOS * self.forecast.constraints.prices.label_price
        else:
            least = min(self.chance + 0.2 * (1 - self.chance), 0.99)
            values = np.linspace(
                least if factor == "annotator_accuracy" else 0.4, 1, ACCURACY_STEPS
            )
        return tuple(np.union1d(values, [self.current[factor]]).tolist())

    def _winner(self, forecast: PricedForecast, factor: str, value: float) -> str:
        return self._changed(forecast, factor, value).rank(self.budget).winner.name

    def _changed(self, forecast: PricedForecast, factor: str, value: float) -> PricedForecast:
        if value == self.current[factor]:
            return forecast
        if factor.endswith("price"):
            prices = replace(forecast.constraints.prices, **{factor: value})
            return replace(forecast, constraints=replace(forecast.constraints, prices=prices))
        posterior, values = forecast.posterior, {**self.current, factor: value}
        evidence = self._rescaled(posterior.evidence, self._simulate(values))
        # A model learns in proportion to how far its labels are above chance.
        now, then = (v["annotator_accuracy"] - self.chance for v in (self.current, values))
        pace, extrapolation = np.clip(then / max(now, 0.05), 0.2, 2), posterior.curve.extrapolation
        extrapolation = replace(
            extrapolation, rate=pace * extrapolation.rate, lasting=pace * extrapolation.lasting
        )
        curve = replace(posterior.curve, extrapolation=extrapolation)
        return replace(forecast, posterior=replace(posterior, evidence=evidence, curve=curve))

    def _rescaled(self, evidence: Evidence, simulated: dict[str, Floats]) -> Evidence:
        """The pilot's yields, with what disputes add to each scaled as it is in simulation."""
        rates = evidence.rates.copy()
        for strategy in (*self.forecast.strategies, Adjudicate()):
            like = "adjudicate" if strategy.rechecks else strategy.name
            now, then = self.baseline[like], simulated[like]
            n = evidence.names.index(strategy.name)
            calm = evidence.rates[:, 0].copy()  # its yield if annotators never disagreed
            calm[:, 0] = evidence.rates[:, n, 0] if strategy.rechecks else strategy.first_labels
            scalable = np.abs(now) > 1e-3
            scaled = (evidence.rates[:, n] - calm) * then / np.where(scalable, now, 1)
            rates[:, n] = calm + np.where(scalable, scaled, then)
        rates[:, :, 1:3] = rates[:, :, 1:3].clip(0, 1)
        return replace(evidence, rates=rates)

    def _simulate(self, values: dict[str, float]) -> dict[str, Floats]:
        """What disputes add to each strategy's yield, among modelled annotators."""
        models = self.forecast.posterior.evidence.annotators
        models = models[:: len(models) // SIMULATED_TASKS + 1]
        rng, depth = np.random.default_rng(0), max(s.most_labels for s in self.simulated.values())
        size, now = SIMULATED_ITEMS // len(models), self.current["annotator_accuracy"]
        truths, votes = [], []
        for model in models:
            errors = (1 - model.accuracy) * (1 - values["annotator_accuracy"]) / max(1 - now, 1e-3)
            accuracy = (
                1 - errors if len(models) > 1 and now < 0.99 else values["annotator_accuracy"]
            )
            changed = model.with_accuracy(max(accuracy, 0.05))
            truths.append(draw_classes(np.tile(model.class_shares, (size, 1)), rng))
            votes.append(changed.complete(np.full((size, depth), NO_LABEL), truths[-1], rng))
        truth, cast = np.concatenate(truths), np.concatenate(votes)
        luck = rng.random(cast.shape)
        verdicts = adjudicate(truth, cast, values["adjudicator_accuracy"], rng)
        offer = Offer(cast, cast * 0, verdicts, luck)
        return {name: _added_yield(s, offer, truth) for name, s in self.simulated.items()}


def _added_yield(strategy: Strategy, offer: Offer, truth: Ints) -> Floats:
    ledger = strategy.buy(offer, Prices())
    kept = ledger.label != NO_LABEL
    accuracy = np.sum(ledger.label == truth) / max(kept.sum(), 1)
    added = PerItemRates(
        labels=ledger.labels.mean() - strategy.first_labels,
        adjudications=ledger.adjudications.mean(),
        kept=kept.mean() - 1,
        accuracy=accuracy - np.mean(offer.votes[:, 0] == truth),
        replayed_accuracy=0,
        modelled_share=0,
    )
    return np.array(added)
