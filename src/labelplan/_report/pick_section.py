"""The parts of a plan's report on which items to label, and on a rare class."""

import math

from labelplan._core.sampling import RANDOM
from labelplan._core.shell import as_typed
from labelplan._core.wording import chance, count, percent, points, points_range, rough
from labelplan._forecast.findings import LEAST_GAIN, PlanFindings
from labelplan._forecast.picks.findings import PickPlan
from labelplan._report.page import Block, Section, Table


def pick_headline(plan: PlanFindings) -> str:
    """A sentence for the answer, where the items are or should be other than random."""
    own, advised = plan.pick, plan.recommended_pick
    if own != RANDOM and own in plan.picks and plan.picks[own].chance_better:
        gain = points(plan.picks[own].gain.value, "+")
        return f"That is with the items picked ({own}), worth {gain} points against random ones."
    if not advised or advised == RANDOM:
        return ""
    found = plan.picks[advised]
    saving = f"; or stop at the first score, and save about {rough(found.saves)}"
    return (
        f"That is with random items. Pick them instead ({advised}), and expect "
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
