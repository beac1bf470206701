"""What a metric scores when the classes lie a given distance apart.

Separation is the d' of signal detection theory (Green and Swets 1966): each class's margin is
normal noise, shifted by d' on that class's own items, so that AUC = Phi(d' / sqrt(2)). Learning
adds to it steadily, whereas what that does to a score depends on the metric and on the classes'
shares. Accuracy with a rare class, for one, stays on its floor for long and rises late.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit, ndtri

from labelplan._core.arrays import Floats
from labelplan._kinds import Kind
from labelplan._kinds.questions import joint_margins
from labelplan._metrics import Metric, Predicted, Reference
from labelplan._replay.experiment import TaskData

SEPARATIONS = np.array([0, 0.3, 0.6, 1, 1.4, 1.8, 2.3, 3, 4, 5, 7])
SIMULATED_ITEMS = 3000  # over all tasks
FEWEST_ITEMS = 300  # in each
# Powers of the classes' shares that weigh a decision. The best one for the metric is taken.
SHARE_POWERS = (0, 0.15, 0.3, 0.6, 1)
HIGHEST_AUC = 0.9995


def separation_at(auc: Floats | float) -> Floats:
    value: Floats = np.sqrt(2) * ndtri(np.clip(auc, 1 - HIGHEST_AUC, HIGHEST_AUC))
    return value


def scores_by_separation(metric: Metric, tasks: Sequence[TaskData]) -> Floats:
    """The score at each of SEPARATIONS, as a mean over the tasks."""
    n_items = max(SIMULATED_ITEMS // len(tasks), FEWEST_ITEMS)
    each = [
        _simulate(metric, d.task.kind, Reference(d.credit, d.task.classes), n_items) for d in tasks
    ]
    mean: Floats = np.mean(each, axis=0)
    return mean


def best_by_question(metric: Metric, kind: Kind, leans: Floats, reference: Reference) -> Floats:
    """The score of each fit's `leans[fit, item, question]`, under the better of two cuts.

    One is at 0, and the other says yes to each question as often as the reference does.
    """
    questions = kind.questions(reference.classes)
    assert questions is not None
    shares = np.clip(reference.credit.mean(axis=0) @ questions, 0, 1)
    cuts = [np.quantile(leans[:, :, q], 1 - share, axis=1) for q, share in enumerate(shares)]
    scores = []
    for own in leans, leans - np.transpose(cuts)[:, None]:
        answers = kind.decode(reference.classes, own.reshape(-1, len(shares)) > 0)
        predicted = answers.reshape(own.shape[:2])
        margins = joint_margins(questions, own) if metric.needs_margins else None
        scores.append(metric.score(Predicted(predicted, margins, own), reference))
    best: Floats = np.max(scores, axis=0)
    return best


def _simulate(metric: Metric, kind: Kind, reference: Reference, n_items: int) -> Floats:
    """On made-up items, whose classes have the reference's shares."""
    shares = reference.credit.mean(axis=0, dtype=np.float64)
    n_classes = len(shares)
    classes = np.searchsorted(shares.cumsum()[:-1], (np.arange(n_items) + 0.5) / n_items)
    credit = np.eye(n_classes, dtype=np.float32)[classes]
    noise = np.random.default_rng(0).standard_normal(credit.shape, np.float32)
    if (questions := kind.questions(reference.classes)) is not None:
        share, apart = (
            np.clip(shares @ questions, 1e-6, 1 - 1e-6),
            SEPARATIONS[:, None, None] + 0.01,
        )
        odds = apart * (apart * (questions[classes] - 0.5) + noise[:, :1]) + logit(share)
        best = best_by_question(metric, kind, odds, Reference(credit, reference.classes))
        return np.maximum.accumulate(best)
    # Margins are relative to each other, which takes away one class's worth of their noise.
    shift = (np.maximum(SEPARATIONS, 0.01) * np.sqrt(1 - 1 / max(n_classes, 2)))[:, None, None]
    likelihoods = (shift * (shift * credit + noise)).astype(np.float32)
    margins = likelihoods - likelihoods.mean(axis=2, keepdims=True)
    priors = np.log(np.maximum(shares, 1e-30), dtype=np.float32)
    made_up = Reference(credit, reference.classes)
    scores = [
        metric.score(Predicted((likelihoods + power * priors).argmax(axis=2), margins), made_up)
        for power in SHARE_POWERS
    ]
    rising: Floats = np.maximum.accumulate(np.max(scores, axis=0))
    return rising
