"""Any learner on answers that have parts: it learns each of the kind's questions apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._kinds import NO_OR_YES, Kind
from labelplan._kinds.protocol import joint_margins, said_to
from labelplan._learners.finetuning import FineTune
from labelplan._learners.protocol import Learner, Predictions, Trained, TrainingSchedule

SURE = 1e3  # the margin of a question that every label has answered alike
LEAST_MARGIN = 1e-6


@dataclass(frozen=True, eq=False)
class ByQuestion(Learner):
    """Each question is one more schedule, so the SVM gives each a lane of its own."""

    learner: Learner
    kind: Kind
    n_questions: int  # at most, in a task

    def predict(
        self,
        inputs: Any,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        *,
        classes: Sequence[str],
        margins: bool = False,
    ) -> Predictions:
        parts = self._parts(schedules, classes)
        found = self.learner.predict(inputs, parts, test, classes=NO_OR_YES, margins=margins)
        return self._joined(found, classes, margins)

    def train(
        self, features: Matrix, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> Trained:
        trained = self.learner.train(features, self._parts(schedules, classes), NO_OR_YES)
        return partial(self._applied, trained, classes)

    def _applied(self, trained: Trained, classes: Sequence[str], new: Matrix) -> Predictions:
        return self._joined(trained(new), classes, margins=True)

    def _parts(
        self, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> list[TrainingSchedule]:
        questions = self.kind.questions(classes)
        assert questions is not None
        return [replace(s, labels=said_to(q, s.labels)) for s in schedules for q in questions.T]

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
        return fits and max(fits // self.n_questions, 1)

    @property
    def curve_prior(self) -> Literal["sparse", "dense", "tabular"] | None:
        return self.learner.curve_prior

    @property
    def cache_key(self) -> str | None:
        is_stock, key = type(self.kind).__module__.startswith("labelplan."), self.learner.cache_key
        return f"{key} by the questions of {self.kind}" if key and is_stock else None


def for_kind(learner: Learner, kind: Kind, answers: Sequence[Sequence[str]]) -> Learner:
    """The learner as it is trained on the `answers` of each task."""
    widths = [asked.shape[1] for own in answers if (asked := kind.questions(own)) is not None]
    if widths and isinstance(learner, FineTune):
        return replace(learner, kind=kind)
    return ByQuestion(learner, kind, max(widths)) if widths else learner


def _leans(found: Predictions) -> Floats:
    """Margins for yes, which are above 0 exactly where yes was predicted."""
    signs = np.where(found.classes == 1, 1, -1).astype(np.float32)
    if found.margins is None:
        return signs
    no, yes = np.moveaxis(np.clip(found.margins, -SURE, SURE), -1, 0)
    leans: Floats = signs * np.maximum(np.abs(yes - no) / 2, LEAST_MARGIN)
    return leans
