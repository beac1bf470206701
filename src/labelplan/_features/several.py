"""The features of items that have several texts: each text, the whole, and how they relate."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats, Ints, Matrix
from labelplan._core.content import texts_by_name
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import Builder, joined, texts_of
from labelplan._features.ngrams import Learnt

BANDS = 8  # into which a measure is cut, so that a linear model can follow a curve
MOST_COMPARED = 4  # texts of which every pair is related; with more, each is to the next


def build_several(
    build: Builder, names: Sequence[str], pilot: Pilot, rows: Ints, learnt: Learnt
) -> Matrix:
    """`build` sees every text as an item of its own, so that they all get the same columns."""
    found = texts_by_name(texts_of(pilot, rows))
    first, *others = texts = [found.get(name, [""] * len(rows)) for name in names]
    wholes = ["\n".join(own) for own in zip(*texts, strict=True)]
    offsets = pilot.items[["target_start", "target_end"]].iloc[rows]
    parts = [offsets.assign(text=own) for own in (wholes, first)]  # a target is in the first text
    parts += [offsets.assign(text=own, target_start=-1, target_end=-1) for own in others]
    stacked = replace(pilot, items=pd.concat(parts, ignore_index=True))
    matrix = build(stacked, np.arange(len(stacked.items)), learnt.setdefault("each", {}))
    lengths = np.log1p(stacked.items["text"].str.len().to_numpy(float))
    return _related(matrix, lengths.reshape(len(parts), -1), learnt)


def _related(matrix: Matrix, lengths: Floats, learnt: Learnt) -> Matrix:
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
    # Whether each measure lies above or below each of the items' quantiles.
    values = np.round(measures, 5).T[:, :, None]
    if "edges" not in learnt:
        learnt["edges"] = np.quantile(values[:, :, 0], np.arange(1, BANDS) / BANDS, axis=0)
    bands = np.sign(values - learnt["edges"].T).reshape(n_items, -1)
    blocks = [whole, joined(each), joined([joined(products), joined([bands])])]
    found = sparse.diags((lengths[1:] > 0).any(axis=0).astype(np.float32)) @ joined(blocks)
    return found.tocsr().sorted_indices() if sparse.issparse(matrix) else found.toarray()
