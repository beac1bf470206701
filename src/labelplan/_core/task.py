"""A pilot's tasks as integer arrays that do not depend on row order or label spelling."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._core.arrays import NO_LABEL, Ints
from labelplan._core.pilot import Pilot


@dataclass(frozen=True, eq=False)
class Task:
    """The items of one task that have a label or gold, sorted by id.

    Labels are three parallel arrays, sorted by item and then by annotator name. Classes are
    numbered as they first appear in that order, so renaming one changes no code.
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
    annotators = tuple(annotator_names)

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
            )
        )
        start += size
    return tasks
