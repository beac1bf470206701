"""The user's own labels as a state, so that `next` and `merge` run what replay measured."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._core.arrays import NO_LABEL, Floats
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import rechecks
from labelplan._core.sources import ADJUDICATOR, Sources
from labelplan._core.task import Task, split_tasks
from labelplan._state.state import Answers, State

_POOLED = Sources()


def real_state(
    pilot: Pilot,
    task: Task,
    tie_breaks: Floats,
    sources: Sources = _POOLED,
    unlabelled: Sequence[str] = (),
) -> State:
    """The task's labels, its gold as verdicts, and the models' answers.

    `tie_breaks` has a draw for each label. The `unlabelled` ids follow the task's own items.
    """
    selected = rechecks(pilot)[task.label_position]
    answers = Answers(
        item=task.label_item,
        source=sources.numbers_of(task.annotators)[task.label_annotator],
        annotator=task.label_annotator,
        label=task.label_class,
        selected=selected,
        tie_break=tie_breaks,
        confidence=np.full(len(selected), np.nan),
    )
    judged = np.flatnonzero(task.gold != NO_LABEL)
    answers = answers.followed_by(Answers.one_each(judged, task.gold[judged], ADJUDICATOR))
    for source in sources.models:
        ids = pd.Index([*pilot.items["item"].iloc[task.rows], *unlabelled])
        given = pilot.model_labels
        given = given[given["annotator"].isin(sources.members[source].annotators)]
        item = ids.get_indexer(pd.Index(given["item"]))
        label = pd.Index(task.classes).get_indexer(pd.Index(given["label"]))
        stated = given.reindex(columns=["confidence"]).to_numpy(float)[:, 0]
        own = Answers.one_each(item, label, source, stated)
        answers = answers.followed_by(own.where((item >= 0) & (label >= 0)))
    n_items = task.n_items + len(unlabelled)
    classes = task.kind.numbered(task.classes)
    return State(n_items, classes, answers, models=sources.models, kind=task.kind)


def real_states(pilot: Pilot, seed: int, from_scratch: bool, sources: Sources) -> list[State]:
    """A state for each task, without a model."""
    pilot, rng = counted_part(pilot, from_scratch), np.random.default_rng(seed)
    return [
        real_state(pilot, t, rng.random(len(t.label_item)), sources) for t in split_tasks(pilot)
    ]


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
