"""What a learner is given and returns, and the form in which the SVM's solver takes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from scipy import sparse

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints, Matrix


@dataclass(frozen=True, eq=False)
class TrainingSchedule:
    """A training set that grows: at step s, `rows[s]` takes `labels[s]` or, if NO_LABEL, none.

    The learner fits once for each of `stops`, which never fall, on the steps before it. Rows
    that are `picked` are no random sample, so they should train but not set a threshold. Each step
    may have a weight, which multiplies its row's loss as scikit-learn's `sample_weight` does.
    """

    rows: Ints
    labels: Ints
    stops: Ints
    picked: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    weights: Floats | None = None

    @property
    def step_weights(self) -> Floats:
        return np.ones(len(self.rows)) if self.weights is None else self.weights

    def training_set(self, stop: int) -> tuple[Ints, Ints]:
        """The rows that have a label after `stop` steps, in the order bought, and their labels."""
        steps = self.in_force(stop)
        return self.rows[steps], self.labels[steps]

    def in_force(self, stop: int) -> Ints:
        """For each of those rows, the step that gave it its label."""
        rows = self.rows[:stop]
        first, last = (np.unique(own, return_index=True)[1] for own in (rows, rows[::-1]))
        steps = (len(rows) - 1 - last)[np.argsort(first)]
        return steps[self.labels[steps] != NO_LABEL]


@dataclass(frozen=True, eq=False)
class Predictions:
    """Margins rank the test rows for each class. Without them, the predicted classes do."""

    classes: Ints  # [schedule, stop, test row]; NO_LABEL where there was nothing to learn from
    unconverged: int = 0
    failed: int = 0  # fits that the classifier refused, replaced by the commonest class
    margins: Floats | None = None  # [schedule, stop, test row, class]; -inf for a class not met
    by_question: Floats | None = None  # [schedule, stop, row of parts, question]; yes is above 0


Trained: TypeAlias = Callable[[Matrix], Predictions]  # of new rows, with margins


@runtime_checkable
class Learner(Protocol):
    """A model to train. A subclass sets `name` and defines `predict`; the rest is optional."""

    @property
    def name(self) -> str: ...

    def predict(
        self,
        inputs: Any,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        *,
        classes: Sequence[str],
        margins: bool = False,
    ) -> Predictions:
        """Predict the `test` rows at every stop, with `margins` if they are asked for.

        All schedules have as many stops. Labels are positions in `classes`.
        """

    def train(
        self, features: Matrix, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> Trained:
        """Models to keep, one for each schedule, whose one stop is its end.

        By default the rows are kept, and trained on anew for each prediction.
        """
        return partial(_trained_anew, self, features, schedules, classes)

    def prepare(self, features: Matrix) -> Any:
        """One task's features, or texts, as the `inputs` of `predict`."""
        return features

    @property
    def takes_text(self) -> bool:
        """Whether `prepare` is given the texts themselves."""
        return False

    @property
    def releases_gil(self) -> bool:
        """Whether jobs may share one process, which saves starting others."""
        return False

    @property
    def affordable_fits(self) -> int | None:
        """The most fits that one run should ask for, or None for no limit."""
        return None

    @property
    def curve_prior(self) -> Literal["sparse", "dense", "tabular"] | None:
        """The family of learning curves that it follows, or None to go by the features."""
        return None

    @property
    def cache_key(self) -> str | None:
        """Text that changes whenever its predictions would, or None to keep them uncached."""
        return None


def _trained_anew(
    learner: Learner,
    features: Matrix,
    schedules: Sequence[TrainingSchedule],
    classes: Sequence[str],
    new: Matrix,
) -> Predictions:
    both = sparse.vstack([features, new], "csr") if sparse.issparse(new) else np.r_[features, new]
    test = np.arange(features.shape[0], both.shape[0])
    return learner.predict(learner.prepare(both), schedules, test, classes=classes, margins=True)


def class_count(schedules: Sequence[TrainingSchedule], classes: Sequence[str]) -> int:
    """How many classes there are, going by the labels where `classes` does not name them."""
    return len(classes) or max(int(own.labels.max(initial=0)) for own in schedules) + 1


LANES = 8  # problems that are solved at once


class Rows(NamedTuple):
    """A matrix in CSR form. A dense one has no `columns`."""

    values: Floats
    columns: Ints
    starts: Ints
    n_columns: int
    length: Floats  # [row] |x|^2 + 1
    private: Floats  # [row] the part of |x|^2 in columns that no other row has, which are left out


class LaneSchedule(NamedTuple):
    """What the lanes learn. At step s, `rows[s]` takes `labels[s]`, or no label if negative."""

    rows: Ints
    labels: Ints
    weights: Floats
    picked: Bools  # [step] whether its row stays out of the tallies
    first: Ints  # [lane] its first step
    stops: Ints  # [lane, fit] the step before which it fits
    positive: Ints  # [lane] the class that it tells from the rest
    ridges: Floats  # [lane, fit, is positive] 1 / (2C)


class Tallies(NamedTuple):
    """Histograms of the random rows' leave-one-out margins. With no fits, none are made."""

    counts: Floats  # [fit, lane, is positive, bin]
    ranges: Floats  # [fit, lane, 2] where the first bin starts and the last ends
