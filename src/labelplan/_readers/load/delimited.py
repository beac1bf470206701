"""CSV and its relatives: which separator, and whether quotes mean anything."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from typing import Any

from labelplan._core.errors import InputError
from labelplan._readers.limits import MAX_FILE_BYTES
from labelplan._readers.load.document import Document
from labelplan._readers.load.grid import HEAD_ROWS, grid_document, header_position, known_names

_SEPARATORS = ",\t;|"
_SAMPLE_BYTES = 1_000_000


class _StrayQuoteError(InputError):
    pass


def delimited_document(path: PurePath, content: bytes) -> Document:
    """The table in UTF-8 `content`."""
    csv.field_size_limit(MAX_FILE_BYTES)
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


def _head(sample: str, separator: str) -> list[list[str]]:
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
