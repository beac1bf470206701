"""The default SVM as a state's model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._learners import Rows, Svm, TrainingSchedule, out_of_fold
from labelplan._learners.svm import FOLDS, UNMET_MARGIN

SHUFFLES = 3  # of the folds, whose probabilities are averaged
MOST_TAUGHT = 50_000  # items, in held-out margins: a model may have labelled millions
TYPICAL_SHARPNESS = 2.0  # from margins to log-odds, for items that have no label to calibrate on


@dataclass(frozen=True, eq=False)
class SvmModel:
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


def svm_of(matrix: Matrix, groups: Ints, svm: Svm, rng: np.random.Generator) -> SvmModel:
    """A model of a task's real items. Copies share a number in `groups`."""
    codes = pd.factorize(groups)[0]
    folds = [rng.permutation(len(codes))[codes] for _ in range(SHUFFLES)]
    return SvmModel(svm.prepare(matrix), np.arange(len(codes)), folds, svm)
