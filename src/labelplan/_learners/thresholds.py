"""Where to cut each class's margins, judged on the training rows' leave-one-out margins."""

import numpy as np
from scipy.special import expit

from labelplan._core.arrays import Floats
from labelplan._learners.solver import Tallies
from labelplan._metrics import Confusion, Metric

BINS = 64
PRIOR_ITEMS = 2  # with so few on its smaller side, a threshold moves halfway from 0


def best_thresholds(tallies: Tallies, metric: Metric) -> Floats:
    """The threshold that `metric` likes best, as [fit, lane]."""
    thresholds = np.zeros(tallies.counts.shape[:2], np.float32)
    for own, counts, ranges in zip(thresholds, tallies.counts, tallies.ranges, strict=True):
        sizes = counts.sum(axis=2, keepdims=True)  # [lane, is positive, 1]
        fewest = sizes.min(axis=(1, 2))
        above = _smoothed_above(counts, fewest)
        below = np.maximum(sizes - above, 0)
        scores = metric.score_threshold(
            Confusion(above[:, 1], below[:, 1], above[:, 0], below[:, 0])
        )
        cuts = np.linspace(ranges[:, 0], ranges[:, 1], BINS + 1, axis=1)
        best = cuts[np.arange(len(cuts)), scores.argmax(axis=1)]
        own[:] = np.where(np.ptp(scores, axis=1) > 0, best, 0) * fewest / (fewest + PRIOR_ITEMS)
    return thresholds


def _smoothed_above(counts: Floats, fewest: Floats) -> Floats:
    """How many margins lie above each bin's edge, as [lane, is positive, edge].

    The best cut through a few margins is mostly luck, so each is blurred by a logistic kernel.
    Its width is the spread within the two sides times n^(-1/3), the rate that suits a distribution
    function (Azzalini 1981).
    """
    centres = np.arange(BINS, dtype=np.float32) + 0.5
    sizes = np.maximum(counts.sum(axis=2), 1)
    deviations = centres - (counts @ centres / sizes)[:, :, None]
    spread = np.sqrt((counts * deviations**2).sum(axis=(1, 2)) / sizes.sum(axis=1))
    width = np.maximum(spread * np.maximum(fewest, 1) ** (-1 / 3), 0.5)
    kernel = expit((np.arange(-BINS, BINS) + 0.5) * (np.pi / np.sqrt(3)) / width[:, None])
    distance = np.arange(BINS)[:, None] - np.arange(BINS + 1) + BINS
    above: Floats = counts @ kernel.astype(np.float32)[:, distance]
    return above
