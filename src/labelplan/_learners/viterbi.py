"""The well-formed BIOES tags with the highest sum of margins (Viterbi 1967).

After a token, either no span is open or one of some type is, so those are the only states.
`margins` is [token, tag], in the order of `Tags.classes`, and `sizes` counts each item's tokens.
"""

import numba
import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._learners.compiling import compiled

BISECTIONS = 7


@numba.njit(nogil=True)
def _best_spans(margins: Floats, sizes: Ints, threshold: float) -> Ints:
    n_types = margins.shape[1] // 4
    # For the best way to have no span open after a token, the span that ends there, if any.
    begun, types = np.full(len(margins), -1), np.zeros(len(margins), np.int64)
    opened, since = np.empty(n_types), np.zeros(n_types, np.int64)
    spans, n_spans, stop = np.empty((len(margins), 3), np.int64), 0, 0
    for size in sizes:
        start, stop, closed = stop, stop + size, 0.0
        opened[:] = -np.inf
        for at in range(start, stop):
            best = closed + margins[at, 0] - threshold
            for t in range(n_types):
                ended, single = opened[t] + margins[at, 4 * t + 3], closed + margins[at, 4 * t + 4]
                if max(ended, single) > best:
                    best, types[at] = max(ended, single), t
                    begun[at] = since[t] if ended >= single else at
                began, going = closed + margins[at, 4 * t + 1], opened[t] + margins[at, 4 * t + 2]
                opened[t], since[t] = max(began, going), at if began >= going else since[t]
            closed = best
        at = stop - 1
        while at >= start:
            if begun[at] >= 0:
                spans[n_spans, 0], spans[n_spans, 1], spans[n_spans, 2] = begun[at], at, types[at]
                at, n_spans = begun[at], n_spans + 1
            at -= 1
    return spans[:n_spans]


@compiled
def best_spans(margins: Floats, sizes: Ints, threshold: float) -> Ints:
    """Each span's first token, last token and type, with `threshold` taken off every O."""
    return _best_spans(margins, sizes, threshold)


@compiled
def threshold_for(margins: Floats, sizes: Ints, n_spans: float, most: float) -> float:
    """The threshold from 0 to `most` that gives about so many spans."""
    low, high = 0.0, most
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        if len(_best_spans(margins, sizes, middle)) < n_spans:
            low = middle
        else:
            high = middle
    return (low + high) / 2
