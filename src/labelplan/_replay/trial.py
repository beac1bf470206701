"""One trial: its split, the answers hidden in it, and how its predictions are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from labelplan._annotators import VERDICT_TURN, adjudicate
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints, Matrix
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, Sources
from labelplan._learners import Learner, Predictions, TrainingSchedule
from labelplan._metrics import Metric, Predicted, Reference
from labelplan._replay.buying import HiddenAnswers, Ledger, Supply, buy, people_and_adjudicator
from labelplan._replay.settings import Settings, Stream, task_rng
from labelplan._replay.task_data import TaskData
from labelplan._state import ClassShares, ItemModel
from labelplan._state.svm_model import item_model
from labelplan._strategies import Strategy


def held_out_items(data: TaskData, settings: Settings, index: int) -> Ints:
    """Successive trials test on successive slices of one shuffle, so items are tested alike.

    Only the items that measure are tested on, but their picked near-copies are held out too.
    """
    shuffle, part = divmod(index, int(1 / settings.test_share + 1e-9))
    rng = task_rng(settings.seed, data.task, Stream.SPLIT, shuffle)
    labelled = np.bincount(data.groups, data.n_labels) > 0
    measures = np.bincount(data.groups, data.measures) > 0
    held_out = np.zeros(len(labelled), bool)
    # Items with gold alone can only be tested on, so they are sliced apart from the others.
    for groups in np.flatnonzero(measures & labelled), np.flatnonzero(measures & ~labelled):
        size = settings.test_share * len(groups)
        start = min(round(part * size), len(groups) - 1)
        order = rng.permutation(groups)
        if settings.metric.balanced:
            order = order[_interleave(_strata(data)[order], rng)]
        held_out[order[start : max(round((part + 1) * size), start + 1)]] = True
    mask: Ints = held_out[data.groups]
    return mask


def _strata(data: TaskData) -> Ints:
    """For each group, the rarest class that has a claim to any of its items."""
    rarity = np.argsort(np.argsort(-data.credit.sum(axis=0), kind="stable"))
    strata = np.zeros(data.groups.max() + 1, np.int64)
    np.maximum.at(strata, data.groups, np.where(data.credit > 0, rarity, 0).max(axis=1))
    return strata


def _interleave(strata: Ints, rng: np.random.Generator) -> Ints:
    """An order that spaces each stratum's members evenly, so that any slice holds its share."""
    sizes = np.bincount(strata)
    rank = np.empty(len(strata))
    rank[np.argsort(strata, kind="stable")] = np.arange(len(strata))
    rank -= (sizes.cumsum() - sizes)[strata]
    return np.argsort((rank + rng.random(len(sizes))[strata]) / sizes[strata], kind="stable")


def in_turns(
    item: Ints, key: Ints | Floats, columns: Sequence[Ints], shape: tuple[int, int]
) -> list[Ints]:
    """Each column of answers as [item, turn], in the order of `key`. Missing turns are NO_LABEL."""
    order = np.lexsort((key, item))
    ordered, counts = item[order], np.bincount(item, minlength=shape[0])
    turn = np.arange(len(order)) - (counts.cumsum() - counts)[ordered]
    used, tables = turn < shape[1], list(np.full((len(columns), *shape), NO_LABEL))
    for table, column in zip(tables, columns, strict=True):
        table[ordered[used], turn[used]] = column[order[used]]
    return tables


def named_supplies(
    data: TaskData,
    sources: Sources,
    items: Ints,
    truth: Ints,
    depth: int,
    rng: np.random.Generator,
) -> list[Supply]:
    """People's missing labels are filled in, as their own source's. A model's never are."""
    assert data.by_source is not None
    supplies, state = [], data.by_source.state
    for source in range(ADJUDICATOR + 1, len(sources.members)):
        own = state.answers.where(state.answers.source == source)
        shape = state.n_items, 1 if source in sources.models else depth
        labels, annotators = in_turns(
            own.item, rng.random(len(own.item)), [own.label, own.annotator], shape
        )
        if source not in sources.models:
            labels = data.complete(labels, truth, rng, source)
        stated = np.full(shape, np.nan)
        stated[own.item] = own.confidence[:, None]
        columns: list[Any] = [one[items] for one in (labels, annotators, rng.random(shape), stated)]
        supplies.append(Supply(*columns))
    return supplies


MARGINS_AT_ONCE = 2**24  # bounds memory


@dataclass(frozen=True, eq=False)
class Scores:
    values: Floats  # [schedule, stop]
    unconverged: int
    failed: int


@dataclass(frozen=True, eq=False)
class TestSet:
    __test__ = False  # not one of pytest's
    rows: Ints
    reference: Reference
    guesses: Ints  # the predictions of a learner that has had nothing to learn from


def score_schedules(
    learner: Learner,
    inputs: Any,
    schedules: Sequence[TrainingSchedule],
    test: TestSet,
    metric: Metric,
) -> Scores:
    """The score at each of the schedules' stops, which may come in any order."""
    classes, stops = test.reference.classes, np.array([schedule.stops for schedule in schedules])
    cells = len(schedules) * test.reference.credit.size if metric.needs_margins else 1
    at_once = max(1, MARGINS_AT_ONCE // cells)
    orders, values = np.argsort(stops, axis=1, kind="stable"), np.empty(stops.shape)
    unconverged = failed = 0
    for start in range(0, stops.shape[1], at_once):
        part = orders[:, start : start + at_once]
        rising = [replace(s, stops=s.stops[own]) for s, own in zip(schedules, part, strict=True)]
        found = learner.predict(
            inputs, rising, test.rows, classes=classes, margins=metric.needs_margins
        )
        for index, own in enumerate(part):
            predicted = _predicted(found, index, test, metric.needs_margins)
            values[index, own] = metric.score(predicted, test.reference)
        unconverged, failed = unconverged + found.unconverged, failed + found.failed
    return Scores(values, unconverged, failed)


def _predicted(found: Predictions, schedule: int, test: TestSet, needs_margins: bool) -> Predicted:
    learned = found.classes[schedule]
    classes = np.where(learned == NO_LABEL, test.guesses, learned)
    leans = None if found.by_question is None else found.by_question[schedule]
    if not needs_margins:
        return Predicted(classes, by_question=leans)
    if found.margins is not None:
        return Predicted(classes, found.margins[schedule], leans)
    one_hot = learned[:, :, None] == np.arange(test.reference.credit.shape[1])
    return Predicted(classes, one_hot.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Trial:
    data: TaskData
    settings: Settings
    index: int
    train: Ints  # in the order of the hidden answers
    test: Ints
    credit: Matrix  # [test item, class]
    hidden: HiddenAnswers
    merged: Ints  # the pilot's own best label for each training item
    truth: Ints  # gold, or a draw from the annotator model

    def buy(self, strategy: Strategy, dial: PriceList | float, money: float = np.inf) -> Ledger:
        """All that the strategy would buy, with its dial fixed or chosen by the prices."""
        rng = task_rng(self.settings.seed, self.data.task, Stream.PICKS, self.index)
        return buy(strategy, self.hidden, dial, self.settings.pick, rng, money=money)

    def among(self, places: Ints) -> Self:
        """The same trial with only the training items at these places."""
        train = self.train[places]
        hidden = self.hidden.among(places, _model(self.data, self.settings, train))
        return replace(
            self, train=train, hidden=hidden, merged=self.merged[places], truth=self.truth[places]
        )

    def score(self, learner: Learner, ledgers: Sequence[Ledger], stops: Ints) -> Scores:
        """Train on each ledger's first `stops[ledger, i]` steps, and score on the test set."""
        schedules = [
            TrainingSchedule(
                self.train[ledger.item],
                ledger.label,
                own,
                picked=np.append(np.flatnonzero(~self.data.measures), self.train[ledger.picked]),
                weights=ledger.weight,
            )
            for ledger, own in zip(ledgers, stops, strict=True)
        ]
        rng = task_rng(self.settings.seed, self.data.task, Stream.GUESSES, self.index)
        guesses = rng.integers(self.data.task.n_classes, size=len(self.test))
        test = TestSet(self.test, Reference(self.credit, self.hidden.classes), guesses)
        return score_schedules(learner, self.data.inputs, schedules, test, self.settings.metric)

    def right(self, labels: Ints) -> Floats:
        """How far the label of each training item is right."""
        return self.data.right(self.train, labels, self.hidden.classes)

    def lacks(self, wanted: Ints) -> Bools:
        """The training items for which the pilot has fewer labels than `wanted[item, source]`."""
        lacks: Bools = wanted[:, ANNOTATORS] > self.data.n_labels[self.train]
        if by_source := self.data.by_source:
            for source in self.settings.sources.people:
                lacks |= wanted[:, source] > by_source.state.count(source)[self.train]
        return lacks

    def modelled_share(self, ledger: Ledger) -> float:
        """The share of the ledger's items for which it buys an answer that the pilot lacks."""
        bought = ledger.answers_by_item(len(self.train))
        lacks_verdict = self.data.settled[self.train] == NO_LABEL
        if self.settings.adjudicator_accuracy is None:
            lacks_verdict = self.data.n_labels[self.train] <= VERDICT_TURN
        lacks_verdict &= bought[:, ADJUDICATOR] > 0
        return float(np.sum(self.lacks(bought) | lacks_verdict) / max(ledger.new.sum(), 1))


def draw_trial(
    data: TaskData, settings: Settings, index: int, depth: int, *, whole: bool = False
) -> Trial:
    """Trial number `index`, with `depth` labels to be had for each item.

    With `whole`, the random sample is on sale, test items too. That can judge only labels.
    """
    rng = task_rng(settings.seed, data.task, Stream.ORDER, index)
    is_test = held_out_items(data, settings, index)
    train = rng.permutation(
        np.flatnonzero((data.measures if whole else ~is_test) & (data.n_labels > 0))
    )
    merged, truth = data.draw(rng)
    task, key = data.task, rng.random(len(data.task.label_item))
    real_votes, annotators = in_turns(
        task.label_item,
        task.label_position if settings.keep_order else key,
        [task.label_class, task.label_annotator],
        (task.n_items, max(depth, 2 + (settings.adjudicator_accuracy is None))),
    )
    ties = task_rng(settings.seed, data.task, Stream.TIES, index)
    votes = data.complete(real_votes, truth, rng)
    verdicts = adjudicate(merged, votes, settings.adjudicator_accuracy, ties)
    tie_breaks = ties.random(votes.shape[::-1]).T

    held_out = np.flatnonzero(is_test & data.measures)
    test, credit = _test_set(data, held_out, settings.test_labels, votes, verdicts)
    people = Supply.unstated(votes[train], annotators[train], tie_breaks[train])
    supplies = people_and_adjudicator(people, verdicts[train])
    if data.by_source:
        supplies += named_supplies(data, settings.sources, train, truth, depth, rng)
    model, models = _model(data, settings, train), settings.sources.models
    classes, sizes = task.kind.numbered(task.classes), data.sizes
    hidden = HiddenAnswers(classes, supplies, model, data.copies[train], models, task.kind)
    hidden = hidden if sizes is None else replace(hidden, sizes=sizes[train])
    return Trial(data, settings, index, train, test, credit, hidden, merged[train], truth[train])


def _model(data: TaskData, settings: Settings, train: Ints) -> ItemModel:
    if data.svm_inputs is None:
        return ClassShares()
    return item_model(data.svm_inputs, train, [data.groups[train]], settings.svm, data.sizes)


def _test_set(
    data: TaskData, test: Ints, test_labels: str, votes: Ints, verdicts: Ints
) -> tuple[Ints, Matrix]:
    """The test items, and the credit that each class earns on them."""
    if test_labels == "gold":
        return test, data.credit[test]
    test = test[data.n_labels[test] > 0]
    label, agreed = votes[test, 0], votes[test, 0] == votes[test, 1]
    if (near := data.task.kind.near_misses(data.task.classes)) is not None:
        agreed = near[label, votes[test, 1]]
    if test_labels == "adjudicate":
        label = np.where(agreed, label, verdicts[test])
    elif test_labels == "discard" and agreed.any():
        test, label = test[agreed], label[agreed]
    return test, data.task.kind.credit(label, data.task.n_classes)
