"""When two spellings name one class."""

import re
import unicodedata

WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0+")
_INVISIBLE = re.compile("[\u200b\ufeff]")


def tidy(label: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", label)).strip()


def class_key(label: str) -> str:
    """The same for labels that differ only in case, spaces, a full stop or a trailing ".0"."""
    key = " ".join(unicodedata.normalize("NFKC", tidy(label)).casefold().split())
    key = re.sub(r"(?<=\w)\.$", "", key)
    return match[1] if (match := WHOLE_NUMBER.fullmatch(key)) else key
