"""Eight linear SVMs at once, each refitted as its training set grows.

Each lane minimises LinearSVC's objective over its own rows x and signs y:

    (|w|^2 + b^2) / 2 + sum(C * max(0, 1 - y * (w.x + b))^2)

by dual coordinate descent (Hsieh et al. 2008, algorithm 1). C may differ between the two signs,
and is multiplied by each row's weight.
With a = y * alpha, w = sum(a * x) and b = sum(a), and the best a for one row, the others held
still, is

    a + (y - w.x - b - ridge * a) / (|x|^2 + 1 + ridge),  ridge = 1 / (2C),

cut off so that y * a >= 0. A lane that lacks the row has y = 0 and so a = 0. Any `a` is a valid
start, so each fit continues from the one before it, even where a label has changed.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._learners.compiling import compiled, kernel
from labelplan._learners.lanes import larger, load, prefetch, spread, store
from labelplan._learners.protocol import LANES, LaneSchedule, Rows, Tallies

# On the projected gradient. It is tight for few rows, whose margins are close to tied, and loosens
# as the square root of their number. benchmarks/speed.py shows the effect on predictions.
TOLERANCE, LOOSEST = 0.001, 0.035
RELAXATION = 1.25  # overshooting each step saves passes (Mangasarian and Musicant 1999)
MAX_PASSES = 1000  # LinearSVC's own limit
FEWEST_SHRUNK = 4000  # rows, from which shrinking pays
SPAN_PASSES = 2
LEAST_WEIGHT = 1e-6
ROWS_AHEAD, CACHE_LINE = 2, 16  # the second in entries


class _Model(NamedTuple):
    signs: Floats  # [row, lane] y
    duals: Floats  # [row, lane] a
    slackness: Floats  # [row, lane] 1 / the row's weight
    weights: Floats  # [column, lane] w, then b, then the last sweep's largest projected gradient
    ridges: Floats  # [2, lane] the mean of the two signs' ridges, and half their difference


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


@numba.njit(inline="always")
def _ridge(model: _Model, row: int, y: Any) -> Any:
    """Each lane's ridge for a row whose sign is `y`."""
    return (load(model.ridges, 0) + y * load(model.ridges, 1)) * load(model.slackness, row)


@numba.njit(inline="always")
def _look_ahead(x: Rows, order: Ints, place: int, model: _Model) -> None:
    """Rows come in a random order, so a large task would mostly wait for memory."""
    later = order[min(place + 2 * ROWS_AHEAD, len(order) - 1)]
    prefetch(x.starts, later)
    prefetch(x.length, later)
    prefetch(x.private, later)
    prefetch(model.signs, later * LANES)
    prefetch(model.duals, later * LANES)
    prefetch(model.slackness, later * LANES)
    start = x.starts[order[min(place + ROWS_AHEAD, len(order) - 1)]]
    for entry in start, start + CACHE_LINE:
        prefetch(x.values, entry)
        prefetch(x.columns, entry)


@kernel
def _sweep(x: Rows, order: Ints, model: _Model) -> None:
    """Update each row in `order` once, and store each lane's largest projected gradient."""
    signs, duals, _, weights, _ = model
    zero = spread(0.0)
    bias, worst = load(weights, x.n_columns), zero
    for place, row in enumerate(order):
        _look_ahead(x, order, place, model)
        y, a = load(signs, row), load(duals, row)
        ridge = _ridge(model, row, y)
        curvature = spread(x.length[row]) + ridge
        slack = y - _dot(x, row, weights) - bias - (spread(x.private[row]) + ridge) * a
        best = y * larger(y * (a + slack * (spread(RELAXATION) / curvature)), zero)
        change = best - a
        store(duals, row, best)
        _add(x, row, change, weights)
        bias = bias + change
        worst = larger(worst, larger(change, zero - change) * curvature)
    store(weights, x.n_columns, bias)
    store(weights, x.n_columns + 1, worst)


@kernel
def _shuffle(order: Ints, state: np.uint64) -> np.uint64:
    """Fisher-Yates on a private generator (Knuth's MMIX constants), so threads cannot interfere."""
    for i in range(1, len(order)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = ((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i], order[j] = order[j], order[i]
    return state


@kernel
def _shrunk(order: Ints, duals: Floats, n_seen: int) -> int:
    """Put the support vectors first and count them, where they are few, as among tokens.

    The other rows wait until those have converged (Hsieh et al. 2008, section 3.2).
    """
    if n_seen < FEWEST_SHRUNK:
        return n_seen
    n_supports = 0
    for place, row in enumerate(order):
        size = 0.0
        for lane in range(LANES):
            size += abs(duals[row, lane])
        if size:
            order[place], order[n_supports] = order[n_supports], row
            n_supports += 1
    return n_supports if 2 * n_supports < n_seen else len(order)


@kernel
def _leave_one_out(
    x: Rows, order: Ints, model: _Model, precision: Floats, pulls: Floats, left_out: Floats
) -> None:
    """Estimate the margin that each row would have had if it had not been trained on.

    That is its margin less a * span, where the span is the variance that the other support vectors
    leave along the row (Opper and Winther 2000). The exact span needs a matrix inverse, so it is
    approximated by belief propagation, which treats the weights as independent:

        span[i] = sum over k of x[i, k]^2 / (precision[k] - row i's own term),
        precision[k] = 1 + sum over support vectors j of x[j, k]^2 / (ridge + span[j]).
    """
    signs, duals, _, weights, _ = model
    one, dense = spread(1.0), len(x.columns) == 0
    for _ in range(SPAN_PASSES):
        for row in order:
            y, a, pull = load(signs, row), load(duals, row), load(pulls, row)
            start, end = x.starts[row], x.starts[row + 1]
            span = spread(x.private[row]) + one / larger(load(precision, x.n_columns) - pull, one)
            for k in range(start, end):
                column, square = k - start if dense else x.columns[k], spread(x.values[k] ** 2)
                span = span + square / larger(load(precision, column) - square * pull, one)
            supports = y * a / larger(y * a, spread(1e-30))
            change = supports / (_ridge(model, row, y) + span) - pull
            store(pulls, row, pull + change)
            store(precision, x.n_columns, load(precision, x.n_columns) + change)
            for k in range(start, end):
                column, square = k - start if dense else x.columns[k], spread(x.values[k] ** 2)
                store(precision, column, load(precision, column) + square * change)
            store(left_out, row, a * (spread(x.private[row]) - span))
    for row in order:
        margin = _dot(x, row, weights) + load(weights, x.n_columns)
        store(left_out, row, load(left_out, row) + margin)


@kernel
def _tally(order: Ints, signs: Floats, left_out: Floats, counts: Floats, ranges: Floats) -> None:
    """Count each lane's margins in `counts[lane, is positive, bin]`, over `ranges[lane]`."""
    n_bins = counts.shape[2]
    for lane in range(len(counts)):
        low, high = np.inf, -np.inf
        for row in order:
            if signs[row, lane]:
                low, high = min(low, left_out[row, lane]), max(high, left_out[row, lane])
        if low < high:
            ranges[lane, 0], ranges[lane, 1] = low, high
            for row in order:
                if signs[row, lane]:
                    position = int((left_out[row, lane] - low) / (high - low) * n_bins)
                    counts[lane, int(signs[row, lane] > 0), min(position, n_bins - 1)] += 1


@kernel
def _predict(x: Rows, test: Ints, weights: Floats, margins: Floats) -> None:
    for i in range(len(test)):
        store(margins, i, _dot(x, test[i], weights) + load(weights, x.n_columns))


@compiled
def fit_along(
    x: Rows, schedule: LaneSchedule, test: Ints, margins: Floats, tallies: Tallies
) -> int:
    """Fill `margins[fit, test row, lane]` and any `tallies`. Return how many did not converge."""
    n_rows = len(x.length)
    weights = np.zeros((x.n_columns + 2, LANES), np.float32)
    signs, duals = np.zeros((n_rows, LANES), np.float32), np.zeros((n_rows, LANES), np.float32)
    model = _Model(signs, duals, np.ones_like(duals), weights, np.ones((2, LANES), np.float32))
    model.ridges[1] = 0
    left_out, tallied = np.empty_like(duals), np.zeros_like(signs)
    order, seen, n_seen = np.empty(n_rows, np.uint32), np.zeros(n_rows, np.bool_), 0
    step, state, unconverged = schedule.first.copy(), np.uint64(1), 0
    for fit in range(len(margins)):
        changed, n_old = False, n_seen
        for lane in range(len(step)):
            for s in range(step[lane], schedule.stops[lane, fit]):
                row, label, changed = schedule.rows[s], schedule.labels[s], True
                signs[row, lane] = 0 if label < 0 else 1 if label == schedule.positive[lane] else -1
                model.slackness[row, lane] = 1 / max(schedule.weights[s], LEAST_WEIGHT)
                tallied[row, lane] = 0 if schedule.picked[s] else signs[row, lane]
                if label >= 0 and not seen[row]:
                    seen[row], order[n_seen] = True, row
                    n_seen += 1
            step[lane] = schedule.stops[lane, fit]
            negative, positive = schedule.ridges[lane, fit]
            model.ridges[0, lane] = (positive + negative) / 2
            model.ridges[1, lane] = (positive - negative) / 2
        if changed:
            _sweep(x, order[n_old:n_seen], model)
            tolerance = min(TOLERANCE * np.sqrt(n_seen + 1), LOOSEST)
            n_swept = n_seen
            for _ in range(MAX_PASSES):
                state = _shuffle(order[:n_swept], state)
                _sweep(x, order[:n_swept], model)
                if weights[-1].max() >= tolerance:
                    n_swept = _shrunk(order[:n_swept], duals, n_seen)
                elif n_swept < n_seen:
                    n_swept = n_seen
                else:
                    break
            else:
                unconverged += 1
        if len(tallies.counts):
            if changed:
                precision, pulls = np.ones_like(weights), np.zeros_like(duals)
                _leave_one_out(x, order[:n_seen], model, precision, pulls, left_out)
            _tally(order[:n_seen], tallied, left_out, tallies.counts[fit], tallies.ranges[fit])
        _predict(x, test, weights, margins[fit])
    return unconverged
