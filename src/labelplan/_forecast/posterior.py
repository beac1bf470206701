"""The forecast score of any training set, as joint draws, so that gaps between them are paired.

For a task with d doublings of the pilot's training items, labelled by one strategy,

    strength = pilot(d) + gained(d) + lift * (gain * fade^d + growth * gained(d))
               + (the largest lift * its gain) * (1 - fade^d) + error
    score    = the score at that strength, bent to stay under the ceiling

where
    pilot   is single's strength as measured, level from d = 0 on, and gained its rise (curve.py);
    lift    is how much more often the strategy's labels are right than single's;
    gain    is the strength that a unit of lift is worth, and fade its decline (see below);
    growth  is gain_growth * rarity: on sparse features, better labels matter more with time;
    error   is what the model leaves unexplained: own_noise, and modelled_noise.

Labels of several kinds add their terms in proportion to their items. priors.py holds the priors.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.intervals import mirrored_normals
from labelplan._forecast.allocation import TrainingSet
from labelplan._forecast.curve import (
    CURVE_NOISES,
    DOUBLINGS,
    Curve,
    covariance_of_mean,
    fit_curve,
    trial_strengths,
)
from labelplan._forecast.evidence import MERGED, PROBE, Evidence
from labelplan._forecast.priors import PRIORS, Priors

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
        scores: Floats = self.curve.under_ceiling(self.curve.scale.score_of(value)).mean(axis=1)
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


# What better labels are worth: each strategy's lead over single on as many training items.
#
# The lead is the strategy's lift in label accuracy times a gain. Gains have a prior that comes from
# the probe, which measures the harm of random noise, and are updated with the leads measured in the
# pilot (a linear Gaussian model: Rasmussen and Williams 2006, section 2.2). A strategy whose
# answers were modelled shows little or no lead in the pilot, so its gain stays near the prior, and
# uncertain.

TOP = DOUBLINGS >= -1.5  # the sizes at which leads are measured
NEAR = DOUBLINGS >= -2  # and those that show their trend
LEAST_LIFT = 0.002
MOST_RARITY = 5  # about that of the rarest class in the back-test


def fit_gains(evidence: Evidence, priors: Priors, noise: Floats) -> Floats:
    """Gains as [draw, name], from standard normal `noise` of that shape."""
    rates = [evidence.rates[name] for name in evidence.names]
    kept = np.array([own.kept for own in rates])
    shown = np.array([own.replayed_accuracy - rates[0].replayed_accuracy for own in rates])
    leads = _leads(trial_strengths(evidence), kept)

    probe = evidence.names.index(PROBE)
    probe_gain = max(leads[:, probe].mean() / min(shown[probe], -0.01), 0.0)
    shown[probe] = 0  # so that it informs the others through the prior alone
    scale = max(probe_gain, priors.least_gain_scale)
    own_spread = np.where(kept < 1, priors.discard_spread, priors.own_spread)
    share = priors.of(evidence.features).gain_share
    prior = share * probe_gain * teaching_shares(evidence, priors)
    covariance = scale**2 * (priors.common_spread**2 + np.diag(own_spread**2))
    lifts = np.abs([evidence.lift(name) for name in evidence.names])
    covariance += np.diag((priors.of(evidence.features).own_lead / lifts.clip(LEAST_LIFT)) ** 2)

    seen = np.flatnonzero(np.abs(shown) > 1e-4)
    if len(seen):
        # The floor keeps two strategies that bought the same labels from counting as exact.
        error = priors.lead_variance * covariance_of_mean(leads[:, seen], evidence)
        error = error + np.diag(0.1 * np.diag(error) + 1e-8)
        cross = covariance[:, seen] * shown[seen]
        weights = np.linalg.solve(shown[seen, None] * cross[seen] + error, cross.T).T
        prior = prior + weights @ (leads[:, seen].mean(axis=0) - (shown * prior)[seen])
        covariance = covariance - weights @ cross.T
    root = np.linalg.cholesky(covariance + 1e-10 * np.eye(len(prior)))
    gains: Floats = prior + priors.gain_noise * noise @ root.T
    return gains


def fit_fade(evidence: Evidence, priors: Priors, noise: Floats) -> Floats:
    """The share of a gain that a doubling leaves: the prior, moved by the trend in the pilot."""
    own = priors.of(evidence.features)
    fade, spread = own.fade, own.fade_noise
    values = trial_strengths(evidence)[:, :, NEAR]
    leads = values[:, evidence.names.index(MERGED)] - values[:, 0]
    trends = np.polyfit(DOUBLINGS[NEAR], leads.T, 1)[0]  # about lead * (fade - 1)
    lead, variance = max(leads.mean(), 0), covariance_of_mean(trends, evidence).item() + 1e-12
    weight = lead * spread**2 / ((lead * spread) ** 2 + variance)
    fade += priors.trend_trust * weight * (trends.mean() - lead * (fade - 1))
    draws: Floats = np.clip(min(fade, 1) + spread * noise, 0.5, 1)
    return draws


def teaching_shares(evidence: Evidence, priors: Priors) -> Floats:
    drops_items = [evidence.rates[name].kept < 1 for name in evidence.names]
    return np.where(drops_items, priors.discard_share, 1.0)


def rarity(evidence: Evidence) -> float:
    """How many times more a lift counts than between two equal classes, where classes are weighed.

    With a rare class, a few wrong labels are a large share of its examples. As in Cohen's kappa,
    errors are set against how often two random labels would differ.
    """
    if not evidence.balanced:
        return 1.0
    differ = np.mean([1 - model.class_shares @ model.class_shares for model in evidence.annotators])
    return float(np.clip(0.5 / max(float(differ), 1e-9), 1, MOST_RARITY))


def _leads(values: Floats, kept: Floats) -> Floats:
    """Each name's strength less single's on as many training items, as [trial, name]."""
    places = DOUBLINGS[TOP] + np.log2(np.maximum(kept, 1e-3))[:, None]
    basis = np.array([np.interp(places, DOUBLINGS, unit) for unit in np.eye(len(DOUBLINGS))])
    leads: Floats = values[:, :, TOP].mean(axis=2) - values[:, 0] @ basis.mean(axis=2)
    return leads
