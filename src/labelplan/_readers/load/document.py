"""One loaded file, sheet or DataFrame, before its format is known."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Ints
from labelplan._core.errors import InputError
from labelplan._core.names import nearest_name
from labelplan._readers.cells import NO_CLASS, Cells, as_text, cells_of, is_empty_list, listed
from labelplan._readers.column_names import name_key
from labelplan._readers.options import check_table
from labelplan._readers.round_trip_fields import PREFIX

Fields: TypeAlias = dict[str, Any]

_WRAPPERS = ("meta", "metadata", "data", "fields")
_MARK = re.compile(r"(text|item|group):(?=[^:\s])")  # as labelplan's own files give a role
_TOOLS_PREFIX = re.compile(r"^(Input\.|INPUT:|data\.)")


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
    records: Sequence[Fields] = ()
    content: bytes = b""
    all_text: bool = False  # the grid was read from a file, and holds only str
    dropped: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    sheet: str = ""  # where a workbook gives several documents
    title: str = ""  # of its sheet, in any workbook
    _converted: dict[str, Cells] = field(default_factory=dict, init=False)
    _factorized: dict[str, tuple[Ints, Cells]] = field(default_factory=dict, init=False)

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

    def cells(self, column: str | None) -> Cells:
        """A column as text, in which an empty list is written out; all empty if there is none."""
        if column is None or column not in self.frame:
            return cells_of([""]).repeat(len(self.frame))
        if column not in self._converted:
            own = self.frame[column]  # a float32 is written as it was typed, and not widened
            values = cells_of(own.to_numpy()) if own.dtype == "float32" else own.to_numpy(object)
            if not self.all_text:
                given = pd.notna(values)
                values = np.where(given, values, "")
                values[given] = cells_of(
                    as_text(one) or NO_CLASS * is_empty_list(one) for one in values[given]
                )
            self._converted[column] = values
        return self._converted[column]

    def factorized(self, column: str | None) -> tuple[Ints, Cells]:
        """A code for each cell of a column, and the distinct cells that the codes stand for."""
        if column is None:
            return np.zeros(len(self.frame), np.int32), cells_of([""])
        if column not in self._factorized:
            codes, distinct = pd.factorize(self.cells(column))
            self._factorized[column] = codes.astype(np.int32), distinct
        return self._factorized[column]

    def codes(self, *columns: str | None) -> Ints:
        """A number from 0 for each row, which it shares with those alike in these columns."""
        keys = np.zeros(len(self.frame), dtype=np.int64)
        for codes, distinct in (self.factorized(name) for name in columns if name is not None):
            keys = pd.factorize(keys * len(distinct) + codes)[0]
        return keys

    def count_distinct(self, *columns: str | None) -> int:
        """How many different rows these columns have between them."""
        return int(self.codes(*columns).max(initial=-1)) + 1

    def marked(self, *roles: str) -> list[str]:
        """The columns with a header such as text:NAME."""
        return [name for name in self.columns if (m := _MARK.match(name)) and m[1] in roles]

    def with_columns(self, new: Mapping[str, Cells], without: Iterable[str] = ()) -> "Document":
        index = self.frame.index
        cells = {name: pd.Series(own, index, object) for name, own in new.items()}
        return (
            replace(self, grid=self.frame.drop(columns=list(without)).assign(**cells))
            if new
            else self
        )

    def rows(self) -> Sequence[Fields]:
        """The records, or a record for each row of the grid."""
        if self.grid is None:
            return self.records
        return [dict(zip(self.columns, row, strict=True)) for row in self.grid.to_numpy(object)]

    def check_cells(self, column: str | None, good: Bools, what: str) -> None:
        """Refuse the first cell that is not `what` the column should hold."""
        for row in np.flatnonzero(~good)[:1]:
            cell = self.cells(column)[row][:40]
            raise InputError(f'{self.where(row)}: "{cell}" in the column "{column}" is not {what}.')

    def where(self, position: int) -> str:
        unit = "record" if self.grid is None else "row"
        return f"{self.name}, {unit} {self.frame.index[position]}"


def flatten(record: Mapping[str, Any], prefix: str = "") -> Fields:
    """Nested keys as dotted names. Those in a mere wrapper keep their own, unless it is taken."""
    flat: Fields = {}
    for key, value in record.items():
        if not isinstance(value, dict) or "choices" in value or str(key).startswith(PREFIX):
            flat[f"{prefix}{key}"] = value
        elif key in _WRAPPERS and not prefix:
            inner = flatten(value).items()
            flat |= {f"{key}.{name}" if name in record else name: cell for name, cell in inner}
        else:
            flat |= flatten(value, f"{prefix}{key}.")
    return flat


def under(record: Fields, prefix: str) -> Fields:
    """The values whose keys start with the prefix, under the rest of their keys."""
    return {key.removeprefix(prefix): record[key] for key in record if key.startswith(prefix)}


def unmarked(name: str) -> str:
    return name[mark.end() :] if (mark := _MARK.match(name)) else name


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """The name that the user means: as typed, or else apart from case, punctuation and prefix."""
    if wanted in names:
        return wanted
    keys = (name_key(unmarked(one)) for one in (wanted, _TOOLS_PREFIX.sub("", wanted)))
    return next(
        (one for key in keys for one in names if name_key(unmarked(one)) == key != ""), None
    )


def find_names(wanted: Sequence[str], names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names that are meant, and what matches none. A comma may part two, or be in one."""
    pieces = [piece.strip() for one in wanted for piece in one.split(",")]
    by_commas: defaultdict[int, list[str]] = defaultdict(list)
    for name in names:
        by_commas[name.count(",")].append(name)
    found, lacking = [], []
    while pieces:
        for commas in sorted((n for n in {0, *by_commas} if n < len(pieces)), reverse=True):
            if (match := match_name(",".join(pieces[: commas + 1]), by_commas[commas])) is not None:
                found.append(match)
                break
        else:
            lacking.append(pieces[0])
        del pieces[: commas + 1]
    return list(dict.fromkeys(found)), lacking


def require_names(
    wanted: Sequence[str], names: Sequence[str], source: str, option: str
) -> list[str]:
    found, lacking = find_names(wanted, names)
    if lacking:
        shown = list(dict.fromkeys(map(unmarked, names)))
        nearest = nearest_name(lacking[0], shown)
        advice = (
            f'Did you mean --{option} "{nearest}"?'
            if nearest
            else f"Name one of them with --{option}."
        )
        cause = f'{source} has no column "{lacking[0]}".'
        raise MissingNameError(option, f"{cause} Its columns are: {listed(shown)}. {advice}")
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
