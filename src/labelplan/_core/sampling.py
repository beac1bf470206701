"""Which items are a random sample, and so may measure. The others only train.

Picking drains a pool of what it looks for, so a draw from what is left is not random. Each round
takes its random share from one order of the whole pool instead, a seeded hash of the ids. The
sample is the start of that order, with any item in it that was picked before its turn.
"""

import re
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelplan._core.arrays import NO_LABEL, Bools, Floats
from labelplan._core.pilot import Pilot, is_model
from labelplan._core.task import Task

RANDOM, PICKED = "random", "picked"  # in the `picked` column
ORDERS = 64  # seeds that give different orders; few, so that a pilot shows which one it follows
LEAST_EVIDENCE = 16  # a log likelihood ratio, which ids that follow no order reach once in 10^4


class Reached(NamedTuple):
    """How far a task's random share has come."""

    seed: int
    place: float  # every item up to this place in the order has been handed out


class Draw(NamedTuple):
    """How an item of a stratified sample was drawn. It is written in the `picked` column.

    Rounds that draw from the same strata add to one sample. Users' files hold the text, so its
    form cannot change.
    """

    sample: int  # from 1
    stratum: int  # from 1
    strata: int
    drawn: int  # from the stratum, by the end of this item's round
    among: int  # the stratum's unlabelled items when the sample began

    def __str__(self) -> str:
        return "sample {} stratum {} of {} chance {} in {}".format(*self)


_DRAW = re.compile(r"sample (\d{1,9}) stratum (\d{1,9}) of (\d{1,9}) chance (\d{1,9}) in (\d{1,9})")


def draw_in(picked: str) -> Draw | None:
    found = _DRAW.fullmatch(picked.strip().lower())
    return Draw(*map(int, found.groups())) if found else None


def with_picks(items: pd.DataFrame, picks: "pd.Series[str]") -> pd.DataFrame:
    """The items with `picked` and `draw`, where needed. `picks` is "" for a random item."""
    draws = picks.where(picks.isin([own for own in picks.unique() if draw_in(own)]), "")
    if "draw" in items:
        draws = draws.where(draws != "", items["draw"])
    columns = {"picked": (picks != "") | items.get("picked", False), "draw": draws.astype(str)}
    return items.assign(**{name: own for name, own in columns.items() if own.astype(bool).any()})


def measuring_items(pilot: Pilot) -> Bools:
    """Whether each row of `pilot.items` may enter a test set, an agreement figure or a share."""
    ids, measures = pilot.items["item"], ~picked_items(pilot)
    if not measures.all():
        for task, found in reached_by_task(pilot).items():
            own = (pilot.items["task"] == task).to_numpy()
            measures[own] |= places(ids[own], found.seed) <= found.place
    return measures & ~checked_items(pilot)


def checked_items(pilot: Pilot) -> Bools:
    """Whether people saw each row of `pilot.items` only because a model's label was in doubt."""
    ids, labelled, doubted = pilot.items["item"], pilot.labels["item"], rechecks(pilot)
    if not doubted.any():
        return np.zeros(len(ids), bool)
    by_people = ~is_model(pilot.labels).to_numpy(bool)
    return (ids.isin(labelled[doubted]) & ~ids.isin(labelled[by_people & ~doubted])).to_numpy()


def measured_part(pilot: Pilot) -> Pilot:
    """The pilot with only the labels and gold that measure. Its items keep their rows."""
    labels, gold = _measuring_answers(pilot)
    if labels.all() and gold.all():
        return pilot
    return replace(
        pilot,
        items=pilot.items.assign(gold=pilot.items["gold"].where(gold, "")),
        labels=pilot.labels[labels].reset_index(drop=True),
    )


def measured_tasks(pilot: Pilot, tasks: Iterable[Task]) -> list[Task]:
    """The same for the pilot's tasks, whose items and classes keep their numbers."""
    labels, gold = _measuring_answers(pilot)
    found = []
    for task in tasks:
        kept = labels[task.label_position]
        found.append(
            replace(
                task,
                gold=np.where(gold[task.rows], task.gold, NO_LABEL),
                label_item=task.label_item[kept],
                label_annotator=task.label_annotator[kept],
                label_class=task.label_class[kept],
                label_position=task.label_position[kept],
            )
        )
    return found


def picked_items(pilot: Pilot) -> Bools:
    """Whether a pick chose each row of `pilot.items`."""
    if "picked" not in pilot.items:
        return np.zeros(len(pilot.items), bool)
    return pilot.items["picked"].to_numpy(bool)


def places(ids: Iterable[str], seed: int) -> Floats:
    """Each item's place in the seed's order, from 0 up to 1, whatever other items there are."""
    return _mixed(_checksums(ids), seed)


def reached_by_task(pilot: Pilot) -> dict[str, Reached]:
    """For the tasks whose random items show it. No seed is needed, so the files alone tell."""
    labels = pilot.labels[pilot.labels["step"] == "new"] if "step" in pilot.labels else pilot.labels
    at_random = pilot.items["item"].isin(labels["item"]) & ~picked_items(pilot)
    by_task = pilot.items[at_random].groupby("task")["item"]
    return {str(task): found for task, ids in by_task if (found := _reached(ids))}


def _reached(ids: Iterable[str]) -> Reached | None:
    """The order that these random items follow, if any.

    Those from picked rounds crowd its start, and those from earlier rounds lie anywhere. So this
    is the order and the place with the greatest excess of items before it (Berk and Jones 1979).
    """
    from scipy.special import rel_entr  # slow to import, and most pilots never need it

    sums = _checksums(ids)
    ordered = np.sort([_mixed(sums, seed) for seed in range(ORDERS)], axis=1)
    seen = np.arange(1, len(sums) + 1) / len(sums)
    divergence = rel_entr(seen, ordered) + rel_entr(1 - seen, 1 - ordered)
    evidence = len(sums) * np.where(seen > ordered, divergence, 0)
    seed, last = np.unravel_index(evidence.argmax(), evidence.shape)
    if evidence[seed, last] < LEAST_EVIDENCE:
        return None
    return Reached(int(seed), float(ordered[seed, last]))


def _measuring_answers(pilot: Pilot) -> tuple[Bools, Bools]:
    """Whether each label measures, and whether each item's gold does."""
    ids, labelled, doubted = pilot.items["item"], pilot.labels["item"], rechecks(pilot)
    items = measuring_items(pilot)
    labels = ~doubted if items.all() else ~doubted & labelled.isin(ids[items]).to_numpy()
    if not doubted.any():
        return labels, items
    # A verdict that follows a re-check would seem to be a random audit of the first label.
    lone = ids.map(labelled[labels].value_counts()) == 1
    rechecked = (lone & ids.isin(labelled[doubted])).to_numpy()
    all_have_gold = (pilot.items["gold"][rechecked] != "").all()
    return labels, items if all_have_gold else items & ~rechecked


def rechecks(pilot: Pilot) -> Bools:
    """Whether each label was bought out of doubt."""
    if "step" not in pilot.labels:
        return np.zeros(len(pilot.labels), bool)
    return (pilot.labels["step"] == "recheck").to_numpy(bool)


def _checksums(ids: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([zlib.crc32(name.encode(errors="surrogatepass")) for name in ids], np.uint64)


def _mixed(sums: NDArray[np.uint64], seed: int) -> Floats:
    """SplitMix64 (Steele, Lea and Flood 2014). Users' files depend on it, so it cannot change."""
    state = (sums * np.uint64(ORDERS) + np.uint64(seed % ORDERS)) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    uniform: Floats = ((state >> np.uint64(12)) + 0.5) / 2**52
    return uniform
