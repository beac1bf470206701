"""Any scikit-learn classifier or pipeline as a learner."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from threadpoolctl import threadpool_limits

from labelplan._core.arrays import NO_LABEL, Ints, Matrix
from labelplan._core.errors import InputError
from labelplan._learners.protocol import Predictions, TrainingSchedule

MAX_DENSE_CELLS = 10**8


@dataclass(frozen=True, eq=False)
class Classifier:
    estimator: Any
    releases_gil = False

    @property
    def name(self) -> str:
        return " ".join(repr(self.estimator).split())

    @property
    def takes_text(self) -> bool:
        first = self.estimator
        while isinstance(first, Pipeline):
            first = first[0]
        return hasattr(first, "build_analyzer")  # scikit-learn's text vectorisers

    def prepare(self, features: Matrix) -> Matrix:
        if not sparse.issparse(features) or get_tags(self.estimator).input_tags.sparse:
            return features
        if features.shape[0] * features.shape[1] > MAX_DENSE_CELLS:
            raise InputError(
                f"{self.name} needs dense features, and {features.shape[1]:,} columns are too "
                "many. Use --features embeddings, or a learner that takes sparse input."
            )
        return features.toarray()

    def predict(
        self, inputs: Matrix, schedules: Sequence[TrainingSchedule], test: Ints
    ) -> Predictions:
        classes = np.empty((len(schedules), len(schedules[0].stops), len(test)), np.int16)
        most_steps = max(schedule.stops[-1] for schedule in schedules)
        failed = 0
        # One thread, because sums split among several would depend on --jobs.
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for own, schedule in zip(classes, schedules, strict=True):
                stops, position = np.unique(schedule.stops, return_inverse=True)
                for index, stop in enumerate(stops):
                    rows, labels = _training_set(schedule, stop)
                    try:
                        own[position == index] = self._fit(inputs[rows], labels, inputs[test])
                    except (ValueError, TypeError, AttributeError) as error:
                        # Many classifiers refuse a handful of items, but must take the most.
                        if stop == most_steps and len(rows) >= stop:
                            raise InputError(
                                f"The learner {self.name} failed on {len(rows)} items: {error} "
                                "Check --learner, --learner-params and --features."
                            ) from error
                        own[position == index] = np.bincount(labels).argmax()
                        failed += 1
        unconverged = sum(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        return Predictions(classes, unconverged, failed)

    def _fit(self, train: Matrix, labels: Ints, test: Matrix) -> Any:
        present, codes = np.unique(labels, return_inverse=True)  # some need codes without gaps
        if len(present) < 2:
            return present[0] if len(present) else NO_LABEL
        return present[np.asarray(clone(self.estimator).fit(train, codes).predict(test), int)]


def _training_set(schedule: TrainingSchedule, stop: int) -> tuple[Ints, Ints]:
    """The rows that have a label after `stop` steps, in the order bought, and their labels."""
    latest = dict(zip(schedule.rows[:stop].tolist(), schedule.labels[:stop].tolist(), strict=True))
    rows, labels = np.array(list(latest), int), np.array(list(latest.values()), int)
    return rows[labels != NO_LABEL], labels[labels != NO_LABEL]
