"""How one source errs. It weighs answers, and stands in for those that the pilot lacks.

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

VERDICT_TURN = 2  # an adjudicator like the annotators gives an item's third label
PRIOR_ITEMS = 10  # the weight of an assumption against measured items


@dataclass(frozen=True, eq=False)
class ErrorModel:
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
        total, width = np.zeros(counts.shape), counts.max(initial=0) + 1
        # Few pairs of a label and its count occur, so each is worked out once.
        cells = label * width + counts[item, label]
        occurs = np.bincount(cells) > 0
        given, times = np.divmod(np.flatnonzero(occurs), width)
        table = gammaln(weights[given] + times[:, None]) - gammaln(weights[given])
        starts = np.flatnonzero(np.diff(item, prepend=-1))
        total[item[starts]] = np.add.reduceat(table[occurs.cumsum()[cells] - 1], starts)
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
    differ, has_gold = task.disputed(), task.gold != NO_LABEL
    agreed = ~differ & (task.labels_per_item() > 1)
    if agreed.any() and differ.any() and has_gold[agreed].mean() < 0.5 < has_gold[differ].mean():
        return np.where(agreed & ~has_gold, task.any_label(), task.gold)
    return task.gold


def shared_errors(counts: Ints, truth: Ints, weights: Floats, confusion: Floats) -> float:
    """How much more often two labels agree than the confusion matrix alone would have them."""
    agreement, twice = pair_agreement(counts)
    by_chance = np.square(confusion).sum(axis=1)[truth[twice]]
    beyond, room = weights[twice] @ (agreement - by_chance), weights[twice] @ (1 - by_chance)
    shared = (beyond + ASSUMED_SHARED * PRIOR_ITEMS) / (room + PRIOR_ITEMS)
    overruled = unanimous(counts) & (counts.argmax(axis=1) != truth)
    least = 0.0 if overruled.any() else ASSUMED_SHARED  # such gold cannot show shared errors
    return max(float(shared), least)


def pair_agreement(counts: Ints) -> tuple[Floats, Bools]:
    """The share of agreeing pairs for each item with two labels or more, and which those are."""
    n = counts.sum(axis=1)
    twice = n > 1
    return (counts * (counts - 1)).sum(axis=1)[twice] / (n * (n - 1))[twice], twice


def fit_to_agreement(counts: Ints) -> ErrorModel:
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
    return ErrorModel(shares, confusion, float((kappa - skill**2) / (1 - skill**2)))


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
