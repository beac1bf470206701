"""For each kind of label: what a model is asked for, and what its reply comes to.

Saved replies are kept under the wording of the prompt, so a change to it has them all paid again.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from labelplan._autolabel.quotes import spans_quoted
from labelplan._autolabel.reply import class_in, class_set_in, quotes_in
from labelplan._kinds import Kind, MultiLabel, Spans, multi_label, tags

_WORDS_PER_QUOTE = 15  # a guess, for the likely cost of a reply


class ReplyFormat(NamedTuple):
    task: str  # completes "Label one item with ..."
    reply: str
    schema: Callable[[dict[str, Any]], dict[str, Any]]  # of a label, from that of a class
    # From a reply, the classes and the question: the label or "", and the quotes with no place.
    read: Callable[[str, Sequence[str], str], tuple[str, int]]
    likely: Callable[[str, str], object] = lambda name, _: name  # from a class and the question
    note: str = ""


def _list_of(one: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": one}


def object_of(**properties: dict[str, Any]) -> dict[str, Any]:
    rules = {"required": [*properties], "additionalProperties": False}
    return {"type": "object", "properties": properties} | rules


def _read_set(reply: str, classes: Sequence[str], _: str) -> tuple[str, int]:
    several = class_set_in(reply, classes)
    return "" if several is None else multi_label.answer_of(several), 0


def _read_spans(reply: str, classes: Sequence[str], question: str) -> tuple[str, int]:
    """Quotes that all lack a place are no answer, since the model did find something to mark."""
    if (quotes := quotes_in(reply, classes)) is None:
        return "", 0
    found, unplaced = spans_quoted(quotes, json.loads(question)["text"])
    return tags.answer_of(found) if found or not quotes else "", unplaced


def _likely_quotes(name: str, question: str) -> object:
    quote = {"before": "three words before", "text": "two words", "class": name}
    return [quote] * (1 + len(question.split()) // _WORDS_PER_QUOTE)


_FORMATS: dict[type[Kind], ReplyFormat] = {
    MultiLabel: ReplyFormat(
        "every one of these classes that applies, which may be none",
        '{"label": ["CLASS", ...]}',
        _list_of,
        _read_set,
    ),
    Spans: ReplyFormat(
        "every stretch of its text that is of one of these classes, which may be none",
        '{"label": [{"before": "WORDS", "text": "WORDS", "class": "CLASS"}, ...]}',
        lambda one: _list_of(
            object_of(before={"type": "string"}, text={"type": "string"}, **{"class": one})
        ),
        _read_spans,
        _likely_quotes,
        'Copy each stretch into "text" exactly as it is written, once for each place where it is '
        'meant. Copy the three words that come just before it into "before".',
    ),
    Kind: ReplyFormat(
        "exactly one of these classes",
        '{"label": "CLASS"}',
        lambda one: one,
        lambda reply, classes, _: (class_in(reply, classes), 0),
    ),
}


def format_of(kind: Kind) -> ReplyFormat:
    return next(form for own, form in _FORMATS.items() if isinstance(kind, own))
