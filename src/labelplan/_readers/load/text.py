"""Text to rows or records: CSV and JSON, where a table's header is, and which rows hold data."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Ints
from labelplan._core.errors import InputError
from labelplan._files.folders import CONLL_SUFFIXES, LAYOUT_FILES
from labelplan._kinds.tags import OUTSIDE, TAG
from labelplan._readers.cells import Cells, cells_of, each_distinct, listed
from labelplan._readers.column_names import (
    ANNOTATOR,
    KNOWN,
    TOKENS,
    is_annotator_name,
    name_key,
    named,
)
from labelplan._readers.load.document import Document, numbered_apart
from labelplan._readers.options import MAX_FILE_BYTES, MAX_NESTING, check_table

HEAD_ROWS = 40  # searched for the header
_SEARCHED_COLUMNS = 60
_MOSTLY = 0.75
_CHUNK_CELLS = 100_000
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|average:?|```", re.IGNORECASE)
_SEPARATORS = ",\t;|"
_SAMPLE_BYTES = 1_000_000
_SPACE = re.compile(r"[\s\ufeff]*")
_WRAPPERS = ("data", "records", "items", "rows", "tasks", "examples", "results")
WEBANNO_START = "#FORMAT=WebAnno TSV"
_TAGGED_ROWS = 2000  # searched for tags


def known_names(row: Sequence[str]) -> int:
    return len({name_key(cell) for cell in row if len(cell) < 40} & KNOWN)


def header_position(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is about as full as the table, unless a later one names it better.

    Titles and notes above the header are not that full, and a legend names no columns.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [known_names(row) for row in rows]
    widest = max(filled, default=0)
    full = [
        position
        for position, count in enumerate(filled)
        if count > widest / 2 or known[position] >= 2 or (known[position] and widest == 2)
    ]
    if (first := next((at for at in full if known[at] >= 2), None)) is not None or not full:
        return first or 0
    merit = {at: _merit(rows[at]) for at in full}
    better = [at for at in full if merit[at] > merit[full[0]] and _heads(rows[at], rows[at + 1 :])]
    return max(better, key=merit.__getitem__, default=full[0])


def _header(rows: Sequence[list[str]]) -> tuple[int, list[str]]:
    """The header's last row and its names, which merged cells may have spread over two rows."""
    at = header_position(rows)
    names = [name for name in rows[at] if name.strip()]
    if at and len(set(names)) < len(names) and sum(map(bool, rows[at - 1])) > 1:
        return at, _joined(rows[at - 1], rows[at])
    if at + 1 < len(rows) and _fills_gaps(rows[at], rows[at + 1], rows[at + 2 :]):
        return at + 1, _joined(rows[at], rows[at + 1])
    return at, rows[at]


def _fills_gaps(upper: list[str], lower: list[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the lower row names the columns of classes that the upper one leaves unnamed."""
    gaps = [at for at in range(1, len(lower)) if not "".join(upper[at : at + 1]).strip()]
    gaps = [at for at in gaps if any("".join(row[at : at + 1]) for row in below)]
    if not gaps or len(lower) > _SEARCHED_COLUMNS:
        return False
    spanned = sorted({*gaps, *(at - 1 for at in gaps)})
    full = [row for row in below if len(row) > spanned[-1]]
    return _heads([lower[at] for at in spanned], [[row[at] for at in spanned] for row in full])


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """The lower names, each after the heading that spans it if it would be ambiguous alone."""
    upper = [*upper, *[""] * len(lower)][: len(lower)]
    spans: Iterator[str] = accumulate(upper, lambda left, cell: cell.strip() or left)
    return [
        f"{span} {name}".strip() if not name or lower.count(name) > 1 else name
        for span, name in zip(spans, lower, strict=True)
    ]


def _merit(row: Sequence[str]) -> tuple[int, int]:
    """The cells named as columns usually are, then those filled. An index may have no name."""
    short = [cell for cell in row[:_SEARCHED_COLUMNS] if len(cell) < 25]
    usual = sum(name_key(cell) in KNOWN or is_annotator_name(cell) for cell in short)
    return usual, sum(bool(cell.strip()) for cell in row[1:])


def _heads(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the row stands out from the columns of numbers or classes under it."""
    apart = []
    for position, cell in enumerate(row[:_SEARCHED_COLUMNS]):
        column = [one[position] for one in below if position < len(one) and one[position].strip()]
        numeric = not any(letter.isalpha() for value in column for letter in value)
        if len(column) >= 4 and (numeric or len(set(column)) <= len(column) / 2):
            apart.append(cell not in column and any(map(str.isalpha, cell)))
    return sum(apart) > max(1, _MOSTLY * len(apart))


def grid_document(
    path: PurePath, rows: Iterable[list[str]], sheet: str = "", numbers: Sequence[int] = ()
) -> Document:
    """The table in `rows`, without titles, blank rows, unused columns or repeats of the header.

    `numbers` are the rows' own, where blank ones have been left out already.
    """
    rows = iter(rows)
    head = list(islice(rows, HEAD_ROWS))
    if not any(cell.strip() for row in head for cell in row):
        return Document(path, grid=pd.DataFrame(), sheet=sheet)
    start, header = _header(head)
    check_table(path.name, len(header))
    body = _even_rows(chain(head[start + 1 :], rows), len(header), path, start + 2)
    cells = _matrix(body, len(header))
    names = [name.strip() for name in header]
    repeated = _rows_equal(cells, names)
    blank = _rows_equal(cells, [""] * len(names))
    width = max(position for position, name in enumerate(names, 1) if name)
    aside = _rows_equal(cells, [""] * width) & ~blank
    kept = np.flatnonzero(~(blank | aside | repeated))
    footer = path.name not in LAYOUT_FILES and len(kept) > 1 and _ends_in_footer(cells, kept)
    kept = kept[:-1] if footer else kept
    columns = {
        name: _unpadded(cells[kept, position], header[position])
        for position, name in enumerate(numbered_apart(names))
        if names[position] or (cells[kept, position] != "").any()
    }
    index = np.asarray(numbers)[kept + start + 1] if numbers else kept + start + 2
    grid = pd.DataFrame(columns, index=index, dtype=object)
    dropped = {"repeated header": int(repeated.sum()), "total or note under the table": int(footer)}
    dropped["note beside the table"] = int(aside.sum())
    warnings = _repeated_names(path, names)
    return Document(path, grid, all_text=True, dropped=dropped, warnings=warnings, sheet=sheet)


def _repeated_names(path: PurePath, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        f'{path.name} has {count} columns called "{name}". The second is read as "{name} (2)".'
        for name, count in Counter(names).items()
        if name and count > 1
    )


def _even_rows(
    rows: Iterable[list[str]], width: int, path: PurePath, first: int
) -> Iterator[list[str]]:
    added = 0
    for number, row in enumerate(rows, first):
        if len(row) == width:
            yield row
        elif any(cell.strip() for cell in row[width:]):
            raise InputError(
                f"{path.name}, row {number} has {len(row)} cells, but the header has {width}. "
                "Put quotes round any cell that holds the separator, or name the extra column."
            )
        else:
            added += width - len(row)
            check_table(path.name, width, added)
            yield row[:width] + [""] * (width - len(row))


def _matrix(rows: Iterator[list[str]], width: int) -> Cells:
    """Equal cells in a chunk share one string, which keeps a million rows small."""
    chunks = [np.empty(0, dtype=object)]
    while cells := list(chain.from_iterable(islice(rows, _CHUNK_CELLS // width))):
        codes, distinct = pd.factorize(cells_of(cells))
        chunks.append(distinct[codes])
    return np.concatenate(chunks).reshape(-1, width)


def _rows_equal(cells: Cells, wanted: Sequence[str]) -> Bools:
    candidates = np.arange(len(cells))
    for position, value in enumerate(wanted):
        found = cells_of(map(str.strip, cells[candidates, position]))
        # Files joined end to end keep their byte-order marks.
        candidates = candidates[(found == value) | (found == f"\ufeff{value}" if value else False)]
    return np.bincount(candidates, minlength=len(cells)) > 0


def _ends_in_footer(cells: Cells, rows: Ints) -> bool:
    """Whether the last row is a row of totals, or a sentence alone under a column of ids."""
    first, *others = (cell.strip() for cell in cells[rows[-1]])
    above = cells[rows[:-1][-HEAD_ROWS:], 0]
    if not others or any(cell.strip() == first for cell in above):
        return False
    if " " in first and not any(others) and not any(" " in cell.strip() for cell in above):
        return first.isascii() and all(cell.isascii() for cell in above)
    return bool(_TOTAL.fullmatch(first)) and not any(map(str.isalpha, "".join(others)))


def _unpadded(cells: Cells, name: str) -> Cells:
    """Spaces round a column's name show that the file is padded, and that they are not data."""
    return each_distinct(cells, str.strip) if name != name.strip() else cells


class _StrayQuoteError(InputError):
    pass


def delimited_document(path: PurePath, content: bytes) -> Document:
    """The table in UTF-8 `content`."""
    sample = content[:_SAMPLE_BYTES].decode("utf-8", "ignore")
    heads = {separator: _head(sample, separator) for separator in _SEPARATORS}
    separator = max(heads, key=lambda separator: _fit(heads[separator]))
    header = heads[separator][header_position(heads[separator])]
    spaced = len(header) > 1 and all(name.startswith(" ") for name in header[1:])
    dialect = {"delimiter": separator, "skipinitialspace": spaced}
    try:
        return grid_document(path, _rows(path, content, dialect))
    except _StrayQuoteError:
        if separator != "\t":
            raise
    # Many programs write tab-separated text with no quoting at all.
    return grid_document(path, _rows(path, content, dialect | {"quoting": csv.QUOTE_NONE}))


def has_structure(text: str) -> bool:
    """Whether a text file is a table under its header, or JSON, and not an item on each line."""
    if re.match(r'\s*\[?\s*\{\s*"[^"]*"\s*:', text):
        return True
    for separator in _SEPARATORS:
        rows = [row for row in _head(text[:_SAMPLE_BYTES], separator) if row] or [[]]
        header, *body = rows[header_position(rows) :]
        even = [len(row) for row in body].count(len(header)) >= 0.9 * len(body)
        names = all(len(cell.split()) <= 3 for cell in header) and len(header) > 1
        prose = separator == "\t" and all(len(max(row, key=len).split()) > 3 for row in body)
        if known_names(header) > 1 or (even and names and body and (known_names(header) or prose)):
            return True
    return False


def conll_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and columns. A line that ends a sentence has none."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = line.strip(" \t\n")
        row = re.split(" *\t[ \t]*" if "\t" in line else " +", line)
        if not line or line.startswith("-DOCSTART-"):
            yield number, []
        elif not line.startswith("#") or TAG.fullmatch(row[-1]) or row[-1] == "_":  # a hashtag
            yield number, row


def names_tokens(row: Sequence[str]) -> bool:
    return name_key(row[0]) in TOKENS and not TAG.fullmatch(row[-1])


def is_conll(path: PurePath, text: str) -> bool:
    """By its name, or by lines that have a token first and a tag last."""
    if path.suffix.lower() in CONLL_SUFFIXES:
        return True
    rows = [row for _, row in islice(conll_rows(text[:_SAMPLE_BYTES]), _TAGGED_ROWS) if row]
    if rows and names_tokens(rows[0]) and not named(rows[0], ANNOTATOR):
        rows = rows[1:]
    tags = {row[-1] if len(row) > 1 else "" for row in rows[:-1] or rows} - {"_"}
    is_marked = OUTSIDE in tags and any(len(row[-1]) > 2 for row in rows)
    return is_marked and all(map(TAG.fullmatch, tags)) and not any(" " in row[0] for row in rows)


def _head(sample: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(MAX_FILE_BYTES)
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
    return list(islice(rows, HEAD_ROWS)) or [[]]


def _fit(rows: list[list[str]]) -> tuple[int, bool, float, int]:
    """How well a separator explains the first rows; more is better."""
    header, *body = rows[header_position(rows) :]
    widths = [len(row) for row in body if row]
    even = widths.count(len(header)) / len(widths) if widths else 1.0
    return known_names(header), len(header) > 1, even, len(header)


def _rows(path: PurePath, content: bytes, dialect: dict[str, Any]) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    reader = csv.reader(lines, strict=True, **dialect)
    line = 0
    try:
        for row in reader:
            if reader.line_num > line + 1 and _swallows_rows(row, dialect["delimiter"]):
                raise csv.Error
            line = reader.line_num
            yield row
    except csv.Error as error:
        raise _StrayQuoteError(
            f"{path.name}, line {line + 1} has a quote that does not close where its cell ends. "
            'Put quotes round the whole cell and double those inside it ("").'
        ) from error


def _swallows_rows(row: list[str], separator: str) -> bool:
    """Whether two stray quotes have made one cell of several tab-separated rows."""
    return separator == "\t" and any(
        "\n" in cell and cell.count("\t") >= max(len(row) - 1, 1) * cell.count("\n") for cell in row
    )


def json_document(path: PurePath, text: str) -> Document:
    try:
        values = list(_values(text))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name}, line {error.lineno} is not valid JSON ({error.msg}). "
            "Correct that line or export the file again."
        ) from error
    except RecursionError as error:
        raise _too_deep(path) from error
    except ValueError as error:
        raise InputError(
            f"{path.name} holds a number too long to read. Put it in quotes."
        ) from error
    _check_nesting(path, values)
    if len(values) == 1 and isinstance(values[0], dict):
        values = _unwrapped(path, values[0])
    entries = [entry for value in values for entry in (value if type(value) is list else [value])]
    records = [{"text": entry} if isinstance(entry, str) else entry for entry in entries]
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                f"{path.name}, record {number} is {listed([record])}, which has no field names. "
                'Give an object for each row, such as {"item": ..., "label": ...}.'
            )
    return Document(path, records=records)


def _values(text: str) -> Iterator[Any]:
    """Each JSON value in turn, so that one value and a value a line read alike."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield value


def _check_nesting(path: PurePath, level: list[Any]) -> None:
    for _ in range(MAX_NESTING + 1):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise _too_deep(path)


def _too_deep(path: PurePath) -> InputError:
    return InputError(
        f"{path.name} is nested more than {MAX_NESTING} levels deep, which is the limit. "
        "Check that it is an export of labels."
    )


def _unwrapped(path: PurePath, value: dict[str, Any]) -> list[Any]:
    """The rows of a file that is one object: wrapped records, or a table as pandas writes it."""
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        rows = [row for row in value["data"] if isinstance(row, list)]
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows]
    for key in _WRAPPERS:
        if isinstance(value.get(key), list):
            return [value[key]]
    parts = list(value.values())
    if len(parts) > 1 and all(
        isinstance(part, list) and len(part) == len(parts[0]) for part in parts
    ):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) for part in parts) and "data" not in value:
        return _keyed_rows(path, value)
    return [value]


def _keyed_rows(path: PurePath, value: dict[str, dict[str, Any]]) -> list[Any]:
    """Rows from {column: {row: cell}} or from {item: {column: cell}}."""
    inner = dict.fromkeys(key for part in value.values() for key in part)
    if all(key.isdigit() for key in inner) or known_names(list(value)):
        check_table(path.name, len(value), len(value) * len(inner) - sum(map(len, value.values())))
        return [{"": row} | {name: part.get(row) for name, part in value.items()} for row in inner]
    return [{"": key} | part for key, part in value.items()]
