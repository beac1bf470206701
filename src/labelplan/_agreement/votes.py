"""Every label of a pilot in flat arrays, with classes numbered across tasks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints, Matrix
from labelplan._core.gold_sample import is_selective, strata, stratum_weights
from labelplan._core.pilot import Pilot
from labelplan._core.task import Task, split_tasks
from labelplan._kinds import UNSTATED, Kind, Ordinal


@dataclass(frozen=True, eq=False)
class Votes:
    """`Task`s end to end. A class belongs to one task, however it is spelt."""

    tasks: list[Task]
    annotators: tuple[str, ...]
    classes: tuple[str, ...]
    class_task: Ints
    item_task: Ints
    rows: Ints  # each item's row in `Pilot.items`
    gold: Ints
    label_item: Ints
    label_annotator: Ints
    label_class: Ints

    @classmethod
    def of(cls, pilot: Pilot) -> Self:
        return cls.of_tasks(split_tasks(pilot))

    @classmethod
    def of_tasks(cls, tasks: list[Task]) -> Self:
        first_item = np.cumsum([0] + [task.n_items for task in tasks])
        first_class = np.cumsum([0] + [task.n_classes for task in tasks])
        numbered = list(enumerate(tasks))
        return cls(
            tasks=tasks,
            annotators=tasks[0].annotators if tasks else (),
            classes=tuple(name for task in tasks for name in task.classes),
            class_task=np.repeat(np.arange(len(tasks)), np.diff(first_class)),
            item_task=np.repeat(np.arange(len(tasks)), np.diff(first_item)),
            rows=_join(task.rows for task in tasks),
            gold=_join(t.gold + first_class[n] * (t.gold != NO_LABEL) for n, t in numbered),
            label_item=_join(task.label_item + first_item[n] for n, task in numbered),
            label_annotator=_join(task.label_annotator for task in tasks),
            label_class=_join(task.label_class + first_class[n] for n, task in numbered),
        )

    @property
    def kind(self) -> Kind:
        return self.tasks[0].kind if self.tasks else UNSTATED

    @cached_property
    def places(self) -> Floats | None:
        """Where each class stands on its scale, if they are ratings."""
        if not isinstance(kind := self.kind, Ordinal):
            return None
        return np.concatenate([kind.places(task.classes) for task in self.tasks])

    def keep_labels(self, kept: Bools) -> Self:
        return replace(
            self,
            label_item=self.label_item[kept],
            label_annotator=self.label_annotator[kept],
            label_class=self.label_class[kept],
        )

    @cached_property
    def size(self) -> Ints:
        """Each item's number of labels."""
        return np.bincount(self.label_item, minlength=len(self.rows))

    @cached_property
    def has_peers(self) -> Bools:
        """Whether each label shares its item with another."""
        return self.size[self.label_item] >= 2

    @cached_property
    def support(self) -> Ints:
        """For each label, how many on its item have its class, itself included."""
        cells = self.label_item * len(self.classes) + self.label_class
        _, cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
        return counts[cell]

    @cached_property
    def dissent(self) -> Floats:
        """For each label, the share of the others on its item that differ from it."""
        size = self.size[self.label_item]
        return np.asarray((size - self.support) / np.maximum(size - 1, 1))

    @cached_property
    def has_gold(self) -> Bools:
        """Whether each label's item has gold."""
        return np.not_equal(self.gold[self.label_item], NO_LABEL)

    @cached_property
    def equals_gold(self) -> Bools:
        return np.equal(self.gold[self.label_item], self.label_class)

    @cached_property
    def is_near_gold(self) -> Bools:
        """The same, with a rating's near miss counted in."""
        if self.places is None or not isinstance(self.kind, Ordinal):
            return self.equals_gold
        gaps = self.places[self.gold[self.label_item]] - self.places[self.label_class]
        return self.has_gold & self.kind.tolerates(gaps)

    @cached_property
    def stratum(self) -> Ints:
        """For each label, how far the labels on its item agree."""
        return strata(self.size[self.label_item], self.best_on_item(self.support))

    @cached_property
    def first_on_item(self) -> Bools:
        return np.not_equal(np.diff(self.label_item, prepend=-1), 0)

    @cached_property
    def gold_is_selective(self) -> bool:
        first = self.first_on_item
        task = self.item_task[self.label_item[first]]
        return is_selective(task, self.stratum[first], self.has_gold[first])

    def label_weights(self, group: Ints) -> Floats:
        """Each label's weight in its group's agreement with gold, 0 where gold cannot tell."""
        if not self.gold_is_selective:
            return self.has_gold.astype(float)
        return stratum_weights(group, self.stratum, self.has_gold)

    def item_weights(self, by_task: bool = False) -> Floats:
        """The same for each item, in the whole pilot or in its task."""
        first, weights = self.first_on_item, np.zeros(len(self.rows))
        items, has_gold = self.label_item[first], self.has_gold[first]
        weights[items] = (
            stratum_weights(self.item_task[items] * by_task, self.stratum[first], has_gold)
            if self.gold_is_selective
            else has_gold
        )
        return weights

    @cached_property
    def leads(self) -> Bools:
        """Whether each label's class has the most labels on its item, alone or tied."""
        return np.equal(self.support, self.best_on_item(self.support))

    @cached_property
    def open_ties(self) -> Bools:
        """Whether each item has several leading classes, and no gold to settle it."""
        if self.tasks and self.tasks[0].outcomes() is not None:
            tied = np.concatenate([task.merged_shares().max(axis=1) < 1 for task in self.tasks])
            return np.asarray(tied & (self.gold == NO_LABEL))
        return self.by_item((self.leads & ~self.has_gold) / self.support).round() > 1

    def best_on_item(self, scores: Floats | Ints) -> Floats:
        """For each label, the highest score among its item's labels."""
        best = np.full(len(self.rows), -np.inf)
        np.maximum.at(best, self.label_item, scores.astype(float))
        return best[self.label_item]

    def counts(self) -> Matrix:
        """How many labels each item has of each class, as a sparse [item, class]."""
        from scipy import sparse

        cells = (self.label_item, self.label_class)
        shape = (len(self.rows), len(self.classes))
        return sparse.csc_array((np.ones(len(self.label_item)), cells), shape=shape)

    def by_item(self, per_label: Floats | Ints | Bools) -> Floats:
        return sum_by(self.label_item, per_label, len(self.rows))

    def by_class(self, per_label: Floats | Ints | Bools) -> Floats:
        return sum_by(self.label_class, per_label, len(self.classes))

    def by_annotator(self, per_label: Floats | Ints | Bools) -> Floats:
        return sum_by(self.label_annotator, per_label, len(self.annotators))

    def items_by_task(self, per_item: Floats | Ints | Bools) -> Floats:
        return sum_by(self.item_task, per_item, len(self.tasks))

    def classes_by_task(self, per_class: Floats | Ints | Bools) -> Floats:
        return sum_by(self.class_task, per_class, len(self.tasks))

    def class_shares(self, per_label: Floats | Ints | Bools) -> Floats:
        """Each class's share of its task's labels under these weights, 0 where there are none."""
        totals = self.by_class(per_label)
        return np.nan_to_num(ratio(totals, self.classes_by_task(totals)[self.class_task]))


def sum_by(group: Ints, values: Floats | Ints | Bools, groups: int) -> Floats:
    return np.bincount(group, weights=values, minlength=groups).astype(float)


def ratio(above: Floats | Ints, below: Floats | Ints) -> Floats:
    """The quotient, NaN where the divisor is zero."""
    return above / np.where(below > 0, below, np.nan)


def defined(value: float | np.floating) -> float | None:
    return None if np.isnan(value) else float(value)


def _join(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, dtype=np.int64), *parts])
