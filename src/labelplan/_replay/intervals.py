"""Intervals over trials that share their data."""

import numpy as np
from scipy.special import stdtrit

from labelplan._core.arrays import Floats
from labelplan._core.intervals import TAILS

MODELLED_SD = 0.03  # assumed error of a score whose labels are all modelled


def overlap_factor(trials: int, test_share: float) -> float:
    """The variance of a mean over trials, as a multiple of the variance between them.

    More trials of the same items cannot take it to zero (Nadeau and Bengio 2003).
    """
    return 1 / trials + test_share / (1 - test_share)


def mean_and_margin(values: Floats, test_share: float, modelled_share: float) -> Floats:
    """The mean of `values[task, trial, point]` and its interval's half-width, as [2, point].

    Tasks are independent, and NaN where they lack a point. One trial gives a margin of NaN.
    """
    trials, present = values.shape[1], ~np.isnan(values[:, 0])
    tasks = present.sum(axis=0)
    mean = np.nansum(values.mean(axis=1), axis=0) / tasks
    if trials == 1:
        return np.array([mean, mean * np.nan])
    variance = np.nansum(values.var(axis=1, ddof=1), axis=0) / tasks**2
    variance = variance * overlap_factor(trials, test_share) + MODELLED_SD**2 * modelled_share
    return np.array([mean, stdtrit(tasks * (trials - 1), TAILS[1]) * np.sqrt(variance)])
