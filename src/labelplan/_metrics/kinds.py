"""The metrics of ratings, where a near miss costs less, and of sets of classes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.names import check_class, find_class
from labelplan._kinds import MultiLabel, Ordinal
from labelplan._kinds.spans import span_f1
from labelplan._metrics.protocol import Metric, Predicted, Reference, ratio


@dataclass
class _OfRatings(Metric):
    kind: Ordinal

    @property
    def cache_key(self) -> str | None:
        return super().cache_key and f"{self.name} on {self.kind.order}"


class WeightedKappa(_OfRatings):
    """Cohen's (1968) kappa with quadratic weights. By chance it can fall a little below 0."""

    name = "weighted-kappa"
    wording = "weighted kappa"

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        places, credit = self.kind.places(reference.classes), reference.credit.astype(np.float64)
        guess, mean, square = places[predicted.classes], credit @ places, credit @ places**2
        spread = (guess**2).mean(axis=1) + square.mean()
        observed = spread - 2 * (guess * mean).mean(axis=1)
        expected = spread - 2 * guess.mean(axis=1) * mean.mean()
        return np.where(expected > 1e-9, ratio(expected - observed, expected), 0)

    def baseline(self, reference: Reference) -> float:
        return 0.0

    def flagged_share(self, share: Floats) -> tuple[Floats, Floats]:
        """Kappa is highest where predictions spread as widely as the ratings do."""
        return share, share


class Closeness(_OfRatings):
    """One less the mean absolute error, as a share of the range of the task's ratings."""

    name = "closeness"
    wording = "closeness of ratings"
    balanced = False

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        places = self.kind.places(reference.classes)
        errors = reference.credit @ np.abs(places[:, None] - places) / (np.ptp(places) or 1)
        closeness: Floats = 1 - errors[np.arange(len(errors)), predicted.classes].mean(axis=1)
        return closeness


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


class SpanF1(Metric):
    name = "span-f1"
    wording = "exact span F1"
    balanced = False

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        answer = reference.classes.__getitem__
        wanted = list(map(answer, reference.credit.argmax(axis=1).ravel()))
        return np.array([span_f1(map(answer, own), wanted) for own in predicted.classes.tolist()])

    def baseline(self, reference: Reference) -> float:
        return 0.0
