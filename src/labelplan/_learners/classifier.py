"""Any scikit-learn classifier or pipeline as a learner."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._core.content import readable
from labelplan._core.errors import InputError
from labelplan._learners.protocol import (
    Learner,
    Predictions,
    Trained,
    TrainingSchedule,
    class_count,
)

MAX_DENSE_CELLS = 10**8


@dataclass(frozen=True, eq=False)
class Estimator(Learner):
    estimator: Any

    @property
    def name(self) -> str:
        if repr(self.estimator) == object.__repr__(self.estimator):  # which holds a memory address
            return type(self.estimator).__name__
        return " ".join(repr(self.estimator).split())

    @property
    def takes_text(self) -> bool:
        first = self.estimator
        while isinstance(first, Pipeline):
            first = first[0]
        return hasattr(first, "build_analyzer")  # scikit-learn's text vectorisers

    @property
    def cache_key(self) -> str | None:
        if not _is_stock(self.estimator):
            return None
        return f"scikit-learn {sklearn.__version__} {joblib.hash(self.estimator)}"

    def prepare(self, features: Matrix) -> Matrix:
        if features.dtype == object:  # texts, of which a pipeline takes one an item
            return np.array([readable(content) for content in features], object)
        tags = tags_of(self.estimator)
        if not sparse.issparse(features) or (tags and tags.input_tags.sparse):
            return features
        if features.shape[0] * features.shape[1] <= MAX_DENSE_CELLS:
            return features.toarray()
        if tags is None:  # it may well take them, and `predict` reports it if not
            return features
        raise InputError(
            f"{self.name} needs dense features, and {features.shape[1]:,} columns are too "
            "many. Use --features embeddings, or a learner that takes sparse input."
        )

    def predict(
        self,
        inputs: Matrix,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        *,
        classes: Sequence[str] = (),
        margins: bool = False,
    ) -> Predictions:
        shape = len(schedules), len(schedules[0].stops), len(test)
        width = class_count(schedules, classes) if margins else 0
        predicted, scores = np.empty(shape, np.int16), np.empty((*shape, width))
        most_steps = max(schedule.stops[-1] for schedule in schedules)
        failed, test_inputs = 0, inputs[test]
        # One thread, because sums split among several would depend on --jobs.
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for index, schedule in enumerate(schedules):
                for stop in np.unique(schedule.stops):
                    rows, labels = schedule.training_set(stop)
                    at = index, schedule.stops == stop
                    try:
                        found = _applied(self._fit(inputs, schedule, stop), test_inputs, width)
                        predicted[at], scores[at] = found
                    except (ValueError, TypeError, AttributeError) as error:
                        # Many classifiers refuse a handful of items, but must take the most.
                        if stop == most_steps and len(rows) >= stop:
                            raise InputError(
                                f"The learner {self.name} failed on {len(rows)} items: {error} "
                                "Check --learner, --learner-params and --features."
                            ) from error
                        predicted[at], scores[at] = np.bincount(labels).argmax(), 0
                        failed += 1
        unconverged = sum(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        return Predictions(predicted, unconverged, failed, scores if margins else None)

    def train(
        self, features: Matrix, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> Trained:
        inputs = self.prepare(features)
        fits = [self._fit(inputs, own, own.stops[-1]) for own in schedules]
        return partial(self._kept, fits, len(classes))

    def _kept(self, fits: Sequence["_Fit"], width: int, new: Matrix) -> Predictions:
        classes, margins = zip(
            *(_applied(own, self.prepare(new), width) for own in fits), strict=True
        )
        return Predictions(np.array(classes)[:, None], margins=np.array(margins)[:, None])

    def _fit(self, inputs: Matrix, schedule: TrainingSchedule, stop: int) -> "_Fit":
        """Weights go to a classifier, or to a pipeline's last step, that takes them."""
        steps = schedule.in_force(stop)
        present, codes = np.unique(schedule.labels[steps], return_inverse=True)  # without gaps
        if len(present) < 2:
            return _Fit(None, present)
        model = last = clone(self.estimator, safe=False)
        keyword, weights = "", schedule.step_weights[steps]
        while isinstance(last, Pipeline):
            keyword, last = f"{keyword}{last.steps[-1][0]}__", last[-1]
        weighs = (weights != 1).any() and has_fit_parameter(last, "sample_weight")
        given = {f"{keyword}sample_weight": weights} if weighs else {}
        model.fit(inputs[schedule.rows[steps]], codes, **given)
        return _Fit(model, present)


class _Fit(NamedTuple):
    model: Any  # None for fewer than two classes
    present: Ints  # the classes that it met


def _applied(fit: _Fit, test: Matrix, width: int) -> tuple[Ints, Floats]:
    """The test rows' classes, and their margins for `width` classes, which may be none."""
    model, present = fit
    margins = np.full((test.shape[0], width), -np.inf)
    if model is None:
        margins[:, present[present < width]] = 0
        return np.full(test.shape[0], present[0] if len(present) else NO_LABEL), margins
    predicted = np.asarray(model.predict(test), int).ravel()
    if width:
        margins[:, present] = _margins(model, test, predicted, len(present))
    return present[predicted], margins


def tags_of(estimator: Any) -> Any:
    """scikit-learn's tags, or None for an estimator that does not inherit them."""
    try:
        return get_tags(estimator)
    except AttributeError:
        return None


def _margins(model: Any, test: Matrix, predicted: Ints, n_classes: int) -> Floats:
    for method in "decision_function", "predict_proba":
        if hasattr(model, method):
            scores = np.asarray(getattr(model, method)(test), float).reshape(len(predicted), -1)
            if scores.shape[1] == 1:  # for the second of two classes
                scores = np.hstack([-scores, scores])
            if scores.shape[1] == n_classes:  # and not one for each pair of classes
                return scores
    return np.eye(n_classes)[predicted]


def _is_stock(value: Any) -> bool:
    """Whether `value` holds only plain data and scikit-learn's own code, which has a version."""
    if isinstance(value, Mapping):
        return all(map(_is_stock, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_stock, value))
    if value is None or isinstance(value, str | int | float | np.generic):
        return True
    if str(getattr(value, "__module__", "")).partition(".")[0] not in ("sklearn", "numpy"):
        return False
    return callable(value) or (hasattr(value, "get_params") and _is_stock(value.get_params(False)))
