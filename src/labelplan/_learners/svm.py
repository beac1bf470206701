"""The default learner: one-vs-rest linear SVMs, with their thresholds and held-out beliefs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit, log_softmax

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._learners.protocol import (
    LANES,
    LaneSchedule,
    Learner,
    Predictions,
    Rows,
    Tallies,
    Trained,
    TrainingSchedule,
    class_count,
)
from labelplan._metrics import Confusion, Metric

# Where to cut each class's margins, judged on the random training rows' leave-one-out margins.
#
# Picked rows crowd the top of the ranking, so a cut that counted them would flag far too few items.

BINS = 64
PROBLEMS_AT_ONCE = 256  # bounds memory


def best_thresholds(tallies: Tallies, metric: Metric) -> Floats:
    """The threshold that `metric` likes best, as [fit, lane].

    The margins of a few positives are too rough to trust alone, while the share of all items above
    a threshold is steady. So the metric's bounds on that share have the last word.
    """
    counts, ranges = tallies.counts.reshape(-1, 2, BINS), tallies.ranges.reshape(-1, 2)
    sizes = counts.sum(axis=2)  # [problem, is positive]
    least, most = metric.flagged_share(sizes[:, 1] / np.maximum(sizes.sum(axis=1), 1))
    best = np.zeros(len(counts))
    if (least < most).any():
        parts = range(0, len(counts), PROBLEMS_AT_ONCE)
        cuts = (slice(start, start + PROBLEMS_AT_ONCE) for start in parts)
        best = np.concatenate([_best_scoring(counts[own], ranges[own], metric) for own in cuts])
    best = np.clip(best, _flagging(most, counts, ranges), _flagging(least, counts, ranges))
    return np.where(sizes.all(axis=1), best, 0).reshape(tallies.counts.shape[:2])


def _best_scoring(counts: Floats, ranges: Floats, metric: Metric) -> Floats:
    sizes = counts.sum(axis=2, keepdims=True)
    above = _smoothed_above(counts, sizes.min(axis=(1, 2)))
    below = np.maximum(sizes - above, 0)
    scores = metric.score_threshold(Confusion(above[:, 1], below[:, 1], above[:, 0], below[:, 0]))
    return np.where(np.ptp(scores, axis=1) > 0, _margin_at(scores.argmax(axis=1), ranges), 0)


def _flagging(share: Floats, counts: Floats, ranges: Floats) -> Floats:
    """The threshold with this share of the margins above it. All or none is no bound."""
    in_bin = counts.sum(axis=1)
    below, before = (1 - share) * in_bin.sum(axis=1), in_bin.cumsum(axis=1) - in_bin
    edge = np.clip((below[:, None] - before) / np.maximum(in_bin, 1e-6), 0, 1).sum(axis=1)
    return np.select([share <= 0, share >= 1], [np.inf, -np.inf], _margin_at(edge, ranges))


def _margin_at(edge: Floats | Ints, ranges: Floats) -> Floats:
    margins: Floats = ranges[:, 0] + (ranges[:, 1] - ranges[:, 0]) * edge / BINS
    return margins


def _smoothed_above(counts: Floats, fewest: Floats) -> Floats:
    """How many margins lie above each bin's edge, as [lane, is positive, edge].

    The best cut through a few margins is mostly luck, so each is blurred by a logistic kernel.
    Its width is the spread within the two sides times n^(-1/3), the rate that suits a distribution
    function (Azzalini 1981).
    """
    centres = np.arange(BINS, dtype=np.float32) + 0.5
    sizes = np.maximum(counts.sum(axis=2), 1)
    deviations = centres - (counts @ centres / sizes)[:, :, None]
    spread = np.sqrt((counts * deviations**2).sum(axis=(1, 2)) / sizes.sum(axis=1))
    width = np.maximum(spread * np.maximum(fewest, 1) ** (-1 / 3), 0.5)
    kernel = expit((np.arange(-BINS, BINS) + 0.5) * (np.pi / np.sqrt(3)) / width[:, None])
    distance = np.arange(BINS)[:, None] - np.arange(BINS + 1) + BINS
    above: Floats = counts @ kernel.astype(np.float32)[:, distance]
    return above


MARGINS_AT_ONCE = 2**23  # bounds memory, and how long the solver runs between interrupts


@dataclass(frozen=True)
class Svm(Learner):
    """LinearSVC(C=c). With a `metric` it weighs classes, and moves its thresholds to suit."""

    c: float = 1.0
    metric: Metric | None = None
    moves_thresholds: bool = True
    releases_gil = True

    @property
    def name(self) -> str:
        return "svm" if self.c == 1 else f"svm(C={self.c:g})"

    @property
    def cache_key(self) -> str | None:
        if self.metric is None:
            return f"svm {float(self.c)}"
        key = self.metric.cache_key
        return key and f"svm {float(self.c)} for {key}, {self.moves_thresholds}"

    def prepare(self, features: Matrix) -> Rows:
        """The same for every Svm, whatever its settings."""
        return _sparse_rows(features) if sparse.issparse(features) else _dense_rows(features)

    def predict(
        self,
        inputs: Rows,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        *,
        classes: Sequence[str] = (),
        margins: bool = False,
    ) -> Predictions:
        n_classes, positive = class_count(schedules, classes), self._positive(classes)
        shape = len(schedules), len(schedules[0].stops), len(test)
        at_once = max(1, MARGINS_AT_ONCE // (max(len(test), 1) * n_classes * len(schedules)))
        at_once = shape[1] if margins else at_once  # all are kept then, so every fit can continue
        predicted = np.empty(shape, np.int16)
        kept = np.empty((*shape, n_classes), np.float32) if margins else None
        unconverged = 0
        for start in range(0, shape[1], at_once):
            part = slice(start, start + at_once)
            shorter = [replace(schedule, stops=schedule.stops[part]) for schedule in schedules]
            found, missed = self.margins_along(inputs, shorter, test, n_classes, positive)
            unconverged += missed
            if kept is not None:
                kept[:, part] = np.moveaxis(found, 1, -1)
            predicted[:, part] = _decide(found, positive)
        return Predictions(predicted, unconverged, margins=kept)

    def train(
        self, features: Matrix, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> Trained:
        """A margin is linear, so those of each unit row and of a zero row give its weights."""
        n_rows, width = features.shape
        probes = sparse.eye(width + 1, width, dtype=np.float32)
        if sparse.issparse(features):
            stacked = sparse.vstack([features, probes], "csr")
        else:
            stacked = np.vstack([features, probes.toarray()])
        test, positive = np.arange(n_rows, n_rows + width + 1), self._positive(classes)
        found, _ = self.margins_along(
            self.prepare(stacked), schedules, test, len(classes), positive
        )
        biases = found[..., -1:]
        weights = np.nan_to_num(found[..., :-1], neginf=0) - np.nan_to_num(biases, neginf=0)
        return partial(_linear, weights, biases, positive)

    def margins(
        self, inputs: Rows, rows: Ints, labels: Ints, others: Ints, classes: Sequence[str]
    ) -> Floats:
        """Train once on `rows`, and return the margins of `others` as [row, class].

        A class's threshold is at 0, and a class with no example has a margin of minus infinity.
        """
        once = TrainingSchedule(rows, labels, np.array([len(rows)]))
        found, _ = self.margins_along(inputs, [once], others, len(classes), self._positive(classes))
        return found[0, :, 0].T

    def margins_along(
        self,
        x: Rows,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        n_classes: int,
        positive: int | None = None,
    ) -> tuple[Floats, int]:
        """Margins as [schedule, class, stop, test row], and how many fits did not converge."""
        stops = np.array([schedule.stops for schedule in schedules], dtype=np.int64)
        first = np.cumsum([0] + [len(schedule.rows) for schedule in schedules])
        rows = np.concatenate([schedule.rows for schedule in schedules], dtype=np.int64)
        labels = np.concatenate([schedule.labels for schedule in schedules], dtype=np.int64)
        trust = np.concatenate([own.step_weights for own in schedules], dtype=np.float64)
        picked = np.concatenate([np.isin(own.rows, own.picked) for own in schedules])
        sizes = np.array([_class_sizes(schedule, n_classes) for schedule in schedules])
        weights = _class_weights(sizes, positive) if self.metric else np.ones((*sizes.shape, 2))
        ridges = 1 / (2 * self.c * weights)

        needed = sizes.max(axis=2) > 0
        if n_classes == 2:  # the two problems mirror each other
            needed[:] = np.arange(2) == (1 if positive is None else positive)
        schedule_of, class_of = np.nonzero(needed)
        # A pass costs as much as its longest lane, so lanes of like length go together.
        by_length = np.argsort(-stops[schedule_of, -1], kind="stable")

        found = np.zeros((*sizes.shape, len(test)), np.float32)
        test, unconverged = np.ascontiguousarray(test, np.int64), 0
        for start in range(0, len(by_length), LANES):
            group = by_length[start : start + LANES]
            own, told = schedule_of[group], class_of[group]
            ends = stops[own] + first[own, None]
            lanes = LaneSchedule(
                rows, labels, trust, picked, first[own], ends, told, ridges[own, told]
            )
            found[own, told], missed = self._fit_lanes(x, lanes, test, positive)
            unconverged += missed
        if n_classes == 2:
            found[:, 1 - class_of[0]] = -found[:, class_of[0]]
        found[sizes == 0] = -np.inf
        return found, unconverged

    def _fit_lanes(
        self, x: Rows, lanes: LaneSchedule, test: Ints, positive: int | None
    ) -> tuple[Floats, int]:
        """Margins as [lane, stop, test row], and how many fits did not converge."""
        from labelplan._learners.solver import fit_along

        n_lanes, n_fits = lanes.stops.shape
        tuned = np.full(n_lanes, True) if positive is None else lanes.positive == positive
        metric = self.metric if tuned.any() and self.moves_thresholds else None
        shape = n_fits if metric else 0, n_lanes, 2
        tallies = Tallies(np.zeros((*shape, BINS), np.float32), np.zeros(shape, np.float32))
        found = np.empty((n_fits, len(test), LANES), np.float32)
        unconverged = fit_along(x, lanes, test, found, tallies)
        if metric:
            found[:, :, :n_lanes] -= (best_thresholds(tallies, metric) * tuned)[:, None]
        return found.transpose(2, 0, 1)[:n_lanes], unconverged

    def _positive(self, classes: Sequence[str]) -> int | None:
        if self.metric and self.metric.positive and not classes:
            raise ValueError(f"An Svm for {self.metric.name} needs the names of the classes.")
        return self.metric.positive_code(classes) if self.metric else None


def _linear(weights: Floats, biases: Floats, positive: int | None, new: Matrix) -> Predictions:
    """`weights` is [schedule, class, 1, column]."""
    products = (new @ weights.reshape(-1, weights.shape[-1]).T).T
    margins = products.reshape(*weights.shape[:-1], -1) + biases
    return Predictions(_decide(margins.copy(), positive), margins=np.moveaxis(margins, 1, -1))


def _decide(margins: Floats, positive: int | None) -> Ints:
    """The class with the largest margin, except that `positive` goes by its threshold alone."""
    learned = margins[:, :, :, :1].max(axis=1) > -np.inf
    if positive is not None:
        margins[:, positive] = np.where(margins[:, positive] > 0, np.inf, -np.inf)
    return np.where(learned, margins.argmax(axis=1), NO_LABEL)


def _class_sizes(schedule: TrainingSchedule, n_classes: int) -> Ints:
    """How many rows each class has at each stop, as [class, stop]."""
    rows, labels, n_stops = schedule.rows, schedule.labels, len(schedule.stops)
    shape = n_classes + 1, n_stops + 1  # with room for NO_LABEL, and for steps past the last stop
    first_fit = np.searchsorted(schedule.stops, np.arange(len(rows)), side="right")
    by_row = np.argsort(rows, kind="stable")
    again = rows[by_row[1:]] == rows[by_row[:-1]]
    old, new = by_row[:-1][again], by_row[1:][again]
    cells = (labels.astype(np.int64) + 1) * shape[1]
    gained = np.bincount(cells + first_fit, minlength=shape[0] * shape[1])
    lost = np.bincount(cells[old] + first_fit[new], minlength=len(gained))
    return (gained - lost).reshape(shape).cumsum(axis=1)[1:, :-1]


def _class_weights(sizes: Ints, positive: int | None) -> Floats:
    """LinearSVC's class_weight="balanced", as [schedule, class, stop, is positive].

    Among three classes or more, LIBLINEAR weighs only the class that it tells from the rest. The
    `positive` class is a problem of two classes, however many the rest hold.
    """
    total = sizes.sum(axis=1, keepdims=True)
    n_met = np.broadcast_to(np.count_nonzero(sizes, axis=1, keepdims=True), sizes.shape).copy()
    if positive is not None:
        n_met[:, positive] = 2
    rest = np.where(n_met == 2, total / np.maximum(2 * (total - sizes), 1), 1)
    weights = np.stack([rest, total / np.maximum(n_met * sizes, 1)], axis=-1)
    return np.where(((sizes > 0) & (sizes < total))[..., None], weights, 1)


def _sparse_rows(features: Matrix) -> Rows:
    """Drop the columns that only one row has, which are most of a text's.

    This is exact: such a weight serves its own row alone, just as the ridge does.
    """
    matrix = sparse.csr_matrix(features, dtype=np.float32, copy=True)
    rows_with = np.bincount(matrix.indices, minlength=matrix.shape[1])
    common_first = np.argsort(-rows_with, kind="stable")  # keeps the busy weights in cache
    shared = matrix[:, common_first[: np.count_nonzero(rows_with > 1)]]
    length, shared_length = (np.asarray(m.power(2).sum(axis=1)).ravel() for m in (matrix, shared))
    return Rows(
        values=shared.data,
        columns=shared.indices.astype(np.uint32),
        starts=shared.indptr.astype(np.int64),
        n_columns=shared.shape[1],
        length=(length + 1).astype(np.float32),
        private=(length - shared_length).astype(np.float32),
    )


def _dense_rows(features: Floats) -> Rows:
    padded = np.pad(features.astype(np.float32), ((0, 0), (0, -features.shape[1] % 4)))
    n_rows, n_columns = padded.shape
    return Rows(
        values=padded.ravel(),
        columns=np.empty(0, np.uint32),
        starts=np.arange(n_rows + 1, dtype=np.int64) * n_columns,
        n_columns=n_columns,
        length=(np.square(padded).sum(axis=1) + 1).astype(np.float32),
        private=np.zeros(n_rows, np.float32),
    )


FOLDS = 8
UNMET_MARGIN = -1.5  # a class with no example is a little less likely than any other
SHARPNESS = np.geomspace(0.25, 12, 16)
CALIBRATION_ITEMS = 2000


def out_of_fold(x: Rows, rows: Ints, labels: Ints, folds: Ints, n_classes: int) -> Floats:
    """Class probabilities for `rows`, each from an SVM trained on the other folds.

    Margins become probabilities by temperature scaling (Guo et al. 2017) against `labels`.
    """
    _, fold = np.unique(folds % FOLDS, return_inverse=True)
    schedules = [
        TrainingSchedule(
            rows[fold != f], labels[fold != f], np.array([np.count_nonzero(fold != f)])
        )
        for f in range(fold.max() + 1)
    ]
    found, _ = Svm().margins_along(x, schedules, rows, n_classes)
    own = np.nan_to_num(found[fold, :, 0, np.arange(len(rows))], neginf=UNMET_MARGIN)
    sample = np.arange(0, len(rows), len(rows) // CALIBRATION_ITEMS + 1)
    tried = log_softmax(SHARPNESS[:, None, None] * own[sample], axis=2)
    fit = tried[:, np.arange(len(sample)), labels[sample]].sum(axis=1)
    probabilities: Floats = np.exp(log_softmax(SHARPNESS[fit.argmax()] * own, axis=1))
    return probabilities
