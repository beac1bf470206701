"""Pilots drawn from a corpus: what each shows, and what replay on the whole corpus then finds."""

import itertools
import zlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from backtest.corpora import hide, load, subset
from labelplan._annotators import draw_classes
from labelplan._core.price_list import price_list
from labelplan._core.prices import Prices
from labelplan._forecast.evidence import Evidence
from labelplan._forecast.measuring import TEST_SHARE, default_trials, measure
from labelplan._learners import TrainingSchedule
from labelplan._metrics import Predicted, Reference
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Workers
from labelplan._replay.trial import draw_trial

MULTIPLES = (2, 4, 8, 16)
ITEM_PRICES = (0, 2, 8)  # in labels
TESTS_WANTED = 10_000  # predictions behind a true score, in 5 to 20 trials


class Question(NamedTuple):
    """A budget that takes `single` to `multiple` times the pilot's items."""

    from_scratch: bool
    multiple: int
    item_price: float

    @property
    def prices(self):
        prices = Prices(label_price=1, adjudication_price=0.10 / 0.0833, item_price=self.item_price)
        return price_list(prices)

    def budget(self, pilot_items):
        return pilot_items * (self.multiple - (not self.from_scratch)) * (1 + self.item_price)


@dataclass
class Case:
    size: int
    evidence: Evidence
    truth: dict  # question -> scores as [against gold or as the pilot scores, strategy]


def build_cases(use):
    rng = np.random.default_rng(zlib.crc32(use.key.encode()))
    whole = load(use, rng)
    view = hide(whole.pilot, use.condition, rng)
    cases = []
    for size, count in use.pilots:
        task_size = use.corpus.task_size or size
        tasks = [data for data in whole.tasks if _questions(data, task_size)]
        if len(tasks) < size // task_size:
            continue
        replays = {}
        for seed in range(count):
            chosen = [tasks[t] for t in rng.permutation(len(tasks))[: size // task_size]]
            rows, truths = [], []
            for data in chosen:
                if data not in replays:
                    replays[data] = _Replay(whole, view, data, task_size)
                inside = rng.permutation(np.flatnonzero(data.n_labels))[:task_size]
                rows.append(data.task.rows[inside])
                truths.append(replays[data].scores_outside(inside))
            asked = [q for q in truths[0] if all(q in own for own in truths)]
            truth = {q: np.mean([own[q] for own in truths], axis=0) for q in asked}
            pilot = subset(view, np.concatenate(rows))
            cases.append(Case(size, _evidence(pilot, whole.settings, seed), truth))
    return cases


def _questions(data, task_size):
    for_sale = (1 - TEST_SHARE) * np.count_nonzero(data.n_labels)
    multiples = [m for m in MULTIPLES if m * task_size <= for_sale]
    asked = itertools.product((False, True), ITEM_PRICES, multiples)
    return [Question(from_scratch, multiple, price) for from_scratch, price, multiple in asked]


def _evidence(pilot, settings, seed):
    settings = replace(
        settings,
        trials=default_trials(len(pilot.items)),
        simulation=None,
        top_tasks=None,
        seed=seed,
    )
    return measure(prepare(pilot, settings), Workers(jobs=1))


class _Replay:
    """What each strategy's model predicts at each budget, in trials on a whole task.

    Where the pilot's labels count, each trial starts from a random pilot of its own, so that one
    replay serves every pilot of a size.
    """

    def __init__(self, whole, view, data, task_size):
        self.whole, self.data, self.task_size = whole, data, task_size
        self.questions, self.seen = _questions(data, task_size), _credit(view, data)
        passes = TESTS_WANTED / data.task.n_items / len(whole.tasks) ** 0.5
        self.trials = [self._trial(index) for index in range(5 * int(np.clip(round(passes), 1, 4)))]

    def scores_outside(self, pilot_rows):
        """Question -> the true scores, on test items that are neither the pilot's nor like them."""
        outside = ~np.isin(self.data.groups, self.data.groups[pilot_rows])
        metric, classes, scores = self.whole.settings.metric, self.data.task.classes, []
        for test, predicted in self.trials:
            kept = outside[test]
            margins = None if predicted.margins is None else predicted.margins[:, kept]
            own = Predicted(predicted.classes[:, kept], margins)
            credits = self.data.credit[test[kept]], self.seen[test[kept]]
            scores.append([metric.score(own, Reference(credit, classes)) for credit in credits])
        means = np.mean(scores, axis=0).reshape(2, -1, len(self.questions))
        return dict(zip(self.questions, np.moveaxis(means, -1, 0), strict=True))

    def _trial(self, index):
        """The test items, and the predictions of each strategy for each question in turn."""
        trial = draw_trial(self.data, self.whole.settings, index, depth=3)
        schedules = [
            schedule
            for strategy in self.whole.strategies
            for from_scratch in (False, True)
            for schedule in self._schedules(trial, strategy, from_scratch)
        ]
        classes, needed = self.data.task.classes, self.whole.settings.metric.needs_margins
        found = self.whole.learner.predict(
            self.data.inputs, schedules, trial.test, classes=classes, margins=needed
        )
        margins = np.concatenate(found.margins) if needed else None
        return trial.test, Predicted(np.concatenate(found.classes), margins)

    def _schedules(self, trial, strategy, from_scratch):
        """One for each item price, with a stop for each multiple."""
        n_pilot = 0 if from_scratch else self.task_size
        pilot = trial.train[:n_pilot]
        merged = draw_classes(self.seen[pilot], np.random.default_rng(trial.index))
        new = trial.among(np.arange(len(trial.train))[n_pilot:][: MULTIPLES[-1] * self.task_size])
        asked, ledger = [q for q in self.questions if q.from_scratch == from_scratch], None
        for price in ITEM_PRICES:
            own = [q for q in asked if q.item_price == price]
            if ledger is None or strategy.dial:  # only a dial heeds the prices
                ledger = new.buy(strategy, own[0].prices)
            budgets = np.array([question.budget(self.task_size) for question in own])
            yield TrainingSchedule(
                np.concatenate([pilot, new.train[ledger.item]]),
                np.concatenate([merged, ledger.label]),
                n_pilot + ledger.steps_within(own[0].prices, budgets),
            )


def _credit(view, data):
    """What each class earns on each item under the scoring that `view` allows."""
    ids = view.items["item"].to_numpy()[data.task.rows]
    labels = view.labels[view.labels["item"].isin(ids)]
    counts = labels.groupby(["item", "label"]).size().unstack(fill_value=0)
    counts = counts.reindex(index=ids, columns=data.task.classes, fill_value=0).to_numpy()
    gold = pd.Index(data.task.classes).get_indexer(view.items["gold"].to_numpy()[data.task.rows])
    leads = (counts == counts.max(axis=1, keepdims=True)) & (counts > 0)
    leads = np.where(gold[:, None] >= 0, gold[:, None] == np.arange(counts.shape[1]), leads)
    return leads / np.maximum(leads.sum(axis=1, keepdims=True), 1)
