"""Metrics of how the margins rank one class, read off the test set's precision-recall curve."""

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._metrics.protocol import OneClassMetric, Predicted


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
