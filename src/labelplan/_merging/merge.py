"""Picks each item's label and says where it came from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._agreement.votes import Votes
from labelplan._agreement.wording import count_items, name_class, name_some
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.pilot import Pilot
from labelplan._merging.choice import choose_method, too_little_evidence
from labelplan._merging.confidence import label_confidence
from labelplan._merging.dawid_skene import class_probabilities

EQUAL_WITHIN = 1e-9  # rounding in sums must not settle a tie


@dataclass(frozen=True, eq=False)
class Merged:
    """A row for each item with a label or gold, in the pilot's order.

    The table's columns are `item`, `label`, `confidence`, `source`, `tie` and, where the pilot has
    tasks, `task`.

    `confidence` is the estimated chance that one more annotator would give that label, under
    either method; it is not the chance that the label is right. Gold is taken as given and has 1.
    `source` is `gold`, `agreement` (two or more labels, all equal), `vote` or `single`.
    `tie` marks items without gold whose leading classes have equally many labels.
    """

    table: pd.DataFrame
    method: str
    reason: str
    warnings: tuple[str, ...]


def merge_labels(pilot: Pilot, *, method: str = "auto", seed: int = 0) -> Merged:
    """Gold where there is any, or else one of the labels that the item was given."""
    votes = Votes.of(pilot)
    used, reason = choose_method(method, votes.tasks)
    winners = _winning_labels(votes, _scores(votes, used), seed)
    voted = votes.label_item[winners]
    classes, confidence = votes.gold.copy(), np.ones(len(votes.rows))
    classes[voted] = votes.label_class[winners]
    confidence[voted] = label_confidence(votes)[winners]
    table = _table(pilot, votes, classes, confidence)
    return Merged(table, used, reason, tuple(_warnings(votes, classes, used)))


def _scores(votes: Votes, method: str) -> Floats:
    """For each label, how strong its class is on its item."""
    if method == "majority" or not votes.tasks:
        return votes.support.astype(float)
    return np.concatenate(
        [class_probabilities(task)[task.label_item, task.label_class] for task in votes.tasks]
    )


def _winning_labels(votes: Votes, scores: Floats, seed: int) -> Ints:
    """One best label for each item without gold, drawn by lot where several are equal."""
    best = scores >= votes.best_on_item(scores) * (1 - EQUAL_WITHIN)
    lot = np.where(best, np.random.default_rng(seed).permutation(len(scores)), -1)
    return np.flatnonzero((lot == votes.best_on_item(lot)) & ~votes.has_gold)


def _table(pilot: Pilot, votes: Votes, classes: Ints, confidence: Floats) -> pd.DataFrame:
    items = pilot.items.iloc[votes.rows]
    kinds = [votes.gold != NO_LABEL, votes.size == 1, votes.by_item(votes.dissent) == 0]
    table = items[["item"]].assign(
        label=np.array(votes.classes, dtype=object)[classes],
        confidence=confidence,
        source=np.select(kinds, ["gold", "single", "agreement"], "vote"),
        tie=votes.open_ties,
    )
    if (items["task"] != "").any():
        table["task"] = items["task"]
    return table.sort_index().reset_index(drop=True)


def _warnings(votes: Votes, classes: Ints, method: str) -> Iterator[str]:
    if len(lost := np.setdiff1d(np.arange(len(votes.classes)), classes)):
        names = [name_class(votes.tasks[votes.class_task[c]].name, votes.classes[c]) for c in lost]
        yield (
            f"There is no consensus example of {name_some(names)}. A model trained on these labels "
            "will never predict a class that wins no item."
        )
    if ties := int(votes.open_ties.sum()):
        how = "by lot" if method == "majority" else "by the annotators' records, or else by lot"
        yield (
            f"The vote is tied on {count_items(ties)}, settled {how}. Send the rows marked as ties "
            "for re-checking."
        )
    if not votes.has_peers.any() and not votes.has_gold.all():
        yield "No item has two labels, so the confidence of a single label is only a guess."
    if method == "dawid-skene" and (obstacle := too_little_evidence(votes.tasks)):
        yield f"Dawid-Skene may do worse than majority vote here: {obstacle}."
