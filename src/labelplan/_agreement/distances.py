"""Krippendorff's alpha by the distances of the pilot's kind, as each item's part of two sums."""

import numpy as np

from labelplan._agreement.votes import Votes, sum_by
from labelplan._core.arrays import Floats, Ints
from labelplan._core.task import Task


def item_disagreement(votes: Votes) -> tuple[Floats, Floats]:
    """Each item's part of the observed and of the expected disagreement."""
    paired, sums = votes.keep_labels(votes.has_peers), np.zeros((2, len(votes.rows)))
    first_item = first_class = 0
    for task in votes.tasks:
        last_item = first_item + task.n_items
        own = slice(*np.searchsorted(paired.label_item, [first_item, last_item]))
        item, label = paired.label_item[own] - first_item, paired.label_class[own] - first_class
        if len(item):
            sums[:, first_item:last_item] = _in_task(task, item, label)
        first_item, first_class = last_item, first_class + task.n_classes
    return sums[0], sums[1]


def _in_task(task: Task, item: Ints, label: Ints) -> tuple[Floats, Floats]:
    """With shares p and distances D, a label of class c adds 2 (Dp)[c] - p'Dp to the expected."""
    counts = np.bincount(label, minlength=task.n_classes).astype(float)
    distances, shares = task.kind.distances(task.classes, counts), counts / len(label)
    # Scaled as nominal distances are, so that tasks and the interval's prior weigh the same.
    if (mean := shares @ distances @ shares) > 0:
        distances = distances * (1 - shares @ shares) / mean
    to_others = distances @ shares
    expected = (2 * to_others - shares @ to_others) * len(label) / (len(label) - 1)
    peers = np.maximum(np.bincount(item, minlength=task.n_items) - 1, 1)
    observed = _within_items(distances, item, label, task.n_items) / peers
    return observed, sum_by(item, expected[label], task.n_items)


def _within_items(distances: Floats, item: Ints, label: Ints, n_items: int) -> Floats:
    """The distances between all ordered pairs of an item's labels, added up."""
    cells, repeats = np.unique(item * len(distances) + label, return_counts=True)
    item, label = np.divmod(cells, len(distances))
    total = np.zeros(n_items)
    for gap in range(1, np.bincount(item).max()):
        one = np.flatnonzero(item[:-gap] == item[gap:])
        pairs = 2 * repeats[one] * repeats[one + gap]
        total += sum_by(item[one], pairs * distances[label[one], label[one + gap]], n_items)
    return total
