"""How sure a figure is. Every interval has the same level, unless --level sets an estimate's."""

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


def z_for(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def share_bounds(share: Floats | float, n: Floats | float, z: float = Z) -> tuple[Floats, Floats]:
    """Wilson's (1927) interval for a share of n."""
    centre = np.asarray(n * share + z**2 / 2)
    spread = z * np.sqrt(np.maximum(n * share * (1 - share), 0) + z**2 / 4)
    return (centre - spread) / (n + z**2), (centre + spread) / (n + z**2)


def stratified_bounds(parts: Floats, shares: Floats, n: Floats, z: float) -> tuple[Floats, Floats]:
    """The score interval for sum(parts * shares), where the last axis holds the strata.

    Each limit is that sum for the likeliest shares r that Rao's score test just rejects.
    With b = L * part / n for a Lagrange multiplier L, they solve

        r = (1 + b - sqrt((1 + b)^2 - 4 b share)) / (2 b)
        L^2 * sum(part^2 r (1 - r) / n) = z^2

    for a positive and a negative L. One stratum gives Wilson's interval. Parts are negative for
    the second side of a gap, and n is infinite where a stratum is labelled whole.
    """
    parts, shares, n = np.broadcast_arrays(parts, shares, n)
    sides = np.array([1.0, -1.0]).reshape(2, *[1] * shares.ndim)
    low, high = (np.full((2, *shares.shape[:-1], 1), end) for end in (-7.0, 28.0))
    for _ in range(40):  # bisection on log |L|
        middle = (low + high) / 2
        b = sides * np.exp(middle) * parts / n
        root = np.sqrt(np.maximum((1 + b) ** 2 - 4 * b * shares, 0))
        # The two forms are equal, and each avoids the other's cancellation.
        r = np.where(b > -1, 2 * shares, 1 + b - root) / np.where(b > -1, 1 + b + root, 2 * b)
        rejects = np.sum(b**2 * r * (1 - r) * np.where(b == 0, 0, n), -1, keepdims=True) > z**2
        low, high = np.where(rejects, low, middle), np.where(rejects, middle, high)
    lower, upper = np.sum(parts * r, axis=-1)
    return lower, upper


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
