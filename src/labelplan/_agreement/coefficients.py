"""Agreement coefficients, each as one minus the disagreement observed over that expected.

Both are summed task by task, so chance is always chance within a task.
"""

from dataclasses import dataclass

import numpy as np

from labelplan._agreement.votes import Votes, defined, ratio, sum_by
from labelplan._core.arrays import Floats, Ints
from labelplan._core.task import Task
from labelplan._kinds import Classes


def item_disagreement(votes: Votes) -> tuple[Floats, Floats]:
    """Each item's part of the observed and of the expected disagreement.

    A resample that holds each task's class shares fixed is exact to first order, and keeps small
    tasks from biasing it.
    """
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


@dataclass(frozen=True, eq=False)
class Disagreement:
    """Sums for each task. `observed` is NaN where the coefficient does not apply."""

    observed: Floats
    expected: Floats

    def by_task(self) -> Floats:
        return 1 - ratio(self.observed, self.expected)

    def pooled(self) -> float | None:
        expected = self.expected.sum()
        return defined(1 - self.observed.sum() / expected) if expected > 0 else None


def raw(votes: Votes) -> Disagreement:
    """The share of an item's label pairs that agree, averaged over items with two or more."""
    differing = votes.by_item(votes.dissent) / np.maximum(votes.size, 1)
    return Disagreement(votes.items_by_task(differing), votes.items_by_task(votes.size >= 2))


def against_gold(votes: Votes, item_weights: Floats) -> Disagreement:
    """The share of labels that equal their item's gold."""
    return Disagreement(
        votes.items_by_task(item_weights * votes.by_item(~votes.equals_gold)),
        votes.items_by_task(item_weights * votes.size),
    )


def krippendorff(votes: Votes) -> Disagreement:
    """Nominal alpha (Krippendorff 2004). A label alone on its item does not enter."""
    per_class = votes.by_class(votes.has_peers)
    n = votes.classes_by_task(per_class)
    expected = (n**2 - votes.classes_by_task(per_class**2)) / np.maximum(n - 1, 1)
    return Disagreement(votes.classes_by_task(votes.by_class(votes.dissent)), expected)


def alpha(votes: Votes) -> Disagreement:
    """Krippendorff's alpha by the distances of the pilot's kind."""
    if isinstance(votes.kind, Classes):
        return krippendorff(votes)
    return Disagreement(*map(votes.items_by_task, item_disagreement(votes)))


def fleiss(votes: Votes) -> Disagreement:
    """Fleiss (1971), for tasks whose items all have the same number of labels."""
    pairs = raw(votes)
    items, labels, squares = (
        votes.items_by_task(values) for values in (votes.size > 0, votes.size, votes.size**2)
    )
    even = items * squares == labels**2  # the number of labels has no variance
    chance = votes.classes_by_task(votes.class_shares(votes.has_peers) ** 2)
    return Disagreement(np.where(even, pairs.observed, np.nan), pairs.expected * (1 - chance))


def gwet(votes: Votes) -> Disagreement:
    """AC1 (Gwet 2008), over the classes that annotators used. Lone labels count toward shares."""
    pairs = raw(votes)
    share = votes.class_shares(1 / votes.size[votes.label_item])
    chance = ratio(votes.classes_by_task(share * (1 - share)), votes.classes_by_task(share > 0) - 1)
    return Disagreement(pairs.observed, pairs.expected * np.nan_to_num(1 - chance))


def cohen(votes: Votes, first: Ints, second: Ints) -> Disagreement:
    """Cohen (1960), from two annotators' classes for the same items."""
    own, other = (np.bincount(side, minlength=len(votes.classes)) for side in (first, second))
    items = votes.classes_by_task(own)
    expected = items - votes.classes_by_task(own * other) / np.maximum(items, 1)
    return Disagreement(sum_by(votes.class_task[first], first != second, len(items)), expected)


def weighted_kappa(votes: Votes, places: Floats, first: Ints, second: Ints) -> Disagreement:
    """Cohen (1968) with quadratic weights, from two annotators' ratings of the same items."""
    task, one, other = votes.class_task[first], places[first], places[second]
    n, sum_one, sum_other, squares, observed = (
        sum_by(task, values, len(votes.tasks))
        for values in (np.ones(len(task)), one, other, one**2 + other**2, (one - other) ** 2)
    )
    expected = squares - 2 * sum_one * sum_other / np.maximum(n, 1)
    return Disagreement(observed, expected.round(9))
