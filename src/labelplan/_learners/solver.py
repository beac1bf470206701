"""Eight linear SVMs at once, each refitted as its training set grows.

Each lane minimises LinearSVC's objective over its own rows x and signs y:

    (|w|^2 + b^2) / 2 + C * sum(max(0, 1 - y * (w.x + b))^2)

by dual coordinate descent (Hsieh et al. 2008, algorithm 1). With a = y * alpha, w = sum(a * x) and
b = sum(a), and the best a for one row, the others held still, is

    a + (y - w.x - b - ridge * a) / (|x|^2 + 1 + ridge),  ridge = 1 / (2C),

cut off so that y * a >= 0. A lane that lacks the row has y = 0 and so a = 0. Any `a` is a valid
start, so each fit continues from the one before it, even where a label has changed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._learners.lanes import LANES, larger, load, spread, store

# On the projected gradient. It is tight for few rows, whose margins are close to tied, and loosens
# as the square root of their number. benchmarks/speed.py shows the effect on predictions.
TOLERANCE, LOOSEST = 0.001, 0.035
RELAXATION = 1.25  # overshooting each step saves passes (Mangasarian and Musicant 1999)
MAX_PASSES = 1000  # LinearSVC's own limit


class Rows(NamedTuple):
    """A matrix in CSR form. A dense one has no `columns`."""

    values: Floats
    columns: Ints
    starts: Ints
    n_columns: int
    ridge: Floats  # for each row
    curvature: Floats  # |x|^2 + 1 + ridge


class LaneSchedule(NamedTuple):
    """What the lanes learn. At step s, `rows[s]` takes `labels[s]`, or no label if negative."""

    rows: Ints
    labels: Ints
    first: Ints  # [lane] its first step
    stops: Ints  # [lane, fit] the step before which it fits
    positive: Ints  # [lane] the class that it tells from the rest


def _compiled(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # no folder is writable, so compile on every run
        return numba.njit(function, nogil=True, error_model="numpy")


@numba.njit(inline="always")
def _dot(x: Rows, row: int, weights: Floats) -> Any:
    start, end = np.uint64(x.starts[row]), np.uint64(x.starts[row + 1])
    total = spread(0.0)
    if len(x.columns):
        for k in range(start, end):
            total = total + spread(x.values[k]) * load(weights, x.columns[k])
        return total
    # Four sums, so that no addition waits for the last. Dense rows are padded to suit.
    values, b, c, d = x.values[start:end], total, total, total
    for k in range(0, len(values), 4):
        total = total + spread(values[k]) * load(weights, k)
        b = b + spread(values[k + 1]) * load(weights, k + 1)
        c = c + spread(values[k + 2]) * load(weights, k + 2)
        d = d + spread(values[k + 3]) * load(weights, k + 3)
    return total + b + c + d


@numba.njit(inline="always")
def _add(x: Rows, row: int, change: Any, weights: Floats) -> None:
    start, end = np.uint64(x.starts[row]), np.uint64(x.starts[row + 1])
    if len(x.columns):
        for k in range(start, end):
            column = x.columns[k]
            store(weights, column, load(weights, column) + spread(x.values[k]) * change)
    else:
        for k in range(start, end):
            store(weights, k - start, load(weights, k - start) + spread(x.values[k]) * change)


@_compiled
def _sweep(x: Rows, order: Ints, signs: Floats, duals: Floats, weights: Floats) -> float:
    """Update each row in `order` once, and return the largest projected gradient met."""
    zero = spread(0.0)
    bias, worst = load(weights, x.n_columns), zero
    for row in order:
        y, a = load(signs, row), load(duals, row)
        slack = y - _dot(x, row, weights) - bias - spread(x.ridge[row]) * a
        best = y * larger(y * (a + slack * spread(np.float32(RELAXATION) / x.curvature[row])), zero)
        change = best - a
        store(duals, row, best)
        _add(x, row, change, weights)
        bias = bias + change
        worst = larger(worst, larger(change, zero - change) * spread(x.curvature[row]))
    store(weights, x.n_columns, bias)
    store(weights, x.n_columns + 1, worst)
    return weights[x.n_columns + 1].max()  # type: ignore[no-any-return]


@_compiled
def _shuffle(order: Ints, state: np.uint64) -> np.uint64:
    """Fisher-Yates on a private generator (Knuth's MMIX constants), so threads cannot interfere."""
    for i in range(1, len(order)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    return state


@_compiled
def fit_along(x: Rows, schedule: LaneSchedule, test: Ints, margins: Floats) -> int:
    """Fill `margins[fit, test row, lane]`, and return how many fits did not converge."""
    n_rows = len(x.ridge)
    weights = np.zeros((x.n_columns + 2, LANES), np.float32)  # then the bias, then scratch space
    signs, duals = np.zeros((n_rows, LANES), np.float32), np.zeros((n_rows, LANES), np.float32)
    order, seen, n_seen = np.empty(n_rows, np.uint32), np.zeros(n_rows, np.bool_), 0
    step, state, unconverged = schedule.first.copy(), np.uint64(1), 0
    for fit in range(len(margins)):
        changed, n_old = False, n_seen
        for lane in range(len(step)):
            for s in range(step[lane], schedule.stops[lane, fit]):
                row, label, changed = schedule.rows[s], schedule.labels[s], True
                signs[row, lane] = 0 if label < 0 else 1 if label == schedule.positive[lane] else -1
                if label >= 0 and not seen[row]:
                    seen[row], order[n_seen] = True, row
                    n_seen += 1
            step[lane] = schedule.stops[lane, fit]
        if changed:
            _sweep(x, order[n_old:n_seen], signs, duals, weights)
            tolerance = min(TOLERANCE * np.sqrt(n_seen + 1), LOOSEST)
            for _ in range(MAX_PASSES):
                state = _shuffle(order[:n_seen], state)
                if _sweep(x, order[:n_seen], signs, duals, weights) < tolerance:
                    break
            else:
                unconverged += 1
        for i in range(len(test)):
            store(margins[fit], i, _dot(x, test[i], weights) + load(weights, x.n_columns))
    return unconverged
