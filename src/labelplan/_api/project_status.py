"""Where a project stands. It changes nothing, and opens whatever has gone wrong."""

from collections.abc import Mapping
from typing import Any

from labelplan._api.project_next import Proposal, propose
from labelplan._api.results import Status
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._project.advice import waiting_advice
from labelplan._project.drift import drift_warnings
from labelplan._project.project import Project
from labelplan._project.summary import history, workloads
from labelplan._report.wording import count, money, points

_SCORES = (
    "A round's measured score is cross-validated on the labels that were back by then, and drawn "
    "out along the learning curve from the part trained on to all of them."
)


def status(project: Project, flags: Mapping[str, Any]) -> Status:
    proposal, warnings = None, _overspending(project) + _drift(project)
    if len(project.out):
        advice, command = waiting_advice(project)
    else:
        try:
            proposal = propose(project, flags)
            advice, command = _advice(project, proposal)
        except InputError as error:
            advice, command = f"The next round cannot be planned yet. {error}", "next"
    now = proposal.round if proposal else None
    metrics = [one.metric for one in (*project.rounds, now) if one and one.metric]
    people = workloads(project)
    hours = [one.hours for one in people if one.hours is not None]
    first_round = project.rounds[0].reasons if len(project.rounds) == 1 and not now else ()
    return Status(
        folder=str(project.folder),
        budget=project.budget,
        spent=project.spent,
        committed=project.committed,
        left=project.left,
        outstanding=len(project.out),
        done=now is not None and not now.rows,
        advice=advice,
        next_step=project.command(command),
        labelled_items=len(project.pilot.items),
        test_items=len(project.test_set.items),
        pool=len(project.pool.items),
        metric=metrics[-1] if metrics else None,
        hours=sum(hours) if hours else None,
        history=tuple(history(project, *((now.score_before, now.metric) if now else (None, None)))),
        annotators=tuple(people),
        queries=project.queries,
        basis=Basis(measured=(_SCORES,) * bool(metrics), assumed=first_round, warnings=warnings),
        reading=project.everything.reading,
    )


def _advice(project: Project, proposal: Proposal) -> tuple[str, str]:
    """A sentence, and the name of the command to run."""
    dealt, plan = proposal.round, proposal.plan
    if not dealt.rows:
        return f"Stop here, and write the file to train on. {dealt.reasons[0]}", "merge"
    is_begun = bool(project.rounds and project.rounds[-1].reserve)
    if plan and dealt.strategy in plan.strategies and not is_begun:
        gain = plan.strategies[dealt.strategy].score - plan.pilot_score.value
        if gain < plan.returns.least_gain and not any(row.test for row in dealt.rows):
            return (
                f"Stop here, and keep the {money(project.left)} that is left: it would add only "
                f"about {points(max(gain, 0))} points. `labelplan next` still spends it if you ask."
            ), "merge"
    labels = count(len(dealt.rows), "label")
    return f"Deal round {len(project.rounds) + 1}, which will have {labels}.", "next"


def _overspending(project: Project) -> tuple[str, ...]:
    warning = (
        f"The work dealt costs {money(-project.left)} more than the budget. Either the budget was "
        "lowered, labels came back after they were cancelled, or a model cost more than its price."
    )
    return (warning,) if round(project.left, 2) < 0 else ()


def _drift(project: Project) -> tuple[str, ...]:
    features = project.settings.get("features", "auto")
    try:
        return tuple(drift_warnings(project, "auto" if features == "raw" else features))
    except InputError as error:
        return (f"Quality was not checked for drift. {error}",)
