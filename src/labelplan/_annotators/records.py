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
    pair_agreement,
    shared_errors,
)
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints

ASSUMED_SKILL = 0.7  # the chance that a source with no record knows, rather than guesses
SKILL_ITEMS = 4  # the weight of that assumption against judged items
ROW_ITEMS = 2  # in each row of a confusion matrix, so that a rare class gets a sensible one
GOLD_SUFFICES = 50  # items, from which gold outweighs what shared errors do to agreement
FAIR_GAP = 0.2  # in agreement; gold that was bought for disputes makes one of 0.5 or more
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
    """From gold alone where it is a fair sample, and else by Dawid and Skene's (1979) method.

    The `models` have no say in people's records or each other's, so that several which err alike
    cannot outvote the people. A label says nothing of a record unless gold or another judges it.
    """
    people = {source: own for source, own in counts.items() if source not in models}
    labels = sum((own.sum(axis=1) for own in people.values()), np.zeros(len(gold), int))
    known = (labels > 0) | (gold != NO_LABEL)
    gold, labels = gold[known], labels[known]
    counts = {source: own[known] for source, own in counts.items()}
    people = {source: counts[source] for source in people}
    has_gold, nothing = gold != NO_LABEL, np.zeros((len(gold), n_classes), int)
    is_fair = _gold_is_fair(sum(counts.values(), nothing), has_gold)

    def fit(own: Mapping[int, Ints], others: Floats, can_judge: Bools) -> Records:
        """Expectation-maximisation, given the log-likelihood that `others` give each class."""
        judged = {
            source: has_gold
            if is_fair and np.count_nonzero(has_gold & answers.any(axis=1)) >= GOLD_SUFFICES
            else has_gold | can_judge
            for source, answers in own.items()
        }
        votes = sum(people.values(), nothing) + 1e-9
        truth = with_gold(votes / votes.sum(axis=1, keepdims=True), gold)
        for _ in range(MOST_STEPS):
            shown = truth[has_gold] if is_fair and has_gold.sum() >= GOLD_SUFFICES else truth
            shares = (shown.sum(axis=0) + 0.5) / (len(shown) + 0.5 * n_classes)
            found = Records(
                shares, {s: _record(own[s], truth, gold, judged[s], shares) for s in own}
            )
            total = np.log(shares) + others + found.evidence(own, len(gold))
            before, truth = truth, with_gold(softmax(total, axis=1), gold)
            if np.abs(truth - before).max(initial=0) < TOLERANCE:
                break
        return found

    of_people = fit(people, 0.0 * nothing, labels > 1)
    by_people, fitted = of_people.evidence(people, len(gold)), dict(of_people.by_source)
    for model in counts.keys() - people.keys():
        fitted |= fit({model: counts[model]}, by_people, labels > 0).by_source
    return Records(of_people.class_shares, fitted)


def _gold_is_fair(counts: Ints, has_gold: Bools) -> bool:
    """Whether answers agree about as often on the items with gold as on the rest."""
    agreement, twice = pair_agreement(counts)
    with_it, without = agreement[has_gold[twice]], agreement[~has_gold[twice]]
    return not (len(with_it) and len(without)) or bool(
        abs(with_it.mean() - without.mean()) < FAIR_GAP
    )


def with_gold(chances: Floats, gold: Ints) -> Floats:
    is_gold = gold[:, None] == np.arange(chances.shape[1])
    return np.where(gold[:, None] == NO_LABEL, chances, is_gold)


def _record(
    counts: Ints, truth: Floats, gold: Ints, judged: Bools, shares: Floats
) -> AnnotatorModel:
    n_classes, answers = len(shares), counts.sum(axis=1)
    used = judged & (answers > 0)
    tallies = truth[used].T @ (counts[used] / answers[used, None])
    # Guesses follow the classes' shares, so that a lone label of a rare class is still believed.
    by_chance = float(shares @ shares)
    beyond = (np.trace(tallies) - by_chance * used.sum()) / max(1 - by_chance, 1e-9)
    skill = np.clip((beyond + SKILL_ITEMS * ASSUMED_SKILL) / (used.sum() + SKILL_ITEMS), 0, 0.999)
    confusion = tallies + ROW_ITEMS * (skill * np.eye(n_classes) + (1 - skill) * shares)
    confusion /= confusion.sum(axis=1, keepdims=True)

    # Gold on some items alone may have been bought for their disputes, which hides shared errors.
    shared, twice = ASSUMED_SHARED, answers > 1
    if twice.sum() > PRIOR_ITEMS and (gold[twice] != NO_LABEL).mean() > 0.9:
        twice &= gold != NO_LABEL
        shared = shared_errors(counts[twice], gold[twice], np.ones(twice.sum()), confusion)
    return AnnotatorModel(shares, confusion, shared)
