"""What a metric is given, and what it must say about itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._core.names import check_class, find_class


@dataclass(frozen=True, eq=False)
class Predicted:
    """What several fits predict for one test set."""

    classes: Ints  # [fit, item]
    margins: Floats | None = None  # [fit, item, class], for a metric that `needs_margins`
    # [fit, item, question] above 0 for yes. `classes` has only the nearest of the task's answers.
    by_question: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        """For the items of all the parts, in turn."""
        columns: Any = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(own[0] if own[0] is None else np.concatenate(own, 1) for own in columns))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Reference:
    """The test set's labels. A tied vote splits its item's credit between classes."""

    credit: Floats  # [item, class]; each row adds up to 1. For spans it is a sparse array.
    classes: Sequence[str]


class Confusion(NamedTuple):
    """Counts for one class against the rest, as arrays of one shape."""

    hits: Floats
    misses: Floats
    false_alarms: Floats
    rejections: Floats


class Metric:
    """A score from 0 to 1, where higher is better.

    A subclass sets `name` and `wording` and defines `score`. The rest is optional.
    """

    name: str  # as in --metric and in results
    wording: str  # completes "expect 80% ..."
    needs_margins = False  # whether `score` reads `Predicted.margins`
    positive: str | None = None  # the one class that is scored, if there is one
    balanced = True  # whether splits are stratified and the default SVM weighs classes

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        """A score for each fit."""
        raise NotImplementedError

    def baseline(self, reference: Reference) -> float:
        """The best score of a guess that never looks at the item. By default, a constant one."""
        n_items, n_classes = reference.credit.shape
        constant = np.repeat(np.arange(n_classes)[:, None], n_items, axis=1)
        level = np.zeros((n_classes, n_items, n_classes)) if self.needs_margins else None
        return float(self.score(Predicted(constant, level), reference).max())

    def score_threshold(self, counts: Confusion) -> Floats:
        """What the default SVM maximises in setting a class's threshold. Ties keep it at 0."""
        return np.zeros_like(counts.hits)

    def flagged_share(self, share: Floats) -> tuple[Floats, Floats]:
        """The least and the most of the items to put above the threshold of a class of `share`."""
        return np.zeros_like(share), np.ones_like(share)

    @property
    def cache_key(self) -> str | None:
        """Text that changes whenever the scores would, or None to keep them out of the cache."""
        return self.wording if type(self).__module__.startswith("labelplan.") else None

    def positive_code(self, classes: Sequence[str]) -> int | None:
        """Where `positive` stands among `classes`, however it is spelled, if it is there."""
        return find_class(self.positive, classes)

    def check(self, classes: Iterable[str]) -> None:
        """Refuse a pilot whose `classes`, those of all its tasks, lack the one to be scored."""
        if self.positive is not None:
            check_class(f"--metric is {self.name}", self.positive, classes)


class OneClassMetric(Metric):
    """A metric of one class against the rest. It is 0 on a test set that lacks the class."""

    positive: str

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        code = self.positive_code(reference.classes)
        if code is None or not reference.credit[:, code].any():
            return np.zeros(len(predicted.classes))
        return self.score_class(predicted, code, reference.credit[:, code].astype(np.float64))

    def score_class(self, predicted: Predicted, code: int, credit: Floats) -> Floats:
        """A score for each fit, where each item is of class `code` to the degree of `credit`."""
        raise NotImplementedError


def ratio(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, and 0 where both are 0."""
    return part / np.maximum(whole, 1e-12)


def hits_and_guesses(classes: Ints, credit: Floats) -> tuple[Floats, Ints]:
    """As [fit, class], the credit earned by predicting a class, and how often it was predicted."""
    shape = len(classes), credit.shape[1]
    cells = (np.arange(shape[0])[:, None] * shape[1] + classes).ravel()
    earned = credit[np.arange(len(credit)), classes]
    hits = np.bincount(cells, earned.ravel(), shape[0] * shape[1]).astype(np.float64)
    return hits.reshape(shape), np.bincount(cells, minlength=hits.size).reshape(shape)
