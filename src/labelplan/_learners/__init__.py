"""Learners: the fast SVM and any scikit-learn classifier, behind one protocol."""

import math
import pkgutil
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from labelplan._core.errors import InputError
from labelplan._kinds import Kind
from labelplan._learners.by_part import ByQuestion
from labelplan._learners.finetuning import FineTune, finetuned_model, make_finetune
from labelplan._learners.protocol import Learner, Predictions, Rows, TrainingSchedule
from labelplan._learners.svm import Svm, out_of_fold
from labelplan._learners.tagger import Tagger
from labelplan._metrics import Metric

__all__ = [
    "Learner",
    "Predictions",
    "Rows",
    "Svm",
    "TrainingSchedule",
    "for_kind",
    "make_learner",
    "out_of_fold",
]

_EXAMPLE = "Give svm, finetune, or a dotted path such as sklearn.linear_model.LogisticRegression."


def make_learner(
    choice: Any, params: Mapping[str, Any], seed: int, metric: Metric | None = None
) -> Learner:
    """`choice` is "svm", a learner, a classifier, or a dotted path to one or to what makes one.

    "finetune[:MODEL]" is an encoder. Only it and "svm" adapt to `metric`: the user's own model is
    trained as it was given.
    """
    if isinstance(choice, str) and choice.lower() == "svm":
        c = params.get("C", 1.0)
        if set(params) - {"C"} or not isinstance(c, int | float) or not 0 < c < math.inf:
            raise InputError(f"The svm learner takes only C, a number above 0, not {dict(params)}.")
        return Svm(c, metric if metric and metric.balanced else None)
    if model := finetuned_model(choice):
        return make_finetune(model, params, seed, bool(metric and metric.balanced))
    try:
        found = _imported(choice) if isinstance(choice, str) else choice
        if isinstance(found, type) or (callable(found) and not hasattr(found, "predict")):
            found = found()
        if not isinstance(found, Learner):
            return _classifier(found, params, seed)
        if params:
            raise ValueError("it takes no --learner-params, so set them when you make it.")
    except (ImportError, AttributeError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot make the learner {choice}: {error} {_EXAMPLE}") from error
    return found


def for_kind(
    learner: Learner, kind: Kind, answers: Sequence[Sequence[str]], metric: Metric | None = None
) -> Learner:
    """The learner as it is trained on the `answers` of each task."""
    if metric and metric.positive is not None:  # one rating alone is learned as a class
        return learner
    if kind.is_open:
        return Tagger(learner, kind)
    widths = [asked.shape[1] for own in answers if (asked := kind.questions(own)) is not None]
    if widths and isinstance(learner, FineTune):
        return replace(learner, kind=kind)
    return ByQuestion(learner, kind, max(widths)) if widths else learner


def _imported(path: str) -> Any:
    """A module that is not installed may be the user's own, in the working folder."""
    if find_spec(re.split("[.:]", path)[0]) is None:
        sys.path.append(str(Path.cwd()))
    return pkgutil.resolve_name(path)


def _classifier(estimator: Any, params: Mapping[str, Any], seed: int) -> Learner:
    from sklearn.base import clone

    from labelplan._learners.classifier import Estimator, tags_of

    tags = tags_of(estimator)
    trains = hasattr(estimator, "fit") and hasattr(estimator, "predict")
    if not trains or (tags and tags.estimator_type not in ("classifier", None)):
        raise TypeError(
            "it is not a classifier, with fit and predict, or a labelplan.extend.Learner."
        )
    estimator = clone(estimator, safe=False)
    if params:
        estimator.set_params(**params)
    settings = estimator.get_params() if hasattr(estimator, "set_params") else {}
    for name, value in settings.items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: seed})
    return Estimator(estimator)
