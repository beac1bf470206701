"""Which columns hold an item's texts, and which only what somebody wrote about it."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelplan._readers import column_names
from labelplan._readers.cells import listed
from labelplan._readers.column_names import (
    is_annotator_name,
    is_remark_name,
    is_text_name,
    name_key,
    named,
    words_of,
)
from labelplan._readers.guess.columns import FEW_CLASSES
from labelplan._readers.load.document import Document

_PROSE_WORDS, _SENTENCE_WORDS = 3, 5  # on average
_MOSTLY = 0.8
_SLACK = 1.1  # for slips of the keyboard, when counts of distinct values are compared
_SAMPLE = 500
_NO_WORDS = ("", "[]", "{}", "()")  # a cell's two ends
_NOT_PROSE = {*column_names.ANNOTATOR, *column_names.LABEL} - {"answer", "response", "target"}
_FEW_WORDS = frozenset({"author", "name", "date", "time", "created", "updated", "location"})
_THINGS = ("item", "option", "text", "sentence", "candidate")
_PAIRS = (("left", "right"), *((one + a, one + b) for one in _THINGS for a, b in ("ab", "12")))
_TIES = 0.05  # of pairs; annotators agree more often than this


def likely_texts(document: Document, columns: Sequence[str]) -> tuple[str, ...]:
    """Those that are named as texts or else, before the items are known, the likeliest one."""
    usual = named(columns, column_names.TEXT)[:1] + compared_pair(document, columns)
    prose = [name for name in columns if is_prose(document, name)]
    by_name = {*usual, *filter(is_text_name, prose)}
    rest = [name for name in prose if not _is_by_someone(name)] or named(prose, ("comment",))
    rest.sort(key=lambda name: -_words(document, name))
    # A remark differs on every row, and an item's text comes again for each of its labels.
    rest.sort(key=lambda name: document.count_distinct(name) > _MOSTLY * len(document.frame))
    return tuple([name for name in columns if name in by_name] or rest[:1])


def all_texts(
    document: Document,
    columns: Sequence[str],
    warnings: list[str],
    item: Sequence[str] = (),
    annotator: str | None = None,
    unlabelled: bool = False,
) -> tuple[str, ...]:
    """Every column of prose that belongs to the item, in the table's order.

    `unlabelled` says that all the columns came with the items, so that none is a remark.
    """
    likely, rows = likely_texts(document, columns), len(document.frame)
    first = min(likely, key=lambda name: name_key(name) not in column_names.TEXT, default=None)
    key = item or [*filter(None, [first])]
    count = document.count_distinct
    repeat = bool(annotator and key) and count(*key) <= _MOSTLY * rows
    prose = [name for name in columns if is_prose(document, name, few=unlabelled or repeat)]
    copies = _copies(document, list(dict.fromkeys([*likely, *prose])), repeat or unlabelled)

    def belongs(name: str) -> bool:
        if not repeat:
            return not _is_by_someone(name) or (unlabelled and is_remark_name(name))
        if count(*key, name) <= _SLACK * count(*key):
            return not _is_by_someone(name) or name_key(name) == "comment" or unlabelled
        if _is_by_someone(name):
            return False
        tells_apart = count(*key, annotator, name) > _SLACK * count(*key, annotator)
        if name not in likely:
            return tells_apart and is_prose(document, name)
        return tells_apart or not item

    texts = [name for name in prose if name == first or (name not in copies and belongs(name))]
    texts += [name for name in compared_pair(document, columns) if name not in prose]
    left = [name for name in prose if name not in (*texts, *copies) and is_prose(document, name)]
    if left := [name for name in left if not is_annotator_name(name)]:
        warnings.append(
            f"{document.name}: {listed(left)} is taken for remarks on the items, and is shown to "
            "nobody. If it is part of them, name all of their texts with --text A,B."
        )
    return tuple(name for name in columns if name == first or name in texts)


def compared_pair(document: Document, columns: Sequence[str]) -> list[str]:
    """The two things that are compared, as in left and right, or option_a and option_b."""
    pair = next((found for names in _PAIRS if len(found := named(columns, names)) == 2), [])
    return pair if pair and np.equal(*map(document.cells, pair)).mean() < _TIES else []


def _is_by_someone(name: str) -> bool:
    return is_remark_name(name) or (is_annotator_name(name) and not is_text_name(name))


def _copies(document: Document, names: Sequence[str], are_texts: bool) -> set[str]:
    """Those that repeat an earlier column, or have few values and often agree, as labels do."""
    heads = {name: tuple(document.cells(name)[:_SAMPLE]) for name in names}
    earliest = {cells: name for name, cells in reversed(heads.items())}
    uses = Counter(pair for cells in heads.values() for pair in enumerate(cells) if pair[1])
    return {
        name
        for name, cells in heads.items()
        if earliest[cells] != name
        or (
            not are_texts
            and len(set(cells)) <= _MOSTLY * max(len(cells), FEW_CLASSES)
            and sum(uses[pair] > 1 for pair in enumerate(cells)) > len(cells) / 3
        )
    }


def _head(document: Document, column: str) -> list[str]:
    if not document.all_text and document.frame[column].dtype.kind not in "OU":
        return []
    return [
        cell for cell in document.cells(column)[:_SAMPLE] if cell[:1] + cell[-1:] not in _NO_WORDS
    ]


def is_prose(document: Document, name: str, few: bool = False) -> bool:
    """Whether it reads as text, and not as long class names. With `few`, sentences may recur."""
    cells, rows = _head(document, name), min(len(document.frame), _SAMPLE)
    distinct, is_named = len(set(cells)), is_text_name(name)
    if not cells or name_key(name) in _NOT_PROSE or (len(cells) < _MOSTLY * rows and not is_named):
        return False
    words, varied = _words(document, name), distinct > min(rows / 2, FEW_CLASSES)
    if column_names.is_answer_name(name) or name_key(name) in column_names.LABEL:
        # A response is a text beside the labels, or if it hardly ever comes again for another item.
        keys = {
            *named(document.columns, column_names.ITEM),
            *filter(is_text_name, document.columns),
        }
        items = max((len(set(document.cells(one)[:rows])) for one in keys - {name}), default=rows)
        own = distinct > _MOSTLY * items and (distinct > FEW_CLASSES or words >= _SENTENCE_WORDS)
        beside = varied and "label" in map(name_key, document.columns)
        return is_named and words > 0.5 and (own or beside)
    if name_key(name) in column_names.GOLD + column_names.TASK or _FEW_WORDS & {*words_of(name)}:
        return words >= _SENTENCE_WORDS and distinct > max(rows / 10, FEW_CLASSES)
    if is_named:
        return words > 0.5 and (varied or (distinct > 1 and words >= _PROSE_WORDS))
    return words >= _PROSE_WORDS and (varied or (few and distinct > 1 and words >= _SENTENCE_WORDS))


def _words(document: Document, column: str) -> float:
    return float(np.mean([*map(_length_in_words, _head(document, column))]))


def _length_in_words(cell: str) -> float:
    """Scripts without spaces have about two characters a word. A time, id or address has none."""
    if re.fullmatch(r".{,20}\d:\d\d:\d\d.{,20}|(?=.*[\d/_@])[!-~]+", cell[:300]):
        return 0
    words = sum(word[0].isalpha() for word in cell[:300].split())
    return words + sum(map(str.isalpha, re.findall("[^\0-\u0dff]", cell[:300]))) / 2
