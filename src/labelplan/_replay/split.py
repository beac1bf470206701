"""Which items a trial tests on."""

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._replay.experiment import TaskData
from labelplan._replay.settings import Settings
from labelplan._replay.streams import Stream, task_rng


def held_out_items(data: TaskData, settings: Settings, index: int) -> Ints:
    """Successive trials test on successive slices of one shuffle, so items are tested alike.

    Only the items that measure are tested on, but their picked near-copies are held out too.
    """
    shuffle, part = divmod(index, int(1 / settings.test_share + 1e-9))
    rng = task_rng(settings.seed, data.task, Stream.SPLIT, shuffle)
    labelled = np.bincount(data.groups, data.n_labels) > 0
    measures = np.bincount(data.groups, data.measures) > 0
    held_out = np.zeros(len(labelled), bool)
    # Items with gold alone can only be tested on, so they are sliced apart from the others.
    for groups in np.flatnonzero(measures & labelled), np.flatnonzero(measures & ~labelled):
        size = settings.test_share * len(groups)
        start = min(round(part * size), len(groups) - 1)
        order = rng.permutation(groups)
        if settings.metric.balanced:
            order = order[_interleave(_strata(data)[order], rng)]
        held_out[order[start : max(round((part + 1) * size), start + 1)]] = True
    mask: Ints = held_out[data.groups]
    return mask


def _strata(data: TaskData) -> Ints:
    """For each group of duplicates, the rarest class that has a claim to any of its items."""
    rarity = np.argsort(np.argsort(-data.credit.sum(axis=0), kind="stable"))
    strata = np.zeros(data.groups.max() + 1, np.int64)
    np.maximum.at(strata, data.groups, np.where(data.credit > 0, rarity, 0).max(axis=1))
    return strata


def _interleave(strata: Ints, rng: np.random.Generator) -> Ints:
    """An order that spaces each stratum's members evenly, so that any slice holds its share."""
    sizes = np.bincount(strata)
    rank = np.empty(len(strata))
    rank[np.argsort(strata, kind="stable")] = np.arange(len(strata))
    rank -= (sizes.cumsum() - sizes)[strata]
    return np.argsort((rank + rng.random(len(sizes))[strata]) / sizes[strata], kind="stable")
