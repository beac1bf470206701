"""What a forecast has measured inside the pilot.

Strategies are compared on equal numbers of items, so one measurement serves any prices.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelplan._annotators import ErrorModel
from labelplan._core.arrays import Floats, Ints
from labelplan._forecast.rates import PerItemRates

SIZES = 2.0 ** np.array([-5, -4, -3, -2, -1.5, -1, -0.5, 0])  # shares of the training items
RANKED_SIZES = np.array([0.25, 1])  # at which the learner's ranking of items is measured
MERGED, PROBE = "pilot", "probe"
Family = Literal["sparse", "dense", "tabular", "tokens"]  # of learning curves


@dataclass(frozen=True, eq=False)
class Evidence:
    names: tuple[str, ...]  # single, other strategies, the pilot's merged labels, the probe
    scores: Floats  # [trial, name, size] a mean over tasks
    # The next two also cover the settings of a dial that gave the same labels as one of `names`.
    rates: Mapping[str, PerItemRates]
    scored_as: Mapping[str, str]
    train_items: Floats  # [task] at the largest size
    pilot_items: Ints  # [task]
    annotators: Sequence[ErrorModel]  # [task]; none for spans
    test_share: float
    adjudicator_accuracy: float | None  # None: a verdict is one more label
    features: Family
    floor: float  # the score of the best guess that never looks at an item
    ceiling: float  # the highest score that the test labels allow
    balanced: bool  # whether the metric is one for which classes are weighed
    by_separation: Floats | None  # the metric's score at each of SEPARATIONS; None for spans
    # [trial, ranking, field of RankSums], added over tasks. The rankings are against the test
    # labels at each of RANKED_SIZES, and last against the chances of each class at the largest.
    rank_sums: Floats
    flattery: Floats | float = 0.0  # at each of SEPARATIONS, what small test sets add to a score
    unconverged: int = 0  # fits
    failed: int = 0

    @property
    def chance(self) -> float:
        """The accuracy of guessing."""
        return float(np.mean([1 / len(model.class_shares) for model in self.annotators] or 0))

    @property
    def best_score(self) -> float:
        """With all the training items, under whichever labels did best."""
        return float(self.scores[:, :, -1].mean(axis=0).max())

    def lift(self, name: str) -> float:
        """How much more often the labels that it trains on are right than single's."""
        return self.rates[name].accuracy - self.rates[self.names[0]].accuracy
