"""Spans as files give them, and where they lie in a text, however its characters are counted."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import regex

from labelplan._core.names import tidy
from labelplan._kinds.spans import cuts_a_word
from labelplan._kinds.tags import Span
from labelplan._readers.cells import as_text

CODE_POINTS, UTF_16 = "code points", "UTF-16 units"
_SPACES = re.compile(r"\s|\\n")  # Label Studio quotes a line break as \n
_CLEARLY = 0.9  # of the marks


class Mark(NamedTuple):
    """A span that is not yet checked against its text."""

    start: int
    end: int
    type: str
    quote: str = ""  # what the file says is marked
    unit: str = CODE_POINTS  # what its format is documented to count


def marks_in(value: Any) -> list[Mark] | None:
    """The marks in a list of [start, end, type] or of objects, or None if it is anything else."""
    if not isinstance(value, list | tuple):
        return None if as_text(value) else []
    try:
        return [mark for one in value if one not in (None, "") for mark in _marks(one)]
    except (LookupError, TypeError, ValueError):
        return None


def _marks(one: Any) -> list[Mark]:
    if isinstance(one, dict) and "startOffset" not in one:  # which counts within a part of a page
        names = next((one[key] for key in ("labels", "label", "type") if key in one), None)
        ends = (one.get(f"{end}_offset", one.get(end)) for end in ("start", "end"))
        one = (*ends, names, one.get("text"))
    if not isinstance(one, list | tuple):
        raise TypeError(one)
    start, end, names, *more = one
    names = [tidy(as_text(name)) for name in (names if isinstance(names, list) else [names])]
    is_plain = len(more) < 2 or more[1] in _UNITS
    if not (names and all(names) and is_plain) or not isinstance(one[2], str | list):
        raise ValueError(one)
    start, end = int(as_text(start)), int(as_text(end))
    quote = more[0] if more and isinstance(more[0], str) else ""
    return [Mark(start, end, name, as_text(quote), *more[1:]) for name in names]


def _counting(pattern: str, has_pairs: bool) -> Callable[[str], list[int]]:
    def starts(text: str) -> list[int]:
        found = []
        for unit in regex.finditer(pattern, text, regex.DOTALL):
            found += [unit.start(), -1] if has_pairs and unit[0] > "\uffff" else [unit.start()]
        return [*found, len(text)]

    return starts


# For each way to count, the code point at each offset into a text. Half of an emoji is at -1.
_UNITS: dict[str, Callable[[str], Sequence[int]]] = {
    CODE_POINTS: lambda text: range(len(text) + 1),
    UTF_16: _counting(".", has_pairs=True),
    "code points, with CRLF as one": _counting("\r\n|.", has_pairs=False),
    "UTF-16 units, with CRLF as one": _counting("\r\n|.", has_pairs=True),
    "graphemes": _counting(r"\X", has_pairs=False),
    "code points after a byte-order mark": lambda text: [0, *range(len(text) + 1)],
    "code points, with a line break as two": lambda text: [
        at for at, letter in enumerate(f"{text} ") for _ in range(1 + (letter == "\n"))
    ],
}


@lru_cache(maxsize=len(_UNITS))
def _offsets(text: str, unit: str) -> Sequence[int]:
    return _UNITS[CODE_POINTS if unit == UTF_16 and text.isascii() else unit](text)


def located(mark: Mark, text: str, unit: str) -> Span | None:
    """In code points and without spaces at its ends, or None if it is not in the text."""
    offsets = _offsets(text, unit)
    if not 0 <= mark.start <= mark.end < len(offsets):
        return None
    start, end = offsets[mark.start], offsets[mark.end]
    if min(start, end) < 0:
        return None
    start = end - len(text[start:end].lstrip())
    return Span(start, start + len(text[start:end].rstrip()), mark.type)


def misquoted(marks: Iterable[Mark], text: str, unit: str) -> list[Mark]:
    """Those whose offsets do not hold what they quote, spaces apart."""
    spans = ((mark, located(mark, text, unit)) for mark in marks if mark.quote)
    return [
        mark
        for mark, span in spans
        if span is None
        or _SPACES.sub("", text[span.start : span.end]) != _SPACES.sub("", mark.quote)
    ]


def unit_by_quotes(marks: Sequence[Mark], text: str, usual: str) -> str:
    """The usual unit, unless all the quotes fit another."""
    return next((unit for unit in (usual, *_UNITS) if not misquoted(marks, text, unit)), usual)


def unit_by_words(marks: Sequence[tuple[Mark, str]]) -> str:
    """For marks in UTF-16 that quote nothing: another unit, if only that one gives whole words.

    doccano counts graphemes by option, and keeps the code points of labels that were imported.
    """
    units = UTF_16, CODE_POINTS, "graphemes"
    fits = [
        [_is_whole(span, text) for span in spans]
        for mark, text in marks
        if (not text.isascii() or "\r" in text)
        and len(set(spans := [located(mark, text, unit) for unit in units])) > 1
    ]
    counts = {unit: sum(own[at] for own in fits) for at, unit in enumerate(units)}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= _CLEARLY * len(fits) else UTF_16


def _is_whole(span: Span | None, text: str) -> bool:
    if span is None or span.start == span.end:
        return False
    return not any(cuts_a_word(text, at) for at in span[:2])


def differ_only_in_spaces(first: str, second: str) -> bool:
    return first == second or "".join(first.split()) == "".join(second.split())


def moved(spans: list[Span], text: str, other: str) -> list[Span]:
    """Trimmed spans of one text, as they lie in another that differs only in its spaces."""
    if text == other:
        return spans
    old, new = ([found.start() for found in re.finditer(r"\S", one)] for one in (text, other))
    return [
        Span(new[bisect_left(old, start)], new[bisect_left(old, end) - 1] + 1, name)
        for start, end, name in spans
    ]
