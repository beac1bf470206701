"""The public functions' signatures and help. The command line is built from them.

Each imports its work only when called, so that `--help` loads no numerical library.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from labelplan._api import keywords
from labelplan._api.command import command, given
from labelplan._api.keywords import Number, Place
from labelplan._core.errors import InputError
from labelplan._options.option import AMOUNT, COUNT_OR_FILE, Option
from labelplan._options.options import OPTIONS

if TYPE_CHECKING:
    from labelplan._api.results import (
        Agreement,
        Autolabel,
        Batch,
        Conversion,
        Estimates,
        Evaluation,
        Label,
        Merge,
        Plan,
        Replay,
        Status,
        Sync,
    )
    from labelplan._readers import PilotInput


@command(
    *("budget", "target", "goal", "pool", "label_price", "adjudication_price"),
    *("source", "llm", "out"),
    examples=[
        "pilot.csv --budget 500 --label-price 0.08",
        "pilot.csv --goal labels --pool pool.csv --budget 500",
        "pilot.csv --goal estimate --pool pool.csv --margin 0.03",
    ],
    decides=True,
)
def plan(pilot: "PilotInput", **options: Unpack[keywords.ForPlan]) -> "Plan":
    """Say what to buy, what it will score, and how sure that is.

    Give a `budget` to spend, a `target` score to reach at the least cost, or both. The strategies
    are replayed inside the pilot, and their learning curves are forecast beyond it.

    Examples
    --------
    >>> plan = labelplan.plan("pilot.csv", budget=500, label_price=0.08)
    >>> best = plan.strategies[plan.recommended]
    >>> expected = best.low, best.score, best.high
    """
    from labelplan._api import experiments

    return experiments.plan(pilot, given(options, pilot=pilot))


@command(
    "strategies",
    "label_price",
    "adjudication_price",
    "out",
    examples=["pilot.csv --strategies single,adjudicate --out replay"],
)
def replay(pilot: "PilotInput", **options: Unpack[keywords.ForReplay]) -> "Replay":
    """Measure each strategy's score against money, inside the pilot.

    Nothing is forecast: every score comes from a model trained on labels that are at hand.

    Examples
    --------
    >>> replay = labelplan.replay("pilot.csv", strategies=["single", "adjudicate"])
    >>> lead_of_single = replay.comparisons["adjudicate"].gap_at_full_budget
    """
    from labelplan._api import experiments

    return experiments.replay(pilot, given(options, pilot=pilot))


@command(
    "item", "annotator", "label", "gold", "kind", "out", examples=["pilot.csv --out agreement"]
)
def agreement(pilot: "PilotInput", **options: Unpack[keywords.ForAgreement]) -> "Agreement":
    """Say whether labelling is good enough to scale up.

    The result also shows which classes and annotators the disagreement comes from.

    Examples
    --------
    >>> agreement = labelplan.agreement("pilot.csv", label="label")
    >>> alpha = agreement.krippendorff_alpha
    """
    from labelplan._api import labels

    return labels.agreement(pilot, given(options, pilot=pilot))


@command(
    Option("budget", "AMOUNT", "All the money that is left.", AMOUNT),
    Option("out", "DIR", "Write batch.csv and the report here.", required_flag=True),
    "pool",
    "assign",
    "strategy",
    "to",
    examples=["pilot.csv --budget 20 --pool pool.csv --out batch"],
)
def next(pilot: "PilotInput", **options: Unpack[keywords.ForNext]) -> "Batch":
    """Spend a budget: say which items go to whom next.

    The result's `table` has a row for each label to buy. Once batch.csv is filled in, list it
    after the pilot in any command. Given a project, it deals the next round into that.

    Examples
    --------
    >>> batch = labelplan.next("pilot.csv", budget=20, pool="pool.csv", assign=["a", "b", "c"])
    >>> rows = batch.table
    """
    from labelplan._api import experiments

    return experiments.next(pilot, given(options, pilot=pilot))


@command(
    Option(
        "out", "FILE", "Write the labels to this .jsonl, .parquet or .csv file.", required_flag=True
    ),
    "method",
    Option("strategy", "NAME", "Resolve the labels as this strategy does, and not by a method."),
    Option("pool", "FILE", "More items to label, with any model's answers.", is_input=True),
    examples=["pilot.csv --out train.jsonl"],
)
def merge(pilot: "PilotInput", **options: Unpack[keywords.ForMerge]) -> "Merge":
    """Choose one label to train on for each item.

    The labels are in the result's `table`.

    Examples
    --------
    >>> labels = labelplan.merge("pilot.csv", out="train.jsonl").table
    """
    from labelplan._api import labels

    return labels.merge(pilot, given(options, pilot=pilot))


_THE_REST = Option(
    "pool", "N|FILE", "The other items, with any models' answers.", COUNT_OR_FILE, is_input=True
)


@command(_THE_REST, "by", "group", "level", "out", examples=["pilot.csv --pool pool.csv"])
def estimate(pilot: "PilotInput", **options: Unpack[keywords.ForEstimate]) -> "Estimates":
    """Say how common each class is, with an interval.

    The shares are among the pilot's and the pool's items together. Only labels on items that were
    drawn with a known chance are used, and models' answers only narrow the intervals.

    Examples
    --------
    >>> found = labelplan.estimate("pilot.csv", pool="pool.csv")
    >>> intervals = {name: (own.low, own.high) for name, own in found.shares.items()}
    """
    from labelplan._api import estimates

    return estimates.estimate(pilot, given(options, pilot=pilot))


@command(
    "predictions",
    _THE_REST,
    "by",
    "level",
    "out",
    examples=["pilot.csv --predictions predictions.csv"],
)
def evaluate(pilot: "PilotInput", **options: Unpack[keywords.ForEvaluate]) -> "Evaluation":
    """Say how good each model or judge is, by gold or people's labels.

    In a project with a test set, it scores the learner too, on that set.

    Examples
    --------
    >>> found = labelplan.evaluate("pilot.csv", predictions="predictions.csv")
    >>> accuracy = found.models["predictions"].accuracy.value
    """
    from labelplan._api import estimates

    return estimates.evaluate(pilot, given(options, pilot=pilot))


@command(
    Option("out", "DIR", "Write items.csv and labels.csv here.", required_flag=True),
    "item",
    "annotator",
    "label",
    "text",
    examples=["pilot.csv --out converted"],
)
def convert(pilot: "PilotInput", **options: Unpack[keywords.ForConvert]) -> "Conversion":
    """Count what was read, and write it as items.csv and labels.csv.

    Examples
    --------
    >>> labels_read = labelplan.convert("pilot.csv", out="converted").labels
    """
    from labelplan._api import labels

    return labels.convert(pilot, given(options, pilot=pilot))


@command(
    "model",
    "base_url",
    "classes",
    "guidelines",
    Option("out", "FILE", "Write the labels to this .csv, .jsonl or .parquet file."),
    "dry_run",
    examples=[
        "pool.csv --classes spam,ham --model local --base-url http://localhost:8080/v1 --out "
        "model.csv"
    ],
)
def autolabel(items: "PilotInput", **options: Unpack[keywords.ForAutolabel]) -> "Autolabel":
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
    from labelplan._api.labels import autolabel

    return autolabel(items, given(options, items=items))


@command(
    Option("items", "FILE", "The texts to label.", is_input=True, required_flag=True),
    Option("budget", "AMOUNT", "All the money.", AMOUNT, required_flag=True),
    "classes",
    "assign",
    "label_price",
    "guidelines",
    Option("pilot", "FILE", "Labels that you have already, if any.", is_input=True),
    examples=["mail --items pool.csv --budget 500 --classes spam,ham --assign ana,ben"],
)
def start(
    folder: Place,
    *,
    items: "PilotInput",
    budget: Number,
    **options: Unpack[keywords.ForStart],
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

    found, reading = starting.start(folder, given(options, items=items, budget=budget))
    return Start(**vars(found), reading=reading)


@command(
    Option("pilot", "DIR", "The project's folder.", is_input=True),
    "out",
    examples=["mail"],
    decides=True,
)
def status(pilot: Place, **options: Unpack[keywords.ForStatus]) -> "Status":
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


_PROJECT = Option("folder", "DIR", "The project's folder.")
_TRUST = replace(OPTIONS["trust"], project_only=False)  # these two open the project themselves


@command(_PROJECT, "watch", "tool_url", _TRUST, examples=["mail --watch"])
def sync(folder: Place, **options: Unpack[keywords.ForSync]) -> "Sync":
    """Send a project's open rows to Label Studio, and bring back the answers.

    The token is read from the environment variable LABELPLAN_TOOL_TOKEN. It is safe to stop at any
    moment and to run again. The result is the project's status, with each person's address.

    Examples
    --------
    >>> addresses = labelplan.sync("mail").links
    >>> money_left = labelplan.sync("mail", watch=True).left
    """
    from labelplan._api import live

    return live.sync(folder, given(options))


@command(_PROJECT, "as_", "port", "no_browser", _TRUST, examples=["mail --as ana"])
def label(folder: Place, **options: Unpack[keywords.ForLabel]) -> "Label":
    """Label a person's rows of a project, in a browser.

    It serves the page to this machine alone until it is interrupted, and then returns the
    project's status. Each answer is saved as it is given.

    Examples
    --------
    >>> still_owed = labelplan.label("mail", as_="annotator-a").outstanding
    """
    from labelplan._api import live

    return live.label(folder, given(options))


@command(
    "budget",
    "target",
    "label_price",
    "adjudication_price",
    "pool",
    "out",
    examples=["--out demo"],
    decides=True,
)
def demo(**options: Unpack[keywords.ForDemo]) -> "Plan":
    """Make a plan from a built-in synthetic pilot.

    It takes the options of `plan`. The folder `out` also gets the pilot, to show the format.

    Examples
    --------
    >>> plan = labelplan.demo(budget=300)
    """
    from labelplan._api import experiments

    return experiments.demo(given(options))
