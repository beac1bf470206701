"""Every option, declared once for Python's help and the command line's, which are its reference.

A command takes the options that `_api/keywords.py` names for it.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from labelplan._options import anchors
from labelplan._options.option import (
    AMOUNT,
    AMOUNTS,
    COUNT_OR_FILE,
    CURRENCY,
    INTEGER,
    JSON_OBJECT,
    NUMBER,
    PRICE,
    SHARE,
    TEXT,
    Option,
)

_ARGUMENTS = (
    Option(
        "pilot",
        "PILOT...",
        "A project, or the labels so far: files, folders or, in Python, DataFrames.",
        is_input=True,
    ),
    Option(
        "items", "ITEMS", "The texts to label: a file, a DataFrame or a project.", is_input=True
    ),
    Option("folder", "DIR", "The new project's folder."),
)
_SPENDING = (
    Option("budget", "AMOUNT", "The money still to spend, such as 500, 1,000 or €400.", AMOUNT),
    Option("target", "SCORE", "A score to reach, such as 0.85 or 85%, at the least cost.", SHARE),
    Option(
        "pool",
        "N|FILE",
        "The unlabelled items on offer, or their number. Default: no limit.",
        COUNT_OR_FILE,
        is_input=True,
    ),
    Option(
        "goal",
        "NAME",
        "What the money is for: a trained `model` (default), `labels` for the whole pool, or an "
        "`estimate` of each class's share.",
    ),
    Option("from_scratch", "", "Do not count the pilot's labels toward the final model."),
    Option("overlap", "SHARE", "Label this share of new items twice, to watch agreement.", SHARE),
    Option("test_precision", "SHARE", "Set aside a test set that scores to within this.", SHARE),
)
_PRICES = (
    Option(
        "label_price",
        "PRICE",
        "The price of one label, as 0.08, or as 400/5000 for 400 spent on 5,000. Default: 0.0833.",
        PRICE,
    ),
    Option(
        "adjudication_price",
        "PRICE",
        "The price of settling a dispute. Default: 0.10, or that of 1.2 labels if a label costs "
        "under 0.02 or over 0.10.",
        PRICE,
    ),
    Option(
        "source",
        "NAME=PRICE",
        "People at a price of their own: an annotator, a glob, or a group such as `crowd` for "
        "`crowd:w1` and `crowd:w2`.",
        PRICE,
        keys=TEXT,
    ),
    Option(
        "llm",
        "NAME=PRICE",
        "A language model, or any automatic labeller, and the price of its label, which may be 0.",
        PRICE,
        keys=TEXT,
    ),
    Option("price_per", "item|word", "What one of people's prices buys. Default: item."),
    Option("item_price", "PRICE", "The price of collecting one new item. Default: 0.", PRICE),
    Option("setup_cost", "AMOUNT", "Paid once, whatever the strategy. Default: 0.", AMOUNT),
    Option("hourly_rate", "RATE", "Price a label by the export's median time.", AMOUNT),
    Option("currency", "EUR", "Shown beside amounts. A symbol in an amount sets it.", CURRENCY),
    Option("prices", "Prices", "The prices as one `Prices` object.", python_only=True),
)
_HANDING_OUT = (
    Option("strategy", "NAME", "The strategy to buy. Default: the one that plan recommends."),
    Option("round_budget", "AMOUNT", "The most to spend now. Default: all that is due.", AMOUNT),
    Option("assign", "A,B,C", "The annotators who get the work.", many=True),
    Option(
        "to", "TOOL", "Write import files for `label-studio`, `doccano`, `prodigy` or `argilla`."
    ),
    Option(
        "cancel", "", "In a project, give up on the labels that are still out.", project_only=True
    ),
    Option(
        "redo",
        "CLASS",
        "In a project, deal this class's labels again, as after a split.",
        many=True,
        project_only=True,
    ),
)
_LIVE = (
    Option(
        "tool_url",
        "URL",
        "The Label Studio server to keep in step with. Its token is read from "
        "LABELPLAN_TOOL_TOKEN.",
    ),
    Option("watch", "", "Keep going, and deal each next round until the plan says stop."),
    Option("as_", "NAME", "The person who labels. Default: the project's only one."),
    Option(
        "port",
        "N",
        "The page's port, or 0 for any. Default: 8642 if that is free.",
        INTEGER,
        within=(0, 65_535),
    ),
    Option("no_browser", "", "Print the page's address, and do not open it."),
    Option(
        "announce", "CALLBACK", "Called with each line of news. Default: print.", python_only=True
    ),
)
_ASKING = (
    Option("classes", "A,B", "The classes that a label can be.", many=True),
    Option("guidelines", "FILE", "A text file that says how to label.", is_input=True),
    Option("model", "NAME", "The language model, as its server names it."),
    Option("base_url", "URL", "Its OpenAI-compatible address. There is no default."),
    Option("dry_run", "", "Show the prompt and the likely cost, and send nothing."),
    Option("input_price", "PRICE", "The price of a million tokens sent.", PRICE),
    Option("output_price", "PRICE", "The price of a million tokens received.", PRICE),
    Option("max_cost", "AMOUNT", "The most that these items may cost, over all runs.", AMOUNT),
    Option("max_tokens", "N", "The longest reply, with any thinking. Default: 2000.", INTEGER),
    Option("concurrency", "N", "Requests at once. Default: 4.", INTEGER),
    Option("retries", "N", "Further tries after a request fails. Default: 5.", INTEGER),
    Option("timeout", "SECONDS", "How long to wait for a reply. Default: 120.", NUMBER),
)
_KIND = (
    Option(
        "kind", "NAME", "What a label is: `classes` (default), `ordinal`, `multi-label` or `spans`."
    ),
    Option("order", "A,B,C", "The ratings from the lowest, where they are words.", many=True),
    Option("tolerance", "POINTS", "Ratings this close raise no dispute. Default: 1.", NUMBER),
)
_ESTIMATES = (
    Option(
        "margin",
        "SHARE",
        "Half the width of a share's interval, to reach at the least cost.",
        SHARE,
    ),
    Option("level", "SHARE", "The level of an estimate's intervals. Default: 0.9.", SHARE),
    Option("by", "COLUMN", "Also give figures for each of this column's values."),
    Option("predictions", "FILE", "Your own model's label for each item.", is_input=True),
)
_LABELS = (
    Option("method", "NAME", "How to merge: `auto` (default), `majority` or `dawid-skene`."),
    Option("alpha_width", "WIDTH", "The width wanted of alpha's interval. Default: 0.1.", NUMBER),
)
_MODEL = (
    Option(
        "features",
        "NAME",
        "What the learner sees: `auto` (default), `tfidf`, `chars`, `window`, `wsd`, "
        "`embeddings`, `embeddings:MODEL`, `frozen`, `frozen:MODEL`, `numbers`, `vectors` or "
        "`raw`. Join several with +, as in `tfidf+embeddings`.",
    ),
    Option(
        "learner",
        "NAME",
        "The model to train: `svm` (default), a pretrained encoder as `finetune` or "
        "`finetune:MODEL`, or a scikit-learn classifier or its dotted path.",
    ),
    Option("learner_params", "JSON", """The learner's parameters, as {"C": 10}.""", JSON_OBJECT),
    Option(
        "anchor",
        "ITEMS=SCORE",
        "A score that your own model reached when trained on that many items, to plan for that "
        "model. It may carry a 90% margin, as in 400=78%+-2%.",
        anchors.SCORE,
        keys=anchors.ITEMS,
    ),
    Option(
        "metric",
        "NAME",
        "The score: `accuracy` (default, unless a class is rare), `balanced-accuracy`, "
        "`macro-f1`, `f1:CLASS`, `average-precision:CLASS` or `recall:CLASS`. Ratings have "
        "`weighted-kappa` (their default) and `closeness` too, and multi-label tasks `micro-f1` "
        "(theirs). Spans have `span-f1`. For an estimate, `share:CLASS` names the class that "
        "matters most.",
    ),
    Option("min_precision", "SHARE", "The precision at which recall counts. Default: 0.5.", SHARE),
    Option(
        "pick",
        "NAME",
        "How new items are chosen: `random` (default), `uncertain` or `likely:CLASS`.",
    ),
    Option("compare_features", "A,B", "Check the answer with these features too.", many=True),
    Option("compare_learners", "A,B", "Check the answer with these learners too.", many=True),
)
_EXPERIMENT = (
    Option(
        "strategies",
        "A,B",
        "The strategies to compare, from `single`, `adjudicate`, `discard`, `tiebreak`, `vote-K` "
        "and `selective`, or with sources as in `vote-3@crowd` and `correct@llm:NAME+expert`. "
        "Ratings have `average-K` too, and spans `union`. "
        "Default: the first three, and others that the pilot's labels support.",
        many=True,
    ),
    Option("step", "AMOUNT", "Replay at every multiple of this, for each task.", AMOUNT),
    Option("budgets", "A,B", "Replay at just these amounts, for each task.", AMOUNTS),
    Option("trials", "N", "Random splits. Default: 10 in replay, up to 40 in plan.", INTEGER),
    Option(
        "test_share",
        "SHARE",
        "The share of items tested on in a trial. Default: 0.1 in replay, 0.2 in plan.",
        SHARE,
    ),
    Option(
        "test_labels",
        "NAME",
        "Score against `gold` (default), `adjudicate`, `discard` or `single`.",
    ),
    Option(
        "adjudicator_accuracy",
        "SHARE",
        "The share of disputes settled rightly. Default: as by one more annotator, but 1 in "
        "`replay` and where the pilot has an adjudicator.",
        SHARE,
    ),
    Option("keep_order", "", "Take an item's labels in the file's order, not at random."),
    Option("top_tasks", "N", "Use only the N largest tasks.", INTEGER),
    Option("max_items", "N", "Use at most N random items of each task.", INTEGER),
    Option("example_task", "NAME", "The task that gets charts of its own."),
)
_READING = (
    Option(
        "item",
        "A,B",
        "The column or columns of the items' ids. Columns are guessed where obvious.",
        many=True,
    ),
    Option("annotator", "COLUMN", "Who gave each label."),
    Option("label", "COLUMN", "The labels, or the question in a tool's export."),
    Option(
        "text",
        "A,B",
        "The column or columns of the items' texts. Default: all that hold prose.",
        many=True,
    ),
    Option("group", "COLUMN", "Items that stay on one side of every split, such as one author's."),
    Option("gold", "COLUMN", "Adjudicated or expert answers."),
    Option("task", "COLUMN", "Sets of items with their own classes and model."),
    Option("annotators", "A,B,C", "The columns of a table with one for each annotator.", many=True),
    Option("adjudicator", "NAME", "The annotator whose answers are gold."),
    Option("votes", "COLUMN", "A list of votes for each item."),
    Option("counts", "A,B,C", "The columns of votes or ticks for each class.", many=True),
    Option("transpose", "", "Annotators are in rows, and items in columns."),
    Option("missing", "A,B", "Codes that mean no answer.", many=True),
    Option("format", "NAME", "The format, such as `table`, if it is not recognised."),
    Option("encoding", "NAME", "For text other than UTF-8, UTF-16 or Windows-1252."),
)
_CHANGES = (
    Option("rename", "OLD=NEW", "Read one class as another, which can merge two.", keys=TEXT),
    Option(
        "exclude",
        "A,B",
        "Leave these annotators' labels out, and deal them nothing. They are still paid.",
        many=True,
    ),
)
_SIMULATION = (
    Option("simulate", "ACCURACY", "Replace the labels with ones simulated from gold.", SHARE),
    Option(
        "simulate_like", "PILOT", "Copy the confusions of this pilot's annotators.", is_input=True
    ),
    Option("simulate_shared", "SHARE", "How often a second label repeats the first.", SHARE),
    Option("simulate_hard", "SHARE", "Items by a class boundary, where annotators guess.", SHARE),
    Option("simulate_bias", "SHARE", "How far those guesses lean to the commoner class.", SHARE),
    Option("simulate_opposed", "", "Every second annotator leans the other way."),
)
_RUNNING = (
    Option("out", "DIR", "Write the report, result.json and any curves and figures here."),
    Option(
        "trust",
        "",
        "Accept a project's settings that load code, name a server or reach outside its folder.",
        project_only=True,
    ),
    Option("seed", "N", "Fixes every random draw. Default: 0.", INTEGER),
    Option("jobs", "N", "Trials at once. Default: all cores.", INTEGER),
    Option("scheduler", "ADDRESS", "Run the trials on this Dask cluster."),
    Option(
        "progress", "CALLBACK", "Called with the steps done, and their total.", python_only=True
    ),
)

TOPICS: Mapping[str, Sequence[Option]] = {
    "Spending": _SPENDING,
    "Prices": _PRICES,
    "Handing out work": _HANDING_OUT,
    "Labelling live": _LIVE,
    "Asking a language model": _ASKING,
    "Kinds of label": _KIND,
    "Agreement and merging": _LABELS,
    "Estimates and evaluation": _ESTIMATES,
    "The model": _MODEL,
    "Reading the pilot": _READING,
    "Changes of mind": _CHANGES,
    "The experiment": _EXPERIMENT,
    "Simulated annotators": _SIMULATION,
    "Running": _RUNNING,
}
OPTIONS = {option.name: option for group in (_ARGUMENTS, *TOPICS.values()) for option in group}


def input_paths(options: Mapping[str, Any]) -> list[Path]:
    sources = [options.get(name) for name, option in OPTIONS.items() if option.is_input]
    each = [one for s in sources for one in (s if isinstance(s, list | tuple) else [s])]
    return [Path(one) for one in each if isinstance(one, str | PathLike)]
