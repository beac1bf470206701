"""Counts of n-grams and their TF-IDF weights, as scikit-learn's vectorizers give them.

Only single tokens are handled as strings. An n-gram is an integer whose digits are its tokens'
ranks, so the counting is done by sorting arrays, and columns fall in alphabetical order.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, pairwise

import numpy as np

from labelplan._core.arrays import Floats, Ints, Matrix

TOKENS_PER_CHUNK = 2**18  # bounds the working memory


def tfidf(documents: Iterable[Iterable[str]], longest: int = 1, use_idf: bool = True) -> Matrix:
    """Rows of unit length, from (1 + ln count) * (1 + ln((1 + documents) / (1 + those with it))).

    This is `TfidfVectorizer(sublinear_tf=True, ngram_range=(1, longest))` on the given tokens.
    """
    matrix = count_ngrams(documents, range(1, longest + 1))
    idf = np.ones(matrix.shape[1])
    if use_idf:
        idf += np.log((1 + matrix.shape[0]) / (1 + document_counts(matrix)))
    for starts in _chunks(matrix.indptr):
        cells = slice(starts[0], starts[-1])
        weights = (1 + np.log(matrix.data[cells], dtype=float)) * idf[matrix.indices[cells]]
        matrix.data[cells] = unit_length(weights, starts)
    return matrix


def count_ngrams(documents: Iterable[Iterable[str]], lengths: range) -> Matrix:
    """A float32 CSR matrix of counts, with one empty column if no document has an n-gram.

    N-grams must fit in 63 bits, as three characters or two words always do.
    """
    from scipy import sparse

    tokens, starts, base = _rank_tokens(documents)
    chunks = [_count_chunk(tokens, own, base, lengths) for own in _chunks(starts)]
    ngrams = np.concatenate([own for own, _ in chunks])
    ngrams.sort()
    ngrams = ngrams[np.diff(ngrams, prepend=-1) > 0]
    for own, counts in chunks:
        counts.resize(counts.shape[0], max(len(ngrams), 1))
        counts.indices[:] = np.searchsorted(ngrams, own)[counts.indices]
    return sparse.vstack([counts for _, counts in chunks], format="csr")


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


def _rank_tokens(documents: Iterable[Iterable[str]]) -> tuple[Ints, Ints, int]:
    """Each token's alphabetical rank from 1, where each document starts, and a bound on ranks."""
    codes: dict[str, int] = defaultdict(count().__next__)
    tokens, starts = array("i"), array("q", [0])
    for document in documents:
        tokens.fromlist(list(map(codes.__getitem__, document)))
        starts.append(len(tokens))
    ranks = np.zeros(len(codes), np.int32)
    ranks[[codes[token] for token in sorted(codes)]] = np.arange(1, len(codes) + 1)
    return ranks[np.asarray(tokens)], np.asarray(starts), len(codes) + 1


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
