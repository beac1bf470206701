"""What a project's next round would be. `next` deals it, and `status` reports on it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from labelplan._core.amendments import is_excluded
from labelplan._core.basis import Basis, graded
from labelplan._core.errors import InputError, check_range
from labelplan._core.prices import MAX_MONEY, MIN_PRICE, money
from labelplan._core.wording import percent
from labelplan._forecast.caveats import STAGE_REACH, TESTED_REACH, on_the_adjudicator
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.request import make_goal
from labelplan._jobs.job import Job
from labelplan._jobs.parsing import seed_of, settings_of
from labelplan._jobs.team import Team
from labelplan._project.jobs import (
    ask_for_price,
    for_a_round,
    job_for,
    options_for,
    team_for,
    unpriced_model,
)
from labelplan._project.merging import model_options, score_of
from labelplan._project.project import Project
from labelplan._project.unplanned import Means, needs_pilot, pilot_rows, redo_rows, trial_rows
from labelplan._replay.buying import ROUNDING
from labelplan._replay.settings import MIN_ITEMS
from labelplan._rounds.dealing import (
    ROUND_TOO_SMALL,
    deal,
    next_round,
    set_test_aside,
    verdict_round,
)
from labelplan._rounds.round import PILOT, REDO, Expected, Proposal, Round
from labelplan._strategies import Strategy
from labelplan._strategies.picks import make_pick
from labelplan._writers.tools import check_tool

# Work is not worth a round if it has fewer rows than this and needs less money than that.
FEWEST_ROWS, LEAST_SHARE = 10, 0.05  # of the budget
LEAST_TOWARD_TARGET = 0.1  # of the budget in a round, so that a near target is not crept up on
NOT_LEARNING = graded(
    "not-learning",
    "high",
    "The labels so far do not show the learner beating a guess that ignores the items, so more "
    "of them may not help it. Try other features in labelplan.toml, or label a larger pilot.",
)


def propose(project: Project, flags: Mapping[str, Any]) -> Proposal:
    team, options = team_for(project, flags), options_for(project, flags)
    if "to" in options:
        check_tool(options["to"], project.everything.kind)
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
    setup = team.prices.setup_cost if proposal.round.rows else 0.0
    item_price = 0.0 if proposal.round.redo else team.prices.item_price
    dealt = replace(proposal.round, setup_cost=setup, item_price=item_price)
    return replace(proposal, round=dealt)


def _unplanned(project: Project, team: Team, options: Mapping[str, Any]) -> Proposal | None:
    """The work that no plan can be made without."""
    means, strategy, redo = _means(team, options), REDO, tuple(options.get("redo", ()))
    rows, reasons = redo_rows(project, team, means)
    if rows.empty and make_goal(options.get("goal")).trains:
        first = pilot_rows if needs_pilot(project) else trial_rows
        (rows, reasons), strategy, redo = first(project, team, means, seed_of(options)), PILOT, ()
    if rows.empty:
        return None
    dealt = team.rows(rows, project.everything.labels)
    found = Round(strategy=strategy, reasons=reasons, redo=redo, rows=dealt)
    return Proposal(found, Basis(assumed=reasons))


def _means(team: Team, options: Mapping[str, Any]) -> Means:
    check_range("round_budget", options.get("round_budget"), MIN_PRICE, MAX_MONEY)
    left, now = options["budget"], min(options["budget"], options.get("round_budget", math.inf))
    return Means(left - team.prices.setup_cost, now - team.prices.setup_cost)


def _planned(project: Project, team: Team, flags: Mapping[str, Any]) -> Proposal:
    """The test set comes first, and the plan has the rest of the money."""
    options = for_a_round(options_for(project, flags))
    if model := unpriced_model(project, options):
        raise InputError(ask_for_price(model))
    if not make_goal(options.get("goal")).trains:
        return _sampled(project, flags, options["budget"])
    test = verdict_round(project.test_set, team, _means(team, options).now)
    metric = settings_of(model_options(project, flags), project.pilot).metric
    name, measured = make_goal(options.get("goal")).score_name(metric), score_of(project, flags)
    score = measured.value if measured else None
    left = options["budget"] - test.cost(())
    if why := _why_buy_nothing(project, score, left, team):
        return Proposal(
            replace(test, reasons=(why,), metric=name, score_before=score), measured=measured
        )

    job = job_for(project, flags).less(test.cost(()))
    plan = job.plan(advice_only=True)
    if not job.names_pick and (pick := plan.recommended_pick) and pick != plan.pick:
        job = replace(job, settings=replace(job.settings, pick=make_pick(pick, metric.positive)))
        if plan.picks[pick].held_back + plan.picks[plan.pick].held_back:
            plan = job.plan(advice_only=True)  # where to stop depends on the pick
    test, job = set_test_aside(job, plan, test)
    found = _by_a_strategy(project, job, plan)
    dealt, cost = found.round, found.round.cost(project.everything.answered)
    is_trifling = cost + dealt.reserve < LEAST_SHARE * project.budget
    if not dealt.rows and not is_trifling and not test.rows:
        raise InputError(ROUND_TOO_SMALL)
    if not dealt.rows or (len(dealt.rows) < FEWEST_ROWS and is_trifling):
        why = _why_done(project, job.request.budget or 0)
        found = Proposal(replace(test, reasons=(why,)))
    else:
        dealt = replace(dealt, reasons=found.basis.modelled, forecast=_expected(plan, dealt, cost))
        found = replace(found, round=dealt.after(test))
    return replace(
        found,
        round=replace(found.round, metric=name, score_before=score),
        plan=plan,
        measured=measured,
    )


def _sampled(project: Project, flags: Mapping[str, Any], left: float) -> Proposal:
    """A sample needs no pilot, as its first round is random. Its score is its margin."""
    job = job_for(project, {**flags, "budget": project.budget}).with_budget(left)
    assert job.survey
    found, label = next_round(job), job.survey.label
    if not found.round.rows and found.round.reserve:
        raise InputError(ROUND_TOO_SMALL)
    margin = float(job.survey.margins_now().max()) if job.survey.population.n_drawn else None
    metric = f'the margin of the share of "{label}"' if label else "the widest margin of a share"
    return replace(found, round=replace(found.round, metric=metric, score_before=margin))


def _why_buy_nothing(
    project: Project, score: float | None, amount: float, team: Team
) -> str | None:
    target = project.settings.get("target", math.inf)
    if score is not None and score >= target:
        return f"The labels score {percent(score)}, which meets the target of {percent(target)}."
    cheapest = min(map(team.price, team.people))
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


def _by_a_strategy(project: Project, job: Job, plan: PlanFindings) -> Proposal:
    """Under the first of the strategies that the people at hand can run."""
    refusals: list[InputError] = []
    for choice, why in _choices(project, plan, job):
        try:
            strategy = job.strategy_called(choice)
            limit, stages = _stage(project, plan, strategy.name)
            own, staged = plan.strategies.get(strategy.name), job
            if job.round_budget is None:
                staged = replace(job, round_budget=limit)
            found = deal(staged, strategy, own.held_back if own else 0)
        except InputError as error:
            refusals.append(error)
            continue
        reasons = [why, *(f"That cannot be dealt: {error}" for error in refusals[:1])]
        reasons += stages if job.round_budget is None else ()
        # The dealer's own warnings are about money and items left over, which a project keeps.
        basis = Basis(modelled=(*reasons,)) + replace(found.basis + job.basis, warnings=())
        cautions = Basis(
            assumed=on_the_adjudicator(plan) + plan.basis.warnings,
            warnings=(NOT_LEARNING,) * (plan.learns is False),
        )
        return replace(found, basis=basis + cautions)
    raise refusals[0]


def _choices(project: Project, plan: PlanFindings, job: Job) -> list[tuple[str | Strategy, str]]:
    """Each strategy to try, with the reason. One that was begun is kept unless it is beaten."""
    if job.strategy is not None:
        return [(job.strategy, "The strategy is the one that you named.")]
    why = f"The plan for the {money(plan.budget)} that is left recommends {plan.recommended}."
    choices: list[tuple[str | Strategy, str]] = [(name, why) for name in plan.strategies]
    last = next((one for one in reversed(project.rounds) if one.strategy != REDO), None)
    if last and last.reserve and last.strategy in plan.too_close_to_call:
        kept = f"The last round began {last.strategy}, and no strategy is now clearly better."
        choices.insert(0, (last.strategy, kept))
    return choices


def _stage(project: Project, plan: PlanFindings, name: str) -> tuple[float | None, list[str]]:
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
        return None, []
    return least, [limits[least]]


def _expected(plan: PlanFindings, dealt: Round, cost: float) -> Expected | None:
    """The plan's curve at the money that this round spends, with that share of a pick's gain."""
    if dealt.strategy not in plan.strategies:
        return None
    own, spent = plan.strategies[dealt.strategy], cost - dealt.setup_cost
    amounts = [point.budget - own.curve[0].budget for point in own.curve]
    scores = np.array([(point.score, point.low, point.high) for point in own.curve]).T
    picks = ({row.picked for row in dealt.rows} & plan.picks.keys()) - {plan.pick}
    gain = max((plan.picks[name].gain.value for name in picks), default=0.0)
    gain *= spent / max(cost + dealt.reserve, MIN_PRICE)
    return Expected(*(min(float(np.interp(spent, amounts, one)) + gain, 1) for one in scores))
