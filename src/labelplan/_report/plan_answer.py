"""The top of a plan's report, for whoever holds the budget. It uses no strategy's name."""

import math

from labelplan._core.basis import DEFAULT_PRICES
from labelplan._core.sampling import RANDOM
from labelplan._core.wording import (
    as_typed,
    chance,
    count,
    joined,
    money,
    percent,
    points,
    points_range,
)
from labelplan._forecast.findings import LEFT_OVER, PlanFindings, StrategyPlan
from labelplan._report.common import is_on_words, model_name, score_name
from labelplan._report.page import Fact, NextStep
from labelplan._report.plan_sections import (
    blind_spots,
    people_would_pay,
    pick_headline,
    simple_model_note,
    stand_in_headline,
    uses_sources,
    who_does_what,
)

WORTH_KEEPING = 0.25  # of the plan's cost: a saving that belongs in the headline
_ONCE = "single"
_MEANINGS = {  # by a part of the metric's wording
    "F1": "F1 is a score that falls with each miss and each false alarm.",
    "kappa": "Weighted kappa is 0% for guessing and 100% for perfect ratings.",
    "closeness": "Closeness is 100% for perfect ratings, and falls with the size of each miss.",
    "balanced": "Balanced accuracy is the share right, with each class counting the same.",
    "average precision": "Average precision is 100% if the class's items are all ranked first.",
    "recall": "Recall is the share of the class that is found; precision, of finds that are right.",
}


def is_futile(plan: PlanFindings) -> bool:
    return plan.learns is False and plan.goal == "model"


def score_range(own: StrategyPlan) -> str:
    return f"{percent(own.low)} to {percent(own.high)}"


def lead(plan: PlanFindings) -> str:
    """The answer in one sentence."""
    best, target = plan.strategies[plan.recommended], plan.target
    if is_futile(plan):
        return f"Do not spend on labels yet: so far, {model_name(plan.setup)} does not learn."
    if best.labels:
        extra = " and a test set" * bool(_test_items(plan))
        buy = f"buy {count(best.labels, 'label')}{extra} for {money(best.cost)}"
        if target and not target.reachable:
            return f"{percent(target.score)} is out of reach: {buy}, and expect {_expected(plan)}."
        return f"B{buy[1:]}, and expect {_expected(plan)}."
    reason = "Buy no more labels" if best.items or best.held_back else "This plan buys no label"
    if best.cost and (best.items or best.adjudications):
        reason = f"Spend {money(best.cost)} on the labels that you already have"
    elif target and not target.reachable:
        reason = f"{percent(target.score)} is out of reach"
    elif target and best.score >= target.score:
        reason = "The labels at hand already meet the target"
    return f"{reason}: expect {_expected(plan)}."


def details(plan: PlanFindings) -> list[str]:
    """What must be read with the lead, from the most important."""
    if is_futile(plan):
        guess = f", which scores {percent(plan.signal.floor)}" if plan.signal else ""
        return [f"The model ranks items no better than a guess{guess}."]
    parts = (
        *(_held_back, blind_spots, stand_in_headline, _saving, pick_headline),
        *(simple_model_note, _meaning),
    )
    return [sentence for part in parts if (sentence := part(plan))]


def steps(plan: PlanFindings) -> list[str]:
    """Who does how much."""
    if is_futile(plan):
        example = ", such as embeddings" if is_on_words(plan.setup) else ""
        return [f"Try other --features{example}, or a larger pilot. Then plan again."]
    work = _by_sources(plan) if uses_sources(plan) else _by_annotators(plan)
    return [*_first(plan), *work, *_picking(plan)]


def next_step(plan: PlanFindings) -> NextStep:
    best, pick = plan.strategies[plan.recommended], plan.recommended_pick
    if is_futile(plan):
        return NextStep("To see whether the labels are at fault", "agreement")
    if best.buys_nothing:
        return NextStep("To write out the labels", "merge")
    is_advised = pick and _picking(plan) and plan.picks[pick].strategy == plan.recommended
    picked = {"pick": pick} if pick and is_advised and plan.pick == RANDOM else {}
    return NextStep("To hand out the work", "next", picked)


def you_pay(plan: PlanFindings) -> Fact:
    cost = plan.strategies[plan.recommended].cost
    is_guessed = any(grade.code == DEFAULT_PRICES for grade in plan.basis.grades)
    note = f"From a budget of {money(plan.budget)}"
    if plan.target and plan.target.reachable and math.isclose(cost, plan.budget):
        note = "All that the plan takes"  # as there may have been no budget
    note += ", at assumed prices." if is_guessed else "."
    if plan.pool_is_limit:
        note += f" The items run out with {money(plan.budget - cost)} left."
    return Fact("You would pay" if is_futile(plan) else "You pay", money(cost), note)


def you_expect(plan: PlanFindings) -> Fact:
    best = plan.strategies[plan.recommended]
    note = f"A forecast: {score_range(best)}, 9 times in 10."
    if plan.goal == "model":
        note += f" Your labels so far give {percent(plan.pilot_score.value)}, as measured."
    elif plan.signal:
        note += f" Giving every item the same label gets {percent(plan.signal.floor, 0)}."
    return Fact("You can expect", percent(best.score), note)


def how_sure(plan: PlanFindings) -> Fact:
    if is_futile(plan):
        return Fact("How sure", "No sign of learning", "So no way of spending can be called best.")
    if (gain := plan.gain_from_spending_all) and plan.strategies[plan.recommended].buys_nothing:
        verdict = _verdict(plan, is_clear=(gain.high or 0) < 0)
        return Fact("How sure", verdict, f"Spending it all adds {points_range(gain, '+')} points.")
    if not plan.runner_up:
        return Fact("How sure", "Not compared", "No other way of spending could be assessed.")
    if plan.strategies[plan.runner_up].behind.value < 0:
        return Fact("How sure", "A tie", "No other way is far enough ahead to be worth a change.")
    return Fact(
        "How sure",
        _verdict(plan, is_clear=not plan.too_close_to_call),
        f"The chance that this is the best of {len(plan.strategies)} ways is "
        f"{chance(plan.strategies[plan.recommended].chance_best)}.",
    )


def _verdict(plan: PlanFindings, is_clear: bool) -> str:
    """No winner is called clear beside a warning that the comparison itself is unsound."""
    unsound = "small-pilot", "few-positives", "circular-gold", "depends-on-model", "stand-in-blind"
    if is_clear and any(grade.code in unsound for grade in plan.basis.grades):
        return "Ahead, on weak evidence"
    return "Clear winner" if is_clear else "Close call"


def alternative(plan: PlanFindings) -> list[Fact]:
    """The best other way that takes one label an item, or people alone. Failing that, any."""
    others = {
        name: own
        for name, own in plan.strategies.items()
        if name != plan.recommended and not own.buys_nothing
    }
    if not others or is_futile(plan):
        return []
    people = plan.sources.people_alone if plan.sources and plan.sources.model_alone else None
    simple = [name for name in others if name.partition("@")[0] == _ONCE or name == people]
    is_simplest = plan.recommended == _ONCE and not plan.strategies[_ONCE].buys_nothing
    name = max(others if is_simplest else simple or others, key=lambda own: others[own].score)
    own, take = others[name], "With people alone, take" if name == people else "Take"
    way = f"{take} {count(own.items, 'item')} and {own.action}, for {money(own.cost)}."
    if at_par := people_would_pay(plan):
        way += f" {at_par.replace('People alone', 'They') if name == people else at_par}"
    title = "Simpler way" if name in simple and not is_simplest else "Next best way"
    return [Fact(title, percent(own.score), way)]


def _expected(plan: PlanFindings) -> str:
    score, setup = percent(plan.strategies[plan.recommended].score), plan.setup
    if plan.goal == "labels" and setup.metric != "accuracy":
        return f"{score} {score_name(setup)} from the finished labels"
    if plan.goal == "labels":
        return f"{score} of the finished labels to be right"
    return f"{score} {score_name(setup)} from {model_name(setup)}"


def _meaning(plan: PlanFindings) -> str:
    name = score_name(plan.setup).partition('"')[0]
    return next((text for part, text in _MEANINGS.items() if part in name), "")


def _held_back(plan: PlanFindings) -> str:
    best = plan.strategies[plan.recommended]
    if best.held_back <= LEFT_OVER * plan.budget:
        return ""
    why = "spending it is forecast to lower the score"
    if plan.goal == "labels" and best.items < (plan.pool or 0):
        why += ", as the trained model's guesses are right more often than the labels it would buy"
    return f"Keep the {money(plan.budget - best.cost)} that is left: {why}."


def _saving(plan: PlanFindings) -> str:
    close, best = plan.cheapest_close, plan.strategies[plan.recommended]
    if not close or not close.saves or close.saves < WORTH_KEEPING * best.cost:
        return ""
    within = f"within {points(close.tolerance)} points of that ({percent(close.score)})"
    if not (close.labels or close.items) and not plan.from_scratch:
        return f"The pilot's labels alone come {within}, so you could stop and keep the rest."
    work = f"buy {count(close.labels, 'more label')} for the pilot's items"
    if close.strategy == plan.recommended:
        work = f"buy just {count(close.labels, 'label')} in the same way"
    elif close.items:
        work = f"take {count(close.items, 'new item')} and {close.action}"
    return f"For {money(close.cost)} you could {work}, come {within}, and keep the rest."


def _test_items(plan: PlanFindings) -> int:
    return sum(line.quantity or 0 for line in plan.budget_lines if line.name == "test set")


def _first(plan: PlanFindings) -> list[str]:
    lines = []
    if items := _test_items(plan):
        lines.append(
            f"Set aside {count(items, 'item')} as a test set. Have each labelled twice, and any "
            "disagreement settled."
        )
    if (risk := plan.risk) and risk.larger_pilot_pays and plan.too_close_to_call:
        lines.append(
            f"To choose better, first enlarge the pilot by {risk.larger_pilot_items:,} items, "
            f"labelled twice with disagreements settled ({money(risk.larger_pilot_cost)}), and "
            "plan again. Or go on as follows."
        )
    return lines


def _picking(plan: PlanFindings) -> list[str]:
    pick = plan.pick if plan.pick != RANDOM else plan.recommended_pick or RANDOM
    best = plan.strategies[plan.recommended]
    kind, _, label = pick.partition(":")
    which = {"uncertain": "that it is least sure of", "likely": f'most likely to be "{label}"'}
    advice = (
        f"in rounds, and let the trained model pick the items {which.get(kind, 'to label')} "
        f"(--pick {as_typed(pick)})."
    )
    found = plan.picks[pick] if pick != plan.pick else None
    if found and (found.strategy != plan.recommended or best.held_back):
        other = plan.strategies.get(found.strategy)
        work = f" and {other.action}" if other else ""
        return [f"Or, for a higher score, take {count(found.items, 'item')}{work}. Buy {advice}"]
    leaves_a_choice = 0 < best.items < (plan.pool or math.inf)
    return [f"Buy {advice}"] if pick != RANDOM and leaves_a_choice else []


def _by_annotators(plan: PlanFindings) -> list[str]:
    best, lines = plan.strategies[plan.recommended], []
    if best.items:
        line = f"Have your annotators take {count(best.items, 'new item')} and {best.action}."
        if best.rechecks:
            line += f" Of the {count(best.labels, 'label')}, {best.rechecks:,} are re-checks."
        lines.append(line)
    elif best.labels:
        lines.append(f"Have your annotators re-check the {best.labels:,} most doubtful labels.")
    if best.adjudications:
        disputes = count(best.adjudications, "disagreement")
        lines.append(f"Have an adjudicator, such as your expert, settle about {disputes}.")
    return lines


def _by_sources(plan: PlanFindings) -> list[str]:
    lines, bought = who_does_what(plan), plan.strategies[plan.recommended].by_source
    if all(f" {n:,}" in " ".join(lines) for n in bought.values()):
        return lines
    shares = joined([f"{n:,} from {source}" for source, n in bought.items()])
    return [*lines, f"The labels to buy come to {shares}."]
