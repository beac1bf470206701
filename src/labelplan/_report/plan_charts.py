"""The charts of a plan."""

from functools import partial
from typing import Any

import numpy as np

from labelplan._core.prices import money_axis
from labelplan._forecast.findings import PlanFindings, WinnerMap
from labelplan._report.common import score_axis
from labelplan._report.page import Chart
from labelplan._report.plan_answer import is_futile
from labelplan._report.plotting import band, label, line, styles

FACTORS = {
    "item_price": "the price of collecting an item",
    "adjudication_price": "the price of an adjudication",
    "annotator_accuracy": "annotator accuracy",
    "adjudicator_accuracy": "adjudicator accuracy",
}


def curve_charts(plan: PlanFindings) -> list[Chart]:
    measured, forecast = (
        Chart(
            "measured",
            f"Measured (solid): {'the stand-in' if plan.stand_in else 'models'} trained on parts "
            "of your pilot, from nothing, against what those parts would cost. "
            "Bands are 90% ranges.",
            partial(_measured, plan),
        ),
        Chart(
            "forecast",
            f"Forecast (dashed): what your money buys. The band is the 90% range for "
            f"{plan.recommended}; the others rise and fall with it, so gaps are surer than levels.",
            partial(_forecast, plan),
        ),
    )
    any_measured = any(own.measured for own in plan.strategies.values())
    return [measured, forecast] if any_measured else [forecast]


def map_charts(plan: PlanFindings) -> list[Chart]:
    return [
        Chart(
            f"winner-by-{own.price.replace('_', '-')}",
            f"The forecast winner at your budget, by {FACTORS[own.price]} and "
            f"{FACTORS[own.accuracy]}. Near a border, the choice matters little.",
            partial(_map, plan, own),
        )
        for own in plan.maps
        if len({name for row in own.winners for name in row}) > 1
    ]


def _measured(plan: PlanFindings, axes: Any) -> None:
    for name, style in styles(plan.strategies).items():
        if not (points := plan.strategies[name].measured):
            continue
        costs = [point.cost for point in points]
        band(axes, costs, points, style["color"])
        line(axes, costs, [point.score for point in points], label=name, **style)
    axes.set_xlim(left=0)
    label(axes, money_axis("Cost of the labels"), score_axis(plan.setup))


def _forecast(plan: PlanFindings, axes: Any) -> None:
    for name, style in styles(plan.strategies).items():
        points = plan.strategies[name].curve[
            2 * plan.from_scratch :
        ]  # skip the climb from guessing
        budgets = [point.budget for point in points]
        if name == plan.recommended:
            band(axes, budgets, points, style["color"])
        line(axes, budgets, [point.score for point in points], label=name, linestyle="--", **style)
    axes.axvline(plan.budget, color="#555555", linewidth=1)
    place = axes.get_xaxis_transform()
    axes.text(plan.budget, 0.02, " budget", transform=place, color="#555555", fontsize=10)
    if plan.target:
        axes.axhline(100 * plan.target.score, color="#555555", linestyle=":", label="target")
    if plan.signal and is_futile(plan):
        axes.axhline(100 * plan.signal.floor, color="#555555", linestyle="-.", label="a guess")
    axes.set_xlim(left=0)
    label(axes, money_axis("Money spent from now"), score_axis(plan.setup))


def _map(plan: PlanFindings, own: WinnerMap, axes: Any) -> None:
    from matplotlib.colors import ListedColormap, to_rgb

    look = styles(plan.strategies)
    present = [name for name in look if any(name in row for row in own.winners)]
    colours = [0.4 + 0.6 * np.array(to_rgb(look[name]["color"])) for name in present]
    cells = [[present.index(name) for name in row] for row in own.winners]
    ratios, unit = np.array(own.prices) / plan.prices.label_price, plan.prices.label_price
    axes.set_xscale("symlog", linthresh=0.25, linscale=0.4)
    accuracies = 100 * np.array(own.accuracies)
    edges = (np.concatenate([v[:1], (v[1:] + v[:-1]) / 2, v[-1:]]) for v in (ratios, accuracies))
    palette = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(present) - 0.5}
    axes.pcolormesh(*edges, cells, edgecolors="face", linewidth=0.5, **palette)
    for name, colour in zip(present, colours, strict=True):
        axes.plot([], [], "s", color=colour, markersize=11, markeredgewidth=0, label=name)
    here = own.current_price / unit, 100 * own.current_accuracy
    star = {"color": "black", "markeredgecolor": "white", "markersize": 17, "clip_on": False}
    axes.plot(*here, "*", label="you are here", zorder=5, **star)
    ticks = [0, 0.5, 1, 2, 5, 10, 20, 40]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(False)
    x = FACTORS[own.price].removeprefix("the ").capitalize()
    label(axes, f"{x}, in labels", f"{FACTORS[own.accuracy]} (%)")
