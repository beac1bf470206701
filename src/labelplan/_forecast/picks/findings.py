"""What `plan` finds about picks and a rare class. Field names are JSON keys."""

from dataclasses import dataclass

from labelplan._core.intervals import Estimate


@dataclass(frozen=True)
class PickPlan:
    """The best strategy, were its new items chosen by one pick."""

    strategy: str
    items: int
    rounds: int
    score: float
    low: float
    high: float
    gain: Estimate  # over random items, for the same money
    chance_better: float  # than random
    saves: float  # money, in reaching the score that random items reach with the whole budget
    positives: int | None  # to expect among the new items, where there is a `rare_class`
    held_back: float = 0.0  # of the budget, as spending it would lower the score


@dataclass(frozen=True)
class RareClass:
    """The class that the metric scores or, with no such class, one that is rare."""

    label: str
    share: Estimate  # of the random items
    pilot_positives: int  # picked or not
    expected_positives: Estimate  # among the plan's new items, were they random
    # For a score of the class to be within `test_precision`, a test set of random items needs:
    test_positives: int
    test_items: int
    test_precision: float
