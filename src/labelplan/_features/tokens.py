"""Text to words, in any script.

Python's `\\w` leaves out combining marks, and so cuts a word at each vowel sign or decomposed
accent. Text in ASCII has none, and takes the quicker patterns of `re`.
"""

import re
import unicodedata
from collections.abc import Iterable

import regex

UNSPACED = (
    "\u0e00-\u109f"  # Thai, Lao, Tibetan, Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3040-\u30ff\uff66-\uff9f"  # kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
)
# Such text often holds Latin names and codes, and a Han word is a third as long as a Latin one.
UNSPACED_SHARE = 0.2

_FIRST = r"[\p{L}\p{N}_]"
_LATER = r"[\p{L}\p{N}_\p{M}\u05f3\u05f4]"  # Hebrew writes geresh and gershayim inside words
# A lone Latin or Greek letter is mostly an initial, a symbol or the "s" of "it's". In other
# scripts it is a word: Hindi and Korean have one for "not".
_LONE = r"[^\P{L}\p{Latin}\p{Greek}\p{Common}]"
# Joiners, soft hyphens and direction marks change only how a word is drawn. The zero-width space
# does part words.
_INVISIBLE = regex.compile(r"[^\P{Default_Ignorable_Code_Point}\u200b]")
_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")


class Tokenizer:
    """Finds tokens in lower case. The two patterns must agree on ASCII."""

    def __init__(self, in_ascii: str, in_any_script: str) -> None:
        self._in_ascii = re.compile(in_ascii).findall
        self._in_any_script = regex.compile(in_any_script).findall

    def __call__(self, text: str) -> list[str]:
        if text.isascii():
            return self._in_ascii(text.lower())
        tokens: list[str] = self._in_any_script(fold(text))
        return tokens


# On English these are scikit-learn's default tokens.
words = Tokenizer(r"[a-z0-9_]{2,}", f"{_FIRST}{_LATER}+|{_LONE}")
words_and_signs = Tokenizer(r"\w+|[^\w\s]", rf"{_FIRST}{_LATER}*|[^\s\x1c-\x1f]")
# Every word however short, and each letter of a script without spaces.
words_or_letters = Tokenizer(
    r"[a-z0-9_]+", rf"(?V1)[{_FIRST}&&[{UNSPACED}]]\p{{M}}*|{_FIRST}[{_LATER}--[{UNSPACED}]]*"
)


def fold(text: str) -> str:
    """Lower case, with one spelling for texts that look the same."""
    lower = _INVISIBLE.sub("", text).lower().replace("i\u0307", "i")  # as Turkish İ lowers
    return unicodedata.normalize("NFC", lower)


def lacks_spaces(texts: Iterable[str]) -> bool:
    unspaced = total = 0
    for text in texts:
        total += len(text)
        if not text.isascii():
            unspaced += _UNSPACED_LETTER.subn("", text)[1]
    return unspaced > UNSPACED_SHARE * total
