"""Steps that the feature sets share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.pilot import Pilot


class Block(NamedTuple):
    """One kind of term. IDF suits words of a whole text, but not slots that every item fills."""

    terms: Callable[[Any], list[str]]
    use_idf: bool


def texts_of(pilot: Pilot, rows: Ints) -> list[str]:
    return pilot.items["text"].iloc[rows].tolist()


def weigh_terms(documents: Sequence[Any], **options: Any) -> Matrix:
    """scikit-learn's sublinear TF-IDF, or one empty column where no document has a term."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(sublinear_tf=True, **options)
    if not any(map(vectorizer.build_analyzer(), documents)):
        return sparse.csr_matrix((len(documents), 1), dtype=np.float32)
    return vectorizer.fit_transform(documents).astype(np.float32).sorted_indices()


def weigh_blocks(documents: Sequence[Any], blocks: Sequence[Block]) -> Matrix:
    """Blocks side by side. Each has unit length first, so a long text cannot drown the others."""
    from scipy import sparse
    from sklearn.preprocessing import normalize

    parts = [weigh_terms(documents, analyzer=terms, use_idf=use_idf) for terms, use_idf in blocks]
    return normalize(sparse.hstack(parts, format="csr"))


def unit_rows(values: Floats) -> Floats:
    lengths = np.linalg.norm(values, axis=1, keepdims=True)
    return np.ascontiguousarray(values / np.where(lengths > 0, lengths, 1), dtype=np.float32)


def numbers_of(pilot: Pilot, rows: Ints) -> "np.ma.MaskedArray[Any, Any]":
    """The rows' numbers, with empty and infinite cells masked."""
    cells = np.asarray(pilot.numbers)[rows].astype(np.float64)
    return np.ma.MaskedArray(cells, mask=~np.isfinite(cells))
