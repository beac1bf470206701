"""Parts: the small class decisions that an answer is made of.

A rating has thresholds, a set has classes, and a text has tokens. Annotators are judged and the
learner is trained on parts, while buying, splitting and pricing go by items.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from labelplan._core.arrays import NO_LABEL, Bools, Ints, Matrix
from labelplan._kinds.tags import OUTSIDE, spans_in, tags_of, tokens_of

NO_OR_YES = ("no", "yes")


class Parts(Protocol):
    """One task's answers as a few problems of classification, each with a row for each part.

    Three ratings make two problems, in each of which an item is one row. Spans make one problem,
    in which an item of five tokens is five rows.
    """

    @property
    def classes(self) -> tuple[str, ...]:
        """Of one decision."""

    def rows(self, items: Ints) -> tuple[Ints, Ints]:
        """The rows of these items in turn, and for each the place of its parent among `items`."""

    def said(self, items: Ints, labels: Ints) -> Ints:
        """What each item's label says on those rows, as [problem, row], or NO_LABEL."""


@dataclass(frozen=True, eq=False)
class Questions(Parts):
    yes: Bools  # [answer, question]
    classes = NO_OR_YES

    def rows(self, items: Ints) -> tuple[Ints, Ints]:
        return items, np.arange(len(items))

    def said(self, items: Ints, labels: Ints) -> Ints:
        return np.where(labels == NO_LABEL, NO_LABEL, self.yes[labels].T)


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of some texts, numbered through them all. None runs across a text's `cuts`."""

    texts: Sequence[str]
    cuts: Sequence[tuple[int, ...]]
    first: Ints  # [item] its first token, and then the number of all
    offsets: Ints  # [token, start or end] in its own text

    @classmethod
    def of(cls, texts: Sequence[str], cuts: Sequence[tuple[int, ...]] = ()) -> "Tokens":
        cuts = cuts or [()] * len(texts)
        each = list(map(_tokens_of, texts, cuts))
        offsets = np.fromiter(chain.from_iterable(chain.from_iterable(each)), np.int64)
        return cls(texts, cuts, np.cumsum([0, *map(len, each)]), offsets.reshape(-1, 2))

    def sizes(self, items: Ints) -> Ints:
        return self.first[items + 1] - self.first[items]

    def rows(self, items: Ints) -> tuple[Ints, Ints]:
        sizes = self.sizes(items)
        parent = np.repeat(np.arange(len(items)), sizes)
        return np.arange(len(parent)) + (self.first[items] + sizes - sizes.cumsum())[parent], parent


class ByToken(NamedTuple):
    """Features with a row for each token, or what a learner has made of them."""

    rows: Matrix
    tokens: Tokens


@dataclass(frozen=True, eq=False)
class Tags(Parts):
    """BIOES tags. 0 is outside any span, and type t has 4 * t + 1 to 4 * t + 4 in that order."""

    tokens: Tokens
    types: tuple[str, ...]
    answers: Sequence[str]

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return OUTSIDE, *(f"{place}-{name}" for name in self.types for place in "BIES")

    def rows(self, items: Ints) -> tuple[Ints, Ints]:
        return self.tokens.rows(items)

    def said(self, items: Ints, labels: Ints) -> Ints:
        texts, cuts = self.tokens.texts, self.tokens.cuts
        each = [
            _codes(texts[item], cuts[item], self.answers[label] if label >= 0 else "", self.classes)
            for item, label in zip(items.tolist(), labels.tolist(), strict=True)
        ]
        return np.concatenate([np.empty(0, np.int64), *each])[None]


KEPT = 2**16  # of texts and answers, as every trial meets the same ones
_tokens_of = lru_cache(KEPT)(tokens_of)


@lru_cache(KEPT)
def _codes(text: str, cuts: tuple[int, ...], answer: str, tags: tuple[str, ...]) -> Ints:
    given = tags_of(spans_in(answer), _tokens_of(text, cuts), "BIOES")
    return np.array([tags.index(tag) if answer else NO_LABEL for tag in given], np.int16)
