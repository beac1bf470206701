"""Picks: which of the pool's items are bought next. Replay and `next` use the same rounds."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.names import check_class, find_class
from labelplan._core.sampling import RANDOM
from labelplan._state import State


class Pick:
    """Replay, `plan` and `next` all call `rank`. They add the rounds and their random share."""

    name: str

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        """The `candidates`, which come in a random order, with the most wanted first."""
        raise NotImplementedError


class Random(Pick):
    name = RANDOM

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        return candidates


class Uncertain(Pick):
    """Margin sampling (Scheffer, Decomain and Wrobel 2001): the best two classes are closest.

    Where only the class `positive` is scored, only its own boundary counts. For spans, it is the
    doubt of an item's tokens, for each word where words are paid for.
    """

    name = "uncertain"

    def __init__(self, positive: str | None = None) -> None:
        self.positive = positive

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        if len(state.classes) < 2:
            return candidates
        lead = _lead(state, candidates, self.positive)
        gaps = -state.doubt(candidates) if lead is None else np.abs(lead)
        return candidates[np.argsort(gaps, kind="stable")]


class Likely(Pick):
    """Relevance sampling (Lewis and Gale 1994): the items most like one class."""

    def __init__(self, positive: str) -> None:
        self.positive = positive
        self.name = f"likely:{positive}"

    def rank(self, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
        lead = _lead(state, candidates, self.positive)
        return candidates if lead is None else candidates[np.argsort(-lead, kind="stable")]


def _lead(state: State, items: Ints, name: str | None) -> Floats | None:
    """How far each item is on the side of the class `name`, if the labels have such a class."""
    holds = np.array([find_class(name, state.kind.named_in(a)) is not None for a in state.classes])
    if not holds.any():
        return None
    margins = state.decision_function(items)
    lead: Floats = margins[:, holds].max(axis=1)
    if state.kind.questions(state.classes) is None or holds.all():
        return lead
    rest: Floats = margins[:, ~holds].max(axis=1)
    return lead - rest  # joint margins mean nothing alone


RANDOM_SHARE = 0.1
GROWTH = 0.2  # a round, as a share of the items labelled before it
SMALLEST_ROUND = 40  # items; a model of fewer has no useful doubts
LONGEST_LAST_ROUND = 1.5  # times the usual size, to save a round for a handful of items
SHORTLISTS = (4, 32, 256)  # times the items wanted, searched in turn for enough that differ


class Chosen(NamedTuple):
    items: Ints  # the random share, and then the most wanted first
    at_random: Bools


def round_size(labelled: int, left: int) -> int:
    """How many of the `left` items still to buy make the next round."""
    usual = max(SMALLEST_ROUND, math.ceil(GROWTH * labelled))
    return left if left <= LONGEST_LAST_ROUND * usual else usual


def choose_round(
    pick: Pick,
    state: State,
    candidates: Ints,
    count: int,
    groups_of: Callable[[Ints], Ints],
    rng: np.random.Generator,
    random_share: float = RANDOM_SHARE,
) -> Chosen:
    """`count` of the `candidates`, which come in the pool's fixed order.

    `groups_of` numbers the items that it is given so that near-copies share a number.
    """
    count, labelled = min(count, len(candidates)), np.flatnonzero(state.consensus != NO_LABEL)
    n_random = math.ceil(random_share * count - 1e-9)
    # Until two classes have been seen, nothing can guide a pick.
    guided = len(np.unique(state.consensus[labelled])) > 1 and not isinstance(pick, Random)
    if not guided or count == n_random:
        return Chosen(candidates[:count], np.ones(count, bool))
    wanted = ranked_by(pick, state, candidates[n_random:], rng)
    chosen = _varied(wanted, count - n_random, labelled, groups_of)
    return Chosen(np.append(candidates[:n_random], chosen), np.arange(count) < n_random)


def ranked_by(pick: Pick, state: State, candidates: Ints, rng: np.random.Generator) -> Ints:
    """The pick's ranking, checked, since a pick may be the user's own."""
    ranked = np.asarray(pick.rank(state, candidates, rng))
    if not np.array_equal(np.sort(ranked), np.sort(candidates)):
        raise InputError(f"The pick {pick.name} must return each of its candidates once.")
    return ranked


def _varied(ranked: Ints, count: int, labelled: Ints, groups_of: Callable[[Ints], Ints]) -> Ints:
    """The first `count` items, passing over near-copies while there are others.

    A new group gets one item. One with labels gets its share of them, which is none for an odd
    repost, and most of the round where the whole corpus follows one template.
    """
    for multiple in SHORTLISTS:
        shortlist = ranked[: multiple * count]
        groups = pd.factorize(groups_of(np.append(labelled, shortlist)))[0]
        known = np.bincount(groups[: len(labelled)], minlength=groups.max() + 1)
        allowed = np.where(known > 0, count * np.maximum(known - 1, 0) // len(labelled), 1)
        own = groups[len(labelled) :]
        excess = np.maximum(pd.Series(own).groupby(own).cumcount().to_numpy() + 1 - allowed[own], 0)
        if np.count_nonzero(excess == 0) >= count or len(shortlist) == len(ranked):
            break
    return shortlist[np.argsort(excess, kind="stable")[:count]]


def picks_for(positive: str | None) -> list[Pick]:
    """The picks that suit a metric, whose one scored class may be `positive`."""
    return [Random(), Uncertain(positive), *([Likely(positive)] if positive else [])]


def make_pick(choice: str | Pick, positive: str | None = None) -> Pick:
    """`choice` is a pick or its name. `positive` is the one class that the metric scores."""
    if isinstance(choice, Pick):
        return choice
    kind, _, named = (part.strip() for part in str(choice).partition(":"))
    for pick in picks_for(named or positive):
        if pick.name == kind.lower() + (f":{named}" if named else ""):
            return pick
    raise InputError(f'--pick is "{choice}", but must be one of: random, uncertain, likely:CLASS.')


def check_pick(pick: Pick, classes: Iterable[str]) -> None:
    """Refuse a pilot whose `classes`, those of all its tasks, lack the one to be looked for."""
    if isinstance(pick, Likely):
        check_class(f"--pick is {pick.name}", pick.positive, classes)
