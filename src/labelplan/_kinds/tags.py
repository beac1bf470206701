"""Spans as JSON and as a tag for each token. A token is its start and end in the text."""

import json
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import regex

OUTSIDE = "O"
TAG = re.compile(r"O|[BIESLU](?:[-_].+)?")  # BILOU's L and U are E and S
UNTYPED = "span"  # the type of a bare B or I

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_SPACE = re.compile(r"\s")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_TOKEN = regex.compile(rf"(?V1)[\w--[{UNSPACED}]]+|(?=\S)\X")

Offsets = Sequence[tuple[int, int]]  # of one text's tokens


class Span(NamedTuple):
    """In code points of the item's text, with the end excluded."""

    start: int
    end: int
    type: str


def answer_of(spans: Iterable[Span]) -> str:
    """Sorted and without repeats. Spans that nest or overlap all stay."""
    return _ENCODER.encode(sorted(set(spans)))


def spans_in(answer: str) -> list[Span]:
    return [Span(*one) for one in json.loads(answer or "[]")]


def tokens_of(text: str, cuts: Iterable[int] = ()) -> list[tuple[int, int]]:
    """Words and signs, or single letters in a script without spaces. None runs across a cut."""
    ends = pairwise(sorted({0, len(text), *cuts}))
    return [found.span() for start, end in ends for found in _TOKEN.finditer(text, start, end)]


def flat(spans: Iterable[Span]) -> list[Span]:
    """What tags can hold: of spans that overlap, the longest, or else the first."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        at = bisect_left(kept, span)
        if all(
            one.end <= span.start or span.end <= one.start for one in kept[max(at - 1, 0) : at + 1]
        ):
            kept.insert(at, span)
    return kept


def tags_of(
    spans: Iterable[Span], tokens: Offsets, scheme: Literal["BIO", "IOB1", "BIOES"] = "BIO"
) -> list[str]:
    """A span takes every token that it touches. Those that then overlap are made `flat`."""
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    runs = (Span(bisect_right(ends, s.start), bisect_left(starts, s.end), s.type) for s in spans)
    tags = [OUTSIDE] * len(tokens)
    for first, stop, name in flat(run for run in runs if run.start < run.end):
        places = ["B", *"I" * (stop - first - 1)]
        if scheme == "BIOES":
            places[-1] = "E" if len(places) > 1 else "S"
        elif scheme == "IOB1" and not (first and tags[first - 1][2:] == name):
            places[0] = "I"  # B only parts neighbours of one type
        tags[first:stop] = [f"{place}-{name}" for place in places]
    return tags


def spans_from(tags: Sequence[str], tokens: Offsets) -> list[Span]:
    """In any scheme. A tag that can continue no span starts one, as in CoNLL's own scorer."""
    spans: list[Span] = []
    is_open = False
    for tag, (start, end) in zip(tags, tokens, strict=True):
        place, name = tag[0], tag[2:] or UNTYPED
        if is_open and place in "IEL" and spans[-1].type == name:
            spans[-1] = spans[-1]._replace(end=end)
        elif tag != OUTSIDE:
            spans.append(Span(start, end, name))
        is_open = place in "BI"
    return spans


def voted(
    marks: Sequence[Sequence[Span]], tokens: Offsets, settler: int, types: Sequence[str] = ()
) -> list[Span]:
    """Each token takes its commonest type, unless `types` gives that, with "" for none.

    Those who gave that type then vote on whether a span begins there. `marks[settler]` settles
    every tie that it has a part in.
    """
    weights, tags = [2 + (n == settler) for n in range(len(marks))], []
    for place, given in enumerate(zip(*(tags_of(own, tokens) for own in marks), strict=True)):
        support: Counter[str] = Counter()
        for tag, weight in zip(given, weights, strict=True):
            support[tag] += weight
        totals = {tag[2:]: support[f"B{tag[1:]}"] + support[f"I{tag[1:]}"] for tag in given}
        totals[""] = support[OUTSIDE]
        won = types[place] if types else max(totals, key=totals.__getitem__)
        begins = support[f"B-{won}"] > support[f"I-{won}"]
        tags.append(f"{'B' if begins else 'I'}-{won}" if won else OUTSIDE)
    return spans_from(tags, tokens)


def conll_of(texts: Iterable[str], answers: Iterable[str]) -> str:
    """A line for each token and its BIO tag, with a blank line after each item."""
    lines = []
    for text, answer in zip(texts, answers, strict=True):
        spans = spans_in(answer)
        tokens = tokens_of(text, (end for span in spans for end in span[:2]))
        tagged = zip(tokens, tags_of(spans, tokens), strict=True)
        lines += [f"{text[start:end]} {_SPACE.sub('_', tag)}\n" for (start, end), tag in tagged]
        lines.append("\n")
    return "".join(lines)
