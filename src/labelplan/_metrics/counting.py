"""The counts that the metrics of predicted classes share."""

import numpy as np

from labelplan._core.arrays import Floats, Ints


def ratio(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, and 0 where both are 0."""
    return part / np.maximum(whole, 1e-12)


def hits_and_guesses(classes: Ints, credit: Floats) -> tuple[Floats, Ints]:
    """As [fit, class], the credit earned by predicting a class, and how often it was predicted."""
    shape = len(classes), credit.shape[1]
    cells = (np.arange(shape[0])[:, None] * shape[1] + classes).ravel()
    earned = credit[np.arange(len(credit)), classes]
    hits = np.bincount(cells, earned.ravel(), shape[0] * shape[1]).astype(np.float64)
    return hits.reshape(shape), np.bincount(cells, minlength=hits.size).reshape(shape)
