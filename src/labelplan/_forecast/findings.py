"""What `plan` finds. Field names are JSON keys, scores are fractions, intervals are 90%."""

from dataclasses import dataclass, field

from labelplan._agreement import AgreementFindings
from labelplan._core.basis import Basis
from labelplan._core.intervals import Estimate
from labelplan._core.prices import Prices
from labelplan._replay.findings import Provenance, Setup


@dataclass(frozen=True)
class ModelScore:
    items: int  # trained on
    noisy_labels: bool  # whether errors were added to the labels, to measure their harm
    measured: Estimate
    stand_in: float  # its score on as many items, with such labels


@dataclass(frozen=True)
class StandIn:
    """The model on which strategies were compared, and the scores that moved its curve."""

    learner: str
    features: str
    scores: tuple[ModelScore, ...]
    finetunes: int  # behind those scores; 0 where they are the user's anchors
    noise_harm: Estimate  # what wrong labels cost the model, as a multiple of the stand-in's loss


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


@dataclass(frozen=True)
class SourceComparison:
    """The recommendation beside people alone and a model alone, which are keys of `strategies`."""

    people_alone: str | None
    people_alone_cost: float | None  # of the recommendation's score; None if they cannot reach it
    model_alone: str | None
    model_score: float | None  # of that model's own answers on the pilot, with nothing trained
    model_beats_learner: bool
    free_labels: dict[str, int]  # that each model has given the pool already
    skipped: tuple[str, ...]  # the sources on offer that the recommendation does not use
    compared: int  # strategies, of which the best few are shown
    model_baseline: float | None = None  # the best constant answer's, beside `model_score`


@dataclass(frozen=True)
class Audit:
    """Random delivered labels to check, to confirm a target. Its cost is beyond the budget."""

    items: int
    most_errors: int  # with which the target is confirmed, at 95% confidence
    margin: float  # of the accuracy that it measures, either way, at 90%
    chance: float  # of confirming the target, by the forecast
    cost: float


BUDGET, SOURCE_PRICE, ITEM_PRICE = "budget", "source_price", "item_price"


@dataclass(frozen=True)
class Axis:
    kind: str  # one of the three above
    source: str | None
    values: tuple[float, ...]  # rising
    current: int  # the index of the plan's own value


@dataclass(frozen=True)
class Scenario:
    """The best strategy at some settings, with the same fields as in a plan."""

    budget: float
    strategy: str
    action: str
    items: int
    labels: int
    rechecks: int
    adjudications: int
    by_source: dict[str, int]
    cost: float
    score: float
    low: float
    high: float
    reach: float
    pool_is_limit: bool
    held_back: float = 0.0


@dataclass(frozen=True)
class Scenarios:
    axes: tuple[Axis, ...]
    outcomes: tuple[Scenario, ...]
    # An index into `outcomes` for each combination of values, with the last axis changing fastest.
    # None where the fixed costs take the whole budget.
    grid: tuple[int | None, ...]


LEAST_GAIN = 0.005  # in score; less is not worth more money or more rounds
LEFT_OVER = 0.01  # of the budget; less is only the rounding to whole items


@dataclass(frozen=True)
class ForecastPoint:
    budget: float
    items: int
    score: float
    low: float
    high: float


@dataclass(frozen=True)
class MeasuredPoint:
    """A score inside the pilot, with nothing forecast."""

    items: float  # bought, over all tasks
    cost: float
    score: float
    low: float
    high: float


@dataclass(frozen=True)
class StrategyPlan(Provenance):
    action: str
    items: int  # new
    cost: float
    score: float
    low: float
    high: float
    labels: int
    rechecks: int  # of those labels
    adjudications: int
    label_accuracy: float | None  # of the new labels that would be trained on
    chance_best: float
    behind: Estimate  # the recommended strategy's score less this one's
    measured: tuple[MeasuredPoint, ...]
    curve: tuple[ForecastPoint, ...]
    by_source: dict[str, int] = field(default_factory=dict)  # the answers bought from each
    held_back: float = 0.0  # of the budget, as spending it would lower the score

    @property
    def buys_nothing(self) -> bool:
        return not (self.items or self.labels or self.adjudications)


@dataclass(frozen=True)
class BudgetLine:
    name: str
    quantity: int | None
    cost: float


@dataclass(frozen=True)
class TargetCost:
    """What reaching the target costs. None is out of reach."""

    cost: float | None
    low: float | None  # if the curve runs along the top of its interval
    high: float | None


@dataclass(frozen=True)
class Target:
    score: float
    reachable: bool
    chance: float  # of reaching it with the plan's budget
    strategies: dict[str, TargetCost]


@dataclass(frozen=True)
class Returns:
    gain_from_doubling: Estimate  # the budget
    stops_helping_at: float | None  # the budget that is not worth doubling; None if never in range
    least_gain: float  # from a doubling, that counts as helping


@dataclass(frozen=True)
class Signal:
    """What the pilot shows of learning, and the scores between which the curve runs."""

    auc: float  # how often an item of a class outranks one that is not; a guess gets 0.5
    p_value: float  # the chance of an AUC this high, were nothing learned
    floor: float  # the score of the best guess that never looks at an item
    ceiling: float  # the highest score that the test labels allow


@dataclass(frozen=True)
class CheapestClose:
    """The cheapest plan whose score is within `tolerance` of the recommended one's."""

    strategy: str
    action: str
    items: int  # new
    labels: int
    cost: float
    score: float
    low: float
    high: float
    saves: float  # money, against the recommended plan
    tolerance: float


@dataclass(frozen=True)
class Risk:
    """What the recommendation may lose against the strategy that is truly best."""

    expected_loss: float
    worst_loss: float  # exceeded one time in twenty
    larger_pilot_items: int  # more, labelled twice and adjudicated
    larger_pilot_cost: float
    larger_pilot_gain: float  # in expected score, from choosing better
    larger_pilot_loss: float  # from the money not following the recommendation
    larger_pilot_pays: bool


@dataclass(frozen=True)
class OverlapAdvice:
    """Second labels for pilot items, which would let other strategies be assessed."""

    items: int
    cost: float


@dataclass(frozen=True)
class BreakEven:
    """The nearest value of a price or an accuracy at which another strategy wins."""

    factor: str
    current: float
    value: float
    winner: str
    source: str | None = None  # whose price it is, where the factor is source_price


@dataclass(frozen=True)
class WinnerMap:
    price: str
    accuracy: str
    current_price: float
    current_accuracy: float
    prices: tuple[float, ...]
    accuracies: tuple[float, ...]
    winners: tuple[tuple[str, ...], ...]  # [accuracy][price]


@dataclass(frozen=True)
class OtherModel:
    features: str
    learner: str
    recommended: str
    too_close_to_call: tuple[str, ...]
    score: float
    low: float
    high: float
    agrees: bool  # the main recommendation wins here too, or cannot be told from the winner


@dataclass(frozen=True)
class SamplePlan:
    """What a plan for an estimate adds. Its scores are margins: half of an interval's width."""

    level: float
    label: str | None  # the class whose margin is the score, or None for the widest
    source: str  # of people, whose judgement is estimated
    sampled: int  # so far
    margins: dict[str, Estimate]  # for each class, under the recommendation
    random_labels: int | None  # that would reach its margin with no model; None if none would
    random_cost: float | None
    model_pays: dict[str, bool]  # for each model that has yet to label the pool


@dataclass(frozen=True)
class PlanFindings:
    recommended: str
    too_close_to_call: tuple[str, ...]
    runner_up: str | None
    budget: float
    from_scratch: bool
    pool: int | None
    reach: float  # the recommendation's training items, as a multiple of the pilot's
    pilot_score: Estimate  # of a model trained on the pilot's merged labels alone
    strategies: dict[str, StrategyPlan]
    budget_lines: tuple[BudgetLine, ...]
    returns: Returns
    risk: Risk | None
    target: Target | None
    overlap_advice: OverlapAdvice | None
    flips: tuple[BreakEven, ...]
    maps: tuple[WinnerMap, ...]
    other_models: tuple[OtherModel, ...]
    agreement: AgreementFindings
    setup: Setup
    prices: Prices
    basis: Basis
    learns: bool | None = None  # whether the learner beats a label-blind guess; None if not tested
    signal: Signal | None = None
    cheapest_close: CheapestClose | None = None
    pool_is_limit: bool = False  # the recommendation runs out of items before it does of money
    pick: str = "random"  # that the strategies' scores assume
    picks: dict[str, PickPlan] = field(default_factory=dict)  # with a finite pool
    recommended_pick: str | None = None
    rare_class: RareClass | None = None
    stand_in: StandIn | None = None  # with anchors, or a fine-tuned learner
    source_prices: dict[str, float] = field(default_factory=dict)
    goal: str = "model"
    sources: SourceComparison | None = None
    audit: Audit | None = None
    scenarios: Scenarios | None = None
    # Where the recommendation holds money back: what the best way to spend it all would add.
    gain_from_spending_all: Estimate | None = None
    sample: SamplePlan | None = None  # with --goal estimate
