"""Which spans of one answer are which of another's."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TypeAlias

import pandas as pd

from labelplan._kinds.tags import Span, spans_in

# Of `own` spans, those matched exactly, but for a `boundary`, or by one of another type.
COUNTS = ["own", "other", "exact", "boundary", "retyped"]
_Counts: TypeAlias = defaultdict[str, list[int]]  # the COUNTS of each type


def tally(given: pd.DataFrame, judges: pd.DataFrame) -> pd.DataFrame:
    """For each `given` label and each type, the COUNTS summed over the `judges` on its item.

    Both tables have `item` and `label`. If they are one table, nobody is their own judge.
    """
    answers: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for item, label in zip(judges["item"], judges["label"], strict=True):
        answers[item][label] += 1
    distinct = given[["item", "label"]].drop_duplicates()
    spans = {
        one: set(spans_in(one)) for one in {*given["label"].unique(), *judges["label"].unique()}
    }
    rows = []
    for item, label in zip(distinct["item"], distinct["label"], strict=True):
        counts: _Counts = defaultdict(lambda: [0] * len(COUNTS))
        for other, times in answers[item].items():
            if times := times - (given is judges and other == label):
                _compare(spans[label], spans[other], times, counts)
        rows += [(item, label, name, *own) for name, own in counts.items()]
    table = pd.DataFrame(rows, columns=["item", "label", "type", *COUNTS])
    return given.merge(table.astype(dict.fromkeys(COUNTS, float)), on=["item", "label"])


def _compare(own: set[Span], other: set[Span], times: int, counts: _Counts) -> None:
    """A span has at most one partner: an equal, else an overlap of its type, else any overlap."""
    left = own - other, other - own
    by_column = (
        own,
        other,
        own & other,
        _pair(left, lambda span: span.type),
        _pair(left, lambda _: ""),
    )
    for column, spans in enumerate(by_column):
        for span in spans:
            counts[span.type][column] += times


def _pair(sides: tuple[set[Span], set[Span]], key: Callable[[Span], str]) -> list[Span]:
    """Remove as many overlapping pairs with one key as there can be, and return the first side's.

    The span that ends first takes the one that ends first of those that overlap it.
    """
    if not all(sides):
        return []
    every = [(span, side) for side, spans in enumerate(sides) for span in spans]
    waiting, paired = sorted(every, reverse=True), []
    begun: defaultdict[tuple[int, str], list[tuple[int, Span]]] = defaultdict(list)
    for end, span, side in sorted((span.end, span, side) for span, side in every):
        while waiting and waiting[-1][0].start < end:
            new, its_side = waiting.pop()
            heapq.heappush(begun[its_side, key(new)], (new.end, new))
        if span in sides[side]:
            heapq.heappop(begun[side, key(span)])  # itself
            if rivals := begun[1 - side, key(span)]:
                partner = heapq.heappop(rivals)[1]
                sides[side].remove(span)
                sides[1 - side].remove(partner)
                paired.append(partner if side else span)
    return paired
