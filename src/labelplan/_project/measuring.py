"""What a model scores when it is trained on the project's merged labels. Nothing is forecast."""

from functools import partial

import joblib
import numpy as np
import pandas as pd

from labelplan._annotators import settled_classes
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.cache import remembered
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import measuring_items
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, text_groups
from labelplan._learners import Learner, TrainingSchedule, make_learner
from labelplan._metrics import Metric, Predicted, Reference
from labelplan._replay.experiment import RAW_TEXT
from labelplan._replay.settings import MIN_ITEMS, Settings

FOLDS, FOLDS_IF_SLOW = 10, 3


def measured_score(pilot: Pilot, merged: pd.DataFrame, settings: Settings) -> float | None:
    """Cross-validation over the random items that people labelled, as a mean over the tasks.

    `pilot` has people's labels alone. Each fold's model trains on `merged` less the fold and its
    near-copies, so picked items and those that a language model labelled always train.
    """
    learner = make_learner(
        settings.learner, settings.learner_params, settings.seed, settings.metric
    )
    trained = pilot.items["item"].map(merged.set_index("item")["label"]).astype(object).fillna("")
    compute = partial(_mean_score, pilot, trained, learner, settings)
    if learner.cache_key is None or settings.metric.cache_key is None:
        return compute()
    model = learner.cache_key, settings.metric.cache_key, settings.features, settings.seed
    content = [table.to_numpy().tolist() for table in (pilot.items, pilot.labels, trained)]
    return remembered(f"measured 1 {joblib.hash((model, repr(content), pilot.numbers))}", compute)


def _mean_score(
    pilot: Pilot, trained: "pd.Series[str]", learner: Learner, settings: Settings
) -> float | None:
    measures, groups, scores = measuring_items(pilot), text_groups(pilot), []
    n_folds = FOLDS if learner.affordable_fits is None else FOLDS_IF_SLOW
    for task in split_tasks(pilot):
        tested = np.flatnonzero(measures[task.rows])
        if len(np.unique(groups[task.rows[tested]])) < MIN_ITEMS:
            continue
        others = np.setdiff1d(np.flatnonzero(pilot.items["task"] == task.name), task.rows)
        rows = np.append(task.rows, others)
        labels = pd.Index(task.classes).get_indexer(pd.Index(trained.iloc[rows]))
        folds = _folds(groups[rows], tested, n_folds, settings.seed)
        inputs = _inputs(pilot, rows, learner, settings.features)
        predicted = _out_of_fold(learner, inputs, labels, folds, tested, task, settings.metric)
        reference = Reference(_credit(task)[tested], task.classes)
        scores.append(settings.metric.score(predicted, reference)[0])
    return float(np.mean(scores)) if scores else None


def _folds(groups: Ints, tested: Ints, n_folds: int, seed: int) -> Ints:
    """Each item's fold, which its near-copies share, or -1 if it always trains."""
    shuffled = np.random.default_rng(seed).permutation(np.unique(groups[tested]))
    fold_of_group = np.full(groups.max() + 1, -1)
    fold_of_group[shuffled] = np.arange(len(shuffled)) % n_folds
    return fold_of_group[groups]


def _inputs(pilot: Pilot, rows: Ints, learner: Learner, features: str) -> object:
    if features == RAW_TEXT or (features == "auto" and learner.takes_text):
        return learner.prepare(pilot.items["text"].to_numpy(object)[rows])
    return learner.prepare(build_features(features, pilot, [rows])[0])


def _out_of_fold(
    learner: Learner,
    inputs: object,
    labels: Ints,
    folds: Ints,
    tested: Ints,
    task: Task,
    metric: Metric,
) -> Predicted:
    classes = np.zeros(len(labels), np.int64)
    margins = np.zeros((len(labels), task.n_classes), np.float32)
    for fold in range(folds.max() + 1):
        train, test = np.flatnonzero((folds != fold) & (labels >= 0)), tested[folds[tested] == fold]
        schedule = TrainingSchedule(train, labels[train], np.array([len(train)]))
        found = learner.predict(
            inputs, [schedule], test, classes=task.classes, margins=metric.needs_margins
        )
        classes[test] = np.maximum(found.classes[0, 0], 0)
        one_hot = classes[test, None] == np.arange(task.n_classes)
        margins[test] = one_hot if found.margins is None else found.margins[0, 0]
    return Predicted(classes[None, tested], margins[None, tested])


def _credit(task: Task) -> Floats:
    """As in a trial: gold, or else the majority, with a tie's credit split."""
    counts, settled = task.counts(), settled_classes(task)[:, None]
    is_gold = settled == np.arange(task.n_classes)
    leads = np.where(settled != NO_LABEL, is_gold, counts == counts.max(axis=1, keepdims=True))
    credit: Floats = leads / leads.sum(axis=1, keepdims=True)
    return credit
