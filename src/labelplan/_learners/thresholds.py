"""Where to cut each class's margins, judged on the random training rows' leave-one-out margins.

Picked rows crowd the top of the ranking, so a cut that counted them would flag far too few items.
"""

import numpy as np
from scipy.special import expit

from labelplan._core.arrays import Floats, Ints
from labelplan._learners.problem import Tallies
from labelplan._metrics import Confusion, Metric

BINS = 64
PROBLEMS_AT_ONCE = 256  # bounds memory


def best_thresholds(tallies: Tallies, metric: Metric) -> Floats:
    """The threshold that `metric` likes best, as [fit, lane].

    The margins of a few positives are too rough to trust alone, while the share of all items above
    a threshold is steady. So the metric's bounds on that share have the last word.
    """
    counts, ranges = tallies.counts.reshape(-1, 2, BINS), tallies.ranges.reshape(-1, 2)
    sizes = counts.sum(axis=2)  # [problem, is positive]
    least, most = metric.flagged_share(sizes[:, 1] / np.maximum(sizes.sum(axis=1), 1))
    best = np.zeros(len(counts))
    if (least < most).any():
        parts = range(0, len(counts), PROBLEMS_AT_ONCE)
        cuts = (slice(start, start + PROBLEMS_AT_ONCE) for start in parts)
        best = np.concatenate([_best_scoring(counts[own], ranges[own], metric) for own in cuts])
    best = np.clip(best, _flagging(most, counts, ranges), _flagging(least, counts, ranges))
    return np.where(sizes.all(axis=1), best, 0).reshape(tallies.counts.shape[:2])


def _best_scoring(counts: Floats, ranges: Floats, metric: Metric) -> Floats:
    sizes = counts.sum(axis=2, keepdims=True)
    above = _smoothed_above(counts, sizes.min(axis=(1, 2)))
    below = np.maximum(sizes - above, 0)
    scores = metric.score_threshold(Confusion(above[:, 1], below[:, 1], above[:, 0], below[:, 0]))
    return np.where(np.ptp(scores, axis=1) > 0, _margin_at(scores.argmax(axis=1), ranges), 0)


def _flagging(share: Floats, counts: Floats, ranges: Floats) -> Floats:
    """The threshold with this share of the margins above it. All or none is no bound."""
    in_bin = counts.sum(axis=1)
    below, before = (1 - share) * in_bin.sum(axis=1), in_bin.cumsum(axis=1) - in_bin
    edge = np.clip((below[:, None] - before) / np.maximum(in_bin, 1e-6), 0, 1).sum(axis=1)
    return np.select([share <= 0, share >= 1], [np.inf, -np.inf], _margin_at(edge, ranges))


def _margin_at(edge: Floats | Ints, ranges: Floats) -> Floats:
    margins: Floats = ranges[:, 0] + (ranges[:, 1] - ranges[:, 0]) * edge / BINS
    return margins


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
