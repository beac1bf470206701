"""Numbers, names and flags as they read in a sentence."""

import re
import shlex
from collections.abc import Sequence
from decimal import Decimal

from labelplan._core.intervals import Estimate
from labelplan._core.prices import money as money
from labelplan._core.prices import rough as rough

UNDEFINED = "n/a"


def percent(share: float | None, digits: int = 1) -> str:
    return UNDEFINED if share is None else f"{share:.{digits}%}"


def points(gap: float | None, sign: str = "") -> str:
    """A difference of scores, in percentage points."""
    return UNDEFINED if gap is None else f"{100 * gap:{sign}z.1f}"


def points_range(gap: Estimate, sign: str = "") -> str:
    ends = "" if gap.low is None else f" ({points(gap.low, sign)} to {points(gap.high, sign)})"
    return points(gap.value, sign) + ends


def chance(share: float) -> str:
    """A forecast is never certain, so the ends are left open."""
    return "over 99%" if share > 0.99 else "under 1%" if share < 0.01 else percent(share, 0)


def plain_number(amount: float) -> str:
    """An amount to give to a flag: three figures, with no exponent, separator or currency."""
    return f"{Decimal(f'{amount:.3g}'):f}"


def decimal(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:z.2f}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the names inside as they are."""
    return text[:1].upper() + text[1:]


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def as_typed(value: str) -> str:
    """A flag's value as a shell needs it."""
    if re.fullmatch(r"[\w:.-]*\w", value):
        return value
    return shlex.quote(value) if re.search(r'["$`!\\]', value) else f'"{value}"'


MOST_NAMES = 5


def name_some(names: Sequence[str], most: int = MOST_NAMES) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def name_class(task: str, label: str) -> str:
    return f'"{label}" in {task}' if task else f'"{label}"'
