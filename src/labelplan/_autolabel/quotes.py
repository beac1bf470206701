"""Spans from the words that a model quotes, since models count characters badly."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from labelplan._kinds.spans import cuts_a_word
from labelplan._kinds.tags import Span


class Quote(NamedTuple):
    text: str
    type: str
    before: str = ""  # the words that come just before it


def spans_quoted(quotes: Sequence[Quote], text: str) -> tuple[list[Span], int]:
    """The spans, and how many quotes are not in the text or could be in several places."""
    spans, unplaced = [], 0
    given = Counter((quote.text, quote.type) for quote in quotes)
    for quote in quotes:
        places = _places(quote.text, text)
        # Words that are quoted as often as they occur are marked everywhere.
        is_everywhere = len(places) == given[quote.text, quote.type]
        if len(places) > 1:
            after = [place for place in places if _follows(text[: place[0]], quote.before)]
            places = after if len(after) == 1 else places if is_everywhere else []
        spans += [Span(start, end, quote.type) for start, end in places]
        unplaced += not places
    return spans, unplaced


def _places(words: str, text: str) -> list[tuple[int, int]]:
    """Only spaces may differ. A part of a word counts only if the whole word is nowhere."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    every = [found.span(1) for found in re.finditer(f"(?=({pattern}))", text) if found[1]]
    whole = [place for place in every if not any(cuts_a_word(text, at) for at in place)]
    return whole or every


def _follows(start: str, before: str) -> bool:
    """Nothing comes before the start of a text."""
    start, before = ("".join(one.split()) for one in (start, before))
    return start.endswith(before) if before else not start
