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
from labelplan._core.task import Task

# Assumptions for what a pilot cannot show. benchmarks/annotators.py sets them beside real corpora.
ASSUMED_SHARED = 0.15
ASSUMED_KAPPA = 0.6
TRUE_SHARE_OF_KAPPA = 0.75  # the rest of agreement beyond chance is taken to be shared error

PRIOR_ITEMS = 10  # the weight of an assumption against measured items
MIN_GOLD_ITEMS = 20


@dataclass(frozen=True, eq=False)
class AnnotatorModel:
    class_shares: Floats
    confusion: Floats  # [true class, label]
    shared: float

    @property
    def accuracy(self) -> float:
        return float(self.class_shares @ np.diag(self.confusion))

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
        """The chance of each true class given an item's labels (Dirichlet-multinomial)."""
        weights = np.maximum(self.confusion.T * self._fresh_weight, 1e-9)
        item, label = np.nonzero(counts)
        evidence = gammaln(weights[label] + counts[item, label, None]) - gammaln(weights[label])
        total = np.tile(np.log(self.class_shares), (len(counts), 1))
        np.add.at(total, item, evidence)
        chances: Floats = softmax(total, axis=1)
        return chances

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
    """Gold; and where gold was bought for disputes, as in the study, agreed labels too."""
    counts, has_gold = task.counts(), task.gold != NO_LABEL
    agreed, differ = unanimous(counts), disputed(counts)
    if agreed.any() and differ.any() and has_gold[agreed].mean() < 0.5 < has_gold[differ].mean():
        return np.where(agreed & ~has_gold, counts.argmax(axis=1), task.gold)
    return task.gold


def fit_annotators(task: Task) -> AnnotatorModel:
    """Fit against gold where enough items have it, and otherwise to agreement alone."""
    counts, truth = task.counts(), settled_classes(task)
    blind = _fit_to_agreement(counts)
    known = (truth != NO_LABEL) & counts.any(axis=1)
    differ, agreed = disputed(counts), unanimous(counts)
    only_hard_items = agreed.any() and known[differ].sum() > 0.9 * known.sum() > known[agreed].sum()
    if known.sum() < MIN_GOLD_ITEMS or (only_hard_items and known[agreed].mean() < 0.5):
        return blind
    counts, truth = counts[known], truth[known]

    shares = counts / counts.sum(axis=1, keepdims=True)
    confusion = np.zeros((task.n_classes, task.n_classes))
    np.add.at(confusion, truth, shares)
    class_shares = confusion.sum(axis=1) + 0.5
    # One more item a class, at the measured accuracy, gives a rare class a sensible row.
    confusion += blind.with_accuracy(np.trace(confusion) / len(truth)).confusion
    confusion /= confusion.sum(axis=1, keepdims=True)

    agreement, twice = _agreement(counts)
    by_chance = np.square(confusion).sum(axis=1)[truth[twice]]
    room = (1 - by_chance).sum()
    beyond = (agreement - by_chance).sum()
    shared = (beyond + ASSUMED_SHARED * PRIOR_ITEMS) / (room + PRIOR_ITEMS)
    overruled = unanimous(counts) & (counts.argmax(axis=1) != truth)
    least = 0.0 if overruled.any() else ASSUMED_SHARED  # such gold cannot show shared errors
    return AnnotatorModel(class_shares / class_shares.sum(), confusion, max(float(shared), least))


def _agreement(counts: Ints) -> tuple[Floats, Bools]:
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
    agreement, _ = _agreement(counts)
    by_chance = float(shares @ shares)
    beyond, room = (agreement - by_chance).sum(), len(agreement) * (1 - by_chance)
    kappa = float(np.clip((beyond + ASSUMED_KAPPA) / (room + 1), 0.02, 1))
    skill = np.sqrt(TRUE_SHARE_OF_KAPPA * kappa)
    confusion = skill * np.eye(len(shares)) + (1 - skill) * shares
    return AnnotatorModel(shares, confusion, float((kappa - skill**2) / (1 - skill**2)))


def adjudicate(truth: Ints, votes: Ints, accuracy: float, rng: np.random.Generator) -> Ints:
    """An adjudicator's verdicts on the first two votes. A wrong one sides with a wrong vote."""
    if accuracy == 1:
        return truth
    side = rng.integers(2, size=len(truth))
    one, other = votes[np.arange(len(truth)), side], votes[np.arange(len(truth)), 1 - side]
    return np.where(rng.random(len(truth)) < accuracy, truth, np.where(one != truth, one, other))
