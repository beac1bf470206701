"""How sure a figure is. Every interval in labelplan has the same level."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from labelplan._core.arrays import Floats, Ints

LEVEL = 0.9
TAILS = (1 - LEVEL) / 2, (1 + LEVEL) / 2
Z = NormalDist().inv_cdf(TAILS[1])  # standard errors in a margin


@dataclass(frozen=True)
class Estimate:
    """A value and its 90% interval, as in `Estimate(0.82, 0.79, 0.85)`."""

    value: float
    low: float | None  # None with a single trial
    high: float | None


def interval(draws: Floats) -> tuple[float, float, float]:
    """The central value, which is draw 0, and then the two ends of its interval."""
    ordered, places = np.sort(draws), np.multiply(TAILS, len(draws) - 1)
    low, high = np.interp(places, np.arange(len(draws)), ordered)  # np.quantile is slow to start
    return float(draws[0]), float(min(low, draws[0])), float(max(high, draws[0]))


def share_bounds(share: Floats | float, n: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's (1927) interval for a share of n."""
    centre = np.asarray(n * share + Z**2 / 2)
    spread = Z * np.sqrt(np.maximum(n * share * (1 - share), 0) + Z**2 / 4)
    return (centre - spread) / (n + Z**2), (centre + spread) / (n + Z**2)


def design_effect(departures: Floats, groups: Ints) -> float:
    """How many times the variance of a sum grows when its terms come in groups (Kish 1965).

    `departures` are the terms less their mean, as [item] or [item, any]. It is at least 1.
    """
    names, group = np.unique(groups, return_inverse=True)
    if len(names) == len(groups) or not (apart := float(np.sum(departures**2))):
        return 1.0
    sums = np.zeros((len(names), *departures.shape[1:]))
    np.add.at(sums, group, departures)
    return max(float(np.sum(sums**2)) / apart * len(names) / max(len(names) - 1, 1), 1.0)


def mirrored_normals(seed: int | list[int], n_draws: int, width: int) -> Floats:
    """Standard normal draws as [draw, width], for an odd `n_draws`. Draw 0 is all zeros.

    The seed is fixed, since they only integrate a posterior. Mirroring halves their error.
    """
    half = np.random.default_rng(seed).standard_normal((n_draws // 2, width))
    return np.vstack([np.zeros(width), half, -half])
