"""Whether the learner ranks items better than a guess that never looks at them.

A score can sit on its floor while a rare class is being learned, so the test is of the margins.
For each class, R holds the test items' ranks by margin and Y their credit, both centred. Then

    U = sum(R * Y)    is Mann and Whitney's statistic, added over the classes, and
    Var(U) = sum(R'R * Y'Y) / (items - 1)

is its variance were the labels dealt to the items at random (Hoeffding 1951).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from labelplan._annotators import draw_classes
from labelplan._core.arrays import Floats
from labelplan._forecast.evidence import Evidence
from labelplan._forecast.findings import Signal
from labelplan._learners import Learner, TrainingSchedule
from labelplan._metrics import Predicted, Reference
from labelplan._replay.experiment import TaskData
from labelplan._replay.settings import Settings
from labelplan._replay.streams import Stream, task_rng
from labelplan._replay.trial import Trial

SIGNIFICANCE = 0.05
# Cross-validation meets each pair of items twice, as either trains while the other is tested.
REUSE = 2
CEILING_DRAWS = 10


class RankSums(NamedTuple):
    """They add up over tasks."""

    statistic: float
    variance: float  # of the statistic, if nothing is learned
    perfect: float  # the statistic of a ranking without a fault


def rank_sums(margins: Floats, credit: Floats) -> RankSums:
    """Both arrays are [item, class]."""
    n_items = len(credit)
    ranks = np.column_stack([_centred_ranks(own) for own in margins.T])
    shares = credit.mean(axis=0, dtype=np.float64)
    labels = credit - shares
    return RankSums(
        statistic=float(np.sum(ranks * labels)),
        variance=float(np.sum((ranks.T @ ranks) * (labels.T @ labels)) / max(n_items - 1, 1)),
        perfect=float(n_items * shares @ (1 - shares) / 2),
    )


def _centred_ranks(values: Floats) -> Floats:
    """The share of values below each, less a half. Ties split it. (scipy.stats is slow to load.)"""
    ordered = np.sort(values)
    below, up_to = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    ranks: Floats = (below + up_to) / (2 * len(values)) - 0.5
    return ranks


def ranking_in(trial: Trial, learner: Learner) -> RankSums:
    """Train on the pilot's merged labels, and rank the test items."""
    classes, n_items = trial.data.task.classes, len(trial.train)
    schedule = TrainingSchedule(trial.train, trial.merged, np.array([n_items]))
    found = learner.predict(
        trial.data.inputs, [schedule], trial.test, classes=classes, margins=True
    )
    margins = found.margins
    if margins is None:
        margins = (found.classes[..., None] == np.arange(len(classes))).astype(float)
    # Copies of one text share a margin and often a label, so they count once.
    _, distinct = np.unique(trial.data.groups[trial.test], return_index=True)
    positive = trial.settings.metric.positive_code(classes)
    scored = distinct, slice(None) if positive is None else slice(positive, positive + 1)
    return rank_sums(margins[0, 0][scored], trial.credit[scored])


def concordance(evidence: Evidence) -> tuple[float, float]:
    """Somers' D, which is 2 AUC - 1, and its standard error if nothing is learned."""
    mean = RankSums(*evidence.rank_sums.mean(axis=0).tolist())
    if mean.perfect <= 0:  # no test set holds two classes
        return 0.0, 1.0
    independent_trials = min(len(evidence.rank_sums), 1 / evidence.test_share)
    error = np.sqrt(REUSE * mean.variance / independent_trials) / mean.perfect
    return mean.statistic / mean.perfect, max(float(error), 1e-3)


def signal_of(evidence: Evidence) -> Signal:
    value, error = concordance(evidence)
    return Signal((1 + value) / 2, float(ndtr(-value / error)), evidence.floor, evidence.ceiling)


def learns(evidence: Evidence) -> bool:
    return signal_of(evidence).p_value < SIGNIFICANCE


def bounds_of(data: TaskData, settings: Settings) -> tuple[float, float]:
    """The scores of a label-blind guess, and of a learner that knows every item's true class.

    The second is under 1 where the test labels are annotators', and so sometimes wrong. Both are
    taken on the whole task: on a small test set, the best guess in hindsight would be flattered.
    """
    metric, reference = settings.metric, Reference(data.credit, data.task.classes)
    rng = task_rng(settings.seed, data.task, Stream.SIGNAL)
    truths = np.array([draw_classes(data.chances, rng) for _ in range(CEILING_DRAWS)])
    margins = (
        np.eye(data.task.n_classes, dtype=np.float32)[truths] if metric.needs_margins else None
    )
    ceiling = metric.score(Predicted(truths, margins), reference).mean()
    return metric.baseline(reference), float(ceiling)
