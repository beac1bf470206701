"""Picks each item's label and says where it came from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from labelplan._agreement.votes import Votes
from labelplan._agreement.wording import count_items, name_class, name_some
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.task import Task
from labelplan._merging.choice import choose_method, too_little_evidence
from labelplan._merging.confidence import label_confidence
from labelplan._merging.dawid_skene import class_probabilities
from labelplan._state import ClassShares, ItemModel, has_features, real_state
from labelplan._strategies import Single, Strategy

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


def merge_labels(
    pilot: Pilot, *, method: str = "auto", strategy: Strategy | None = None, seed: int = 0
) -> Merged:
    """Gold where there is any, or else what a method or a strategy makes of the item's labels."""
    votes = Votes.of(pilot)
    lots = np.random.default_rng(seed).permutation(len(votes.label_item))
    if strategy is None:
        used, reason = choose_method(method, votes.tasks)
    elif method == "auto":
        used, reason = strategy.name, f"They were resolved as the strategy {strategy.name} does."
    else:
        raise InputError("Give --method or --strategy, not both.")
    if used == "dawid-skene" and strategy is None and votes.tasks:
        classes = _by_dawid_skene(votes, lots)
    else:
        classes = _by_strategy(pilot, votes, strategy or Single(), lots, seed)
    confidence = label_confidence(votes, classes)
    confidence[(votes.gold != NO_LABEL) & (votes.gold == classes)] = 1
    table = _table(pilot, votes, classes, confidence)
    return Merged(table, used, reason, tuple(_warnings(votes, classes, used)))


def _by_strategy(pilot: Pilot, votes: Votes, strategy: Strategy, lots: Ints, seed: int) -> Ints:
    models: list[ItemModel] = [ClassShares()] * len(votes.tasks)
    if strategy.uses_features and has_features(pilot):
        from labelplan._features import build_features, text_groups
        from labelplan._learners import Svm
        from labelplan._state.svm_model import svm_of

        matrices = build_features("auto", pilot, [task.rows for task in votes.tasks])
        groups, rng = text_groups(pilot), np.random.default_rng(seed)
        models = [
            svm_of(m, groups[t.rows], Svm(), rng)
            for m, t in zip(matrices, votes.tasks, strict=True)
        ]
    classes, first_label, first_class = [votes.gold[:0]], 0, 0
    for task, model in zip(votes.tasks, models, strict=True):
        tie_breaks = lots[first_label : first_label + len(task.label_item)] / len(votes.label_item)
        own = np.asarray(
            strategy.resolve(replace(real_state(pilot, task, tie_breaks), model=model))
        )
        classes.append(np.where(own == NO_LABEL, NO_LABEL, own + first_class))
        first_label += len(task.label_item)
        first_class += task.n_classes
    return np.concatenate(classes)


def _by_dawid_skene(votes: Votes, lots: Ints) -> Ints:
    """The likeliest of each item's labels, drawn by lot where several are equal."""
    if votes.kind.questions(votes.tasks[0].classes) is not None:
        firsts = np.searchsorted(votes.class_task, np.arange(len(votes.tasks)))
        each = [_by_question(t) + first for t, first in zip(votes.tasks, firsts, strict=True)]
        return np.where(votes.gold == NO_LABEL, np.concatenate(each), votes.gold)
    chances = np.concatenate(
        [class_probabilities(task)[task.label_item, task.label_class] for task in votes.tasks]
    )
    lot = np.where(chances >= votes.best_on_item(chances) * (1 - EQUAL_WITHIN), lots, -1)
    wins = (lot == votes.best_on_item(lot)) & ~votes.has_gold
    classes = votes.gold.copy()
    classes[votes.label_item[wins]] = votes.label_class[wins]
    return classes


def _by_question(task: Task) -> Ints:
    """Each of the kind's questions has a model of its own."""
    yes = [class_probabilities(part)[:, 1] > 0.5 for part in task.by_question()]
    return task.kind.decode(task.classes, np.column_stack(yes))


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
    return table.iloc[np.flatnonzero(classes != NO_LABEL)].sort_index().reset_index(drop=True)


def _lost_classes(votes: Votes, classes: Ints) -> list[str]:
    won, names = np.isin(np.arange(len(votes.classes)), classes), []
    for number, task in enumerate(votes.tasks):
        winners = list(compress(task.classes, won[votes.class_task == number]))
        given = dict.fromkeys(name for own in task.classes for name in task.kind.named_in(own))
        kept = {name for own in winners for name in task.kind.named_in(own)}
        names += [name_class(task.name, name) for name in given if name not in kept]
    return names


def _warnings(votes: Votes, classes: Ints, method: str) -> Iterator[str]:
    if names := _lost_classes(votes, classes):
        yield (
            f"There is no consensus example of {name_some(names)}. A model trained on these labels "
            "will never predict a class that wins no item."
        )
    if dropped := int(np.count_nonzero(classes == NO_LABEL)):
        yield f"{method} gives no label to {count_items(dropped)}, which are not in the table."
    ties = int(votes.open_ties[classes != NO_LABEL].sum())
    if ties and votes.places is not None:
        yield f"The median falls between two ratings on {count_items(ties)}, marked as ties."
    elif ties:
        how = "by lot" if method != "dawid-skene" else "by the annotators' records, or else by lot"
        yield (
            f"The vote is tied on {count_items(ties)}, settled {how}. Send the rows marked as ties "
            "for re-checking."
        )
    if not votes.has_peers.any() and not votes.has_gold.all():
        yield "No item has two labels, so the confidence of a single label is only a guess."
    if method == "dawid-skene" and (obstacle := too_little_evidence(votes.tasks)):
        yield f"Dawid-Skene may do worse than majority vote here: {obstacle}."
