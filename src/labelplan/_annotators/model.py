"""The one model of annotators: a hierarchical form of Dawid and Skene's (1979).

Each source has a confusion matrix and a rate of shared errors (errors.py). Each annotator's matrix
is shrunk toward that of their source, with the weight of one label a cell, so that someone with few
labels counts as an ordinary member of it. Beside other sources, n labels that share errors at a
rate r count as n / (1 + (n - 1) r) independent ones (Kish 1965).
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from labelplan._annotators.errors import (
    ASSUMED_SHARED,
    PRIOR_ITEMS,
    ErrorModel,
    disputed,
    fit_to_agreement,
    shared_errors,
)
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.gold_sample import effective_size, is_selective, strata, stratum_weights
from labelplan._core.sources import ANNOTATORS
from labelplan._core.task import Task
from labelplan._kinds.protocol import joint_chances

ASSUMED_SKILL = 0.7  # the chance that a source with no record knows, rather than guesses
SKILL_ITEMS = 4  # the weight of that assumption against judged items
ROW_ITEMS = 2  # in each row of a confusion matrix, so that a rare class gets a sensible one
MIN_GOLD_ITEMS = 20  # from which gold measures accuracy
GOLD_SUFFICES = 50  # items, from which gold outweighs what shared errors do to agreement
MOST_STEPS, TOLERANCE = 100, 1e-3  # of expectation-maximisation
MOST_CELLS = 20_000_000  # in one dense array, of which a step holds several


class Said(NamedTuple):
    """One source's answers. The last three have an entry for each whose annotator is known."""

    counts: Ints  # [item, class]
    item: Ints = np.empty(0, np.int64)
    annotator: Ints = np.empty(0, np.int64)
    label: Ints = np.empty(0, np.int64)

    def on(self, items: Bools) -> "Said":
        kept, place = items[self.item], items.cumsum() - 1
        item, annotator, label = (own[kept] for own in self[1:])
        return Said(self.counts[items], place[item], annotator, label)


class Habits(NamedTuple):
    """How each annotator of a source errs."""

    annotators: Ints  # rising
    log_chances: Floats  # [annotator, label, true class]
    accuracy: Floats  # [annotator]
    judged: Floats  # [annotator] the labels that it rests on


@dataclass(frozen=True, eq=False)
class AnnotatorModel:
    """What answers say of their items' true classes. `said` holds them by source.

    Suppose that a crowd gives an item "spam" twice, and an expert "ham". Then
    `fit_model(said, gold, 2).posterior(said, gold)` has a row for it, with the chance of each class
    by the record of both sources and of the three people. `by_source[s].complete` draws further
    answers from a source, and `by_source[s].accuracy` says how often it is right.
    """

    class_shares: Floats
    by_source: Mapping[int, ErrorModel]
    habits: Mapping[int, Habits] = field(default_factory=dict)

    def evidence_of(self, source: int, said: Said) -> Floats:
        """The log-likelihood of each true class, as [item, class]."""
        record, habits = self.by_source[source], self.habits.get(source)
        if habits is None:
            return record.evidence(said.counts)
        known = np.isin(said.annotator, habits.annotators)
        item, annotator, label = (own[known] for own in said[1:])
        chances = habits.log_chances[habits.annotators.searchsorted(annotator), label]
        total = _summed(item, chances, len(said.counts))
        if len(item) < said.counts.sum():  # the rest are an ordinary member's
            signed = np.bincount(item * total.shape[1] + label, minlength=total.size)
            total += (said.counts - signed.reshape(total.shape)) @ np.log(record.confusion.T)
        if len(self.by_source) > 1:  # against others, labels that share errors count for fewer
            total /= 1 + record.shared * np.maximum(said.counts.sum(axis=1, keepdims=True) - 1, 0)
        return total

    def evidence(self, said: Mapping[int, Said], n_items: int) -> Floats:
        """The same for several sources, which are taken to err apart from each other."""
        each = (self.evidence_of(source, own) for source, own in said.items())
        return sum(each, np.zeros((n_items, len(self.class_shares))))

    def posterior(self, said: Mapping[int, Said], gold: Ints) -> Floats:
        total = self.evidence(said, len(gold)) + np.log(self.class_shares)
        return with_gold(softmax(total, axis=1), gold)


def fit_model(
    said: Mapping[int, Said], gold: Ints, n_classes: int, models: Collection[int] = ()
) -> AnnotatorModel:
    """A source is judged by gold alone where that is a fair sample, or can be weighted into one.

    Otherwise gold was bought for what the labels show, so it is missing at random (Rubin 1976).
    The `models` have no say in people's records or each other's, so that several which err alike
    cannot outvote the people. A label says nothing of a record unless gold or another judges it.
    """
    nothing = np.zeros((len(gold), n_classes), int)
    votes = sum((own.counts for source, own in said.items() if source not in models), nothing)
    known = votes.any(axis=1) | (gold != NO_LABEL)
    said, gold, votes = {s: own.on(known) for s, own in said.items()}, gold[known], votes[known]
    people = {source: own for source, own in said.items() if source not in models}
    weights = gold_weights(sum((own.counts for own in said.values()), nothing[known]), gold)
    labels = votes.sum(axis=1)
    start = with_gold((votes + 1e-9) / (labels[:, None] + 1e-9 * n_classes), gold)

    def fit(own: Mapping[int, Said], others: Any, can_judge: Bools) -> AnnotatorModel:
        """Expectation-maximisation, given the log-likelihood that `others` give each class."""
        truth, judged = start, can_judge | (gold != NO_LABEL)
        for _ in range(MOST_STEPS):
            shown = _judges(weights, np.ones(len(gold), bool), labels > 0)
            shares = (shown @ truth + 0.5) / (shown.sum() + 0.5 * n_classes)
            found = AnnotatorModel(
                shares,
                {
                    s: _record(x.counts, truth, gold, weights, judged, shares)
                    for s, x in own.items()
                },
                {s: _habits(x, truth, judged) for s, x in own.items() if len(x.item)},
            )
            total = np.log(shares) + others + found.evidence(own, len(gold))
            before, truth = truth, with_gold(softmax(total, axis=1), gold)
            if np.abs(truth - before).max(initial=0) < TOLERANCE:
                break
        return found

    of_people = fit(people, 0.0, labels > 1)
    by_people, fitted = of_people.evidence(people, len(gold)), dict(of_people.by_source)
    for model in said.keys() - people.keys():
        fitted |= fit({model: said[model]}, by_people, labels > 0).by_source
    return AnnotatorModel(of_people.class_shares, fitted, of_people.habits)


def fit_annotators(task: Task) -> ErrorModel:
    """All the people as one source. Without gold, how far they share errors must be assumed."""
    counts = task.counts()
    verdicts = task.gold[disputed(counts)] != NO_LABEL
    has_verdicts = verdicts.sum() > min(MIN_GOLD_ITEMS, len(verdicts) / 2)
    if gold_measures_accuracy(task) or (
        has_verdicts and counts.any(axis=1).sum() >= MIN_GOLD_ITEMS
    ):
        return fit_model({ANNOTATORS: Said(counts)}, task.gold, task.n_classes).by_source[
            ANNOTATORS
        ]
    return fit_to_agreement(counts)


def gold_measures_accuracy(task: Task) -> bool:
    return bool(np.count_nonzero(gold_weights(task.counts(), task.gold)) >= MIN_GOLD_ITEMS)


def gold_weights(counts: Ints, gold: Ints) -> Floats:
    """How many random items each is worth, in an estimate of accuracy from gold."""
    labelled, weights = counts.any(axis=1), np.zeros(len(gold))
    has_gold = gold[labelled] != NO_LABEL
    weights[labelled] = has_gold
    if has_gold.any() and not has_gold.all():
        stratum = strata(counts.sum(axis=1), counts.max(axis=1))[labelled]
        if is_selective(together := np.zeros_like(stratum), stratum, has_gold):
            weights[labelled] = stratum_weights(together, stratum, has_gold)
    return weights * effective_size(weights) / weights.sum() if weights.any() else weights


def fits_in_memory(n_items: int, n_annotators: int, n_classes: int) -> bool:
    return n_classes * max(n_items, n_annotators * n_classes) <= MOST_CELLS


def with_gold(chances: Floats, gold: Ints) -> Floats:
    is_gold = gold[:, None] == np.arange(chances.shape[1])
    return np.where(gold[:, None] == NO_LABEL, chances, is_gold)


def _judges(weights: Floats, judged: Bools, answered: Bools) -> Floats:
    """Each item's weight in a record."""
    by_gold = weights * answered
    return by_gold if np.count_nonzero(by_gold) >= GOLD_SUFFICES else 1.0 * (judged & answered)


def _record(
    counts: Ints, truth: Floats, gold: Ints, weights: Floats, judged: Bools, shares: Floats
) -> ErrorModel:
    n_classes, answers = len(shares), counts.sum(axis=1)
    used = _judges(weights, judged, answers > 0)
    tallies = (truth.T * (used / np.maximum(answers, 1))) @ counts
    # Guesses follow the classes' shares, so that a lone label of a rare class is still believed.
    by_chance = float(shares @ shares)
    beyond = (np.trace(tallies) - by_chance * used.sum()) / max(1 - by_chance, 1e-9)
    skill = np.clip((beyond + SKILL_ITEMS * ASSUMED_SKILL) / (used.sum() + SKILL_ITEMS), 0, 0.999)
    confusion = tallies + ROW_ITEMS * (skill * np.eye(n_classes) + (1 - skill) * shares)
    confusion /= confusion.sum(axis=1, keepdims=True)

    # Gold that was bought for disputes cannot show how often an agreed label is wrong.
    shared, shows = ASSUMED_SHARED, (answers > 1) & (weights > 0)
    if shows.sum() > PRIOR_ITEMS:
        shared = shared_errors(counts[shows], gold[shows], weights[shows], confusion)
    return ErrorModel(shares, confusion, shared)


def _habits(said: Said, truth: Floats, judged: Bools) -> Habits:
    annotators, who = np.unique(said.annotator, return_inverse=True)
    k, beliefs = truth.shape[1], truth[said.item] * judged[said.item, None]
    tallies = _summed(who * k + said.label, beliefs, len(annotators) * k).reshape(-1, k, k)
    usual = tallies.sum(axis=0) + 1 / k
    own = tallies + k * usual / usual.sum(axis=0)
    log_chances, n = np.log(own / own.sum(axis=1, keepdims=True)), tallies.sum(axis=(1, 2))
    return Habits(annotators, log_chances, np.einsum("akk->a", tallies) / np.maximum(n, 1), n)


def _summed(group: Ints, rows: Floats, n_groups: int) -> Floats:
    return np.column_stack([np.bincount(group, column, n_groups) for column in rows.T])


INDEPENDENT_ITEMS = 2  # in each row of the confusion matrix, that err on each question apart


def fit_with_chances(task: Task, measured: Task) -> tuple[ErrorModel, Floats]:
    """The model of the `measured` labels, and each item's chances of each true answer.

    Taken whole, a near miss would look like a random guess, and rare answers have no record.
    """
    whole, questions = fit_annotators(measured), task.kind.questions(task.classes)
    if questions is None:
        return whole, whole.posterior(task.counts())
    models = [fit_annotators(part) for part in measured.by_question()]
    parts = zip(models, task.by_question(), strict=True)
    chances = joint_chances(questions, [model.posterior(part.counts()) for model, part in parts])

    rows = [
        model.confusion[own.astype(int)] for model, own in zip(models, questions.T, strict=True)
    ]
    counts, has_gold = measured.counts(), measured.gold != NO_LABEL
    sizes = counts.sum(axis=1)
    judged = (sizes > 0) & (sizes + has_gold > 1)
    truths = with_gold(chances, measured.gold)
    tallies = truths[judged].T @ (counts[judged] / sizes[judged, None])
    tallies += INDEPENDENT_ITEMS * joint_chances(questions, rows)
    shares = truths[sizes > 0].sum(axis=0) + 1 / task.n_classes
    confusion = tallies / tallies.sum(axis=1, keepdims=True)
    return replace(whole, class_shares=shares / shares.sum(), confusion=confusion), chances
