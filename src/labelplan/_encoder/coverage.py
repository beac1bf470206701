"""How well an encoder can read the texts: their length, and their language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex

from labelplan._core.basis import Basis, graded
from labelplan._core.cache import cached, remembered
from labelplan._core.content import unpack
from labelplan._encoder.recipe import MULTILINGUAL_MODEL, Recipe, identity

MANY_CUT = 0.1  # of the texts, from which the count is a warning
SAMPLE_TEXTS = 2000
LEAST_LETTERS = 500  # from which a language is judged
# Running English has a fifth or more of these. None is common in another large language.
_ENGLISH = frozenset(
    regex.findall(
        r"\w+",
        "the and that with this you not have are from they but were what which would there their "
        "been has it my your our she how can",
    )
)
ENGLISH_SHARE, FOREIGN_SHARE = 0.12, 0.04  # of the words: surely English above, or not below
BROKEN_WORDS = 1.5  # tokens a word. English titles lack those words too, but break less.
NON_LATIN_SHARE = 0.3  # of the letters
# A vocabulary holds the common words of its own languages whole.
_ENGLISH_PROBES = ("because", "should", "always", "something", "without", "another")
_FOREIGN_PROBES = ("porque", "siempre", "zwischen", "immer", "toujours", "ancora", "jest", "untuk")
_WORD = regex.compile(r"(?<!\w)[\p{L}\p{M}]+(?!\w)")
_NON_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")


@dataclass(frozen=True)
class Tokenizer:
    count: Callable[[list[str]], list[int]]  # each text's tokens, before any are cut
    limit: int


@dataclass(frozen=True)
class Reader:
    """An encoder as the user named it. `load` is called only for what is not cached."""

    name: str
    identity: str  # changes whenever its tokens or their limit would
    load: Callable[[], Tokenizer]
    if_too_long: str  # what to do
    if_foreign: str
    multilingual: "Reader | None" = None  # where the user named no model


def reader_of(recipe: Recipe, flag: str, value: str, if_too_long: str) -> Reader:
    """The model was named by `flag value:MODEL`."""

    def load() -> Tokenizer:
        from labelplan._encoder.network import load_encoder

        encoder = load_encoder(recipe)
        return Tokenizer(encoder.count_tokens, encoder.max_tokens)

    return Reader(
        name=recipe.model,
        identity=f"{identity(recipe.model)} {recipe.max_tokens}",
        load=load,
        if_too_long=if_too_long,
        if_foreign=f'For other languages, try {flag} "{value}:{MULTILINGUAL_MODEL}".',
    )


def coverage(reader: Reader, texts: Sequence[str]) -> Basis:
    texts = _each_text(texts)
    if (chosen := suited(reader, texts)) is not reader:
        note = f"The texts do not look like English, so the encoder is {chosen.name}."
        return Basis(assumed=(note,)) + coverage(chosen, texts)
    limit = _vocabulary(reader)[0]
    notes = _cut_short(reader, sum(n > limit for n in _count(reader, texts)), len(texts), limit)
    return Basis(warnings=_wrong_language(reader, texts)) + notes


def suited(reader: Reader, texts: Sequence[str]) -> Reader:
    """The default encoder gives way on texts that it cannot read. One that was named does not."""
    if reader.multilingual and _wrong_language(reader, _each_text(texts)):
        return reader.multilingual
    return reader


def _each_text(contents: Sequence[str]) -> list[str]:
    return [text for content in contents for text in unpack(content).values()]


def _wrong_language(reader: Reader, texts: Sequence[str]) -> tuple[str, ...]:
    _, english, foreign = _vocabulary(reader)
    sample = texts[:: len(texts) // SAMPLE_TEXTS + 1]
    words = [word for text in sample for word in _WORD.findall(text.lower())]
    if foreign or sum(map(len, words)) < LEAST_LETTERS:
        return ()
    share = float(np.mean([word in _ENGLISH for word in words]))
    if english and share < FOREIGN_SHARE and _are_strange(words, reader):
        mismatch = f"The texts do not look like English, and {reader.name} reads only that"
    elif not english and share > ENGLISH_SHARE:
        mismatch = f"The texts look like English, and {reader.name} was not made for that"
    else:
        return ()
    advice = reader.if_foreign if english else "Name an English model."
    return (graded("wrong-language", "high", f"{mismatch}, so its scores will be low. {advice}"),)


def _vocabulary(reader: Reader) -> tuple[int, bool, bool]:
    key = f"vocabulary {reader.identity}"
    return remembered(key, tuple[int, bool, bool], lambda: _probe(reader.load()))


def _count(reader: Reader, texts: Sequence[str]) -> list[int]:
    load = cache(reader.load)
    stored = cached(
        f"tokens {reader.identity}", texts, lambda new: [n.to_bytes(8) for n in load().count(new)]
    )
    return [int.from_bytes(value) for value in stored]


def _cut_short(reader: Reader, cut: int, texts: int, limit: int) -> Basis:
    line = (
        f"{cut:,} of {texts:,} texts {'was' if cut == 1 else 'were'} cut short: {reader.name} "
        f"reads the first {limit:,} tokens of each."
    )
    if cut >= MANY_CUT * max(texts, 1):
        return Basis(warnings=(f"{line} {reader.if_too_long}",))
    return Basis(measured=(line,))


def _probe(tokenizer: Tokenizer) -> tuple[int, bool, bool]:
    """Its limit, whether it knows English, and whether it knows that and other languages too."""

    def knows(words: Sequence[str]) -> bool:
        alone, *counts = tokenizer.count(["a", *(f"a {word}" for word in words)])
        return bool(np.mean(np.array(counts) == alone + 1) > 0.5)

    english = knows(_ENGLISH_PROBES)
    return tokenizer.limit, english, english and knows(_FOREIGN_PROBES)


def _are_strange(words: list[str], reader: Reader) -> bool:
    """An unknown script can come out as one token a word, so it is counted apart."""
    joined = " ".join(words)
    if len(_NON_LATIN.findall(joined)) > NON_LATIN_SHARE * len(joined):
        return True
    return _count(reader, [joined])[0] > BROKEN_WORDS * len(words)
