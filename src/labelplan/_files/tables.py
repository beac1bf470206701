"""Tables as bytes: CSV that a spreadsheet will not run, and exact JSON Lines."""

import codecs
import csv
import io
import json
import re
from pathlib import Path

import pandas as pd

from labelplan._core.errors import check_installed

# Apostrophes before a formula match too, so that adding one can always be undone.
_FORMULA = re.compile(
    r"'*(?:[\t\r]|\s*[=@]|\s*[+-](?!(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d+)?)?\Z))"
)


def make_inert(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def undo_inert(cell: str) -> str:
    """The inverse of `make_inert`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_bytes(table: pd.DataFrame) -> bytes:
    """The table as UTF-8 CSV without its index, with missing values as empty cells."""
    columns = [
        [make_inert(str(cell)) for cell in column.astype(object).where(column.notna(), "").tolist()]
        for _, column in table.items()
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(make_inert(str(name)) for name in table.columns)
    writer.writerows(zip(*columns, strict=True))
    return text.getvalue().encode("utf-8")


def jsonl_bytes(table: pd.DataFrame) -> bytes:
    """Every value as it is. It is ASCII, so that no reader splits a line or guesses an encoding."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def table_bytes(table: pd.DataFrame, name: str | Path) -> bytes:
    """By the name's ending. JSON Lines and Parquet are exact, and CSV is safe in a spreadsheet."""
    if (ending := Path(name).suffix.lower()) == ".parquet":
        check_installed("parquet", "Writing Parquet")
        return table.to_parquet(index=False)
    return jsonl_bytes(table) if ending == ".jsonl" else csv_bytes(table)


def for_excel(content: bytes) -> bytes:
    """Excel shows accents in a CSV file only if it starts with a byte-order mark."""
    return content if content.isascii() else codecs.BOM_UTF8 + content
