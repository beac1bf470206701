"""The work of the commands that train models: replay, plan, demo and next."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from labelplan._api.io import write_out
from labelplan._api.results import Batch, Plan, Replay, as_rows
from labelplan._core.basis import Basis, graded
from labelplan._core.content import spread
from labelplan._core.errors import check_choice
from labelplan._core.pilot import classes_in_use, is_model
from labelplan._demo import DEMO_PILOT
from labelplan._files.tables import csv_bytes, for_excel
from labelplan._jobs.assembly import job_of
from labelplan._jobs.job import item_table
from labelplan._jobs.parsing import TEST_STEP
from labelplan._kinds import MultiLabel
from labelplan._kinds.multi_label import HOW_TO_WRITE
from labelplan._options.option import subset
from labelplan._readers import PilotInput
from labelplan._replay.experiment import prepare
from labelplan._replay.jobs import warming_up
from labelplan._replay.settings import Settings
from labelplan._replay.study import Grid
from labelplan._replay.summary import run_replay
from labelplan._rounds.dealing import next_round
from labelplan._rounds.round import batch_findings, batch_table
from labelplan._rounds.rows import owed_by_people
from labelplan._writers import TOOLS, HandOff, hand_off

DEMO_BUDGET, DEMO_POOL = 150.0, 5000
DEMO_MODEL = {"llm:all-MiniLM-L6-v2": 0.001}
_AS_IN_THE_STUDY = subset(vars(Settings()), ["trials", "test_share", "adjudicator_accuracy"])
_ASK_THE_MODEL = (
    "The rows whose annotator starts with llm: are the model's. Ask it as you did for the pilot, "
    "for example with labelplan autolabel, and list its answers after the pilot too."
)
_FOR_EXCEL = "batch-for-excel.csv"
_OPEN_THE_COPY = f"Excel garbles the accents in batch.csv. There, use {_FOR_EXCEL} in its place."
_FILL_IN = (
    "Fill in the label column of batch.csv. Then list it after the pilot, as in: labelplan {}."
)
_THEN_PLAN, _THEN_ESTIMATE = (
    "plan PILOT batch.csv --budget B",
    "estimate PILOT batch.csv --pool POOL",
)


def replay(pilot: PilotInput, options: dict[str, Any]) -> Replay:
    grid, job = (
        Grid(**subset(options, ["step", "budgets"])),
        job_of(pilot, _AS_IN_THE_STUDY | options),
    )
    n_tasks = min(job.pilot.items["task"].nunique(), job.settings.top_tasks or math.inf)
    with warming_up(int(n_tasks * job.settings.trials), job.workers):
        experiment = prepare(job.pilot, replace(job.settings, scales_up=False))
    found = run_replay(experiment, job.team.prices, grid, job.workers, options.get("example_task"))
    result = Replay(
        **vars(replace(found, basis=job.basis + found.basis)), reading=job.pilot.reading
    )
    write_out("replay", result._files, options)
    return result


def plan(pilot: PilotInput, options: dict[str, Any]) -> Plan:
    job = job_of(pilot, options)
    result = Plan(**vars(job.plan()), reading=job.pilot.reading)
    write_out("plan", result._files, options)
    return result


def demo(options: dict[str, Any]) -> Plan:
    if not subset(options, ["budget", "target", "margin"]):
        options["budget"] = DEMO_BUDGET
    if not subset(options, ["features", "learner"]):  # it must be quick, and download nothing
        options["features"] = "tfidf"
    if not any(name.startswith("simulate") for name in options):
        options = {"llm": DEMO_MODEL, "pool": DEMO_POOL, **options}
    result = plan(DEMO_PILOT, subset(options, options.keys() - {"out"}))
    note = graded(
        "demo",
        "high",
        "This is a demo: its support messages are synthetic, its annotators are simulated, and "
        "its llm: column is model-labelled.",
    )
    result = replace(result, basis=Basis(warnings=(note,)) + result.basis)
    write_out(
        "plan", lambda: {**result._files(), DEMO_PILOT.name: DEMO_PILOT.read_bytes()}, options
    )
    return result


def next(pilot: PilotInput, options: dict[str, Any]) -> Batch:
    if "to" in options:
        check_choice("to", options["to"], TOOLS)
    job = job_of(pilot, options)
    found, proposal = job.pilot, next_round(job)
    dealt, known = proposal.round, [item_table(own) for own in (found, job.test_set)]
    parts = [
        own
        for own in (job.candidates.items, *known, proposal.placeholders)
        if own is not None and len(own)
    ]
    labels = pd.concat([found.labels, job.test_set.labels])
    table = batch_table(dealt.rows, pd.concat(parts or known).drop_duplicates("item"), labels)
    # Only its step can say of a row that comes back in a file that it is not to be trained on.
    table.loc[[row.test and row.step == "new" for row in dealt.rows], "step"] = TEST_STEP
    done = not dealt.rows and not dealt.reserve and owed_by_people(found).empty
    findings = batch_findings(proposal, job.team, proposal.budget or 0, found.answered, done)
    by_model = is_model(table).to_numpy(bool)
    fill_in = _FILL_IN.format(_THEN_ESTIMATE if job.survey else _THEN_PLAN)
    how = (fill_in, HOW_TO_WRITE) if isinstance(found.kind, MultiLabel) else (fill_in,)
    handed = HandOff({}, how * bool(len(table)))
    if "to" in options and not by_model.all():
        classes = classes_in_use(found)
        handed = hand_off(options["to"], table[~by_model], classes, found.reading, found.kind)
    copies = _batch_files(spread(table)) if "out" in options else {}
    result = Batch(
        **vars(findings),
        **as_rows(spread(table)),
        reading=found.reading,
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
