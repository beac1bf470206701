"""The report of a plan: the answer first, then the evidence."""

from dataclasses import asdict

from labelplan._core.pilot import Reading
from labelplan._forecast.findings import PlanFindings, StrategyPlan, TargetCost
from labelplan._report.agreement_page import agreement_summary
from labelplan._report.common import basis_section, marked, reading_line, score_meaning, score_name
from labelplan._report.model_section import model_sections
from labelplan._report.page import Block, Fact, Page, Section, Table
from labelplan._report.pick_section import pick_headline, pick_sections
from labelplan._report.plan_charts import FACTORS, curve_charts, map_charts
from labelplan._report.sources_page import (
    people_would_pay,
    source_sections,
    uses_sources,
    who_does_what,
)
from labelplan._report.wording import (
    chance,
    count,
    joined,
    money,
    percent,
    points,
    points_range,
    rough,
)

WORTH_KEEPING = 0.25  # of the plan's cost: a saving that belongs in the headline


def plan_page(plan: PlanFindings, reading: Reading) -> Page:
    changes = [*_flips(plan), *_other_models(plan), *map_charts(plan)]
    return Page(
        title="Labelling plan",
        answer=_answer(plan),
        facts=_facts(plan),
        sections=[
            Section("", [*_sureness(plan), _strategies(plan)]),
            *source_sections(plan),
            Section("The strategies", [_glossary(plan), *curve_charts(plan)], in_terminal=False),
            *pick_sections(plan),
            *model_sections(plan),
            Section("The score you asked for", _target(plan)),
            Section(
                "Where the money goes", [_budget(plan)], in_terminal=len(plan.budget_lines) > 2
            ),
            Section("Is it worth spending more?", [_returns(plan)]),
            Section("What would change the answer", changes),
            Section("Agreement", agreement_summary(plan.agreement), in_terminal=False),
            basis_section(plan.basis),
        ],
        reading=reading_line(reading),
        warnings=reading.warnings + plan.basis.warnings,
        curves=[
            {"curve": kind, "strategy": name, "budget": row.pop("cost", None), **row}
            for name, own in plan.strategies.items()
            for kind, curve in (("measured", own.measured), ("forecast", own.curve))
            for row in map(asdict, curve)
        ],
    )


def _range(own: StrategyPlan) -> str:
    return f"{percent(own.low)} to {percent(own.high)}"


def _answer(plan: PlanFindings) -> str:
    if plan.learns is False and plan.goal == "model":
        return _no_learning(plan)
    return " ".join(
        filter(None, [_purchase(plan), pick_headline(plan), _pool_limit(plan), _saving(plan)])
    )


def _no_learning(plan: PlanFindings) -> str:
    best, setup = plan.strategies[plan.recommended], plan.setup
    features = "other --features"
    if setup.features in ("tfidf", "chars", "window", "wsd", "raw"):
        features += ", such as embeddings"
    return (
        f"Do not spend on labels for this learner yet: in the pilot, {setup.learner} on "
        f"{setup.features} features does not learn, as it ranks items no better than a guess "
        f"could. Try {features}, or a larger pilot. If you spend {money(best.cost)} anyway "
        f"({plan.recommended}), expect {percent(best.score)} {score_name(setup)} "
        f"(90% range {_range(best)})"
        + (f", where a guess gets {percent(plan.signal.floor)}." if plan.signal else ".")
    )


def _pool_limit(plan: PlanFindings) -> str:
    if not plan.pool_is_limit:
        return ""
    left = plan.budget - plan.strategies[plan.recommended].cost
    return f"The pool is the limit, not the money: its items run out with {money(left)} left."


def _saving(plan: PlanFindings) -> str:
    close, best = plan.cheapest_close, plan.strategies[plan.recommended]
    if not close or not close.saves or close.saves < WORTH_KEEPING * best.cost:
        return ""
    within = f"within {points(close.tolerance)} points of that ({percent(close.score)})"
    if not (close.labels or close.items) and not plan.from_scratch:
        return f"The pilot's labels alone come {within}, so you could stop and keep the rest."
    bought = count(close.items, "new item") if close.items else count(close.labels, "label")
    return (
        f"For {money(close.cost)}, {close.strategy} with {bought} comes {within}, "
        "so you could buy that and keep the rest."
    )


def _purchase(plan: PlanFindings) -> str:
    best, target = plan.strategies[plan.recommended], plan.target
    expect = f"expect {percent(best.score)} {score_name(plan.setup)} (90% range {_range(best)})"
    opening = ""
    if target and not target.reachable:
        opening = f"{percent(target.score)} is out of reach with this model. "
    if uses_sources(plan) and (steps := who_does_what(plan)) and (best.labels or best.items):
        what = "of the labels to be right" if plan.goal == "labels" else score_name(plan.setup)
        return (
            f"{opening}{' '.join(steps)} For {money(best.cost)}, expect {percent(best.score)} "
            f"{what} (90% range {_range(best)}){people_would_pay(plan)}."
        )
    if not best.labels:
        met = target and target.reachable and best.score >= target.score
        reason = "The pilot's labels already meet the target" if met else "This plan buys no label"
        return f"{opening}{reason}: {expect}."
    buy = f"Buy {count(best.items, 'new item')} and {best.action}"
    if not best.items:
        buy = f"Re-check the {best.rechecks:,} most doubtful labels, adjudicating disagreements"
    lead = ""
    if plan.runner_up:
        gap = plan.strategies[plan.runner_up].behind.value
        lead = f", {points(gap)} points ahead of {plan.runner_up}"
    return f"{opening}{buy} ({plan.recommended}), at a cost of {money(best.cost)}: {expect}{lead}."


def _facts(plan: PlanFindings) -> list[Fact]:
    best = plan.strategies[plan.recommended]
    if plan.runner_up:
        sure = Fact(
            "How sure",
            "Close call" if plan.too_close_to_call else "Clear winner",
            f"The chance that this is the best of the {len(plan.strategies)} ways compared is "
            f"{chance(best.chance_best)}.",
        )
    else:
        sure = Fact("How sure", "Not compared", "No other strategy was assessed.")
    return [
        Fact(
            "You pay",
            money(best.cost),
            f"For {count(best.labels, 'label')}"
            + (
                f" and about {count(best.adjudications, 'adjudication')}"
                if best.adjudications
                else ""
            )
            + f", from a budget of {money(plan.budget)}.",
        ),
        Fact(
            "You can expect",
            percent(best.score, 0),
            f"{score_meaning(plan.setup)}. "
            f"The pilot alone gives {percent(plan.pilot_score.value, 0)}.",
        ),
        sure,
    ]


def _sureness(plan: PlanFindings) -> list[Block]:
    if advice := plan.overlap_advice:
        return [
            f"Only single could be assessed. To compare it with the others, have "
            f"{count(advice.items, 'pilot item')}, chosen at random, labelled a second time "
            f"(about {money(advice.cost)}), and plan again."
        ]
    if not (risk := plan.risk) or not plan.runner_up:
        return []
    text = f"The runner-up, {plan.runner_up}, is to {plan.strategies[plan.runner_up].action}. "
    if not plan.too_close_to_call:
        return [text + "The lead is clear: it stays above zero across its 90% range."]
    text += (
        f"Too close to call against {joined(plan.too_close_to_call)}. If {plan.recommended} is "
        f"the wrong choice, it loses at most {points(risk.worst_loss)} points, 19 times in 20. "
        f"A pilot with {risk.larger_pilot_items:,} more items, labelled twice and adjudicated "
        f"({money(risk.larger_pilot_cost)}), "
    )
    if risk.larger_pilot_pays:
        return [text + "is worth buying first, to choose better for the rest of the money."]
    return [text + "is not worth buying just to decide."]


def _strategies(plan: PlanFindings) -> Table:
    rows = [
        [
            marked(name, own),
            f"{own.items:,}",
            money(own.cost),
            percent(own.score),
            _range(own),
            "best" if name == plan.recommended else points_range(own.behind),
        ]
        for name, own in plan.strategies.items()
    ]
    return Table(["Strategy", "Items", "Cost", "Score", "90% range", "Points behind"], rows)


def _glossary(plan: PlanFindings) -> Table:
    rows = [
        [
            name,
            own.action[0].upper() + own.action[1:],
            percent(own.label_accuracy, 0),
            chance(own.chance_best),
        ]
        for name, own in plan.strategies.items()
    ]
    return Table(["Strategy", "What it does with items", "Labels right", "Chance best"], rows, 2)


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
            line.name.capitalize(),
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
    if plan.pool_is_limit:
        return text + "The pool runs out first, so look for more items before more money."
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
        lines.append(
            f"{flip.winner} wins if {FACTORS[flip.factor]} {moves} to {value} (now {now})."
        )
    return [lines or ["No one price or accuracy changes the winner, over the range tried."]]


def _other_models(plan: PlanFindings) -> list[Block]:
    if not plan.other_models:
        return []
    rows = [
        [
            f"{other.learner} on {other.features}",
            other.recommended + (" (close call)" if other.too_close_to_call else ""),
            "holds" if other.agrees else "does not hold",
            percent(other.score),
        ]
        for other in plan.other_models
    ]
    return [Table(["Other model", "Its winner", "The answer", "Score"], rows, 3)]
