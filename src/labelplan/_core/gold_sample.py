"""Whether the items with gold are a fair sample, and weights that make them one.

Gold is usually bought where labels differ, and some label is wrong on every such item. So items
are put in strata by how far their labels agree, and an item with gold stands for those of its
stratum that have none (post-stratification: Cochran 1977). This assumes that gold
went to random items within a stratum.
"""

from enum import IntEnum

import numpy as np

from labelplan._core.arrays import Bools, Floats, Ints

SIGNIFICANCE = 0.01
FEWEST_EFFECTIVE = 20  # a weighted share must be as precise as one from so many random items
MOST_UNCHECKED = 0.05  # the share of items that may lie in strata without gold


class Stratum(IntEnum):
    ONE_LABEL = 0
    AGREED = 1
    ONE_DISSENTER = 2
    MAJORITY = 3
    NO_MAJORITY = 4


def strata(labels: Ints, most_for_one_class: Ints | Floats) -> Ints:
    dissenters = labels - most_for_one_class
    return np.select(
        [labels < 2, dissenters == 0, 2 * dissenters >= labels, dissenters == 1],
        [Stratum.ONE_LABEL, Stratum.AGREED, Stratum.NO_MAJORITY, Stratum.ONE_DISSENTER],
        Stratum.MAJORITY,
    )


def is_selective(task: Ints, stratum: Ints, has_gold: Bools) -> bool:
    """Whether an item's chance of gold depends on how far its labels agree.

    It does if gold is on disputes alone, or by Pearson's chi-squared test within the tasks.
    """
    items, checked = (cells[:, Stratum.AGREED :] for cells in _tally(task, stratum, has_gold))
    rate = checked.sum(axis=1, keepdims=True) / np.maximum(items.sum(axis=1, keepdims=True), 1)
    variance = items * rate * (1 - rate)
    freedom = (variance > 0).sum(axis=1) - 1
    if not (testable := freedom > 0).any():
        return False
    if items[testable, 0].any() and not checked[testable, 0].any():
        return True
    from scipy.special import chdtrc

    squares = ((checked - items * rate) ** 2 / np.where(variance > 0, variance, 1)).sum(axis=1)
    freedom, squares = freedom[testable], squares[testable]
    together, alone = chdtrc(freedom.sum(), squares.sum()), chdtrc(freedom, squares)
    return bool(min(together, alone.min() * len(alone)) < SIGNIFICANCE)


def stratum_weights(group: Ints, stratum: Ints, has_gold: Bools) -> Floats:
    """How many units of its group each unit with gold stands for; a unit is an item or a label.

    Units with one label and those with several are weighted apart. Either part gets zeros where
    its gold is too thin to speak for it.
    """
    weights = np.zeros(len(group))
    for part in stratum == Stratum.ONE_LABEL, stratum != Stratum.ONE_LABEL:
        units, checked = _tally(group[part], stratum[part], has_gold[part])
        stands_for = units / np.maximum(checked, 1)
        share = units / np.maximum(units.sum(axis=1, keepdims=True), 1)
        unchecked = (share * (checked == 0)).sum(axis=1)
        # The variance of a stratified mean, where each stratum's own is 1.
        variance = (share**2 * (stands_for - 1) / np.maximum(units, 1)).sum(1, where=checked > 0)
        enough = (unchecked <= MOST_UNCHECKED) & (variance <= 1 / FEWEST_EFFECTIVE)
        weights[part] = (stands_for * enough[:, None])[group[part], stratum[part]]
    weights *= has_gold
    # A few stray items with one label cannot speak for a group whose other gold is of no use.
    fewest = np.minimum(np.bincount(group), FEWEST_EFFECTIVE)
    weights *= (np.bincount(group, weights > 0) >= fewest)[group]
    return weights


def effective_size(weights: Floats) -> float:
    """How many random items are as informative as these weighted ones (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _tally(group: Ints, stratum: Ints, has_gold: Bools) -> tuple[Floats, Floats]:
    """The units, and those with gold, as [group, stratum]."""
    shape = (int(group.max(initial=0)) + 1, len(Stratum))
    units, checked = np.zeros(shape), np.zeros(shape)
    np.add.at(units, (group, stratum), 1.0)
    np.add.at(checked, (group, stratum), has_gold.astype(float))
    return units, checked
