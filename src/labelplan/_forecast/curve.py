"""The learning curve that all strategies share, as draws from its posterior.

Scores are handled as strength, u(score) = -log(1.01 - score), so that equal steps remove equal
shares of the errors. At d doublings beyond the pilot's training set, single has gained

    gained(d) = u(s + S(x(d)) - S(x)) - u(s) + lag * (1 - 2^-d)
    x(d)      = x + rate * (retention^d - 1) / log(retention)
    rate      = carry * shown * quality^label_power * min(r, sqrt(r * typical_rate))

where
    s        is single's score in the pilot, less what small test sets add to it;
             if it is above S(x), the rise shrinks with the room that is left;
    x        is the separation of the classes in the pilot, from how the learner ranks items;
    S        is the metric's score at a separation, from its label-blind floor up (separation.py);
    r        is the separation that a doubling added in the pilot, drawn to typical_rate;
    shown    runs from 0 for a ranking no better than chance to 1 at full_signal standard errors;
    quality  is how far single labels are above chance, from 0 to 1;
    lag      is catch_up * shown * (u(S(x)) - the pilot's strength), for every metric but accuracy:
             those need a threshold for each class, which a few examples of it place badly.

Spans have no classes to separate, and their F1 starts from nothing. There strength is the log of
F1's odds, and x is that strength itself. The odds then grow as a power of the items, which is the
curve of Morgan, Mercer and Flodin (1975), and the rate already shows the labels' quality.

The other names are priors (priors.py). posterior.py adds each strategy's lead and the ceiling.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtr

from labelplan._core.arrays import Floats
from labelplan._forecast.evidence import MERGED, RANKED_SIZES, SIZES, Evidence
from labelplan._forecast.priors import Priors
from labelplan._forecast.separation import SEPARATIONS, separation_at
from labelplan._forecast.signal import aucs, ceiling_of, minority_items, standard_score
from labelplan._replay.intervals import overlap_factor

ERROR_FLOOR = 0.01  # keeps a pilot without a single error finite
DOUBLINGS = np.log2(SIZES)
MOST_SEPARATION = 3.0  # past it, the errors that are left are not those that the ranking shows
RATES = np.linspace(0, 1, 501)  # at which the posterior is worked out
FEWEST_DECIDING = 5  # items; with fewer, the range already spans most scores
CURVE_NOISES = 5


def strength(score: Floats | float) -> Floats:
    value: Floats = -np.log(1 + ERROR_FLOOR - score)
    return value


def score_of(value: Floats) -> Floats:
    return np.clip(1 + ERROR_FLOOR - np.exp(-value), 0, 1)


class Scale:
    """From scores to strength and back."""

    def strength(self, score: Floats | float) -> Floats:
        return strength(score)

    def score_of(self, value: Floats) -> Floats:
        return score_of(value)

    def slope(self, score: Floats) -> Floats:
        """The derivative of strength."""
        return 1 / (1 + ERROR_FLOOR - score)


class LogOdds(Scale):
    def strength(self, score: Floats | float) -> Floats:
        return strength(score) - strength(1 - score)

    def score_of(self, value: Floats) -> Floats:
        return np.clip((1 + 2 * ERROR_FLOOR) * expit(value) - ERROR_FLOOR, 0, 1)

    def slope(self, score: Floats) -> Floats:
        return super().slope(score) + super().slope(1 - score)


def scale_of(evidence: Evidence) -> Scale:
    return LogOdds() if evidence.by_separation is None else Scale()


def trial_strengths(evidence: Evidence) -> Floats:
    """Strength as [trial, name, size], linearised so that trials keep their mean and spread."""
    mean, scale = evidence.scores.mean(axis=0), scale_of(evidence)
    values: Floats = scale.strength(mean) + (evidence.scores - mean) * scale.slope(mean)
    return values


def covariance_of_mean(values: Floats, evidence: Evidence) -> Floats:
    """How far the mean of `values[trial, quantity]` may be from that of an endless pilot."""
    factor = overlap_factor(len(values), evidence.test_share)
    return np.atleast_2d(np.cov(values, rowvar=False)) * factor


def rising(values: Floats, weights: Floats) -> Floats:
    """Isotonic regression along the last axis, by its max-min form (Barlow et al. 1972).

    scipy.optimize has it too, but takes a tenth of a small plan's time to import.
    """
    found = np.full(values.shape, -np.inf)
    for first in range(len(weights)):
        means = (values * weights)[..., first:].cumsum(axis=-1) / weights[first:].cumsum()
        least = np.minimum.accumulate(means[..., ::-1], axis=-1)[..., ::-1]
        found[..., first:] = np.maximum(found[..., first:], least)
    return found


def fading_sum(retention: Floats | float, doublings: Floats) -> Floats:
    """The integral of retention^d, from 0 to `doublings`."""
    total: Floats = np.expm1(np.log(retention) * doublings) / np.log(retention)
    return total


@dataclass(frozen=True, eq=False)
class Curve:
    """Single's strength. Doublings are counted from the pilot's training set, for each task."""

    scale: Scale
    knots: Floats  # doublings, from no items up to 0
    measured: Floats  # strength at the knots
    by_separation: Floats  # strength at SEPARATIONS, through the pilot's own
    best: float  # the pilot's highest score, under any labels
    ceiling: float
    # These have a row for each draw.
    separation: Floats
    shift: Floats
    rate: Floats
    retention: Floats
    lag: Floats

    def inside(self, doublings: Floats) -> Floats:
        """Strength as [draw, task], up to the pilot's size and level from there."""
        value: Floats = np.interp(doublings, self.knots, self.measured) + self.shift
        return value

    def gained(self, doublings: Floats) -> Floats:
        """The strength added beyond the pilot, as [draw, task]."""
        reach = np.maximum(doublings, 0)
        later = self.separation + self.rate * fading_sum(self.retention, reach)
        now, then = (
            np.interp(x, SEPARATIONS, self.by_separation) for x in (self.separation, later)
        )
        gained: Floats = then - now + self.lag * (1 - 2.0**-reach)
        return gained

    def progress(self, doublings: Floats) -> Floats:
        """How much of the way from guessing to the pilot's strength is covered, from 0 to 1."""
        covered = np.interp(doublings, self.knots, self.measured) - self.measured[0] + 1e-9
        share: Floats = covered / (self.measured[-1] - self.measured[0] + 1e-9)
        return share

    def under_ceiling(self, scores: Floats) -> Floats:
        """Bend a rise above the pilot's best score, so that it nears the ceiling and stops.

        Both come from the same test labels, so the ceiling shares the error of the level.
        """
        best = self.scale.score_of(self.scale.strength(self.best) + self.shift)
        rise = np.maximum(scores - best, 0)
        used = rise / max(self.ceiling - self.best, ERROR_FLOOR)
        bent: Floats = scores - rise + rise / (1 + used**4) ** 0.25  # a soft minimum
        return bent


def fit_curve(evidence: Evidence, priors: Priors, noise: Floats) -> Curve:
    """`noise` holds standard normal draws as [draw, CURVE_NOISES]."""
    # One draw moves the score, the separation and the signal: a lucky pilot flatters all three.
    luck, for_rate, for_carry, for_retention, for_lag = noise.T[:, :, None]
    each, scale = _trial_separations(evidence)[:, -1], scale_of(evidence)
    separation = float(np.clip(each.mean(), 0, MOST_SEPARATION))
    flattery = _at(separation, evidence.flattery)
    separations = np.clip(each.mean() + _error_of_mean(each, evidence) * luck, 0, MOST_SEPARATION)
    evidence = replace(evidence, scores=evidence.scores - flattery)
    own, values = priors.of(evidence.features), trial_strengths(evidence)

    no_items = min(-np.log2(2 * evidence.train_items.mean()), DOUBLINGS[0] - 1)
    seen = np.append(scale.strength(evidence.floor), values[:, 0].mean(axis=0))
    measured = rising(seen, np.append(1e-6, SIZES))
    by_separation, behind = SEPARATIONS, 0.0
    if evidence.by_separation is not None:
        level, ranked = float(score_of(measured[-1])), _at(separation, evidence.by_separation)
        room = min((1 - level) / max(1 - ranked, 1e-9), 1)
        by_separation = strength(level + room * (evidence.by_separation - ranked))
        behind = max(strength(ranked) - values[:, evidence.names.index(MERGED), -1].mean(), 0)

    shown = np.clip((standard_score(evidence) + luck) / priors.full_signal, 0, 1)
    rate = _pilot_rate(evidence, priors, for_rate)
    lasting = np.minimum(rate, np.sqrt(rate * own.typical_rate))  # a steep rise is soon spent
    carry = own.carry * np.maximum(1 + own.carry_noise * for_carry, 0)
    catch_up = np.maximum(priors.catch_up + priors.catch_up_noise * for_lag, 0)
    return Curve(
        scale=scale,
        knots=np.append(no_items, DOUBLINGS),
        measured=measured,
        separation=separations,
        by_separation=by_separation,
        best=evidence.best_score,
        ceiling=ceiling_of(evidence, priors),
        shift=_level_error(evidence, priors, values[:, 0, -1], flattery) * luck,
        rate=carry * shown * _label_quality(evidence) ** priors.label_power * lasting,
        retention=np.clip(own.retention + priors.retention_noise * for_retention, 0.3, 0.995),
        lag=catch_up * shown * behind * evidence.balanced,
    )


def _at(separation: float, table: Floats | float) -> float:
    return float(np.interp(separation, SEPARATIONS, np.broadcast_to(table, SEPARATIONS.shape)))


def measured_rate(evidence: Evidence) -> tuple[float, float]:
    """The separation that a doubling added inside the pilot, and its standard error."""
    separations = _trial_separations(evidence)
    rates = (separations[:, -1] - separations[:, 0]) / np.ptp(np.log2(RANKED_SIZES))
    return float(rates.mean()), _error_of_mean(rates, evidence)


def _trial_separations(evidence: Evidence) -> Floats:
    """As [trial, ranked size], linearised as strengths are."""
    if evidence.by_separation is None:
        return trial_strengths(evidence)[:, 0, SIZES.searchsorted(RANKED_SIZES)]
    each, step = aucs(evidence), 1e-4
    mean = each.mean(axis=0)
    slopes = (separation_at(mean) - separation_at(mean - step)) / step
    separations: Floats = separation_at(mean) + slopes * (each - mean)
    return separations


def _error_of_mean(values: Floats, evidence: Evidence) -> float:
    return float(np.sqrt(covariance_of_mean(values, evidence).item()))


def _pilot_rate(evidence: Evidence, priors: Priors, noise: Floats) -> Floats:
    """Draws of the true rate inside the pilot. Without noise, the posterior's median."""
    own, (measured, error) = priors.of(evidence.features), measured_rate(evidence)
    error = max(priors.rate_error * error, 2 * RATES[1])
    log_prior = -np.log1p(((RATES - own.typical_rate) / own.rate_scale) ** 2)
    log_density = log_prior - ((RATES - measured) / error) ** 2 / 2
    below = np.exp(log_density - log_density.max()).cumsum()
    draws: Floats = np.interp(ndtr(noise), below / below[-1], RATES)
    return draws


def _label_quality(evidence: Evidence) -> float:
    if evidence.by_separation is None:
        return 1.0
    above_chance = evidence.rates[evidence.names[0]].accuracy - evidence.chance
    return float(np.clip(above_chance / max(1 - evidence.chance, 1e-9), 0.05, 1))


def _level_error(evidence: Evidence, priors: Priors, levels: Floats, flattery: float) -> float:
    # A pilot that makes no error, or finds no positive, shows no spread and yet proves nothing.
    # So one more of the items that decide the score might have gone the other way.
    deciding = minority_items(evidence) if evidence.balanced else evidence.pilot_items.sum()
    scale = scale_of(evidence)
    slope = scale.slope(scale.score_of(levels.mean()))
    unseen = slope / max(deciding, FEWEST_DECIDING)
    times = priors.balanced_level_noise if evidence.balanced else priors.level_noise
    sampling = times * np.hypot(_error_of_mean(levels, evidence), unseen)
    return float(np.hypot(sampling, priors.flattery_noise * flattery * slope))
