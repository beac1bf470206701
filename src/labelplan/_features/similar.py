"""Pairs of rows that hold much the same columns, found in near-linear time by MinHash.

Under a random order of the columns, two rows have the same first column with a chance equal to
their Jaccard similarity (Broder 1997). Rows that agree under two orders are candidates, and each
candidate is then measured exactly.
"""

import numpy as np

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._features.ngrams import document_counts

BANDS = 24  # a lone pair of similarity s is missed with chance (1 - s^2)^24: 0.4% at 0.45
PAIRS_PER_CHUNK = 20_000


def similar_pairs(matrix: Matrix, least: float, least_shared: Ints) -> tuple[Ints, Floats]:
    """Pairs of rows, as [pair, 2], and their Jaccard similarities, which are at least `least`.

    A pair also shares as many columns as `least_shared` asks for each of its rows. Among many
    similar rows, only enough pairs to join them are found.
    """
    matrix, sizes = matrix.astype(bool), np.diff(matrix.indptr)
    # Most texts have too much that is theirs alone to be like any other.
    shareable = matrix @ (document_counts(matrix) > 1).astype(np.int32)
    rows = np.flatnonzero(shareable >= np.maximum(least * sizes, least_shared))
    if len(rows) < 2:
        return np.zeros((0, 2), np.int64), np.zeros(0)
    pairs = rows[_candidates(matrix[rows])]
    shared = np.zeros(len(pairs), np.int64)
    for start in range(0, len(pairs), PAIRS_PER_CHUNK):
        chunk = slice(start, start + PAIRS_PER_CHUNK)
        shared[chunk] = matrix[pairs[chunk, 0]].multiply(matrix[pairs[chunk, 1]]).getnnz(axis=1)
    similarity = shared / (sizes[pairs].sum(axis=1) - shared)
    kept = (similarity >= least) & (shared >= least_shared[pairs].max(axis=1))
    return pairs[kept], similarity[kept]


def _candidates(matrix: Matrix) -> Ints:
    """Rows that are neighbours in some band's bucket. All pairs of a bucket would be quadratic."""
    rng, (n_rows, n_columns) = np.random.default_rng(0), matrix.shape
    columns = rng.integers(2**32, size=n_columns, dtype=np.uint32)[matrix.indices]

    def min_hash() -> Ints:
        places = columns * (rng.integers(2**32, dtype=np.uint32) | 1)  # wraps, and so shuffles
        return np.minimum.reduceat(places, matrix.indptr[:-1]).astype(np.int64)

    found, previous = [], np.zeros(n_rows, np.int64)
    for _ in range(BANDS):
        bucket = min_hash() << 31 ^ min_hash()
        order = np.lexsort((previous, bucket))  # in a crowded bucket, like rows come together
        neighbours = np.column_stack([order[:-1], order[1:]])[np.diff(bucket[order]) == 0]
        found.append(neighbours.min(axis=1) * n_rows + neighbours.max(axis=1))
        previous = bucket
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), n_rows))
