"""Values of any type as the text that a person would see in a cell."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelplan._core.wording import name_some

Cells: TypeAlias = NDArray[Any]  # of str objects

NO_CLASS = "[]"  # the answer that none applies
_SHOWN = 8


def as_text(value: Any) -> str:
    """Missing is "", a whole float has no ".0", and a list or mapping is JSON."""
    if isinstance(value, str):
        # JSON can hold half of an emoji, which cannot be written, and NUL, where pandas stops
        # comparing strings. Each gives way to one character, so that offsets into a text hold.
        text = str(value).replace("\0", "\N{ZERO WIDTH SPACE}")
        return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        plain = value if isinstance(value, dict) else list(value)
        return json.dumps(plain, ensure_ascii=False, default=str) if plain else ""
    if isinstance(value, bytes):  # a string without its type, or else an image or the like
        return "" if b"\0" in value else value.decode(errors="replace")
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def is_empty_list(value: Any) -> bool:
    if isinstance(value, dict):
        return "choices" in value and is_empty_list(value["choices"])
    return isinstance(value, list | tuple | set | np.ndarray) and not len(value)


def cells_of(values: Iterable[Any]) -> Cells:
    return np.fromiter(values, dtype=object)


def each_distinct(cells: Cells, change: Callable[[str], Any]) -> Cells:
    """`change` applied to every cell, computed once for each distinct one."""
    if len(cells) and cells[0] == cells[-1] and (cells == cells[0]).all():  # an absent column
        return cells_of([change(cells[0])]).repeat(len(cells))
    codes, distinct = pd.factorize(cells)
    return cells_of(map(change, distinct))[codes]


def joined_ids(columns: Sequence[Cells]) -> Cells:
    """One id from its parts, as in D7/3. A slash in a part is escaped, so no two ids meet."""
    if len(columns) == 1:
        return columns[0]
    escaped = (each_distinct(one, partial(re.sub, r"[\\/]", r"\\\g<0>")) for one in columns)
    return cells_of(
        "/".join(row) if "".join(row).strip() else "" for row in zip(*escaped, strict=True)
    )


def listed(names: Iterable[object]) -> str:
    """The first few names, quoted, for a message."""
    return name_some([f'"{str(name)[:60]}"' for name in names], _SHOWN)
