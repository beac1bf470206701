"""`--anchor ITEMS=SCORE`, where a score may carry its margin, as in 400=78%+-2%."""

import re
from collections.abc import Mapping
from typing import Any

from labelplan._core.anchor import Anchor
from labelplan._core.errors import InputError
from labelplan._options import typed_numbers as typed
from labelplan._options.option import Form

_PLUS_OR_MINUS = re.compile(r"±|\+/?-")


def _whole_number(text: str) -> int:
    number = typed.amount(text)
    if typed.currencies_in(text) or not number.is_integer():
        raise ValueError(text)
    return int(number)


def _score_and_margin(text: str) -> tuple[float, float | None]:
    score, *margins = (part.strip() for part in _PLUS_OR_MINUS.split(text, maxsplit=1))
    if not margins:
        return typed.share(score), None
    if score.endswith("%") != margins[0].endswith("%"):
        raise typed.AmbiguousError("mixes a percentage and a fraction. Write it as in 78%+-2%")
    return typed.share(score), typed.share(margins[0])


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
