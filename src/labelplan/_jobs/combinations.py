"""The options that cannot go together, each with its reason.

Any kind, goal, sources, pick and learner work together, in a project or outside one, unless a rule
here refuses them. tests/jobs/test_combinations.py runs every pair.
"""

from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from labelplan._core.errors import InputError
from labelplan._core.price_list import PER_WORD
from labelplan._forecast.request import make_goal
from labelplan._kinds import Classes, Kind, kind_of
from labelplan._learners.finetuning import finetuned_model
from labelplan._strategies import check_strategy
from labelplan._writers.tools import check_tool

Options: TypeAlias = Mapping[str, Any]
_BUY = ("plan", "next", "demo")
_FOR_TRAINING = (
    *("target", "from_scratch", "overlap", "test_precision", "anchor", "pick", "min_precision"),
    *("features", "learner", "learner_params", "compare_features", "compare_learners"),
    *("strategies", "trials", "test_share", "adjudicator_accuracy", "keep_order", "top_tasks"),
    *("max_items", "scheduler", "simulate", "simulate_like"),
)


class Rule(NamedTuple):
    option: str  # that is refused
    applies: Callable[[Options], object]
    reason: str
    commands: tuple[str, ...] = ()  # none, for all


def _finetunes(options: Options) -> bool:
    return finetuned_model(options.get("learner")) is not None


def _covers_pool(options: Options) -> bool:
    return make_goal(options.get("goal")).covers_pool


def _estimates(options: Options) -> bool:
    return not make_goal(options.get("goal")).trains


def _by_word(options: Options) -> bool:
    return options.get("price_per") == PER_WORD


def _trusts_a_model(options: Options) -> bool:
    name = str(options.get("strategy", "")).lower()
    return name.startswith(("correct", "single@llm:"))


def _simulation_rules() -> Iterator[Rule]:
    for name in "simulate", "simulate_like":
        yield Rule(
            name,
            lambda given: not isinstance(kind_of(given), Classes),
            "--simulate makes plain classes, and the task is of another kind. Leave it out.",
        )
        yield Rule(
            name,
            lambda given: given.get("source") or given.get("llm"),
            "Sources are judged on their real labels. Leave out --simulate.",
        )


CONFLICTS = (
    *_simulation_rules(),
    Rule(
        "anchor",
        _finetunes,
        "--learner finetune measures its own scores, so it cannot be given with --anchor. "
        "For a model that you trained, keep the anchors and use --features frozen.",
    ),
    Rule(
        "compare_features",
        _finetunes,
        "--learner finetune reads the texts itself, so --compare-features would change "
        "nothing. To compare it with the SVM, use --compare-learners svm.",
    ),
    Rule(
        "llm",
        lambda given: "pool" not in given,
        "--llm needs --pool, as a model is cheap enough to label every item there is. "
        "Give the unlabelled items as --pool FILE, or their number.",
        _BUY,
    ),
    Rule(
        "goal",
        lambda given: _covers_pool(given) and "pool" not in given,
        "--goal labels needs the items that are to be labelled. Give them as --pool FILE.",
        _BUY,
    ),
    Rule(
        "price_per",
        lambda given: _by_word(given) and not given.keys() & {"label_price", "source", "prices"},
        "--price-per word needs the price of a word. Give it as --label-price or --source.",
    ),
    Rule(
        "price_per",
        lambda given: _by_word(given) and _estimates(given),
        "A sample is sized before its items are drawn, so --goal estimate cannot pay by the word. "
        "Leave out --price-per, and give the price of an item of the usual length.",
    ),
    Rule(
        "hourly_rate",
        lambda given: "label_price" in given,
        "Give --label-price or --hourly-rate, not both.",
    ),
    Rule(
        "method",
        lambda given: given["method"] != "auto" and "strategy" in given,
        "Give --method or --strategy, not both.",
    ),
)
# These would do nothing. A project's settings serve every command, so only flags are refused.
IDLE = (
    *(
        Rule(
            name,
            _estimates,
            "--goal estimate labels a sample once and trains nothing, so "
            f"--{name.replace('_', '-')} would change nothing. Leave it out.",
            (*_BUY, "start"),
        )
        for name in _FOR_TRAINING
    ),
    *(
        Rule(
            name,
            lambda given: not _estimates(given),
            f"--{name} is for --goal estimate. Add that, or leave it out.",
            (*_BUY, "start"),
        )
        for name in ("margin", "level")
    ),
    Rule(
        "goal",
        _estimates,
        "Merged labels are no sample. For each class's share, use `labelplan estimate`.",
        ("merge",),
    ),
    Rule(
        "features",
        lambda given: _finetunes(given) and given["features"] not in ("auto", "raw", "frozen"),
        "--learner finetune reads the texts itself, so --features would change nothing. "
        "Leave one of them out.",
    ),
    Rule(
        "jobs",
        lambda given: "scheduler" in given,
        "With --scheduler the cluster decides how many trials run at once. Leave out --jobs.",
    ),
    *(
        Rule(
            name,
            _trusts_a_model,
            f"Under this --strategy a model labels every item that it can, so --{name} would "
            "change nothing. Leave it out.",
            ("next",),
        )
        for name in ("pick", "overlap")
    ),
    *(
        Rule(
            name,
            lambda given: not _covers_pool(given) and not _finetunes(given),
            f"merge trains a learner only to guess labels, so --{name.replace('_', '-')} needs "
            "--goal labels. Add that, or leave it out.",
            ("merge",),
        )
        for name in ("learner", "learner_params", "metric")
    ),
    Rule(
        "pool",
        lambda given: isinstance(given["pool"], Integral),
        "merge needs the pool's items themselves, and not their number. Give --pool FILE.",
        ("merge",),
    ),
)


def check_combination(command: str, flags: Options, settings: Options | None = None) -> None:
    """`settings` are those of a project, which the `flags` outrank."""
    flags = {name: own for name, own in flags.items() if not isinstance(own, dict | tuple) or own}
    options = {**(settings or {}), **flags}
    for rules, given in (CONFLICTS, options), (IDLE, flags):
        for rule in rules:
            if (
                rule.option in given
                and command in (rule.commands or [command])
                and rule.applies(options)
            ):
                raise InputError(rule.reason)
    if "to" in options:
        check_tool(options["to"], kind_of(options))
    check_strategies(options, kind_of(options))


def check_strategies(options: Options, kind: Kind) -> None:
    named = options.get("strategy"), *options.get("strategies", ())
    for strategy in () if _estimates(options) else filter(None, named):
        check_strategy(strategy, kind)
