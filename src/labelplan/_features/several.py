"""The features of items that have several texts: each text, the whole, and how they relate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.pilot import Pilot

BANDS = 8  # into which a measure is cut, so that a linear model can follow a curve
MOST_COMPARED = 4  # texts of which every pair is related; with more, each is to the next


def build_several(
    build: Callable[[Pilot, Sequence[Ints]], list[Matrix]],
    texts: Mapping[str, Sequence[str]],
    pilot: Pilot,
    rows: Sequence[Ints],
) -> list[Matrix]:
    """`build` sees every text as an item of its own, so that they all get the same columns."""
    first, *others = texts.values()
    wholes = ["\n".join(own) for own in zip(*texts.values(), strict=True)]
    offsets = pilot.items[["target_start", "target_end"]]
    parts = [offsets.assign(text=own) for own in (wholes, first)]  # a target is in the first text
    parts += [offsets.assign(text=own, target_start=-1, target_end=-1) for own in others]
    stacked = replace(pilot, items=pd.concat(parts, ignore_index=True))
    places = [np.add.outer(np.arange(len(parts)) * len(first), own) for own in rows]
    lengths = np.log1p(stacked.items["text"].str.len().to_numpy(float))
    return [
        _side_by_side(matrix, lengths[own])
        for matrix, own in zip(build(stacked, [own.ravel() for own in places]), places, strict=True)
    ]


def _side_by_side(matrix: Matrix, lengths: Floats) -> Matrix:
    """`lengths` is [part, item], with the whole as part 0, and `matrix` has the parts in turn.

    Two texts relate by their product, as in Conneau et al. (2017), by its sum, which is their
    cosine, and by their lengths.
    """
    from scipy import sparse

    n_parts, n_items = lengths.shape
    whole, *each = (
        sparse.csr_matrix(matrix[n * n_items : (n + 1) * n_items]) for n in range(n_parts)
    )
    numbers = range(len(each))
    pairs = combinations(numbers, 2) if len(each) <= MOST_COMPARED else pairwise(numbers)
    products, measures = [], []
    for a, b in pairs:
        products.append(each[a].multiply(each[b]))
        measures += [products[-1].sum(axis=1).A1, lengths[a + 1] - lengths[b + 1]]
    bands = sparse.csr_matrix(np.hstack([_bands(own) for own in measures]))
    blocks = [whole, _joined(each), _joined([_joined(products), _joined([bands])])]
    found = sparse.diags((lengths[1:] > 0).any(axis=0).astype(float)) @ _joined(blocks)
    found = found.tocsr().astype(np.float32).sorted_indices()
    return found if sparse.issparse(matrix) else found.toarray()


def _bands(values: Floats) -> Floats:
    """As [item, band]: whether the value lies above or below each of the items' quantiles."""
    edges = np.quantile(values.round(5), np.arange(1, BANDS) / BANDS)
    return np.sign(values.round(5)[:, None] - edges)


def _joined(blocks: Sequence[Matrix]) -> Matrix:
    """Side by side, with rows of unit length."""
    from scipy import sparse

    matrix = sparse.hstack(blocks, format="csr")
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1).A1)
    return sparse.diags(1 / np.where(lengths > 0, lengths, 1)) @ matrix
