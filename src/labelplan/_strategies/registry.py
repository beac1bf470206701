"""The strategies for people, by name."""

import re

from labelplan._core.errors import InputError
from labelplan._kinds import Kind, Ordinal
from labelplan._strategies.protocol import Strategy
from labelplan._strategies.selective import Selective
from labelplan._strategies.study import Adjudicate, Discard, Single
from labelplan._strategies.voting import Average, Tiebreak, Vote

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


def strategies_for(kind: Kind) -> tuple[Strategy, ...]:
    """Those that may run unasked. Ratings are averaged where classes are voted on."""
    if not isinstance(kind, Ordinal):
        return STRATEGIES
    return (*(own for own in STRATEGIES if not isinstance(own, Vote)), *map(Average, (2, 3, 5)))


def check_suits(choice: str | Strategy, kind: Kind) -> None:
    name = choice.name if isinstance(choice, Average) else choice
    is_average = isinstance(name, str) and name.strip().lower().startswith("average-")
    if is_average and not isinstance(kind, Ordinal):
        raise InputError(
            f'The strategy "{name}" takes the mean of ratings. Add --kind ordinal, or use vote-K.'
        )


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
