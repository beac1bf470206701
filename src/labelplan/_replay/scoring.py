"""Training a learner along schedules, and scoring it on a trial's test set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._learners import Learner, Predictions, TrainingSchedule
from labelplan._metrics import Metric, Predicted, Reference

MARGINS_AT_ONCE = 2**24  # bounds memory


@dataclass(frozen=True, eq=False)
class Scores:
    values: Floats  # [schedule, stop]
    unconverged: int
    failed: int


@dataclass(frozen=True, eq=False)
class TestSet:
    __test__ = False  # not one of pytest's
    rows: Ints
    reference: Reference
    guesses: Ints  # the predictions of a learner that has had nothing to learn from


def score_schedules(
    learner: Learner,
    inputs: Any,
    schedules: Sequence[TrainingSchedule],
    test: TestSet,
    metric: Metric,
) -> Scores:
    """The score at each of the schedules' stops, which may come in any order."""
    classes, stops = test.reference.classes, np.array([schedule.stops for schedule in schedules])
    cells = len(schedules) * test.reference.credit.size if metric.needs_margins else 1
    at_once = max(1, MARGINS_AT_ONCE // cells)
    orders, values = np.argsort(stops, axis=1, kind="stable"), np.empty(stops.shape)
    unconverged = failed = 0
    for start in range(0, stops.shape[1], at_once):
        part = orders[:, start : start + at_once]
        rising = [replace(s, stops=s.stops[own]) for s, own in zip(schedules, part, strict=True)]
        found = learner.predict(
            inputs, rising, test.rows, classes=classes, margins=metric.needs_margins
        )
        for index, own in enumerate(part):
            predicted = _predicted(found, index, test, metric.needs_margins)
            values[index, own] = metric.score(predicted, test.reference)
        unconverged, failed = unconverged + found.unconverged, failed + found.failed
    return Scores(values, unconverged, failed)


def _predicted(found: Predictions, schedule: int, test: TestSet, needs_margins: bool) -> Predicted:
    learned = found.classes[schedule]
    classes = np.where(learned == NO_LABEL, test.guesses, learned)
    leans = None if found.by_question is None else found.by_question[schedule]
    if not needs_margins:
        return Predicted(classes, by_question=leans)
    if found.margins is not None:
        return Predicted(classes, found.margins[schedule], leans)
    one_hot = learned[:, :, None] == np.arange(test.reference.credit.shape[1])
    return Predicted(classes, one_hot.astype(np.float32))
