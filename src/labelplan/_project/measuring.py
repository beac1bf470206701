"""What a model scores when it is trained on the project's merged labels. Nothing is forecast."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import joblib
import numpy as np
import pandas as pd

from labelplan._annotators import settled_classes
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.cache import remembered
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import measuring_items, picked_items
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, text_groups
from labelplan._learners import Learner, TrainingSchedule, for_kind, make_learner
from labelplan._learners.finetuning import FineTune
from labelplan._metrics import Metric, Predicted, Reference
from labelplan._project.ledger import is_model
from labelplan._replay.experiment import RAW_TEXT
from labelplan._replay.fingerprint import code_digest
from labelplan._replay.settings import MIN_ITEMS, Settings

FOLDS, FOLDS_IF_SLOW = 10, 3
ENOUGH_TESTED = 5_000  # items, which give a share to within 1.2 points (a 90% interval)
Merging: TypeAlias = Callable[[Pilot], pd.DataFrame]  # to a table of `item` and `label`


def measured_score(pilot: Pilot, merge: Merging, settings: Settings, key: str) -> float | None:
    """Cross-validation over the random items that people labelled, as a mean over the tasks.

    Each fold's model trains on what `merge` makes of the labels outside the fold and its
    near-copies, so picked items and a language model's labels always train. Merging once would
    let a corrector carry the fold's labels to other items. `key` names how `merge` works.
    """
    metric = settings.metric
    learner = make_learner(settings.learner, settings.learner_params, settings.seed, metric)
    if metric.positive is None:
        learner = for_kind(learner, pilot.kind, [task.classes for task in split_tasks(pilot)])
    compute = partial(_mean_score, pilot, merge, learner, settings)
    if learner.cache_key is None or metric.cache_key is None:
        return compute()
    model = learner.cache_key, metric.cache_key, settings.features, settings.seed, key
    content = repr([table.to_numpy().tolist() for table in (pilot.items, pilot.labels)])
    digest = joblib.hash((code_digest(), model, content, pilot.numbers))
    return remembered(f"measured {digest}", float | None, compute)


def _mean_score(pilot: Pilot, merge: Merging, learner: Learner, settings: Settings) -> float | None:
    by_people = replace(pilot, labels=pilot.labels[~is_model(pilot.labels)].reset_index(drop=True))
    measures, groups = measuring_items(by_people), text_groups(pilot)
    tested = {task: np.flatnonzero(measures[task.rows]) for task in split_tasks(by_people)}
    tested = {t: own for t, own in tested.items() if len(set(groups[t.rows[own]])) >= MIN_ITEMS}
    if not tested:
        return None
    n_folds = FOLDS if learner.affordable_fits is None else FOLDS_IF_SLOW
    test_rows = np.concatenate([task.rows[own] for task, own in tested.items()])
    folds, ids = _folds(groups, test_rows, n_folds, settings.seed), pilot.items["item"]
    # Each fold takes a merge and a fit of nearly everything, so a large project runs only some.
    n_folds = min(n_folds, math.ceil(n_folds * ENOUGH_TESTED / min(map(len, tested.values()))))
    tested = {task: own[folds[task.rows[own]] < n_folds] for task, own in tested.items()}
    merged = [merge(pilot.take(ids[folds != fold])) for fold in range(n_folds)]
    names = np.array([ids.map(own.set_index("item")["label"]) for own in merged], object)
    picked, scores = picked_items(pilot) & ~measures, []
    for task, own in tested.items():
        others = np.setdiff1d(np.flatnonzero(pilot.items["task"] == task.name), task.rows)
        rows = np.append(task.rows, others)
        if task.outcomes() is not None:  # a merge may give an answer that no person gave
            further = set(pd.Series(names[:, rows].ravel()).dropna()) - set(task.classes)
            task = replace(task, classes=(*task.classes, *sorted(further)))
        labels = np.array([pd.Index(task.classes).get_indexer(one) for one in names[:, rows]])
        inputs = _inputs(pilot, rows, learner, settings.features)
        predicted = _out_of_fold(
            learner, inputs, labels, folds[rows], picked[rows], own, task, settings.metric
        )
        scores.append(settings.metric.score(predicted, Reference(_credit(task)[own], task.classes)))
    return float(np.mean(scores))


def _folds(groups: Ints, tested: Ints, n_folds: int, seed: int) -> Ints:
    """Each item's fold, which its near-copies share, or -1 if it always trains."""
    shuffled = np.random.default_rng(seed).permutation(np.unique(groups[tested]))
    fold_of_group = np.full(groups.max() + 1, -1)
    fold_of_group[shuffled] = np.arange(len(shuffled)) % n_folds
    return fold_of_group[groups]


def _inputs(pilot: Pilot, rows: Ints, learner: Learner, features: str) -> object:
    raw = features == RAW_TEXT or (features == "auto" and learner.takes_text)
    if raw or isinstance(learner, FineTune):
        return learner.prepare(pilot.items["text"].to_numpy(object)[rows])
    return learner.prepare(build_features(features, pilot, [rows])[0])


def _out_of_fold(
    learner: Learner,
    inputs: object,
    labels: Ints,
    folds: Ints,
    picked: Bools,
    tested: Ints,
    task: Task,
    metric: Metric,
) -> Predicted:
    """`labels` is [fold, item], and negative where the fold's model has none to train on."""
    classes = np.zeros(len(folds), np.int64)
    margins = np.zeros((len(folds), task.n_classes), np.float32)
    for fold in np.unique(folds[tested]):
        train, test = np.flatnonzero(labels[fold] >= 0), tested[folds[tested] == fold]
        stops = np.array([len(train)])
        schedule = TrainingSchedule(train, labels[fold, train], stops, np.flatnonzero(picked))
        found = learner.predict(
            inputs, [schedule], test, classes=task.classes, margins=metric.needs_margins
        )
        classes[test] = np.maximum(found.classes[0, 0], 0)
        one_hot = classes[test, None] == np.arange(task.n_classes)
        margins[test] = one_hot if found.margins is None else found.margins[0, 0]
    return Predicted(classes[None, tested], margins[None, tested])


def _credit(task: Task) -> Floats:
    """As in a trial: gold, or else the majority, with a tie's credit split."""
    settled = settled_classes(task)[:, None]
    is_gold = settled == np.arange(task.n_classes)
    return np.where(settled != NO_LABEL, is_gold, task.merged_shares())
