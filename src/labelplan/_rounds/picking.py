"""Which items a round holds: a strategy's and a pick's requests, given the user's own labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats, Ints
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot, classes_in_use, stacked
from labelplan._core.sampling import RANDOM, picked_items, places, reached_by_task
from labelplan._core.sources import ADJUDICATOR
from labelplan._core.task import Task, split_tasks
from labelplan._features import build_features, near_copy_groups, split_groups
from labelplan._forecast.allocation import Allocation
from labelplan._jobs.job import Candidates, as_pilot, draw, item_table, taking_turns
from labelplan._replay.settings import Settings, Stream, task_rng
from labelplan._state import State, has_features, real_state
from labelplan._state.svm_model import svm_of
from labelplan._strategies import Strategy
from labelplan._strategies.picks import (
    RANDOM_SHARE,
    Pick,
    Random,
    check_pick,
    choose_round,
    round_size,
)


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
    table, groups = item_table(pilot), split_groups(pilot) if features else None
    tasks = {}
    for name in sorted(known.keys() | on_offer.keys()):
        task = known.get(name) or _unlabelled_task(name)
        items = stacked(table.iloc[task.rows], on_offer.get(name, offered[:0]))
        rng = task_rng(settings.seed, task, Stream.PICKS)
        lots, ids = rng.random(len(task.label_item)), items["item"]
        state = replace(
            real_state(pilot, task, lots, settings.sources, ids[task.n_items :].tolist()),
            exhausted={source: np.flatnonzero(ids.isin(own)) for source, own in exhausted.items()},
        )
        if features and groups is not None and task.n_items:
            matrix = build_features(features, as_pilot(items, pilot), [np.arange(len(items))])[0]
            apart = groups.max() + 1 + np.arange(len(items) - task.n_items)
            alike, sizes = np.append(groups[task.rows], apart), settings.sizes(items["text"])
            state = replace(state, model=svm_of(matrix, alike, settings.svm, rng, sizes))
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
    table = stacked(*tables)
    # Tasks take turns, so that cutting the list short is fair to each.
    table = table.assign(new=table["step"] == "new", first=pd.factorize(table["item"])[0])
    order = ["new", "selected", "turn", "first"]
    ordered: pd.DataFrame = table.sort_values(order, kind="stable").drop(columns=order)
    return ordered.reset_index(drop=True)


def _unlabelled_task(name: str) -> Task:
    none = np.empty(0, np.int64)
    return Task(name, ("",), (), none, none, none, none, none, none, none)


LEFTOVER, LAST_RANDOM_PLACE = "leftover", 0.5


def check_can_pick(pick: Pick, pilot: Pilot, candidates: Candidates, new_items: int) -> None:
    if isinstance(pick, Random) or not new_items:
        return
    if classes := classes_in_use(pilot):
        check_pick(pick, classes)
    offered = candidates.items
    if not len(offered):
        raise InputError(
            f"--pick {pick.name} chooses among the unlabelled items, and none were given. "
            "Pass them with --pool FILE."
        )
    lacks_features = "f0" not in offered and (offered["text"] == "").all()
    if lacks_features or (classes and not has_features(pilot)):
        raise InputError(
            f"--pick {pick.name} needs text or numeric features, and the "
            f"{'pool' if lacks_features else 'pilot'} has none. Name the text column with --text, "
            "or leave out --pick."
        )


def first_round(allocation: Allocation, pick: Pick, pilot: Pilot, size: int | None) -> Allocation:
    """The part of an allocation to hand out now, since a pick learns from each round.

    A `size` that the user's limit sets takes the place of the usual one.
    """
    if (isinstance(pick, Random) and size is None) or not allocation.items:
        return allocation
    labelled = pilot.items["item"].isin(pilot.labels["item"]) | (pilot.items["gold"] != "")
    items = round_size(int(labelled.sum()), allocation.items) if size is None else size
    share = items / allocation.items
    return replace(
        allocation,
        items=items,
        new_items=allocation.new_items * share,
        overlap=allocation.overlap * share,
        collected=min(allocation.collected, items),
    )


def on_offer(
    pilot: Pilot, candidates: pd.DataFrame, count: int, settings: Settings
) -> pd.DataFrame:
    """The candidates that the pick must see to choose `count`, in a random order.

    Once anything is picked, that is the pool's fixed order, even for a round that is all random.
    """
    is_random = isinstance(settings.pick, Random)
    if is_random and not picked_items(pilot).any():
        return draw(candidates, count, np.random.default_rng(settings.seed))
    order = np.argsort(_places(pilot, candidates, settings.seed), kind="stable")
    ordered = taking_turns(candidates.iloc[order])
    return ordered[:count] if is_random or not count else ordered


def with_leftovers(
    rows: pd.DataFrame, pilot: Pilot, candidates: Candidates, seed: int
) -> pd.DataFrame:
    """The new rows, with those that come too late in the fixed order marked as not random.

    A sample that filled the order would no longer show which order it follows.
    """
    if not picked_items(pilot).any() or not len(candidates.items):
        return rows
    late = (rows["picked"] == RANDOM) & (_places(pilot, rows, seed) > LAST_RANDOM_PLACE)
    return rows.assign(picked=rows["picked"].mask(late, LEFTOVER))


def _places(pilot: Pilot, items: pd.DataFrame, seed: int) -> Floats:
    """In the order that earlier rounds began, or else in the seed's."""
    begun, place = reached_by_task(pilot), np.empty(len(items))
    ids = items["item"].to_numpy(object)
    for task, rows in items.groupby("task").indices.items():
        found = begun.get(str(task))
        place[rows] = places(ids[rows], found.seed if found else seed)
    return place


def new_in(task: OpenTask, pick: Pick, count: int, overlap: float) -> tuple[Ints, dict[str, str]]:
    """The task's items to buy, and by id what `picked` says of each.

    Only random items measure agreement, so there are enough of them to take the overlap.
    """
    found = choose_round(
        pick,
        task.state,
        np.arange(task.n_labelled, len(task.items)),
        count,
        partial(_groups, task.items),
        task.rng,
        max(RANDOM_SHARE, overlap),
    )
    marks = np.where(found.at_random, RANDOM, pick.name).tolist()
    return found.items, dict(zip(task.items["item"].iloc[found.items], marks, strict=True))


def pick_notes(table: pd.DataFrame, features: str | None, settings: Settings) -> Basis:
    """What chose the batch's items, and for which model."""
    marks = table.loc[table["step"] == "new"].drop_duplicates("item")["picked"]
    name, at_random = settings.pick.name, int((marks == RANDOM).sum())
    if isinstance(settings.pick, Random) or not len(marks):
        return Basis()
    if name not in set(marks):
        return Basis(measured=(f"Nothing is picked yet: {name} needs labels of two classes.",))
    return Basis(
        measured=(
            f"{len(marks) - at_random:,} items were picked ({name}) with an SVM on {features} "
            f"features, and {at_random:,} are random. Keep the picked column when the labels come "
            "back: picked items train, and only random ones measure.",
        ),
        assumed=(
            f"Your final model also uses {features} features. Items picked for one model may do "
            "nothing for another, so give --features the ones that you will train on.",
        ),
    )


def _groups(items: pd.DataFrame, rows: Ints) -> Ints:
    return near_copy_groups(items["text"].iloc[rows].tolist(), part_templates=False)
