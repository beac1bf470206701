"""Each source's record: how it errs, judged by gold or else by people's other labels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from labelplan._annotators.model import (
    ASSUMED_SHARED,
    MOST_STEPS,
    PRIOR_ITEMS,
    AnnotatorModel,
    even_errors,
    shared_errors,
)
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints

ASSUMED_SKILL = 0.7  # the chance that a source with no record knows, rather than guesses
SKILL_ITEMS = 4  # the weight of that assumption against judged items
EVEN_ITEMS = 2  # in each row of a confusion matrix, so that a rare class gets a sensible one
TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Records:
    """`counts`, in the methods, holds each source's answers as [item, class]."""

    class_shares: Floats
    by_source: Mapping[int, AnnotatorModel]

    def evidence(self, counts: Mapping[int, Ints], n_items: int) -> Floats:
        """The log-likelihood of each true class, taking sources to err apart from each other."""
        total = np.zeros((n_items, len(self.class_shares)))
        for source, own in counts.items():
            total += self.by_source[source].evidence(own)
        return total

    def posterior(self, counts: Mapping[int, Ints], gold: Ints) -> Floats:
        total = self.evidence(counts, len(gold)) + np.log(self.class_shares)
        return with_gold(softmax(total, axis=1), gold)


def fit_records(
    counts: Mapping[int, Ints], gold: Ints, n_classes: int, models: Collection[int] = ()
) -> Records:
    """Dawid and Skene's (1979) method with a confusion matrix for each source.

    The `models` have no say in what is true, so that several which err alike cannot outvote the
    people. A person's label says nothing of their record unless gold or another label judges it.
    """
    people = {source: own for source, own in counts.items() if source not in models}
    judges = sum((own.sum(axis=1) for own in people.values()), 2 * (gold != NO_LABEL))
    known = judges > 0
    gold, judges = gold[known], judges[known]
    counts = {source: own[known] for source, own in counts.items()}
    people = {source: counts[source] for source in people}

    votes = sum(people.values(), np.full((len(gold), n_classes), 1e-9))
    truth = with_gold(votes / votes.sum(axis=1, keepdims=True), gold)
    for _ in range(MOST_STEPS):
        shares = (truth.sum(axis=0) + 0.5) / (len(truth) + 0.5 * n_classes)
        fitted = {s: _record(own, truth, gold, judges > 1, shares) for s, own in people.items()}
        before, truth = truth, Records(shares, fitted).posterior(people, gold)
        if np.abs(truth - before).max(initial=0) < TOLERANCE:
            break
    for source in counts.keys() - people.keys():
        fitted[source] = _record(counts[source], truth, gold, judges > 0, shares)
    return Records(shares, fitted)


def with_gold(chances: Floats, gold: Ints) -> Floats:
    is_gold = gold[:, None] == np.arange(chances.shape[1])
    return np.where(gold[:, None] == NO_LABEL, chances, is_gold)


def _record(
    counts: Ints, truth: Floats, gold: Ints, judged: Bools, shares: Floats
) -> AnnotatorModel:
    n_classes, answers = len(shares), counts.sum(axis=1)
    used = judged & (answers > 0)
    tallies = truth[used].T @ (counts[used] / answers[used, None])
    assumed = ASSUMED_SKILL + (1 - ASSUMED_SKILL) / n_classes
    accuracy = (np.trace(tallies) + SKILL_ITEMS * assumed) / (used.sum() + SKILL_ITEMS)
    confusion = tallies + EVEN_ITEMS * even_errors(accuracy, n_classes)
    confusion /= confusion.sum(axis=1, keepdims=True)

    # Gold on some items alone may have been bought for their disputes, which hides shared errors.
    shared, twice = ASSUMED_SHARED, answers > 1
    if twice.sum() > PRIOR_ITEMS and (gold[twice] != NO_LABEL).mean() > 0.9:
        twice &= gold != NO_LABEL
        shared = shared_errors(counts[twice], gold[twice], np.ones(twice.sum()), confusion)
    return AnnotatorModel(shares, confusion, shared)
