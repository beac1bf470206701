"""Numeric features: which columns hold them, and their values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats
from labelplan._core.errors import InputError
from labelplan._readers.cells import as_text, each_distinct
from labelplan._readers.column_names import (
    KNOWN,
    PERSON,
    VECTOR,
    is_annotator_name,
    is_bookkeeping,
    name_key,
    named,
)
from labelplan._readers.guess.choices import structured
from labelplan._readers.load.document import Document

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"})
_NUMBERED = re.compile(r"(f|x|v|e|d|pc|feat|feature|emb|embed|embedding|dim|vec|vector)(\d+)")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMERIC_SHARE = 0.8  # of a column's filled cells; the others are then mistakes
_SAMPLE = 200
_FINITE = "a finite number. Correct it or leave the cell empty"
_ROLES = KNOWN - {"y"}  # beside another column of labels, y is a coordinate


def numbered_run(columns: Sequence[str]) -> list[str]:
    """The longest run of columns such as f0, f1, ... or emb_1, emb_2, ..., in numeric order."""
    runs: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for column in columns:
        if match := _NUMBERED.fullmatch(name_key(column)):
            runs[match[1]][int(match[2])] = column
    whole = [
        [run[number] for number in sorted(run)]
        for prefix, run in runs.items()
        if min(run) <= 1 and (len(run) > 1 or (prefix, min(run)) == ("f", 0))
    ]
    return max(whole, key=len, default=[])


def feature_columns(document: Document, spare: Sequence[str], has_text: bool) -> list[str]:
    """A column of vectors, else a numbered run, else (without text) the plainly numeric ones."""
    for column in named(spare, VECTOR):
        if _holds_vectors(document, column):
            return [column]
    run = numbered_run(spare)
    if run and not _is_numeric(document, run[0]) and (document.cells(run[0]) != "").any():
        run = []
    if has_text or (run and name_key(run[0]) == "f0"):
        return run
    return [
        column
        for column in spare
        if not is_bookkeeping(column)
        and name_key(column) not in (*_ROLES, *PERSON)
        and not is_annotator_name(column)
        and _is_numeric(document, column)
    ]


def read_numbers(document: Document, columns: Sequence[str]) -> Floats | None:
    if not columns:
        return None
    if len(columns) == 1 and _holds_vectors(document, columns[0]):
        return _vectors(document, columns[0])
    try:
        numbers = np.column_stack([_plain(document, column) for column in columns])
    except ValueError:
        mark = _decimal_mark(document, columns)
        numbers = np.column_stack([_local(document, column, mark) for column in columns])
    for column, own in zip(columns, numbers.T, strict=True):
        document.check_cells(column, ~np.isinf(own), _FINITE)
    return numbers


def to_number(cell: str, mark: str = "") -> float:
    """A number with the given decimal mark, else with the likelier one; NaN if it is none."""
    cell = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).replace("−", "-")
    if not (mark and _GROUPED.fullmatch(cell)):
        mark = _shown_mark(cell) or ("," if "," in cell else ".")
    cell = cell.replace("." if mark == "," else ",", "").replace(",", ".")
    try:
        return float(cell[:-1]) / 100 if cell.endswith("%") else float(cell.replace("_", "?"))
    except ValueError:
        return float("nan")


def to_amount(value: object) -> float:
    """A price or a duration, whatever its currency sign. "1,200" has two readings, so is NaN."""
    cell = as_text(value).strip("$€£¥ ")
    return float("nan") if "," in cell and _GROUPED.fullmatch(cell) else to_number(cell)


def _holds_vectors(document: Document, column: str) -> bool:
    return next(filter(None, map(as_text, document.frame[column])), "").startswith("[")


def _is_numeric(document: Document, column: str) -> bool:
    values = map(as_text, document.frame[column].dropna().head(50 * _SAMPLE))
    cells = list(islice((cell for cell in values if cell.strip().lower() not in _MISSING), _SAMPLE))
    return bool(cells) and np.isfinite([*map(to_number, cells)]).mean() >= _NUMERIC_SHARE


def _plain(document: Document, column: str) -> Floats:
    if pd.api.types.is_numeric_dtype(document.frame[column]):
        return document.frame[column].to_numpy(float, na_value=np.nan)
    cells = document.cells(column)
    return np.where(cells == "", "nan", cells).astype(float)


def _shown_mark(cell: str) -> str:
    """The decimal mark that a cell proves, or "": "1,234" and "1.234" prove nothing."""
    marks = re.findall(r"[.,]", cell)
    if not marks or _GROUPED.fullmatch(cell.strip()):
        return ""
    if marks.count(last := str(marks[-1])) == 1:
        return last
    thousands = re.fullmatch(r"[+-]?\d{1,3}([.,]\d{3})+", cell.strip())
    return last if not thousands else "." if last == "," else ","


def _decimal_mark(document: Document, columns: Sequence[str]) -> str:
    """The mark that the table's cells prove, or "" if they prove neither or both."""
    cells = pd.unique(np.concatenate([document.cells(column) for column in columns]))
    marks = {_shown_mark(cell) for cell in cells if cell.strip().lower() not in _MISSING} - {""}
    return marks.pop() if len(marks) == 1 else ""


def _local(document: Document, column: str, mark: str) -> Floats:
    """A column as people write numbers: with separators, percent signs and words for missing."""
    if pd.api.types.is_numeric_dtype(document.frame[column]):
        return _plain(document, column)
    cells, mark = document.cells(column), mark or _decimal_mark(document, [column])
    numbers = each_distinct(cells, lambda cell: to_number(cell, mark)).astype(float)
    for row, cell in enumerate(() if mark else cells):
        if "," in cell and _GROUPED.fullmatch(cell.strip()):
            raise InputError(
                f'{document.where(row)}: the comma in "{cell}" (column "{column}") could mark '
                "decimals or thousands. Save it with a decimal point and no thousands separator."
            )
    missing = each_distinct(cells, lambda cell: cell.strip().lower() in _MISSING).astype(bool)
    document.check_cells(column, missing | ~np.isnan(numbers), _FINITE)
    return numbers


def _vectors(document: Document, column: str) -> Floats:
    vectors = [*map(_vector, document.frame[column])]
    document.check_cells(column, np.array([not np.isinf(one).any() for one in vectors]), _FINITE)
    sizes = np.array([*map(len, vectors)])
    width = next(filter(None, sizes), 0)
    like = f"a vector of {width} numbers, as earlier ones are. Give all the same length"
    document.check_cells(column, (sizes == 0) | (sizes == width), like)
    return np.array([one if len(one) else np.full(width, np.nan) for one in vectors])


def _vector(value: object) -> Floats:
    """Empty for a missing one, and infinite for what is no vector."""
    if isinstance(value, str) and "," not in value:
        value = value.strip("[] \n").split()  # as numpy prints an array
    with suppress(ValueError, TypeError):
        vector = np.asarray([] if value is pd.NA else structured(value), dtype=float)
        if vector.ndim < 2 and not np.isinf(vector).any():
            return vector if vector.ndim else np.empty(0)
    return np.array([np.inf])
