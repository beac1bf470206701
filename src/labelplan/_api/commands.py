"""The public functions' signatures and help. The command line is built from them.

Each imports its work only when called, so that `--help` loads no numerical library.
"""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias

from labelplan._api.command import command, given, with_options_of
from labelplan._core.errors import InputError
from labelplan._core.prices import Prices
from labelplan._options.option import AMOUNT, Option
from labelplan._options.options import OPTIONS

if TYPE_CHECKING:
    from labelplan._api.results import (
        Agreement,
        Autolabel,
        Batch,
        Conversion,
        Merge,
        Plan,
        Replay,
        Status,
    )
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

_FOR_ONE_RUN = ("pool", "out", "cancel", "redo", "dry_run", "trust")
_NOT_FOR_START = (*_FOR_ONE_RUN, *(name for name in OPTIONS if name.startswith("simulate")))


@command("budget", "target", "label_price", "adjudication_price", "source", "llm", "pool", "out")
def plan(
    pilot: "PilotInput",
    *,
    budget: Number | None = None,
    target: Number | None = None,
    label_price: Number | None = None,
    adjudication_price: Number | None = None,
    pool: "int | PilotInput | None" = None,
    out: Place | None = None,
    source: SourcePrices | None = None,
    llm: SourcePrices | None = None,
    goal: str | None = None,
    from_scratch: bool | None = None,
    overlap: Number | None = None,
    test_precision: Number | None = None,
    item_price: Number | None = None,
    setup_cost: Number | None = None,
    hourly_rate: Number | None = None,
    currency: str | None = None,
    prices: Prices | None = None,
    features: str | None = None,
    learner: Any = None,
    learner_params: Mapping[str, Any] | None = None,
    anchor: Anchors | None = None,
    metric: "str | Metric | None" = None,
    min_precision: Number | None = None,
    pick: "str | Pick | None" = None,
    compare_features: Names | None = None,
    compare_learners: str | Sequence[Any] | None = None,
    kind: "str | Kind | None" = None,
    order: Names | None = None,
    tolerance: float | None = None,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    text: str | None = None,
    gold: str | None = None,
    task: str | None = None,
    annotators: Names | None = None,
    adjudicator: str | None = None,
    votes: str | None = None,
    counts: Names | None = None,
    transpose: bool | None = None,
    missing: Names | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    strategies: "str | Sequence[str | Strategy] | None" = None,
    trials: int | None = None,
    test_share: Number | None = None,
    adjudicator_accuracy: Number | None = None,
    keep_order: bool | None = None,
    top_tasks: int | None = None,
    max_items: int | None = None,
    simulate: Number | None = None,
    simulate_like: "PilotInput | None" = None,
    simulate_shared: Number | None = None,
    simulate_hard: Number | None = None,
    simulate_bias: Number | None = None,
    simulate_opposed: bool | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    trust: bool | None = None,
) -> "Plan":
    """Say what to buy, what it will score, and how sure that is.

    Give a `budget` to spend, a `target` score to reach at the least cost, or both. The strategies
    are replayed inside the pilot, and their learning curves are forecast beyond it.

    Examples
    --------
    >>> plan = labelplan.plan("pilot.csv", budget=500, label_price=0.08)
    >>> best = plan.strategies[plan.recommended]
    >>> expected = best.low, best.score, best.high
    """
    options = given(locals())
    from labelplan._api import experiments

    return experiments.plan(pilot, options)


@command("strategies", "label_price", "adjudication_price", "out")
def replay(
    pilot: "PilotInput",
    *,
    strategies: "str | Sequence[str | Strategy] | None" = None,
    label_price: Number | None = None,
    adjudication_price: Number | None = None,
    out: Place | None = None,
    source: SourcePrices | None = None,
    llm: SourcePrices | None = None,
    item_price: Number | None = None,
    setup_cost: Number | None = None,
    hourly_rate: Number | None = None,
    currency: str | None = None,
    prices: Prices | None = None,
    features: str | None = None,
    learner: Any = None,
    learner_params: Mapping[str, Any] | None = None,
    metric: "str | Metric | None" = None,
    min_precision: Number | None = None,
    pick: "str | Pick | None" = None,
    kind: "str | Kind | None" = None,
    order: Names | None = None,
    tolerance: float | None = None,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    text: str | None = None,
    gold: str | None = None,
    task: str | None = None,
    annotators: Names | None = None,
    adjudicator: str | None = None,
    votes: str | None = None,
    counts: Names | None = None,
    transpose: bool | None = None,
    missing: Names | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    step: Number | None = None,
    budgets: str | Sequence[Number] | None = None,
    trials: int | None = None,
    test_share: Number | None = None,
    test_labels: str | None = None,
    adjudicator_accuracy: Number | None = None,
    keep_order: bool | None = None,
    top_tasks: int | None = None,
    max_items: int | None = None,
    example_task: str | None = None,
    simulate: Number | None = None,
    simulate_like: "PilotInput | None" = None,
    simulate_shared: Number | None = None,
    simulate_hard: Number | None = None,
    simulate_bias: Number | None = None,
    simulate_opposed: bool | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    trust: bool | None = None,
) -> "Replay":
    """Measure each strategy's score against money, inside the pilot.

    Nothing is forecast: every score comes from a model trained on labels that are at hand.

    Examples
    --------
    >>> replay = labelplan.replay("pilot.csv", strategies=["single", "adjudicate"])
    >>> lead_of_single = replay.comparisons["adjudicate"].gap_at_full_budget
    """
    options = given(locals())
    from labelplan._api import experiments

    return experiments.replay(pilot, options)


@command("out")
def agreement(
    pilot: "PilotInput",
    *,
    out: Place | None = None,
    source: SourcePrices | None = None,
    llm: SourcePrices | None = None,
    alpha_width: float | None = None,
    kind: "str | Kind | None" = None,
    order: Names | None = None,
    tolerance: float | None = None,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    text: str | None = None,
    gold: str | None = None,
    task: str | None = None,
    annotators: Names | None = None,
    adjudicator: str | None = None,
    votes: str | None = None,
    counts: Names | None = None,
    transpose: bool | None = None,
    missing: Names | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    seed: int | None = None,
    trust: bool | None = None,
) -> "Agreement":
    """Say whether labelling is good enough to scale up.

    The result also shows which classes and annotators the disagreement comes from.

    Examples
    --------
    >>> agreement = labelplan.agreement("pilot.csv", label="label")
    >>> alpha = agreement.krippendorff_alpha
    """
    options = given(locals())
    from labelplan._api import labels

    return labels.agreement(pilot, options)


@command(
    Option("budget", "AMOUNT", "All the money that is left.", AMOUNT),
    Option("out", "DIR", "Write batch.csv and the report here.", required_flag=True),
    "pool",
    "assign",
    "strategy",
    "to",
)
def next(
    pilot: "PilotInput",
    *,
    budget: Number | None = None,
    out: Place | None = None,
    source: SourcePrices | None = None,
    llm: SourcePrices | None = None,
    goal: str | None = None,
    target: Number | None = None,
    test_precision: Number | None = None,
    round_budget: Number | None = None,
    pool: "int | PilotInput | None" = None,
    assign: Names | None = None,
    strategy: "str | Strategy | None" = None,
    to: str | None = None,
    cancel: bool | None = None,
    redo: Names | None = None,
    from_scratch: bool | None = None,
    overlap: Number | None = None,
    label_price: Number | None = None,
    adjudication_price: Number | None = None,
    item_price: Number | None = None,
    setup_cost: Number | None = None,
    hourly_rate: Number | None = None,
    currency: str | None = None,
    prices: Prices | None = None,
    features: str | None = None,
    learner: Any = None,
    learner_params: Mapping[str, Any] | None = None,
    anchor: Anchors | None = None,
    metric: "str | Metric | None" = None,
    min_precision: Number | None = None,
    pick: "str | Pick | None" = None,
    kind: "str | Kind | None" = None,
    order: Names | None = None,
    tolerance: float | None = None,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    text: str | None = None,
    gold: str | None = None,
    task: str | None = None,
    annotators: Names | None = None,
    adjudicator: str | None = None,
    votes: str | None = None,
    counts: Names | None = None,
    transpose: bool | None = None,
    missing: Names | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    strategies: "str | Sequence[str | Strategy] | None" = None,
    trials: int | None = None,
    test_share: Number | None = None,
    adjudicator_accuracy: Number | None = None,
    keep_order: bool | None = None,
    top_tasks: int | None = None,
    max_items: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    trust: bool | None = None,
) -> "Batch":
    """Spend a budget: say which items go to whom next.

    The result's `table` has a row for each label to buy. Once batch.csv is filled in, list it
    after the pilot in any command. Given a project, it deals the next round into that.

    Examples
    --------
    >>> batch = labelplan.next("pilot.csv", budget=20, pool="pool.csv", assign=["a", "b", "c"])
    >>> rows = batch.table
    """
    options = given(locals())
    from labelplan._api import experiments

    return experiments.next(pilot, options)


@command(
    Option("out", "FILE", "Write the labels to this .jsonl or .csv file.", required_flag=True),
    "method",
    Option("strategy", "NAME", "Resolve the labels as this strategy does, and not by a method."),
    Option("pool", "FILE", "More items to label, with any model's answers.", is_input=True),
)
def merge(
    pilot: "PilotInput",
    *,
    out: Place | None = None,
    source: SourcePrices | None = None,
    llm: SourcePrices | None = None,
    goal: str | None = None,
    pool: "PilotInput | None" = None,
    features: str | None = None,
    learner: Any = None,
    learner_params: Mapping[str, Any] | None = None,
    metric: "str | Metric | None" = None,
    method: str | None = None,
    strategy: "str | Strategy | None" = None,
    kind: "str | Kind | None" = None,
    order: Names | None = None,
    tolerance: float | None = None,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    text: str | None = None,
    gold: str | None = None,
    task: str | None = None,
    annotators: Names | None = None,
    adjudicator: str | None = None,
    votes: str | None = None,
    counts: Names | None = None,
    transpose: bool | None = None,
    missing: Names | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    seed: int | None = None,
    trust: bool | None = None,
) -> "Merge":
    """Choose one label to train on for each item.

    The labels are in the result's `table`.

    Examples
    --------
    >>> labels = labelplan.merge("pilot.csv", out="train.jsonl").table
    """
    options = given(locals())
    from labelplan._api import labels

    return labels.merge(pilot, options)


@command(Option("out", "DIR", "Write items.csv and labels.csv here.", required_flag=True))
def convert(
    pilot: "PilotInput",
    *,
    out: Place | None = None,
    kind: "str | Kind | None" = None,
    order: Names | None = None,
    tolerance: float | None = None,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    text: str | None = None,
    gold: str | None = None,
    task: str | None = None,
    annotators: Names | None = None,
    adjudicator: str | None = None,
    votes: str | None = None,
    counts: Names | None = None,
    transpose: bool | None = None,
    missing: Names | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    trust: bool | None = None,
) -> "Conversion":
    """Count what was read, and write it as items.csv and labels.csv.

    Examples
    --------
    >>> labels_read = labelplan.convert("pilot.csv", out="converted").labels
    """
    options = given(locals())
    from labelplan._api import labels

    return labels.convert(pilot, options)


@command(
    "model",
    "base_url",
    "classes",
    "guidelines",
    Option("out", "FILE", "Write the labels to this CSV file."),
    "dry_run",
)
def autolabel(
    items: "PilotInput",
    *,
    model: str | None = None,
    base_url: str | None = None,
    classes: Names | None = None,
    kind: "str | Kind | None" = None,
    guidelines: Place | None = None,
    out: Place | None = None,
    dry_run: bool | None = None,
    input_price: Number | None = None,
    output_price: Number | None = None,
    max_cost: Number | None = None,
    currency: str | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    retries: int | None = None,
    timeout: float | None = None,
    item: str | None = None,
    text: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    trust: bool | None = None,
) -> "Autolabel":
    """Ask a language model to label texts.

    The texts go only to `base_url`. A key, if the server needs one, is read from the environment
    variable LABELPLAN_API_KEY. OPENAI_API_KEY is sent to OpenAI alone. Answers are saved as they
    arrive, so a second call pays only for what the first did not finish. The labels are in the
    result's `table`.

    Examples
    --------
    >>> server = {"model": "local", "base_url": "http://localhost:8080/v1"}
    >>> labels = labelplan.autolabel("pool.csv", classes=["spam", "ham"], **server).table
    """
    options = given(locals())
    from labelplan._api.labels import autolabel

    return autolabel(items, options)


@command(
    Option("items", "FILE", "The texts to label.", is_input=True, required_flag=True),
    Option("budget", "AMOUNT", "All the money.", AMOUNT, required_flag=True),
    "classes",
    "assign",
    "label_price",
    "guidelines",
    Option("pilot", "FILE", "Labels that you have already, if any.", is_input=True),
)
@with_options_of(
    "plan", "next", "autolabel", but=("pool", "out", "cancel", "redo", "dry_run", "trust")
)
def start(
    folder: Place,
    *,
    items: "PilotInput",
    budget: Number,
    pilot: "PilotInput | None" = None,
    **options: Any,
) -> "Status":
    """Begin a project from texts and a budget.

    The folder gets labelplan.toml, which keeps the options, and a copy of the items. With no
    `pilot` it also gets round 1. Any command then takes the folder as its pilot.

    Examples
    --------
    >>> team = {"classes": ["spam", "ham"], "assign": ["ana", "ben"], "label_price": 0.08}
    >>> owed = labelplan.start("mail", items="pool.csv", budget=500, **team).outstanding
    """
    from labelplan._api.results import Start
    from labelplan._project import start as starting

    named = {"items": items, "budget": budget, "pilot": pilot}
    found, reading = starting.start(folder, given(named | options))
    return Start(**vars(found), reading=reading)


@command(Option("pilot", "DIR", "The project's folder.", is_input=True), "out")
def status(
    pilot: Place,
    *,
    out: Place | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    trust: bool | None = None,
) -> "Status":
    """Say where a project stands, and what to do next.

    Examples
    --------
    >>> status = labelplan.status("mail")
    >>> money_left, command = status.left, status.next_step
    """
    # A project never gets here: `Command.run` hands it to `projects.run`.
    raise InputError(
        "status takes a project: a folder with a labelplan.toml. Check the path, or make one with "
        "`labelplan start DIR --items FILE --budget B --classes A,B`."
    )


@command("budget", "target", "label_price", "adjudication_price", "pool", "out")
def demo(
    *,
    budget: Number | None = None,
    target: Number | None = None,
    label_price: Number | None = None,
    adjudication_price: Number | None = None,
    pool: "int | PilotInput | None" = None,
    out: Place | None = None,
    source: SourcePrices | None = None,
    llm: SourcePrices | None = None,
    goal: str | None = None,
    from_scratch: bool | None = None,
    overlap: Number | None = None,
    test_precision: Number | None = None,
    item_price: Number | None = None,
    setup_cost: Number | None = None,
    hourly_rate: Number | None = None,
    currency: str | None = None,
    prices: Prices | None = None,
    features: str | None = None,
    learner: Any = None,
    learner_params: Mapping[str, Any] | None = None,
    anchor: Anchors | None = None,
    metric: "str | Metric | None" = None,
    min_precision: Number | None = None,
    pick: "str | Pick | None" = None,
    compare_features: Names | None = None,
    compare_learners: str | Sequence[Any] | None = None,
    kind: "str | Kind | None" = None,
    order: Names | None = None,
    tolerance: float | None = None,
    item: str | None = None,
    annotator: str | None = None,
    label: str | None = None,
    text: str | None = None,
    gold: str | None = None,
    task: str | None = None,
    annotators: Names | None = None,
    adjudicator: str | None = None,
    votes: str | None = None,
    counts: Names | None = None,
    transpose: bool | None = None,
    missing: Names | None = None,
    rename: NewNames | None = None,
    exclude: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    strategies: "str | Sequence[str | Strategy] | None" = None,
    trials: int | None = None,
    test_share: Number | None = None,
    adjudicator_accuracy: Number | None = None,
    keep_order: bool | None = None,
    top_tasks: int | None = None,
    max_items: int | None = None,
    simulate: Number | None = None,
    simulate_like: "PilotInput | None" = None,
    simulate_shared: Number | None = None,
    simulate_hard: Number | None = None,
    simulate_bias: Number | None = None,
    simulate_opposed: bool | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "Plan":
    """Make a plan from a built-in synthetic pilot.

    It takes the options of `plan`. The folder `out` also gets the pilot, to show the format.

    Examples
    --------
    >>> plan = labelplan.demo(budget=300)
    """
    options = given(locals())
    from labelplan._api import experiments

    return experiments.demo(options)
