"""Merging a project: a table that is ready to train on, and what it scores now."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import joblib
import numpy as np
import pandas as pd

from labelplan._annotators import settled_classes
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.cache import remembered
from labelplan._core.content import TEXT_PREFIX, texts_by_name
from labelplan._core.pilot import Pilot, as_unlabelled, is_model
from labelplan._core.sampling import measuring_items, picked_items
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, split_groups
from labelplan._forecast.request import make_goal
from labelplan._jobs.defaults import with_defaults
from labelplan._jobs.job import item_table
from labelplan._jobs.merging import merged, with_test_set
from labelplan._jobs.parsing import pilot_and_pool, settings_of
from labelplan._learners import Learner, TrainingSchedule, for_kind, make_learner
from labelplan._learners.finetuning import FineTune
from labelplan._merging import Merged, MergeRequest, merge_labels
from labelplan._metrics import Metric, Predicted, Reference
from labelplan._options.option import subset
from labelplan._project.jobs import for_a_round, options_for, pilot_for, with_sources_of
from labelplan._project.project import Project
from labelplan._replay.experiment import RAW_TEXT
from labelplan._replay.jobs import code_digest
from labelplan._replay.settings import MIN_ITEMS, Settings
from labelplan._rounds.round import UNPLANNED
from labelplan._strategies import Discard

_MERGING = ("seed", "features", "learner", "learner_params", "source", "llm", "method", "strategy")


def merge(project: Project, flags: Mapping[str, Any]) -> tuple[Pilot, Merged, pd.DataFrame | None]:
    """The pilot as it was used, its labels, and those of any test set, each beside its text."""
    options = _options(project, flags)
    if not make_goal(options.get("goal")).trains:
        options = {key: own for key, own in options.items() if key not in ("goal", "metric")}
    pilot, found = merged(*pilot_and_pool(pilot_for(project, options), options), options)
    test_set = pilot_and_pool(project.test_set, subset(options, ["kind", "order", "tolerance"]))[0]
    found, test = with_test_set(found, project.everything, test_set, options)
    waiting = f"{len(project.out):,} labels are still out. Merge again once they are back."
    warnings = found.warnings + (waiting,) * bool(len(project.out))
    found = replace(found, table=_with_content(project, found.table), warnings=warnings)
    return pilot, found, None if test is None else _with_content(project, test)


def learners_answers(project: Project, flags: Mapping[str, Any]) -> pd.DataFrame:
    """The `item` and `label` of each test item, by the learner trained on what `merge` writes."""
    train = merge(project, flags)[1].table[["item", "label"]].assign(annotator="merged")
    part = project.everything.take({*train["item"], *project.test_set.items["item"]})
    part = replace(part, items=as_unlabelled(part.items), labels=train)
    options = with_defaults(for_a_round(options_for(project, flags)), project.pilot)[0]
    settings = settings_of(options, project.pilot)
    learner = make_learner(
        settings.learner, settings.learner_params, settings.seed, settings.metric
    )
    request = MergeRequest(features=settings.features_in_use, learner=learner, seed=settings.seed)
    table = merge_labels(part, request).table
    return table.loc[table["item"].isin(project.test_ids), ["item", "label"]]


def score_of(project: Project, flags: Mapping[str, Any]) -> float | None:
    """What the merged labels score now. Only an audit can judge labels for a whole pool.

    With anchors, the forecast is for a model that only its user can train.
    """
    options = with_defaults(for_a_round(options_for(project, flags)), project.pilot)[0]
    if make_goal(options.get("goal")).covers_pool or options.get("anchor"):
        return None
    merging = _options(project, subset(flags, ["seed", "features", "source", "llm"]))
    del merging["pool"]

    def labels_of(part: Pilot) -> pd.DataFrame:
        own = with_sources_of(part, merging)
        return merged(*pilot_and_pool(part, own), own)[1].table

    settings, key = settings_of(options, project.pilot), repr(subset(merging, _MERGING))
    return measured_score(pilot_for(project, merging), labels_of, settings, key)


def _options(project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings' strategy says what to buy, and only `discard` changes what is made of it."""
    options = {**with_sources_of(project.pilot, for_a_round(options_for(project, {}))), **flags}
    if "strategy" not in flags:
        options.pop("strategy", None)
        bought = [one.strategy for one in project.rounds if one.strategy not in UNPLANNED]
        if bought and bought[-1].startswith(Discard.name) and "method" not in options:
            options["strategy"] = bought[-1]
    if "pool" not in flags:  # with the repeats of a text, which the pool holds once
        wanted = set(project.everything.items["item"]) - project.test_ids
        others = project.everything.take(
            wanted if make_goal(options.get("goal")).covers_pool else ()
        )
        options["pool"] = replace(others, labels=others.labels[:0])
    return options


def _with_content(project: Project, merged: pd.DataFrame) -> pd.DataFrame:
    """The texts come second, and any offsets or numeric features last."""
    content = item_table(project.everything).filter(regex=r"^(item|target_(start|end)|f\d+)$")
    if (content["target_start"] < 0).all():
        content = content.drop(columns=["target_start", "target_end"])
    table = merged.merge(content, on="item", how="left")
    names = texts_by_name(project.everything.items["text"])
    first = ["item", *(TEXT_PREFIX + own if TEXT_PREFIX + own in table else own for own in names)]
    return table.reindex(columns=list(dict.fromkeys([*first, *table])), fill_value="")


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
    measures, groups = measuring_items(by_people), split_groups(pilot)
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
