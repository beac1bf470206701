"""The reports of estimates: their plan, the shares, and models' scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from labelplan._core.intervals import Estimate
from labelplan._core.pilot import Reading
from labelplan._core.prices import money, money_axis
from labelplan._core.wording import UNDEFINED, count, joined, percent, points, points_range
from labelplan._estimates.evaluation import AS_GOOD, EvaluationFindings, ModelScores
from labelplan._estimates.shares import Gap, ShareFindings
from labelplan._forecast.findings import PlanFindings
from labelplan._report.common import basis_section, cautions, reading_line
from labelplan._report.page import Block, Chart, Fact, NextStep, Page, Section, Table
from labelplan._report.plan_answer import you_pay
from labelplan._report.plotting import band, label, line, styles

MOST_IN_ANSWER, MOST_DRAWN, LONGEST_NAME = 3, 30, 28


def sample_page(plan: PlanFindings, reading: Reading) -> Page:
    assert plan.sample
    sample, best = plan.sample, plan.strategies[plan.recommended]
    which = f'the share of "{sample.label}"' if sample.label else "each class's share"
    reach = f"{which} to within {points(best.score)} points"
    bought = [f"{count(n, 'label')} from {name}" for name, n in reversed(best.by_source.items())]
    answer = f"Buy nothing: you know {which} to within {points(plan.pilot_score.value)} points."
    facts, details, then = [], [], NextStep("To get the shares", "estimate")
    if best.items:
        answer = f"Buy {joined(bought)}, for {money(best.cost)}, to know {reach}."
        then = NextStep("To hand out the sample, a round at a time", "next")
        forecast = (
            f"The margin of error, at {_level(sample.level)} confidence. A forecast: "
            f"{points(best.low)} to {points(best.high)}, 9 times in 10. Your labels so far give "
            f"±{points(plan.pilot_score.value)}."
        )
        facts = [you_pay(plan), Fact("You can expect", f"±{points(best.score)} points", forecast)]
    if best.items and plan.recommended != "single" and sample.random_labels:
        way = f"Random items alone would take {sample.random_labels:,} labels for that margin."
        facts.append(Fact("Simpler way", money(sample.random_cost or 0), way))
    for name, pays in sample.model_pays.items():
        details.append(
            f"Having {name} label every item {'pays' if pays else 'does not pay'} for itself."
        )
    if plan.target and best.score > plan.target.score < plan.pilot_score.value:
        costs = [own.cost for own in plan.target.strategies.values() if own.cost is not None]
        needs = f"would cost {money(min(costs))}" if costs else "is out of reach"
        details.insert(0, f"A margin of {points(plan.target.score)} points {needs}.")
    rows = [
        [
            name,
            f"{own.items:,}",
            money(own.cost),
            points_range(Estimate(own.score, own.low, own.high)),
        ]
        for name, own in plan.strategies.items()
    ]
    margins = [[name, points_range(own)] for name, own in sample.margins.items()]
    caption = "Forecast: the margin that your money buys. The band is its 90% range."
    return Page(
        title="Sampling plan",
        answer=answer,
        details=details,
        facts=facts,
        steps=[f"Have people {best.action}. `labelplan estimate` then gives the shares."]
        * bool(best.items),
        next_step=then,
        sections=[
            Section(
                "Ways to sample", [Table(["", "People's labels", "Cost", "Margin, points"], rows)]
            ),
            Section(
                "By class",
                [
                    Table(["Class", "Margin, points"], margins),
                    Chart("margins", caption, partial(_margins, plan)),
                ],
                in_terminal=False,
            ),
            basis_section(plan.basis),
        ],
        reading=reading_line(reading),
        cautions=cautions(reading, plan.basis),
        curves=[
            {"curve": "forecast", "strategy": name, **asdict(point)}
            for name, own in plan.strategies.items()
            for point in own.curve
        ],
    )


def _margins(plan: PlanFindings, axes: Any) -> None:
    for name, style in styles(plan.strategies).items():
        curve = plan.strategies[name].curve
        budgets = [point.budget for point in curve]
        if name == plan.recommended:
            band(axes, budgets, curve, style["color"])
        line(axes, budgets, [point.score for point in curve], label=_plain(name), **style)
    if plan.target:
        axes.axhline(100 * plan.target.score, color="#555555", linestyle=":", label="wanted")
    axes.set(xlim=(0, None), ylim=(0, None))
    label(axes, money_axis("Money spent from now"), "margin (points)")


def shares_page(found: ShareFindings, reading: Reading) -> Page:
    among = "items like these" if found.items is None else f"the {found.items:,} items"
    ranked = sorted(found.shares, key=lambda name: -found.shares[name].value)
    said = [f'{_share(found.shares[name])} are "{name}"' for name in ranked[:MOST_IN_ANSWER]]
    answer = f"Of {among}, {joined(said)}."
    if found.mean:
        answer = f"The mean rating of {among} is {_number(found.mean)}."
    bias = ["Against gold, points"] * bool(found.bias)
    rows = [
        [name, _share(own), *([points_range(found.bias[name], "+")] if found.bias else [])]
        for name, own in found.shares.items()
    ]
    note = "The last column is people's share less gold's, on the items that have both."
    shares = Table(["Class", "Share", *bias], rows, note=note * bool(found.bias))
    return Page(
        title="Shares",
        answer=answer,
        details=[
            f"That is the judgement of {found.whose}, from {count(found.sampled, 'item')}. "
            f"The intervals are {_level(found.level)}."
        ],
        sections=[
            Section(
                "", [shares, _chart("shares", "Each class's share", found.shares, "share (%)")]
            ),
            Section(f"By {found.by}", _by_group(found, ranked)),
            Section("Methods", [found.methods], in_terminal=False),
            basis_section(found.basis),
        ],
        reading=reading_line(reading),
        cautions=cautions(reading, found.basis),
    )


def _by_group(found: ShareFindings, ranked: Sequence[str]) -> list[Block]:
    """One of two classes says it all, and a mean rating says the most."""
    if not found.groups:
        return []
    shown = ranked[1:] if len(ranked) == 2 else ranked
    each = {f"{group}: {name}": own[name] for name in shown for group, own in found.groups.items()}
    table = Table(["Group and class", "Share"], [[name, _share(own)] for name, own in each.items()])
    blocks: list[Block] = [table, _chart("groups", "Shares in each group", each, "share (%)")]
    gaps = [gap for gap in found.gaps if gap.label in shown]
    rows = [
        [f"{_versus(gap)}: {gap.label}", points_range(_interval(gap), "+")]
        for gap in _clearest(gaps)
    ]
    if found.group_means:
        means = [[group, _number(own)] for group, own in found.group_means.items()]
        blocks[0] = Table(["Group", "Mean rating"], means)
        gaps = [gap for gap in found.gaps if gap.label is None]
        rows = [[_versus(gap), _number(_interval(gap), "+")] for gap in _clearest(gaps)]
    note = "Each interval holds alone. Among many gaps, some will exclude 0 by chance."
    unit = "Mean rating" if found.group_means else "Points"
    return [*blocks, Table(["Gap", unit], rows, note=note * (len(rows) > 3))]


def evaluation_page(found: EvaluationFindings, reading: Reading) -> Page:
    name, best = next(iter(found.models.items()))
    verb = "is right on" if found.against == "gold" else "agrees with people on"
    beats = "which beats" if best.beats_baseline else "which is not clearly above"
    rows = [
        [name, _share(own.accuracy), percent(own.baseline), "yes" if own.beats_baseline else "no"]
        for name, own in found.models.items()
    ]
    header = ["Model", "Accuracy", "Constant answer", "Beats it"]
    accuracies = {name: own.accuracy for name, own in found.models.items()}
    gaps = [[_versus(gap), points_range(_interval(gap), "+")] for gap in found.gaps]
    judges = [
        [
            name,
            _share(own.model),
            _share(own.person),
            points_range(own.gap, "+"),
            _VERDICTS[own.can_replace],
        ]
        for name, scores in found.models.items()
        if (own := scores.beside_person)
    ]
    note = (
        "Each is scored against the item's other people. A model can replace one person if it "
        f"beats the constant answer and is surely within {100 * AS_GOOD:g} points of them."
    )
    return Page(
        title="Evaluation",
        answer=f"{name} {verb} {_share(best.accuracy)} of items, {beats} the "
        f"{percent(best.baseline)} of the best constant answer.",
        details=[
            f"That is from {count(best.items, 'item')}, with {_level(found.level)} intervals."
        ],
        sections=[
            Section(
                "",
                [Table(header, rows), _chart("accuracy", "Accuracy", accuracies, "accuracy (%)")],
            ),
            Section("Gaps on the same items", [Table(["Gap", "Points"], gaps)]),
            Section(
                "Beside one person",
                [Table(["Judge", "The judge", "A person", "Gap", "Replaces"], judges, note=note)],
            ),
            *(
                Section(model, _details(own, found.by), in_terminal=model == name)
                for model, own in found.models.items()
            ),
            basis_section(found.basis),
        ],
        reading=reading_line(reading),
        cautions=cautions(reading, found.basis),
    )


_VERDICTS = {True: "yes", False: "no", None: "cannot tell"}


def _details(own: ModelScores, by: str | None) -> list[Block]:
    classes = [
        [name, f"{scores.items:,}", *map(_share, (scores.precision, scores.recall, scores.f1))]
        for name, scores in own.by_class.items()
    ]
    errors = [(n, a, b) for a, row in own.confusion.items() for b, n in row.items() if a != b]
    confused = [[true, given, f"{n:,.0f}"] for n, true, given in sorted(errors, reverse=True)]
    note = "These counts are weighted, as a random sample of the same size would give them."
    is_weighted = any(n != round(n) for n, _, _ in errors)
    groups = [
        [name, f"{scores.items:,}", _share(scores.accuracy), percent(scores.baseline)]
        for name, scores in own.groups.items()
    ]
    return [
        Table(["Class", "Items", "Precision", "Recall", "F1"], classes),
        Table(["Is", "Was given", "Items"], confused[:MOST_DRAWN], 2, note * is_weighted),
        Table([by or "", "Items", "Accuracy", "Constant answer"], groups),
    ]


def _chart(name: str, title: str, intervals: Mapping[str, Estimate], axis: str) -> Chart:
    """A name that a figure's font may lack, or that is long, is given in the caption."""
    shown = dict(list(intervals.items())[:MOST_DRAWN])
    fits = {own: own.isascii() and own.isprintable() and len(own) <= LONGEST_NAME for own in shown}
    names = [_plain(own) if fits[own] else f"({n})" for n, own in enumerate(shown, 1)]
    key = "".join(f" ({n}) {own}." for n, own in enumerate(shown, 1) if not fits[own])
    more = f" The first {MOST_DRAWN} are shown." * (len(intervals) > MOST_DRAWN)
    draw = partial(_intervals, names, list(shown.values()), axis)
    return Chart(name, f"{title}, with intervals.{more}{key}", draw)


def _intervals(names: Sequence[str], found: Sequence[Estimate], axis: str, axes: Any) -> None:
    colour, rows = styles(["single"])["single"]["color"], range(len(found))
    axes.figure.set_figheight(1.1 + 0.32 * len(found))
    ends = ([100 * getattr(own, end) for own in found] for end in ("low", "high"))
    axes.hlines(rows, *ends, color=colour, linewidth=2)
    axes.plot([100 * own.value for own in found], rows, "o", color=colour, clip_on=False)
    axes.set_yticks(rows, names)
    axes.set(xlabel=axis.capitalize(), ylim=(len(found) - 0.5, -0.5))


def _plain(name: str) -> str:
    return name.replace("$", r"\$")


def _clearest(gaps: Sequence[Gap]) -> list[Gap]:
    return sorted(gaps, key=lambda gap: -abs(gap.value) / ((gap.high or 0) - (gap.low or 0) or 1))


def _versus(gap: Gap) -> str:
    return f"{gap.first} less {gap.second}"


def _interval(gap: Gap) -> Estimate:
    return Estimate(gap.value, gap.low, gap.high)


def _level(level: float) -> str:
    return f"{100 * level:g}%"


def _share(found: Estimate | None) -> str:
    if found is None:
        return UNDEFINED
    return f"{percent(found.value)} ({points(found.low)} to {points(found.high)})"


def _number(found: Estimate, sign: str = "") -> str:
    return f"{found.value:{sign}z.2f} ({found.low:{sign}z.2f} to {found.high:{sign}z.2f})"
