"""All that the trials of one task need: its items, and what is believed of their right answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelplan._annotators import (
    ErrorModel,
    draw_classes,
    fit_with_chances,
    settled_classes,
    with_gold,
)
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints, Matrix
from labelplan._core.task import Task
from labelplan._kinds import Classes
from labelplan._kinds.spans import matches
from labelplan._metrics import Accuracy
from labelplan._replay.rare_class import Labelled
from labelplan._replay.selection import SourceData
from labelplan._replay.settings import Settings, Stream, task_rng
from labelplan._state import Answers, State


@dataclass(frozen=True, eq=False, kw_only=True)
class TaskData:
    """Arrays have a row for each item. `ClosedData` and `OpenData` define the methods."""

    task: Task
    n_labels: Ints
    settled: Ints  # gold, or NO_LABEL
    credit: Matrix  # [item, class] gold, or else the majority with a tie's credit split
    copies: Ints  # near-copies share a number, counted from 0
    groups: Ints  # the same for all that stay on one side of a split
    measures: Bools  # whether the item is part of the random sample
    inputs: Any  # for the learner
    svm_inputs: Any  # for the model that strategies and picks consult, or None
    by_source: SourceData | None = None  # where they are named
    sizes: Floats | None = None  # as `Settings.sizes` gives them

    @property
    def labelled(self) -> Labelled:
        return Labelled(self.task.classes, self.credit, self.measures)

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """For one trial, the pilot's own best label for each item, and its true class."""
        raise NotImplementedError

    def complete(
        self, votes: Ints, truth: Ints, rng: np.random.Generator, source: int | None = None
    ) -> Ints:
        """`votes[item, turn]` of a source or of all people, with every NO_LABEL filled in."""
        raise NotImplementedError

    def right(self, items: Ints, labels: Ints, answers: Sequence[str]) -> Floats:
        """How far each item's label is right. Labels number the `answers`."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class ClosedData(TaskData):
    """Each answer has a chance of being true, and missing labels come from the annotator model."""

    annotators: ErrorModel
    chances: Floats  # [item, class] of being the true class
    likeness: Floats | None = None  # [label, true class] where a wrong label can be nearly right

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        return draw_classes(self.credit, rng), draw_classes(self.chances, rng)

    def complete(
        self, votes: Ints, truth: Ints, rng: np.random.Generator, source: int | None = None
    ) -> Ints:
        if source is None or self.by_source is None:
            return self.annotators.complete(votes, truth, rng)
        return self.by_source.record(source).complete(votes, truth, rng)

    def right(self, items: Ints, labels: Ints, answers: Sequence[str] = ()) -> Floats:
        if self.likeness is None:
            return self.chances[items, labels]
        expected: Floats = (self.chances[items] * self.likeness[labels]).sum(axis=1)
        return expected


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenData(TaskData):
    """Spans. One answer stands for the truth, and no annotator is simulated.

    A label that the pilot lacks repeats the item's first, and so adds nothing to what is learnt.
    `rates_in` scales what the real ones show up to all the items.
    """

    best: Ints  # gold, or else a vote

    def draw(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        return self.best, self.best

    def complete(
        self, votes: Ints, truth: Ints, rng: np.random.Generator, source: int | None = None
    ) -> Ints:
        anyone = np.where(self.n_labels > 0, self.task.any_label(), truth)
        first = np.where(votes[:, 0] == NO_LABEL, anyone, votes[:, 0])
        return np.where(votes == NO_LABEL, first[:, None], votes)

    def right(self, items: Ints, labels: Ints, answers: Sequence[str]) -> Floats:
        """Scaled so that the mean over the items that have a label is their exact span F1."""
        found, wanted = (
            map(answers.__getitem__, own.tolist()) for own in (labels, self.best[items])
        )
        matched, marked = matches(found, wanted)
        usual = marked[labels != NO_LABEL].sum() / max(np.count_nonzero(labels != NO_LABEL), 1)
        right: Floats = 1 - (marked - matched) / max(usual, 1e-9)
        return right


def task_data(task: Task, measured: Task, settings: Settings, **shared: Any) -> TaskData:
    """`measured` has only the random labels, and `shared` the fields that rest on no label."""
    shared |= {"n_labels": task.labels_per_item(), "settled": settled_classes(task)}
    if task.kind.is_open:
        best, answers = best_answers(task, task_rng(settings.seed, task, Stream.TIES))
        task, credit = replace(task, classes=answers), task.kind.credit(best, len(answers))
        return OpenData(task=task, credit=credit, best=best, **shared)
    counts, settled = task.counts(), shared["settled"]
    annotators, chances = fit_with_chances(task, measured)
    known, leads = settled[:, None] != NO_LABEL, with_gold(task.merged_shares(), settled)
    if by_source := shared["by_source"]:  # two sources that differ do not tie if one is the better
        chances = by_source.chances()
        likeliest = chances >= chances.max(axis=1, keepdims=True) - 1e-9
        # Where people agree, a rare class's low prior must not overrule them.
        differ = np.count_nonzero(counts, axis=1)[:, None] > 1
        leads = np.where(differ & ~known, likeliest, leads)
    is_plain = isinstance(task.kind, Classes) or isinstance(settings.metric, Accuracy)
    return ClosedData(
        task=task,
        credit=(leads / leads.sum(axis=1, keepdims=True)).astype(np.float32),
        annotators=annotators,
        chances=with_gold(chances, task.gold).astype(np.float32),
        likeness=None if is_plain else _likeness(task),
        **shared,
    )


def best_answers(task: Task, rng: np.random.Generator) -> tuple[Ints, tuple[str, ...]]:
    """Each item's gold or else its vote, with ties settled by lot, and the answers so numbered."""
    given = Answers.one_each(task.label_item, task.label_class)
    given = given._replace(tie_break=rng.random(len(given.item)))
    state = State(task.n_items, task.kind.numbered(task.classes), given, kind=task.kind)
    return np.where(task.gold == NO_LABEL, state.consensus, task.gold), tuple(state.classes)


def _likeness(task: Task) -> Floats:
    """The kind's distances, on accuracy's scale: 1 if right, and 1 / classes for a blind guess."""
    counts = task.counts().sum(axis=0) + 1 / task.n_classes
    distances, shares = task.kind.distances(task.classes, counts), counts / counts.sum()
    by_chance = max(float(shares @ distances @ shares), 1e-9)
    return 1 - (1 - 1 / task.n_classes) * distances / by_chance
