"""The class that matters most, how many of it the pilot holds, and what to say if they are few."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelplan._annotators import with_gold
from labelplan._core.arrays import Bools, Floats
from labelplan._core.basis import graded
from labelplan._core.pilot import Pilot, is_model
from labelplan._core.sampling import measured_part
from labelplan._core.task import split_tasks
from labelplan._core.wording import as_typed
from labelplan._kinds import Classes
from labelplan._replay.settings import Settings

RARE = 0.45  # of an equal share, so that of two classes one is rare under 22.5%
FEWEST_POSITIVES = 20  # with fewer, a score is mostly the luck of the draw


class ClassCount(NamedTuple):
    label: str
    positives: float  # among the random items; a tied vote counts in part
    items: int  # random
    picked_positives: float
    n_classes: int

    @property
    def share(self) -> float:
        return self.positives / self.items


class Labelled(NamedTuple):
    """One task's items."""

    classes: tuple[str, ...]
    credit: Floats  # [item, class]
    measures: Bools


def key_class(tasks: Sequence[Labelled], settings: Settings) -> ClassCount | None:
    """The class that the metric scores or else, in a pilot of one task, its rarest if rare."""
    if settings.metric.positive is None:
        return _rarest(tasks[0]) if len(tasks) == 1 and isinstance(settings.kind, Classes) else None
    codes = [settings.metric.positive_code(task.classes) for task in tasks]
    each = [_count(task, code) for task, code in zip(tasks, codes, strict=True) if code is not None]
    return ClassCount(
        each[0].label,
        sum(own.positives for own in each),
        sum(own.items for own in each),
        sum(own.picked_positives for own in each),
        each[0].n_classes,
    )


def rare_class_of(pilot: Pilot) -> ClassCount | None:
    """The rarest class by people's random labels, if it is rare and every task has its classes."""
    by_model = is_model(pilot.labels)
    tasks = split_tasks(measured_part(replace(pilot, labels=pilot.labels[~by_model])))
    if len({frozenset(task.classes) for task in tasks}) != 1:
        return None
    classes, credits = tasks[0].classes, []
    for task in tasks:
        order = [task.classes.index(name) for name in classes]
        credits.append(with_gold(task.merged_shares(), task.gold)[:, order])
    credit = np.concatenate(credits)
    return _rarest(Labelled(classes, credit, np.ones(len(credit), bool)))


def rare_class_warnings(tasks: Sequence[Labelled], settings: Settings) -> tuple[str, ...]:
    found = key_class(tasks, settings)
    matters = settings.metric.positive is not None or len(tasks[0].classes) == 2
    if found and matters and found.positives < FEWEST_POSITIVES and found.share < 0.5:
        return (_too_few(found),)
    return ()


def _too_few(found: ClassCount) -> str:
    more = (FEWEST_POSITIVES - found.positives) * (found.items + 1) / (found.positives + 0.5)
    return graded(
        "few-positives",
        "high",
        f'The pilot has too few positives to plan from: "{found.label}" is on '
        f"{found.positives:.0f} of its {found.items:,} random items, and scoring it takes "
        f"{FEWEST_POSITIVES} or more. About {math.ceil(more / 10) * 10:,} more random items would "
        "give that. To find more to train on, run `labelplan next` on your pool with --pick "
        f"{as_typed(f'likely:{found.label}')}.",
    )


def _rarest(task: Labelled) -> ClassCount | None:
    """Among many classes, one that is met only once may be a slip of the pen."""
    least = 2 if len(task.classes) > 2 else 0
    counts = [_count(task, code) for code in range(len(task.classes))]
    rare = [own for own in counts if least <= own.positives < RARE * own.items / len(counts)]
    return min(rare, key=lambda own: (own.positives, own.label), default=None)


def _count(task: Labelled, code: int) -> ClassCount:
    credit = task.credit[:, code].astype(np.float64)
    random, picked = float(credit[task.measures].sum()), float(credit[~task.measures].sum())
    return ClassCount(
        task.classes[code], random, int(task.measures.sum()), picked, len(task.classes)
    )
