"""Picks: which of the pool's items are bought next."""

from collections.abc import Iterable

from labelplan._core.class_names import check_class
from labelplan._core.errors import InputError
from labelplan._picks.margins import Likely, Uncertain
from labelplan._picks.protocol import Pick, Random
from labelplan._picks.rounds import RANDOM_SHARE, Round, choose_round, ranked_by, round_size

__all__ = [
    "RANDOM_SHARE",
    "Likely",
    "Pick",
    "Random",
    "Round",
    "Uncertain",
    "check_pick",
    "choose_round",
    "make_pick",
    "picks_for",
    "ranked_by",
    "round_size",
]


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
