"""Dawid and Skene's (1979) model: each annotator has a confusion matrix, fitted by EM."""

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats
from labelplan._core.task import Task

MOST_ROUNDS = 100
TOLERANCE = 1e-4  # on the largest change in any item's probabilities
MOST_CELLS = 20_000_000  # in one dense array, of which a round holds several


def fits_in_memory(task: Task) -> bool:
    annotators = len(np.unique(task.label_annotator))
    return task.n_classes * max(task.n_items, annotators * task.n_classes) <= MOST_CELLS


def class_probabilities(task: Task) -> Floats:
    """P(true class | labels) as [item, class]. Gold is taken as the true class where given.

    Each row of an annotator's matrix is shrunk toward that of all annotators together, with the
    weight of one label a cell, so that someone with few labels counts as an ordinary annotator.
    """
    from scipy import sparse
    from scipy.special import softmax

    k = task.n_classes
    names, annotator = np.unique(task.label_annotator, return_inverse=True)
    cells = (task.label_item, annotator * k + task.label_class)
    given = sparse.csr_array((np.ones(len(annotator)), cells), shape=(task.n_items, len(names) * k))
    labelled = task.labels_per_item() > 0
    belief = _fix_gold(task, task.counts() / np.maximum(task.labels_per_item(), 1)[:, None])
    for _ in range(MOST_ROUNDS):
        confusion = _confusion((given.T @ belief).reshape(len(names), k, k))
        log_prior = np.log(labelled @ belief + 1)
        previous = belief
        belief = _fix_gold(task, softmax(given @ np.log(confusion).reshape(-1, k) + log_prior, 1))
        if np.abs(belief - previous).max() < TOLERANCE:
            break
    return belief


def _confusion(counts: Floats) -> Floats:
    """P(label | true class) from expected counts, both as [annotator, label, true class]."""
    k = counts.shape[1]
    pooled = counts.sum(axis=0) + 1 / k
    smoothed = counts + k * pooled / pooled.sum(axis=0)
    return np.asarray(smoothed / smoothed.sum(axis=1, keepdims=True))


def _fix_gold(task: Task, belief: Floats) -> Floats:
    known = np.flatnonzero(task.gold != NO_LABEL)
    belief[known] = 0
    belief[known, task.gold[known]] = 1
    return belief
