"""The corrector: what a model's answer and an item's features say of its true class.

It is a conditional logit (McFadden 1974) over a few clues, each a score for every class:

    logit[item, class] = prior[class] + bias[class] + sum(weight[clue] * clue[item, class])

People's labels are noisy, so the weights maximise the likelihood of those labels with the true
class summed out (Raykar et al. 2010):

    sum over items of log(sum over classes of softmax(logit) * likelihood[item, class])

A noisy crowd then moves the weights little, and cannot drag a better model down to its level.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from labelplan._core.arrays import Bools, Floats, Ints

BIAS_SPREAD = 0.5
FOLDS = 2  # on which the corrector must beat the model's own answers
MOST_ITEMS = 20_000  # that it is fitted on; a few weights need no more


class Clue(NamedTuple):
    values: Floats  # [item, class]
    mean: float  # of the prior on its weight
    spread: float


def correct(
    unrevised: Floats, prior: Floats, clues: Sequence[Clue], likelihood: Floats, labelled: Bools
) -> Floats | None:
    """Revised logits for every item, or None if they fit held-out labels no better than before."""
    values = np.array([clue.values for clue in clues])
    mean = np.append([clue.mean for clue in clues], np.zeros(len(prior)))
    spread = np.append([clue.spread for clue in clues], np.full(len(prior), BIAS_SPREAD))

    def logits(weights: Floats, own: Floats) -> Floats:
        found: Floats = prior + weights[len(clues) :] + np.tensordot(weights[: len(clues)], own, 1)
        return found

    def fit(rows: Ints) -> Floats:
        own, seen = values[:, rows], likelihood[rows]

        def loss(scaled: Floats) -> tuple[float, Floats]:
            chances = softmax(logits(mean + spread * scaled, own), axis=1)
            total = (chances * seen).sum(axis=1, keepdims=True) + 1e-12
            slope = chances * seen / total - chances
            gradient = np.append(np.tensordot(own, slope, 2), slope.sum(axis=0))
            return scaled @ scaled / 2 - np.log(total).sum(), scaled - spread * gradient

        from scipy.optimize import minimize  # slow to import

        best = minimize(loss, 0 * mean, jac=True, method="L-BFGS-B", options={"ftol": 1e-5})
        weights: Floats = mean + spread * best.x
        return weights

    rows = np.flatnonzero(labelled)
    rows = rows[:: len(rows) // MOST_ITEMS + 1]
    gain = 0.0
    for fold in range(FOLDS):
        held_out = rows[fold::FOLDS]
        revised = logits(fit(np.setdiff1d(rows, held_out)), values[:, held_out])
        gain += _fit(revised, likelihood[held_out]) - _fit(
            unrevised[held_out], likelihood[held_out]
        )
    return logits(fit(rows), values) if gain > 0 else None


def _fit(logits: Floats, likelihood: Floats) -> float:
    return float(np.log((softmax(logits, axis=1) * likelihood).sum(axis=1) + 1e-12).sum())
