"""The user's own labels as a state, so that `next` and `merge` run what replay measured."""

from dataclasses import replace

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats
from labelplan._core.pilot import Pilot
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._core.task import Task, split_tasks
from labelplan._state.state import Answers, State


def real_state(pilot: Pilot, task: Task, tie_breaks: Floats) -> State:
    """The task's labels and then its gold, as verdicts. `tie_breaks` has a draw for each label."""
    selected = np.zeros(len(task.label_item), bool)
    if "step" in pilot.labels:
        selected = (pilot.labels["step"].iloc[task.label_position] == "recheck").to_numpy()
    labels = Answers(
        item=task.label_item,
        source=np.full(len(task.label_item), ANNOTATORS),
        annotator=task.label_annotator,
        label=task.label_class,
        selected=selected,
        tie_break=tie_breaks,
    )
    judged = np.flatnonzero(task.gold != NO_LABEL)
    verdicts = Answers(
        item=judged,
        source=np.full(len(judged), ADJUDICATOR),
        annotator=np.full(len(judged), NO_LABEL),
        label=task.gold[judged],
        selected=np.zeros(len(judged), bool),
        tie_break=np.zeros(len(judged)),
    )
    return State(task.n_items, task.classes, labels.followed_by(verdicts))


def real_states(pilot: Pilot, seed: int, from_scratch: bool) -> list[State]:
    """A state for each task, without a model."""
    pilot, rng = counted_part(pilot, from_scratch), np.random.default_rng(seed)
    return [real_state(pilot, t, rng.random(len(t.label_item))) for t in split_tasks(pilot)]


def counted_part(pilot: Pilot, from_scratch: bool) -> Pilot:
    """The pilot or, where its own labels do not count, only those that came back in batches."""
    if not from_scratch:
        return pilot
    labels = pilot.labels
    returned = set(labels.loc[labels["step"] == "new", "item"]) if "step" in labels else set()
    items = pilot.items.assign(
        gold=pilot.items["gold"].where(pilot.items["item"].isin(returned), "")
    )
    return replace(pilot, items=items, labels=labels[labels["item"].isin(returned)])


def has_features(pilot: Pilot) -> bool:
    return pilot.numbers is not None or bool((pilot.items["text"].str.strip() != "").any())
