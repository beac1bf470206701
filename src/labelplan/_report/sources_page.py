"""What a report says about who labels: the plan in words, beside the plain choices."""

from labelplan._core.sources import PEOPLE
from labelplan._core.wording import chance, count, joined, money, percent, rough
from labelplan._forecast.findings import PlanFindings, StrategyPlan
from labelplan._report.page import Block, Section
from labelplan._report.sources_table import missed_class, sources_table

BLIND = 0.5  # the share of a class's items below which missing it belongs in the headline
FEWEST_MISSED = 5  # items of that class


def uses_sources(plan: PlanFindings) -> bool:
    return plan.sources is not None or plan.goal == "labels"


def who_does_what(plan: PlanFindings) -> list[str]:
    """The recommendation as instructions, with no strategy's name in them."""
    best, found = plan.strategies[plan.recommended], plan.sources
    kind, _, cast = plan.recommended.partition("@")
    free = found.free_labels if found else {}
    model = next((name for name in free if f"{cast}+".startswith(f"{name}+")), None)
    if model is None or kind not in ("single", "correct") or not best.items:
        items = _items(best.items, plan)
        lines = [f"Take {items} and {best.action}."] if best.items else []
    else:
        lines = [_model_line(model, best, plan)]
        lines += [
            f"Have {name} check the {checks:,} that it most likely got wrong."
            if checks < best.items
            else f"Have {name} label the same {count(best.items, 'item')} too."
            for name, checks in best.by_source.items()
            if name != model
        ]
    if plan.goal == "labels" and plan.pool and (rest := plan.pool - best.items) > 0:
        which = f"the other {rest:,}" if best.items else _items(rest, plan)
        lines.append(f"Let the trained model guess {which}.")
    if found and found.skipped:
        lines.append(f"Skip {joined(found.skipped)}.")
    return lines


def people_would_pay(plan: PlanFindings) -> str:
    found = plan.sources
    if not found or not found.model_alone or found.people_alone in (None, plan.recommended):
        return ""
    if not plan.strategies[plan.recommended].items:
        return ""
    if found.people_alone_cost is None:
        return "People alone are not forecast to reach that score, even on the whole pool."
    return f"People alone would reach that score for about {rough(found.people_alone_cost)}."


def blind_spots(plan: PlanFindings) -> str:
    """Of the sources that the plan relies on, whose accuracy alone would hide them."""
    cast = plan.recommended.partition("@")[2] or PEOPLE
    return " ".join(
        f"In the pilot, {own.source} is {percent(own.accuracy, 0)} right"
        f"{_constant(own.baseline, 0)}, and {missed_class(missed)}."
        for own in plan.agreement.by_source
        if f"+{own.source}+" in f"+{cast}+" and plan.strategies[plan.recommended].items
        if (missed := own.missed) and missed.items >= FEWEST_MISSED
        if missed.found < BLIND * missed.items
    )


def source_sections(plan: PlanFindings) -> list[Section]:
    if not uses_sources(plan):
        return []
    blocks = [*_beside_the_plain_choices(plan), *sources_table(plan.agreement.by_source)]
    return [Section("Who should label", blocks), Section("Confirming the target", _audit(plan))]


def _constant(baseline: float | None, digits: int) -> str:
    """Results of earlier releases have none."""
    return "" if baseline is None else f" (a constant answer gets {percent(baseline, digits)})"


def _items(n: int, plan: PlanFindings) -> str:
    return f"all {count(n, 'item')}" if n == plan.pool and n > 1 else count(n, "item")


def _model_line(model: str, best: StrategyPlan, plan: PlanFindings) -> str:
    bought = best.by_source.get(model, 0)
    if not bought:
        return f"Use the labels that {model} has already given {_items(best.items, plan)}."
    done = f", of which it has done {best.items - bought:,}" if bought < best.items else ""
    return f"Let {model} label {_items(best.items, plan)}{done}."


def _beside_the_plain_choices(plan: PlanFindings) -> list[Block]:
    if not (found := plan.sources):
        return []
    lines = []
    for who, name in ("People alone", found.people_alone), ("The model alone", found.model_alone):
        if name is not None and (own := plan.strategies.get(name)):
            outcome = f"reach {percent(own.score)}, for {money(own.cost)}"
            if own.held_back and own.buys_nothing:
                outcome = "only lower the score"
            lines.append(f"{who} ({name}) would {outcome}.")
    if found.model_beats_learner:
        lines.append(
            f"The model's own answers score {percent(found.model_score)} on the pilot"
            f"{_constant(found.model_baseline, 1)}, which is above the trained learner's forecast. "
            "If you can afford to call the model on every item that you will need to classify, "
            "you may not need to train anything."
        )
    if found.compared > len(plan.strategies):
        lines.append(f"Of {found.compared} strategies compared, {len(plan.strategies)} are shown.")
    return [lines]


def _audit(plan: PlanFindings) -> list[Block]:
    if not (audit := plan.audit) or not plan.target:
        return []
    return [
        f"Once the labels are in, have an expert check {audit.items:,} of them, chosen at random "
        f"(about {money(audit.cost)}, beyond the budget). With at most {audit.most_errors:,} "
        f"wrong, {percent(plan.target.score)} is confirmed at 95% confidence. "
        f"The chance of that is {chance(audit.chance)}"
        + (
            ", as this plan only just gets there: aim higher to be sure."
            if audit.chance < 0.5
            else "."
        )
    ]
