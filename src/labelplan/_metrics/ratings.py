"""Metrics under which a near miss costs less than a far one."""

from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._kinds import Ordinal
from labelplan._metrics.counting import ratio
from labelplan._metrics.protocol import Metric, Predicted, Reference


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
