"""The one place where a dictionary of options becomes typed records."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._annotators import Simulation
from labelplan._autolabel import Labeller
from labelplan._core.amendments import is_excluded
from labelplan._core.basis import DEFAULT_PRICES, Basis, graded
from labelplan._core.errors import InputError, check_choice, check_range
from labelplan._core.intervals import LEVEL
from labelplan._core.names import model_annotator
from labelplan._core.pilot import (
    Pilot,
    Reading,
    as_kind,
    is_model,
    models_apart,
    with_pool_labels,
)
from labelplan._core.price_list import PER_ITEM, PER_WORD, PRICE_UNITS, count_words, price_list
from labelplan._core.prices import Prices, check_price, money
from labelplan._core.sources import Sources, covers, make_sources, models_named
from labelplan._core.task import split_tasks
from labelplan._forecast.measuring import TEST_SHARE, default_trials
from labelplan._forecast.request import PlanRequest, make_goal
from labelplan._jobs.combinations import check_strategies
from labelplan._jobs.team import Team, make_team
from labelplan._kinds import UNSTATED, Classes, MultiLabel, kind_of
from labelplan._learners import make_learner
from labelplan._learners.finetuning import finetuned_model
from labelplan._metrics import make_metric
from labelplan._options.anchors import anchors_of
from labelplan._options.option import subset
from labelplan._readers import PilotInput, ReadOptions, read, read_pool
from labelplan._readers.load.paths import decode
from labelplan._replay.settings import Settings, Workers
from labelplan._strategies.picks import make_pick

TEST_STEP = "test"  # marks a test set's rows in a batch outside a project
_REQUEST = ("budget", "target", "margin", "from_scratch", "test_precision", "overlap")
_DOCUMENTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"{\\rtf")  # how Word's and PDFs start
_SIMULATE = ("simulate", "simulate_shared", "simulate_hard", "simulate_bias")
_UNITS = {
    "label_price": "a label",
    "adjudication_price": "a settled dispute",
    "item_price": "an item",
}


def workers_of(options: Mapping[str, Any]) -> Workers:
    return Workers(**_own(options, Workers))


def level_of(options: Mapping[str, Any]) -> float:
    check_range("level", options.get("level"), 0.5, 0.9999)
    return float(options.get("level", LEVEL))


def team_before_labels(options: Mapping[str, Any], pilot: Pilot) -> tuple[Team, Basis]:
    """Every source that the options name has annotators, even if it has yet to label anything."""
    models = set(pilot.labels.loc[is_model(pilot.labels), "annotator"].unique())
    people = (set(pilot.labels["annotator"].unique()) - models) | set(options.get("assign", ()))
    models |= {model_annotator(k) for k in options.get("llm", ()) if not models_named(k, models)}
    for name in options.get("source", ()):
        if not any(covers(name, person) for person in people):
            people |= {f"{name}:anyone-1", f"{name}:anyone-2"}
    team, basis = team_of(options, people, models, pilot.reading)
    return in_its_unit(team, basis, options, pilot.items, pilot.items)


def in_its_unit(
    team: Team, basis: Basis, options: Mapping[str, Any], known: pd.DataFrame, on_sale: pd.DataFrame
) -> tuple[Team, Basis]:
    """The team as --price-per has it paid, for the `known` items."""
    if options.get("price_per") != PER_WORD:
        return team, basis
    team, note = team.by_the_word(known, on_sale)
    return team, basis + note


def request_of(options: Mapping[str, Any]) -> PlanRequest:
    pool = int(options["pool"]) if isinstance(options.get("pool"), Integral) else None
    check_range("pool", pool, 0, 10**12)
    goal, anchors = make_goal(options.get("goal")), anchors_of(options)
    return PlanRequest(**subset(options, _REQUEST), pool=pool, goal=goal, anchors=anchors)


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    chosen = _own(options, ReadOptions)
    if (kind := kind_of(options)) != UNSTATED:
        chosen["kind"] = MultiLabel.name if isinstance(kind, MultiLabel) else kind.name
    return ReadOptions(**chosen)


def seed_of(options: Mapping[str, Any]) -> int:
    check_range("seed", options.get("seed"), 0, 2**32 - 1)
    return int(options.get("seed", 0))


def pilot_and_pool(pilot: PilotInput, options: Mapping[str, Any]) -> tuple[Pilot, Pilot | None]:
    """The pilot, with every label that a model has given it or the pool, and any pool's items."""
    declared, pool = options.get("llm", {}), options.get("pool")
    found = read(pilot, read_options(options))
    kind = kind_of(options, found.kind)
    check_strategies(options, Classes() if kind == UNSTATED else kind)
    found = as_kind(models_apart(replace(found, kind=kind), declared), kind)
    if pool is None or isinstance(pool, Integral):
        return found, None
    offered = read_pool(pool, read_options(options), found)
    return with_pool_labels(found, offered, declared), offered


def test_set_apart(pilot: Pilot) -> tuple[Pilot, Pilot]:
    """The other items, and those that a batch set aside for testing."""
    tables = [own for own in (pilot.labels, pilot.outstanding) if "step" in own]
    ids = {item for own in tables for item in own.loc[own["step"] == TEST_STEP, "item"]}
    rest = pilot.take(set(pilot.items["item"]) - ids) if ids else pilot
    by_models = pilot.model_labels[~pilot.model_labels["item"].isin(ids)]
    return replace(rest, model_labels=by_models), replace(
        pilot.take(ids), model_labels=by_models[:0]
    )


def without_excluded(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options less the people and the sources that are to be dealt nothing."""
    kept, exclude = dict(options), options.get("exclude", ())
    for key in ("assign", "source", "llm") if exclude else ():
        if names := [name for name in kept.pop(key, ()) if not is_excluded(name, exclude)]:
            kept[key] = tuple(names) if key == "assign" else subset(options[key], names)
        elif key == "assign" and key in options:
            raise InputError("--exclude leaves nobody in --assign. Name someone else there.")
    return kept


def sources_of(
    options: Mapping[str, Any], people: Collection[str], models: Collection[str]
) -> Sources:
    named, priced = options.get("source", {}), options.get("llm", {})
    for flag, prices in ("--source", named), ("--llm", priced):
        for name, price in prices.items():
            check_price(f"{flag} {name}", price)
            if price == 0 and flag == "--source":
                raise InputError(
                    f"--source {name} costs 0, which would make any budget endless. If your own "
                    "staff label, give the cost of their time for one label. A model takes --llm."
                )
    return make_sources(
        people,
        models,
        named,
        priced,
        sells_the_rest=not named or bool(subset(options, ["label_price", "hourly_rate", "prices"])),
        has_adjudicator=bool(subset(options, ["adjudication_price", "prices"])),
    )


def team_of(
    options: Mapping[str, Any], people: Collection[str], models: Collection[str], reading: Reading
) -> tuple[Team, Basis]:
    sources, named = sources_of(options, people, models), {**options.get("source", {})}
    if not sources.splits_people and named:  # the only source's price is that of a label
        options = {key: options[key] for key in options.keys() - {"source", "hourly_rate"}}
        options["label_price"] = named[sources.annotators.name]
    prices, basis = prices_of(options, reading)
    notes = tuple(
        f'{len(own.annotators):,} of the pilot\'s annotators, such as "{own.annotators[0]}", '
        "belong to no --source. Their labels count, but none is bought. --label-price prices them."
        for own in sources.further
        if not own.for_sale
    )
    listed = price_list(prices, sources, named | options.get("llm", {}))
    team = make_team(sources, listed, options.get("assign", ()), options.get("adjudicator"))
    return team, basis + Basis(assumed=notes)


def prices_of(options: Mapping[str, Any], reading: Reading) -> tuple[Prices, Basis]:
    """The prices, and a note of those that the user did not give."""
    chosen, measured = _own(options, Prices), []
    check_choice("price_per", options.get("price_per", PER_ITEM), PRICE_UNITS)
    by_word = options.get("price_per") == PER_WORD
    if "hourly_rate" in options:
        check_range("hourly_rate", options["hourly_rate"], 1e-9, 1e15)
        if not reading.median_seconds:
            raise InputError(
                "--hourly-rate needs timings, and the pilot has none. Give --label-price."
            )
        chosen["label_price"] = options["hourly_rate"] * reading.median_seconds / 3600
        measured.append(
            f"A label costs {money(chosen['label_price'])}: the median of "
            f"{reading.median_seconds:.3g} seconds at your hourly rate."
        )
    prices = replace(options.get("prices", Prices()), **chosen)
    unstated = [] if "prices" in options else [name for name in _UNITS if name not in chosen]
    if options.get("source"):  # they take the place of both
        unstated = [name for name in unstated if name == "item_price"]
    assumed = []
    if "adjudication_price" in unstated and (by_word or not _is_in_proportion(prices)):
        study = Prices()
        price = float(f"{study.adjudication_price / study.label_price * prices.label_price:.2g}")
        prices = replace(prices, adjudication_price=price)
        unstated.remove("adjudication_price")
        assumed.append(
            f"An adjudication is assumed to cost {money(price)}{' a word' * by_word}, in the "
            "study's proportion to a label. Give your own with --adjudication-price."
        )
    if parts := [f"{getattr(prices, n):g} {_UNITS[n]} (--{n.replace('_', '-')})" for n in unstated]:
        note = f"Prices not given are assumed, in dollars: {', '.join(parts)}."
        assumed.append(graded(DEFAULT_PRICES, "high", note) if "label_price" in unstated else note)
    return prices, Basis(measured=tuple(measured), assumed=tuple(assumed))


def _is_in_proportion(prices: Prices) -> bool:
    return 1 <= prices.adjudication_price / prices.label_price <= 5


def settings_of(options: Mapping[str, Any], pilot: Pilot) -> Settings:
    """With a plan's defaults. `options` have been through `with_defaults`."""
    chosen: dict[str, Any] = {"test_share": TEST_SHARE, "adjudicator_accuracy": None}
    chosen |= _own(options, Settings) | {
        "seed": seed_of(options),
        "kind": kind_of(options, pilot.kind),
    }
    goal = make_goal(options.get("goal"))
    usual = goal.default_metric(chosen["kind"])
    named = options.get("metric", usual) if goal.trains else usual  # a share is no learner's score
    metric = make_metric(named, options.get("min_precision"), chosen["kind"])
    if "pick" in chosen:
        chosen["pick"] = make_pick(chosen["pick"], metric.positive)
    chosen |= {"metric": metric, "simulation": _simulation(options)}
    settings = Settings(**chosen, finite_pool="pool" in options)
    if "trials" in options:
        return settings
    fits = None
    if not finetuned_model(settings.learner):  # which has a stand-in
        fits = make_learner(settings.learner, settings.learner_params, 0).affordable_fits
    labelled = pilot.labels["item"].nunique() or len(pilot.items)
    if pilot.kind.is_open:  # the learner has a row for each token
        labelled *= sum(map(count_words, pilot.items["text"][:1000])) // min(len(pilot.items), 1000)
    return replace(settings, trials=default_trials(labelled, fits, pilot.items["task"].nunique()))


def labeller_of(options: Mapping[str, Any]) -> Labeller:
    chosen = _own(options, Labeller)
    chosen["classes"] = tuple(map(str, chosen.get("classes", ())))
    chosen["kind"] = kind_of(options)
    if "guidelines" in chosen:
        chosen["guidelines"] = read_guidelines(Path(chosen["guidelines"]))
    return Labeller(**chosen)


def read_guidelines(path: Path) -> str:
    try:
        content = path.expanduser().read_bytes()
    except OSError as error:
        raise InputError(
            f'Cannot open the guidelines "{path}": {error.strerror}. Name a text file.'
        ) from error
    text = "" if content.startswith(_DOCUMENTS) else decode(path, content, None)
    if not text.strip():
        raise InputError(
            f'The guidelines "{path}" are empty or not plain text. Save them as .txt or .md.'
        )
    return "\n".join(text.splitlines())


def _simulation(options: Mapping[str, Any]) -> Simulation | None:
    for name in _SIMULATE:
        check_range(name, options.get(name), 0, 1)
    if options.get("simulate_opposed") and not options.get("simulate_bias"):
        raise InputError("--simulate-opposed needs a bias to oppose. Add --simulate-bias SHARE.")
    if "simulate" not in options and "simulate_like" not in options:
        if subset(options, _SIMULATE):
            raise InputError("To simulate annotators, add --simulate ACCURACY or --simulate-like.")
        return None
    if options.get("simulate_bias") and not options.get("simulate_hard"):
        raise InputError("--simulate-bias acts on hard cases. Add --simulate-hard SHARE.")
    return Simulation(
        accuracy=options.get("simulate"),
        like=split_tasks(read(options["simulate_like"])) if "simulate_like" in options else (),
        shared=options.get("simulate_shared"),
        hard=options.get("simulate_hard", 0.0),
        bias=options.get("simulate_bias", 0.0),
        opposed=options.get("simulate_opposed", False),
    )


def _own(options: Mapping[str, Any], record: Any) -> dict[str, Any]:
    return subset(options, (field.name for field in fields(record)))
