"""The commands that train models: replay, plan, demo and next."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from labelplan._api.io import read_options, write_out
from labelplan._api.options import NextOptions, PlanOptions, ReplayOptions, given, listed, pick
from labelplan._api.results import Batch, Plan, Replay, as_rows
from labelplan._api.setup import pool_of, prices_of, settings_of, workers_of
from labelplan._batch.building import COLUMNS, Request, build_batch
from labelplan._core.basis import Basis
from labelplan._core.errors import check_choice
from labelplan._core.files import csv_bytes
from labelplan._core.pilot import Pilot
from labelplan._demo import DEMO_PILOT
from labelplan._forecast.evidence import TEST_SHARE, default_trials
from labelplan._forecast.planning import make_plan
from labelplan._forecast.request import PlanRequest
from labelplan._readers import PilotInput, read
from labelplan._replay.budgets import Grid
from labelplan._replay.experiment import prepare
from labelplan._replay.summary import run_replay
from labelplan._strategies import make_strategy
from labelplan._writers import TOOLS, HandOff, hand_off

DEMO_BUDGET = 150.0
_REQUEST = ("budget", "target", "from_scratch", "test_precision", "overlap")
_FILL_IN = (
    "Fill in the label column of batch.csv. Then list it after the pilot, as in: "
    "labelplan plan PILOT batch.csv --budget B."
)


def replay(pilot: PilotInput, **options: Unpack[ReplayOptions]) -> Replay:
    """Replay labelling strategies at equal cost, inside the data at hand.

    `pilot` is a file, a folder, a DataFrame or a list of those. `out` is a folder for the report.
    """
    chosen = given(options, ReplayOptions)
    settings, workers = settings_of(chosen), workers_of(chosen)
    grid = Grid(**pick(chosen, ["step", "budgets"]))
    found = read(pilot, read_options(chosen))
    prices, priced = prices_of(chosen, found.reading)
    findings = run_replay(
        prepare(found, settings), prices, grid, workers, chosen.get("example_task")
    )
    result = Replay(**vars(replace(findings, basis=findings.basis + priced)), reading=found.reading)
    write_out(result._files, pilot, chosen)
    return result


def plan(pilot: PilotInput, **options: Unpack[PlanOptions]) -> Plan:
    """Recommend how to spend a `budget`, or the cheapest way to reach a `target` score.

    `pilot` is a file, a folder, a DataFrame or a list of those. `out` is a folder for the report.
    """
    chosen = given(options, PlanOptions)
    request = PlanRequest(**pick(chosen, _REQUEST))
    found = read(pilot, read_options(chosen))
    result = _plan(found, _with_pool(request, found, chosen), chosen)
    write_out(result._files, pilot, chosen)
    return result


def demo(**options: Unpack[PlanOptions]) -> Plan:
    """Plan from a built-in synthetic pilot. `out` also gets a copy of it, to show the format."""
    chosen = given(options, PlanOptions)
    if not pick(chosen, ["budget", "target"]):
        chosen["budget"] = DEMO_BUDGET
    request = PlanRequest(**pick(chosen, _REQUEST))
    found = read(DEMO_PILOT)
    result = _plan(found, _with_pool(request, found, chosen), chosen)
    note = "This is a demo: its support messages are synthetic and its annotators are simulated."
    result = replace(result, basis=Basis(warnings=(note,)) + result.basis)
    write_out(lambda: {**result._files(), DEMO_PILOT.name: DEMO_PILOT.read_bytes()}, [], chosen)
    return result


def next(pilot: PilotInput, *, budget: float, **options: Unpack[NextOptions]) -> Batch:
    """Spend a `budget` under a `strategy`, or the recommended one: which items go to whom.

    `out` is a folder for batch.csv and, with `to`, a file for each person to import.
    """
    chosen = given(options, NextOptions)
    if "to" in chosen:
        check_choice("to", chosen["to"], TOOLS)
    request, settings = PlanRequest(budget=budget, **pick(chosen, _REQUEST)), settings_of(chosen)
    found = read(pilot, read_options(chosen))
    prices, basis = prices_of(chosen, found.reading)
    pool, candidates = pool_of(chosen, found)
    request = replace(request, pool=pool)
    if "strategy" not in chosen:
        advice = _plan(found, request, chosen)
        chosen["strategy"] = advice.recommended
        close = ", ".join(advice.too_close_to_call)
        why = f"{advice.recommended} is what `labelplan plan` recommends for this budget"
        why += f"; {close} cannot be told from it." if close else "."
        basis = replace(basis, modelled=(why,), warnings=advice.basis.warnings)
    order = Request(
        strategy=make_strategy(chosen["strategy"]),
        budget=budget,
        prices=prices,
        pool=request.pool_size,
        assign=listed(chosen.get("assign", ())),
        adjudicator=chosen.get("adjudicator", "adjudicator"),
        overlap=request.overlap,
        features="auto" if settings.features == "raw" else settings.features,
        seed=settings.seed,
    )
    table, findings = build_batch(found, candidates, order)
    handed = HandOff({}, (_FILL_IN,))
    if "to" in chosen:
        classes = sorted({*found.labels["label"], *found.items["gold"]} - {""})
        handed = hand_off(chosen["to"], table, classes, found.reading)
    result = Batch(
        **vars(replace(findings, basis=findings.basis + basis)),
        **as_rows(table[COLUMNS]),
        instructions=handed.settings,
        reading=found.reading,
    )
    write_out(
        lambda: {**handed.files, **result._files(), "batch.csv": csv_bytes(table)}, pilot, chosen
    )
    return result


def _with_pool(request: PlanRequest, pilot: Pilot, options: Mapping[str, Any]) -> PlanRequest:
    return replace(request, pool=pool_of(options, pilot)[0]) if "pool" in options else request


def _plan(pilot: Pilot, request: PlanRequest, options: Mapping[str, Any]) -> Plan:
    prices, priced = prices_of(options, pilot.reading)
    labelled = pilot.labels["item"].nunique() or len(pilot.items)
    settings = settings_of(
        {"trials": default_trials(labelled), "test_share": TEST_SHARE, **options}
    )
    settings = replace(settings, finite_pool=request.pool is not None)
    models = [
        settings,
        *(replace(settings, features=name) for name in listed(options.get("compare_features", ()))),
        *(
            replace(settings, learner=learner, learner_params={})
            for learner in listed(options.get("compare_learners", ()))
        ),
    ]
    experiments = [prepare(pilot, model) for model in models]
    findings = make_plan(experiments, prices, request, workers_of(options))
    return Plan(**vars(replace(findings, basis=findings.basis + priced)), reading=pilot.reading)
