"""Learners: the fast SVM and any scikit-learn classifier, behind one protocol."""

import math
import pkgutil
from collections.abc import Mapping
from typing import Any

from labelplan._core.errors import InputError
from labelplan._learners.out_of_fold import out_of_fold
from labelplan._learners.protocol import Learner, Predictions, TrainingSchedule
from labelplan._learners.solver import Rows
from labelplan._learners.svm import Svm

__all__ = [
    "Learner",
    "Predictions",
    "Rows",
    "Svm",
    "TrainingSchedule",
    "make_learner",
    "out_of_fold",
]

_EXAMPLE = "Give svm, or a dotted path such as sklearn.linear_model.LogisticRegression."


def make_learner(choice: Any, params: Mapping[str, Any], seed: int) -> Learner:
    """`choice` is "svm", a classifier, or a dotted path to one or to something that makes one."""
    if isinstance(choice, str) and choice.lower() == "svm":
        c = params.get("C", 1.0)
        if set(params) - {"C"} or not isinstance(c, int | float) or not 0 < c < math.inf:
            raise InputError(f"The svm learner takes only C, a number above 0, not {dict(params)}.")
        return Svm(c)

    from sklearn.base import clone, is_classifier

    from labelplan._learners.classifier import Classifier

    try:
        found = pkgutil.resolve_name(choice) if isinstance(choice, str) else choice
        estimator = clone(found() if callable(found) else found).set_params(**params)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make the learner {choice}: {error} {_EXAMPLE}") from error
    if not is_classifier(estimator):
        raise InputError(f"The learner {choice} is not a classifier. {_EXAMPLE}")
    unseeded = {
        name: seed
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    }
    return Classifier(estimator.set_params(**unseeded))
