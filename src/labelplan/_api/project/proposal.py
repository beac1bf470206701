"""What a project's next round would be. `next` deals it, and `status` reports on it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from labelplan._api import experiments
from labelplan._api.defaults import with_defaults
from labelplan._api.io import seed_of
from labelplan._api.project.merge import score_of
from labelplan._api.project.options import (
    ask_for_price,
    options_for,
    pilot_for,
    team_of,
    unpriced_model,
)
from labelplan._api.results import Batch, Plan
from labelplan._core.amendments import is_excluded
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError, check_choice, check_range
from labelplan._core.money import money
from labelplan._core.prices import MAX_MONEY, MIN_PRICE
from labelplan._forecast.caveats import STAGE_REACH, TESTED_REACH, on_the_adjudicator
from labelplan._kinds import kind_of
from labelplan._project.held_out import new_test_rows, verdict_rows
from labelplan._project.pilot_round import needs_pilot, pilot_rows, trial_rows
from labelplan._project.project import Project, part_of
from labelplan._project.redo import redo_rows
from labelplan._project.round_files import as_records
from labelplan._project.rounds import PILOT, REDO, TEST_SET, Forecast, Round
from labelplan._project.team import Means, Team
from labelplan._replay.ledger import ROUNDING
from labelplan._replay.settings import MIN_ITEMS
from labelplan._report.wording import percent
from labelplan._writers import TOOLS

# Work is not worth a round if it has fewer rows than this and needs less money than that.
FEWEST_ROWS, LEAST_SHARE = 10, 0.05  # of the budget
LEAST_TOWARD_TARGET = 0.1  # of the budget in a round, so that a near target is not crept up on
NOT_LEARNING = (
    "The labels so far do not show the learner beating a guess that ignores the items, so more "
    "of them may not help it. Try other features in labelplan.toml, or label a larger pilot."
)


@dataclass(frozen=True, eq=False)
class Proposal:
    """A round without rows means that nothing more is worth buying. Its reasons say why."""

    round: Round
    plan: Plan | None = None
    basis: Basis = field(default_factory=Basis)


def propose(project: Project, flags: Mapping[str, Any]) -> Proposal:
    team, options = team_of(project, flags), options_for("next", project, flags)
    if "to" in options:
        check_choice("to", options["to"], TOOLS)
    proposal = _unplanned(project, team, options) or _planned(project, team, flags)
    if "redo" in flags and proposal.round.strategy != REDO:
        raise InputError(
            "--redo finds no label of that class that is still to be redone, and that the money "
            "covers. Leave it out to go on with the plan."
        )
    for person in {row.annotator for row in proposal.round.rows}:
        if is_excluded(person, options.get("exclude", ())):
            raise InputError(
                f'"{person}" is excluded, and nobody else can take their work. Name someone with '
                "--assign or --adjudicator."
            )
    return proposal


def _unplanned(project: Project, team: Team, options: Mapping[str, Any]) -> Proposal | None:
    """The work that no plan can be made without."""
    means, strategy, redo = _means(team, options), REDO, tuple(options.get("redo", ()))
    rows, reasons = redo_rows(project, team, means)
    if rows.empty:
        first = pilot_rows if needs_pilot(project) else trial_rows
        (rows, reasons), strategy, redo = first(project, team, means, seed_of(options)), PILOT, ()
    if rows.empty:
        return None
    dealt = Round(strategy=strategy, reasons=reasons, redo=redo, rows=as_records(rows))
    item_price = 0.0 if redo else team.prices.item_price
    return Proposal(replace(dealt, item_price=item_price), basis=Basis(assumed=reasons))


def _means(team: Team, options: Mapping[str, Any]) -> Means:
    check_range("round_budget", options.get("round_budget"), MIN_PRICE, MAX_MONEY)
    left, now = options["budget"], min(options["budget"], options.get("round_budget", math.inf))
    return Means(left - team.prices.setup_cost, now - team.prices.setup_cost)


def cost_of_rows(project: Project, rows: pd.DataFrame, item_price: float) -> float:
    collected = set(project.everything.labels["item"])
    return math.fsum(rows["price"]) + item_price * len(set(rows["item"]) - collected)


def _planned(project: Project, team: Team, flags: Mapping[str, Any]) -> Proposal:
    """The test set comes first, and the plan has the rest of the money."""
    options = options_for("next", project, flags)
    if model := unpriced_model(project, options):
        raise InputError(ask_for_price(model))
    settled, chosen = with_defaults(options, project.pilot)
    for_test = verdict_rows(project, team, _means(team, options).now)
    dealt = Round(
        strategy=TEST_SET,
        item_price=team.prices.item_price,
        metric=_metric_name(settled),
        score_before=score_of(project, flags),
        rows=as_records(for_test),
    )
    options = _less(options, math.fsum(for_test["price"]))
    if why := _why_buy_nothing(project, dealt.score_before, options["budget"], team):
        return Proposal(replace(dealt, reasons=(why,)), basis=chosen)

    planning = options_for("plan", project, {**flags, "budget": options["budget"]})
    plan = experiments.advise(pilot_for(project, planning), planning)
    pick = "pick" not in planning and plan.recommended_pick
    if pick and pick != plan.pick and plan.picks[pick].held_back + plan.picks[plan.pick].held_back:
        # The round will pick its items, and where to stop depends on that.
        plan = experiments.advise(pilot_for(project, planning), {**planning, "pick": pick})
    if line := {line.name: line for line in plan.budget_lines}.get(TEST_SET):
        for_test = new_test_rows(project, team, line.quantity or 0, seed_of(options))
        cost = cost_of_rows(project, for_test, team.prices.item_price)
        if cost > _means(team, options).now:
            raise InputError(
                f"The test set is dealt at once, and takes {money(cost)}. Raise --test-precision, "
                "or the money for this round."
            )
        dealt = replace(dealt, rows=as_records(for_test), reserve=max(line.cost - cost, 0))
        options = _less(options, cost, dealt.reserve)

    batch, basis = _batch(project, plan, options, for_test)
    is_trifling = batch.cost + batch.reserve < LEAST_SHARE * project.budget
    if not batch.rows and not is_trifling and not dealt.rows:
        raise InputError("--round-budget is too small for the next label. Raise it.")
    if not batch.rows or (len(batch.rows) < FEWEST_ROWS and is_trifling):
        return Proposal(replace(dealt, reasons=(_why_done(project, options["budget"]),)), plan)
    dealt = replace(
        dealt,
        strategy=batch.strategy,
        reasons=basis.modelled,
        reserve=round(dealt.reserve + batch.reserve, 9),
        forecast=_forecast(plan, batch),
        rows=dealt.rows + as_records(batch.table.assign(test=False)),
    )
    return Proposal(dealt, plan, basis)


def _less(options: Mapping[str, Any], now: float, later: float = 0.0) -> dict[str, Any]:
    """The options, once other work has taken its money. A batch refuses an amount of 0."""
    taken = {"budget": now + later, "round_budget": now}
    least = options.get("setup_cost", 0) + MIN_PRICE
    return {**options} | {k: max(options[k] - n, least) for k, n in taken.items() if k in options}


def _metric_name(options: Mapping[str, Any]) -> str:
    metric = options.get("metric", kind_of(options).default_metric)
    return (
        "accuracy of labels" if options.get("goal") == "labels" else getattr(metric, "name", metric)
    )


def _why_buy_nothing(
    project: Project, score: float | None, amount: float, team: Team
) -> str | None:
    target = project.settings.get("target", math.inf)
    if score is not None and score >= target:
        return f"The labels score {percent(score)}, which meets the target of {percent(target)}."
    cheapest = min(crew.price for crew in (*team.crews, *team.models, team.adjudicator))
    is_too_small = len(project.seen_ids) < MIN_ITEMS and not len(project.pool.items)
    if (amount - team.prices.setup_cost) * (1 + ROUNDING) < cheapest or is_too_small:
        return _why_done(project, amount)
    return None


def _why_done(project: Project, amount: float) -> str:
    if amount < LEAST_SHARE * project.budget:
        return "The budget is spent, or too little of it is left for another round."
    if len(project.pool.items) < FEWEST_ROWS:
        return f"The items have run out, so keep the {money(amount)} that is left."
    return f"The plan has nothing more to buy, so keep the {money(amount)} that is left."


def _batch(
    project: Project, plan: Plan, options: dict[str, Any], for_test: pd.DataFrame
) -> tuple[Batch, Basis]:
    """Under the first of the strategies that the people at hand can run."""
    pilot, refusals = pilot_for(project, options), []
    if len(for_test):  # as work that is out, its items are not dealt again
        out = pd.concat([pilot.outstanding, for_test[pilot.outstanding.columns].astype(str)])
        rest = set(project.pool.items["item"]) - set(for_test["item"])
        pilot = replace(pilot, outstanding=out.reset_index(drop=True))
        options = {**options, "pool": part_of(project.pool, rest)}
    if plan.recommended_pick:
        options = {"pick": plan.recommended_pick, **options}
    for strategy, why in _choices(project, plan, options):
        limit, stages = _stage(project, plan, getattr(strategy, "name", strategy))
        own = plan.strategies.get(getattr(strategy, "name", strategy))
        means = _less(options, 0, own.held_back if own else 0)
        try:
            batch = experiments.next(pilot, {**limit, **means, "strategy": strategy})
        except InputError as error:
            refusals.append(error)
            continue
        reasons = [why, *(f"That cannot be dealt: {error}" for error in refusals[:1])]
        reasons += stages if "round_budget" not in options else ()
        # The batch's own warnings are about money and items left over, which a project keeps.
        cautions = Basis(
            assumed=on_the_adjudicator(plan) + plan.basis.warnings,
            warnings=(NOT_LEARNING,) * (plan.learns is False),
        )
        return batch, Basis(modelled=(*reasons,)) + replace(batch.basis, warnings=()) + cautions
    raise refusals[0]


def _choices(project: Project, plan: Plan, options: Mapping[str, Any]) -> list[tuple[Any, str]]:
    """Each strategy to try, with the reason. One that was begun is kept unless it is beaten."""
    if "strategy" in options:
        return [(options["strategy"], "The strategy is the one that you named.")]
    why = f"The plan for the {money(plan.budget)} that is left recommends {plan.recommended}."
    choices = [(name, why) for name in plan.strategies]
    last = next((one for one in reversed(project.rounds) if one.strategy != REDO), None)
    if last and last.reserve and last.strategy in plan.too_close_to_call:
        kept = f"The last round began {last.strategy}, and no strategy is now clearly better."
        choices.insert(0, (last.strategy, kept))
    own = {one.name: one for one in options.get("strategies", ()) if not isinstance(one, str)}
    return [(own.get(name, name), reason) for name, reason in choices]


def _stage(project: Project, plan: Plan, name: str) -> tuple[dict[str, float], list[str]]:
    """A round stops where the target should be met, or well inside the forecast's tested reach."""
    limits = {}
    if plan.reach > TESTED_REACH and name in plan.strategies:
        why = (
            f"The plan reaches {plan.reach:,.0f} times the items labelled, which is further than "
            f"the forecast was tested, so this round goes to about {STAGE_REACH} times."
        )
        limits[plan.strategies[name].cost * (STAGE_REACH - 1) / (plan.reach - 1)] = why
    needed = plan.target.strategies.get(name) if plan.target else None
    if needed and needed.cost is not None and needed.cost < plan.budget:
        why = "This round spends only what the target is forecast to need."
        limits[max(needed.cost, LEAST_TOWARD_TARGET * project.budget)] = why
    if not limits or (least := min(limits)) <= plan.prices.setup_cost:
        return {}, []
    return {"round_budget": least}, [limits[least]]


def _forecast(plan: Plan, batch: Batch) -> Forecast | None:
    """The plan's curve at the money that this round spends, with that share of a pick's gain."""
    if batch.strategy not in plan.strategies:
        return None
    own, spent = plan.strategies[batch.strategy], batch.cost - batch.prices.setup_cost
    amounts = [point.budget - own.curve[0].budget for point in own.curve]
    scores = np.array([(point.score, point.low, point.high) for point in own.curve]).T
    picks = (set(batch.table["picked"]) & plan.picks.keys()) - {plan.pick}
    gain = max((plan.picks[name].gain.value for name in picks), default=0.0)
    gain *= spent / max(batch.cost + batch.reserve, MIN_PRICE)
    return Forecast(*(min(float(np.interp(spent, amounts, one)) + gain, 1) for one in scores))
