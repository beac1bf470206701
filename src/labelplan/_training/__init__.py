"""The model that a user gets: trained once on merged labels, as a trial trains it, and kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Floats, Ints, Matrix
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._features import Features, builders_of
from labelplan._learners import Learner, Svm, TrainingSchedule, for_kind
from labelplan._learners.finetuning import FineTune
from labelplan._learners.protocol import Trained
from labelplan._metrics import Metric, Predicted, Reference

RAW_TEXT = "raw"


def reads_texts(learner: Learner, features: str) -> bool:
    """Whether the learner is given the texts themselves, in place of the named features."""
    if isinstance(learner, Svm) and features == RAW_TEXT:
        raise InputError("--features raw is for a --learner that is a pipeline taking text.")
    is_asked = features == RAW_TEXT or (features == "auto" and learner.takes_text)
    return is_asked or isinstance(learner, FineTune)


@dataclass(frozen=True, eq=False)
class Fitted:
    """One task's model."""

    classes: Sequence[str]
    features: Features | None  # None where the learner reads the texts
    trained: Trained

    def predict(self, items: Pilot, rows: Ints) -> Predicted:
        found = self.trained(_inputs(self.features, items, rows))
        rest = (own if own is None else own[0] for own in (found.margins, found.by_question))
        return Predicted(found.classes[0], *rest)

    def labels(self, items: Pilot, rows: Ints) -> np.ndarray:
        codes = self.predict(items, rows).classes[0]  # which may add to the classes
        return np.array(self.classes, object)[codes]

    def score(self, items: Pilot, rows: Ints, labels: Sequence[str], metric: Metric) -> float:
        """Against labels that may be of classes which it has never met."""
        found, unmet = self.predict(items, rows), sorted({*labels} - {*self.classes})
        classes = (*self.classes, *unmet)
        if found.margins is not None:
            margins = np.pad(
                found.margins, [(0, 0), (0, 0), (0, len(unmet))], constant_values=-np.inf
            )
            found = replace(found, margins=margins)
        if unmet:  # which may bring questions of their own
            found = replace(found, by_question=None)
        credit = items.kind.credit(pd.Index(classes).get_indexer(pd.Index(labels)), len(classes))
        return float(metric.score(found, Reference(credit, classes))[0])


class Trainer(NamedTuple):
    """For example, `Trainer(Svm(), "tfidf", Accuracy()).fit(...).labels(items, rows)`."""

    learner: Learner
    features: str
    metric: Metric

    def fit(
        self,
        items: Pilot,
        rows: Ints,
        labels: Sequence[str],
        weights: Floats,
        picked: Bools,
        further: Sequence[str] = (),
    ) -> Fitted:
        """A label and a weight for each of the `rows`. Those `picked` set no threshold.

        `further` are answers that are numbered already, whether or not a row has them.
        """
        classes = items.kind.numbered([*further, *sorted({*labels} - {*further})])
        learner, features = self.learner, None
        if not reads_texts(learner, self.features):
            features = Features(builders_of(self.features, items))
        learner = for_kind(learner, items.kind, [classes], self.metric)
        codes, each = pd.Index(classes).get_indexer(pd.Index(labels)), np.arange(len(rows))
        schedule = TrainingSchedule(each, codes, np.array([len(rows)]), each[picked], weights)
        trained = learner.train(_inputs(features, items, rows), [schedule], classes)
        return Fitted(classes, features, trained)


def _inputs(features: Features | None, items: Pilot, rows: Ints) -> Matrix:
    return features.of(items, rows) if features else items.items["text"].to_numpy(object)[rows]
