"""From a sample's values to a mean over a set of items, a gap or a ratio, with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.intervals import Estimate, share_bounds, stratified_bounds, z_for
from labelplan._estimates.population import Population
from labelplan._estimates.strata import Strata, by_stratum

IMAGINED = 0.5  # items of each outcome, so that a variance is never 0 (as in Jeffreys's prior)


class _Parts(NamedTuple):
    """What an interval needs, for each column of the values. Those of a gap's sides add up."""

    parts: Floats  # [cell] its share of the items
    means: Floats  # [column, cell]
    n: Floats  # [cell] random items that would be as sure
    binomial: Floats  # [column] the variance, were the values 0 or 1 and independent
    observed: Floats  # [column] that of the values as they are
    by_group: Floats  # [group, column] what each group adds to the error


@dataclass(frozen=True, eq=False)
class Design:
    """How the sampled items stand for a set of items, as cells of strata that have enough labels.

    For example, `Design.of(population, strata).means(population.values, 0.9)` is each class's
    share, and `a.gaps(b, values, 0.9)` is the gap between two sets.
    """

    used: Ints  # places among the sampled items
    cell: Ints  # of each of those, from 0
    weights: Floats  # of each of those; they add up to 1
    sizes: Floats  # [cell] items, which is infinite where they are not counted
    groups: Ints | None  # of each used item
    members: Floats | None  # [group, cell] as shares of the set's items, if those are listed

    @classmethod
    def of(
        cls,
        population: Population,
        strata: Strata,
        members: Bools | None = None,
        finite: bool = True,
    ) -> Self:
        """`members` marks the set. Unless it is `finite`, it stands for more items like it."""
        is_all = members is None
        members = np.ones(len(population.items), bool) if members is None else members
        stratum = np.where(members, strata.of_item, -1)
        own, counts = stratum[population.rows], np.bincount(stratum + 1, minlength=len(strata) + 1)
        drawn = own[(own >= 0) & (population.stands_for > 0)]
        cells = np.append(strata.cells(np.bincount(drawn, minlength=len(strata)), counts[1:]), -1)
        weights = population.weights(cells[own])
        used = np.flatnonzero(weights > 0)
        names, cell = np.unique(cells[own[used]], return_inverse=True)
        sizes = np.bincount(cells[:-1], counts[1:], len(strata))[names]
        weights = weights[used] * (sizes / np.bincount(cell, weights[used]))[cell] / sizes.sum()
        groups, spread = population.groups, None
        if groups is not None and population.is_listed:
            place = names.searchsorted(cells[stratum[members]])
            spread = np.zeros((groups.max() + 1, len(names)))
            np.add.at(spread, (groups[members], place), 1 / len(place))
        if not population.is_listed:
            sizes = np.full(len(names), population.size if is_all else np.inf)
        if groups is not None or not finite:
            sizes = np.full(len(names), np.inf)
        own_groups = None if groups is None else groups[population.rows[used]]
        return cls(used, cell, weights, sizes, own_groups, spread)

    def means(self, values: Floats, level: float) -> list[Estimate]:
        """For each column of values[sampled item, column], which lie from 0 to 1."""
        return _intervals([(1, self)], values, level)

    def gaps(self, other: "Design", values: Floats, level: float) -> list[Estimate]:
        """This set's means less the other's."""
        return _intervals([(1, self), (-1, other)], values, level)

    def paired_gap(self, first: Floats, second: Floats, level: float) -> Estimate:
        return scaled(self.means((first - second + 1)[:, None] / 2, level)[0], -1, 1)

    def ratio(self, hits: Bools, among: Bools, could: Bools, level: float) -> Estimate | None:
        """The share of `hits` in `among`, by Wilson's interval on the items that it is worth.

        `could` is [outcome, sampled item], for a hit and a miss: whether the item might have had
        it. A cell with such an item is given half of one, as a heavy cell may hide what it holds.
        """
        hits, among, weights = hits[self.used], among[self.used], self.weights
        if not among.any():
            return None
        value = float(weights[hits].sum() / weights[among].sum())
        typical = np.bincount(self.cell, weights) / np.bincount(self.cell)
        unseen = [typical[np.unique(self.cell[own[self.used]])] for own in could]
        mass, squares = (
            np.array([np.sum(weights[own] ** power) for own in (hits, among & ~hits)])
            + [IMAGINED * np.sum(own**power) for own in unseen]
            for power in (1, 2)
        )
        smooth = mass[0] / mass.sum()
        variance = squares @ [(1 - smooth) ** 2, smooth**2] / mass.sum() ** 2
        n = smooth * (1 - smooth) / variance * weights[among].sum() / mass.sum()
        errors = (weights * (hits - value * among))[:, None]
        if self.groups is not None and errors.any():
            sums = by_stratum(self.groups, errors, self.groups.max() + 1)
            effect = max(float(np.sum(sums**2) / np.sum(errors**2)), 1)
            n /= effect * _for_few(self.groups[among], level)
        low, high = np.clip(share_bounds(value, n, z_for(level)), 0, 1).tolist()
        return Estimate(value, min(low, value), max(high, value))

    def _parts(self, values: Floats, n_groups: int) -> _Parts:
        values, weights, n_cells = values[self.used], self.weights[:, None], len(self.sizes)
        parts, squares = (np.bincount(self.cell, self.weights**power) for power in (1, 2))
        means = (by_stratum(self.cell, weights * values, n_cells) / parts[:, None]).clip(0, 1)
        labelled = np.bincount(self.cell)
        # The finite population correction: nothing is unsure of the items that were labelled.
        unsure = 1 - (labelled - 1) / np.maximum(self.sizes - 1, 1e-9)
        unsure = np.where(labelled >= self.sizes, 0, unsure)
        errors = weights * (values - means[self.cell])
        by_group: Floats = np.zeros((1, values.shape[1]))
        if self.groups is not None:
            by_group = by_stratum(self.groups, errors, n_groups)
            if self.members is not None:  # other groups would fill the cells otherwise
                by_group[: len(self.members)] += self.members @ (means - parts @ means)
        floor = IMAGINED * np.mean(self.weights**2)
        return _Parts(
            parts.astype(float),
            means.T,
            np.divide(parts**2 / squares, unsure, out=np.full(n_cells, np.inf), where=unsure > 0),
            (squares * unsure) @ (means * (1 - means)) + floor,
            unsure[self.cell] @ errors**2 + floor,
            by_group,
        )


def _intervals(sides: Sequence[tuple[int, Design]], values: Floats, level: float) -> list[Estimate]:
    """The stratified score interval, on as many items as the values' real variance is worth."""
    grouped = [own.groups for _, own in sides if own.groups is not None]
    listed = [len(own.members) for _, own in sides if own.members is not None]
    n_groups = max([*listed, *(own.max() + 1 for own in grouped)], default=0)
    each = [own._parts(values, n_groups) for _, own in sides]
    signs = [sign for sign, _ in sides]
    variance = np.sum([own.observed for own in each], axis=0)
    if grouped:
        sums = np.sum([sign * own.by_group for sign, own in zip(signs, each, strict=True)], axis=0)
        variance = np.maximum(variance, np.sum(sums**2, axis=0))
        variance *= _for_few(np.concatenate(grouped), level)
    effect = variance / np.sum([own.binomial for own in each], axis=0)
    parts = np.concatenate([sign * own.parts for sign, own in zip(signs, each, strict=True)])
    means, n = np.hstack([own.means for own in each]), np.concatenate([own.n for own in each])
    lows, highs = stratified_bounds(parts, means, n / effect[:, None], z_for(level))
    return [
        Estimate(value, min(low, value), max(high, value))
        for value, low, high in np.column_stack([means @ parts, lows, highs]).round(12).tolist()
    ]


def _for_few(groups: Ints, level: float) -> float:
    """A variance from a few groups is itself unsure, as Student's t allows for."""
    from scipy.special import stdtrit

    freedom = max(len(np.unique(groups)) - 1, 1)
    return float((stdtrit(freedom, (1 + level) / 2) / z_for(level)) ** 2 * (1 + 1 / freedom))


def scaled(found: Estimate, lowest: float, highest: float, is_gap: bool = False) -> Estimate:
    """From values that were put on 0 to 1, back to their own scale."""
    assert found.low is not None and found.high is not None
    ends = np.array([found.value, found.low, found.high]) * (highest - lowest)
    return Estimate(*(ends + (0 if is_gap else lowest)).tolist())
