"""A project's work, round by round and annotator by annotator."""

from labelplan._project.findings import RoundSummary, Workload
from labelplan._project.ledger import BACK, CANCELLED, NOT_DEALT, OUT, QUERIED, is_model, total
from labelplan._project.project import Project, median_seconds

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
