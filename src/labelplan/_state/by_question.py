"""A state's model where answers have parts: it is asked each of the kind's questions apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._kinds import NO_OR_YES
from labelplan._kinds.questions import joint_chances, joint_margins, said_to
from labelplan._state.models import ItemModel


@dataclass(frozen=True, eq=False)
class ModelByQuestion:
    model: ItemModel
    questions: Bools  # [answer, question]

    def predict_proba(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        each = [self.model.predict_proba(own, items, NO_OR_YES) for own in self._said(labels)]
        return joint_chances(self.questions, each)

    def decision_function(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        each = [self.model.decision_function(own, items, NO_OR_YES) for own in self._said(labels)]
        return self._joined(each)

    def held_out_margins(self, labels: Ints, classes: Sequence[str]) -> Floats:
        each = [self.model.held_out_margins(own, NO_OR_YES) for own in self._said(labels)]
        return self._joined(each)

    def _said(self, labels: Ints) -> list[Ints]:
        return [said_to(question, labels) for question in self.questions.T]

    def _joined(self, margins: Sequence[Floats]) -> Floats:
        leans = np.column_stack([own[:, 1] - own[:, 0] for own in margins]) / 2
        return joint_margins(self.questions, leans)


def model_of_answers(model: ItemModel, questions: Bools | None) -> ItemModel:
    return model if questions is None else ModelByQuestion(model, questions)
