"""When two spellings name one class."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from labelplan._core.errors import InputError

MOST_CLASSES_NAMED = 20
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
    more = len(names) - MOST_CLASSES_NAMED
    shown = ", ".join(f'"{own}"' for own in names[:MOST_CLASSES_NAMED])
    return f"{shown} and {more:,} more" if more > 0 else shown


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
