"""How sure the figures are, and how many more items would make alpha surer."""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from labelplan._agreement import coefficients
from labelplan._agreement.coefficients import item_disagreement
from labelplan._agreement.votes import Votes, sum_by
from labelplan._core.arrays import Floats, Ints
from labelplan._core.intervals import TAILS, Estimate

RESAMPLES = 2000
MOST_BLOCKS = 2000  # more items than this are dealt at random into blocks that share a weight
FEWEST_BLOCKS = 5  # fewer give a share no interval

# A resample cannot show what the pilot lacks: six agreements alone would give [1, 1], and one
# stray label [0, 0]. So two imagined double-labelled items, one disputed and one agreed, join
# every resample with the weight of half an item each, as in Jeffreys's interval for a proportion.
IMAGINED_WEIGHT = 0.5
IMAGINED_OBSERVED = (2.0, 0.0)
IMAGINED_EXPECTED = (1.0, 4.0)  # the least that a dispute can add, and the most an agreement can


class Resamples(NamedTuple):
    """The weights of a Bayesian bootstrap (Rubin 1981) over items or groups."""

    groups: Ints  # distinct and sorted
    block: Ints  # of each of them
    weights: Floats  # [resample, block]
    imagined: Floats  # [resample, disputed or agreed]

    @classmethod
    def of(cls, groups: Ints, seed: int) -> Self:
        rng, names = np.random.default_rng(seed), np.unique(groups)
        blocks = min(len(names), MOST_BLOCKS)
        block = rng.permutation(len(names)) % max(blocks, 1)
        weights = rng.standard_exponential((RESAMPLES, blocks))
        return cls(names, block, weights, rng.standard_gamma(IMAGINED_WEIGHT, (RESAMPLES, 2)))

    def block_of(self, groups: Ints) -> Ints:
        return self.block[np.searchsorted(self.groups, groups)]

    def shares(
        self, names: "pd.Series[str]", groups: Ints, above: Floats, below: Floats
    ) -> dict[str, Estimate]:
        """For each name, the sum of its rows of `above` over that of `below`.

        Each imagined item adds two below, and the agreed one adds two above as well.
        """
        (row, distinct), blocks = pd.factorize(names), self.weights.shape[1]
        cells = row * blocks + self.block_of(groups)
        tops, bottoms = (
            sum_by(cells, own, len(distinct) * blocks).reshape(len(distinct), blocks)
            for own in (above, below)
        )
        drawn = tops @ self.weights.T + self.imagined @ (0, 2)
        drawn /= bottoms @ self.weights.T + self.imagined @ (2, 2)
        found = {}
        for name, top, bottom, own in zip(distinct, tops, bottoms, drawn, strict=True):
            value, (low, high) = float(top.sum() / bottom.sum()), np.quantile(own, TAILS).tolist()
            found[name] = Estimate(value, min(low, value), max(high, value))
            if np.count_nonzero(bottom) < FEWEST_BLOCKS:
                found[name] = Estimate(value, None, None)
        return found


def alpha_interval(votes: Votes, seed: int) -> tuple[float, float] | None:
    """A 90% bootstrap interval, for these annotators."""
    alpha = coefficients.alpha(votes).pooled()
    if alpha is None:
        return None
    parts = [own[votes.size >= 2] for own in item_disagreement(votes)]
    groups = np.concatenate([task.groups for task in votes.tasks])[votes.size >= 2]
    _, _, weights, imagined = resamples = Resamples.of(groups, seed)
    block, blocks = resamples.block_of(groups), weights.shape[1]
    observed = weights @ sum_by(block, parts[0], blocks) + imagined @ IMAGINED_OBSERVED
    expected = weights @ sum_by(block, parts[1], blocks) + imagined @ IMAGINED_EXPECTED
    low, high = np.quantile(1 - observed / expected, TAILS)
    return min(float(low), alpha), max(float(high), alpha)


def extra_items(votes: Votes, interval: tuple[float, float], width: float, seed: int) -> int:
    """How many more double-labelled items would narrow the interval to `width`.

    Precision, 1 / width^2, adds up over items. What one such item adds is measured on the pilot
    cut down to two labels an item, since an item with many labels tells more.
    """
    lacking = 1 / width**2 - 1 / (interval[1] - interval[0]) ** 2
    if lacking <= 0:
        return 0
    low, high = alpha_interval(_two_labels_each(votes, seed), seed) or interval
    return math.ceil(lacking * int((votes.size >= 2).sum()) * (high - low) ** 2)


def _two_labels_each(votes: Votes, seed: int) -> Votes:
    draw = np.random.default_rng(seed).random(len(votes.label_item))
    first = draw == votes.best_on_item(draw)
    rest = np.where(first, -1, draw)
    return votes.keep_labels(first | (rest == votes.best_on_item(rest)))
