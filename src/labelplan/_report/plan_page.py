"""The report of a plan: the answer first, then the evidence."""

from dataclasses import asdict, replace

from labelplan._core.basis import Basis, graded
from labelplan._core.pilot import Reading
from labelplan._core.prices import with_currency
from labelplan._core.wording import (
    capitalised,
    chance,
    count,
    money,
    percent,
    points,
    points_range,
    rough,
)
from labelplan._forecast.caveats import TESTED_REACH, is_beyond_testing
from labelplan._forecast.findings import (
    BUDGET,
    ITEM_PRICE,
    Axis,
    PlanFindings,
    Scenario,
    TargetCost,
)
from labelplan._report import plan_answer as top
from labelplan._report.agreement_page import agreement_summary
from labelplan._report.common import basis_section, cautions, learner_name, marked, reading_line
from labelplan._report.page import Answer, Block, Controls, Page, Section, Slider, Table
from labelplan._report.plan_charts import FACTORS, curve_charts, map_charts
from labelplan._report.plan_sections import (
    model_sections,
    pick_sections,
    source_sections,
)


def plan_page(plan: PlanFindings, reading: Reading) -> Page:
    return Page(
        title="Labelling plan",
        answer=top.lead(plan),
        details=top.details(plan),
        facts=[top.you_pay(plan), top.you_expect(plan), top.how_sure(plan), *top.alternative(plan)],
        steps=top.steps(plan),
        next_step=top.next_step(plan),
        cautions=cautions(reading, _poor_agreement(plan) + plan.basis),
        controls=controls(plan),
        sections=_sections(plan),
        reading=reading_line(reading),
        curves=[
            {"curve": kind, "strategy": name, "budget": row.pop("cost", None), **row}
            for name, own in plan.strategies.items()
            for kind, curve in (("measured", own.measured), ("forecast", own.curve))
            for row in map(asdict, curve)
        ],
    )


def _poor_agreement(plan: PlanFindings) -> Basis:
    advice = "Clearer guidelines are cheaper now than after you have bought the labels."
    warning = graded("poor-agreement", "high", f"{plan.agreement.verdict} {advice}")
    return Basis(warnings=(warning,) * (plan.agreement.rating == "poor"))


def _sections(plan: PlanFindings) -> list[Section]:
    """No strategy is named before the section that says what each does."""
    meanings = [f"{name}: {own.action}." for name, own in plan.strategies.items()]
    changes = [*_flips(plan), *_other_models(plan), *map_charts(plan)]
    return [
        Section("How sure is this?", [*_sureness(plan), *_spending_all(plan)]),
        Section("The ways of spending that were compared", [meanings, _strategies(plan)]),
        Section("", [_chances(plan), *curve_charts(plan)], in_terminal=False),
        *source_sections(plan),
        *pick_sections(plan),
        *model_sections(plan),
        Section("The score you asked for", _target(plan)),
        Section("Where the money goes", [_budget(plan)], in_terminal=len(plan.budget_lines) > 2),
        Section("Is it worth spending more?", [_returns(plan)]),
        Section("What would change the answer", changes),
        Section("Agreement", agreement_summary(plan.agreement), in_terminal=False),
        basis_section(plan.basis),
    ]


def _sureness(plan: PlanFindings) -> list[Block]:
    if advice := plan.overlap_advice:
        return [
            "Only labelling each item once could be assessed. To compare it with other ways, have "
            f"{count(advice.items, 'pilot item')}, chosen at random, labelled a second time "
            f"(about {money(advice.cost)}), and plan again."
        ]
    if not plan.runner_up or top.is_futile(plan):
        return []
    second = plan.strategies[plan.runner_up]
    way = f"take {count(second.items, 'item')} and {second.action}"
    if second.held_back and second.buys_nothing:
        if plan.strategies[plan.recommended].buys_nothing:
            return []
        way = "buy nothing"
    gap = f"{points(abs(second.behind.value))} points"
    gap += (
        " behind" if second.behind.value >= 0 else " ahead, which is a tie, so the usual way stands"
    )
    text = f"The next best way is to {way}. It is {gap}. "
    if not plan.too_close_to_call:
        return [text + "The lead is clear: it stays above zero across its 90% range."]
    text += f"Too close to call against {count(len(plan.too_close_to_call), 'other way')}."
    if risk := plan.risk:
        text += (
            f" If this plan is the wrong one, it loses at most {points(risk.worst_loss)} points, "
            f"19 times in 20. A pilot with {risk.larger_pilot_items:,} more items, labelled twice "
            f"with disagreements settled ({money(risk.larger_pilot_cost)}), is "
            + (
                "worth buying first."
                if risk.larger_pilot_pays
                else "not worth buying just to decide."
            )
        )
    return [text]


def _spending_all(plan: PlanFindings) -> list[Block]:
    if not (gain := plan.gain_from_spending_all):
        return []
    return [f"Spending all the money would change the score by {points_range(gain, '+')} points."]


def _strategies(plan: PlanFindings) -> Table:
    rows = [
        [
            marked(name, own),
            f"{own.items:,}",
            money(own.cost),
            percent(own.score),
            top.score_range(own),
            "best" if name == plan.recommended else points_range(own.behind),
        ]
        for name, own in plan.strategies.items()
    ]
    return Table(["Strategy", "Items", "Cost", "Score", "90% range", "Points behind"], rows)


def _chances(plan: PlanFindings) -> Table:
    rows = [
        [name, percent(own.label_accuracy, 0), chance(own.chance_best)]
        for name, own in plan.strategies.items()
    ]
    return Table(["Strategy", "Labels right", "Chance best"], rows)


def _target(plan: PlanFindings) -> list[Block]:
    if not (target := plan.target):
        return []

    def cells(own: TargetCost) -> list[str]:
        cost, low, high = ("out of reach" if c is None else rough(c) for c in vars(own).values())
        return [cost, low if low == high else f"{low} to {high}"]

    rows = [[name, *cells(target.strategies[name])] for name in plan.strategies]
    return [
        f"The chance of reaching {percent(target.score)} with {money(plan.budget)} is "
        f"{chance(target.chance)}."
        + (
            ""
            if target.reachable
            else " Better features or clearer guidelines may do what money cannot."
        ),
        Table(["Strategy", "Cost of the target", "90% range"], rows),
    ]


def _budget(plan: PlanFindings) -> Table:
    rows = [
        [
            capitalised(line.name),
            "" if line.quantity is None else f"{line.quantity:,}",
            money(line.cost),
        ]
        for line in plan.budget_lines
    ]
    return Table(["Line", "Quantity", "Cost"], [*rows, ["Budget", "", money(plan.budget)]])


def _returns(plan: PlanFindings) -> str:
    returns = plan.returns
    gain = points_range(returns.gain_from_doubling)
    text = f"Twice the budget would add {gain} points. "
    if plan.pool_is_limit and (returns.gain_from_doubling.value or 0) < returns.least_gain:
        return text + "The pool runs out first, so look for more items before more money."
    if returns.stops_helping_at is None and plan.gain_from_spending_all:
        return text + "A far larger budget would help, once more labels outweigh their errors."
    if returns.stops_helping_at is None:
        return text + "More money keeps helping as far as the forecast can see."
    return text + (
        f"From a budget of about {rough(returns.stops_helping_at)}, doubling it adds under "
        f"{points(returns.least_gain)} points."
    )


def _flips(plan: PlanFindings) -> list[Block]:
    if not plan.maps and not plan.flips:
        return []
    lines = []
    for flip in plan.flips:
        is_price = flip.factor.endswith("price")
        value = rough(flip.value) if is_price else percent(flip.value, 0)
        now = money(flip.current) if is_price else percent(flip.current, 0)
        moves = "rises" if flip.value > flip.current else "falls"
        factor = f"the price of {flip.source}" if flip.source else FACTORS[flip.factor]
        lines.append(f"{flip.winner} wins if {factor} {moves} to {value} (now {now}).")
    return [lines or ["No one price or accuracy changes the winner, over the range tried."]]


def _other_models(plan: PlanFindings) -> list[Block]:
    if not plan.other_models:
        return []
    rows = [
        [
            learner_name(other.learner, other.features),
            other.recommended + (" (close call)" if other.too_close_to_call else ""),
            "holds" if other.agrees else "does not hold",
            percent(other.score),
        ]
        for other in plan.other_models
    ]
    return [Table(["Other model", "Its winner", "The answer", "Score"], rows, 3)]


_TITLES = {"people": "Price of a label", "adjudicator": "Price of settling a disagreement"}
_SHARED_FIELDS = ("items", "labels", "rechecks", "adjudications", "by_source", "cost", "action")
_FORECAST = ("score", "low", "high", "held_back")
_NOTHING_LEFT = Answer("The set-up and any test set would take the whole budget.")


def controls(plan: PlanFindings) -> Controls | None:
    if not (found := plan.scenarios) or top.is_futile(plan):
        return None
    answers = [_answer(plan, outcome) for outcome in found.outcomes]
    return Controls(
        sliders=[
            Slider(_title(axis), [*map(_exactly, axis.values)], axis.current) for axis in found.axes
        ],
        answers=[*answers, _NOTHING_LEFT],
        grid=[len(answers) if index is None else index for index in found.grid],
    )


def _title(axis: Axis) -> str:
    if axis.kind == BUDGET:
        return "Budget"
    if axis.kind == ITEM_PRICE:
        return "Price of collecting an item"
    return _TITLES.get(axis.source or "", f"Price of a label from {axis.source}")


def _exactly(amount: float) -> str:
    """With any fraction of a cent, so that `plan` gives the same answer for what is shown."""
    has_fraction = amount >= 1 and round(amount, 2) != amount
    return with_currency(f"{amount:,.10g}") if has_fraction else money(amount)


def _answer(plan: PlanFindings, outcome: Scenario) -> Answer:
    other = _as_plan(plan, outcome)
    text = " ".join(top.details(other))
    if is_beyond_testing(outcome.reach):
        text += (
            f" This is {outcome.reach:,.0f} times the pilot's items, and the forecast was tested "
            f"up to {TESTED_REACH} times, so spend in stages."
        )
    facts = [top.you_pay(other), top.you_expect(other)]
    steps = [*top.steps(other), top.next_step(other).in_words]
    return Answer(top.lead(other), text.strip(), facts, steps)


def _as_plan(plan: PlanFindings, outcome: Scenario) -> PlanFindings:
    """The plan with the outcome as its recommendation, less what holds only at its own settings."""
    changed = {name: getattr(outcome, name) for name in (*_SHARED_FIELDS, *_FORECAST)}
    return replace(
        plan,
        recommended=outcome.strategy,
        strategies={outcome.strategy: replace(plan.strategies[plan.recommended], **changed)},
        budget=outcome.budget,
        pool_is_limit=outcome.pool_is_limit,
        cheapest_close=None,
        risk=None,
        basis=Basis(),
        picks={},
        recommended_pick=None,
        sources=plan.sources and replace(plan.sources, people_alone=None, skipped=()),
    )
