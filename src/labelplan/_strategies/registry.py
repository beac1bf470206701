"""The strategies for people, by name."""

import re

from labelplan._core.errors import InputError
from labelplan._kinds import Kind, Ordinal
from labelplan._strategies.protocol import Strategy
from labelplan._strategies.selective import Selective
from labelplan._strategies.study import Adjudicate, Discard, Single
from labelplan._strategies.voting import Average, Tiebreak, Vote

_FOR_ANY_KIND = Single(), Adjudicate(), Discard(), Tiebreak()
STRATEGIES: tuple[Strategy, ...] = (*_FOR_ANY_KIND, Vote(3), Vote(5), Selective())
_FOR_RATINGS = (*_FOR_ANY_KIND, Selective(), Average(2), Average(3), Average(5))
MAX_VOTES = 25


def strategies_for(kind: Kind) -> tuple[Strategy, ...]:
    """Those that may run unasked. Ratings are averaged where classes are voted on."""
    return _FOR_RATINGS if isinstance(kind, Ordinal) else STRATEGIES


def make_strategy(choice: str | Strategy) -> Strategy:
    if isinstance(choice, Strategy):
        return choice
    known = {strategy.name: strategy for strategy in STRATEGIES}
    key = str(choice).strip().lower()
    if key in known:
        return known[key]
    if (sized := re.fullmatch(r"(vote|average)-(\d{1,2})", key)) and 0 < int(sized[2]) <= MAX_VOTES:
        return (Vote if sized[1] == "vote" else Average)(int(sized[2]))
    raise InputError(
        f'There is no strategy "{choice}". Choose from {", ".join(known)}, '
        f"or vote-K for any K up to {MAX_VOTES}. For ratings there is average-K too."
    )
