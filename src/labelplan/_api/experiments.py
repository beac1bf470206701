"""The work of the commands that train models: replay, plan, demo and next."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from labelplan._api.io import pilot_of, write_out
from labelplan._api.option import subset
from labelplan._api.results import Batch, Plan, Replay, as_rows
from labelplan._api.setup import (
    plan_settings_of,
    pool_of,
    prices_of,
    settings_of,
    workers_of,
)
from labelplan._batch.building import COLUMNS, BatchRequest, build_batch
from labelplan._core.basis import Basis
from labelplan._core.errors import check_choice
from labelplan._core.files import csv_bytes
from labelplan._core.pilot import Pilot
from labelplan._demo import DEMO_PILOT
from labelplan._forecast.planning import make_plan
from labelplan._forecast.request import PlanRequest
from labelplan._readers import PilotInput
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


def replay(pilot: PilotInput, options: dict[str, Any]) -> Replay:
    settings, workers = settings_of(options), workers_of(options)
    grid = Grid(**subset(options, ["step", "budgets"]))
    found = pilot_of(pilot, options)
    prices, priced = prices_of(options, found.reading)
    findings = run_replay(
        prepare(found, settings), prices, grid, workers, options.get("example_task")
    )
    result = Replay(**vars(replace(findings, basis=findings.basis + priced)), reading=found.reading)
    write_out("replay", result._files, options)
    return result


def plan(pilot: PilotInput, options: dict[str, Any]) -> Plan:
    request = PlanRequest(**subset(options, _REQUEST))
    found = pilot_of(pilot, options)
    result = _plan(found, _with_pool(request, found, options), options)
    write_out("plan", result._files, options)
    return result


def demo(options: dict[str, Any]) -> Plan:
    if not subset(options, ["budget", "target"]):
        options["budget"] = DEMO_BUDGET
    request = PlanRequest(**subset(options, _REQUEST))
    found = pilot_of(DEMO_PILOT, {})
    result = _plan(found, _with_pool(request, found, options), options)
    note = (
        "This is a demo: its support messages are synthetic, its annotators are simulated, and "
        "its llm: column is model-labelled."
    )
    result = replace(result, basis=Basis(warnings=(note,)) + result.basis)
    write_out(
        "plan", lambda: {**result._files(), DEMO_PILOT.name: DEMO_PILOT.read_bytes()}, options
    )
    return result


def next(pilot: PilotInput, options: dict[str, Any]) -> Batch:
    if "to" in options:
        check_choice("to", options["to"], TOOLS)
    request = PlanRequest(**subset(options, _REQUEST))
    found = pilot_of(pilot, options)
    prices, basis = prices_of(options, found.reading)
    pool, candidates = pool_of(options, found)
    request = replace(request, pool=pool)
    if "strategy" not in options:
        advice = _plan(found, request, options)
        own = {s.name: s for s in map(make_strategy, options.get("strategies", ()))}
        options["strategy"] = own.get(advice.recommended, advice.recommended)
        close = ", ".join(advice.too_close_to_call)
        why = f"{advice.recommended} is what `labelplan plan` recommends for this budget"
        why += f"; {close} cannot be told from it." if close else "."
        basis = replace(basis, modelled=(why,), warnings=advice.basis.warnings)
    batch_request = BatchRequest(
        strategy=make_strategy(options["strategy"]),
        budget=options["budget"],
        prices=prices,
        pool=request.pool_size,
        assign=options.get("assign", ()),
        adjudicator=options.get("adjudicator", "adjudicator"),
        overlap=request.overlap,
        from_scratch=request.from_scratch,
        settings=plan_settings_of(options, found),
    )
    table, findings = build_batch(found, candidates, batch_request, workers_of(options))
    handed = HandOff({}, (_FILL_IN,))
    if "to" in options:
        classes = sorted({*found.labels["label"], *found.items["gold"]} - {""})
        handed = hand_off(options["to"], table, classes, found.reading)
    result = Batch(
        **vars(replace(findings, basis=findings.basis + basis)),
        **as_rows(table[COLUMNS]),
        instructions=handed.settings,
        reading=found.reading,
    )
    write_out(
        "next", lambda: {**handed.files, **result._files(), "batch.csv": csv_bytes(table)}, options
    )
    return result


def _with_pool(request: PlanRequest, pilot: Pilot, options: Mapping[str, Any]) -> PlanRequest:
    return replace(request, pool=pool_of(options, pilot)[0]) if "pool" in options else request


def _plan(pilot: Pilot, request: PlanRequest, options: Mapping[str, Any]) -> Plan:
    prices, priced = prices_of(options, pilot.reading)
    settings = plan_settings_of(options, pilot)
    models = [
        settings,
        *(replace(settings, features=name) for name in options.get("compare_features", ())),
        *(
            replace(settings, learner=learner, learner_params={})
            for learner in options.get("compare_learners", ())
        ),
    ]
    experiments = [prepare(pilot, model) for model in models]
    findings = make_plan(experiments, prices, request, workers_of(options))
    return Plan(**vars(replace(findings, basis=findings.basis + priced)), reading=pilot.reading)
