"""Marked stretches of an item's text. An answer is a JSON list of them, and `[]` marks nothing."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.errors import InputError
from labelplan._kinds.parts import KEPT, Tags, Tokens
from labelplan._kinds.protocol import Kind
from labelplan._kinds.tags import Span, answer_of, flat, spans_in, voted


class Growing(list[str]):
    """Numbered answers. A vote or a tagger makes new ones, which take the next numbers."""

    def __init__(self, answers: Iterable[str]) -> None:
        super().__init__(answers)
        self._numbers = {answer: n for n, answer in enumerate(self)}

    def numbers(self, answers: Iterable[str]) -> Ints:
        found = []
        for answer in answers:
            found.append(self._numbers.setdefault(answer, len(self)))
            if found[-1] == len(self):
                self.append(answer)
        return np.array(found, np.int64)


def numbers_in(known: Sequence[str], answers: Iterable[str]) -> Ints:
    assert isinstance(known, Growing), "Spans.numbered makes the list."
    return known.numbers(answers)


def cuts_a_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and text[offset - 1 : offset + 1].isalnum()


@dataclass(frozen=True)
class Spans(Kind):
    """The readers check offsets against the texts, which a kind does not see."""

    name = "spans"
    default_metric = "span-f1"
    merging = "a vote on each token"
    is_open = True

    def numbered(self, answers: Sequence[str]) -> Growing:
        return Growing(answers)

    def credit(self, labels: Ints, n_answers: int) -> Matrix:
        cells = np.ones(len(labels), np.float32), labels, np.arange(len(labels) + 1)
        return sparse.csr_array(cells, shape=(len(labels), n_answers))

    def parts(self, answers: Sequence[str], tokens: Tokens | None = None) -> Tags | None:
        return None if tokens is None else Tags(tokens, self.classes_of(answers), answers)

    def merge(self, answers: Sequence[str], item: Ints, label: Ints) -> Ints:
        return _by_item(_voted, answers, item, label)

    def union(self, answers: Sequence[str], item: Ints, label: Ints) -> Ints:
        return _by_item(_joined, answers, item, label)

    def as_value(self, answer: str) -> list[dict[str, Any]]:
        """With the keys that spaCy, Prodigy and Hugging Face's datasets take."""
        return [{"start": s.start, "end": s.end, "label": s.type} for s in spans_in(answer)]

    def written(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        each = ([s["start"], s["end"], s["label"]] if isinstance(s, dict) else s for s in value)
        return json.dumps([*each], default=int)

    def encode(self, label: str) -> str:
        try:
            spans = spans_in(label)
        except (ValueError, TypeError, RecursionError):
            spans = None
        if spans is None or not all(
            [*map(type, one)] == [int, int, str] and 0 <= one.start < one.end for one in spans
        ):
            raise InputError(
                f'"{label[:60]}" is not a list of spans. Write it as in [[0, 4, "PERSON"]], or as '
                "[] where there is nothing to mark."
            )
        return answer_of(spans)

    def named_in(self, answer: str) -> Sequence[str]:
        return [*dict.fromkeys(span.type for span in _spans(answer))]

    def renamed(self, answer: str, name_for: Callable[[str], str]) -> str:
        return answer_of(span._replace(type=name_for(span.type)) for span in spans_in(answer))


def _by_item(
    outcome: Callable[[tuple[str, ...], str], str], answers: Sequence[str], item: Ints, label: Ints
) -> Ints:
    """For each label, the `outcome` of its item's answers and its own. Agreement stands."""
    first = np.zeros(item.max(initial=0) + 1, np.int64)
    first[item] = label
    disputed = np.flatnonzero(np.isin(item, item[first[item] != label]))
    pairs = [(i, answers[n]) for i, n in zip(item[disputed].tolist(), label[disputed], strict=True)]
    given = defaultdict(list)
    for own, answer in sorted(pairs):
        given[own].append(answer)
    found = label.copy()
    found[disputed] = numbers_in(answers, (outcome(tuple(given[i]), own) for i, own in pairs))
    return found


@lru_cache(KEPT)
def _voted(answers: tuple[str, ...], settler: str) -> str:
    """The stretches between the spans' ends vote as their tokens would, so no text is needed.

    A span must start and end where somebody's does, or else it might take in a bare space.
    """
    marks = [flat(_spans(own)) for own in answers]
    starts, ends = {s.start for own in marks for s in own}, {s.end for own in marks for s in own}
    found = voted(marks, [*pairwise(sorted(starts | ends))], answers.index(settler))
    return answer_of(span for span in found if span.start in starts and span.end in ends)


@lru_cache(KEPT)
def _joined(answers: tuple[str, ...], settler: str) -> str:
    """Of spans that overlap, the longest stays, or else the settler's."""
    own = {span[:2] for span in _spans(settler)}
    others = (span for answer in answers for span in _spans(answer) if span[:2] not in own)
    return answer_of(flat([*_spans(settler), *others]))


@lru_cache(KEPT)
def _spans(answer: str) -> tuple[Span, ...]:
    return tuple(spans_in(answer))


def matches(found: Iterable[str], wanted: Iterable[str]) -> tuple[Ints, Ints]:
    """For each item, the spans of both answers that have a match, and all the spans of both.

    A match has the same offsets and type, as in CoNLL's scorer.
    """
    pairs = zip(map(_spans, found), map(_spans, wanted), strict=True)
    counts = [(2 * len({*a}.intersection(b)), len(a) + len(b)) for a, b in pairs]
    matched, marked = np.array(counts, np.int64).reshape(-1, 2).T
    return matched, marked


def span_f1(found: Iterable[str], wanted: Iterable[str]) -> float:
    matched, marked = matches(found, wanted)
    return float(matched.sum() / max(marked.sum(), 1))
