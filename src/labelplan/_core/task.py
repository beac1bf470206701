"""A pilot's tasks as integer arrays that do not depend on row order or label spelling."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.content import named_groups
from labelplan._core.pilot import Pilot
from labelplan._kinds import UNSTATED, Classes, Kind


@dataclass(frozen=True, eq=False)
class Task:
    """The items of one task that have a label or gold, sorted by id.

    Labels are three parallel arrays, sorted by item and then by annotator name. Classes are
    numbered as they first appear in that order, so renaming one changes no code. For other kinds
    than plain classes, `classes` holds the distinct answers.
    """

    name: str
    classes: tuple[str, ...]
    annotators: tuple[str, ...]  # of the whole pilot, so that codes agree between tasks
    rows: Ints  # each item's row in `Pilot.items`
    gold: Ints  # each item's class, or NO_LABEL
    label_item: Ints
    label_annotator: Ints
    label_class: Ints
    label_position: Ints  # each label's row in `Pilot.labels`
    groups: Ints  # each item's --group in the whole pilot; without one, each item is alone
    kind: Kind = UNSTATED

    @property
    def n_items(self) -> int:
        return len(self.rows)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    def labels_per_item(self) -> Ints:
        return np.bincount(self.label_item, minlength=self.n_items)

    def counts(self) -> Ints:
        """How many labels each item has of each class, as [item, class]."""
        cells = self.label_item.astype(np.int64) * self.n_classes + self.label_class
        size = self.n_items * self.n_classes
        return np.bincount(cells, minlength=size).reshape(self.n_items, self.n_classes)

    def outcomes(self) -> Ints | None:
        """What the kind's `merge` makes of the labels."""
        return self.kind.merge(self.classes, self.label_item, self.label_class)

    def merged_shares(self) -> Floats:
        """What each item's labels merge to, as [item, class], with a tie's share split."""
        if (outcomes := self.outcomes()) is None:
            counts = self.counts()
            leads: Floats = counts == counts.max(axis=1, keepdims=True)
        else:
            leads = replace(self, label_class=outcomes).counts().astype(float)
            leads[self.labels_per_item() == 0] = 1
        shares: Floats = leads / leads.sum(axis=1, keepdims=True)
        return shares

    def disputed(self) -> Bools:
        """Whether each item's labels differ at all."""
        differs = self.label_class != self.any_label()[self.label_item]
        return np.bincount(self.label_item[differs], minlength=self.n_items) > 0

    def any_label(self) -> Ints:
        """One of each item's labels, or NO_LABEL."""
        found = np.full(self.n_items, NO_LABEL)
        found[self.label_item] = self.label_class
        return found

    def by_question(self) -> list["Task"]:
        """A task of no or yes for each of the kind's questions, if it has any."""
        if (parts := self.kind.parts(self.classes)) is None:
            return []
        plain = replace(self, classes=parts.classes, kind=UNSTATED)
        gold = parts.said(np.arange(self.n_items), self.gold)
        each = zip(gold, parts.said(self.label_item, self.label_class), strict=True)
        return [replace(plain, gold=own, label_class=said) for own, said in each]


def split_tasks(pilot: Pilot) -> list[Task]:
    """The pilot's tasks, sorted by name."""
    items, labels = pilot.items, pilot.labels
    label_row = pd.Index(items["item"]).get_indexer(pd.Index(labels["item"]))
    used = (items["gold"] != "").to_numpy(copy=True)
    used[label_row] = True
    ordered = items.loc[used, ["task", "item"]].sort_values(["task", "item"])
    rows = ordered.index.to_numpy()
    rank = np.zeros(len(items), dtype=np.int64)
    rank[rows] = np.arange(len(rows))

    annotator, annotator_names = pd.factorize(labels["annotator"], sort=True)
    positions = np.lexsort((annotator, rank[label_row]))
    label_rank = rank[label_row][positions]
    answers, gold = labels["label"].to_numpy(object), items["gold"].to_numpy(object)
    annotators, groups = tuple(annotator_names), named_groups(items.iloc[rows])

    tasks, start = [], 0
    for name, size in ordered.groupby("task", sort=False).size().items():
        first, last = np.searchsorted(label_rank, [start, start + size])
        own, own_rows = positions[first:last], rows[start : start + size]
        has_gold = gold[own_rows] != ""
        codes, classes = pd.factorize(np.concatenate([answers[own], gold[own_rows][has_gold]]))
        gold_codes = np.full(size, NO_LABEL)
        gold_codes[has_gold] = codes[len(own) :]
        tasks.append(
            Task(
                name=str(name),
                classes=tuple(classes),
                annotators=annotators,
                rows=own_rows,
                gold=gold_codes,
                label_item=label_rank[first:last] - start,
                label_annotator=annotator[own],
                label_class=codes[: len(own)],
                label_position=own,
                groups=groups[start : start + size],
                kind=pilot.kind,
            )
        )
        start += size
    if isinstance(pilot.kind, Classes):
        return tasks
    return [_with_further_answers(task, pilot, len(tasks) == 1) for task in tasks]


def _with_further_answers(task: Task, pilot: Pilot, is_alone: bool) -> Task:
    """A merge or a model may give an answer that no person gave."""
    by_models = pilot.model_labels
    if not is_alone:
        by_models = by_models[by_models["item"].isin(pilot.items["item"].iloc[task.rows])]
    merges = task.kind.unseen_merges(task.classes, task.label_item, task.label_class)
    further = {*merges, *by_models["label"].unique()} - set(task.classes)
    return replace(task, classes=(*task.classes, *sorted(further)))
