"""Kinds of label: a class, a rating, a set of classes, or spans."""

from collections.abc import Mapping, Sequence
from typing import Any

from labelplan._core.errors import InputError, check_choice
from labelplan._kinds.multi_label import MultiLabel
from labelplan._kinds.ordinal import Ordinal
from labelplan._kinds.parts import NO_OR_YES
from labelplan._kinds.protocol import UNSTATED, Classes, Kind
from labelplan._kinds.spans import Spans

__all__ = [
    "NO_OR_YES",
    "UNSTATED",
    "Classes",
    "Kind",
    "MultiLabel",
    "Ordinal",
    "Spans",
    "check_is_closed",
    "kind_of",
]

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Classes, Ordinal, MultiLabel, Spans)}


def kind_of(options: Mapping[str, Any], as_read: Kind = UNSTATED) -> Kind:
    """The kind that options or settings give, or else the one that the readers recognised."""
    kind = _make_kind(options.get("kind"), options.get("order", ()), options.get("tolerance"))
    return as_read if kind == UNSTATED else kind


def _make_kind(choice: str | Kind | None, order: Sequence[str], tolerance: float | None) -> Kind:
    """`choice` is a kind or its name. An `order` alone says that the labels are ratings."""
    if choice is None and order:
        choice = Ordinal.name
    if choice is not None and not isinstance(choice, Kind):
        choice = str(choice).strip().lower().replace("_", "-").replace("multil", "multi-l")
        check_choice("kind", choice, KINDS)
    if choice == Ordinal.name:
        scale = tuple(map(str, order))
        return Ordinal(scale) if tolerance is None else Ordinal(scale, tolerance)
    if order or tolerance is not None:
        flag = "--order" if order else "--tolerance"
        raise InputError(f"{flag} is for ratings. Leave it out, or give --kind ordinal.")
    if choice is None:
        return UNSTATED
    return choice if isinstance(choice, Kind) else KINDS[choice]()


def check_is_closed(kind: Kind, what: str) -> None:
    """Refuse an open kind for `what` needs the chance of each answer."""
    if kind.is_open:
        raise InputError(
            f"{what} is for classes, ratings and sets of classes, and these labels are "
            f"{kind.name}. Leave it out, or use `labelplan plan` or `labelplan agreement`."
        )
