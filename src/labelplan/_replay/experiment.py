"""A pilot made ready for trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labelplan._annotators import (
    Simulation,
    relabelled,
)
from labelplan._core.arrays import Ints
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import measured_tasks, measuring_items
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, choose_features, split_groups, text_groups
from labelplan._learners import Learner, Rows, Svm, for_kind, out_of_fold
from labelplan._learners.finetuning import FineTune
from labelplan._replay.encoders import check_pilot
from labelplan._replay.rare_class import rare_class_warnings
from labelplan._replay.selection import (
    SourceData,
    lacks_for,
    select_items,
    select_strategies,
    source_data,
    with_adjudicator,
)
from labelplan._replay.settings import Settings, Stream, task_rng
from labelplan._replay.task_data import TaskData, task_data
from labelplan._state import has_features
from labelplan._state.svm_model import svm_inputs
from labelplan._strategies import Strategy, most_labels
from labelplan._strategies.picks import Random, check_pick
from labelplan._training import RAW_TEXT, reads_texts


@dataclass(frozen=True, eq=False)
class Experiment:
    pilot: Pilot  # as replayed: selected, and with any simulated labels
    whole_pilot: Pilot  # as read, or as simulated
    settings: Settings
    features: str
    learner: Learner
    strategies: Sequence[Strategy]
    tasks: Sequence[TaskData]
    warnings: tuple[str, ...]


def prepare(pilot: Pilot, settings: Settings) -> Experiment:
    learner = settings.trainer.learner
    check_pilot(learner, pilot, settings)
    named = settings.features_in_use
    raw = reads_texts(learner, named) and not isinstance(learner, FineTune)
    features = choose_features("tfidf" if raw else named, pilot)
    whole_pilot, settings = pilot, with_adjudicator(pilot, settings)
    pilot, item_warnings = select_items(pilot, settings)
    tasks = split_tasks(pilot)
    if all(task.n_classes < 2 for task in tasks):
        raise InputError(
            f'Every label is of one class ("{tasks[0].classes[0]}"), so a model has nothing to '
            "learn. Check --label, or label items of the other classes."
        )
    classes = [name for task in tasks for own in task.classes for name in task.kind.named_in(own)]
    settings.metric.check(classes)
    check_pick(settings.pick, classes)
    by_source = _sources(pilot, tasks, settings)
    strategies, strategy_warnings = select_strategies(tasks, [*filter(None, by_source)], settings)
    matrices = build_features(features, pilot, [task.rows for task in tasks])
    for_svm = list(map(svm_inputs, matrices))
    if settings.simulation:
        depth = max(2, *(most_labels(strategy) for strategy in strategies))
        votes = [
            _simulated_votes(settings.simulation, task, x, depth, settings.seed)
            for task, x in zip(tasks, for_svm, strict=True)
        ]
        pilot = whole_pilot = relabelled(pilot, tasks, votes)
        tasks = split_tasks(pilot)
    if reads_texts(learner, named):
        texts = pilot.items["text"].to_numpy(object)
        matrices = [texts[task.rows] for task in tasks]
    is_svm = isinstance(learner, Svm)
    learner = for_kind(learner, pilot.kind, [task.classes for task in tasks], settings.metric)
    inputs = for_svm if is_svm else list(map(learner.prepare, matrices))
    data = _tasks_data(pilot, settings, tasks, for_svm, inputs, by_source)
    rare_warnings = rare_class_warnings([own.labelled for own in data], settings)
    return Experiment(
        pilot=pilot,
        whole_pilot=whole_pilot,
        settings=settings,
        features=RAW_TEXT if raw else features,
        learner=learner,
        strategies=strategies,
        tasks=data,
        warnings=rare_warnings + item_warnings + strategy_warnings,
    )


def prepare_to_count(pilot: Pilot, settings: Settings, strategy: Strategy) -> Experiment | None:
    """An experiment that only counts the strategy's answers, or None if the pilot is too small.

    It needs no learner, and features only if they can change the counts.
    """
    if settings.simulation:
        return prepare(pilot, replace(settings, strategies=[strategy]))
    settings = with_adjudicator(pilot, settings)
    try:
        pilot, _ = select_items(pilot, settings)
    except InputError:
        if settings.sources.further:  # nothing can be assumed of a source
            raise
        return None
    tasks = split_tasks(pilot)
    by_source, features = _sources(pilot, tasks, settings), features_for(pilot, settings, strategy)
    if lacks_for(strategy, tasks, [*filter(None, by_source)], settings):
        return None
    inputs = nothing = [None] * len(tasks)
    if features:
        inputs = list(map(svm_inputs, build_features(features, pilot, [t.rows for t in tasks])))
    data = _tasks_data(pilot, settings, tasks, inputs, nothing, by_source)
    return Experiment(pilot, pilot, settings, features or "", Svm(), [strategy], data, ())


def features_for(pilot: Pilot, settings: Settings, strategy: Strategy) -> str | None:
    """The features that the strategy and the pick consult, if they do and the pilot has any."""
    wanted = strategy.uses_features or not isinstance(settings.pick, Random)
    if not wanted or not has_features(pilot):
        return None
    named = settings.features_in_use
    return choose_features("auto" if named == RAW_TEXT else named, pilot)


def _sources(pilot: Pilot, tasks: Sequence[Task], settings: Settings) -> list[SourceData | None]:
    sources = settings.sources
    return [source_data(pilot, task, sources) if sources.further else None for task in tasks]


def _simulated_votes(simulation: Simulation, task: Task, x: Rows, depth: int, seed: int) -> Ints:
    rng, beliefs = task_rng(seed, task, Stream.SIMULATION), None
    if simulation.hard:
        rows = np.arange(task.n_items)
        beliefs = out_of_fold(x, rows, task.gold, rng.permutation(rows), task.n_classes)
    return simulation.votes(task, beliefs, depth, rng)


def _tasks_data(
    pilot: Pilot,
    settings: Settings,
    tasks: Sequence[Task],
    for_svm: Sequence[Any],
    inputs: Sequence[Any],
    by_source: Sequence[SourceData | None],
) -> list[TaskData]:
    copies = text_groups(pilot) if settings.copies_apart else np.arange(len(pilot.items))
    groups, measures = split_groups(pilot, settings.copies_apart), measuring_items(pilot)
    sizes = settings.sizes(pilot.items["text"])
    each = zip(tasks, measured_tasks(pilot, tasks), for_svm, inputs, by_source, strict=True)
    return [
        task_data(
            task,
            measured,
            settings,
            copies=pd.factorize(copies[task.rows])[0],
            groups=pd.factorize(groups[task.rows])[0],
            measures=measures[task.rows],
            inputs=own,
            svm_inputs=x,
            by_source=answers,
            sizes=None if sizes is None else sizes[task.rows],
        )
        for task, measured, x, own, answers in each
    ]
