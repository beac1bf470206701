"""The keyword options of the public functions. Each is a flag, with underscores for hyphens."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias, TypedDict

from labelplan._core.prices import Prices
from labelplan._readers import PilotInput

Names: TypeAlias = str | Sequence[str]  # a list, or one string with commas
Place: TypeAlias = str | PathLike[str]


class ReadingOptions(TypedDict, total=False):
    item: str
    annotator: str
    label: str
    text: str
    gold: str
    task: str
    annotators: Names
    adjudicator: str
    votes: str
    counts: Names
    transpose: bool
    missing: Names
    format: str
    encoding: str


class CommonOptions(ReadingOptions, total=False):
    seed: int
    out: Place


class AgreementOptions(CommonOptions, total=False):
    alpha_width: float


class MergeOptions(CommonOptions, total=False):
    method: str


class ExperimentOptions(CommonOptions, total=False):
    prices: Prices
    label_price: float
    adjudication_price: float
    item_price: float
    setup_cost: float
    hourly_rate: float
    strategies: Names
    trials: int
    test_share: float
    metric: str
    features: str
    learner: Any
    learner_params: Mapping[str, Any]
    simulate: float
    simulate_like: PilotInput
    simulate_shared: float
    simulate_hard: float
    simulate_bias: float
    simulate_opposed: bool
    keep_order: bool
    adjudicator_accuracy: float
    top_tasks: int
    max_items: int
    jobs: int
    scheduler: str
    progress: Callable[[int, int], None]


class ReplayOptions(ExperimentOptions, total=False):
    step: float
    budgets: Sequence[float]
    test_labels: str
    example_task: str


class SpendingOptions(ExperimentOptions, total=False):
    pool: int | PilotInput
    from_scratch: bool
    overlap: float


class PlanOptions(SpendingOptions, total=False):
    budget: float
    target: float
    test_precision: float
    compare_features: Names
    compare_learners: str | Sequence[Any]


class NextOptions(SpendingOptions, total=False):
    strategy: str
    assign: Names
    to: str


def given(options: Mapping[str, Any], allowed: type) -> dict[str, Any]:
    """The options that are not None. A misspelt one must not pass for a default."""
    if unknown := sorted(set(options) - set(allowed.__annotations__)):
        choices = ", ".join(allowed.__annotations__)
        raise TypeError(f"Unexpected option {unknown[0]!r}. The options are: {choices}.")
    return {name: value for name, value in options.items() if value is not None}


def pick(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def listed(names: Any) -> tuple[Any, ...]:
    if isinstance(names, str):
        return tuple(name.strip() for name in names.split(",") if name.strip())
    return tuple(names)
