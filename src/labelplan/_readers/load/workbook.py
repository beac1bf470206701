"""The sheets of an XLSX workbook."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from labelplan._core.errors import InputError
from labelplan._readers.cells import as_text, listed
from labelplan._readers.load.document import Document
from labelplan._readers.load.grid import HEAD_ROWS, grid_document, known_names


def workbook_documents(path: PurePath, content: bytes) -> list[Document]:
    """The sheet most like a table of labels, with any others that have the same columns."""
    sheets = [
        grid_document(path, rows, title) for title, rows in _visible_sheets(path, content).items()
    ]
    sheets = [sheet for sheet in sheets if len(sheet.frame)]
    if not sheets:
        raise InputError(
            f"{path.name} has no rows under a header on any visible sheet. Add the labels."
        )
    best = max(sheets, key=lambda sheet: (known_names(sheet.columns), sheet.frame.size))
    chosen = [sheet for sheet in sheets if sheet.keys == best.keys]
    if others := [sheet.sheet for sheet in sheets if sheet not in chosen]:
        note = (
            f'{path.name}: read the sheet "{best.sheet}" and left out {listed(others)}. '
            "To read another, save it as a file of its own."
        )
        chosen[0] = replace(chosen[0], warnings=(*chosen[0].warnings, note))
    return chosen if len(chosen) > 1 else [replace(chosen[0], sheet="")]


def _visible_sheets(path: PurePath, content: bytes) -> dict[str, list[list[str]]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return {
                sheet.title: _evened(list(_rows(sheet)))
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
    except Exception as error:  # openpyxl has no error class of its own for a damaged file
        raise InputError(
            f"{path.name} cannot be opened as an XLSX workbook. Save it again, or as CSV."
        ) from error


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # the stated size is often wrong
    for cells in sheet.iter_rows():
        row = [_shown(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield row


def _shown(cell: Any) -> str:
    """A cell's text, with the leading zeros that its format shows."""
    if cell.data_type == "e":
        return ""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return as_text(cell.value)


def _evened(rows: list[list[str]]) -> list[list[str]]:
    """Pad the rows that may be the header, since a note can sit in a column with no name."""
    width = max(map(len, rows), default=0)
    return [row + [""] * (width - len(row)) for row in rows[:HEAD_ROWS]] + rows[HEAD_ROWS:]
