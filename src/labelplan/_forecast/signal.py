"""Whether the learner ranks items better than a guess that never looks at them.

A score can sit on its floor while a rare class is being learned, so the test is of the margins.
For each class, R holds the test items' ranks by margin and Y their chances of being of
that class, both centred. Then

    U = sum(R * Y)    is Mann and Whitney's statistic, added over the classes, and
    Var(U) = sum(R'R * Y'Y) / (items - 1)

is its variance were the labels dealt to the items at random (Hoeffding 1951).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from labelplan._annotators import draw_classes
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.intervals import design_effect
from labelplan._forecast.evidence import RANKED_SIZES, Evidence
from labelplan._forecast.findings import Signal
from labelplan._forecast.priors import PRIORS, Priors
from labelplan._forecast.separation import best_by_question, reference_of
from labelplan._learners import Learner, Predictions, TrainingSchedule
from labelplan._metrics import Predicted
from labelplan._replay.selection import noise_is_known
from labelplan._replay.settings import Settings, Stream, task_rng
from labelplan._replay.task_data import ClosedData, TaskData
from labelplan._replay.trial import Trial

SIGNIFICANCE = 0.05
# Cross-validation meets each pair of items twice, as either trains while the other is tested.
REUSE = 2
CEILING_DRAWS = 10
RARE_CLASS_FAVOUR = (0, 0.5, 1)  # the first suits accuracy, and the last balanced accuracy


class RankSums(NamedTuple):
    """They add up over tasks."""

    statistic: float
    variance: float  # of the statistic, if nothing is learned
    perfect: float  # the statistic of a ranking without a fault


def rank_sums(margins: Floats, chances: Floats, groups: Ints | None = None) -> RankSums:
    """The first two are [item, class]. Items of one group may share both, and then count less."""
    n_items = len(chances)
    ranks = np.column_stack([_centred_ranks(own) for own in margins.T])
    shares = chances.mean(axis=0, dtype=np.float64)
    labels, effect = chances - shares, 1.0
    if groups is not None:
        terms = np.sum(ranks * labels, axis=1)
        effect = design_effect(terms - terms.mean(), groups)
    return RankSums(
        statistic=float(np.sum(ranks * labels)),
        variance=effect
        * float(np.sum((ranks.T @ ranks) * (labels.T @ labels)))
        / max(n_items - 1, 1),
        perfect=float(n_items * shares @ (1 - shares) / 2),
    )


def _centred_ranks(values: Floats) -> Floats:
    """The share of values below each, less a half. Ties split it. (scipy.stats is slow to load.)"""
    ordered = np.sort(values)
    below, up_to = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
    ranks: Floats = (below + up_to) / (2 * len(values)) - 0.5
    return ranks


def rankings_in(trial: Trial, learner: Learner) -> list[RankSums]:
    """Train on the pilot's merged labels and rank the test items, as `Evidence.rank_sums` holds."""
    data, classes = trial.data, trial.hidden.classes
    stops = np.maximum(RANKED_SIZES * len(trial.train), 1).astype(int)
    schedule = TrainingSchedule(trial.train, trial.merged, stops)
    found = learner.predict(data.inputs, [schedule], trial.test, classes=classes, margins=True)
    if not isinstance(data, ClosedData):
        return _token_rankings(trial, found)
    margins = found.margins
    if margins is None:
        margins = (found.classes[..., None] == np.arange(len(classes))).astype(float)
    credit, chances = trial.credit, data.chances[trial.test]
    questions = data.task.kind.questions(classes)
    if found.by_question is not None and questions is not None:  # those are what was learned
        margins, credit, chances = found.by_question, credit @ questions, chances @ questions
    # Copies of one text share a margin and often a label, so they count once.
    _, distinct = np.unique(data.copies[trial.test], return_index=True)
    positive = trial.settings.metric.positive_code(classes)
    scored = distinct, slice(None) if positive is None else slice(positive, positive + 1)
    groups = data.task.groups[trial.test][distinct]
    against_labels = [rank_sums(own[scored], credit[scored], groups) for own in margins[0]]
    # Chances also use how close each vote was, which makes the test of learning more powerful.
    return [*against_labels, rank_sums(margins[0, -1][scored], chances[scored], groups)]


def _token_rankings(trial: Trial, found: Predictions) -> list[RankSums]:
    """For spans, it is the marked tokens that should rank above the others."""
    data = trial.data
    tags = data.task.kind.parts(data.task.classes, data.inputs.tokens)
    assert tags is not None and found.by_question is not None
    is_marked = 1.0 * (tags.said(trial.test, trial.credit.argmax(axis=1).ravel()).T > 0)
    groups = data.groups[trial.test][tags.rows(trial.test)[1]]
    each = [rank_sums(own, is_marked, groups) for own in found.by_question[0]]
    return [*each, each[-1]]


def aucs(evidence: Evidence) -> Floats:
    """As [trial, ranked size]: each class's AUC against the rest, weighted by p * (1 - p)."""
    statistic, _, perfect = np.moveaxis(evidence.rank_sums[:, :-1], -1, 0)
    values: Floats = (1 + statistic / np.maximum(perfect.mean(axis=0), 1e-9)) / 2
    return values


def standard_score(evidence: Evidence) -> float:
    """By how many standard errors the ranking beats chance."""
    mean = RankSums(*evidence.rank_sums[:, -1].mean(axis=0).tolist())
    independent_trials = min(len(evidence.rank_sums), 1 / evidence.test_share)
    return mean.statistic / float(np.sqrt(max(REUSE * mean.variance / independent_trials, 1e-9)))


def minority_items(evidence: Evidence) -> float:
    """Items * p * (1 - p) over the scored classes: for one rare class, about its examples."""
    mean = RankSums(*evidence.rank_sums[:, 0].mean(axis=0).tolist())
    return 2 * mean.perfect / evidence.test_share


def learns(evidence: Evidence) -> bool:
    return signal_of(evidence).p_value < SIGNIFICANCE


def signal_of(evidence: Evidence) -> Signal:
    auc, p_value = float(aucs(evidence)[:, -1].mean()), float(ndtr(-standard_score(evidence)))
    return Signal(auc, p_value, evidence.floor, ceiling_of(evidence, PRIORS))


def ceiling_of(evidence: Evidence, priors: Priors) -> float:
    """The ceiling rests on a model of the annotators, which a measured score overrules."""
    return min(max(evidence.ceiling, evidence.best_score + priors.least_headroom), 1.0)


def bounds_of(data: TaskData, settings: Settings) -> tuple[float, float]:
    """The scores of a label-blind guess, and of a learner that knows all that can be known.

    Both are taken on all the task's random items, as a small test set would flatter the best guess.
    """
    metric, reference = settings.metric, reference_of(data)
    if not noise_is_known([data.task]):
        return metric.baseline(reference), 1.0
    rng = task_rng(settings.seed, data.task, Stream.SIGNAL)
    if not isinstance(data, ClosedData):
        return metric.baseline(reference), _agreement_with_votes(data)
    leanings = np.array([_leanings(data, rng)[data.measures] for _ in range(CEILING_DRAWS)])
    if (questions := data.task.kind.questions(data.task.classes)) is not None:
        best = best_by_question(metric, data.task.kind, leanings @ questions - 0.5, reference)
        return metric.baseline(reference), float(best.mean())
    shares = data.annotators.class_shares
    choices = ((leanings / shares**power).argmax(axis=2) for power in RARE_CLASS_FAVOUR)
    ceiling = max(metric.score(Predicted(own, leanings), reference).mean() for own in choices)
    return metric.baseline(reference), float(ceiling)


def _agreement_with_votes(data: TaskData) -> float:
    """A tagger is taken to match a vote no better than the people who voted do. Gold is certain."""
    task, is_voted = data.task, (data.n_labels > 1) & (data.settled == NO_LABEL)
    own = is_voted[task.label_item]
    right = data.right(task.label_item[own], task.label_class[own], task.classes)
    share = float(np.mean(data.settled == NO_LABEL))
    return 1 - share * (1 - float(right.mean())) if own.any() else 1.0


def _leanings(data: ClosedData, rng: np.random.Generator) -> Floats:
    """A draw of each item's shares of the votes, were it labelled without end. Gold is certain.

    A learner may pick up whatever annotators have in common, shared errors included. It cannot
    know which way the few who labelled a test item happened to go. Given the true class and the
    labels, the shares in the annotator model's urn follow a Dirichlet distribution.
    """
    model = data.annotators
    fresh_weight = 1 / max(model.shared, 1e-3) - 1
    urn = fresh_weight * model.confusion[draw_classes(data.chances, rng)] + data.task.counts()
    weights = np.where(data.settled[:, None] == NO_LABEL, rng.gamma(urn), data.credit)
    shares: Floats = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-12)
    return shares
