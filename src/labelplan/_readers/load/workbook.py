"""The sheets of an XLSX workbook."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from labelplan._core.errors import InputError
from labelplan._readers.cells import as_text, listed
from labelplan._readers.load.document import Document
from labelplan._readers.load.text import grid_document, known_names
from labelplan._readers.options import check_table

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")  # ECMA-376's ST_Xstring, as in _x000D_


def workbook_documents(path: PurePath, content: bytes) -> list[Document]:
    """The sheet most like a table of labels, with any others that have the same columns."""
    sheets = [_document(path, sheet) for sheet in _visible_sheets(path, content)]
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


def _visible_sheets(path: PurePath, content: bytes) -> list["_Sheet"]:
    from openpyxl.reader.excel import ExcelReader

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
            reader.read_strings = lambda: reader.shared_strings.extend(_shared_strings(reader))
            reader.read()
            return [_filled(one) for one in reader.wb.worksheets if one.sheet_state == "visible"]
    except Exception as error:  # openpyxl has no error class of its own for a damaged file
        raise InputError(
            f"{path.name} cannot be opened as an XLSX workbook. Save it again, or as CSV."
        ) from error


def _shared_strings(reader: Any) -> Iterator[str]:
    """As they are stored. openpyxl would drop the _x005F that marks a literal _x000D_."""
    from openpyxl.cell.text import Text
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    if part := reader.package.find(SHARED_STRINGS):
        with reader.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    yield Text.from_tree(node).content
                    node.clear()


@dataclass
class _Sheet:
    title: str
    rows: dict[int, dict[int, str]] = field(default_factory=dict)  # only the filled cells
    formulas: dict[str, Any] = field(default_factory=dict)  # cell -> its stored value, or None


def _filled(worksheet: Any) -> _Sheet:
    """Use openpyxl's parser directly, since `iter_rows` makes every empty cell up to the last."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    sheet, book = _Sheet(worksheet.title), worksheet.parent

    def parse_cell(element: Any) -> Any:
        cell = WorkSheetParser.parse_cell(parser, element)
        if element.find(FORMULA_TAG) is not None:
            empty_text = cell["value"] is None and element.get("t") == "str"
            sheet.formulas[element.get("r", "")] = "" if empty_text else cell["value"]
        return cell

    with worksheet._get_source() as source:
        strings = worksheet._shared_strings
        parser = WorkSheetParser(
            source, strings, True, book.epoch, book._date_formats, book._timedelta_formats
        )
        parser.parse_cell = parse_cell
        for number, cells in parser.parse():
            given = (ReadOnlyCell(worksheet, **one) for one in cells if one["value"] is not None)
            if row := {cell.column: text for cell in given if (text := _shown(cell))}:
                sheet.rows[number] = row
    return sheet


def _shown(cell: Any) -> str:
    """A cell's text, with the leading zeros that its format shows."""
    if cell.data_type == "e":
        return ""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    text = as_text(cell.value)
    if "_x" in text:  # two escapes may be the halves of one character
        units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        return as_text(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return text


def _document(path: PurePath, sheet: _Sheet) -> Document:
    """The sheet as a table, without its empty rows and columns."""
    columns = sorted(set().union(*sheet.rows.values()))
    filled = sum(map(len, sheet.rows.values()))
    check_table(path.name, len(columns), len(columns) * len(sheet.rows) - filled)
    rows = ([row.get(column, "") for column in columns] for row in sheet.rows.values())
    document = grid_document(path, rows, sheet.title, list(sheet.rows))
    return replace(
        document, title=sheet.title, warnings=document.warnings + _uncomputed(path, sheet)
    )


def _uncomputed(path: PurePath, sheet: _Sheet) -> tuple[str, ...]:
    """A program that writes formulas stores no value for them or, as XlsxWriter does, 0."""
    cells = [cell for cell, value in sheet.formulas.items() if value is None]
    problem = "have no stored value, and are read as empty"
    if len(sheet.formulas) > 1 and all(str(value) == "0" for value in sheet.formulas.values()):
        cells, problem = list(sheet.formulas), "all store 0, and may never have been computed"
    if not cells:
        return ()
    return (
        f'{path.name}: {len(cells):,} formulas on the sheet "{sheet.title}", such as {cells[0]}, '
        f"{problem}. Open the workbook in a spreadsheet program and save it.",
    )
