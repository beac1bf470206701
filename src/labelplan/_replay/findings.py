"""What `replay` finds. Field names are JSON keys, scores are fractions, intervals are 90%."""

from dataclasses import dataclass, field

from labelplan._core.basis import Basis, graded
from labelplan._core.intervals import Estimate
from labelplan._core.prices import Prices

LIKE_THE_OTHERS = graded(
    "adjudicator-unknown",
    "low",
    "The pilot shows no adjudicator, so yours is taken to be like the other annotators: a verdict "
    "is as good as a third label. --adjudicator-accuracy states a better or a worse one.",
)


@dataclass(frozen=True)
class Setup:
    items: int
    tasks: int
    features: str
    learner: str
    metric: str
    scored_against: str
    trials: int
    test_share: float
    seed: int
    simulated: bool
    metric_wording: str = ""  # as in a sentence
    anchored: bool = False  # scores are for the user's own model, and `learner` stands in for it
    kind: str = "classes"


@dataclass(frozen=True)
class Provenance:
    """Where a strategy's labels came from."""

    modelled: bool
    modelled_share: float  # of items, with an answer that the pilot lacks
    circular: bool  # gold looks like the majority of the labels it buys, which flatters it


@dataclass(frozen=True)
class CurvePoint:
    budget: float  # for each task
    items: float  # bought, as a mean over trials and tasks
    score: float
    low: float | None
    high: float | None
    tasks: int  # that are large enough to take this budget


@dataclass(frozen=True)
class FractionPoint:
    fraction: float  # of the cost of labelling all of a task's training items once
    score: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class StrategyReplay(Provenance):
    score_at_full_budget: float
    items_at_full_budget: float
    curve: tuple[CurvePoint, ...]
    by_fraction: tuple[FractionPoint, ...]


@dataclass(frozen=True)
class GapPoint:
    at: float  # a budget or a fraction
    gap: float
    low: float | None
    high: float | None
    error_reduction: float | None  # the share of the other's errors that single avoids


@dataclass(frozen=True)
class GapCurve:
    mean_gap: Estimate
    mean_error_reduction: float | None
    points: tuple[GapPoint, ...]


@dataclass(frozen=True)
class Comparison:
    """Single against another strategy. A positive gap means that single is ahead."""

    gap_at_full_budget: Estimate
    error_reduction_at_full_budget: float | None
    single_on_same_items: float  # that the other buys with the full budget
    gap_on_same_items: Estimate
    budget_share_to_match: float | None  # at which single reaches the other's full-budget score
    by_amount: GapCurve
    by_fraction: GapCurve


@dataclass(frozen=True)
class TaskReplay:
    task: str
    items: int
    full_budget: float
    curves: dict[str, tuple[CurvePoint, ...]]


@dataclass(frozen=True)
class ReplayFindings:
    fits: int
    strategies: dict[str, StrategyReplay]
    comparisons: dict[str, Comparison]
    by_task: tuple[TaskReplay, ...]
    example_task: str
    setup: Setup
    prices: Prices
    basis: Basis
    source_prices: dict[str, float] = field(default_factory=dict)
