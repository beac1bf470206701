"""The parts of a plan's report on the model, on which items to label, and on who labels."""

import math

from labelplan._core.sampling import RANDOM
from labelplan._core.sources import PEOPLE
from labelplan._core.wording import (
    as_typed,
    chance,
    count,
    joined,
    money,
    percent,
    points,
    points_range,
    rough,
)
from labelplan._forecast.findings import (
    LEAST_GAIN,
    ModelScore,
    PickPlan,
    PlanFindings,
    StandIn,
    StrategyPlan,
)
from labelplan._kinds import Classes
from labelplan._report.common import (
    SIMPLE_MODEL,
    learner_name,
    missed_class,
    model_name,
    sources_table,
)
from labelplan._report.page import Block, Section, Table


def simple_model_note(plan: PlanFindings) -> str:
    """The figure is from `benchmarks/finetuning.py`."""
    if plan.goal != "model" or model_name(plan.setup) != SIMPLE_MODEL:
        return ""
    if plan.setup.features != "tfidf":
        return f"The simple model is {learner_name(plan.setup.learner, plan.setup.features)}."
    advice = "To plan for a pretrained one, add --features embeddings."
    if plan.setup.kind == Classes.name and plan.setup.tasks == 1:
        advice = (
            "On three public data sets a fine-tuned one scored 8 to 17 points more: to plan for "
            "that, add --learner finetune."
        )
    return f"The simple model only counts words. {advice}"


def stand_in_headline(plan: PlanFindings) -> str:
    if not (found := plan.stand_in):
        return ""
    scores = f"your {count(len(found.scores), 'anchor')}"
    if found.finetunes:
        scores = count(found.finetunes, "real fine-tune")
    return f"The score rests on {scores}, and the ways of spending were compared on a stand-in."


def model_sections(plan: PlanFindings) -> list[Section]:
    if not (found := plan.stand_in):
        return []
    return [Section("The model and its stand-in", [_introduction(found), _scores(found)])]


def _introduction(found: StandIn) -> str:
    return (
        f"The stand-in is {learner_name(found.learner, found.features)}. The forecast follows its "
        "curve, moved onto these scores of the model itself."
    )


def _scores(found: StandIn) -> Table:
    def cells(own: ModelScore) -> list[str]:
        return [
            count(own.items, "item") + (", with errors added" if own.noisy_labels else ""),
            percent(own.measured.value),
            f"{percent(own.measured.low)} to {percent(own.measured.high)}",
            percent(own.stand_in),
        ]

    header = ["Trained on", "Fine-tuned" if found.finetunes else "Your model", "90% range"]
    return Table([*header, "Stand-in"], [cells(own) for own in found.scores])


def pick_headline(plan: PlanFindings) -> str:
    """A sentence for the answer, where the items are or should be other than random."""
    own, advised = plan.pick, plan.recommended_pick
    if own != RANDOM and own in plan.picks and plan.picks[own].chance_better:
        gain = points(plan.picks[own].gain.value, "+")
        return f"The forecast is for picked items ({own}), worth {gain} points against random ones."
    if not advised or advised == RANDOM:
        return ""
    found = plan.picks[advised]
    saving = f", or the same score for about {rough(found.saves)} less"
    return (
        "The forecast is for random items. With picked ones, expect "
        f"{percent(found.score)}{saving * bool(found.saves)}."
    )


def pick_sections(plan: PlanFindings) -> list[Section]:
    compared = bool(plan.picks and any(own.items for own in plan.picks.values()))
    blocks: list[Block] = [_advice(plan)] if compared else []
    if compared and any(own.items < (plan.pool or math.inf) for own in plan.picks.values()):
        blocks.append(_picks(plan))
    return [Section("Which items to label", blocks), Section("Positives", _positives(plan))]


def _advice(plan: PlanFindings) -> str:
    name = plan.recommended_pick or RANDOM
    if name != RANDOM:
        found = plan.picks[name]
        doubt = "The pilot is too small to rule out learning. " * (plan.learns is False)
        return (
            f"{doubt}Pick the items, with `labelplan next --pick {as_typed(name)}`. The chance "
            f"that this beats random items is {chance(found.chance_better)}. It takes "
            f"{count(found.rounds, 'round')}, each labelled before the next is chosen."
        )
    other, best = max(plan.picks.items(), key=lambda own: own[1].score)
    if best.strategy != plan.recommended and best.gain.value >= LEAST_GAIN:
        return (
            f"Under {plan.recommended}, buy at random. Picking ({other}) may pay under "
            f"{best.strategy} instead: plan again with that pick to compare the two."
        )
    if plan.pool is not None and plan.picks[RANDOM].items >= plan.pool:
        instead = f" Picking under {best.strategy} instead would gain under half a point."
        whole = "The plan buys the whole pool, so there is nothing to pick."
        return whole + instead * (best.strategy != plan.recommended)
    if plan.learns is False:
        return "Buy at random: a model that has not learned anything yet cannot guide a pick."
    return (
        "Buy at random: no pick is likely enough to gain half a point. Random items need only "
        "one round, and serve any model."
    )


def _picks(plan: PlanFindings) -> Table:
    def cells(name: str, own: PickPlan) -> list[str]:
        row = [name, own.strategy, str(own.rounds), percent(own.score)]
        row += ["", ""] if name == RANDOM else [points_range(own.gain, "+"), rough(own.saves)]
        return row + ([] if own.positives is None else [f"{own.positives:,}"])

    header = ["Pick", "Strategy", "Rounds", "Score", "Gain (90% range)", "Saves"]
    note = "Saves: the money left on reaching the score that random items reach with all of it."
    if plan.rare_class:
        header.append("Positives")
        note += " A pick often finds more positives than this, as its model improves."
    return Table(header, [cells(*own) for own in plan.picks.items()], 2, note)


def _positives(plan: PlanFindings) -> list[Block]:
    if not (rare := plan.rare_class):
        return []
    share, expected = rare.share, rare.expected_positives
    text = (
        f'"{rare.label}" is {percent(share.value)} of random items (90% range '
        f"{percent(share.low)} to {percent(share.high)}), and the pilot has "
        f"{rare.pilot_positives:,} of them. "
    )
    if items := plan.strategies[plan.recommended].items:
        text += (
            f"Expect about {expected.value:,.0f} ({expected.low:,.0f} to {expected.high:,.0f}) "
            f"among {count(items, 'new random item')}. "
        )
    return [
        f"{text}To score the class to within {100 * rare.test_precision:g} points, a test set "
        f"needs {rare.test_positives:,} of them, or about {rare.test_items:,} random items."
    ]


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
    score = percent(plan.strategies[plan.recommended].score)
    if found.people_alone_cost is None:
        return f"People alone are not forecast to reach {score}, even by labelling every item."
    return f"People alone would reach {score} for about {rough(found.people_alone_cost)}."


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
