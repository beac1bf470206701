"""The work of the commands that train models: replay, plan, demo and next."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from labelplan._api.anchors import anchors_of
from labelplan._api.io import write_out
from labelplan._api.models import check_model_options
from labelplan._api.option import subset
from labelplan._api.results import Batch, Plan, Replay, as_rows
from labelplan._api.setup import (
    PricedPilot,
    plan_settings_of,
    pool_of,
    priced_pilot,
    settings_of,
    workers_of,
)
from labelplan._api.sources import check_pool, without_excluded
from labelplan._batch.batch_request import BatchRequest
from labelplan._batch.building import build_batch
from labelplan._batch.candidates import Candidates, paid_for
from labelplan._batch.rows import COLUMNS
from labelplan._core.basis import Basis
from labelplan._core.errors import check_choice
from labelplan._core.files import csv_bytes, for_excel
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._core.pilot_kind import classes_in_use
from labelplan._demo import DEMO_PILOT
from labelplan._features import repeats_as_often
from labelplan._forecast.caveats import on_the_adjudicator
from labelplan._forecast.planning import make_plan
from labelplan._forecast.request import LABELS, PlanRequest
from labelplan._kinds import MultiLabel
from labelplan._kinds.multi_label import HOW_TO_WRITE
from labelplan._readers import PilotInput
from labelplan._replay.budgets import Grid
from labelplan._replay.experiment import prepare
from labelplan._replay.summary import run_replay
from labelplan._strategies import Strategy, cast_strategies, cast_strategy
from labelplan._writers import TOOLS, HandOff, hand_off

DEMO_BUDGET, DEMO_POOL = 150.0, 5000
DEMO_MODEL = {"llm:all-MiniLM-L6-v2": 0.001}
_REQUEST = ("budget", "target", "from_scratch", "test_precision", "overlap", "goal")
_ASK_THE_MODEL = (
    "The rows whose annotator starts with llm: are the model's. Ask it as you did for the pilot, "
    "for example with labelplan autolabel, and list its answers after the pilot too."
)
_FOR_EXCEL = "batch-for-excel.csv"
_OPEN_THE_COPY = f"Excel garbles the accents in batch.csv. There, use {_FOR_EXCEL} in its place."
_FILL_IN = (
    "Fill in the label column of batch.csv. Then list it after the pilot, as in: "
    "labelplan plan PILOT batch.csv --budget B."
)


def replay(pilot: PilotInput, options: dict[str, Any]) -> Replay:
    options = without_excluded(options)
    grid = Grid(**subset(options, ["step", "budgets"]))
    given = priced_pilot(pilot, options)
    settings, workers = settings_of(given.options), workers_of(options)
    experiment = prepare(given.pilot, replace(settings, roster=given.roster))
    findings = run_replay(experiment, given.prices, grid, workers, options.get("example_task"))
    findings = replace(findings, basis=given.basis + findings.basis)
    result = Replay(**given.result_fields(findings))
    write_out("replay", result._files, options)
    return result


def plan(pilot: PilotInput, options: dict[str, Any]) -> Plan:
    options = without_excluded(options)
    result = _reported_plan(pilot, options)
    write_out("plan", result._files, options)
    return result


def demo(options: dict[str, Any]) -> Plan:
    if not subset(options, ["budget", "target"]):
        options["budget"] = DEMO_BUDGET
    if not any(name.startswith("simulate") for name in options):
        options = {"llm": DEMO_MODEL, "pool": DEMO_POOL, **options}
    result = _reported_plan(DEMO_PILOT, options)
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
    options = without_excluded(options)
    if "to" in options:
        check_choice("to", options["to"], TOOLS)
    given, request, candidates = _question(pilot, options)
    found, basis, held_back = given.pilot, given.basis, 0.0
    if "strategy" in options:
        strategy = cast_strategy(options["strategy"], given.roster)
    else:
        strategy, held_back, advised = _recommended(given, request, options)
        basis = replace(basis, warnings=()) + advised
    batch_request = BatchRequest(
        strategy=strategy,
        plan=request,
        held_back=held_back,
        round_budget=options.get("round_budget"),
        prices=given.prices,
        assign=options.get("assign", ()),
        adjudicator=options.get("adjudicator", "adjudicator"),
        settings=replace(plan_settings_of(given.options, found), roster=given.roster),
    )
    table, findings = build_batch(found, candidates, batch_request, workers_of(options))
    by_model = table["annotator"].str.startswith(MODEL_PREFIX).to_numpy(bool)
    how = (_FILL_IN, HOW_TO_WRITE) if isinstance(found.kind, MultiLabel) else (_FILL_IN,)
    handed = HandOff({}, how * bool(len(table)))
    if "to" in options and not by_model.all():
        classes = classes_in_use(found)
        handed = hand_off(options["to"], table[~by_model], classes, found.reading, found.kind)
    copies = _batch_files(table) if "out" in options else {}
    result = Batch(
        **given.result_fields(replace(findings, basis=findings.basis + basis)),
        **as_rows(table[COLUMNS]),
        instructions=(_ASK_THE_MODEL,) * bool(by_model.any())
        + handed.settings
        + (_OPEN_THE_COPY,) * (len(copies) > 1),
    )
    write_out("next", lambda: {**handed.files, **result._files(), **copies}, options)
    return result


def _batch_files(table: pd.DataFrame) -> dict[str, bytes]:
    """The mark that Excel needs would break programs that read batch.csv, so a copy has it."""
    content = csv_bytes(table)
    return {"batch.csv": content} | ({} if content.isascii() else {_FOR_EXCEL: for_excel(content)})


def advise(pilot: PilotInput, options: Mapping[str, Any]) -> Plan:
    """As much of a plan as it takes to choose what to buy."""
    given, request, _ = _question(pilot, options)
    return _plan(given, replace(request, advice_only=True), options)


def _question(
    pilot: PilotInput, options: Mapping[str, Any]
) -> tuple[PricedPilot, PlanRequest, Candidates]:
    request = PlanRequest(**subset(options, _REQUEST), anchors=anchors_of(options))
    check_pool(options)
    given = priced_pilot(pilot, options)
    size, candidates = pool_of(options, given)
    paid = paid_for(given.pilot, candidates.items, given.roster)
    counts = {model: int(own.sum()) for model, own in paid.items()}
    request = replace(request, pool=size, paid=counts)
    if request.goal == LABELS:
        items = given.pilot.items
        texts = items.loc[items["item"].isin(given.pilot.labels["item"]), "text"].tolist()
        repeats = repeats_as_often(texts, candidates.items["text"].tolist())
        request = replace(request, pool_repeats_pilot=repeats)
    return given, request, candidates


def _recommended(
    given: PricedPilot, request: PlanRequest, options: Mapping[str, Any]
) -> tuple[Strategy, float, Basis]:
    advice = _plan(given, replace(request, advice_only=True), options)
    named = [s for own in options.get("strategies", ()) for s in cast_strategies(own, given.roster)]
    chosen = {own.name: own for own in named}.get(advice.recommended, advice.recommended)
    close = ", ".join(advice.too_close_to_call)
    why = f"{advice.recommended} is what `labelplan plan` recommends for this budget"
    why += f"; {close} cannot be told from it." if close else "."
    held_back = advice.strategies[advice.recommended].held_back
    return (
        cast_strategy(chosen, given.roster),
        held_back,
        Basis(modelled=(why,), assumed=on_the_adjudicator(advice), warnings=advice.basis.warnings),
    )


def _reported_plan(pilot: PilotInput, options: dict[str, Any]) -> Plan:
    given, request = _question(pilot, options)[:2]
    return _plan(given, replace(request, with_scenarios=True), options)


def _plan(given: PricedPilot, request: PlanRequest, options: Mapping[str, Any]) -> Plan:
    check_model_options(options)
    settings = replace(plan_settings_of(given.options, given.pilot), roster=given.roster)
    settings = replace(settings, copies_apart=not request.pool_repeats_pilot)
    models = [
        settings,
        *(replace(settings, features=name) for name in options.get("compare_features", ())),
        *(
            replace(settings, learner=learner, learner_params={})
            for learner in options.get("compare_learners", ())
        ),
    ]
    experiments = [prepare(given.pilot, model) for model in models]
    findings = make_plan(experiments, given.prices, request, workers_of(options))
    findings = replace(findings, basis=given.basis + findings.basis)
    return Plan(**given.result_fields(findings))
