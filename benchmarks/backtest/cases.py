"""Pilots drawn from a corpus: what each shows, and what replay on the whole corpus then finds."""

import itertools
import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from backtest.corpora import CONDITIONS, STUDY, hide, load, subset
from labelplan._core.prices import Prices
from labelplan._forecast.evidence import TEST_SHARE, Evidence, default_trials, measure
from labelplan._learners import Svm, TrainingSchedule, out_of_fold
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings, Workers
from labelplan._replay.trial import draw_trial
from labelplan._strategies import Offer, make_strategy

DRAWS = {200: 6, 500: 12, 1000: 4}  # pilots of each size
IMPERFECT_DRAWS = 6  # of 500 items
MULTIPLES = (2, 4, 8)
ITEM_PRICES = (0, 2, 8)  # in labels
SCRATCH_TRIALS, PILOT_TRIALS = 40, 10


@dataclass
class Case:
    corpus: str
    family: str
    size: int
    condition: str
    evidence: Evidence
    strategies: tuple
    task_size: int
    # (from scratch, multiple, item price) -> [against gold or as the pilot scores, strategy]
    truth: dict


def prices_at(item_price):
    return Prices(label_price=1, adjudication_price=0.10 / 0.0833, item_price=item_price)


def budget_for(task_size, multiple, item_price, from_scratch):
    """For each task: what takes single to `multiple` times the pilot's items."""
    return task_size * (multiple - (not from_scratch)) * (1 + item_price)


def build_cases(corpus):
    whole, rng = load(corpus), np.random.default_rng(zlib.crc32(corpus.name.encode()))
    has_gold = "adjudicate" in corpus.strategies
    conditions = CONDITIONS if has_gold and corpus.features == "auto" else CONDITIONS[:1]
    views = {condition: hide(whole.pilot, condition, rng) for condition in conditions}
    scratch, cases = {}, []
    for size, draws in DRAWS.items():
        task_size = corpus.task_size or size
        tasks = [data for data in whole.tasks if _multiples(data, task_size)]
        if len(tasks) < size // task_size:
            continue
        for draw in range(draws):
            chosen = [tasks[t] for t in rng.permutation(len(tasks))[: size // task_size]]
            inside = [rng.permutation(np.flatnonzero(d.n_labels))[:task_size] for d in chosen]
            for data in chosen:
                if (data, task_size) not in scratch:
                    scratch[data, task_size] = _replay(whole, data, task_size, corpus.strategies)
            imperfect = size == 500 and draw < IMPERFECT_DRAWS
            for condition in conditions if imperfect else conditions[:1]:
                names = corpus.strategies if condition == "whole" else STUDY
                truths = [
                    _truth(whole, views[condition], data, rows, scratch[data, task_size], names)
                    for data, rows in zip(chosen, inside, strict=True)
                ]
                shared_keys = set.intersection(*map(set, truths))
                truth = {key: np.mean([own[key] for own in truths], axis=0) for key in shared_keys}
                rows = np.concatenate([d.task.rows[r] for d, r in zip(chosen, inside, strict=True)])
                evidence = _evidence(subset(views[condition], rows), corpus, names, draw)
                cases.append(
                    Case(
                        corpus.key,
                        corpus.family,
                        size,
                        condition,
                        evidence,
                        names,
                        task_size,
                        truth,
                    )
                )
    return cases


def _multiples(data, task_size):
    return [m for m in MULTIPLES if m * task_size <= 0.8 * np.count_nonzero(data.n_labels)]


def _evidence(pilot, corpus, names, seed):
    settings = Settings(
        strategies=names,
        features=corpus.features,
        trials=default_trials(len(pilot.items)),
        test_share=TEST_SHARE,
        seed=seed,
    )
    return replace(measure(prepare(pilot, settings), Workers(jobs=1)), fits=())


def _truth(whole, view, data, inside, scratch, names):
    """Each strategy's score on the items outside the pilot, which is `inside` of `view`."""
    outside = ~np.isin(data.groups, data.groups[inside])
    seen = _credit(view, data)
    jitter = np.random.default_rng(0).random(seen[inside].shape) / 1000
    start = inside, (seen[inside] + jitter).argmax(axis=1)
    credits = np.array([data.credit, seen]) * outside[:, None]
    truth = {}
    for from_scratch, found in (
        (True, scratch),
        (False, _replay(whole, data, len(inside), names, start)),
    ):
        for key, votes in found.items():
            tested = votes[0].sum(axis=1) @ credits.sum(axis=2).T
            scores = np.einsum("sic,kic->ks", votes[: len(names)], credits) / tested[:, None]
            truth[from_scratch, *key] = scores
    return truth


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


def _replay(whole, data, task_size, names, start=None):
    """(multiple, item price) -> how often [strategy] predicts that [item] is of [class].

    `start` holds the pilot's rows and merged labels, where they count toward the model.
    """
    multiples = np.array(_multiples(data, task_size))
    rows, labels = start or (np.empty(0, int), np.empty(0, int))
    shape = len(ITEM_PRICES), len(names), len(multiples), data.task.n_items, data.task.n_classes
    votes = np.zeros(shape, np.float32)
    for index in range(PILOT_TRIALS if start else SCRATCH_TRIALS):
        trial = draw_trial(data, whole.settings, index, depth=3)
        new = np.flatnonzero(~np.isin(trial.train, rows))[: multiples[-1] * task_size - len(rows)]
        offer, train, schedules = _offer(trial, new), trial.train[new], []
        for item_price, name in itertools.product(ITEM_PRICES, names):
            prices = prices_at(item_price)
            ledger = make_strategy(name).buy(offer, prices)
            budgets = budget_for(task_size, multiples, item_price, start is None)
            schedules.append(
                TrainingSchedule(
                    np.concatenate([rows, train[ledger.item]]),
                    np.concatenate([labels, ledger.label]),
                    len(rows) + ledger.steps_within(prices, budgets),
                )
            )
        classes = Svm().predict(data.inputs, schedules, trial.test).classes
        chosen = classes.reshape(*shape[:3], -1, 1) == np.arange(shape[-1])
        votes[:, :, :, trial.test] += chosen
    return {
        (int(multiple), item_price): votes[p, :, m]
        for p, item_price in enumerate(ITEM_PRICES)
        for m, multiple in enumerate(multiples)
    }


def _offer(trial, new):
    data, offer = trial.data, trial.offer

    def believe(labels):
        rows = trial.train[new[: len(labels)]]
        return out_of_fold(data.svm_inputs, rows, labels, data.groups[rows], data.task.n_classes)

    return Offer(
        offer.votes[new], offer.annotators[new], offer.verdicts[new], offer.luck[new], believe
    )
