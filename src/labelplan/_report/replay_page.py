"""The report of a replay, with the study's charts."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from labelplan._core.intervals import Estimate
from labelplan._core.pilot import Reading
from labelplan._core.prices import money_axis
from labelplan._core.wording import money, percent, points_range
from labelplan._replay.findings import CurvePoint, GapCurve, ReplayFindings
from labelplan._report.common import (
    basis_section,
    cautions,
    learner_name,
    marked,
    reading_line,
    score_axis,
    score_name,
)
from labelplan._report.page import Chart, Page, Section, Table
from labelplan._report.plotting import band, label, line, styles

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
        cautions=cautions(reading, replay.basis),
        curves=_curves(replay),
    )


def _gap(gap: Estimate) -> str:
    return points_range(gap, "+")


def _answer(replay: ReplayFindings, best: str) -> str:
    cost = f"{money(replay.by_task[0].full_budget)}, " if replay.setup.tasks == 1 else ""
    score = percent(replay.strategies[best].score_at_full_budget)
    text = (
        f"For {cost}the cost of labelling every training item once, {best} scores highest: "
        f"{score} {score_name(replay.setup)} from "
        f"{learner_name(replay.setup.learner, replay.setup.features)}."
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


_SPENT, _SHARE = "Money spent on each task", "Share of the full budget (%)"


def overview_chart(replay: ReplayFindings) -> Chart:
    caption = "Every strategy at equal cost, as measured. Bands are 90% ranges."
    if replay.setup.tasks > 1:
        return Chart("all-strategies", caption, partial(_by_fraction, replay, replay.strategies))
    curves = {name: own.curve for name, own in replay.strategies.items()}
    return Chart("all-strategies", caption, partial(_by_amount, replay, curves))


def baseline_of(replay: ReplayFindings) -> str:
    """The name of single, with which the others are compared. It may name its source."""
    return next(name for name in replay.strategies if name not in replay.comparisons)


def comparison_charts(replay: ReplayFindings, other: str) -> list[Chart]:
    pair, gaps = (baseline_of(replay), other), replay.comparisons[other]
    task = next(task for task in replay.by_task if task.task == replay.example_task)
    one = {name: task.curves[name] for name in pair}
    mean = {name: replay.strategies[name].curve for name in pair}
    colour = styles(replay.strategies)[other]["color"]
    avoided = f"The share of {other}'s errors that single avoids"
    charts = {
        "one-task": (f"One task: {task.task}.", partial(_by_amount, replay, one)),
        "by-amount": ("Score by money spent.", partial(_by_amount, replay, mean)),
        "by-fraction": (
            "Score by share of the cost of labelling all of a task's training items once.",
            partial(_by_fraction, replay, pair),
        ),
        "error-reduction-by-amount": (
            f"{avoided}, by money spent.",
            partial(_reduction, gaps.by_amount, _SPENT, colour),
        ),
        "error-reduction-by-fraction": (
            f"{avoided}, by share of the full budget.",
            partial(_reduction, gaps.by_fraction, _SHARE, colour),
        ),
    }
    if replay.setup.tasks == 1:
        del charts["one-task"]  # the same as the next
    return [Chart(f"{other}-{name}", *chart) for name, chart in charts.items()]


def _scores(replay: ReplayFindings, name: str, x: list[float], points: Any, axes: Any) -> None:
    style = styles(replay.strategies)[name]
    band(axes, x, points, style["color"])
    line(axes, x, [point.score for point in points], label=name, **style)


def _by_amount(
    replay: ReplayFindings, curves: Mapping[str, Sequence[CurvePoint]], axes: Any
) -> None:
    for name, points in curves.items():
        _scores(replay, name, [point.budget for point in points], points, axes)
    if points[0].tasks > 1:
        right = axes.twinx()
        x, tasks = [point.budget for point in points], [point.tasks for point in points]
        right.step(x, tasks, where="mid", color="#777777", linestyle=":", label="tasks in the mean")
        right.set(ylabel="Tasks in the mean", ylim=(0, None))
        right.spines.right.set_visible(True)
        right.grid(False)
        right.locator_params(axis="y", integer=True, nbins=5)
    label(
        axes,
        money_axis(_SPENT if replay.setup.tasks > 1 else "Money spent"),
        score_axis(replay.setup),
    )


def _by_fraction(replay: ReplayFindings, names: Any, axes: Any) -> None:
    for name in names:
        points = replay.strategies[name].by_fraction[9:]  # below a tenth is the climb from guessing
        _scores(replay, name, [100 * point.fraction for point in points], points, axes)
    label(axes, _SHARE, score_axis(replay.setup))


def _reduction(gaps: GapCurve, x_name: str, colour: str, axes: Any) -> None:
    x = [point.at * (100 if x_name == _SHARE else 1) for point in gaps.points]
    line(axes, x, [point.error_reduction for point in gaps.points], color=colour, marker="o")
    axes.axhline(0, color="#555555", linewidth=1)
    label(axes, x_name, "Reduction in errors (%)")
