"""What the pilot's own items still need: verdicts on disputes, and second opinions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._annotators import Votes, doubt, draw_classes
from labelplan._core.arrays import NO_LABEL, Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, text_groups
from labelplan._learners import Svm, out_of_fold
from labelplan._replay.selection import MIN_OVERLAP
from labelplan._replay.streams import task_rng

SHUFFLES = 3  # of the folds, whose beliefs are averaged


@dataclass(frozen=True, eq=False)
class Review:
    # For each labelled item without gold, by its row in the pilot, the most doubted first:
    # `labels`, `lead` (of its commonest class over the next, in votes) and `doubt`.
    items: pd.DataFrame
    disputes: float | None  # how often two labels differ, if enough items have two


def review(pilot: Pilot, features: str | None, seed: int) -> Review:
    """With `features`, a model's beliefs join the votes in ranking the items."""
    tasks = [task for task in split_tasks(pilot) if len(task.label_item)]
    if not tasks:
        return Review(pd.DataFrame({"labels": [], "lead": [], "doubt": []}), None)
    rows = [task.rows for task in tasks]
    matrices = build_features(features, pilot, rows) if features else [None] * len(tasks)
    groups = text_groups(pilot)
    tables = [_standing(t, m, groups[t.rows], seed) for t, m in zip(tasks, matrices, strict=True)]
    table = pd.concat(tables)
    twice = table.loc[table["labels"] > 1, "differ"]
    table = table[table["open"]].sort_values(["doubt", "luck"], ascending=False)
    disputes = float(twice.mean()) if len(twice) >= MIN_OVERLAP else None
    return Review(table[["labels", "lead", "doubt"]], disputes)


def _standing(task: Task, matrix: Matrix | None, groups: Ints, seed: int) -> pd.DataFrame:
    rng, counts, n = task_rng(seed, task), task.counts(), task.labels_per_item()
    leading = draw_classes(1.0 * (counts == counts.max(axis=1, keepdims=True)), rng)
    current = np.where(task.gold == NO_LABEL, leading, task.gold)
    if matrix is None:
        beliefs = np.tile(np.bincount(current, minlength=task.n_classes) / len(n), (len(n), 1))
    else:
        x, rows, group = Svm().prepare(matrix), np.arange(len(n)), pd.factorize(groups)[0]
        folds = (rng.permutation(len(n))[group] for _ in range(SHUFFLES))
        beliefs = np.mean([out_of_fold(x, rows, current, f, task.n_classes) for f in folds], axis=0)
    top = np.sort(np.pad(counts, ((0, 0), (1, 0))), axis=1)
    votes = Votes(task.label_item, task.label_annotator, task.label_class)
    columns = {
        "labels": n,
        "lead": top[:, -1] - top[:, -2],
        "differ": 1 - (counts * (counts - 1)).sum(axis=1) / np.maximum(n * (n - 1), 1),
        "doubt": doubt(beliefs, votes, current),
        "luck": rng.random(len(n)),
        "open": task.gold == NO_LABEL,
    }
    return pd.DataFrame(columns, index=task.rows)
