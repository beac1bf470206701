"""The forecast where labels come from several sources, or are themselves the goal.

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

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._forecast.measure.evidence import MERGED
from labelplan._forecast.measure.rates import settings_by_name
from labelplan._forecast.picks.worth import at_random
from labelplan._forecast.sources.evidence import GUESS, SourceEvidence
from labelplan._forecast.sources.priors import SOURCE_PRIORS, SourcePriors
from labelplan._forecast.spending.allocation import Allocation
from labelplan._forecast.spending.pricing import PricedForecast
from labelplan._forecast.spending.training_set import TrainingSet, spread_evenly
from labelplan._replay.intervals import overlap_factor
from labelplan._strategies import Correct, ModelAlone, Single, Strategy, is_cast


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceForecast(PricedForecast):
    sources: SourceEvidence
    for_labels: bool  # whether to score the labels delivered for the pool, and not the learner
    priors: SourcePriors = SOURCE_PRIORS
    _noise: dict[str, Floats] = field(default_factory=dict)

    def _scores(self, strategy: Strategy, allocation: Allocation) -> Floats:
        own = self._at_random if isinstance(strategy, ModelAlone | Correct) else self
        learner = own.learner_scores(strategy, allocation)
        if not self.for_labels:
            return learner
        # The learner guesses the items that get no label.
        pool = max(float(np.sum(self.constraints.pool)), 1)
        share = allocation.items * self._kept(strategy, allocation) / pool
        guesses = _within_bounds(learner + self.priors.guess_noise * self._standard(GUESS))
        return share * self.label_scores(strategy, allocation) + (1 - share) * guesses

    def budget_for(self, strategy: Strategy, items: float) -> float:
        """Never less than a person would take, as a model may cost nothing."""
        if self.for_labels:
            items = max(items, float(np.sum(self.constraints.pool)))
        return max(super().budget_for(strategy, items), super().budget_for(Single(), items))

    def learner_scores(self, strategy: Strategy, allocation: Allocation) -> Floats:
        if isinstance(strategy, ModelAlone | Correct):
            return self._with_a_model(strategy, allocation)
        training = self._training_set(strategy, allocation)
        if not is_cast(strategy):
            return self.posterior.scores(training)
        new = 1 - self._pilot.sum() / max(training.items.sum(), 1e-9)
        error = self._accuracy(strategy, allocation.setting)
        error = (error - self._draws(Single.name)) - (error[0] - self._draws(Single.name)[0])
        own = self.priors.own_noise * self._standard(strategy.name)
        moved = max(new, 0) * (self.priors.score_per_accuracy * error + own)
        return _within_bounds(self.posterior.scores(training) + moved)

    def label_scores(self, strategy: Strategy, allocation: Allocation) -> Floats:
        """The accuracy of the labels that it gives new items."""
        accuracy = self._accuracy(strategy, allocation.setting)
        if isinstance(strategy, Correct):  # the corrector goes on learning from its checks
            checks = float(allocation.checks.sum())
            learnt = self._clean(checks)[0] - self._clean(0)[0]
            accuracy = accuracy + self.priors.corrector_growth * learnt * (1 - allocation.setting)
        return _within_bounds(accuracy)

    def _with_a_model(self, strategy: ModelAlone | Correct, allocation: Allocation) -> Floats:
        if isinstance(strategy, Correct):
            found = self._corrected(strategy, allocation)
        else:
            found = self._alone(strategy.name, allocation.items)
        share = allocation.items / max(allocation.items + self._pilot.sum(), 1e-9)
        error = self.priors.own_noise * self._standard(strategy.name)
        error = error + self.priors.model_noise * self._standard(f"model {strategy.model}")
        return _within_bounds(found + share * error)

    def _alone(self, name: str, items: float) -> Floats:
        clean, floor = self._clean(items), self._floor
        share = items / max(items + self._pilot.sum(), 1e-9)
        lost = (1 - self._yield(name)) * np.maximum(clean - floor, 0) * share
        return _within_bounds(clean - lost)

    def _corrected(self, strategy: Correct, allocation: Allocation) -> Floats:
        checks = float(allocation.checks.sum())
        checker = self.sources.accuracy_of(strategy.checker)
        people = self.posterior.scores(self._with_new(checks, checker))
        guess = self.sources.accuracy_of(GUESS)
        top = self.sources.accuracy_of(MERGED)
        accuracy = self._accuracy(strategy, allocation.setting)
        way = np.clip((accuracy - guess) / max(top - guess, 0.02), 0, 1) ** self.priors.way_power
        # Each source is weighed by its record, so neither can drag it below the pilot alone.
        alone = self._alone(strategy.alone, allocation.items)
        better = np.maximum.reduce([people, alone, self._clean(0)])
        corrected: Floats = better + way * (self._clean(allocation.items) - better)
        return corrected

    def _yield(self, name: str) -> Floats:
        """A normal prior, updated by the gap measured in the pilot."""
        chance, top = 1 / self.sources.n_classes, self.sources.accuracy_of(MERGED)
        skill = np.clip((self.sources.accuracy_of(name) - chance) / max(top - chance, 0.02), 0, 1)
        prior = skill**self.priors.yield_power
        spread = self.priors.yield_spread * np.sqrt(1.05 - skill)
        clean, evidence = self.sources.trained[MERGED], self.posterior.evidence
        gaps, learnt = clean - self.sources.trained[name], max(clean.mean() - self._floor, 1e-3)
        noise = gaps.var(ddof=1) * overlap_factor(len(gaps), evidence.test_share) / learnt**2
        weight = spread**2 / (spread**2 + noise + self.priors.yield_drift**2)
        mean = prior + weight * (1 - gaps.mean() / learnt - prior)
        draws: Floats = mean + spread * np.sqrt(1 - weight) * self._standard(name)
        return np.minimum(draws, self.priors.most_yield)

    def _clean(self, items: float) -> Floats:
        return self.posterior.scores(self._with_new(items, self.sources.accuracy_of(MERGED)))

    def _training_set(self, strategy: Strategy, allocation: Allocation) -> TrainingSet:
        if not is_cast(strategy):  # the learner was trained on its own labels
            return super()._training_set(strategy, allocation)
        accuracy = float(self._accuracy(strategy, allocation.setting)[0])
        return self._with_new(allocation.items * self._kept(strategy, allocation), accuracy)

    def _with_new(self, items: float, accuracy: float) -> TrainingSet:
        """The pilot and new items whose labels are this accurate."""
        evidence, pilot = self.posterior.evidence, self._pilot
        new = spread_evenly(items, np.broadcast_to(self.constraints.pool, pilot.shape))
        lift = accuracy - self.sources.accuracy_of(Single.name)
        names = sorted(evidence.names, key=evidence.lift)
        lifts = [evidence.lift(name) for name in names]
        # Labels worse than any that were trained on carry on down the same line.
        weights = np.array([np.interp(lift, lifts, unit) for unit in np.eye(len(names))])
        if lift < lifts[0] < 0:
            weights[0] = lift / lifts[0]
        like = {name: weight * new for name, weight in zip(names, weights, strict=True) if weight}
        return TrainingSet(pilot + new, like | {MERGED: like.get(MERGED, 0) + pilot})

    def _kept(self, strategy: Strategy, allocation: Allocation) -> float:
        measured = settings_by_name(strategy)
        kept = [self.sources.rates[name].kept for name in measured]
        return float(np.interp(allocation.setting, list(measured.values()), kept))

    def _accuracy(self, strategy: Strategy, setting: float) -> Floats:
        measured = settings_by_name(strategy)
        each = np.array([self._draws(name) for name in measured])
        if isinstance(strategy, Correct):
            each = self._steadied(each, self._draws(strategy.alone))
        weights = [np.interp(setting, list(measured.values()), u) for u in np.eye(len(measured))]
        draws: Floats = np.array(weights) @ each
        return draws

    def _steadied(self, each: Floats, alone: Floats) -> Floats:
        """Checks that are weighed by their record do no harm on average, whatever a fold shows."""
        gains = np.maximum.accumulate(np.maximum(each[:, 0] - alone[0], 0))
        falling = np.minimum.accumulate(np.maximum(each[::-1, 0] - alone[0], 0))[::-1]
        moved: Floats = each + (alone[0] + (gains + falling) / 2 - each[:, 0])[:, None]
        return moved

    def _draws(self, name: str) -> Floats:
        return self._accuracy_draws[self.sources.names.index(name), : self._n_draws]

    @cached_property
    def _accuracy_draws(self) -> Floats:
        """As [name, draw]. A finite pool differs from the whole, as the pilot does."""
        sources, priors = self.sources, self.priors
        pool = max(float(np.sum(self.constraints.pool)), 1)
        values, vectors = np.linalg.eigh(sources.covariance * (1 + sources.items / pool))
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        noise = np.array([self._standard(f"accuracy of {name}") for name in sources.names])
        modelled = [getattr(sources.rates.get(n), "modelled_share", 0) for n in sources.names]
        unseen = np.outer(modelled, priors.modelled_noise * self._standard("modelled"))
        draws: Floats = sources.accuracy[:, None] + priors.accuracy_noise * root @ noise + unseen
        return draws

    def _standard(self, purpose: str) -> Floats:
        """Standard normal draws that are the same whenever the purpose is. The first is 0."""
        if purpose not in self._noise or len(self._noise[purpose]) < self._n_draws:
            half = np.random.default_rng(list(purpose.encode())).standard_normal(self._n_draws // 2)
            self._noise[purpose] = np.concatenate([[0], half, -half])
        return self._noise[purpose][: self._n_draws]

    @cached_property
    def _at_random(self) -> "SourceForecast":
        """A model labels every item that it can, so no pick applies to it."""
        return at_random(self)

    @cached_property
    def _n_draws(self) -> int:
        return len(self.posterior.scores(TrainingSet(self._pilot, {})))

    @cached_property
    def _pilot(self) -> Floats:
        items = self.posterior.evidence.pilot_items
        return items * float(not self.constraints.from_scratch)

    @cached_property
    def _floor(self) -> float:
        """A biased model can drag the learner below the best label-blind guess."""
        evidence = self.posterior.evidence
        return min(evidence.floor, 1 / self.sources.n_classes)


def _within_bounds(draws: Floats) -> Floats:
    return np.clip(draws, 0, 1)
