"""One loaded file, sheet or DataFrame, before its format is known."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from labelplan._core.arrays import Ints
from labelplan._core.errors import InputError
from labelplan._readers.cells import Cells, as_text, cells_of, listed
from labelplan._readers.column_names import name_key
from labelplan._readers.options import check_table

Record: TypeAlias = dict[str, Any]

FRAME = "DataFrame"
_WRAPPERS = ("meta", "metadata", "data", "fields")


class MissingNameError(InputError):
    """An option names a column or question that is not here, though another source may have it."""

    def __init__(self, option: str, message: str) -> None:
        super().__init__(message)
        self.option = option


@dataclass(frozen=True, eq=False)
class Document:
    """A grid of cells, JSON records, or bytes that only their own format can parse."""

    path: PurePath
    grid: pd.DataFrame | None = None  # indexed by row number
    records: Sequence[Record] = ()
    content: bytes = b""
    all_text: bool = False  # the grid was read from a file, and holds only str
    dropped: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    sheet: str = ""  # where a workbook gives several documents

    @property
    def name(self) -> str:
        return f"{self.path.name} [{self.sheet}]" if self.sheet else self.path.name

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The grid, or the records with nested keys as dotted columns."""
        if self.grid is not None:
            return self.grid
        rows = [flatten(record) for record in self.records]
        width = len(set().union(*rows))
        check_table(self.name, width, width * len(rows) - sum(map(len, rows)))
        return pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    @cached_property
    def keys(self) -> frozenset[str]:
        """The column names, or the records' outermost keys."""
        return frozenset(self.columns if self.grid is not None else set().union(*self.records))

    @cached_property
    def _converted(self) -> dict[str, Cells]:
        return {}

    def cells(self, column: str | None) -> Cells:
        """A column as text; all empty if there is no such column."""
        if column is None or column not in self.frame:
            return cells_of([""]).repeat(len(self.frame))
        if column not in self._converted:
            values = self.frame[column].to_numpy(object)
            if not self.all_text:
                given = pd.notna(values)
                values = np.where(given, values, "")
                values[given] = cells_of(map(as_text, values[given]))
            self._converted[column] = values
        return self._converted[column]

    @cached_property
    def _factorized(self) -> dict[str | None, tuple[Ints, Cells]]:
        return {}

    def factorized(self, column: str | None) -> tuple[Ints, Cells]:
        """A code for each cell of a column, and the distinct cells that the codes stand for."""
        if column not in self._factorized:
            codes, distinct = pd.factorize(self.cells(column))
            self._factorized[column] = codes.astype(np.int32), distinct
        return self._factorized[column]

    def count_distinct(self, *columns: str | None) -> int:
        """How many different rows these columns have between them."""
        keys = np.zeros(len(self.frame), dtype=np.int64)
        for codes, distinct in (self.factorized(name) for name in columns if name is not None):
            keys = pd.factorize(keys * len(distinct) + codes)[0]
        return int(keys.max(initial=-1)) + 1

    def rows(self) -> Sequence[Record]:
        """The records, or a record for each row of the grid."""
        if self.grid is None:
            return self.records
        return [dict(zip(self.columns, row, strict=True)) for row in self.grid.to_numpy(object)]

    def where(self, position: int) -> str:
        unit = "record" if self.grid is None else "row"
        return f"{self.name}, {unit} {self.frame.index[position]}"


def flatten(record: Mapping[str, Any], prefix: str = "") -> Record:
    """Nested keys as dotted names. Those in a mere wrapper keep their own, unless it is taken."""
    flat: Record = {}
    for key, value in record.items():
        if not isinstance(value, dict) or "choices" in value:
            flat[f"{prefix}{key}"] = value
        elif key in _WRAPPERS and not prefix:
            inner = flatten(value).items()
            flat |= {f"{key}.{name}" if name in record else name: cell for name, cell in inner}
        else:
            flat |= flatten(value, f"{prefix}{key}.")
    return flat


def under(record: Record, prefix: str) -> Record:
    """The values whose keys start with the prefix, under the rest of their keys."""
    return {key.removeprefix(prefix): record[key] for key in record if key.startswith(prefix)}


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """The name that the user means: as typed, or else apart from case and punctuation."""
    if wanted in names:
        return wanted
    return next((name for name in names if name_key(name) == name_key(wanted) != ""), None)


def require_name(wanted: str, names: Sequence[str], source: str, option: str) -> str:
    found = match_name(wanted, names)
    if found is None:
        raise MissingNameError(
            option,
            f'{source} has no column "{wanted}". Its columns are: {listed(names)}. '
            f"Name one of them with --{option}.",
        )
    return found


def file_annotators(documents: Sequence[Document]) -> list[str]:
    """A distinct name for each document: its sheet or file name, with its folder if need be."""
    stems = [document.sheet or document.path.stem for document in documents]
    shared = Counter(stems)
    names = [
        stem if shared[stem] == 1 else f"{document.path.parent.name}/{stem}".lstrip("/")
        for stem, document in zip(stems, documents, strict=True)
    ]
    return numbered_apart(names)


def numbered_apart(names: Sequence[str]) -> list[str]:
    """The names, with " (2)" and so on after those that repeat."""
    taken: dict[str, None] = {}
    count: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in taken:
            count[name] += 1
            candidate = f"{name} ({count[name] + 1})"
        taken[candidate] = None
    return list(taken)
