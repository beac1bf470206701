"""Any learner on answers that have parts: it learns those, and its guesses are joined again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._kinds import NO_OR_YES, Kind
from labelplan._kinds.parts import Parts
from labelplan._kinds.protocol import joint_margins
from labelplan._learners.protocol import Learner, Predictions, Trained, TrainingSchedule

SURE = 1e3  # the margin of a question that every label has answered alike
LEAST_MARGIN = 1e-6


def split(parts: Parts | None, schedules: Sequence[TrainingSchedule]) -> list[TrainingSchedule]:
    """A schedule for each problem of each schedule, so that the SVM gives it lanes of its own."""
    assert parts is not None
    found = []
    for own in schedules:
        rows, step = parts.rows(own.rows)
        stops, picked = step.searchsorted(own.stops), parts.rows(own.picked)[0]
        weights = None if own.weights is None else own.weights[step]
        found += [
            TrainingSchedule(rows, said, stops, picked, weights)
            for said in parts.said(own.rows, own.labels)
        ]
    return found


@dataclass(frozen=True, eq=False)
class ByPart(Learner):
    """A subclass says how the guesses for parts become answers. The rest is the learner's own."""

    learner: Learner
    kind: Kind
    n_problems: int = 1  # at most, in a task

    def prepare(self, features: Matrix) -> Any:
        return self.learner.prepare(features)

    @property
    def name(self) -> str:
        return self.learner.name

    @property
    def takes_text(self) -> bool:
        return self.learner.takes_text

    @property
    def releases_gil(self) -> bool:
        return self.learner.releases_gil

    @property
    def affordable_fits(self) -> int | None:
        fits = self.learner.affordable_fits
        return fits and max(fits // self.n_problems, 1)

    @property
    def curve_prior(self) -> Literal["sparse", "dense", "tabular"] | None:
        return self.learner.curve_prior

    @property
    def cache_key(self) -> str | None:
        is_stock, key = type(self.kind).__module__.startswith("labelplan."), self.learner.cache_key
        return f"{key} by parts of {self.kind}" if key and is_stock else None


class ByQuestion(ByPart):
    def predict(
        self,
        inputs: Any,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        *,
        classes: Sequence[str],
        margins: bool = False,
    ) -> Predictions:
        parts = split(self.kind.parts(classes), schedules)
        found = self.learner.predict(inputs, parts, test, classes=NO_OR_YES, margins=margins)
        return self._joined(found, classes, margins)

    def train(
        self, features: Matrix, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> Trained:
        trained = self.learner.train(
            features, split(self.kind.parts(classes), schedules), NO_OR_YES
        )
        return partial(self._applied, trained, classes)

    def _applied(self, trained: Trained, classes: Sequence[str], new: Matrix) -> Predictions:
        return self._joined(trained(new), classes, margins=True)

    def _joined(self, found: Predictions, classes: Sequence[str], margins: bool) -> Predictions:
        questions = self.kind.questions(classes)
        assert questions is not None
        shape = -1, questions.shape[1], *found.classes.shape[1:]
        leans = np.moveaxis(_leans(found).reshape(shape), 1, -1)
        answers = self.kind.decode(classes, leans.reshape(-1, shape[1]) > 0)
        learned = found.classes.reshape(shape)[:, 0] != NO_LABEL
        return replace(
            found,
            classes=np.where(learned, answers.reshape(learned.shape), NO_LABEL),
            margins=joint_margins(questions, leans) if margins else None,
            by_question=leans,
        )


def _leans(found: Predictions) -> Floats:
    """Margins for yes, which are above 0 exactly where yes was predicted."""
    signs = np.where(found.classes == 1, 1, -1).astype(np.float32)
    if found.margins is None:
        return signs
    no, yes = np.moveaxis(np.clip(found.margins, -SURE, SURE), -1, 0)
    leans: Floats = signs * np.maximum(np.abs(yes - no) / 2, LEAST_MARGIN)
    return leans
