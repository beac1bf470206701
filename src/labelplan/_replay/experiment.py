"""A pilot made ready for trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labelplan._annotators import (
    ErrorModel,
    Simulation,
    fit_with_chances,
    relabelled,
    settled_classes,
)
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints, Matrix
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import measured_tasks, measuring_items
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, choose_features, split_groups, text_groups
from labelplan._kinds import Classes, check_is_forecast
from labelplan._learners import Learner, Rows, Svm, for_kind, out_of_fold
from labelplan._learners.finetuning import FineTune
from labelplan._metrics import Accuracy
from labelplan._replay.encoders import check_pilot
from labelplan._replay.rare_class import Labelled, rare_class_warnings
from labelplan._replay.selection import (
    SourceData,
    select_items,
    select_strategies,
    source_data,
    with_adjudicator,
)
from labelplan._replay.settings import Settings, Stream, task_rng
from labelplan._state import has_features
from labelplan._strategies import Strategy, most_labels
from labelplan._strategies.picks import Random, check_pick
from labelplan._training import RAW_TEXT, reads_texts


@dataclass(frozen=True, eq=False)
class TaskData:
    """All that the trials of one task need. Arrays have a row for each item."""

    task: Task
    annotators: ErrorModel
    n_labels: Ints
    settled: Ints  # gold, or NO_LABEL
    credit: Floats  # [item, class] gold, or else the majority with a tie's credit split
    chances: Floats  # [item, class] of being the true class
    copies: Ints  # near-copies share a number, counted from 0
    groups: Ints  # the same for all that stay on one side of a split
    measures: Bools  # whether the item is part of the random sample
    inputs: Any  # for the learner
    svm_inputs: Rows | None  # for the model that strategies and picks consult
    by_source: SourceData | None = None  # where they are named
    likeness: Floats | None = None  # [label, true class] where a wrong label can be nearly right

    def right(self, items: Ints, labels: Ints) -> Floats:
        """How far each item's label is right, as expected over its true class."""
        if self.likeness is None:
            return self.chances[items, labels]
        expected: Floats = (self.chances[items] * self.likeness[labels]).sum(axis=1)
        return expected

    @property
    def labelled(self) -> Labelled:
        return Labelled(self.task.classes, self.credit, self.measures)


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
    check_is_forecast(pilot.kind, "A plan or a replay")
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
    svm_inputs = [Svm().prepare(matrix) for matrix in matrices]
    if settings.simulation:
        depth = max(2, *(most_labels(strategy) for strategy in strategies))
        votes = [
            _simulated_votes(settings.simulation, task, x, depth, settings.seed)
            for task, x in zip(tasks, svm_inputs, strict=True)
        ]
        pilot = whole_pilot = relabelled(pilot, tasks, votes)
        tasks = split_tasks(pilot)
    if reads_texts(learner, named):
        texts = pilot.items["text"].to_numpy(object)
        matrices = [texts[task.rows] for task in tasks]
    inputs = [_inputs(learner, matrix, x) for matrix, x in zip(matrices, svm_inputs, strict=True)]
    data = _tasks_data(pilot, settings, tasks, svm_inputs, inputs, by_source)
    if not isinstance(pilot.kind, Classes) and not isinstance(settings.metric, Accuracy):
        data = [replace(own, likeness=_likeness(own.task)) for own in data]
    if settings.metric.positive is None:  # one rating alone is learned as a class
        learner = for_kind(learner, pilot.kind, [task.classes for task in tasks])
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
    if not pilot.kind.is_forecast:
        return None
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
    features = features_for(pilot, settings, strategy)
    rows = [task.rows for task in tasks]
    inputs: list[Rows | None] = [None] * len(tasks)
    if features:
        inputs = [Svm().prepare(matrix) for matrix in build_features(features, pilot, rows)]
    data = _tasks_data(
        pilot, settings, tasks, inputs, [None] * len(tasks), _sources(pilot, tasks, settings)
    )
    return Experiment(pilot, pilot, settings, features or "", Svm(), [strategy], data, ())


def features_for(pilot: Pilot, settings: Settings, strategy: Strategy) -> str | None:
    """The features that the strategy and the pick consult, if they do and the pilot has any."""
    wanted = strategy.uses_features or not isinstance(settings.pick, Random)
    if not wanted or not has_features(pilot):
        return None
    check_is_forecast(pilot.kind, "A pick, or a strategy that ranks items,")
    named = settings.features_in_use
    return choose_features("auto" if named == RAW_TEXT else named, pilot)


def _likeness(task: Task) -> Floats:
    """The kind's distances, on accuracy's scale: 1 if right, and 1 / classes for a blind guess."""
    counts = task.counts().sum(axis=0) + 1 / task.n_classes
    distances, shares = task.kind.distances(task.classes, counts), counts / counts.sum()
    by_chance = max(float(shares @ distances @ shares), 1e-9)
    return 1 - (1 - 1 / task.n_classes) * distances / by_chance


def _sources(pilot: Pilot, tasks: Sequence[Task], settings: Settings) -> list[SourceData | None]:
    sources = settings.sources
    return [source_data(pilot, task, sources) if sources.further else None for task in tasks]


def _inputs(learner: Learner, matrix: Matrix, svm_inputs: Rows) -> Any:
    return svm_inputs if isinstance(learner, Svm) else learner.prepare(matrix)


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
    svm_inputs: Sequence[Rows | None],
    inputs: Sequence[Any],
    by_source: Sequence[SourceData | None],
) -> list[TaskData]:
    copies = text_groups(pilot) if settings.copies_apart else np.arange(len(pilot.items))
    likes = np.column_stack([copies, split_groups(pilot, settings.copies_apart)])
    measures = measuring_items(pilot)
    parts = zip(tasks, measured_tasks(pilot, tasks), svm_inputs, inputs, by_source, strict=True)
    return [
        _task_data(task, measured, likes[task.rows], measures[task.rows], x, own, answers)
        for task, measured, x, own, answers in parts
    ]


def _task_data(
    task: Task,
    measured: Task,
    likes: Ints,
    measures: Bools,
    svm_inputs: Rows | None,
    inputs: Any,
    by_source: SourceData | None,
) -> TaskData:
    counts, settled = task.counts(), settled_classes(task)
    annotators, chances = fit_with_chances(task, measured)
    known, has_gold = settled[:, None] != NO_LABEL, task.gold[:, None] != NO_LABEL
    is_gold = settled[:, None] == np.arange(task.n_classes)
    leads = np.where(known, is_gold, task.merged_shares())
    if by_source:  # two sources that differ do not tie if one is the better
        chances = by_source.chances()
        likeliest = chances >= chances.max(axis=1, keepdims=True) - 1e-9
        # Where people agree, a rare class's low prior must not overrule them.
        differ = np.count_nonzero(counts, axis=1)[:, None] > 1
        leads = np.where(differ & ~known, likeliest, leads)
    return TaskData(
        task=task,
        annotators=annotators,
        n_labels=counts.sum(axis=1),
        settled=settled,
        credit=(leads / leads.sum(axis=1, keepdims=True)).astype(np.float32),
        chances=np.where(has_gold, is_gold, chances).astype(np.float32),
        copies=pd.factorize(likes[:, 0])[0],
        groups=pd.factorize(likes[:, 1])[0],
        measures=measures,
        inputs=inputs,
        svm_inputs=svm_inputs,
        by_source=by_source,
    )
