"""A multi-label answer, however it was written, as the classes that it names."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from labelplan._core.class_names import class_key, tidy
from labelplan._kinds.multi_label import NONE_APPLIES
from labelplan._readers.cells import Cells, cells_of
from labelplan._readers.guess.choices import choices_in, structured
from labelplan._readers.load.document import Document

NO_CLASS = "[]"
_NONE = frozenset(
    {NONE_APPLIES, "none apply", "none applies", "none of these", "none of the above", "no labels"}
)
_SEPARATORS = re.compile(r"[;|\n]|(?<=[^#\s])#(?=\w)")  # C# is a class
_COMMAS = re.compile("[,\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")


def split_answers(cells: Iterable[str], known: Collection[str] = ()) -> dict[str, list[str]]:
    """The classes in each of the cells, whose habits show what a comma means.

    It parts classes unless it is inside a `known` or a listed one, or cells are parted otherwise.
    """
    listed = {cell: _as_list(cell) for cell in cells}
    typed = {
        cell: _SEPARATORS.split(re.sub(r"(?s)^\[(.*)\]$", r"\1", tidy(cell)))
        for cell, names in listed.items()
        if names is None
    }
    whole = {class_key(name) for names in (known, *listed.values()) for name in names or ()}
    alone = whole | {class_key(piece) for pieces in typed.values() for piece in pieces}
    has_separators = any(len(pieces) > 1 for pieces in typed.values())

    def parted(piece: str) -> list[str]:
        parts = _COMMAS.split(piece)
        is_one = has_separators and alone.isdisjoint(map(class_key, parts))
        return [piece] if is_one or class_key(piece) in whole else parts

    found = listed | {
        c: [name for p in pieces for name in parted(p)] for c, pieces in typed.items()
    }
    none = (_NONE - set(map(class_key, known))) | {""}
    return {
        cell: [tidy(name) for name in names or () if class_key(name) not in none]
        for cell, names in found.items()
    }


def means_none(name: str) -> bool:
    return class_key(name) in _NONE


def answer_cells(document: Document, column: str) -> Cells:
    """A column as text, in which an empty list is an answer and not an empty cell."""
    if document.all_text:
        return document.cells(column)
    is_none = np.fromiter(map(is_empty_list, document.frame[column]), bool, len(document.frame))
    return np.where(is_none, cells_of([NO_CLASS]), document.cells(column))


def is_empty_list(value: Any) -> bool:
    if isinstance(value, dict):
        return "choices" in value and is_empty_list(value["choices"])
    return isinstance(value, list | tuple | set | np.ndarray) and not len(value)


def are_lists(labels: Collection[str]) -> bool:
    """Whether most of these distinct labels are lists, some of several classes."""
    lists = [structured(one) for one in labels if _is_list(one)]
    return 2 * len(lists) > len(labels) and any(len(one) > 1 for one in lists)


def _is_list(cell: str) -> bool:
    value = structured(cell)
    return isinstance(value, list) and all(isinstance(one, str) for one in value)


def _as_list(cell: str) -> list[str] | None:
    value = structured(tidy(cell))
    return None if isinstance(value, str) else choices_in(value, "A label")
