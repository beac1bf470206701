"""The model that a plan forecasts, as a scikit-learn estimator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from labelplan._api.projects import in_use
from labelplan._core.arrays import Floats, Ints
from labelplan._core.content import TEXT, TEXT_PREFIX, pack, texts_by_name
from labelplan._core.errors import InputError
from labelplan._core.pilot import BLANK_FIELDS, Pilot, Reading
from labelplan._core.sampling import PICKED, RANDOM
from labelplan._jobs.defaults import with_defaults
from labelplan._jobs.job import as_pilot
from labelplan._jobs.parsing import settings_of
from labelplan._kinds import Kind, kind_of
from labelplan._options.option import subset
from labelplan._project.folder import require_project
from labelplan._project.merging import model_options
from labelplan._training import Fitted


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """From texts to labels, with the features, class weights and thresholds of a plan's trials.

    The parameters are the options of `plan` with the same names, and have its defaults.

    `X` is a list of texts, or a table like the one that `merge` writes. A table can also bring
    several texts, `task`, `target_start` and `target_end`, numeric columns `f0`, `f1` and so on,
    and `picked`, which keeps picked items from moving a rare class's threshold.

    After `fit`, `classes_` holds the labels, and `features_` and `metric_` name what was chosen.

    >>> model = Classifier().fit(train["text"], train["label"], sample_weight=train["weight"])
    >>> model.predict(["Where is my parcel?"])
    """

    def __init__(
        self,
        *,
        features: str = "auto",
        learner: Any = "svm",
        learner_params: Mapping[str, Any] | None = None,
        metric: Any = None,
        min_precision: float | None = None,
        kind: str | Kind | None = None,
        order: Sequence[str] | None = None,
        text: str | Sequence[str] = TEXT,
        seed: int = 0,
    ) -> None:
        self.features = features
        self.learner = learner
        self.learner_params = learner_params
        self.metric = metric
        self.min_precision = min_precision
        self.kind = kind
        self.order = order
        self.text = text
        self.seed = seed

    @classmethod
    def from_project(cls, folder: str | Path) -> Self:
        """An unfitted model with the project's settings, which is the one that `status` scores."""
        names = cls().get_params().keys()
        with in_use(require_project(folder), names, {}, changes=False) as project:
            options = model_options(project, {})
            metric = settings_of(options, project.pilot).metric.name
            texts = [*texts_by_name(project.everything.items[TEXT])]
        return cls(**subset({**options, "metric": metric, "text": texts}, names))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise InputError("Classifier requires y to be passed, but the target y is None.")
        check_consistent_length(X, y, sample_weight)
        options = {name: own for name, own in self.get_params(False).items() if own is not None}
        self.kind_ = kind_of(options)
        items, given, labels = self._items(X), list(y), self._written(y)
        weights = (
            np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, float)
        )
        if (
            weights.ndim != 1
            or not (np.isfinite(weights) & (weights >= 0)).all()
            or not weights.any()
        ):
            raise InputError("sample_weight must be a number from 0 up for each row, not all zero.")
        answers = items.items[["item"]].assign(annotator="merged", label=labels)
        taught = replace(items, labels=answers).take(answers["item"][weights > 0])
        options = with_defaults(options, taught)[0]
        trainer = settings_of({**options, "trials": 1}, taught).trainer
        trainer.metric.check(self.kind_.classes_of(sorted(set(labels))))
        self.features_, self.metric_ = trainer.features, trainer.metric
        spelled = dict(zip(labels, given, strict=True))
        is_plain = all(map(np.isscalar, given))
        self.spelled_ = {
            own: spelled[own]
            for own in sorted(spelled, key=lambda own: spelled[own] if is_plain else own)
        }
        self.classes_ = _array([*self.spelled_.values()])
        self.models_: dict[Any, Any] = {}
        picked = items.items["picked"].to_numpy()
        for task, rows in items.items[weights > 0].groupby("task").groups.items():
            own = rows.to_numpy()
            self.models_[task] = trainer.fit(items, own, [*labels[own]], weights[own], picked[own])
        return self

    def predict(self, X: Any) -> np.ndarray:
        found = np.empty(len(X), object)
        for model, items, rows in self._by_task(X):
            found[rows] = model.labels(items, rows)
        return _array(
            [self.spelled_[own] if own in self.spelled_ else self._unmet(own) for own in found]
        )

    @available_if(lambda self: not kind_of({"kind": self.kind}).is_open)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """Margins as [row, class], or of the second class alone if there are two."""
        check_is_fitted(self)
        found, answers = np.full((len(X), len(self.classes_)), -np.inf), pd.Index([*self.spelled_])
        for model, items, rows in self._by_task(X):
            own = model.predict(items, rows)
            margins = (
                np.eye(len(model.classes))[own.classes] if own.margins is None else own.margins
            )
            found[np.ix_(rows, answers.get_indexer(pd.Index(model.classes)))] = margins[0]
        return (found[:, 1] - found[:, 0]) / 2 if found.shape[1] == 2 else found

    def score(self, X: Any, y: Any) -> float:
        """By `metric_`, as a mean over any tasks."""
        check_consistent_length(X, y)
        tasks, labels = [*self._by_task(X)], self._written(y)
        each = [
            model.score(items, rows, [*labels[rows]], self.metric_) for model, items, rows in tasks
        ]
        return float(np.mean(each))

    def _unmet(self, answer: str) -> Any:
        """New spans, in the form that the labels came in."""
        return answer if isinstance(self.classes_[0], str) else self.kind_.as_value(answer)

    def _by_task(self, X: Any) -> Iterator[tuple[Fitted, Pilot, Ints]]:
        check_is_fitted(self)
        items = self._items(X)
        for task, rows in items.items.groupby("task").indices.items():
            if task not in self.models_:
                raise InputError(f'Nothing was learnt of the task "{task}". Check the task column.')
            yield self.models_[task], items, np.asarray(rows)

    def _written(self, y: Any) -> np.ndarray:
        """Each label as a pilot holds it."""
        labels = pd.Series([*y], dtype=object)
        if labels.isna().any():
            raise InputError(f"Row {labels.isna().argmax()} has no label. Leave such rows out.")
        return np.array([self.kind_.encode(self.kind_.written(own)) for own in labels], object)

    def _items(self, X: Any) -> Pilot:
        names = [self.text] if isinstance(self.text, str) else self.text
        if hasattr(X, "columns"):
            table = pd.DataFrame({name: [*X[name]] for name in X.columns})
        elif isinstance(X, str) or not all(isinstance(own, str) for own in X):
            raise InputError("X must be a list of texts, or a table with a column of them.")
        else:
            table = pd.DataFrame({names[0]: [*X]})
        table = table.rename(columns=str)
        found = {own: table.get(TEXT_PREFIX + own, table.get(own)) for own in names}
        texts = pd.DataFrame(found, table.index).fillna("").astype(str)
        if lacking := [name for name, own in found.items() if own is None and "f0" not in table]:
            raise InputError(f'X has no column "{lacking[0]}". Name its texts with text=.')
        table = table.assign(
            **{name: table.get(name, blank) for name, blank in BLANK_FIELDS.items()},
            item=table.index.astype(str),
            picked=table.get("picked", RANDOM) == PICKED,
            text=[pack(dict(zip(names, own, strict=True))) for own in texts.to_numpy()],
        ).astype({"task": str})
        nothing = Pilot(table, pd.DataFrame(), Reading(("X",), "a table"))
        return replace(as_pilot(table, nothing), kind=self.kind_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _array(labels: Sequence[Any]) -> np.ndarray:
    """Of one dimension, even where each label is a list."""
    is_plain = all(map(np.isscalar, labels))
    return np.array(labels) if is_plain else np.fromiter(labels, object, len(labels))
