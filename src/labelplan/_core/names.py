"""When two spellings name one class, and when a name is a model's."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from labelplan._core.errors import InputError
from labelplan._core.wording import name_some

MOST_QUOTED = 20
WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0+")
_INVISIBLE = re.compile("[\u200b\ufeff]")


def tidy(label: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", label)).strip()


def class_key(label: str) -> str:
    """The same for labels that differ only in case, spaces, a full stop, a "+" or a ".0"."""
    key = " ".join(unicodedata.normalize("NFKC", tidy(label)).casefold().split())
    key = re.sub(r"(?<=\w)\.$|^\+(?=[\d.,]+$)", "", key)
    return match[1] if (match := WHOLE_NUMBER.fullmatch(key)) else key


def find_class(name: str | None, classes: Sequence[str]) -> int | None:
    """Where `name` stands among `classes`, however it is spelled, if it is there."""
    if name is None:
        return None
    keys, key = [class_key(own) for own in classes], class_key(name)
    return keys.index(key) if key in keys else None


def quoted_names(names: Sequence[str]) -> str:
    return name_some([f'"{own}"' for own in names], MOST_QUOTED)


def check_class(given: str, name: str, classes: Iterable[str]) -> None:
    """Refuse a class that the pilot lacks. `given` says which option names it."""
    names = sorted(set(classes))
    if find_class(name, names) is not None:
        return
    shown = quoted_names(names)
    raise InputError(
        f'{given}, but the pilot has no class "{name}". Name one of its classes: {shown}. '
        "If none of the class has turned up yet, label some that a search for telling words finds."
    )


def nearest_name(written: str, names: Iterable[str]) -> str | None:
    """The name that was most likely meant: the only one that it starts, or the most alike."""
    by_key, key = {class_key(name): name for name in names}, class_key(written)
    begun = [other for other in by_key if other.startswith(key)]
    close = begun if len(begun) == 1 else difflib.get_close_matches(key, by_key, n=1)
    return by_key[close[0]] if close else None


MODEL_PREFIX = "llm:"

_MODEL = re.compile(
    r"(llms?|(chat)?gpt|openai|anthropic|deepseek|qwen|mixtral|(ro|de)berta|distilbert)(\d.*)?"
    r"|pred|preds|predicted|predictions?|autolabel|classifier"
)
_TWO_WORDS = re.compile(r"\b((zero|few) ?shot|o\d (mini|preview|pro))\b")
# People, user names and cars are called these too, so another word must show that it is a model.
_FAMILY = re.compile(r"(claude|gemma|gemini|llama|mistral|zephyr|phi|grok|bert)(\d.*)?")
_VERSION = re.compile(r"\b(\d+(x\d+)?b|\d \d|opus|sonnet|haiku|flash|pro|instruct|large|base)\b")
_MACHINE = frozenset({"model", "ai", "machine", "auto"})
_ANSWER = frozenset({"label", "labels", "answer", "output", "response", "annotation", "class"})
_ABOUT_AN_ANSWER = re.compile(
    r"conf|confidence|probs?|probability|logprobs?|reason|reasoning|rationale|explanation|prompt"
    r"|cost|tokens|name|version|id|correct"
)


def is_model_name(name: str) -> bool:
    """Whether the name is like `llm`, `gpt4_label`, `claude_answer` or `prediction`.

    `Claude`, `Gemma` and `model` alone are not: they may be two people and a car.
    """
    if name.casefold().startswith(MODEL_PREFIX):
        return True
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold())
    if any(map(_ABOUT_AN_ANSWER.fullmatch, words)):
        return False
    if any(map(_MODEL.fullmatch, words)) or _TWO_WORDS.search(" ".join(words)):
        return True
    answer = not _ANSWER.isdisjoint(words)
    if any(map(_FAMILY.fullmatch, words)):
        numbered = re.fullmatch(
            r"(claude|gemini|llama|mistral) ?\d( .*)?|gemini|llama|mistral", " ".join(words)
        )
        return answer or bool(numbered or _VERSION.search(" ".join(words)))
    return answer and not _MACHINE.isdisjoint(words)


def model_annotator(name: str) -> str:
    """`llm:NAME`, the annotator that a model's labels are credited to."""
    prefixed = name.casefold().startswith(MODEL_PREFIX)
    return MODEL_PREFIX + (name[len(MODEL_PREFIX) :] if prefixed else name)
