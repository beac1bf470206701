"""A score that the user measured with their own model, as in `--anchor 400=78%+-2%`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from labelplan._core.errors import InputError
from labelplan._options.option import AmbiguousError, Form, amount, currencies_in, share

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


_PLUS_OR_MINUS = re.compile(r"±|\+/?-")


def _whole_number(text: str) -> int:
    number = amount(text)
    if currencies_in(text) or not number.is_integer():
        raise ValueError(text)
    return int(number)


def _score_and_margin(text: str) -> tuple[float, float | None]:
    score, *margins = (part.strip() for part in _PLUS_OR_MINUS.split(text, maxsplit=1))
    if not margins:
        return share(score), None
    if score.endswith("%") != margins[0].endswith("%"):
        raise AmbiguousError("mixes a percentage and a fraction. Write it as in 78%+-2%")
    return share(score), share(margins[0])


def _checked_score(text: str) -> float | str:
    """With a margin it stays text, which a project's settings can hold."""
    score, margin = _score_and_margin(text)
    return score if margin is None else text


ITEMS = Form(_whole_number, "400=0.78, with a whole number of items first")
SCORE = Form(_checked_score, "0.78, 78% or 78%+-2%")


def anchors_of(options: Mapping[str, Any]) -> tuple[Anchor, ...]:
    anchors: dict[int, Anchor] = {}
    for key, value in options.get("anchor", {}).items():
        # A mapping from Python may hold anything, so it is read as its text would be.
        items, score = ITEMS.read("--anchor", str(key)), SCORE.read("--anchor", str(value))
        if items in anchors:
            raise InputError(f'--anchor names "{items}" twice. Give each once.')
        anchors[items] = Anchor(items, *_score_and_margin(str(score)))
    return tuple(anchors[items] for items in sorted(anchors))
