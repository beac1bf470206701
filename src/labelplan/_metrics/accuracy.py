"""The share of test items that are labelled rightly, overall or class by class."""

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._metrics.counting import hits_and_guesses, ratio
from labelplan._metrics.protocol import Metric, Predicted, Reference


class Accuracy(Metric):
    name = wording = "accuracy"
    balanced = False

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        earned = reference.credit[np.arange(len(reference.credit)), predicted.classes]
        accuracy: Floats = earned.mean(axis=1, dtype=np.float64)
        return accuracy


class BalancedAccuracy(Metric):
    """The mean recall of the classes in the test set, as in scikit-learn."""

    name = "balanced-accuracy"
    wording = "balanced accuracy"

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        hits, _ = hits_and_guesses(predicted.classes, reference.credit)
        actual = reference.credit.sum(axis=0, dtype=np.float64)
        mean: Floats = ratio(hits, actual).sum(axis=1) / np.count_nonzero(actual)
        return mean

    def flagged_share(self, share: Floats) -> tuple[Floats, Floats]:
        """A perfect learner flags a class's share, and a blind one half. This lies between."""
        between = np.sqrt(share) / (np.sqrt(share) + np.sqrt(1 - share))
        return between, between
