"""The corrector: what models' answers and an item's features say together of its true class.

It is a conditional logit (McFadden 1974) over a few clues, each a score for every class, with a
logistic regression on the features x for what the clues miss:

    logit[item, class] = prior[class] + sum(weight[clue, class] * clue[item, class]) + x . v[class]

Every weight has a normal prior. People's labels are noisy, so the weights maximise the likelihood
of those labels with the true class summed out (Raykar et al. 2010):

    sum over items of log(sum over classes of softmax(logit) * likelihood[item, class])

A noisy crowd then moves the weights little, and cannot drag a better model down to its level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from labelplan._core.arrays import Floats, Ints, Matrix

FEATURES_SPREAD = 2.0  # of x . v, before any label is seen
MOST_ITEMS = 1_500  # that it is fitted on, as the cost grows with their cube
MOST_MATCHED, MATCHING_STEPS = 5_000, 20
MOST_MOVED = 1.5  # a class's odds, so that a rare one is not filled up with guesses
BUSY_COLUMNS = 512  # come first, and are quicker to multiply as a dense block


class Clue(NamedTuple):
    values: Floats  # [item, class]
    mean: float  # of the prior on its weight
    spread: float
    class_spread: float = 0.0  # of each class's own weight about that


def correct(
    prior: Floats, clues: Sequence[Clue], features: Matrix | None, likelihood: Floats, rows: Ints
) -> Floats:
    """The logits of every item, fitted on the `rows` that people have labelled."""
    from scipy.linalg import solve_triangular  # these are slow to import
    from scipy.optimize import minimize

    rows = rows[:: len(rows) // MOST_ITEMS + 1]
    values = np.array([clue.values for clue in clues])
    mean, spread, class_spread = np.array([clue[1:] for clue in clues]).T[:, :, None]
    own, seen = values[:, rows], likelihood[rows]
    # v lies in the span of the labelled rows, so it takes a number for each, not for each column.
    root, scale = (np.zeros((len(rows), 0)), 0.0) if features is None else _root(features[rows])
    n_clues, n_classes = len(clues), len(prior)

    def unpacked(scaled: Floats) -> tuple[Floats, Floats]:
        shared, each = scaled[:n_clues, None], scaled[n_clues:].reshape(-1, n_classes)
        return mean + spread * shared + class_spread * each[:n_clues], each[n_clues:]

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights, v = unpacked(scaled)
        chances = softmax(prior + np.einsum("kc,kic->ic", weights, own) + root @ v, axis=1)
        total = (chances * seen).sum(axis=1, keepdims=True) + 1e-12
        slope = chances * seen / total - chances
        by_clue = np.einsum("ic,kic->kc", slope, own)
        parts = (spread * by_clue).sum(axis=1), class_spread * by_clue, root.T @ slope
        return scaled @ scaled / 2 - np.log(total).sum(), scaled - np.concatenate(parts, axis=None)

    start = np.zeros(n_clues + (n_clues + root.shape[1]) * n_classes)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    weights, v = unpacked(best.x)
    logits: Floats = prior + np.einsum("kc,kic->ic", weights, values)
    if features is None:
        return logits
    duals = (scale * solve_triangular(root.T, v)).astype(np.float32)
    return logits + features @ (features[rows].T @ duals)


def keeping_shares(chances: Floats, drift: Floats) -> Floats:
    """The chances with each class's odds moved, so that its share of the labels stays fair.

    Giving every doubtful item its likeliest class starves the smaller classes, and a model that is
    trained on those labels all but stops predicting them. So the squared chances, which are nearer
    to the labels, are matched to the chances' own shares, after undoing half of any `drift`.
    """
    sample = chances[:: len(chances) // MOST_MATCHED + 1] + 1e-9
    wanted, odds = sample.mean(axis=0) * np.sqrt(drift), np.ones(len(drift))
    for _ in range(MATCHING_STEPS):
        found = _shares(np.square(sample * odds)).mean(axis=0)
        odds = np.clip(odds * (wanted / wanted.sum() / found) ** 0.5, 1 / MOST_MOVED, MOST_MOVED)
    return _shares(chances * odds)


def _shares(values: Floats) -> Floats:
    shares: Floats = values / values.sum(axis=1, keepdims=True)
    return shares


def _root(x: Matrix) -> tuple[Floats, float]:
    """The Cholesky factor of the prior covariance of x . v, which is x x' times the scale."""
    busy, rest = x[:, :BUSY_COLUMNS], x[:, BUSY_COLUMNS:]
    busy, products = busy.toarray() if sparse.issparse(x) else busy, rest @ rest.T
    gram = np.asarray(busy @ busy.T + products, np.float64)
    scale = FEATURES_SPREAD**2 / max(gram.diagonal().mean(), 1e-9)
    return np.linalg.cholesky(scale * gram + 1e-3 * np.eye(len(gram))), scale
