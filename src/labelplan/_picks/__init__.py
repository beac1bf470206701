"""Picks: which of the pool's items are bought next."""

from labelplan._core.errors import check_choice
from labelplan._picks.protocol import Pick, Random

__all__ = ["PICKS", "Pick", "Random", "make_pick"]

PICKS: tuple[Pick, ...] = (Random(),)


def make_pick(choice: str | Pick) -> Pick:
    if isinstance(choice, Pick):
        return choice
    known = {pick.name: pick for pick in PICKS}
    check_choice("pick", choice, known)
    return known[choice]
