"""The metrics of plain classes."""

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._metrics.protocol import (
    Confusion,
    Metric,
    OneClassMetric,
    Predicted,
    Reference,
    hits_and_guesses,
    ratio,
)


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


class MacroF1(Metric):
    """The mean over the classes that occur or are predicted, as in scikit-learn."""

    name = "macro-f1"
    wording = "macro-F1"

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        hits, guesses = hits_and_guesses(predicted.classes, reference.credit)
        total = guesses + reference.credit.sum(axis=0)
        macro: Floats = ratio(2 * hits, total).sum(axis=1) / (total > 0).sum(axis=1)
        return macro

    def baseline(self, reference: Reference) -> float:
        """Guessing a class of share p at a rate q gives it an F1 of 2pq / (p + q).

        That is at most (p + q) / 2, so the sum over classes is at most 1, which q = p reaches.
        """
        return 1 / int(np.count_nonzero(reference.credit.any(axis=0)))

    def flagged_share(self, share: Floats) -> tuple[Floats, Floats]:
        """Classes compete, so one whose own F1 is best served by flagging more must not."""
        return share, share


class F1(OneClassMetric):
    def __init__(self, positive: str) -> None:
        self.positive = positive
        self.name = f"f1:{positive}"
        self.wording = f'F1 on "{positive}"'

    def score_class(self, predicted: Predicted, code: int, credit: Floats) -> Floats:
        flagged = predicted.classes == code
        return ratio(2 * (flagged @ credit), flagged.sum(axis=1) + credit.sum())

    def score_threshold(self, counts: Confusion) -> Floats:
        return ratio(2 * counts.hits, 2 * counts.hits + counts.misses + counts.false_alarms)

    def flagged_share(self, share: Floats) -> tuple[Floats, Floats]:
        """At its best threshold, F1 has a recall as high as its precision, or somewhat higher."""
        return share, 2 * share


class AveragePrecision(OneClassMetric):
    """The precision at each threshold, weighted by the recall that it adds, as in scikit-learn."""

    needs_margins = True

    def __init__(self, positive: str) -> None:
        self.positive = positive
        self.name = f"average-precision:{positive}"
        self.wording = f'average precision on "{positive}"'

    def score_class(self, predicted: Predicted, code: int, credit: Floats) -> Floats:
        precision, recall = _curve(predicted, code, credit)
        average: Floats = (precision * np.diff(recall, axis=1, prepend=0)).sum(axis=1)
        return average


class RecallAtPrecision(OneClassMetric):
    """The highest recall of any threshold whose precision is at least `min_precision`."""

    needs_margins = True

    def __init__(self, positive: str, min_precision: float) -> None:
        self.positive = positive
        self.min_precision = min_precision
        self.name = f"recall:{positive}"
        self.wording = f'recall of "{positive}" at {100 * min_precision:.10g}% precision'

    def score_class(self, predicted: Predicted, code: int, credit: Floats) -> Floats:
        precision, recall = _curve(predicted, code, credit)
        precise = precision >= self.min_precision - 1e-7  # split credit is rounded to float32
        best: Floats = np.where(precise, recall, 0).max(axis=1)
        return best


def _curve(predicted: Predicted, code: int, credit: Floats) -> tuple[Floats, Floats]:
    """Precision and recall, as [fit, rank], on flagging each item and all that rank as high."""
    assert predicted.margins is not None
    margins = predicted.margins[:, :, code]
    order = np.argsort(-margins, axis=1)
    ranked = np.take_along_axis(margins, order, axis=1)
    ends_tie = np.ones(ranked.shape, bool)
    ends_tie[:, :-1] = ranked[:, :-1] != ranked[:, 1:]
    ends = np.where(ends_tie, np.arange(len(credit)), len(credit))
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    hits = np.take_along_axis(credit[order].cumsum(axis=1), last, axis=1)
    return hits / (last + 1), hits / hits[:, -1:]
