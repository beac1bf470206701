"""The controls of a plan's report. Each answer is worded here, so the page computes nothing."""

from dataclasses import replace

from labelplan._core.money import with_currency
from labelplan._core.wording import money
from labelplan._forecast.caveats import TESTED_REACH, is_beyond_testing
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.scenario_findings import BUDGET, ITEM_PRICE, Axis, Scenario
from labelplan._report.page import Answer, Controls, Slider
from labelplan._report.plan_answer import details, facts, is_futile, lead, steps

_TITLES = {"people": "Price of a label", "adjudicator": "Price of settling a disagreement"}
_SHARED_FIELDS = ("items", "labels", "rechecks", "adjudications", "by_source", "cost", "action")
_FORECAST = ("score", "low", "high", "held_back")
_NOTHING_LEFT = Answer("The set-up and any test set would take the whole budget.")


def controls(plan: PlanFindings) -> Controls | None:
    if not (found := plan.scenarios) or is_futile(plan):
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
    text = details(other)
    if is_beyond_testing(outcome.reach):
        text += (
            f" This is {outcome.reach:,.0f} times the pilot's items, and the forecast was tested "
            f"up to {TESTED_REACH} times, so spend in stages."
        )
    return Answer(lead(other), text, facts(other), steps(other))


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
        picks={},
        recommended_pick=None,
        sources=plan.sources and replace(plan.sources, people_alone=None, skipped=()),
    )
