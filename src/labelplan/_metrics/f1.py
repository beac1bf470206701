"""F1 = 2 * hits / (predicted + actual)."""

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._metrics.protocol import Metric, Predicted, Reference


class MacroF1(Metric):
    """The mean over the classes that occur, as in scikit-learn."""

    name = "macro-f1"
    wording = "macro-F1"

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        credit, classes = reference.credit, predicted.classes
        earned = credit[np.arange(len(credit)), classes]
        shape = len(classes), credit.shape[1]
        cells = (np.arange(shape[0])[:, None] * shape[1] + classes).ravel()
        hits = np.bincount(cells, earned.ravel(), shape[0] * shape[1]).reshape(shape)
        total = np.bincount(cells, minlength=hits.size).reshape(shape) + credit.sum(axis=0)
        macro: Floats = (2 * hits / np.maximum(total, 1e-12)).sum(axis=1) / (total > 0).sum(axis=1)
        return macro
