"""Placing a strategy that the learner was not trained on, by how good its labels are.

People's errors are mostly noise. A strategy for people is scored as a mix of the two sets of labels
that were trained on whose accuracies lie either side of its own.

A model's errors are systematic, and more of its labels do not average them away. Of what clean
labels teach beyond the floor, its labels teach only a share, the yield:

    alone = clean - (1 - yield) * (clean - floor) * (the model's share of the training set)

The yield has a prior from the model's accuracy, and is updated by training on its labels.

A corrector removes the bias but knows less than a person. It lies between the better of its two
sources alone and clean labels on every item, by how far its labels get from the learner's guesses:

    way = (its accuracy - the guesses') / (the merged labels' - the guesses')
    corrected = better + way ^ power * (clean - better)
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import log_ndtr

from labelplan._core.arrays import Floats
from labelplan._core.intervals import mirrored_normals
from labelplan._forecast.allocation import (
    Allocation,
    Constraints,
    Scoring,
    TrainingSet,
    spread_evenly,
)
from labelplan._forecast.evidence import MERGED, Evidence
from labelplan._forecast.labels import GUESS, LabelEvidence
from labelplan._forecast.posterior import DRAWS
from labelplan._forecast.priors import SourcePriors
from labelplan._forecast.rates import settings_by_name
from labelplan._forecast.signal import minority_items
from labelplan._replay.intervals import overlap_factor
from labelplan._strategies import Single, Strategy, key_on

MOST_MENDED = 0.5  # assumed: of the errors left in the pilot, by a corrector that learns more


@dataclass(frozen=True, eq=False)
class Placement:
    """Every method that returns an array gives the first `n_draws` posterior draws."""

    labels: LabelEvidence
    evidence: Evidence
    constraints: Constraints
    priors: SourcePriors
    curve: Scoring  # of random items
    n_draws: int

    def training_set(self, strategy: Strategy, allocation: Allocation) -> TrainingSet:
        accuracy = float(self._accuracy(strategy, allocation.setting)[0])
        return self._with_new(allocation.items * self.kept(strategy, allocation), accuracy)

    def learner_scores(self, strategy: Strategy, allocation: Allocation, picked: Scoring) -> Floats:
        """`picked` is the curve under the pick in force."""
        if strategy.trusted_model is not None:
            return self._with_a_model(strategy, allocation)
        training = self.training_set(strategy, allocation)
        new = 1 - self._pilot.sum() / max(training.items.sum(), 1e-9)
        lift = self._accuracy(strategy, allocation.setting) - self._draws(Single.name)
        own = self.priors.own_noise * self._standard(strategy.key)
        moved = max(new, 0) * (self.priors.score_per_accuracy * (lift - lift[0]) + own)
        return _within_bounds(picked(training) + moved)

    def label_scores(self, strategy: Strategy, allocation: Allocation, by_metric: bool) -> Floats:
        """The accuracy of the labels that it gives new items, or their score under the metric."""
        accuracy = self._accuracy(strategy, allocation.setting, by_metric)
        if strategy.checker is not None:  # the corrector goes on learning from its checks
            checks = float(allocation.checks.sum())
            learnt = self._clean(checks)[0] - self._clean(0)[0]
            growth = self.priors.corrector_growth * learnt * (1 - allocation.setting)
            accuracy = accuracy + min(growth, MOST_MENDED * max(1 - accuracy[0], 0))
            # It has the features and the checks, so it is no worse than the learner with those.
            checker = _alone_key(strategy.checker)
            guesses = self.curve(self._with_new(checks, self.labels.accuracy_of(checker)))[0]
            own = self._draws(checker, by_metric)[0]
            least = allocation.setting * own + (1 - allocation.setting) * guesses
            accuracy = accuracy + max(least - accuracy[0], 0) * (checks > 0)
        if strategy.trusted_model is not None:
            # No error among n items still leaves a rate that is exponential, with a mean of 1 / n.
            is_balanced = by_metric and self.evidence.balanced
            n = max(minority_items(self.evidence) if is_balanced else self.labels.items, 1)
            unseen = -log_ndtr(self._standard("unseen errors")) / n
            accuracy = np.minimum(accuracy, 1 - unseen * (1 - allocation.setting))
        return _within_bounds(accuracy)

    def guess_scores(self, learner: Floats) -> Floats:
        """The learner's scores on the pool, from those on new items."""
        return _within_bounds(learner + self.priors.guess_noise * self._standard(GUESS))

    def kept(self, strategy: Strategy, allocation: Allocation) -> float:
        measured = settings_by_name(strategy)
        kept = [self.evidence.rates[name].kept for name in measured]
        return float(np.interp(allocation.setting, list(measured.values()), kept))

    def _with_a_model(self, strategy: Strategy, allocation: Allocation) -> Floats:
        found = self._alone(_alone_key(strategy.trusted_model), allocation.items)
        if strategy.checker is not None:
            found = self._corrected(strategy, allocation, found)
        share = allocation.items / max(allocation.items + self._pilot.sum(), 1e-9)
        error = self.priors.own_noise * self._standard(strategy.key)
        error = error + self.priors.model_noise * self._standard(f"model {strategy.trusted_model}")
        return _within_bounds(found + share * error)

    def _alone(self, name: str, items: float) -> Floats:
        clean, floor = self._clean(items), self._floor
        share = items / max(items + self._pilot.sum(), 1e-9)
        lost = (1 - self._yield(name)) * np.maximum(clean - floor, 0) * share
        return _within_bounds(clean - lost)

    def _corrected(self, strategy: Strategy, allocation: Allocation, alone: Floats) -> Floats:
        checks = float(allocation.checks.sum())
        checker = self.labels.accuracy_of(_alone_key(strategy.checker))
        people = self.curve(self._with_new(checks, checker))
        guess = self.labels.accuracy_of(GUESS)
        top = self.labels.accuracy_of(MERGED)
        accuracy = self._accuracy(strategy, allocation.setting)
        way = np.clip((accuracy - guess) / max(top - guess, 0.02), 0, 1) ** self.priors.way_power
        # Each source is weighed by its record, so neither can drag it below the pilot alone.
        better = np.maximum.reduce([people, alone, self._clean(0)])
        corrected: Floats = better + way * (self._clean(allocation.items) - better)
        return corrected

    def _yield(self, name: str) -> Floats:
        """A normal prior, updated by the gap measured in the pilot."""
        chance, top = 1 / self.labels.n_classes, self.labels.accuracy_of(MERGED)
        skill = np.clip((self.labels.accuracy_of(name) - chance) / max(top - chance, 0.02), 0, 1)
        prior = skill**self.priors.yield_power
        spread = self.priors.yield_spread * np.sqrt(1.05 - skill)
        clean, evidence = self.labels.trained[MERGED], self.evidence
        gaps, learnt = clean - self.labels.trained[name], max(clean.mean() - self._floor, 1e-3)
        noise = gaps.var(ddof=1) * overlap_factor(len(gaps), evidence.test_share) / learnt**2
        weight = spread**2 / (spread**2 + noise + self.priors.yield_drift**2)
        mean = prior + weight * (1 - gaps.mean() / learnt - prior)
        draws: Floats = mean + spread * np.sqrt(1 - weight) * self._standard(name)
        return np.minimum(draws, self.priors.most_yield)

    def _clean(self, items: float) -> Floats:
        return self.curve(self._with_new(items, self.labels.accuracy_of(MERGED)))

    def _with_new(self, items: float, accuracy: float) -> TrainingSet:
        """The pilot and new items whose labels are this accurate."""
        evidence, pilot = self.evidence, self._pilot
        new = spread_evenly(items, np.broadcast_to(self.constraints.pool, pilot.shape))
        lift = accuracy - self.labels.accuracy_of(Single.name)
        names = sorted(evidence.names, key=evidence.lift)
        lifts = [evidence.lift(name) for name in names]
        # Labels worse than any that were trained on carry on down the same line.
        weights = _weights(lift, lifts)
        if lift < lifts[0] < 0:
            weights[0] = lift / lifts[0]
        like = {name: weight * new for name, weight in zip(names, weights, strict=True) if weight}
        return TrainingSet(pilot + new, like | {MERGED: like.get(MERGED, 0) + pilot})

    def _accuracy(self, strategy: Strategy, setting: float, by_metric: bool = False) -> Floats:
        measured = settings_by_name(strategy)
        each = np.array([self._draws(name, by_metric) for name in measured])
        if strategy.checker is not None:
            each = self._steadied(each, self._draws(_alone_key(strategy.trusted_model), by_metric))
        draws: Floats = _weights(setting, list(measured.values())) @ each
        return draws

    def _steadied(self, each: Floats, alone: Floats) -> Floats:
        """Checks that are weighed by their record do no harm on average, whatever a fold shows."""
        gains = np.maximum.accumulate(np.maximum(each[:, 0] - alone[0], 0))
        falling = np.minimum.accumulate(np.maximum(each[::-1, 0] - alone[0], 0))[::-1]
        moved: Floats = each + (alone[0] + (gains + falling) / 2 - each[:, 0])[:, None]
        return moved

    def _draws(self, name: str, by_metric: bool = False) -> Floats:
        pool = max(self.constraints.pool_size, 1)
        draws = _label_draws(self.labels, by_metric, pool, self.priors)
        return draws[self.labels.names.index(name), : self.n_draws]

    def _standard(self, purpose: str) -> Floats:
        return _standard(purpose)[: self.n_draws]

    @cached_property
    def _pilot(self) -> Floats:
        return self.constraints.pilot_items(self.evidence)

    @cached_property
    def _floor(self) -> float:
        """A biased model can drag the learner below the best label-blind guess."""
        evidence = self.evidence
        return min(evidence.floor, 1 / self.labels.n_classes)


def _alone_key(source: int | None) -> str:
    assert source is not None
    return key_on(Single.name, [source])


def _weights(at: float, knots: list[float]) -> Floats:
    """Each knot's weight in a linear interpolation."""
    place = np.interp(at, knots, np.arange(len(knots)))
    weights: Floats = np.maximum(1 - np.abs(np.arange(len(knots)) - place), 0)
    return weights


@lru_cache(maxsize=8)
def _label_draws(
    labels: LabelEvidence, by_metric: bool, pool: float, priors: SourcePriors
) -> Floats:
    """As [name, draw]. A finite pool differs from the whole, as the pilot does."""
    mean, covariance = labels.accuracy, labels.covariance
    if by_metric:
        mean, covariance = labels.score, labels.score_covariance
    values, vectors = np.linalg.eigh(covariance * (1 + labels.items / pool))
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
    noise = np.array([_standard(f"accuracy of {name}") for name in labels.names])
    modelled = [getattr(labels.rates.get(n), "modelled_share", 0) for n in labels.names]
    unseen = np.outer(modelled, priors.modelled_noise * _standard("modelled"))
    draws: Floats = mean[:, None] + priors.accuracy_noise * root @ noise + unseen
    return draws


@lru_cache(maxsize=2048)
def _standard(purpose: str) -> Floats:
    """Draws that are the same whenever the purpose is."""
    return mirrored_normals(list(purpose.encode()), DRAWS + 1, 1)[:, 0]


def _within_bounds(draws: Floats) -> Floats:
    return np.clip(draws, 0, 1)
