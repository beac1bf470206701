"""Merging a project: a table that is ready to train on, and what it scores now."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import joblib
import numpy as np
import pandas as pd

from labelplan._annotators import settled_classes, with_gold
from labelplan._core.arrays import Ints, Matrix
from labelplan._core.cache import remembered
from labelplan._core.content import TEXT_PREFIX, texts_by_name
from labelplan._core.pilot import Pilot, is_model
from labelplan._core.sampling import PICKED, measuring_items
from labelplan._core.task import Task, split_tasks
from labelplan._features import split_groups
from labelplan._forecast.request import make_goal
from labelplan._jobs.defaults import with_defaults
from labelplan._jobs.job import item_table
from labelplan._jobs.merging import merged, with_test_set
from labelplan._jobs.parsing import pilot_and_pool, settings_of
from labelplan._merging import Merged
from labelplan._metrics import Predicted, Reference
from labelplan._options.option import subset
from labelplan._project.jobs import for_a_round, options_for, pilot_for, with_sources_of
from labelplan._project.project import Project
from labelplan._replay.jobs import code_digest
from labelplan._replay.settings import MIN_ITEMS, Stream, task_rng
from labelplan._replay.task_data import best_answers
from labelplan._rounds.round import UNPLANNED, Score
from labelplan._strategies import Discard, Union
from labelplan._training import Fitted, Trainer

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


def model_options(project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The options of the project's rounds, with the defaults that its labels call for."""
    options = for_a_round(options_for(project, flags))
    return with_defaults(options, project.pilot, len(project.pool.items))[0]


def learners_answers(project: Project, flags: Mapping[str, Any]) -> pd.DataFrame:
    """The `item` and `label` of each test item, by the learner trained on what `merge` writes."""
    whole = project.everything
    trainer = settings_of(model_options(project, flags), project.pilot).trainer
    train, tested = merge(project, flags)[1].table, whole.items["item"].isin(project.test_ids)
    answers = whole.items.loc[tested, ["item", "task"]].assign(label="")
    for task, own in answers.groupby("task"):
        model = _fit(trainer, whole, train, str(task))
        answers.loc[own.index, "label"] = model.labels(whole, own.index.to_numpy()) if model else ""
    return answers.loc[answers["label"] != "", ["item", "label"]]


def score_of(project: Project, flags: Mapping[str, Any]) -> Score | None:
    """What the learner scores on the labels that are in the project now.

    Only an audit can judge labels for a whole pool. With anchors, the forecast is for a model that
    only its user can train.
    """
    options = model_options(project, flags)
    if make_goal(options.get("goal")).covers_pool or options.get("anchor"):
        return None
    flags = subset(flags, ["seed", "features", "source", "llm"])
    merging, settings = _options(project, flags), settings_of(options, project.pilot)
    del merging["pool"]
    trainer, pilot = settings.trainer, pilot_for(project, merging)

    def labels_of(part: Pilot) -> pd.DataFrame:
        own = with_sources_of(part, merging)
        return merged(*pilot_and_pool(part, own), own)[1].table

    def compute() -> Score | None:
        if project.test_set.labels["item"].nunique() < MIN_ITEMS:
            return _cross_validated(pilot, labels_of, trainer, settings.seed)
        _, train, test = merge(project, flags)
        assert test is not None
        return _tested(project.everything, train.table, test, trainer)

    if trainer.learner.cache_key is None or trainer.metric.cache_key is None:
        return compute()
    model = trainer.learner.cache_key, trainer.metric.cache_key, trainer.features, settings.seed
    tables = pilot.items, pilot.labels, project.test_set.items, project.test_set.labels
    content = repr([subset(merging, _MERGING), *(own.to_numpy().tolist() for own in tables)])
    digest = joblib.hash((code_digest(), model, content, pilot.numbers))
    return remembered(f"measured {digest}", Score | None, compute)


def _options(project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings' strategy says what to buy, and only two change what is made of it."""
    options = {**with_sources_of(project.pilot, for_a_round(options_for(project, {}))), **flags}
    if "strategy" not in flags:
        options.pop("strategy", None)
        bought = [one.strategy for one in project.rounds if one.strategy not in UNPLANNED]
        if bought and bought[-1].startswith((Discard.name, Union.name)) and "method" not in options:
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


def _fit(
    trainer: Trainer, whole: Pilot, train: pd.DataFrame, task: str, further: Sequence[str] = ()
) -> Fitted | None:
    """A task's model, from the rows that `merge` wrote, if it has any."""
    train = train[train["task"] == task] if "task" in train else train
    rows = pd.Index(whole.items["item"]).get_indexer(pd.Index(train["item"]))
    picked = (train["picked"] == PICKED).to_numpy() if "picked" in train else rows < 0
    given = rows, train["label"].tolist(), train["weight"].to_numpy(), picked, further
    return trainer.fit(whole, *given) if len(rows) else None


def _tested(
    whole: Pilot, train: pd.DataFrame, test: pd.DataFrame, trainer: Trainer
) -> Score | None:
    rows, scores = pd.Index(whole.items["item"]).get_indexer(pd.Index(test["item"])), []
    for task, own in whole.items.iloc[rows].assign(label=[*test["label"]]).groupby("task"):
        if model := _fit(trainer, whole, train, str(task)):
            scores.append(model.score(whole, own.index.to_numpy(), [*own["label"]], trainer.metric))
    return Score(float(np.mean(scores)), len(rows), on_test_set=True) if scores else None


def _cross_validated(pilot: Pilot, merge: Merging, trainer: Trainer, seed: int) -> Score | None:
    """Over the random items that people labelled, as a mean over the tasks.

    Each fold's model trains on what `merge` makes of the labels outside the fold and its
    near-copies, so picked items and a language model's labels always train. Merging once would
    let a corrector carry the fold's labels to other items.
    """
    by_people = replace(pilot, labels=pilot.labels[~is_model(pilot.labels)].reset_index(drop=True))
    measures, groups = measuring_items(by_people), split_groups(pilot)
    tested = {task: np.flatnonzero(measures[task.rows]) for task in split_tasks(by_people)}
    tested = {t: own for t, own in tested.items() if len(set(groups[t.rows[own]])) >= MIN_ITEMS}
    if not tested:
        return None
    n_folds = FOLDS if trainer.learner.affordable_fits is None else FOLDS_IF_SLOW
    test_rows = np.concatenate([task.rows[own] for task, own in tested.items()])
    folds, ids = _folds(groups, test_rows, n_folds, seed), pilot.items["item"]
    # Each fold takes a merge and a fit of nearly everything, so a large project runs only some.
    n_folds = min(n_folds, math.ceil(n_folds * ENOUGH_TESTED / min(map(len, tested.values()))))
    merged, scores, n_tested = [merge(pilot.take(ids[folds != f])) for f in range(n_folds)], [], 0
    for task, own in tested.items():
        tables = [one[one["task"] == task.name] if "task" in one else one for one in merged]
        known, credit = _credit(task, seed)
        # A merge may give an answer that no person gave, and a tagger one that nobody has met.
        classes = sorted({*known, *pd.concat(tables)["label"]})
        answers, parts, items = task.kind.numbered(classes), [], list[int]()
        for fold, train in enumerate(tables):
            held_out = own[folds[task.rows[own]] == fold]
            if len(held_out) and (model := _fit(trainer, pilot, train, task.name, answers)):
                parts.append(model.predict(pilot, task.rows[held_out]))
                answers, items = model.classes, items + held_out.tolist()
        renumbered = task.kind.credit(pd.Index(classes).get_indexer(pd.Index(known)), len(classes))
        reference = Reference(credit[items] @ renumbered, answers)
        scores.append(trainer.metric.score(Predicted.joined(parts), reference))
        n_tested += len(items)
    return Score(float(np.mean(scores)), n_tested, on_test_set=False)


def _folds(groups: Ints, tested: Ints, n_folds: int, seed: int) -> Ints:
    """Each item's fold, which its near-copies share, or -1 if it always trains."""
    shuffled = np.random.default_rng(seed).permutation(np.unique(groups[tested]))
    fold_of_group = np.full(groups.max() + 1, -1)
    fold_of_group[shuffled] = np.arange(len(shuffled)) % n_folds
    return fold_of_group[groups]


def _credit(task: Task, seed: int) -> tuple[Sequence[str], Matrix]:
    """The answers, and their credit as in a trial: gold, or else what the labels merge to."""
    if task.kind.is_open:
        best, answers = best_answers(task, task_rng(seed, task, Stream.TIES))
        return answers, task.kind.credit(best, len(answers))
    return task.classes, with_gold(task.merged_shares(), settled_classes(task))
