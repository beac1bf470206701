"""The default learner: one-vs-rest linear SVMs, packed into the solver's lanes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._learners.lanes import LANES
from labelplan._learners.protocol import Predictions, TrainingSchedule
from labelplan._learners.solver import LaneSchedule, Rows, fit_along

MARGINS_AT_ONCE = 2**23  # bounds memory, and how long the solver runs between interrupts


@dataclass(frozen=True)
class Svm:
    c: float = 1.0
    releases_gil = True
    takes_text = False

    @property
    def name(self) -> str:
        return "svm" if self.c == 1 else f"svm(C={self.c:g})"

    def prepare(self, features: Matrix) -> Rows:
        ridge = 1 / (2 * self.c)
        return (_sparse_rows if sparse.issparse(features) else _dense_rows)(features, ridge)

    def predict(
        self, inputs: Rows, schedules: Sequence[TrainingSchedule], test: Ints
    ) -> Predictions:
        n_classes = max(int(schedule.labels.max(initial=0)) for schedule in schedules) + 1
        n_stops = len(schedules[0].stops)
        at_once = max(1, MARGINS_AT_ONCE // (len(test) * n_classes * len(schedules)))
        classes = np.empty((len(schedules), n_stops, len(test)), np.int16)
        unconverged = 0
        for start in range(0, n_stops, at_once):
            part = slice(start, start + at_once)
            shorter = [TrainingSchedule(c.rows, c.labels, c.stops[part]) for c in schedules]
            found, missed = margins(inputs, shorter, test, n_classes)
            classes[:, part] = np.where(found.max(axis=1) > -np.inf, found.argmax(axis=1), NO_LABEL)
            unconverged += missed
        return Predictions(classes, unconverged)


def margins(
    x: Rows, schedules: Sequence[TrainingSchedule], test: Ints, n_classes: int
) -> tuple[Floats, int]:
    """Margins as [course, class, stop, test row], and how many fits did not converge.

    A class that a course has not met yet has a margin of minus infinity.
    """
    stops = np.array([schedule.stops for schedule in schedules], dtype=np.int64)
    first = np.cumsum([0] + [len(schedule.rows) for schedule in schedules])
    rows = np.concatenate([schedule.rows for schedule in schedules], dtype=np.int64)
    labels = np.concatenate([schedule.labels for schedule in schedules], dtype=np.int64)
    met = _first_steps(schedules, n_classes)[:, :, None] < stops[:, None, :]

    needed = met[:, :, -1].copy()
    if n_classes == 2:  # the two problems mirror each other
        needed[:] = False, True
    schedule_of, class_of = np.nonzero(needed)
    # A pass costs as much as its longest lane, so lanes of like length go together.
    by_length = np.argsort(-stops[schedule_of, -1], kind="stable")

    found = np.zeros((*met.shape, len(test)), np.float32)
    lanes = np.empty((stops.shape[1], len(test), LANES), np.float32)
    unconverged = 0
    for start in range(0, len(by_length), LANES):
        group = by_length[start : start + LANES]
        own, positive = schedule_of[group], class_of[group]
        schedule = LaneSchedule(rows, labels, first[own], stops[own] + first[own, None], positive)
        unconverged += fit_along(x, schedule, np.ascontiguousarray(test, np.int64), lanes)
        found[own, positive] = lanes.transpose(2, 0, 1)[: len(group)]
    if n_classes == 2:
        found[:, 0] = -found[:, 1]
    found[~met] = -np.inf
    return found, unconverged


def _first_steps(schedules: Sequence[TrainingSchedule], n_classes: int) -> Ints:
    """The step at which each course first meets each class."""
    steps = np.full((len(schedules), n_classes + 1), np.iinfo(np.int64).max)
    for own, schedule in zip(steps, schedules, strict=True):
        np.minimum.at(own, schedule.labels, np.arange(len(schedule.labels)))
    return steps[:, :-1]  # NO_LABEL fell in the last column


def _sparse_rows(features: Matrix, ridge: float) -> Rows:
    """Drop the columns that only one row has, which are most of a text's.

    This is exact: such a weight serves its own row alone, just as the ridge does.
    """
    matrix = sparse.csr_matrix(features, dtype=np.float32, copy=True)
    rows_with = np.bincount(matrix.indices, minlength=matrix.shape[1])
    common_first = np.argsort(-rows_with, kind="stable")  # keeps the busy weights in cache
    shared = matrix[:, common_first[: np.count_nonzero(rows_with > 1)]]
    length, shared_length = (np.asarray(m.power(2).sum(axis=1)).ravel() for m in (matrix, shared))
    return Rows(
        values=shared.data,
        columns=shared.indices.astype(np.uint32),
        starts=shared.indptr.astype(np.int64),
        n_columns=shared.shape[1],
        ridge=(ridge + length - shared_length).astype(np.float32),
        curvature=(ridge + length + 1).astype(np.float32),
    )


def _dense_rows(features: Floats, ridge: float) -> Rows:
    padded = np.pad(features.astype(np.float32), ((0, 0), (0, -features.shape[1] % 4)))
    n_rows, n_columns = padded.shape
    return Rows(
        values=padded.ravel(),
        columns=np.empty(0, np.uint32),
        starts=np.arange(n_rows + 1, dtype=np.int64) * n_columns,
        n_columns=n_columns,
        ridge=np.full(n_rows, ridge, np.float32),
        curvature=(ridge + np.square(padded).sum(axis=1) + 1).astype(np.float32),
    )
