"""The model behind a state's `predict_proba`, and the one that serves without features."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from labelplan._core.arrays import NO_LABEL, Floats, Ints


class ItemModel(Protocol):
    """`labels` has a class or NO_LABEL for every item. Results are [item of `items`, class]."""

    def predict_proba(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats: ...

    def decision_function(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats: ...

    def held_out_margins(self, labels: Ints, classes: Sequence[str]) -> Floats:
        """Margins for every item, on one scale, none of which rests on the item's own label."""


class ClassShares:
    def predict_proba(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        counts = np.bincount(labels[labels != NO_LABEL], minlength=len(classes)) + 1e-9
        return np.tile(counts / counts.sum(), (len(items), 1))

    decision_function = predict_proba

    def held_out_margins(self, labels: Ints, classes: Sequence[str]) -> Floats:
        return np.zeros((len(labels), len(classes)))
