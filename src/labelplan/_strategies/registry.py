"""The strategies for people, by name."""

import re

from labelplan._core.errors import InputError
from labelplan._strategies.protocol import Strategy
from labelplan._strategies.selective import Selective
from labelplan._strategies.study import Adjudicate, Discard, Single
from labelplan._strategies.voting import Tiebreak, Vote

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


def make_strategy(choice: str | Strategy) -> Strategy:
    if isinstance(choice, Strategy):
        return choice
    known = {strategy.name: strategy for strategy in STRATEGIES}
    key = str(choice).strip().lower()
    if key in known:
        return known[key]
    if (vote := re.fullmatch(r"vote-(\d{1,2})", key)) and 1 <= int(vote[1]) <= MAX_VOTES:
        return Vote(int(vote[1]))
    raise InputError(
        f'There is no strategy "{choice}". Choose from {", ".join(known)}, '
        f"or vote-K for any K up to {MAX_VOTES}."
    )
