"""Steps that the feature sets share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.ngrams import Learnt, tfidf, unit_length

# From some rows of a pilot's items to a matrix.
Builder: TypeAlias = Callable[[Pilot, Ints, Learnt], Matrix]


class Block(NamedTuple):
    """One kind of term. IDF suits words of a whole text, but not slots that every item fills."""

    terms: Callable[[Any], list[str]]
    use_idf: bool


def texts_of(pilot: Pilot, rows: Ints) -> list[str]:
    return pilot.items["text"].iloc[rows].tolist()


def weigh_blocks(documents: Sequence[Any], blocks: Sequence[Block], learnt: Learnt) -> Matrix:
    """Blocks side by side. Each has unit length first, so a long text cannot drown the others."""
    parts = [
        tfidf(map(terms, documents), learnt.setdefault(n, {}), use_idf=use_idf)
        for n, (terms, use_idf) in enumerate(blocks)
    ]
    return joined(parts)


def side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    """Sparse if any block is."""
    from scipy import sparse

    if not any(map(sparse.issparse, blocks)):
        return np.hstack(blocks, dtype=np.float32)
    return sparse.hstack(list(map(sparse.csr_matrix, blocks)), format="csr", dtype=np.float32)


def joined(blocks: Sequence[Matrix]) -> Matrix:
    """Side by side, with rows of unit length."""
    matrix = side_by_side(blocks)
    if isinstance(matrix, np.ndarray):
        return unit_rows(matrix)
    matrix.eliminate_zeros()
    matrix.data[:] = unit_length(matrix.data, matrix.indptr)
    return matrix


def unit_rows(values: Floats) -> Floats:
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return np.ascontiguousarray(values / np.where(lengths > 0, lengths, 1), dtype=np.float32)
