"""F1 = 2 * hits / (predicted + actual)."""

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._metrics.counting import hits_and_guesses, ratio
from labelplan._metrics.protocol import Confusion, Metric, OneClassMetric, Predicted, Reference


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
