"""A round of picking: its size, its random share and its items. Replay and `next` both use it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelplan._core.arrays import NO_LABEL, Bools, Ints
from labelplan._core.errors import InputError
from labelplan._picks.protocol import Pick, Random
from labelplan._state import State

RANDOM_SHARE = 0.1
GROWTH = 0.2  # a round, as a share of the items labelled before it
SMALLEST_ROUND = 40  # items; a model of fewer has no useful doubts
LONGEST_LAST_ROUND = 1.5  # times the usual size, to save a round for a handful of items
SHORTLISTS = (4, 32, 256)  # times the items wanted, searched in turn for enough that differ


class Round(NamedTuple):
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
) -> Round:
    """`count` of the `candidates`, which come in the pool's fixed order.

    `groups_of` numbers the items that it is given so that near-copies share a number.
    """
    count, labelled = min(count, len(candidates)), np.flatnonzero(state.consensus != NO_LABEL)
    n_random = math.ceil(random_share * count - 1e-9)
    # Until two classes have been seen, nothing can guide a pick.
    guided = len(np.unique(state.consensus[labelled])) > 1 and not isinstance(pick, Random)
    if not guided or count == n_random:
        return Round(candidates[:count], np.ones(count, bool))
    wanted = ranked_by(pick, state, candidates[n_random:], rng)
    chosen = _varied(wanted, count - n_random, labelled, groups_of)
    return Round(np.append(candidates[:n_random], chosen), np.arange(count) < n_random)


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
