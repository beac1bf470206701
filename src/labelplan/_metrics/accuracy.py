"""The share of test items that are labelled rightly."""

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._metrics.protocol import Metric, Predicted, Reference


class Accuracy(Metric):
    name = wording = "accuracy"

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        earned = reference.credit[np.arange(len(reference.credit)), predicted.classes]
        accuracy: Floats = earned.mean(axis=1, dtype=np.float64)
        return accuracy
