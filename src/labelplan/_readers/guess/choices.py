"""An answer as the classes that it names, however it was written."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from labelplan._core.errors import InputError
from labelplan._core.names import WHOLE_NUMBER, class_key, tidy
from labelplan._kinds.multi_label import NONE_APPLIES
from labelplan._readers.cells import Cells, as_text, cells_of
from labelplan._readers.load.document import Document
from labelplan._readers.options import AS_MULTI_LABEL, UnclearError
from labelplan._readers.parsed_file import SEVERAL, Notes

NO_CLASS = "[]"
_NONE = frozenset(
    {NONE_APPLIES, "none apply", "none applies", "none of these", "none of the above", "no labels"}
)
_SEPARATORS = re.compile(r"[;|\n]|(?<=[^#\s])#(?=\w)")  # C# is a class
_COMMAS = re.compile(r"([,\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}])(?![^()]{,80}\))")
_NEVER_APART = 3  # different answers, which show that two pieces are one name


def split_answers(cells: Iterable[str], known: Collection[str] = ()) -> dict[str, list[str]]:
    """The classes in each of the cells, whose habits show what a comma means.

    It parts classes unless it is inside a `known` or a listed one, the cells are parted otherwise,
    or the pieces beside it never occur apart.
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

    inner = _inner_commas([piece for pieces in typed.values() for piece in pieces], whole)

    def parted(piece: str) -> list[str]:
        names, rest = (parts := _COMMAS.split(piece))[:1], parts[1:]
        if class_key(piece) in whole or (has_separators and alone.isdisjoint(_pieces(piece))):
            return [piece]
        for comma, part, pair in zip(rest[::2], rest[1::2], pairwise(_pieces(piece)), strict=True):
            names.append(names.pop() + comma + part if pair in inner else part)
        return names

    found = listed | {
        c: [name for p in pieces for name in parted(p)] for c, pieces in typed.items()
    }
    none = (_NONE - set(map(class_key, known))) | {""}
    return {
        cell: [tidy(name) for name in names or () if class_key(name) not in none]
        for cell, names in found.items()
    }


def _pieces(cell: str) -> list[str]:
    return [*map(class_key, _COMMAS.split(cell)[::2])]


def _inner_commas(cells: Sequence[str], whole: set[str]) -> set[tuple[str, str]]:
    """The neighbouring pieces that are parts of one name, as in "Cost, fees or refunds"."""
    pairs = Counter(pair for cell in cells for pair in pairwise(["", *_pieces(cell), ""]))
    after, before = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    # A name that goes on in lower case, or with "or", says so without coming up often.
    go_on = {
        class_key(part)
        for cell in cells
        for part in _COMMAS.split(cell)[2::2]
        if (cell.strip()[:1].isupper() and part.strip()[:1].islower()) or " or " in part
    }
    return {pair for name in whole for pair in pairwise(_pieces(name))} | {
        (first, second)
        for (first, second), count in pairs.items()
        if first and second and whole.isdisjoint((first, second))
        if (first, "") not in pairs and ("", second) not in pairs
        if second in go_on or (after[first] == before[second] == 1 and count >= _NEVER_APART)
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


_STRAY_SHARE = 0.2  # more answers than this with several labels make a multi-label task
_STRAY_COUNT = 2
_NOTABLE_SHARE = 0.05
_ANSWER_KEYS = ("choices", "choice", "rating", "selected")  # the last, of a pair
_TOKEN = re.compile(
    r"""(?P<wrapper>(?:array|np\.\w+)\(|,\s*dtype=[^)]*)"""
    r"""|(?P<value>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\w.+-]+)|\S"""
)


def unsupported(source: str, kind: str) -> InputError:
    return InputError(
        f"{source} holds {kind} annotation. labelplan plans labels for whole items: a class, a "
        "rating or a set of classes. If the file also has such a question, name it with --label."
    )


def multi_label(source: str) -> InputError:
    return UnclearError(
        f"{source} holds multi-label annotation, with several classes in one answer.",
        [AS_MULTI_LABEL],
        "Add --kind multi-label, or name a question with one class an item with --label.",
    )


def token_tags(source: str) -> InputError:
    return unsupported(f"{source}, with a tag for each token,", "span")


def structured(value: Any) -> Any:
    """The list or mapping in a cell, as JSON, Python or NumPy spells it; else the value."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, str) and (
        value[:1] + value[-1:] in ("[]", "{}") or value[:7] == "array(["
    ):
        for parse in (json.loads, _python_value):
            try:
                return parse(value)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def _python_value(text: str) -> Any:
    """NumPy leaves out commas, and wraps values in array(...) or np.str_(...)."""
    source, ended = [], False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match["wrapper"]:
            token = "(" if token.endswith("(") else ""
        if ended and (match["value"] or token in ("(", "[", "{")):
            source.append(",")
        source.append("None" if token == "nan" else token)
        ended = bool(match["value"]) or token in (")", "]", "}")
    return ast.literal_eval(" ".join(source))


def choices_in(value: Any, source: str) -> list[str]:
    """The classes in one answer: none, one or several."""
    if isinstance(value, dict):
        # Zooniverse has "choice" in a survey, and "select_label" in a dropdown.
        keys = ("label", "value") if "select_label" in value else _ANSWER_KEYS
        if key := next((key for key in keys if key in value), None):
            return choices_in(value[key], source)
        if "taxonomy" in value:
            paths = [" > ".join(map(as_text, path)) for path in value["taxonomy"]]
            # A parent that is ticked with its child is no second answer.
            return [one for one in paths if not any(path.startswith(f"{one} > ") for path in paths)]
        raise unsupported(source, _kind(value))
    if not isinstance(value, list | tuple | set):
        return [text] if (text := as_text(value)).strip() else []
    if any(isinstance(entry, list | tuple) for entry in value):
        raise unsupported(source, "span")
    return list(dict.fromkeys(choice for entry in value for choice in choices_in(entry, source)))


def joined_classes(cells: Iterable[str]) -> dict[str, list[str]]:
    """The cells such as "billing; account", whose classes are each used alone or elsewhere."""
    typed = (one for one in cells if structured(tidy(one)) == tidy(one))
    split = split_answers(one for one in typed if not WHOLE_NUMBER.fullmatch(tidy(one)))
    sets = {cell: [*dict.fromkeys(map(class_key, own))] for cell, own in split.items() if own}
    later = {key for own in sets.values() for key in own[1:] if not key.isdecimal()}
    free = {own[0] for own in sets.values() if len(own) == 1 or own[0] in later}
    return {cell: own for cell, own in sets.items() if len(own) > 1 and free.issuperset(own)}


def _kind(value: dict[str, Any]) -> str:
    if {"start", "start_offset", "startOffset"} & value.keys():
        return "span"
    if {"x", "points"} & value.keys():
        return "image region"
    return "ranking" if "rank" in value else "free-text or structured"


def check_single_label(source: str, answers: int, notes: Notes) -> None:
    """Refuse a multi-label task; a few stray multiple answers are only dropped."""
    several = notes.dropped[SEVERAL]
    total = answers + several
    if several > _STRAY_SHARE * total and (several > _STRAY_COUNT or not answers):
        raise multi_label(f"{source} ({several:,} of {total:,} answers)")
    if several > max(_NOTABLE_SHARE * total, _STRAY_COUNT):
        notes.warnings.append(
            f"{source}: {several:,} of {total:,} answers name several classes and were dropped. "
            "They may be the hard items, so agreement may look better than it is. If an item "
            "can have several classes, add --kind multi-label."
        )
