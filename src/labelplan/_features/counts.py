"""The features that count: words, characters, or the words around a target."""

import re
from typing import NamedTuple

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import Block, texts_of, weigh_blocks
from labelplan._features.ngrams import Learnt, fold, tfidf, words, words_and_signs


def build_words(pilot: Pilot, rows: Ints, learnt: Learnt) -> Matrix:
    return tfidf(map(words, texts_of(pilot, rows)), learnt, longest=2)


SPACES = re.compile(r"\s\s+")


def build_chars(pilot: Pilot, rows: Ints, learnt: Learnt) -> Matrix:
    return tfidf(map(_characters, texts_of(pilot, rows)), learnt, longest=3)


def _characters(text: str) -> str:
    return SPACES.sub(" ", fold(text))


REACH = 3
COLLOCATIONS = ((-2, -1), (-1, 1), (1, 2), (-1, 0), (0, 1))  # offsets from the target


class Marked(NamedTuple):
    """A text and its target's character offsets, -1 where it has none."""

    text: str
    start: int
    end: int


def build_window(pilot: Pilot, rows: Ints, learnt: Learnt) -> Matrix:
    blocks = [Block(context_words, use_idf=True), Block(nearby_words, use_idf=False)]
    return weigh_blocks(marked_texts(pilot, rows), blocks, learnt)


def marked_texts(pilot: Pilot, rows: Ints) -> list[Marked]:
    table = pilot.items.iloc[rows]
    return list(map(Marked, table["text"], table["target_start"], table["target_end"]))


def context_words(item: Marked) -> list[str]:
    return sorted(set(words_and_signs(item.text)))


def nearby_words(item: Marked) -> list[str]:
    """The words near the target: by offset, by side, and in pairs."""
    text, start, end = item
    if start < 0:
        return []
    edge = [""] * REACH
    before = (edge + words_and_signs(text[:start]))[-REACH:]
    after = (words_and_signs(text[end:]) + edge)[:REACH]
    at = dict(enumerate([*before, fold(text[start:end]), *after], start=-REACH))
    return [
        *(f"{offset}={word}" for offset, word in at.items()),
        *(f"before={word}" for word in before if word),
        *(f"after={word}" for word in after if word),
        *(f"{a},{b}={at[a]} {at[b]}" for a, b in COLLOCATIONS),
    ]
