"""The forecast score of any training set, as joint draws, so that gaps between them are paired.

For a task with d doublings of the pilot's training items, labelled by one strategy,

    strength = pilot(d) + gained(d) + lift * (gain * fade^d + growth * gained(d))
               + (the largest lift * its gain) * (1 - fade^d) + error
    score    = 1.01 - exp(-strength), bent to stay under the ceiling

where
    pilot   is single's strength as measured, level from d = 0 on, and gained its rise (curve.py);
    lift    is how much more often the strategy's labels are right than single's;
    gain    is the strength that a unit of lift is worth, and fade its decline (gains.py);
    growth  is gain_growth * rarity: on sparse features, better labels matter more with time;
    error   is what the model leaves unexplained: own_noise, and modelled_noise.

Labels of several kinds add their terms in proportion to their items. priors.py holds every prior.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.intervals import mirrored_normals
from labelplan._forecast.curves.curve import CURVE_NOISES, Curve, fit_curve, score_of
from labelplan._forecast.curves.gains import fit_fade, fit_gains, rarity, teaching_shares
from labelplan._forecast.curves.priors import PRIORS, Priors
from labelplan._forecast.measure.evidence import Evidence
from labelplan._forecast.spending.training_set import TrainingSet

DRAWS = 1000


@dataclass(frozen=True, eq=False)
class ScorePosterior:
    """Draw 0 has no noise: it is the central forecast."""

    evidence: Evidence
    curve: Curve
    gains: Floats  # [draw, name]
    growth: Floats  # [draw, name] of the gain, for each unit of strength gained
    fade: Floats  # [draw, 1] the share of a gain that a doubling leaves
    model_error: Floats  # [draw, name] of strength, which the model leaves unexplained

    def scores(self, training: TrainingSet) -> Floats:
        """The mean score over tasks, for each draw."""
        items = np.maximum(training.items, 1e-3)
        doublings = np.log2(items / self.evidence.train_items)
        gained, progress = self.curve.gained(doublings), self.curve.progress(doublings)
        left = self.fade ** np.maximum(doublings, 0)
        # What fades is single's handicap: it catches up with the cleanest labels.
        clean = max(self._lifts, key=self._lifts.__getitem__)
        handicap = self._lifts[clean] * self.gains[:, [self.evidence.names.index(clean)]].clip(0)
        value = self.curve.inside(doublings) + gained + handicap * (1 - left)
        for name, count in training.like.items():
            n = [self.evidence.names.index(name)]
            gain = self.gains[:, n] * progress * left + self.growth[:, n] * gained
            value = value + count / items * (self._lifts[name] * gain + self.model_error[:, n])
        scores: Floats = self.curve.under_ceiling(score_of(value)).mean(axis=1)
        return scores

    def at_pace(self, pace: float) -> Self:
        """The same forecast for a learner that gains `pace` times as fast beyond the pilot."""
        return replace(self, curve=replace(self.curve, rate=pace * self.curve.rate))

    @cached_property
    def central(self) -> Self:
        """The central forecast alone, which is quick enough to sweep."""
        drawn = "separation", "shift", "rate", "retention", "lag"
        curve = replace(self.curve, **_first_draws(self.curve, *drawn))
        own = _first_draws(self, "gains", "growth", "fade", "model_error")
        return replace(self, curve=curve, **own)

    @cached_property
    def _lifts(self) -> dict[str, float]:
        return {name: self.evidence.lift(name) for name in self.evidence.names}


def _first_draws(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name)[:1] for name in names}


def fit_posterior(
    evidence: Evidence, priors: Priors = PRIORS, draws: int = DRAWS
) -> ScorePosterior:
    widths = [CURVE_NOISES, 1, 1, 1, len(evidence.names), len(evidence.names)]
    noise = mirrored_normals(0, draws + 1, sum(widths))
    for_curve, for_growth, for_fade, for_modelled, for_gains, for_own = np.hsplit(
        noise, np.cumsum(widths[:-1])
    )
    gains = fit_gains(evidence, priors, for_gains)
    growth = priors.of(evidence.features).gain_growth + priors.growth_noise * for_growth
    modelled = np.array([evidence.rates[name].modelled_share for name in evidence.names])
    return ScorePosterior(
        evidence=evidence,
        curve=fit_curve(evidence, priors, for_curve),
        gains=gains,
        fade=fit_fade(evidence, priors, for_fade),
        growth=growth * teaching_shares(evidence, priors) * rarity(evidence),
        model_error=priors.modelled_noise * modelled * for_modelled + priors.own_noise * for_own,
    )
