"""Strategies: given items in order and prices, which labels are bought, and at what cost."""

import re

from labelplan._core.errors import InputError
from labelplan._strategies.protocol import Ledger, Offer, Strategy
from labelplan._strategies.selective import CONCENTRATION, Selective, best_share
from labelplan._strategies.study import Adjudicate, Discard, Single
from labelplan._strategies.voting import Tiebreak, Vote

__all__ = [
    "CONCENTRATION",
    "STRATEGIES",
    "Adjudicate",
    "Ledger",
    "Offer",
    "Selective",
    "Single",
    "Strategy",
    "best_share",
    "make_strategy",
]

STRATEGIES: tuple[Strategy, ...] = (
    Single(),
    Adjudicate(),
    Discard(),
    Tiebreak(),
    Vote(3),
    Vote(5),
    Selective(),
)
MAX_VOTES = 25


def make_strategy(name: str) -> Strategy:
    known = {strategy.name: strategy for strategy in STRATEGIES}
    key = name.strip().lower()
    if key in known:
        return known[key]
    if (vote := re.fullmatch(r"vote-(\d{1,2})", key)) and 1 <= int(vote[1]) <= MAX_VOTES:
        return Vote(int(vote[1]))
    raise InputError(
        f'There is no strategy "{name}". Choose from {", ".join(known)}, '
        f"or vote-K for any K up to {MAX_VOTES}."
    )
