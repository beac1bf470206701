"""The default SVM as a state's model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._kinds import Spans
from labelplan._kinds.parts import ByToken
from labelplan._learners import Rows, Svm, TrainingSchedule, out_of_fold
from labelplan._learners.by_part import split
from labelplan._learners.svm import FOLDS, UNMET_MARGIN
from labelplan._state.state import ClassShares, ItemModel

SHUFFLES = 3  # of the folds, whose probabilities are averaged
MOST_TAUGHT = 50_000  # items, in held-out margins: a model may have labelled millions
TYPICAL_SHARPNESS = 2.0  # from margins to log-odds, for items that have no label to calibrate on


@dataclass(frozen=True, eq=False)
class SvmModel(ItemModel):
    features: Rows
    rows: Ints  # each item's row of the features
    folds: Sequence[Ints]  # numbers that copies of an item share; several shuffles are averaged
    svm: Svm  # as it would be trained for the metric

    def predict_proba(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        known = np.flatnonzero(labels != NO_LABEL)
        chances = np.full((len(labels), len(classes)), 1 / len(classes), np.float32)
        if len(known) and (labels[items] != NO_LABEL).any():
            x, rows = self.features, self.rows[known]
            each = [out_of_fold(x, rows, labels[known], f[known], len(classes)) for f in self.folds]
            chances[known] = np.mean(each, axis=0)
        if len(known) and len(unseen := items[labels[items] == NO_LABEL]):
            margins = self.decision_function(labels, unseen, classes)
            chances[unseen] = softmax(TYPICAL_SHARPNESS * margins, axis=1)
        return chances[items]

    def decision_function(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        known = np.flatnonzero(labels != NO_LABEL)
        found = self.svm.margins(
            self.features, self.rows[known], labels[known], self.rows[items], classes
        )
        return np.nan_to_num(found, neginf=UNMET_MARGIN)

    def held_out_margins(self, labels: Ints, classes: Sequence[str]) -> Floats:
        known, fold = np.flatnonzero(labels != NO_LABEL), self.folds[0] % FOLDS
        taught = known[np.argsort(self.folds[0][known], kind="stable")[:MOST_TAUGHT]]
        schedules = []
        for held_out in range(FOLDS):
            own = taught[fold[taught] != held_out]
            schedules.append(TrainingSchedule(self.rows[own], labels[own], np.array([len(own)])))
        found, _ = Svm().margins_along(self.features, schedules, self.rows, len(classes))
        margins = np.nan_to_num(found[:, :, 0], neginf=UNMET_MARGIN, copy=False)
        each: Floats = margins.mean(axis=0).T
        each[known] = margins[fold[known], :, known]
        return each

    def matrix(self) -> Matrix:
        x = self.features
        if not len(x.columns):
            return x.values.reshape(len(x.length), x.n_columns)[self.rows]
        shape = len(x.length), x.n_columns
        return sparse.csr_matrix((x.values, x.columns, x.starts), shape=shape)[self.rows]


@dataclass(frozen=True, eq=False)
class TaggerModel(ClassShares):
    """For spans, whose answers are too many to have a margin each. It has only doubts."""

    inputs: ByToken
    rows: Ints  # each item's place among the tokens' texts
    sizes: Floats | None  # of what a price buys, by that place; None where it buys an item

    def doubt(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        """How far its tokens' best two tags are within a margin of 1, in all, for its price."""
        known, asked = np.flatnonzero(labels != NO_LABEL), self.rows[items]
        tags = Spans().parts(classes, self.inputs.tokens)
        assert tags is not None
        once = TrainingSchedule(self.rows[known], labels[known], np.array([len(known)]))
        (taught,), (rows, parent) = split(tags, [once]), tags.rows(asked)
        margins = Svm().margins(self.inputs.rows, taught.rows, taught.labels, rows, tags.classes)
        margins = np.nan_to_num(margins, neginf=UNMET_MARGIN, copy=False)
        margins.sort(axis=1)
        close = np.maximum(1 - np.ptp(margins[:, -2:], axis=1), 0)
        doubts: Floats = np.bincount(parent, close, len(items)).astype(float)
        return doubts if self.sizes is None else doubts / self.sizes[asked]


def svm_inputs(matrix: Matrix) -> Any:
    """Features as the SVM takes them."""
    if isinstance(matrix, ByToken):
        return matrix._replace(rows=Svm().prepare(matrix.rows))
    return Svm().prepare(matrix)


def item_model(
    inputs: Any, rows: Ints, folds: Sequence[Ints], svm: Svm, sizes: Floats | None = None
) -> ItemModel:
    """A model of the items at these `rows` of `svm_inputs`."""
    if isinstance(inputs, ByToken):
        return TaggerModel(inputs, rows, sizes)
    return SvmModel(inputs, rows, folds, svm)


def svm_of(
    matrix: Matrix, groups: Ints, svm: Svm, rng: np.random.Generator, sizes: Floats | None = None
) -> ItemModel:
    """A model of a task's real items. Copies share a number in `groups`."""
    codes = pd.factorize(groups)[0]
    folds = [rng.permutation(len(codes))[codes] for _ in range(SHUFFLES)]
    return item_model(svm_inputs(matrix), np.arange(len(codes)), folds, svm, sizes)
