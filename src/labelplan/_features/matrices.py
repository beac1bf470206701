"""Steps that the feature sets share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.ngrams import tfidf, unit_length


class Block(NamedTuple):
    """One kind of term. IDF suits words of a whole text, but not slots that every item fills."""

    terms: Callable[[Any], list[str]]
    use_idf: bool


def texts_of(pilot: Pilot, rows: Ints) -> list[str]:
    return pilot.items["text"].iloc[rows].tolist()


def weigh_blocks(documents: Sequence[Any], blocks: Sequence[Block]) -> Matrix:
    """Blocks side by side. Each has unit length first, so a long text cannot drown the others."""
    from scipy import sparse

    parts = [tfidf(map(terms, documents), use_idf=use_idf) for terms, use_idf in blocks]
    matrix = sparse.hstack(parts, format="csr")
    matrix.data[:] = unit_length(matrix.data, matrix.indptr)
    return matrix


def unit_rows(values: Floats) -> Floats:
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return np.ascontiguousarray(values / np.where(lengths > 0, lengths, 1), dtype=np.float32)


def numbers_of(pilot: Pilot, rows: Ints) -> "np.ma.MaskedArray[Any, Any]":
    """The rows' numbers, with empty and infinite cells masked."""
    cells = np.asarray(pilot.numbers)[rows].astype(np.float64)
    return np.ma.MaskedArray(cells, mask=~np.isfinite(cells))
