"""A project's next round: what it would be, and dealing it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from labelplan._api import experiments
from labelplan._api.autolabel import read_guidelines
from labelplan._api.io import seed_of
from labelplan._api.project_options import opened, options_for, team_of
from labelplan._api.results import Batch, Plan, as_rows
from labelplan._batch.rows import COLUMNS
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError, check_choice
from labelplan._core.prices import MIN_PRICE
from labelplan._core.writing import write_new_folder
from labelplan._project.advice import waiting_steps
from labelplan._project.folder import round_folder
from labelplan._project.held_out import new_test_rows, verdict_rows
from labelplan._project.pilot_round import model_rows, needs_pilot, pilot_rows
from labelplan._project.project import Project, is_model, part_of
from labelplan._project.round_files import as_records, batch_table, round_files
from labelplan._project.rounds import PILOT, Forecast, Round, cancel_rows
from labelplan._project.team import Team
from labelplan._report.wording import money, percent
from labelplan._writers import TOOLS, HandOff, hand_off

# A round is not worth anyone's trouble if it has fewer rows than this and costs less than that.
FEWEST_ROWS, LEAST_SHARE = 10, 0.02  # of the budget
LEAST_TOWARD_TARGET = 0.1  # of the budget, so that a near target is not crept up on


@dataclass(frozen=True, eq=False)
class Proposal:
    """A round without rows means that nothing more is worth buying. Its reasons say why."""

    round: Round
    plan: Plan | None = None
    basis: Basis = field(default_factory=Basis)


def next(project: Project, flags: Mapping[str, Any]) -> Batch:
    """The caller holds the project's lock."""
    _check_flags(project, flags)
    notes = []
    if flags.get("cancel") and len(project.out):
        notes.append(f"Cancelled {len(project.out):,} labels that had not come back.")
        for number, rows in project.out.groupby("round"):
            dealt = project.rounds[int(str(number)) - 1]
            cancel_rows(project.folder, int(str(number)), dealt, rows["place"].tolist())
        project = opened(project.folder)
    if len(project.out):
        nothing = Proposal(Round(strategy=project.rounds[-1].strategy, rows=()))
        result = _result(project, nothing, flags, waiting_steps(project))
        return replace(result, done=False, waiting_for=project.owed)
    proposal = propose(project, flags)
    if not proposal.round.rows:
        step = f"Write the file to train on with `{project.command('merge')}`."
        return _result(project, proposal, flags, (*notes, *proposal.round.reasons, step))
    settings = deal(project, proposal.round, flags)
    steps = (*notes, *settings, *waiting_steps(opened(project.folder)))
    return replace(_result(project, proposal, flags, steps), round=len(project.rounds) + 1)


def deal(project: Project, dealt: Round, flags: Mapping[str, Any]) -> tuple[str, ...]:
    """Write the round's folder. Returns what to do in any annotation tool."""
    table, settings = batch_table(project, dealt.rows), {**project.settings, **flags}
    guidelines = read_guidelines(settings["guidelines"]) if "guidelines" in settings else ""
    handed = HandOff({}, ())
    if "to" in settings and len(for_people := table[~is_model(table)]):
        handed = hand_off(settings["to"], for_people, settings["classes"], project.pilot.reading)
        handed = replace(handed, settings=handed.settings[:-1])  # a project reads them unasked
    files = handed.files | round_files(project, dealt, table, guidelines)
    write_new_folder(round_folder(project.folder, len(project.rounds) + 1), files)
    return handed.settings


def propose(project: Project, flags: Mapping[str, Any]) -> Proposal:
    team, options = team_of(project, flags), options_for("next", project, flags)
    if "to" in options:
        check_choice("to", options["to"], TOOLS)
    amount, seed = options["budget"] - options.get("setup_cost", 0), seed_of(options)
    reasons: tuple[str, ...] = ("The model has yet to label the items that people have.",)
    if needs_pilot(project):
        rows, reasons = pilot_rows(project, team, amount, seed)
    elif (rows := model_rows(project, team, amount, seed)).empty:
        return _planned(project, team, flags)
    item_price = team.prices.item_price
    dealt = Round(strategy=PILOT, reasons=reasons, item_price=item_price, rows=as_records(rows))
    return Proposal(dealt, basis=Basis(assumed=reasons))


def _planned(project: Project, team: Team, flags: Mapping[str, Any]) -> Proposal:
    options = options_for("next", project, flags)
    setup = options.get("setup_cost", 0)
    for_test = verdict_rows(project, team, options["budget"] - setup)
    amount = options["budget"] - for_test["price"].sum()
    # With nothing left the plan buys nothing, but it still measures the labels.
    plan = experiments.plan(
        project.pilot, options_for("plan", project, {**flags, "budget": max(amount, MIN_PRICE)})
    )
    score = plan.pilot_score.value
    nothing = Round(
        strategy=plan.recommended, metric=plan.setup.metric, score_before=score, rows=()
    )
    if (target := project.settings.get("target", math.inf)) <= score and for_test.empty:
        why = f"The labels score {percent(score)}, which meets the target of {percent(target)}."
        return Proposal(replace(nothing, reasons=(why,)), plan)

    rows, test_reserve = [for_test], 0.0
    if line := {line.name: line for line in plan.budget_lines}.get("test set"):
        rows.append(new_test_rows(project, team, line.quantity or 0, seed_of(options)))
        test_cost = _cost(project, rows[-1], team.prices.item_price)
        amount, test_reserve = amount - max(line.cost, test_cost), max(line.cost - test_cost, 0)
        left_over = set(project.pool.items["item"]) - set(rows[-1]["item"])
        options["pool"] = part_of(project.pool, left_over)
    if amount - setup < MIN_PRICE or score >= target:
        batch, basis = None, Basis()
    else:
        batch, basis = _batch(project, plan, options | {"budget": amount})
        if not _is_trifling(project, batch):
            rows.append(batch.table.assign(test=False))
    records = tuple(record for part in rows for record in as_records(part))
    if not records:
        return Proposal(replace(nothing, reasons=(_why_done(project, amount),)), plan)
    dealt = replace(nothing, item_price=team.prices.item_price, reserve=test_reserve, rows=records)
    if batch is not None and not _is_trifling(project, batch):
        forecast = _forecast(plan, batch)
        dealt = replace(
            dealt, strategy=batch.strategy, reserve=test_reserve + batch.reserve, forecast=forecast
        )
    return Proposal(replace(dealt, reasons=basis.modelled), plan, basis)


def _batch(project: Project, plan: Plan, options: dict[str, Any]) -> tuple[Batch, Basis]:
    """Under the first of the strategies that the people at hand can run."""
    choices, refusals = _choices(project, plan, options), []
    for strategy, why in choices.items():
        staged, stages = _staged(project, plan, strategy, options)
        try:
            batch = experiments.next(project.pilot, staged | {"strategy": strategy})
        except InputError as error:
            refusals.append(error)
            continue
        reasons = (why, *(f"It was passed over: {error}" for error in refusals[:1]), *stages)
        own = replace(batch.basis, warnings=())  # those are about money and items left over
        return batch, Basis(modelled=reasons) + own + Basis(assumed=plan.basis.warnings)
    raise refusals[0]


def _choices(project: Project, plan: Plan, options: Mapping[str, Any]) -> dict[Any, str]:
    """Each strategy to try, with the reason. Work that has been begun is finished."""
    if "strategy" in options:
        return {options["strategy"]: "The strategy is the one that you named."}
    left, best = money(plan.budget), plan.recommended
    choices = dict.fromkeys(plan.strategies, f"The plan for the {left} left recommends {best}.")
    last = project.rounds[-1] if project.rounds else None
    if last and last.reserve and last.strategy in plan.too_close_to_call:
        why = f"The last round began {last.strategy}, and no strategy is now clearly better."
        choices.pop(last.strategy)
        return {last.strategy: why} | choices
    return choices


def _staged(
    project: Project, plan: Plan, strategy: Any, options: dict[str, Any]
) -> tuple[dict[str, Any], tuple[str, ...]]:
    """A round stops where the target should be met, or the forecast is no longer tested."""
    return options, ()


def _is_trifling(project: Project, batch: Batch) -> bool:
    """Verdicts are never trifling, since they settle labels that are paid for."""
    is_small = len(batch.rows) < FEWEST_ROWS and batch.cost < LEAST_SHARE * project.budget
    return not batch.rows or (is_small and not batch.adjudications)


def _forecast(plan: Plan, batch: Batch) -> Forecast | None:
    """The plan's curve, at the money that this round spends on training labels."""
    if batch.strategy not in plan.strategies:
        return None
    curve = plan.strategies[batch.strategy].curve
    amounts = [point.budget - curve[0].budget for point in curve]
    scores = np.array([(point.score, point.low, point.high) for point in curve]).T
    spent = batch.cost - batch.prices.setup_cost
    return Forecast(*(float(np.interp(spent, amounts, own)) for own in scores))


def _why_done(project: Project, amount: float) -> str:
    if amount < LEAST_SHARE * project.budget:
        return "The budget is spent, or too little of it is left for another round."
    if len(project.pool.items) < FEWEST_ROWS:
        return f"The items have run out, so keep the {money(amount)} that is left."
    return f"The plan has nothing more to buy, so keep the {money(amount)} that is left."


def _cost(project: Project, rows: pd.DataFrame, item_price: float) -> float:
    collected = set(project.everything.labels["item"])
    return math.fsum(rows["price"]) + item_price * len(set(rows["item"]) - collected)


def _check_flags(project: Project, flags: Mapping[str, Any]) -> None:
    if "pool" in flags:
        raise InputError(
            "A project deals from its own items, so it takes no --pool. Add rows to "
            f'"{project.folder}/inputs/items.csv" instead.'
        )
    most = project.left + (project.committed if flags.get("cancel") else 0)
    if flags.get("budget", 0) > max(most, 0) + 0.005:
        raise InputError(
            f"--budget is {money(flags['budget'])}, and the project has {money(most)} left. "
            'To spend more, raise "budget" in its labelplan.toml.'
        )


def _result(
    project: Project, proposal: Proposal, flags: Mapping[str, Any], steps: tuple[str, ...]
) -> Batch:
    dealt, prices = proposal.round, team_of(project, flags).prices
    table = batch_table(project, dealt.rows)
    steps_of, cost = table["step"].value_counts(), _cost(project, table, prices.item_price)
    workload = table["annotator"].value_counts().sort_index()
    return Batch(
        strategy=dealt.strategy,
        budget=flags.get("budget", project.left),
        cost=round(cost + (prices.setup_cost if dealt.rows else 0), 9),
        reserve=dealt.reserve,
        new_items=table.loc[table["step"] == "new", "item"].nunique(),
        labels=int(steps_of.get("new", 0)),
        rechecks=int(steps_of.get("recheck", 0)),
        adjudications=int(steps_of.get("adjudicate", 0)),
        workload={str(name): int(n) for name, n in workload.items()},
        prices=prices,
        basis=proposal.basis,
        done=not dealt.rows,
        **as_rows(table[COLUMNS]),
        instructions=steps,
        reading=project.everything.reading,
    )
