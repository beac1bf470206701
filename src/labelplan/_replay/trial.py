"""One trial: a split, the answers that money could buy, and the scores of what is bought."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from labelplan._annotators import VERDICT_TURN, adjudicate, draw_classes
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._learners import Learner, TrainingSchedule
from labelplan._metrics import Reference
from labelplan._replay.buying import HiddenAnswers, Supply, buy, people_and_adjudicator
from labelplan._replay.experiment import TaskData
from labelplan._replay.ledger import Ledger
from labelplan._replay.scoring import Scores, TestSet, score_schedules
from labelplan._replay.settings import Settings
from labelplan._replay.split import held_out_items
from labelplan._replay.streams import Stream, task_rng
from labelplan._replay.supplies import in_turns, named_supplies
from labelplan._state import ClassShares, ItemModel
from labelplan._state.svm_model import SvmModel
from labelplan._strategies import Strategy


@dataclass(frozen=True, eq=False)
class Trial:
    data: TaskData
    settings: Settings
    index: int
    train: Ints  # in the order of the hidden answers
    test: Ints
    credit: Floats  # [test item, class]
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
            )
            for ledger, own in zip(ledgers, stops, strict=True)
        ]
        rng = task_rng(self.settings.seed, self.data.task, Stream.GUESSES, self.index)
        guesses = rng.integers(self.data.task.n_classes, size=len(self.test))
        test = TestSet(self.test, Reference(self.credit, self.data.task.classes), guesses)
        return score_schedules(learner, self.data.inputs, schedules, test, self.settings.metric)

    def modelled_share(self, ledger: Ledger) -> float:
        """The share of the ledger's items for which it buys an answer that the pilot lacks."""
        bought = ledger.answers_by_item(len(self.train))
        lacks_label = bought[:, ANNOTATORS] > self.data.n_labels[self.train]
        if by_source := self.data.by_source:
            for source in self.settings.sources.people:
                lacks_label |= bought[:, source] > by_source.state.count(source)[self.train]
        lacks_verdict = self.data.settled[self.train] == NO_LABEL
        if self.settings.adjudicator_accuracy is None:
            lacks_verdict = self.data.n_labels[self.train] <= VERDICT_TURN
        lacks_verdict &= bought[:, ADJUDICATOR] > 0
        return float(np.sum(lacks_label | lacks_verdict) / max(ledger.new.sum(), 1))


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
    merged, truth = draw_classes(data.credit, rng), draw_classes(data.chances, rng)
    task, key = data.task, rng.random(len(data.task.label_item))
    real_votes, annotators = in_turns(
        task.label_item,
        task.label_position if settings.keep_order else key,
        [task.label_class, task.label_annotator],
        (task.n_items, max(depth, 2 + (settings.adjudicator_accuracy is None))),
    )
    ties = task_rng(settings.seed, data.task, Stream.TIES, index)
    votes = data.annotators.complete(real_votes, truth, rng)
    verdicts = adjudicate(merged, votes, settings.adjudicator_accuracy, ties)
    tie_breaks = ties.random(votes.shape[::-1]).T

    held_out = np.flatnonzero(is_test & data.measures)
    test, credit = _test_set(data, held_out, settings.test_labels, votes, verdicts)
    people = Supply(votes[train], annotators[train], tie_breaks[train])
    supplies = people_and_adjudicator(people, verdicts[train])
    if data.by_source:
        supplies += named_supplies(data.by_source, settings.sources, train, truth, depth, rng)
    model, models = _model(data, settings, train), settings.sources.models
    hidden = HiddenAnswers(task.classes, supplies, model, data.groups[train], models, task.kind)
    return Trial(data, settings, index, train, test, credit, hidden, merged[train], truth[train])


def _model(data: TaskData, settings: Settings, train: Ints) -> ItemModel:
    if data.svm_inputs is None:
        return ClassShares()
    return SvmModel(data.svm_inputs, train, [data.groups[train]], settings.svm)


def _test_set(
    data: TaskData, test: Ints, test_labels: str, votes: Ints, verdicts: Ints
) -> tuple[Ints, Floats]:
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
    return test, (label[:, None] == np.arange(data.task.n_classes)).astype(np.float32)
