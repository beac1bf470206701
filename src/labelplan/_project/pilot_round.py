"""The rounds that come before a plan: the pilot, and a trial of any source that joins later."""

import bisect
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._batch.candidates import draw, item_table
from labelplan._core.errors import InputError
from labelplan._core.money import money, rough
from labelplan._core.sampling import measuring_items
from labelplan._project.project import Project
from labelplan._project.team import Crew, Means, Team, rows_for
from labelplan._replay.ledger import ROUNDING

FEWEST_ITEMS = 20  # below which no plan is made
USEFUL_ITEMS = 200  # the smallest pilots on which the forecast was tested
ITEMS_A_CLASS = 30
AMPLE_ITEMS = 1000  # beyond which money is better spent under a plan
TRIAL_ITEMS = 100  # for people who join later
USUAL_SHARE, LARGEST_SHARE = 0.2, 0.5  # of the money
FEWEST_SHARED, MOST_SHARED = 30, 150  # items with a second label; half of them in between


@dataclass(frozen=True)
class Sizing:
    items: int
    reason: str


def needs_pilot(project: Project) -> bool:
    return len(project.seen_ids) < FEWEST_ITEMS and len(project.pool.items) > 0


def pilot_rows(
    project: Project, team: Team, means: Means, seed: int
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The cheapest people label every item, and each source a shared part. Says why, too."""
    pool, main = item_table(project.pool), team.crews[0]
    sizing = size_pilot(team, means, len(project.settings["classes"]), len(pool))
    ids = draw(pool, sizing.items, np.random.default_rng(seed))["item"].tolist()
    shared, labels = ids[: _shared(len(ids))], project.everything.labels
    copies = [2 if main.can_label_twice and at < len(shared) else 1 for at in range(len(ids))]
    parts = [rows_for(main, np.repeat(np.array(ids, object), copies).tolist(), labels, "new")]
    parts += [rows_for(crew, shared, labels, "new") for crew in team.crews[1:]]
    parts += [_unanswered(project, model, ids) for model in team.models]
    reasons = [sizing.reason, _why_overlap(team, len(shared))]
    if team.models:
        reasons.append("The model labels the same items, so that it can be judged against people.")
    return pd.concat([part for part in parts if len(part)], ignore_index=True), tuple(reasons)


def trial_rows(
    project: Project, team: Team, means: Means, seed: int
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Rows for each source that has yet to label items that others have, so as to judge it."""
    pilot, parts, reasons = project.pilot, [], []
    at_random = set(pilot.items["item"][measuring_items(pilot)]) & project.seen_ids
    sample = np.random.default_rng(seed).permutation(np.array(sorted(at_random), object)).tolist()
    for crew in (*team.models, *(team.crews if len(team.crews) > 1 else ())):
        own = set(pilot.labels.loc[pilot.labels["annotator"].isin(crew.known), "item"])
        if len(own & at_random) < min(FEWEST_ITEMS, len(sample)):
            most = AMPLE_ITEMS if crew in team.models else TRIAL_ITEMS
            parts.append(_unanswered(project, crew, sample[:most]))
            reasons.append(
                f"{crew.name} labels items that others have, so that it can be judged. To go on "
                "without it, remove it from labelplan.toml."
            )
    rows = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame({"price": []})
    return rows[rows["price"].cumsum() <= min(LARGEST_SHARE * means.in_all, means.now)], tuple(
        reasons
    )


def size_pilot(team: Team, means: Means, n_classes: int, pool: int) -> Sizing:
    def most_for(share: float) -> int:
        amount = min(share * means.in_all, means.now) * (1 + ROUNDING)
        return bisect.bisect_right(range(1, pool + 1), amount, key=lambda n: _cost(team, n))

    needed = max(USEFUL_ITEMS, ITEMS_A_CLASS * n_classes)
    why = f"a forecast needs {USEFUL_ITEMS}, and at least {ITEMS_A_CLASS} for each class"
    usual, most = most_for(USUAL_SHARE), most_for(LARGEST_SHARE)
    is_capped = means.now < LARGEST_SHARE * means.in_all
    if most < min(FEWEST_ITEMS, pool):
        if is_capped:
            smallest = money(_cost(team, min(FEWEST_ITEMS, pool)))
            raise InputError(f"--round-budget is too small for a pilot, which takes {smallest}.")
        least = _cost(team, min(FEWEST_ITEMS, pool)) / LARGEST_SHARE
        useful = _cost(team, needed) / LARGEST_SHARE
        raise InputError(
            f"The budget leaves {money(means.in_all)}, too little for a pilot at these prices. It "
            f"takes {money(least)} to start at all, and about {rough(useful)} for a pilot that "
            "supports a forecast. Raise the budget, or check the prices."
        )
    if most < needed:
        purse = "the round's budget" if is_capped else "half of the budget"
        limit = "there are no more" if most == pool else f"{purse} buys no more"
        return Sizing(most, f"The pilot has {most:,} items, since {limit}, though {why}.")
    items = min(usual, AMPLE_ITEMS, pool // 2)
    if items <= needed:
        return Sizing(needed, f"The pilot has {needed:,} items, since {why}.")
    limits = {pool // 2: "half of the items", AMPLE_ITEMS: "ample"}
    purse = (
        "the round's budget" if means.now < USUAL_SHARE * means.in_all else "a fifth of the budget"
    )
    limit = limits.get(items, f"what {purse} buys")
    return Sizing(
        items,
        f"The pilot has {items:,} items, which is {limit}. Its {n_classes} classes need "
        f"{needed:,}, and more make the forecast surer. Its labels train the final model too.",
    )


def _shared(items: int) -> int:
    return min(items, max(FEWEST_SHARED, min(items // 2, MOST_SHARED)))


def _cost(team: Team, items: int) -> float:
    main, *others = team.crews
    each = team.prices.item_price + main.price + sum(one.price for one in team.models)
    second = main.price * main.can_label_twice + sum(crew.price for crew in others)
    return items * each + _shared(items) * second


def _unanswered(project: Project, crew: Crew, ids: list[str]) -> pd.DataFrame:
    """A source is asked once about an item, even where it gave no class."""
    work = project.live
    asked: set[str] = set()
    for rows in project.everything.labels, work:
        asked |= set(rows.loc[rows["annotator"].isin(crew.known), "item"])
    return rows_for(crew, [item for item in ids if item not in asked], work[:0], "new")


def _why_overlap(team: Team, shared: int) -> str:
    if len(team.crews) > 1:
        return f"Every source labels {shared:,} of the items, to show how often each errs."
    if team.crews[0].can_label_twice:
        return f"Two people label {shared:,} of the items, to show how often people disagree."
    return (
        "With one person, no item gets a second label, so nothing will show how often labels are "
        'wrong. Add someone to "assign" in labelplan.toml if you can.'
    )
