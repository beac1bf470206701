"""Which keywords each command takes, with their types. `_options` says what they mean."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from labelplan._core.prices import Prices

if TYPE_CHECKING:
    from labelplan._kinds import Kind
    from labelplan._metrics import Metric
    from labelplan._readers import PilotInput
    from labelplan._strategies import Strategy
    from labelplan._strategies.picks import Pick

Names: TypeAlias = str | Sequence[str]  # a list, or one string with commas
Number: TypeAlias = float | str  # or as a person types it: "€1,000" or "90%"
SourcePrices: TypeAlias = Mapping[str, Number] | Sequence[str] | str  # or NAME=PRICE
Anchors: TypeAlias = Mapping[int, Number] | Sequence[str] | str  # or ITEMS=SCORE
NewNames: TypeAlias = Mapping[str, str] | Sequence[str] | str  # or OLD=NEW
Place: TypeAlias = str | PathLike[str]


class _Writing(TypedDict, total=False):
    out: Place | None


class _InProject(TypedDict, total=False):
    trust: bool | None


class _Changes(TypedDict, total=False):
    rename: NewNames | None
    exclude: Names | None


class _Items(TypedDict, total=False):
    item: Names | None
    text: Names | None
    format: str | None
    encoding: str | None
    kind: "str | Kind | None"


class _Labels(_Items, _Changes, total=False):
    annotator: str | None
    label: str | None
    gold: str | None
    task: str | None
    group: str | None
    annotators: Names | None
    adjudicator: str | None
    votes: str | None
    counts: Names | None
    transpose: bool | None
    missing: Names | None
    order: Names | None
    tolerance: float | None


class _Sources(_Labels, total=False):
    source: SourcePrices | None
    llm: SourcePrices | None
    seed: int | None


class _Learner(TypedDict, total=False):
    features: str | None
    learner: Any
    learner_params: Mapping[str, Any] | None
    metric: "str | Metric | None"


class _Running(TypedDict, total=False):
    jobs: int | None
    progress: Callable[[int, int], None] | None


class _Experiment(_Sources, _Learner, _Running, total=False):
    label_price: Number | None
    adjudication_price: Number | None
    price_per: str | None
    item_price: Number | None
    setup_cost: Number | None
    hourly_rate: Number | None
    currency: str | None
    prices: Prices | None
    min_precision: Number | None
    pick: "str | Pick | None"
    strategies: "str | Sequence[str | Strategy] | None"
    trials: int | None
    test_share: Number | None
    adjudicator_accuracy: Number | None
    keep_order: bool | None
    top_tasks: int | None
    max_items: int | None
    scheduler: str | None


class _Simulation(TypedDict, total=False):
    simulate: Number | None
    simulate_like: "PilotInput | None"
    simulate_shared: Number | None
    simulate_hard: Number | None
    simulate_bias: Number | None
    simulate_opposed: bool | None


class _Spending(_Experiment, total=False):
    target: Number | None
    goal: str | None
    margin: Number | None
    level: Number | None
    from_scratch: bool | None
    overlap: Number | None
    test_precision: Number | None
    anchor: Anchors | None


class _OnOffer(TypedDict, total=False):
    budget: Number | None
    pool: "int | PilotInput | None"


class _Comparing(TypedDict, total=False):
    compare_features: Names | None
    compare_learners: str | Sequence[Any] | None


class _HandingOut(TypedDict, total=False):
    round_budget: Number | None
    assign: Names | None
    strategy: "str | Strategy | None"
    to: str | None


class _Asking(TypedDict, total=False):
    model: str | None
    base_url: str | None
    classes: Names | None
    guidelines: Place | None
    input_price: Number | None
    output_price: Number | None
    max_cost: Number | None
    max_tokens: int | None
    concurrency: int | None
    retries: int | None
    timeout: float | None


class ForDemo(_OnOffer, _Spending, _Comparing, _Simulation, _Writing): ...


class ForPlan(ForDemo, _InProject): ...


class ForReplay(_Experiment, _Simulation, _Writing, _InProject, total=False):
    step: Number | None
    budgets: str | Sequence[Number] | None
    test_labels: str | None
    example_task: str | None


class ForAgreement(_Sources, _Writing, _InProject, total=False):
    alpha_width: float | None


class ForNext(_OnOffer, _Spending, _HandingOut, _Writing, _InProject, total=False):
    cancel: bool | None
    redo: Names | None


class ForMerge(_Sources, _Learner, _Writing, _InProject, total=False):
    goal: str | None
    pool: "PilotInput | None"
    method: str | None
    strategy: "str | Strategy | None"


class _Measuring(_Labels, _Writing, _InProject, total=False):
    source: SourcePrices | None
    llm: SourcePrices | None
    pool: "int | PilotInput | None"
    by: str | None
    level: Number | None


class ForEstimate(_Measuring, total=False):
    metric: str | None


class ForEvaluate(_Measuring, total=False):
    predictions: "PilotInput | None"


class ForConvert(_Labels, _Writing, _InProject): ...


class ForAutolabel(_Asking, _Items, _Writing, _InProject, total=False):
    dry_run: bool | None
    currency: str | None
    progress: Callable[[int, int], None] | None


class ForStart(_Spending, _Comparing, _HandingOut, _Asking, total=False):
    pilot: "PilotInput | None"
    tool_url: str | None


class ForStatus(_Changes, _Running, _Writing, _InProject): ...


class _Live(_InProject, total=False):
    announce: Callable[[str], None] | None


class ForSync(_Live, total=False):
    watch: bool | None
    tool_url: str | None


class ForLabel(_Live, total=False):
    as_: str | None
    port: int | None
    no_browser: bool | None
