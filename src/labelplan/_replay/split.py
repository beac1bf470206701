"""Which items a trial tests on."""

import numpy as np

from labelplan._core.arrays import Ints
from labelplan._replay.experiment import TaskData
from labelplan._replay.settings import Settings
from labelplan._replay.streams import Stream, task_rng


def held_out_items(data: TaskData, settings: Settings, index: int) -> Ints:
    """Successive trials test on successive slices of one shuffle, so items are tested alike."""
    shuffle, part = divmod(index, int(1 / settings.test_share + 1e-9))
    rng = task_rng(settings.seed, data.task, Stream.SPLIT, shuffle)
    labelled = np.bincount(data.groups, data.n_labels) > 0
    held_out = np.zeros(len(labelled), bool)
    # Items with gold alone can only be tested on, so they are sliced apart from the others.
    for groups in np.flatnonzero(labelled), np.flatnonzero(~labelled):
        size = settings.test_share * len(groups)
        start = min(round(part * size), len(groups) - 1)
        held_out[rng.permutation(groups)[start : max(round((part + 1) * size), start + 1)]] = True
    mask: Ints = held_out[data.groups]
    return mask
