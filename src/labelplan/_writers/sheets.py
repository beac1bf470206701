"""A workbook for each person: the texts, a drop-down of the classes, and the guidelines.

People label blind, so it shows no price, no step and nobody else's answer.
"""

import io
import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import pandas as pd

from labelplan._core.content import spread
from labelplan._kinds import UNSTATED, Kind, MultiLabel
from labelplan._kinds.multi_label import HOW_TO_WRITE, NONE_APPLIES
from labelplan._writers.cards import note_for

HELP_SHEET = "How to label"
_WIDTHS = {"item": 20, "text": 90, "label": 24, "note": 50}  # in characters
_ALL_TEXTS, _NARROWEST_TEXT = 120, 30  # so that several fit on one screen with their label
_LINE_HEIGHT, _TALLEST_ROW = 15, 409  # in points
_LONGEST_NAME = 31  # of a sheet, in Excel
_LONGEST_CELL = 32_767  # in UTF-16 units
_CUT = " [The text is cut here, as a cell holds no more. Ask for the rest.]"
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")  # which Excel would read as a character
_AS_TEXT = "@"  # the number format under which 007 stays 007
_NOT_IN_NAMES = re.compile(r"""[<>:"/\\|?*\[\]\x00-\x1f]+""")
# Windows keeps these names for devices, and Excel the last for a sheet of its own.
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|how to label|history")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_INSTRUCTIONS = (
    "On the first sheet, choose a class in the label column of each row. Work on your own. You may "
    "sort the rows, and send the workbook back before it is finished. Leave the other columns, and "
    "the sheet's name, as they are."
)


def workbooks(
    batch: pd.DataFrame, classes: Sequence[str], guidelines: str, kind: Kind = UNSTATED
) -> dict[str, bytes]:
    """NAME.xlsx for each annotator of the batch. Its first sheet is called NAME too."""
    names = sheet_names(batch["annotator"])
    several = isinstance(kind, MultiLabel)
    classes = [*classes, NONE_APPLIES] if several else classes
    return {
        f"{name}.xlsx": _workbook(
            name, batch[batch["annotator"] == person], classes, guidelines, several
        )
        for person, name in names.items()
    }


def sheet_names(people: Iterable[str]) -> dict[str, str]:
    """For each person, a name of their own that any file system and Excel accept."""
    names: dict[str, str] = {}
    for person in sorted(set(people)):
        base = _NOT_IN_NAMES.sub("-", person)[:_LONGEST_NAME].strip(" .'~") or "annotator"
        name, number, taken = base, 1, {one.casefold() for one in names.values()}
        while name.casefold() in taken or _RESERVED.fullmatch(name.casefold()):
            number += 1
            name = f"{number}-{base}"[:_LONGEST_NAME].strip(" .'")
        names[person] = name
    return names


def as_shown(text: str) -> str:
    """The text as a cell can hold it."""
    text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)
    room = _LONGEST_CELL - len("x005F_") * len(_LIKE_AN_ESCAPE.findall(text[:_LONGEST_CELL]))
    if len(units := text.encode("utf-16-le", "replace")) <= 2 * room:
        return text
    return units[: 2 * (room - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def _workbook(
    name: str, rows: pd.DataFrame, classes: Sequence[str], guidelines: str, several: bool
) -> bytes:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    book.properties.creator = "labelplan"
    _fill_work(book.create_sheet(name), _shown_columns(rows), len(classes), several)
    _fill_help(book.create_sheet(HELP_SHEET), classes, guidelines, several)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _shown_columns(rows: pd.DataFrame) -> pd.DataFrame:
    shown = spread(rows[["item", "text"]], taken=[*rows.columns, "note"]).assign(label="")
    blind = rows.assign(earlier_labels="").to_dict("records")
    notes = [note_for({str(key): value for key, value in row.items()}) for row in blind]
    return shown.assign(note=notes) if any(notes) else shown


def _fill_work(sheet: Any, shown: pd.DataFrame, n_classes: int, several: bool) -> None:
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    letters = {name: get_column_letter(n) for n, name in enumerate(shown.columns, 1)}
    last, n_texts = len(shown) + 1, list(letters).index("label") - 1
    text_width = min(_WIDTHS["text"], max(_ALL_TEXTS // n_texts, _NARROWEST_TEXT))
    widths = [_WIDTHS.get(name, text_width) for name in shown.columns]
    for letter, width in zip(letters.values(), widths, strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = (
        f"A1:{letters[shown.columns[-1]]}{last}"  # so that sorting moves whole rows
    )
    # A list written into the rule could hold neither a comma nor over 255 characters.
    drop_down = DataValidation(
        type="list",
        formula1=f"'{HELP_SHEET}'!$A$4:$A${n_classes + 3}",
        sqref=f"{letters['label']}2:{letters['label']}{last}",
        allow_blank=True,
        showErrorMessage=not several,  # a list offers only one, so several are typed
        showInputMessage=several,
        prompt=HOW_TO_WRITE if several else None,
        errorTitle="Not a class",
        error="Choose a class from the list.",
    )
    sheet.data_validations.append(drop_down)
    sheet.append([_cell(sheet, column, heading=True) for column in shown.columns])
    for number, row in enumerate(shown.itertuples(index=False), 2):
        _append(sheet, number, row, widths)


def _fill_help(sheet: Any, classes: Sequence[str], guidelines: str, several: bool) -> None:
    """The classes start in A4, where the drop-down looks for them."""
    sheet.column_dimensions["A"].width = _WIDTHS["text"]
    lines, headings = [f"{_INSTRUCTIONS} {HOW_TO_WRITE}" if several else _INSTRUCTIONS], set()
    for title, own in ("Classes", classes), ("Guidelines", guidelines.splitlines()):
        if own:
            headings.add(len(lines) + 2)
            lines += ["", title, *own]
    for number, line in enumerate(lines, 1):
        _append(sheet, number, [line], [_WIDTHS["text"]], heading=number in headings)


def _append(
    sheet: Any, number: int, texts: Sequence[str], widths: Sequence[int], heading: bool = False
) -> None:
    """LibreOffice does not fit rows to wrapped text on opening, so each gets a first height."""
    row = sheet.row_dimensions[number] = _adjustable_row()(sheet, number)
    lines = max(_lines(text, width) for text, width in zip(texts, widths, strict=True))
    row.height = min(lines * _LINE_HEIGHT, _TALLEST_ROW)
    sheet.append([_cell(sheet, text, heading) for text in texts])


def _lines(text: str, width: int) -> int:
    """Letters of East Asian scripts are twice as wide."""
    lengths = (
        len(line) + (0 if line.isascii() else sum(east_asian_width(one) in "WF" for one in line))
        for line in text.split("\n")
    )
    return sum(max(1, math.ceil(length / width)) for length in lengths)


@cache
def _adjustable_row() -> Any:
    """openpyxl fixes any height that it is given, which would cut texts off after sorting."""
    from openpyxl.worksheet.dimensions import RowDimension

    return type("AdjustableRow", (RowDimension,), {"customHeight": False})


def _cell(sheet: Any, text: str, heading: bool = False) -> Any:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font

    cell = WriteOnlyCell(sheet, _LIKE_AN_ESCAPE.sub("_x005F_", as_shown(text)) or None)
    if text:
        cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
    cell.number_format = _AS_TEXT
    cell.alignment = Alignment(wrap_text=True, vertical="top")
    if heading:
        cell.font = Font(name="Calibri", size=11, bold=True)
    return cell
