"""What a learner is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from labelplan._core.arrays import Ints, Matrix


@dataclass(frozen=True, eq=False)
class TrainingSchedule:
    """A training set that grows: at step s, `rows[s]` takes `labels[s]` or, if NO_LABEL, none.

    The learner fits once for each of `stops`, which never fall, on the steps before it.
    """

    rows: Ints
    labels: Ints
    stops: Ints


@dataclass(frozen=True, eq=False)
class Predictions:
    classes: Ints  # [course, stop, test row]; NO_LABEL where there was nothing to learn from
    unconverged: int = 0
    failed: int = 0  # fits that the classifier refused, replaced by the commonest class


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def releases_gil(self) -> bool:
        """Whether jobs may share one process, which saves starting others."""

    @property
    def takes_text(self) -> bool: ...

    def prepare(self, features: Matrix) -> Any:
        """One task's features, or texts, in the form that `predict` takes."""

    def predict(
        self, inputs: Any, schedules: Sequence[TrainingSchedule], test: Ints
    ) -> Predictions:
        """Predict the `test` rows at every stop. All courses have as many stops."""
