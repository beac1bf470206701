"""What a metric is given, and what it must say about itself."""

from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Predicted:
    """What several fits predict for one test set."""

    classes: Ints  # [fit, item]
    margins: Floats | None = None  # [fit, item, class], for a metric that `needs_margins`


@dataclass(frozen=True, eq=False)
class Reference:
    """The test set's labels. A tied vote splits its item's credit between classes."""

    credit: Floats  # [item, class]; each row adds up to 1
    classes: tuple[str, ...]


class Metric:
    """A score from 0 to 1, where higher is better."""

    name: str  # as in --metric and in results
    wording: str  # completes "expect 80% ..."
    needs_margins = False

    def score(self, predicted: Predicted, reference: Reference) -> Floats:
        """A score for each fit."""
        raise NotImplementedError

    def baseline(self, reference: Reference) -> float:
        """The best score of a guess that never looks at the item."""
        n_items, n_classes = reference.credit.shape
        constant = np.repeat(np.arange(n_classes)[:, None], n_items, axis=1)
        level = np.zeros((n_classes, n_items, n_classes)) if self.needs_margins else None
        return float(self.score(Predicted(constant, level), reference).max())
