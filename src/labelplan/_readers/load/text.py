"""Text to rows or records: CSV and its relatives, JSON and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from typing import Any

from labelplan._core.errors import InputError
from labelplan._readers.cells import listed
from labelplan._readers.load.document import Document
from labelplan._readers.load.grid import HEAD_ROWS, grid_document, header_position, known_names
from labelplan._readers.options import MAX_FILE_BYTES, MAX_NESTING, check_table

_SEPARATORS = ",\t;|"
_SAMPLE_BYTES = 1_000_000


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


_SPACE = re.compile(r"[\s\ufeff]*")
_WRAPPERS = ("data", "records", "items", "rows", "tasks", "examples", "results")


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
