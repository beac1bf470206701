"""A model of a task's annotators, to stand in for the labels that the pilot lacks.

An item has a true class, and its labels come from a Polya urn: each one repeats an earlier label
of the item, or is a fresh draw from the true class's row of a confusion matrix. `shared` is the
chance that the second label repeats the first, so at 0 errors are independent.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaln, softmax

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.gold_sample import effective_size, is_selective, strata, stratum_weights
from labelplan._core.task import Task

# Assumptions for what a pilot cannot show. benchmarks/annotators.py sets them beside real corpora.
ASSUMED_SHARED = 0.15
ASSUMED_KAPPA = 0.6
TRUE_SHARE_OF_KAPPA = 0.75  # the rest of agreement beyond chance is taken to be shared error

VERDICT_TURN = 2  # an adjudicator like the annotators gives an item's third label
PRIOR_ITEMS = 10  # the weight of an assumption against measured items
MIN_GOLD_ITEMS = 20
MOST_STEPS, TOLERANCE = 100, 1e-4  # of expectation-maximisation


@dataclass(frozen=True, eq=False)
class AnnotatorModel:
    class_shares: Floats
    confusion: Floats  # [true class, label]
    shared: float

    @property
    def accuracy(self) -> float:
        return float(self.class_shares @ np.diag(self.confusion))

    @property
    def accuracy_on_disputes(self) -> float:
        """How often a third label is right where the first two differ, by the urn's rule.

        It is fresh, or repeats one of the two, of which at most one is right.
        """
        right, fresh = np.diag(self.confusion), self._fresh_weight
        differ = 1 - np.square(self.confusion).sum(axis=1)
        third = (fresh * right * differ + 2 * right * (1 - right)) / (fresh + 2)
        disputes = float(self.class_shares @ differ)
        return float(self.class_shares @ third) / disputes if disputes > 1e-9 else self.accuracy

    def with_accuracy(self, accuracy: float) -> Self:
        """The same kinds of error, made more or less often."""
        eye = np.eye(len(self.confusion))
        if self.accuracy > 1 - 1e-9:
            return (
                self if len(eye) == 1 else replace(self, confusion=even_errors(accuracy, len(eye)))
            )
        if accuracy >= self.accuracy:
            target, reached = eye, 1.0
        else:
            errors = self.confusion * (1 - eye) + 1e-9 * (1 - eye)
            target, reached = errors / errors.sum(axis=1, keepdims=True), 0.0
        weight = (accuracy - self.accuracy) / (reached - self.accuracy)
        return replace(self, confusion=(1 - weight) * self.confusion + weight * target)

    def posterior(self, counts: Ints) -> Floats:
        """The chance of each true class given an item's labels."""
        chances: Floats = softmax(np.log(self.class_shares) + self.evidence(counts), axis=1)
        return chances

    def evidence(self, counts: Ints) -> Floats:
        """Each true class's log-likelihood, less a constant (Dirichlet-multinomial)."""
        weights = np.maximum(self.confusion.T * self._fresh_weight, 1e-9)
        item, label = np.nonzero(counts)
        evidence = gammaln(weights[label] + counts[item, label, None]) - gammaln(weights[label])
        total = np.zeros(counts.shape)
        np.add.at(total, item, evidence)
        return total

    def complete(self, votes: Ints, truth: Ints, rng: np.random.Generator) -> Ints:
        """`votes[item, turn]` with every NO_LABEL replaced by a draw that follows the earlier."""
        votes = votes.copy()
        for turn in range(votes.shape[1]):
            missing = np.flatnonzero(votes[:, turn] == NO_LABEL)
            if not len(missing):
                continue
            fresh = draw_classes(self.confusion[truth[missing]], rng)
            pick = rng.random(len(missing)) * (turn + self._fresh_weight)
            earlier = votes[missing, np.minimum(pick, turn).astype(int)]
            votes[missing, turn] = np.where(pick < turn, earlier, fresh)
        return votes

    @property
    def _fresh_weight(self) -> float:
        return 1 / float(np.clip(self.shared, 1e-6, 1 - 1e-6)) - 1


def even_errors(accuracy: float, n_classes: int) -> Floats:
    """The confusion matrix of annotators who pick any wrong class alike."""
    if n_classes == 1:
        return np.ones((1, 1))
    return np.where(np.eye(n_classes, dtype=bool), accuracy, (1 - accuracy) / (n_classes - 1))


def draw_classes(chances: Floats, rng: np.random.Generator) -> Ints:
    """One class for each row of `chances`."""
    edges = chances.cumsum(axis=1)
    drawn: Ints = (rng.random(len(chances))[:, None] * edges[:, -1:] >= edges[:, :-1]).sum(axis=1)
    return drawn


def unanimous(counts: Ints) -> Bools:
    """The items with two or more labels, all the same."""
    agreed: Bools = (counts.max(axis=1) == counts.sum(axis=1)) & (counts.max(axis=1) > 1)
    return agreed


def disputed(counts: Ints) -> Bools:
    differ: Bools = counts.max(axis=1) < counts.sum(axis=1)
    return differ


def settled_classes(task: Task) -> Ints:
    """Gold; and where gold was bought for disputes, as in the study, agreed labels too.

    These are the answers to test a model against. They cannot score the annotators, whose agreed
    labels would all count as right.
    """
    counts, has_gold = task.counts(), task.gold != NO_LABEL
    agreed, differ = unanimous(counts), disputed(counts)
    if agreed.any() and differ.any() and has_gold[agreed].mean() < 0.5 < has_gold[differ].mean():
        return np.where(agreed & ~has_gold, counts.argmax(axis=1), task.gold)
    return task.gold


def gold_measures_accuracy(task: Task) -> bool:
    """Whether enough items have gold, and they are a fair sample or can be weighted into one."""
    return bool(np.count_nonzero(_gold_weights(task)) >= MIN_GOLD_ITEMS)


def fit_annotators(task: Task) -> AnnotatorModel:
    """Fit against gold where it measures accuracy, and otherwise assume how errors are shared."""
    counts = task.counts()
    blind = _fit_to_agreement(counts)
    if gold_measures_accuracy(task):
        weights = _gold_weights(task)
        known = weights > 0
        weights = weights[known] * (effective_size(weights) / weights.sum())
        return _fit_to_gold(counts[known], task.gold[known], weights, blind)
    labelled, verdicts = counts.any(axis=1), task.gold[disputed(counts)] != NO_LABEL
    if labelled.sum() >= MIN_GOLD_ITEMS and verdicts.sum() > min(MIN_GOLD_ITEMS, len(verdicts) / 2):
        return _fit_to_verdicts(counts[labelled], task.gold[labelled], blind)
    return blind


def _gold_weights(task: Task) -> Floats:
    """How many items each stands for in an estimate of accuracy."""
    counts, weights = task.counts(), np.zeros(task.n_items)
    labelled = counts.any(axis=1)
    stratum = strata(counts.sum(axis=1), counts.max(axis=1))[labelled]
    has_gold, together = task.gold[labelled] != NO_LABEL, np.zeros_like(stratum)
    selective = is_selective(together, stratum, has_gold)
    weights[labelled] = stratum_weights(together, stratum, has_gold) if selective else has_gold
    return weights


def _fit_to_gold(
    counts: Ints, truth: Ints, weights: Floats, blind: AnnotatorModel
) -> AnnotatorModel:
    tallies = np.zeros_like(blind.confusion)
    np.add.at(tallies, truth, weights[:, None] * counts / counts.sum(axis=1, keepdims=True))
    model = _from_tallies(tallies, blind)
    return replace(model, shared=shared_errors(counts, truth, weights, model.confusion))


def shared_errors(counts: Ints, truth: Ints, weights: Floats, confusion: Floats) -> float:
    """How much more often two labels agree than the confusion matrix alone would have them."""
    agreement, twice = pair_agreement(counts)
    by_chance = np.square(confusion).sum(axis=1)[truth[twice]]
    beyond, room = weights[twice] @ (agreement - by_chance), weights[twice] @ (1 - by_chance)
    shared = (beyond + ASSUMED_SHARED * PRIOR_ITEMS) / (room + PRIOR_ITEMS)
    overruled = unanimous(counts) & (counts.argmax(axis=1) != truth)
    least = 0.0 if overruled.any() else ASSUMED_SHARED  # such gold cannot show shared errors
    return max(float(shared), least)


def _fit_to_verdicts(counts: Ints, gold: Ints, blind: AnnotatorModel) -> AnnotatorModel:
    """With gold on disputes, the other items' classes are inferred, by expectation-maximisation.

    Gold was bought for what the labels show, so it is missing at random (Rubin 1976). It cannot
    show how often an agreed label is wrong: that follows from ASSUMED_SHARED.
    """
    shares, known = counts / counts.sum(axis=1, keepdims=True), gold != NO_LABEL
    settled = np.zeros_like(blind.confusion)
    np.add.at(settled, gold[known], shares[known])
    patterns, repeats = np.unique(counts[~known], axis=0, return_counts=True)
    votes = patterns / patterns.sum(axis=1, keepdims=True)
    labels = repeats[:, None] * votes
    model = _from_tallies(settled + votes.T @ labels, blind)
    for _ in range(MOST_STEPS):
        before = model.accuracy
        model = _from_tallies(settled + model.posterior(patterns).T @ labels, blind)
        if abs(model.accuracy - before) < TOLERANCE:
            break
    return model


def _from_tallies(tallies: Floats, blind: AnnotatorModel) -> AnnotatorModel:
    """From items tallied as [true class, label], with errors shared as is assumed."""
    class_shares = tallies.sum(axis=1) + 0.5
    # One more item a class, at the measured accuracy, gives a rare class a sensible row.
    confusion = tallies + blind.with_accuracy(np.trace(tallies) / tallies.sum()).confusion
    confusion /= confusion.sum(axis=1, keepdims=True)
    return AnnotatorModel(class_shares / class_shares.sum(), confusion, ASSUMED_SHARED)


def pair_agreement(counts: Ints) -> tuple[Floats, Bools]:
    """The share of agreeing pairs for each item with two labels or more, and which those are."""
    n = counts.sum(axis=1)
    twice = n > 1
    return (counts * (counts - 1)).sum(axis=1)[twice] / (n * (n - 1))[twice], twice


def _fit_to_agreement(counts: Ints) -> AnnotatorModel:
    """An annotator knows the class with chance `skill`, and otherwise guesses by base rates.

    Then kappa = skill^2 + shared * (1 - skill^2). Agreement cannot split that sum, so we assume.
    """
    totals = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum(axis=0) + 0.5
    shares = totals / totals.sum()
    agreement, _ = pair_agreement(counts)
    by_chance = float(shares @ shares)
    beyond, room = (agreement - by_chance).sum(), len(agreement) * (1 - by_chance)
    kappa = float(np.clip((beyond + ASSUMED_KAPPA) / (room + 1), 0.02, 1))
    skill = np.sqrt(TRUE_SHARE_OF_KAPPA * kappa)
    confusion = skill * np.eye(len(shares)) + (1 - skill) * shares
    return AnnotatorModel(shares, confusion, float((kappa - skill**2) / (1 - skill**2)))


def adjudicate(truth: Ints, votes: Ints, accuracy: float | None, rng: np.random.Generator) -> Ints:
    """An adjudicator's verdicts on the first two votes. A wrong one sides with a wrong vote.

    Without an `accuracy` the verdict is the next vote, and so is as misled by a hard item.
    """
    if accuracy is None:
        return votes[:, VERDICT_TURN]
    if accuracy == 1:
        return truth
    side = rng.integers(2, size=len(truth))
    one, other = votes[np.arange(len(truth)), side], votes[np.arange(len(truth)), 1 - side]
    return np.where(rng.random(len(truth)) < accuracy, truth, np.where(one != truth, one, other))
