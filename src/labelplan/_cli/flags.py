"""Every flag, in the groups that commands share. A flag is its function's keyword option."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import typer


@dataclass(frozen=True)
class Flag:
    name: str
    kind: Callable[[str], Any]  # a type that Typer knows, or a parser
    value: str  # what help calls its value
    help: str
    required: bool = False


def _parser(parse: Callable[[str], Any], example: str) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return parse(text)
        except (ValueError, TypeError, ZeroDivisionError):
            raise typer.BadParameter(f"{text!r} is not of the form {example}.") from None

    return checked


def _unit_price(text: str) -> float:
    expenses, _, count = text.partition("/")
    return float(expenses) / float(count or 1)


_price = _parser(_unit_price, "0.08, or 4000/50000 for expenses over a count")
_amounts = _parser(lambda text: [float(part) for part in text.split(",")], "10,20,50")
_params = _parser(lambda text: {**json.loads(text)}, """'{"C": 10}'""")
_pool = _parser(lambda text: int(text) if text.lstrip("-").isdecimal() else text, "5000 or FILE")

SEED = Flag("seed", int, "N", "Fixes every random draw. Default: 0.")
BUDGET = Flag("budget", float, "AMOUNT", "The money still to spend.")
REPORT = Flag("out", str, "DIR", "Write report.html, result.json, curves and figures here.")

READING = (
    Flag("item", str, "COLUMN", "The items' ids. Columns are guessed where obvious."),
    Flag("annotator", str, "COLUMN", "Who gave each label."),
    Flag("label", str, "COLUMN", "The labels, or the question in a tool's export."),
    Flag("text", str, "COLUMN", "The items' text."),
    Flag("gold", str, "COLUMN", "Adjudicated or expert answers."),
    Flag("task", str, "COLUMN", "Groups of items with their own classes and model."),
    Flag("annotators", str, "A,B,C", "The columns of a table with one for each annotator."),
    Flag("adjudicator", str, "NAME", "The annotator whose answers are gold."),
    Flag("votes", str, "COLUMN", "A list of votes for each item."),
    Flag("counts", str, "A,B,C", "The columns that count the votes for each class."),
    Flag("transpose", bool, "", "Annotators are in rows, and items in columns."),
    Flag("missing", str, "A,B", "Codes that mean no answer."),
    Flag("format", str, "NAME", "The format, if it is not recognised."),
    Flag("encoding", str, "NAME", "For text other than UTF-8, UTF-16 or Windows-1252."),
)
PRICES = (
    Flag("label_price", _price, "PRICE", "One label, or EXPENSES/COUNT. Default: 0.0833."),
    Flag("adjudication_price", _price, "PRICE", "Settling one disagreement. Default: 0.10."),
    Flag("item_price", _price, "PRICE", "Collecting one new item. Default: 0."),
    Flag("setup_cost", float, "AMOUNT", "Paid once, whatever the strategy. Default: 0."),
    Flag("hourly_rate", float, "RATE", "Price a label by the export's median time."),
)
EXPERIMENT = (
    Flag(
        "strategies",
        str,
        "A,B",
        "From single, adjudicate, discard, tiebreak, vote-K and selective. "
        "Default: the first three, and others that the pilot's labels support.",
    ),
    Flag(
        "features",
        str,
        "NAME",
        "auto (default), tfidf, chars, window, wsd, embeddings[:MODEL], numbers, vectors or raw.",
    ),
    Flag("learner", str, "PATH", "svm (default), or a dotted path to a scikit-learn classifier."),
    Flag("learner_params", _params, "JSON", """The learner's parameters, as '{"C": 10}'."""),
    Flag("metric", str, "NAME", "accuracy (default) or macro-f1."),
    Flag("trials", int, "N", "Random splits. Default: 10 in replay, up to 40 in plan."),
    Flag(
        "test_share", float, "SHARE", "Tested on in a trial. Default: 0.1 in replay, 0.2 in plan."
    ),
    Flag("adjudicator_accuracy", float, "SHARE", "Disputes settled rightly. Default: 1."),
    Flag("keep_order", bool, "", "Take an item's labels in the file's order, not at random."),
    Flag("top_tasks", int, "N", "Use only the N largest tasks."),
    Flag("max_items", int, "N", "Use at most N random items of each task."),
    SEED,
    Flag("jobs", int, "N", "Trials at once. Default: all cores."),
    Flag("scheduler", str, "ADDRESS", "Run the trials on this Dask cluster."),
)
SIMULATION = (
    Flag("simulate", float, "ACCURACY", "Replace the labels with simulated ones, made from gold."),
    Flag("simulate_like", str, "PILOT", "Copy the confusions of this pilot's annotators."),
    Flag("simulate_shared", float, "SHARE", "How often a second label repeats the first."),
    Flag("simulate_hard", float, "SHARE", "Items by a class boundary, on which annotators guess."),
    Flag("simulate_bias", float, "SHARE", "How far those guesses lean to the commoner class."),
    Flag("simulate_opposed", bool, "", "Every second annotator leans the other way."),
)
SPENDING = (
    Flag("pool", _pool, "N|FILE", "The unlabelled items on offer. Default: no limit."),
    Flag("from_scratch", bool, "", "Do not count the pilot's labels toward the final model."),
    Flag("overlap", float, "SHARE", "Label this share of new items twice, to watch agreement."),
)
PLAN = (
    BUDGET,
    Flag("target", float, "SCORE", "A score to reach, such as 0.85, at the least cost."),
    *SPENDING,
    Flag("test_precision", float, "SHARE", "Set aside a test set that scores to within this."),
    Flag("compare_features", str, "A,B", "Check the answer with these features too."),
    Flag("compare_learners", str, "A,B", "Check the answer with these learners too."),
    REPORT,
)
REPLAY = (
    Flag("step", float, "AMOUNT", "Replay at every multiple of this, for each task."),
    Flag("budgets", _amounts, "A,B", "Replay at just these amounts, for each task."),
    Flag(
        "test_labels", str, "NAME", "Score against gold (default), adjudicate, discard or single."
    ),
    Flag("example_task", str, "NAME", "The task that gets charts of its own."),
    REPORT,
)
AGREEMENT = (
    Flag("alpha_width", float, "WIDTH", "The width wanted of alpha's interval. Default: 0.1."),
    SEED,
    Flag("out", str, "DIR", "Write report.html and result.json here."),
)
NEXT = (
    Flag("budget", float, "AMOUNT", "The money for this batch and its follow-up.", required=True),
    Flag("out", str, "DIR", "Write batch.csv here.", required=True),
    Flag("strategy", str, "NAME", "Default: the one that plan recommends."),
    Flag("assign", str, "A,B,C", "Who gets the work."),
    Flag("to", str, "TOOL", "Also write files for label-studio, prodigy or argilla."),
    *SPENDING,
)
MERGE = (
    Flag("out", str, "FILE", "Write the labels to this CSV file.", required=True),
    Flag("method", str, "NAME", "auto (default), majority or dawid-skene."),
    SEED,
)
CONVERT = (Flag("out", str, "DIR", "Write items.csv and labels.csv here.", required=True),)
