"""A strategy's and a pick's requests, given the user's own labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelplan._core.arrays import Ints
from labelplan._core.pilot import Pilot
from labelplan._core.sources import ADJUDICATOR
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, text_groups
from labelplan._jobs.candidates import as_pilot, item_table
from labelplan._replay.settings import Settings
from labelplan._replay.streams import Stream, task_rng
from labelplan._state import State, real_state
from labelplan._state.svm_model import svm_of
from labelplan._strategies import Strategy


@dataclass(frozen=True, eq=False)
class OpenTask:
    """A task's labelled items and then those on offer, numbered alike in `items` and `state`."""

    items: pd.DataFrame  # as `item_table` gives them
    n_labelled: int
    state: State
    rng: np.random.Generator


def open_tasks(
    pilot: Pilot,
    offered: pd.DataFrame,
    exhausted: Mapping[int, set[str]],
    features: str | None,
    settings: Settings,
) -> dict[str, OpenTask]:
    """`exhausted` holds for each source the ids of the items that it cannot be asked about."""
    known = {task.name: task for task in split_tasks(pilot)}
    on_offer = {str(name): own for name, own in offered.groupby("task", sort=False)}
    table, groups = item_table(pilot), text_groups(pilot) if features else None
    tasks = {}
    for name in sorted(known.keys() | on_offer.keys()):
        task = known.get(name) or _unlabelled_task(name)
        parts = [table.iloc[task.rows], on_offer.get(name, offered[:0])]
        items = pd.concat([part for part in parts if len(part)], ignore_index=True)
        rng = task_rng(settings.seed, task, Stream.PICKS)
        lots, ids = rng.random(len(task.label_item)), items["item"]
        state = replace(
            real_state(pilot, task, lots, settings.sources, ids[task.n_items :].tolist()),
            exhausted={source: np.flatnonzero(ids.isin(own)) for source, own in exhausted.items()},
        )
        if features and groups is not None and task.n_items:
            matrix = build_features(features, as_pilot(items, pilot), [np.arange(len(items))])[0]
            apart = groups.max() + 1 + np.arange(len(items) - task.n_items)
            state = replace(
                state, model=svm_of(matrix, np.append(groups[task.rows], apart), settings.svm, rng)
            )
        tasks[name] = OpenTask(items, task.n_items, state, rng)
    return tasks


def requested_rows(
    tasks: Sequence[OpenTask], new_items: Sequence[Ints], strategy: Strategy, setting: float
) -> pd.DataFrame:
    """A row for each answer, with its `source` and `step`, the most wanted first."""
    tables = []
    for task, new in zip(tasks, new_items, strict=True):
        for request in strategy.request(replace(task.state, setting=setting), new):
            items = np.asarray(request.items, int)
            items = items[task.state.can_ask(request.source)[items]]
            follow_up = "adjudicate" if request.source == ADJUDICATOR else "recheck"
            rows = task.items.iloc[items].assign(
                source=request.source,
                step=np.where((items < task.n_labelled) | request.selected, follow_up, "new"),
                selected=request.selected,
            )
            tables.append(rows.assign(turn=pd.factorize(items)[0]))
    if not tables:
        tables = [tasks[0].items[:0].assign(source=0, step="", selected=False, turn=0)]
    table = pd.concat([own for own in tables if len(own)] or tables[:1], ignore_index=True)
    # Tasks take turns, so that cutting the list short is fair to each.
    table = table.assign(new=table["step"] == "new", first=pd.factorize(table["item"])[0])
    order = ["new", "selected", "turn", "first"]
    ordered: pd.DataFrame = table.sort_values(order, kind="stable").drop(columns=order)
    return ordered.reset_index(drop=True)


def _unlabelled_task(name: str) -> Task:
    none = np.empty(0, np.int64)
    return Task(name, ("",), (), none, none, none, none, none, none)
