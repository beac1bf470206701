"""Votes that have no column each: a list of them in a cell, or a count for each class."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, cycle

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._readers.cells import as_text, cells_of, each_distinct
from labelplan._readers.column_names import (
    LABEL,
    is_answer_name,
    is_person_word,
    is_tally_name,
    name_parts,
    named,
    shared_start,
)
from labelplan._readers.guess.choices import NO, NO_ANSWER, YES, structured
from labelplan._readers.guess.columns import ClassCounts
from labelplan._readers.guess.numbers import to_number
from labelplan._readers.load.document import Document
from labelplan._readers.options import MAX_COUNTED_VOTES, check_limit

_SAMPLE = 300  # rows
_SEPARATORS = ";|#\n,"
_WEAK_SEPARATORS = "/ "  # dates and phrases have them too
_ARRAY = re.compile(r"c?\(([^()]+)\)|\{([^:]+)\}", re.DOTALL)
_TICKS = dict.fromkeys(YES, 1) | dict.fromkeys(NO | NO_ANSWER, 0)
_ROUNDING = 0.04  # of the range of some shares
_FEW_ROWS, _ENOUGH_ROWS = 8, 20
_SEARCHED_FULLY = 10  # columns, of which every subset is tried
_SEARCHED_IN_RUNS = 60


def lists_in(document: Document, column: str, rows: int | None = None) -> list[list[str]]:
    """Each cell's entries, whether it is a list or has separators. A gap in a list is ""."""
    cells = document.cells(column)[:rows]
    sample = "".join(
        cell for cell in cells[:_SAMPLE] if structured(_bracketed(cell)) == _bracketed(cell)
    )
    separator = next((mark for mark in _SEPARATORS + _WEAK_SEPARATORS if mark in sample), ";")

    def entries(cell: str) -> list[str]:
        value = structured(cell := _bracketed(cell))
        if not isinstance(value, list | tuple):
            value = cell.strip("[]").split(separator) if cell else []
        return [_vote(entry) for entry in value]

    return list(each_distinct(cells, entries))


def _bracketed(cell: str) -> str:
    """A tuple, or an array as R or PostgreSQL prints it, in a list's brackets."""
    match = _ARRAY.fullmatch(cell.strip())
    return f"[{next(filter(None, match.groups()))}]" if match else cell.strip()


def _vote(entry: object) -> str:
    if isinstance(entry, dict) and (keys := named(map(str, entry), (*LABEL, "value", "vote"))):
        entry = entry[keys[0]]
    return as_text(entry).strip()


def listed_votes(document: Document, column: str) -> ClassCounts:
    """The classes in a column of lists of votes, or none if it is not one.

    Voters agree, so their lists repeat a class. The classes of a multi-label answer never do.
    """
    head = [as_text(value) for value in document.frame[column].head(_SAMPLE // 10)]
    marks = "[" + _SEPARATORS + (_WEAK_SEPARATORS if is_answer_name(column) else "")
    if not any(mark in cell for cell in head for mark in marks):
        return Counter()
    lists = [list(filter(None, one)) for one in lists_in(document, column, _SAMPLE)]
    repeating = [len(set(one)) < len(one) for one in lists if len(one) > 1]
    bracketed = any(cell.startswith(("[", "array(")) for cell in head)
    if sum(repeating) <= (0.1 if bracketed else 0.3) * len(repeating):
        return Counter()
    votes = Counter(map(class_key, chain.from_iterable(lists)))
    return Counter() if any(key[:1] in "[{" for key in votes) else votes


def have_one_sum(rows: Sequence[Sequence[str]]) -> bool:
    """Whether rows of numbers vary and yet add up alike, as counts and shares of votes do."""
    if len(rows) < _FEW_ROWS or len({len(row) for row in rows}) > 1:
        return False
    numbers = each_distinct(cells_of(chain.from_iterable(rows)), to_number).astype(float)
    table = numbers.reshape(len(rows), -1)
    if not np.isfinite(table).all() or not np.ptp(table, axis=0).any():
        return False
    return bool(np.ptp(table.sum(axis=1)) <= _ROUNDING * np.ptp(table))


def run_parallel(document: Document, first: str, second: str) -> bool:
    """Whether two columns have lists of the same length in nearly every row."""
    pairs = zip(*(lists_in(document, name, _SAMPLE) for name in (first, second)), strict=True)
    return bool(np.mean([len(one) == len(other) for one, other in pairs]) >= 0.8)


def to_count(cell: str) -> float:
    """A number of votes, where a tick is 1 and an empty cell 0; NaN if it is none."""
    key = class_key(cell)
    return int(key) if re.fullmatch(r"[0-9]{1,9}", key) else _TICKS.get(key, float("nan"))


def read_counts(document: Document, columns: Sequence[str]) -> tuple[list[str], Ints]:
    """The classes and their counts. In one column of lists, a class is known by its position."""
    if len(columns) > 1:
        classes = counted_classes(columns)
        counts = np.column_stack([_counts(document, name) for name in columns])
    else:
        lists = lists_in(document, columns[0])
        if len(widths := {len(one) for one in lists} - {0}) != 1 or (width := widths.pop()) < 2:
            raise InputError(
                f'{document.name}: "{columns[0]}" does not hold a count for each class. Name a '
                "column for each with --counts A,B, or one column of lists of equal length."
            )
        classes = list(map(str, range(width)))
        counts = np.array([[*map(to_count, one)] or [0] * width for one in lists], dtype=float)
    remedy = "a number of votes. Give a whole number from 0, or leave the cell empty"
    for name, own in zip(cycle(columns), counts.T, strict=False):
        document.check_cells(name, ~np.isnan(own), remedy)
    return classes, counts.astype(np.int64)


def _counts(document: Document, column: str, rows: int | None = None) -> Floats:
    return each_distinct(document.cells(column)[:rows], to_count).astype(float)


def counted_out(document: Document, items: Ints, counts: Ints) -> Ints:
    """Each count's place, once for each vote. An item's first does not lean to the first class."""
    what = f"{document.name} counts {{}} votes"
    check_limit(int(counts.sum()), MAX_COUNTED_VOTES, what, "Check the columns of counts.")
    votes = np.arange(len(counts)).repeat(counts)
    return votes[np.lexsort((np.random.default_rng(0).random(len(votes)), items[votes]))]


def counted_classes(columns: Sequence[str]) -> list[str]:
    """The classes that columns such as n_spam and n_ham, or "spam votes", count."""
    prefix = shared_start(columns)
    prefix = prefix if is_tally_name(prefix) else re.sub(r"[^\W_]*$", "", prefix)
    names = [name.removeprefix(prefix) for name in columns]
    suffix = re.sub(r"^[^\W_]*", "", shared_start([name[::-1] for name in names])[::-1])
    names = [
        name.removesuffix(suffix if is_tally_name(f"class {suffix}") else "") for name in names
    ]
    names = [name.rstrip("])") if prefix[-1:] in ("[", "(") else name for name in names]
    return names if len(columns) > 1 and all(names) else list(columns)


@dataclass(frozen=True)
class VoteCounts:
    columns: list[str]
    counts: Floats  # of the first rows
    certain: bool  # they add up to a constant or to another column, or are named as counts

    @property
    def one_vote(self) -> bool:
        return bool(np.median(self.counts.sum(axis=1)) <= 1)

    def summed_up_by(self, document: Document, column: str) -> bool:
        """Whether the column just says which class had the most votes."""
        ranked = np.sort(self.counts, axis=1)
        clear = ranked[:, -1] > ranked[:, -2]
        winners, cells = self.counts.argmax(axis=1)[clear], document.cells(column)[:_SAMPLE][clear]
        pairs = Counter(zip(winners, cells, strict=True)).most_common(len(set(winners)))
        one_to_one = len({cell for (_, cell), _ in pairs}) == len(pairs) > 1
        return one_to_one and sum(count for _, count in pairs) >= 0.9 * len(winners)


def find_tallies(document: Document, columns: Sequence[str]) -> VoteCounts | None:
    """The columns that count votes, known by this: more for one class leaves fewer for the rest."""
    if len(document.frame) < _FEW_ROWS:
        return None
    usable = (name for name in columns if _could_count(document, name))
    found = {name: _counts(document, name, _SAMPLE) for name in usable}
    names = [name for name, counts in found.items() if not np.isnan(counts).any()]
    if len(names) < 2:
        return None
    table = np.column_stack([found[name] for name in names])
    gaps = np.array([(document.cells(name)[:_SAMPLE] == "").any() for name in names])
    spreads, totals = table.var(axis=0), {column.tobytes() for column in table.T}
    ranked = []
    for subset in _subsets(len(names), len(table)):
        sums, spread = table[:, subset].sum(axis=1), spreads[subset]
        if (spread > 0).sum() < 2 or table[0, subset][spread == 0].any():
            continue
        ratio = sums.var() / spread.sum()  # 1 for unrelated columns, and more for annotators
        by_name = all(is_tally_name(names[at]) for at in subset)
        if not by_name and _tallies_annotators(table[:, subset]):
            continue
        if ratio == 0 or (ratio < 0.9 and sums.tobytes() in totals):
            ranked.append((2.0, by_name, subset))
        elif ratio < 0.5 and (by_name or not gaps[subset].any()):
            usual = float(np.mean(sums == np.median(sums)))
            if usual >= 0.9 or by_name:
                ranked.append((1 + usual / 2 * (not by_name) + by_name / 2, by_name, subset))
            elif len(table) >= _ENOUGH_ROWS and sums.min() > 0 and sums.max() > 2:
                ranked.append((0.9 - ratio, by_name, subset))
    if not ranked:
        return None
    score, _, subset = max(ranked, key=lambda one: (one[0], one[1], len(one[2])))
    return VoteCounts([names[at] for at in subset], table[:, subset], score >= 1)


def _tallies_annotators(counts: Floats) -> bool:
    """People's 0s and 1s, which go together, also have one sum with a count of their 0s."""
    binary = counts[:, counts.max(axis=0) <= 1]
    together = binary.sum(axis=1).var() >= binary.var(axis=0).sum() - 1e-9
    return bool(together and binary.shape[1] == counts.shape[1] - 1)


def _could_count(document: Document, column: str) -> bool:
    tokens = name_parts(column)
    person = any(map(is_person_word, tokens)) and tokens[-1].isdigit()
    share = "%" in column or not {"pct", "percent", "percentage", "share"}.isdisjoint(tokens)
    first = as_text(document.frame[column].iloc[0])
    return not (person or share or np.isnan(to_count(first)))


def _subsets(columns: int, rows: int) -> Iterator[list[int]]:
    """All of them where there are rows enough to rule out chance, or else neighbours."""
    if columns <= _SEARCHED_FULLY and rows >= _ENOUGH_ROWS:
        for chosen in range(2**columns):
            yield [at for at in range(columns) if chosen >> at & 1]
        return
    reach = columns if columns <= _SEARCHED_IN_RUNS else 3
    for start in range(reach):
        for end in range(max(start + 2, columns - reach), columns + 1):
            yield list(range(start, end))
