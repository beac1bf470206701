"""The class in a model's reply, and how sure the model was of it."""

import json
import math
import re
import unicodedata
from collections.abc import Sequence

_THINKING = re.compile(r"\A.*</think>", re.S)
_FENCE = re.compile(r"\A```(?:\w*\n|json)?(.*)```\Z", re.S)
_KEYS = ("label", "class", "labels", "answer", "category")  # {"error": "billing"} gives no class
_HEADING = re.compile(rf"\A[\s*]*(?:{'|'.join(_KEYS)})[\s*]*:", re.I)
_WRAPPING = " \t\r\n\"'`*“”‘’«»「」"
_STOPS = ".!。"


def folded(name: str) -> str:
    """A name without its case, quotes, emphasis or full stop. Signs, as in -1 and C++, stay."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(plain.lstrip(_WRAPPING).rstrip(_WRAPPING + _STOPS).split()) or plain


def class_in(reply: str, classes: Sequence[str]) -> str:
    """The class that is the whole reply, or "". "Not positive" must never count as positive."""
    said = _unwrapped(reply)
    return _named(said, classes) if isinstance(said, str) else ""


def classes_in(reply: str, classes: Sequence[str]) -> list[str] | None:
    """The set that is the whole reply, or None if any part of it is no class."""
    said = _unwrapped(reply)
    found = [_named(str(one), classes) for one in ([said] if isinstance(said, str) else said)]
    return found if all(found) else None


def _named(said: str, classes: Sequence[str]) -> str:
    by_name = {folded(name): name for name in classes}
    return by_name.get(folded(said)) or by_name.get(folded(_HEADING.sub("", said)), "")


def confidence_in(label: str, tokens: Sequence[tuple[str, float]]) -> float | None:
    """The product of the probabilities of the tokens that spell the label, where it last occurs."""
    spelt = "".join(token for token, _ in tokens)
    # In an object, the label's letters may recur in a reason that follows it.
    patterns = (f'"label"\\s*:\\s*"?({re.escape(label)})', f"({re.escape(label)})")
    places = next(filter(None, (list(re.finditer(one, spelt, re.I)) for one in patterns)), [])
    if not (label and places):
        return None
    (first, last), start, total = places[-1].span(1), 0, 0.0
    for token, log_probability in tokens:
        if start < last and start + len(token) > first:
            total += log_probability
        start += len(token)
    return math.exp(min(total, 0)) if math.isfinite(total) else None


def _unwrapped(reply: str) -> str | list[object]:
    text = _FENCE.sub(r"\1", _THINKING.sub("", reply).strip())
    try:
        value = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return text
    if isinstance(value, dict):
        named = {key.casefold(): one for key, one in value.items()}
        value = next((named[key] for key in _KEYS if key in named), None)
    if isinstance(value, bool):
        return str(value)
    return value if isinstance(value, str | list) else text
