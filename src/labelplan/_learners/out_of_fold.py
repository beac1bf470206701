"""What a model that never saw an item's label believes about its class."""

import numpy as np
from scipy.special import log_softmax

from labelplan._core.arrays import Floats, Ints
from labelplan._learners.problem import Rows
from labelplan._learners.protocol import TrainingSchedule
from labelplan._learners.svm import Svm

FOLDS = 8
UNMET_MARGIN = -1.5  # a class with no example is a little less likely than any other
SHARPNESS = np.geomspace(0.25, 12, 16)
CALIBRATION_ITEMS = 2000


def out_of_fold(x: Rows, rows: Ints, labels: Ints, folds: Ints, n_classes: int) -> Floats:
    """Class probabilities for `rows`, each from an SVM trained on the other folds.

    Margins become probabilities by temperature scaling (Guo et al. 2017) against `labels`.
    """
    _, fold = np.unique(folds % FOLDS, return_inverse=True)
    schedules = [
        TrainingSchedule(
            rows[fold != f], labels[fold != f], np.array([np.count_nonzero(fold != f)])
        )
        for f in range(fold.max() + 1)
    ]
    found, _ = Svm().margins_along(x, schedules, rows, n_classes)
    own = np.nan_to_num(found[fold, :, 0, np.arange(len(rows))], neginf=UNMET_MARGIN)
    sample = np.arange(0, len(rows), len(rows) // CALIBRATION_ITEMS + 1)
    tried = log_softmax(SHARPNESS[:, None, None] * own[sample], axis=2)
    fit = tried[:, np.arange(len(sample)), labels[sample]].sum(axis=1)
    probabilities: Floats = np.exp(log_softmax(SHARPNESS[fit.argmax()] * own, axis=1))
    return probabilities
