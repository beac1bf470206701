"""What a metric scores when the classes lie a given distance apart.

Separation is the d' of signal detection theory (Green and Swets 1966): each class's margin is
normal noise, shifted by d' on that class's own items, so that AUC = Phi(d' / sqrt(2)). Learning
adds to it steadily, whereas what that does to a score depends on the metric and on the classes'
shares. Accuracy with a rare class, for one, stays on its floor for long and rises late.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import logit, ndtri

from labelplan._core.arrays import Floats
from labelplan._kinds import Kind, Ordinal
from labelplan._kinds.protocol import joint_margins
from labelplan._metrics import Metric, Predicted, Reference
from labelplan._replay.task_data import TaskData

SEPARATIONS = np.array([0, 0.3, 0.6, 1, 1.4, 1.8, 2.3, 3, 4, 5, 7])
SIMULATED_ITEMS = 3000  # over all tasks
FEWEST_ITEMS = 300  # in each
SMALL_TESTS = 100  # that are made up, over all tasks
# Powers of the classes' shares that weigh a decision. The best one for the metric is taken.
SHARE_POWERS = (0, 0.15, 0.3, 0.6, 1)
USUAL_POWER = 0.3
HIGHEST_AUC = 0.9995
CORRELATIONS = np.sin(np.linspace(0.001, np.pi / 2, 16))  # of a margin with a rating


def separation_at(auc: Floats | float) -> Floats:
    value: Floats = np.sqrt(2) * ndtri(np.clip(auc, 1 - HIGHEST_AUC, HIGHEST_AUC))
    return value


def scores_by_separation(metric: Metric, tasks: Sequence[TaskData]) -> Floats:
    """The score at each of SEPARATIONS, as a mean over the tasks."""
    n_items = max(SIMULATED_ITEMS // len(tasks), FEWEST_ITEMS)
    each = [best_scores(metric, d.task.kind, reference_of(d), n_items) for d in tasks]
    mean: Floats = np.mean(each, axis=0)
    return mean


def best_scores(metric: Metric, kind: Kind, reference: Reference, n_items: int) -> Floats:
    """On made-up items whose classes have the reference's shares, with the best thresholds."""
    powers = SHARE_POWERS if kind.questions(reference.classes) is None else (1,)
    scores = [_scores(metric, kind, reference, n_items, power, seed=0) for power in powers]
    rising: Floats = np.maximum.accumulate(np.max(scores, axis=0))
    return rising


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


def flattery_by_separation(metric: Metric, tasks: Sequence[TaskData], test_share: float) -> Floats:
    """How much higher the metric reads on the trials' test sets than on a large one.

    Among a few positives, one that happens to come first is enough for a high precision. And a
    mean over classes leaves out the rare, hard ones that a small test set lacks.
    """
    excess = np.zeros(len(SEPARATIONS))
    over_classes = metric.balanced and metric.positive is None
    for data in tasks if metric.needs_margins or over_classes else ():
        kind, reference = data.task.kind, reference_of(data)
        if kind.questions(reference.classes) is not None:  # every question is in every test set
            continue
        score = partial(_scores, metric, kind, reference, power=USUAL_POWER)
        n_items = max(round(test_share * len(reference.credit)), 1)
        seeds = range(max(SMALL_TESTS // len(tasks), 10))
        small = np.mean([score(n_items, seed=seed) for seed in seeds], axis=0)
        large = np.mean([score(SIMULATED_ITEMS, seed=seed) for seed in seeds[::20]], axis=0)
        excess += (small - large) / len(tasks)
    return np.maximum(excess, 0)


def reference_of(data: TaskData) -> Reference:
    """The labels of all the items that could be tested on."""
    return Reference(data.credit[data.measures], data.task.classes)


def _scores(
    metric: Metric, kind: Kind, reference: Reference, n_items: int, power: float, seed: int
) -> Floats:
    shares = reference.credit.mean(axis=0, dtype=np.float64)
    n_classes = len(shares)
    classes = np.searchsorted(shares.cumsum()[:-1], (np.arange(n_items) + 0.5) / n_items)
    credit = np.eye(n_classes, dtype=np.float32)[classes]
    noise = np.random.default_rng(seed).standard_normal(credit.shape, np.float32)
    if isinstance(kind, Ordinal) and np.count_nonzero(shares) > 1:
        return _on_one_scale(metric, kind, Reference(credit, reference.classes), noise[:, 0])
    if (questions := kind.questions(reference.classes)) is not None:
        share, apart = (
            np.clip(shares @ questions, 1e-6, 1 - 1e-6),
            SEPARATIONS[:, None, None] + 0.01,
        )
        odds = apart * (apart * (questions[classes] - 0.5) + noise[:, :1]) + logit(share)
        return best_by_question(metric, kind, odds, Reference(credit, reference.classes))
    # Margins are relative to each other, which takes away one class's worth of their noise.
    shift = (np.maximum(SEPARATIONS, 0.01) * np.sqrt(1 - 1 / max(n_classes, 2)))[:, None, None]
    likelihoods = (shift * (shift * credit + noise)).astype(np.float32)
    priors = power * np.log(np.maximum(shares, 1e-30), dtype=np.float32)
    margins = likelihoods - likelihoods.mean(axis=2, keepdims=True)
    predicted = Predicted((likelihoods + priors).argmax(axis=2), margins)
    return metric.score(predicted, Reference(credit, reference.classes))


def _on_one_scale(metric: Metric, kind: Ordinal, reference: Reference, noise: Floats) -> Floats:
    """A rating's questions share one margin, on which the ends lie further apart than neighbours.

    So that margin is given a rising correlation with the rating, and its separation is measured.
    """
    places, questions = kind.places(reference.classes), kind.questions(reference.classes)
    ratings, yes = reference.credit @ places, reference.credit @ questions
    centred, r = ratings - ratings.mean(), CORRELATIONS[:, None]
    margins = r * centred + np.sqrt(1 - r**2) * ratings.std() * noise
    ranks = (margins.argsort(axis=1).argsort(axis=1) + 0.5) / len(noise) - 0.5
    shares = yes.mean(axis=0)
    auc = 0.5 + ranks @ yes.sum(axis=1) / (len(noise) * shares @ (1 - shares))
    rising = np.sort(places)
    leans = (ratings.mean() + r * margins)[:, :, None] - (rising[1:] + rising[:-1]) / 2
    scores = np.maximum.accumulate(best_by_question(metric, kind, leans, reference))
    found: Floats = np.interp(SEPARATIONS, np.maximum.accumulate(separation_at(auc)), scores)
    return found
