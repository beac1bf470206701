"""What a forecast has measured inside the pilot.

Strategies are compared on equal numbers of items, so one measurement serves any prices.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelplan._annotators import AnnotatorModel
from labelplan._core.arrays import Floats, Ints
from labelplan._forecast.rates import PerItemRates

SIZES = 2.0 ** np.array([-5, -4, -3, -2, -1.5, -1, -0.5, 0])  # shares of the training items
MERGED, PROBE = "pilot", "probe"


@dataclass(frozen=True, eq=False)
class Evidence:
    names: tuple[str, ...]  # single, other strategies, the pilot's merged labels, the probe
    scores: Floats  # [trial, name, size] a mean over tasks
    # The next two also cover the settings of a dial that gave the same labels as one of `names`.
    rates: Mapping[str, PerItemRates]
    scored_as: Mapping[str, str]
    train_items: Floats  # [task] at the largest size
    pilot_items: Ints  # [task]
    annotators: Sequence[AnnotatorModel]
    test_share: float
    adjudicator_accuracy: float
    features: Literal["sparse", "dense", "tabular"]
    floor: float  # the score of the best guess that never looks at an item
    ceiling: float  # the score of the true classes against the test labels
    rank_sums: Floats  # [trial, field of RankSums] added over tasks
    unconverged: int = 0  # fits
    failed: int = 0

    @property
    def chance(self) -> float:
        """The accuracy of guessing."""
        return float(np.mean([1 / len(model.class_shares) for model in self.annotators]))

    def lift(self, name: str) -> float:
        """How much more often the labels that it trains on are right than single's."""
        return self.rates[name].accuracy - self.rates[self.names[0]].accuracy
