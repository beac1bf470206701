"""A score that the user measured with their own model."""

from dataclasses import dataclass

from labelplan._core.errors import InputError

MOST_ITEMS = 10**7
MOST_MARGIN = 0.5


@dataclass(frozen=True)
class Anchor:
    items: int  # trained on, over all tasks
    score: float
    margin: float | None = None  # half of its 90% interval, where the user knows it

    def __post_init__(self) -> None:
        if not 1 <= self.items <= MOST_ITEMS:
            raise InputError(
                f"--anchor names {self.items:,} items, but they must be from 1 to {MOST_ITEMS:,}. "
                "Give the number that your model was trained on."
            )
        if not 0 <= self.score <= 1:
            raise InputError(
                f"--anchor has the score {self.score:g}, but it must be from 0 to 1. "
                "Write a percentage as 0.85 or 85%."
            )
        if self.margin is not None and not 0 < self.margin <= MOST_MARGIN:
            raise InputError(
                f"--anchor has the margin {self.margin:g}, but it must be above 0 and at most "
                f"{MOST_MARGIN}. Write two points as 0.02 or 2%."
            )
