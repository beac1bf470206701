"""F1 where an item has any number of classes, each of which is a hit, a miss or a false alarm."""

from collections.abc import Iterable

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.class_names import check_class, find_class
from labelplan._kinds import MultiLabel
from labelplan._metrics.counting import ratio
from labelplan._metrics.protocol import Metric, Predicted, Reference

_KIND = MultiLabel()


class _SetF1(Metric):
    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        holds, leans = _KIND.questions(reference.classes), predicted.by_question
        flagged = holds[predicted.classes] if leans is None else leans > 0
        actual = reference.credit.astype(np.float64) @ holds
        hits = np.einsum("fic,ic->fc", flagged, actual)
        return self.combine(2 * hits, flagged.sum(axis=1) + actual.sum(axis=0), reference)

    def baseline(self, reference: Reference) -> float:
        """The best blind guess gives every item the few commonest classes, or all of them."""
        totals = reference.credit.sum(axis=0, dtype=np.float64) @ _KIND.questions(reference.classes)
        flagged = (totals >= totals[:, None]) & (totals > 0)
        sizes = flagged * len(reference.credit) + totals
        return float(self.combine(2 * flagged * totals, sizes, reference).max())

    def flagged_share(self, share: Floats) -> tuple[Floats, Floats]:
        return share, share

    def combine(self, twice_hits: Floats, sizes: Floats, reference: Reference) -> Floats:
        """A score for each fit, from the two sides of each class's F1 as [fit, class]."""
        raise NotImplementedError


class MicroF1(_SetF1):
    name = "micro-f1"
    wording = "micro-F1"

    def combine(self, twice_hits: Floats, sizes: Floats, reference: Reference) -> Floats:
        return ratio(twice_hits.sum(axis=1), sizes.sum(axis=1))


class SetMacroF1(_SetF1):
    """The mean over the classes that occur or are predicted."""

    name = "macro-f1"
    wording = "macro-F1"

    def combine(self, twice_hits: Floats, sizes: Floats, reference: Reference) -> Floats:
        return ratio(ratio(twice_hits, sizes).sum(axis=1), (sizes > 0).sum(axis=1))


class OneOfSetF1(_SetF1):
    def __init__(self, scored: str) -> None:
        self.scored = scored
        self.name = f"f1:{scored}"
        self.wording = f'F1 on "{scored}"'

    def combine(self, twice_hits: Floats, sizes: Floats, reference: Reference) -> Floats:
        code = find_class(self.scored, _KIND.classes_of(reference.classes))
        return np.zeros(len(sizes)) if code is None else ratio(twice_hits, sizes)[:, code]

    def check(self, classes: Iterable[str]) -> None:
        check_class(f"--metric is {self.name}", self.scored, classes)
