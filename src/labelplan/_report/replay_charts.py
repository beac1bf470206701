"""The charts of a replay. For adjudicate and discard they are the study's figures 10.1 to 10.10."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from labelplan._core.money import money_axis
from labelplan._replay.findings import CurvePoint, GapCurve, ReplayFindings
from labelplan._report.common import score_axis
from labelplan._report.page import Chart
from labelplan._report.plotting import band, label, line, styles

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
