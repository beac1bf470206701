"""Text to words in any script, and their counts and TF-IDF weights, as scikit-learn has them."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import regex

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._kinds.tags import UNSPACED

# Text to words, in any script.
#
# Python's `\w` leaves out combining marks, and so cuts a word at each vowel sign or decomposed
# accent. Text in ASCII has none, and takes the quicker patterns of `re`.

# Unspaced text often holds Latin names and codes, and a Han word is a third as long as a Latin one.
UNSPACED_SHARE = 0.2

_FIRST = r"[\p{L}\p{N}_]"
_LATER = r"[\p{L}\p{N}_\p{M}\u05f3\u05f4]"  # Hebrew writes geresh and gershayim inside words
# A lone Latin or Greek letter is mostly an initial, a symbol or the "s" of "it's". In other
# scripts it is a word: Hindi and Korean have one for "not".
_LONE = r"[^\P{L}\p{Latin}\p{Greek}\p{Common}]"
# Joiners, soft hyphens and direction marks change only how a word is drawn. The zero-width space
# does part words.
_INVISIBLE = regex.compile(r"[^\P{Default_Ignorable_Code_Point}\u200b]")
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")


class Splitter:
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
words = Splitter(r"[a-z0-9_]{2,}", f"{_FIRST}{_LATER}+|{_LONE}")
words_and_signs = Splitter(r"\w+|[^\w\s]", rf"{_FIRST}{_LATER}*|[^\s\x1c-\x1f]")
# Every word however short, and each letter of a script without spaces.
words_or_letters = Splitter(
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


# Counts of n-grams and their TF-IDF weights, as scikit-learn's vectorizers give them.
#
# Only single tokens are handled as strings. An n-gram is an integer whose digits are its tokens'
# ranks, so the counting is done by sorting arrays, and columns fall in alphabetical order.

TOKENS_PER_CHUNK = 2**18  # bounds the working memory


# What features took from the first items that they were given, so that later ones get the same
# columns. It starts empty.
Learnt: TypeAlias = dict[Any, Any]


class Terms(NamedTuple):
    """What the columns of a matrix of counts stand for."""

    ranks: dict[str, int]  # of the tokens, from 1
    ngrams: Ints  # rising

    @property
    def base(self) -> int:
        return len(self.ranks) + 2  # with room for no token, and for one not met

    def columns_of(self, others: "Terms", longest: int) -> Ints:
        """Where each of the others' n-grams stands among these, or -1."""
        ranks = np.array([0, *(self.ranks.get(token, self.base - 1) for token in others.ranks)])
        places = np.arange(longest)
        digits = others.ngrams[:, None] // others.base**places % others.base
        wanted = ranks[digits] @ self.base**places
        at = self.ngrams.searchsorted(wanted).clip(max=len(self.ngrams) - 1)
        return np.where(self.ngrams[at] == wanted, at, -1)


def tfidf(
    documents: Iterable[Iterable[str]], learnt: Learnt, longest: int = 1, use_idf: bool = True
) -> Matrix:
    """Rows of unit length, from (1 + ln count) * (1 + ln((1 + documents) / (1 + those with it))).

    This is `TfidfVectorizer(sublinear_tf=True, ngram_range=(1, longest))` on the given tokens. A
    term that was not learnt has no column, but still counts in its row's length, as it does for a
    trial's test items.
    """
    from scipy import sparse

    matrix, terms = count_ngrams(documents, range(1, longest + 1))
    if not learnt:
        documents_with = np.append(document_counts(matrix), 1)
        idf = 1 + use_idf * np.log((1 + matrix.shape[0]) / (1 + documents_with))
        learnt.update(terms=terms, idf=idf)
    known, idf = learnt["terms"], learnt["idf"]
    if known is not terms:
        matrix.indices[:] = known.columns_of(terms, longest)[matrix.indices] % len(idf)
    for starts in _chunks(matrix.indptr):
        cells = slice(starts[0], starts[-1])
        weights = (1 + np.log(matrix.data[cells], dtype=float)) * idf[matrix.indices[cells]]
        matrix.data[cells] = unit_length(weights, starts)
    if known is terms:
        return matrix
    parts = matrix.data, matrix.indices, matrix.indptr
    return sparse.csr_matrix(parts, shape=(matrix.shape[0], len(idf)))[:, :-1]


def count_ngrams(documents: Iterable[Iterable[str]], lengths: range) -> tuple[Matrix, Terms]:
    """A float32 CSR matrix of counts, with one empty column if no document has an n-gram.

    N-grams must fit in 63 bits, as three characters or two words always do.
    """
    from scipy import sparse

    tokens, starts, terms = _rank_tokens(documents)
    chunks = [_count_chunk(tokens, own, terms.base, lengths) for own in _chunks(starts)]
    ngrams = np.concatenate([own for own, _ in chunks])
    ngrams.sort()
    if len(ngrams):
        terms = terms._replace(ngrams=ngrams[np.diff(ngrams, prepend=-1) > 0])
    for own, counts in chunks:
        counts.resize(counts.shape[0], len(terms.ngrams))
        counts.indices[:] = np.searchsorted(terms.ngrams, own)[counts.indices]
    return sparse.vstack([counts for _, counts in chunks], format="csr"), terms


def document_counts(matrix: Matrix) -> Ints:
    """How many rows hold each column."""
    counts = np.zeros(matrix.shape[1], np.int64)
    np.add.at(counts, matrix.indices, 1)  # bincount would copy the indices at twice the size
    return counts


def unit_length(values: Floats, starts: Ints) -> Floats:
    """The values of sparse rows that begin at `starts`, each row divided by its length."""
    rows = _rows(starts)
    scaled: Floats = values / np.sqrt(np.bincount(rows, values * values))[rows]
    return scaled


def _rank_tokens(documents: Iterable[Iterable[str]]) -> tuple[Ints, Ints, Terms]:
    """Each token's alphabetical rank, where each document starts, and terms without an n-gram."""
    codes: dict[str, int] = defaultdict(count().__next__)
    tokens, starts = array("i"), array("q", [0])
    for document in documents:
        tokens.fromlist(list(map(codes.__getitem__, document)))
        starts.append(len(tokens))
    ranks = dict(zip(sorted(codes), count(1)))
    ranked = np.fromiter(map(ranks.__getitem__, codes), np.int32)[np.asarray(tokens)]
    return ranked, np.asarray(starts), Terms(ranks, np.zeros(1, np.int64))


def _count_chunk(tokens: Ints, starts: Ints, base: int, lengths: range) -> tuple[Ints, Matrix]:
    """The distinct n-grams of some documents, and a matrix with a column for each."""
    from scipy import sparse

    tokens, rows = tokens[starts[0] : starts[-1]].astype(np.int64), _rows(starts)
    found, found_in, ngrams = [], [], tokens
    for length in range(1, lengths.stop):
        if length > 1:
            ngrams = ngrams[:-1] * base + tokens[length - 1 :]
        if length in lengths:
            last_rows = rows[length - 1 :]
            within_one = rows[: len(ngrams)] == last_rows
            found.append(ngrams[within_one] * base ** (lengths[-1] - length))
            found_in.append(last_rows[within_one])
    distinct, columns = np.unique(np.concatenate(found), return_inverse=True)
    height, width = len(starts) - 1, max(len(distinct), 1)
    cells, counts = np.unique(np.concatenate(found_in) * width + columns, return_counts=True)
    row_starts = np.searchsorted(cells, np.arange(height + 1) * width)
    parts = (counts.astype(np.float32), cells % width, row_starts)
    return distinct, sparse.csr_matrix(parts, shape=(height, width))


def _chunks(starts: Ints) -> Iterator[Ints]:
    """The starts of successive runs of rows, each with the end of its last row."""
    cuts = np.searchsorted(starts[:-1], np.arange(TOKENS_PER_CHUNK, starts[-1], TOKENS_PER_CHUNK))
    for first, last in pairwise([0, *cuts, len(starts) - 1]):
        yield starts[first : last + 1]


def _rows(starts: Ints) -> Ints:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))
