"""Where a project stands. It deals nothing, and opens whatever has gone wrong."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from labelplan._core.basis import Basis, graded
from labelplan._core.errors import InputError
from labelplan._core.pilot import is_model
from labelplan._core.wording import count, joined, money, percent, points
from labelplan._forecast.caveats import on_the_adjudicator
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.request import Goal, make_goal
from labelplan._jobs.defaults import with_defaults
from labelplan._kinds import Classes, Ordinal
from labelplan._kinds.ordinal import looks_like_a_scale
from labelplan._project.dealing import waiting_advice
from labelplan._project.folder import SETTINGS
from labelplan._project.jobs import ask_for_price, options_for, unpriced_model
from labelplan._project.ledger import BACK, CANCELLED, NOT_DEALT, OUT, QUERIED, total
from labelplan._project.project import (
    Project,
    RoundSummary,
    StatusFindings,
    Workload,
    median_seconds,
)
from labelplan._project.proposal import NOT_LEARNING, propose
from labelplan._project.quality import chance_warnings, drift_warnings
from labelplan._rounds.round import Proposal
from labelplan._strategies import Single

WORTH_KEEPING = 0.1  # of the budget; less is not worth advice to stop early
_SCORES = (
    "A measured score is that of the learner trained on the merged labels. It is taken on the test "
    "set once there is one, and otherwise by cross-validation on the random items that people "
    "labelled. It says how well the model matches those labels, with the noise of so few items."
)


def status(project: Project, flags: Mapping[str, Any]) -> StatusFindings:
    proposal, warnings = None, _overspending(project) + _quality(project)
    goal = make_goal(project.settings.get("goal"))
    if len(project.out):
        advice, command = waiting_advice(project)
    else:
        try:
            proposal = propose(project, flags)
            advice, command = _advice(project, proposal, goal)
        except InputError as error:
            advice, command = f"The next round cannot be planned yet. {error}", "next"
    now = proposal.round if proposal else None
    rounds = history(project, *((now.score_before, now.metric) if now else (None, None)))
    metrics = [one.metric for one in (*project.rounds, now) if one and one.metric]
    people = workloads(project)
    hours = [one.hours for one in people if one.hours is not None]
    first_round = project.rounds[0].reasons if len(project.rounds) == 1 and not now else ()
    assumed = _doubts(proposal.plan) if proposal and proposal.plan else first_round
    options, chosen = with_defaults(options_for(project, flags), project.pilot)
    assumed = (*_scale(project), *chosen.assumed * goal.trains, *assumed)
    if len(project.out) and (model := unpriced_model(project, options)):
        warnings += (graded("no-price", "high", ask_for_price(model)),)
    return StatusFindings(
        folder=str(project.folder),
        budget=project.budget,
        spent=project.spent,
        committed=project.committed,
        left=project.left,
        outstanding=len(project.out),
        done=now is not None and not now.rows,
        advice=_shortfall(rounds) * goal.trains + advice,
        next_step=project.command(command),
        labelled_items=len(project.pilot.items if goal.trains else project.seen_ids),
        test_items=len(project.test_set.items),
        pool=len(project.pool.items),
        metric=metrics[-1] if metrics else None,
        hours=sum(hours) if hours else None,
        history=tuple(rounds),
        annotators=tuple(people),
        queries=project.queries,
        score=proposal.measured if proposal else None,
        basis=Basis(
            measured=(_SCORES,) * (bool(metrics) and goal.trains),
            assumed=assumed,
            warnings=warnings,
        ),
    )


def _doubts(plan: PlanFindings) -> tuple[str, ...]:
    """What could change the advice. As in `next`, the plan's warnings are not the project's."""
    severe = [one for one in plan.basis.grades if one.severity == "high"]
    return (
        *(graded(one.code, one.severity, one.text) for one in severe),
        *on_the_adjudicator(plan),
    )


def _advice(project: Project, proposal: Proposal, goal: Goal) -> tuple[str, str]:
    """A sentence, and the name of the command to run."""
    dealt, plan = proposal.round, proposal.plan
    is_stuck = plan and plan.learns is False and plan.strategies[plan.recommended].held_back
    if not dealt.rows and not is_stuck:
        return f"Stop here, and {goal.delivery[1]}. {dealt.reasons[0]}", goal.delivery[0]
    if plan and plan.learns is False:
        return f"Look at the plan before you spend more. {NOT_LEARNING}", "plan"
    by_source = Counter(row.source for row in dealt.rows).most_common()
    bought = joined(
        [f"{count(n, 'label')} from {source}" for source, n in by_source] or ["nothing"]
    )
    cost = money(dealt.cost(project.everything.answered))
    advice = f"Deal round {len(project.rounds) + 1}, with {bought}, for {cost}."
    is_owed = any(row.test or row.step == "adjudicate" for row in dealt.rows)
    if not plan or is_owed or project.left < WORTH_KEEPING * project.budget:
        return advice, "next"
    best, cheaper = plan.strategies[plan.recommended], plan.cheapest_close
    if (gain := best.score - best.curve[0].score) < plan.returns.least_gain:
        return (
            f"Stop here, and keep the {money(project.left)} that is left: it is forecast to add "
            f"only {points(max(gain, 0))} points. `labelplan next` still spends it if you ask."
        ), "merge"
    advice += (
        f" The {money(best.cost)} that is planned in all is forecast to reach "
        f"{percent(best.score)} ({percent(best.low)} to {percent(best.high)}, 9 times in 10), "
        f"which is {points(gain)} points more than stopping now."
    )
    if (once := plan.strategies.get(Single.name)) and once is not best and once.items:
        advice += f" Having people label each item once would reach {percent(once.score)}."
    if cheaper and cheaper.saves >= WORTH_KEEPING * project.budget:
        within = f"within {points(cheaper.tolerance)} points"
        advice += f" Spending {money(cheaper.cost)} comes {within} of the plan."
    return advice, "next"


def _shortfall(rounds: Sequence[RoundSummary]) -> str:
    """Only a round that came back whole can have missed its forecast."""
    for last in rounds[-1:]:
        if last.measured is not None and last.measured < (last.low or 0) and not last.cancelled:
            return f"Round {last.round} scored below the range that was forecast. "
    return ""


def _scale(project: Project) -> tuple[str, ...]:
    """How classes that look like ratings are read, while there is money left to save."""
    if not looks_like_a_scale(project.settings["classes"]):
        return ()
    how, other = "unordered classes", Ordinal.name
    if isinstance(project.everything.kind, Ordinal):
        how, other = "ordinal ratings, so that a near miss counts less", Classes.name
    return (
        graded(
            "scale",
            "medium",
            f"The classes look like a scale, and are read as {how}. If that is wrong, set "
            f'kind = "{other}" in {SETTINGS}.',
        ),
    )


def _overspending(project: Project) -> tuple[str, ...]:
    warning = graded(
        "overspent",
        "high",
        f"The work dealt costs {money(-project.left)} more than the budget. Either the budget was "
        "lowered, labels came back after they were cancelled, or a model cost more than its price.",
    )
    return (warning,) if round(project.left, 2) < 0 else ()


def _quality(project: Project) -> tuple[str, ...]:
    features = project.settings.get("features", "auto")
    features = "auto" if features == "raw" else features
    try:
        return (*chance_warnings(project, features), *drift_warnings(project, features))
    except InputError as error:
        return (f"Quality was not checked. {error}",)


SECONDS_AN_HOUR = 3600


def history(project: Project, score_now: float | None, metric: str | None) -> list[RoundSummary]:
    """A round's score was measured when the next was dealt. The last round's is `score_now`."""
    after = [(one.score_before, one.metric) for one in project.rounds[1:]] + [(score_now, metric)]
    summaries = []
    for number, dealt in enumerate(project.rounds, 1):
        work, forecast = project.work[project.work["round"] == number], dealt.forecast
        states, (score, measured_by) = work["state"].value_counts(), after[number - 1]
        is_comparable = dealt.metric in (None, measured_by)  # the settings may have changed
        summaries.append(
            RoundSummary(
                round=number,
                strategy=dealt.strategy,
                returned=int(states.get(BACK, 0)),
                outstanding=int(states.get(OUT, 0) + states.get(QUERIED, 0)),
                cancelled=int(states.get(CANCELLED, 0)),
                spent=total([dealt.setup_cost, *work["spent"]]),
                forecast=forecast.score if forecast else None,
                low=forecast.low if forecast else None,
                high=forecast.high if forecast else None,
                measured=score if is_comparable else None,
            )
        )
    return summaries


def workloads(project: Project) -> list[Workload]:
    work = project.work[project.work["round"] != NOT_DEALT]
    usual = project.everything.reading.median_seconds
    found = []
    for name, own in work[(work["state"] != CANCELLED) | (work["spent"] > 0)].groupby("annotator"):
        returned = int((own["state"] == BACK).sum())
        outstanding = int(own["state"].isin([OUT, QUERIED]).sum())
        # Medians, since a task that is left open over lunch is timed as well.
        seconds = None if is_model(own).all() else median_seconds(own) or usual
        found.append(
            Workload(
                annotator=str(name),
                returned=returned,
                outstanding=outstanding,
                spent=total(own["spent"]),
                committed=total(own["committed"]),
                hours=None if seconds is None else returned * seconds / SECONDS_AN_HOUR,
                hours_left=None if seconds is None else outstanding * seconds / SECONDS_AN_HOUR,
            )
        )
    return found
