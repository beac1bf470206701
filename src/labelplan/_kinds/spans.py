"""Marked stretches of an item's text. An answer is a JSON list of them, and `[]` marks nothing."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from labelplan._core.errors import InputError
from labelplan._kinds.protocol import Kind


class Span(NamedTuple):
    """In code points of the item's text, with the end excluded."""

    start: int
    end: int
    type: str


def answer_of(spans: Iterable[Span]) -> str:
    """Sorted and without repeats. Spans that nest or overlap all stay."""
    return json.dumps(sorted(set(spans)), ensure_ascii=False, separators=(",", ":"))


def spans_in(answer: str) -> list[Span]:
    return [Span(*one) for one in json.loads(answer or "[]")]


def cuts_a_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and text[offset - 1 : offset + 1].isalnum()


@dataclass(frozen=True)
class Spans(Kind):
    """The readers check offsets against the texts, which a kind does not see."""

    name = "spans"
    default_metric = "span-f1"
    is_forecast = False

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
        return [*dict.fromkeys(span.type for span in spans_in(answer))]

    def renamed(self, answer: str, name_for: Callable[[str], str]) -> str:
        return answer_of(span._replace(type=name_for(span.type)) for span in spans_in(answer))


def span_f1(found: Iterable[str], wanted: Iterable[str]) -> float:
    """Over all the items' answers. A match has the same offsets and type, as in CoNLL's scorer."""
    pairs = [({*spans_in(a)}, {*spans_in(b)}) for a, b in zip(found, wanted, strict=True)]
    return 2 * sum(len(a & b) for a, b in pairs) / max(sum(len(a) + len(b) for a, b in pairs), 1)
