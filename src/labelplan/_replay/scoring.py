"""Training a learner along schedules, and scoring it on a trial's test set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._learners import Learner, TrainingSchedule
from labelplan._metrics import Metric, Predicted, Reference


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
    orders = [np.argsort(schedule.stops, kind="stable") for schedule in schedules]
    rising = [replace(s, stops=s.stops[order]) for s, order in zip(schedules, orders, strict=True)]
    found = learner.predict(inputs, rising, test.rows)
    values = np.empty(found.classes.shape[:2])
    for own, order, classes in zip(values, orders, found.classes, strict=True):
        predicted = Predicted(np.where(classes == NO_LABEL, test.guesses, classes))
        own[order] = metric.score(predicted, test.reference)
    return Scores(values, found.unconverged, found.failed)
