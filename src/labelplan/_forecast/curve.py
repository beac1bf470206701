"""The learning curve that all strategies share, as draws from its posterior.

Strength is -log(error), so equal steps remove equal shares of the errors, and no forecast passes
100%. A rate is the strength gained in one doubling of the training set.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from labelplan._core.arrays import Floats
from labelplan._forecast.evidence import MERGED, SIZES, Evidence
from labelplan._forecast.priors import Priors
from labelplan._replay.intervals import overlap_factor

ERROR_FLOOR = 0.01  # keeps a pilot without a single error finite
DOUBLINGS = np.log2(SIZES)
NEAR = DOUBLINGS >= -2  # the sizes that show the pilot's rate
TYPICAL_RATE, RATE_SPREAD = 0.07, 0.07  # a weak prior on the pilot's rate
MEMORY = 0.5  # the share of the pilot's rate that is left after a doubling
# Set by judgement: the text corpora at hand are all still rising, so a fit would never flatten.
SPARSE_RETENTION = 0.95
RETENTION_SPREAD = 0.05


def strength(score: Floats | float) -> Floats:
    value: Floats = -np.log(1 + ERROR_FLOOR - score)
    return value


def score_of(value: Floats) -> Floats:
    return np.clip(1 + ERROR_FLOOR - np.exp(-value), 0, 1)


def trial_strengths(evidence: Evidence) -> Floats:
    """Strength as [trial, name, size], linearised so that trials keep their mean and spread."""
    mean = evidence.scores.mean(axis=0)
    values: Floats = strength(mean) + (evidence.scores - mean) / (1 + ERROR_FLOOR - mean)
    return values


def covariance_of_mean(values: Floats, evidence: Evidence) -> Floats:
    """How far the mean of `values[trial, quantity]` may be from that of an endless pilot."""
    factor = overlap_factor(len(values), evidence.test_share)
    return np.atleast_2d(np.cov(values, rowvar=False)) * factor


@dataclass(frozen=True, eq=False)
class Extrapolation:
    """A rate that starts as the pilot's, moves to a lasting one, and fades."""

    rate: Floats
    lasting: Floats
    retention: Floats

    def after(self, doublings: Floats) -> Floats:
        """The integral of retention^d * (lasting + (rate - lasting) * MEMORY^d)."""
        reach = np.maximum(doublings, 0)
        slow, quick = (np.log(kept) for kept in (self.retention, self.retention * MEMORY))
        early = (self.rate - self.lasting) * np.expm1(quick * reach) / quick
        gained: Floats = self.lasting * np.expm1(slow * reach) / slow + early
        return gained


@dataclass(frozen=True, eq=False)
class Curve:
    """Single's strength. `shift` and the fields of `rise` have a row for each draw."""

    knots: Floats  # doublings, from no items up to the pilot's training set at 0
    measured: Floats  # strength at the knots
    measured_rate: float
    shift: Floats
    extrapolation: Extrapolation

    def inside(self, doublings: Floats) -> Floats:
        """Strength as [draw, task], up to the pilot's size and level from there."""
        tilt = (self.extrapolation.rate - self.measured_rate) * np.clip(
            doublings, DOUBLINGS[NEAR][0], 0
        )
        value: Floats = np.interp(doublings, self.knots, self.measured) + tilt + self.shift
        return value

    def progress(self, doublings: Floats) -> Floats:
        """How much of the way from guessing to the pilot's strength is covered, from 0 to 1."""
        covered = np.interp(doublings, self.knots, self.measured) - self.measured[0] + 1e-9
        share: Floats = covered / (self.measured[-1] - self.measured[0] + 1e-9)
        return share


def fit_curve(evidence: Evidence, priors: Priors, noise: Floats) -> Curve:
    """`noise` holds standard normal draws as [draw, 4]."""
    values = trial_strengths(evidence)
    whole = values[:, [0, evidence.names.index(MERGED)]].mean(axis=1)  # steadier than either
    rates, levels = np.polyfit(DOUBLINGS[NEAR], whole[:, NEAR].T, 1)[0], values[:, 0, -1]
    level_variance, rate_variance = covariance_of_mean(
        np.column_stack([levels, rates]), evidence
    ).diagonal()
    # A pilot that makes no error shows no spread, but is no proof that errors never happen.
    level_variance += (np.exp(levels.mean()) / evidence.pilot_items.sum()) ** 2

    weight = RATE_SPREAD**2 / (RATE_SPREAD**2 + rate_variance)
    rate = TYPICAL_RATE + weight * (rates.mean() - TYPICAL_RATE)
    rate_draws = np.maximum(rate + np.sqrt(weight * rate_variance) * noise[:, :1], 0)

    no_items = min(-np.log2(2 * evidence.train_items.mean()), DOUBLINGS[0] - 1)
    seen = np.append(strength(evidence.chance), values[:, 0].mean(axis=0))
    return Curve(
        knots=np.append(no_items, DOUBLINGS),
        measured=isotonic_regression(seen, weights=np.append(1e-6, SIZES)).x,
        measured_rate=float(rates.mean()),
        shift=priors.level_noise * np.sqrt(level_variance) * noise[:, 1:2],
        extrapolation=_extrapolation(rate_draws, evidence, priors, noise[:, 2:]),
    )


def _extrapolation(rate: Floats, evidence: Evidence, prior: Priors, noise: Floats) -> Extrapolation:
    if evidence.features == "tabular":
        lasting = prior.tabular_base_rate + prior.tabular_carry * rate
        retention, spread = prior.tabular_retention, prior.tabular_rate_noise
    else:
        dense = evidence.features == "dense"
        lasting = (prior.dense_base_rate if dense else prior.sparse_base_rate) + prior.carry * rate
        retention, spread = prior.dense_retention if dense else SPARSE_RETENTION, prior.rate_noise
    return Extrapolation(
        rate=rate,
        lasting=np.maximum(lasting * (1 + spread * noise[:, :1]), 0),
        retention=np.clip(retention + RETENTION_SPREAD * noise[:, 1:], 0.3, 0.995),
    )
