"""Messages are written with flags. This rewords them for a Python caller, who has keywords."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import PurePath
from typing import Any

from labelplan._options.option import TEXT, Option
from labelplan._options.options import OPTIONS

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# Quotes hold the user's text, and backticks a command to type: both stay as they are.
_KEPT = rf"{_QUOTED}|(?<!\w)'[^']*'(?!\w)|`[^`]*`"
_FLAG = r"(?<![^\s(])--(?P<name>[a-z]+(?:-[a-z]+)*)(?=[.,;:)]*(?:\s|\Z))"
_VALUE = re.compile(rf" ({_QUOTED}|[\w:=@+*,.-]*[\w*])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?")


def with_keywords(message: str, users_text: Any = ()) -> str:
    """The message with `--label "mood"` as `label="mood"`, and so for every known flag.

    Any string or file name inside `users_text` is left alone, even where it is not quoted.
    """
    kept = sorted({text for text in _strings(users_text) if "--" in text}, key=len, reverse=True)
    pattern = re.compile("|".join([_KEPT, *map(re.escape, kept), _FLAG]))
    parts, done = [], 0
    while found := pattern.search(message, done):
        parts.append(message[done : found.start()])
        name = (found["name"] or "").replace("-", "_")
        option = OPTIONS.get(name) or OPTIONS.get(f"{name}_")  # Python keeps `as` for itself
        text, done = _keyword(option, message, found.end()) if option else (found[0], found.end())
        parts.append(text)
    return "".join(parts) + message[done:]


def _keyword(option: Option, message: str, end: int) -> tuple[str, int]:
    """The keyword, with the value that follows its flag if one does, and where that ends."""
    if not option.value:
        return f"{option.name}=True", end
    following = _VALUE.match(message, end)
    if following and (value := _as_python(option, following[1])):
        return f"{option.name}={value}", following.end()
    return f"`{option.name}`", end


def _as_python(option: Option, word: str) -> str | None:
    """The word after a flag as a Python value, or None where it is the sentence going on."""
    if option.keys and "=" in word:
        return f'["{word.strip(chr(34))}"]'
    if word.startswith('"') or (word.isupper() and "," not in word):
        return word
    if _NUMBER.fullmatch(word) and option.form is not TEXT:
        return word
    if "," in word or f"`{word}`" in option.help or not word.isalpha():
        return f'"{word}"' if option.form is TEXT else f"[{word}]"
    return None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str | PathLike):
        yield from (str(value), PurePath(value).name)
    elif isinstance(value, Mapping):
        yield from _strings([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for one in value:
            yield from _strings(one)
