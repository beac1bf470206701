"""The question that a plan answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from labelplan._core.anchor import Anchor
from labelplan._core.errors import InputError, check_range
from labelplan._core.prices import MAX_MONEY
from labelplan._forecast.goals import USUAL_GOAL, Goal


@dataclass(frozen=True, kw_only=True)
class PlanRequest:
    budget: float | None = None
    target: float | None = None
    pool: int | Mapping[str, int] | None = None  # items on sale: in all, or in each task
    from_scratch: bool = False
    test_precision: float | None = None
    overlap: float = 0.0
    advice_only: bool = False  # skip what would change the answer, which takes most of the time
    anchors: tuple[Anchor, ...] = ()  # by rising items
    goal: Goal = USUAL_GOAL
    # By source, the items on sale that each model has labelled already.
    paid: Mapping[int, int] = field(default_factory=dict)
    # Then what the learner gains from near-copies is no leak: it will have them for the pool too.
    pool_repeats_pilot: bool = False

    def __post_init__(self) -> None:
        if self.budget is not None and not 0 < self.budget <= MAX_MONEY:
            raise InputError(f"--budget is {self.budget}, but must be a finite amount above 0.")
        check_range("target", self.target, 0, 1)
        check_range("test_precision", self.test_precision, 0.001, 0.5)
        check_range("overlap", self.overlap, 0, 1)

    @property
    def pool_size(self) -> int | None:
        return sum(self.pool.values()) if isinstance(self.pool, Mapping) else self.pool
