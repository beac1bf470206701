"""The report of a replay."""

from typing import Any

from labelplan._core.intervals import Estimate
from labelplan._core.pilot import Reading
from labelplan._core.wording import money, percent, points_range
from labelplan._replay.findings import ReplayFindings
from labelplan._report.common import basis_section, marked, reading_line, score_name
from labelplan._report.model_name import model_name
from labelplan._report.page import Page, Section, Table
from labelplan._report.replay_charts import baseline_of, comparison_charts, overview_chart

_CHARTED = ("adjudicate", "discard")  # the study's two experiments


def replay_page(replay: ReplayFindings, reading: Reading) -> Page:
    ranked = sorted(replay.strategies.items(), key=lambda own: -own[1].score_at_full_budget)
    rows = [
        [
            marked(name, own),
            f"{own.items_at_full_budget:,.0f}",
            percent(own.score_at_full_budget),
            _gap(replay.comparisons[name].gap_at_full_budget) if name in replay.comparisons else "",
        ]
        for name, own in ranked
    ]
    items = "Items a task" if replay.setup.tasks > 1 else "Items"
    header = ["Strategy", items, "Score", "Single's lead, in points (90% range)"]
    return Page(
        title="Replay at equal cost",
        answer=_answer(replay, ranked[0][0]),
        sections=[
            Section("", [Table(header, rows), overview_chart(replay)]),
            Section("Single against each other strategy", _comparisons(replay)),
            *(
                Section(f"Single against {name}", comparison_charts(replay, name))
                for name in _CHARTED
                if name in replay.comparisons
            ),
            basis_section(replay.basis),
        ],
        reading=reading_line(reading),
        warnings=reading.warnings + replay.basis.warnings,
        curves=_curves(replay),
    )


def _gap(gap: Estimate) -> str:
    return points_range(gap, "+")


def _answer(replay: ReplayFindings, best: str) -> str:
    cost = f"{money(replay.by_task[0].full_budget)}, " if replay.setup.tasks == 1 else ""
    score = percent(replay.strategies[best].score_at_full_budget)
    text = (
        f"For {cost}the cost of labelling every training item once, {best} scores highest: "
        f"{score} {score_name(replay.setup)} from {model_name(replay.setup)}."
    )
    single = baseline_of(replay)
    rivals = [name for name in replay.comparisons if best in (single, name)]
    gaps = {name: replay.comparisons[name].gap_at_full_budget for name in rivals}
    unsure = [n for n, gap in gaps.items() if not (gap.low and gap.high and gap.low * gap.high > 0)]
    if unsure:
        text += f" Its lead over {', '.join(unsure) if best == single else single} may be chance."
    return text


def _comparisons(replay: ReplayFindings) -> list[Table]:
    rows = [
        [
            name,
            _gap(own.by_amount.mean_gap),
            _gap(own.by_fraction.mean_gap),
            _gap(own.gap_on_same_items),
        ]
        for name, own in replay.comparisons.items()
    ]
    errors = [
        [
            name,
            percent(own.by_amount.mean_error_reduction),
            percent(own.by_fraction.mean_error_reduction),
            percent(own.error_reduction_at_full_budget),
            percent(own.single_on_same_items),
            "never" if own.budget_share_to_match is None else percent(own.budget_share_to_match, 0),
        ]
        for name, own in replay.comparisons.items()
    ]
    if not rows:
        return []
    return [
        Table(["Lead over", "Mean by amount", "Mean by fraction", "On the same items"], rows),
        Table(
            [
                "Against",
                "Errors avoided by amount",
                "By fraction",
                "At full budget",
                "Single on the same items",
                "Budget to match",
            ],
            errors,
            note="Budget to match: the share of the full budget at which single draws level.",
        ),
    ]


def _curves(replay: ReplayFindings) -> list[dict[str, Any]]:
    curves: list[tuple[str, str, str, Any]] = []
    for name, own in replay.strategies.items():
        curves += [("by amount", name, "", own.curve), ("by fraction", name, "", own.by_fraction)]
        if replay.setup.tasks > 1:
            curves += [("one task", name, task.task, task.curves[name]) for task in replay.by_task]
    for name, gaps in replay.comparisons.items():
        curves.append(("single's lead by amount", name, "", gaps.by_amount.points))
        curves.append(("single's lead by fraction", name, "", gaps.by_fraction.points))
    return [
        {"curve": kind, "strategy": name, "task": task, **vars(point)}
        for kind, name, task, points in curves
        for point in points
    ]
