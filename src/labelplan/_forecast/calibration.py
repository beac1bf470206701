"""A stand-in's forecast, moved onto a few measured scores of the model that will be trained.

In strength (curve.py), a training set of n items scores

    curve(n) + harm * (the stand-in on these labels - the stand-in on n of the pilot's merged ones)
    curve(n) = the stand-in on n merged labels + level + the sum of the slopes up to n

The level, a slope for each half doubling, and the harm have a joint normal prior. Each of the
stand-in's draws is conditioned on the measurements by Matheron's rule (Wilson et al. 2020), so
gaps between strategies stay paired. The priors are set by judgement, not fitted.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.intervals import mirrored_normals
from labelplan._forecast.allocation import TrainingSet
from labelplan._forecast.curve import ERROR_FLOOR, rising, score_of, strength
from labelplan._forecast.evidence import MERGED, SIZES, Evidence
from labelplan._forecast.posterior import ScorePosterior

KNOTS = np.arange(0, 26.1, 0.5)  # log2 of the training items
LEVEL_SPREAD = 1.0  # so wide that the measurements alone set the level
# A slope is the strength gained on the stand-in in a doubling. Curves differ most while they are
# steep, so slopes scale as (items a task / TYPICAL_ITEMS) ^ -SLOPE_POWER.
SLOPE_SPREAD, TYPICAL_ITEMS, SLOPE_POWER, MOST_SLOPE_SCALE = 0.04, 1000, 0.25, 2.0
SLOPE_MEMORY = 0.7  # the correlation of slopes that lie a doubling apart
HARM_SPREAD = 0.4
LEAST_RISE = 0.1  # of the stand-in's. A curve that fell would favour buying fewer items.
UNMEASURED_WEIGHT = 1e-6
FEW_ITEMS = 50  # below which any model sinks to the stand-in's guess
LEAST_ROOM = 0.03  # above the best measured score, where that reaches the pilot's ceiling


@dataclass(frozen=True, eq=False)
class Measurements:
    """Scores of the model itself. Arrays have a value for each."""

    items: Floats  # trained on, over all tasks
    labels: tuple[str, ...]  # the names in the evidence whose labels they had
    scores: Floats
    covariance: Floats  # of the scores' errors
    slope: float = 0.0  # expected beforehand, at TYPICAL_ITEMS


@dataclass(frozen=True, eq=False)
class Calibration:
    measured: Measurements
    knots: Floats
    weights: Floats  # [knot] how far the measurements pin the curve there
    top: int  # the knot of the best measured score
    offsets: Floats  # [draw, knot] of strength, from the stand-in
    harm: Floats  # [draw] of label noise, as a multiple of the stand-in's

    def scores(self, stand_in: ScorePosterior, training: TrainingSet) -> Floats:
        own, merged = stand_in.scores(training), stand_in.scores(merged_labels(training.items))
        curve, place = _rising_curve(self, stand_in), np.log2(max(training.items.sum(), 1))
        below, part = divmod(np.interp(place, self.knots, np.arange(len(self.knots))), 1)
        ends = curve[:, int(below) : int(below) + 2]
        level = (1 - part) * ends[:, 0] + part * ends[:, -1]
        scores = score_of(level + self.harm[: len(own)] * (strength(own) - strength(merged)))
        return _under_ceiling(scores, score_of(curve[:, self.top]), stand_in.evidence.ceiling)


@lru_cache(maxsize=32)
def _rising_curve(calibration: Calibration, posterior: ScorePosterior) -> Floats:
    """As [draw, knot]: the nearest curve that rises, where the measurements count most."""
    stand_in = _stand_in_curve(posterior, calibration.knots)
    least = LEAST_RISE * np.maximum.accumulate(stand_in, axis=1)
    free = stand_in + calibration.offsets[: len(stand_in)] - least
    curve: Floats = least + rising(free, calibration.weights)
    return curve


def merged_labels(items: Floats) -> TrainingSet:
    return TrainingSet(items, {MERGED: items})


def like_the_pilot(evidence: Evidence, items: float) -> TrainingSet:
    """This many items, shared among the tasks and labelled as the pilot's are."""
    return merged_labels(items * evidence.pilot_items / evidence.pilot_items.sum())


def calibrate(stand_in: ScorePosterior, measured: Measurements) -> Calibration:
    evidence, places = stand_in.evidence, np.log2(measured.items)
    knots = np.union1d(KNOTS, places)
    curve = _stand_in_curve(stand_in, knots)
    mean, root = _prior(knots, len(evidence.pilot_items), measured.slope)
    noise = mirrored_normals(2, len(curve), len(mean) + len(places))
    draws = mean + noise[:, : len(mean)] @ root.T  # the offsets, then the harm

    at = np.searchsorted(knots, places)
    leads = [_lead(evidence, *own) for own in zip(measured.labels, measured.items, strict=True)]
    design = np.column_stack([np.eye(len(knots))[at], leads])
    per_point = 1 / (1 + ERROR_FLOOR - measured.scores)  # the derivative of strength
    error = measured.covariance * np.outer(per_point, per_point)
    seen = strength(measured.scores) + noise[:, len(mean) :] @ np.linalg.cholesky(error).T

    # The stand-in's curve is uncertain too, so the measurements may correct its slope.
    covariance = root @ root.T
    covariance[:-1, :-1] += np.cov(curve, rowvar=False)
    gain = np.linalg.solve(design @ covariance @ design.T + error, design @ covariance)
    draws += (seen - curve[:, at] - draws @ design.T) @ gain

    weights = np.bincount(at, 1 / np.diag(error), len(knots))
    taper = np.minimum(2**knots / min(FEW_ITEMS, measured.items.min()), 1)
    return Calibration(
        measured=measured,
        knots=knots,
        weights=weights / weights.sum() + UNMEASURED_WEIGHT,
        top=int(at[measured.scores.argmax()]),
        offsets=draws[:, :-1] * taper,
        harm=draws[:, -1].clip(0),
    )


def _prior(knots: Floats, n_tasks: int, slope: float) -> tuple[Floats, Floats]:
    """The mean of the offsets and the harm, and a square root of their covariance."""
    middles = (knots[1:] + knots[:-1]) / 2
    scale = np.minimum((2**middles / n_tasks / TYPICAL_ITEMS) ** -SLOPE_POWER, MOST_SLOPE_SCALE)
    sums = np.tri(len(knots), len(middles), -1) * np.diff(knots) * scale
    sums -= sums[np.searchsorted(knots, np.log2(TYPICAL_ITEMS))]  # where the level is counted
    correlation = SLOPE_MEMORY ** np.abs(middles[:, None] - middles)
    root = np.zeros((len(knots) + 1, len(knots) + 1))
    root[:-1, 0] = LEVEL_SPREAD
    root[:-1, 1:-1] = SLOPE_SPREAD * sums @ np.linalg.cholesky(correlation)
    root[-1, -1] = HARM_SPREAD
    return np.append(slope * sums.sum(axis=1), 1), root


def _stand_in_curve(posterior: ScorePosterior, knots: Floats) -> Floats:
    """Its strength on merged labels, as [draw, knot]."""
    sets = (like_the_pilot(posterior.evidence, 2**knot) for knot in knots)
    return strength(np.column_stack([posterior.scores(own) for own in sets]))


def _lead(evidence: Evidence, labels: str, items: float) -> float:
    """The strength that the stand-in measured on these labels, less that on the merged ones."""
    own, merged = (
        strength(evidence.scores[:, evidence.names.index(name)].mean(axis=0))
        for name in (labels, MERGED)
    )
    return float(np.interp(items / evidence.train_items.sum(), SIZES, own - merged))


def _under_ceiling(scores: Floats, best: Floats, ceiling: float) -> Floats:
    """Bend a rise above the best measured score, so that it nears the ceiling and stops."""
    rise, room = np.maximum(scores - best, 0), max(ceiling - float(best[0]), LEAST_ROOM)
    bent: Floats = np.minimum(scores - rise + room * np.tanh(rise / room), 1)
    return bent
