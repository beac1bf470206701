"""The rounds that no plan chooses: the pilot, a trial of a source that joins later, and a redo."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX, class_key, quoted_names
from labelplan._core.pilot import stacked
from labelplan._core.prices import money, rough
from labelplan._core.sampling import measuring_items
from labelplan._core.sources import ADJUDICATOR
from labelplan._jobs.job import draw, item_table
from labelplan._jobs.team import Team, wanted
from labelplan._project.classes import ClassList
from labelplan._project.project import Project
from labelplan._replay.buying import ROUNDING

FEWEST_ITEMS = 20  # below which no plan is made
USEFUL_ITEMS = 200  # the smallest pilots on which the forecast was tested
ITEMS_A_CLASS = 30
AMPLE_ITEMS = 1000  # beyond which money is better spent under a plan
TRIAL_ITEMS = 100  # for people who join later
USUAL_SHARE, LARGEST_SHARE = 0.2, 0.5  # of the money
FEWEST_SHARED, MOST_SHARED = 30, 150  # items with a second label; half of them in between


class Means(NamedTuple):
    """Money for labels, after any set-up."""

    in_all: float
    now: float  # for this round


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
    pool, n_classes = item_table(project.pool), len(project.settings["classes"])
    order = draw(pool, len(pool), np.random.default_rng(seed))["item"].tolist()
    sizing, (main, *others) = size_pilot(team, means, n_classes, len(pool), order), team.by_price
    ids = order[: sizing.items]
    shared = ids[: _shared(len(ids))]
    copies = [1 + (team.can_label_twice(main) and at < len(shared)) for at in range(len(ids))]
    parts = [wanted(main, np.repeat(np.array(ids, object), copies).tolist())]
    parts += [wanted(source, shared) for source in others]
    parts += [_unanswered(project, team, model, ids) for model in team.sources.models]
    reasons = [sizing.reason, _why_overlap(team, len(shared))]
    if team.sources.models:
        reasons.append("The model labels the same items, so that it can be judged against people.")
    return stacked(*parts), tuple(reasons)


def trial_rows(
    project: Project, team: Team, means: Means, seed: int
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Rows for each source that has yet to label items that others have, so as to judge it."""
    pilot, parts, reasons = project.pilot, [], []
    at_random = set(pilot.items["item"][measuring_items(pilot)]) & project.seen_ids
    sample = np.random.default_rng(seed).permutation(np.array(sorted(at_random), object)).tolist()
    for source in *team.sources.models, *(team.by_price if len(team.by_price) > 1 else ()):
        member = team.sources.members[source]
        own = set(pilot.labels.loc[pilot.labels["annotator"].isin(member.annotators), "item"])
        if len(own & at_random) < min(FEWEST_ITEMS, len(sample)):
            most = AMPLE_ITEMS if member.is_model else TRIAL_ITEMS
            parts.append(_unanswered(project, team, source, sample[:most]))
            reasons.append(
                f"{member.name} labels items that others have, so that it can be judged. To go on "
                "without it, remove it from labelplan.toml."
            )
    rows = pd.concat(parts or [wanted(0, [])], ignore_index=True)
    return team.within(rows, min(LARGEST_SHARE * means.in_all, means.now)), tuple(reasons)


def size_pilot(
    team: Team, means: Means, n_classes: int, pool: int, order: Sequence[str] = ()
) -> Sizing:
    """`order` has the pool's items, as they would be drawn, whose sizes may set their prices."""
    cost = partial(_cost, team, order)

    def most_for(share: float) -> int:
        amount = min(share * means.in_all, means.now) * (1 + ROUNDING)
        return bisect.bisect_right(range(1, pool + 1), amount, key=cost)

    needed = max(USEFUL_ITEMS, ITEMS_A_CLASS * n_classes)
    why = f"a forecast needs {USEFUL_ITEMS}, and at least {ITEMS_A_CLASS} for each class"
    usual, most = most_for(USUAL_SHARE), most_for(LARGEST_SHARE)
    is_capped = means.now < LARGEST_SHARE * means.in_all
    if most < min(FEWEST_ITEMS, pool):
        if is_capped:
            smallest = money(cost(min(FEWEST_ITEMS, pool)))
            raise InputError(f"--round-budget is too small for a pilot, which takes {smallest}.")
        least = cost(min(FEWEST_ITEMS, pool)) / LARGEST_SHARE
        useful = cost(needed) / LARGEST_SHARE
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


def _cost(team: Team, order: Sequence[str], items: int) -> float:
    main, *others = team.by_price
    each = team.prices.item_price + sum(map(team.price, team.sources.models))
    second = team.price(main) * team.can_label_twice(main) + sum(map(team.price, others))
    sizes = [team.sizes[item] for item in order[:items]] if team.sizes else []
    in_all, shared = (n + sum(size - 1 for size in sizes[:n]) for n in (items, _shared(items)))
    return items * each + in_all * team.price(main) + shared * second


def _unanswered(project: Project, team: Team, source: int, ids: list[str]) -> pd.DataFrame:
    """A source is asked once about an item, even where it gave no class."""
    known, asked = team.sources.members[source].annotators, set[str]()
    for rows in project.everything.labels, project.live:
        asked |= set(rows.loc[rows["annotator"].isin(known), "item"])
    return wanted(source, [item for item in ids if item not in asked])


def _why_overlap(team: Team, shared: int) -> str:
    if len(team.by_price) > 1:
        return f"Every source labels {shared:,} of the items, to show how often each errs."
    if team.can_label_twice(team.by_price[0]):
        return f"Two people label {shared:,} of the items, to show how often people disagree."
    return (
        "With one person, no item gets a second label, so nothing will show how often labels are "
        'wrong. Add someone to "assign" in labelplan.toml if you can.'
    )


def redo_rows(project: Project, team: Team, means: Means) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows that the money covers, and why they are dealt."""
    columns = ["item", "annotator", "step", "source", "picked", "test", "replaces"]
    due = pd.DataFrame(list(_due(project, team)), columns=columns)
    rows = team.within(due, means.now)
    classes = quoted_names(project.settings.get("redo", ()))
    reasons = [f"The labels of {classes} are asked for again. Each new one replaces the old."]
    if rest := len(due) - len(rows):
        reasons.append(f"The money for this round leaves {rest:,} of them for a later --redo.")
    return rows, tuple(reasons)


def _due(project: Project, team: Team) -> Iterator[tuple[object, ...]]:
    """A row for each label of the `redo` classes, for whoever gave it if they are still at hand.

    Labels that were given since a class was redone are left alone, until the classes change again.
    """
    classes, answers = ClassList(project.settings), project.answers
    until = {class_key(name): len(project.rounds) + 1 for name in project.settings.get("redo", ())}
    for dealt in reversed(project.rounds):
        if dealt.classes == classes.names:
            until |= dict.fromkeys(until.keys() & map(class_key, dealt.redo), dealt.number)
    if not until:
        return
    asked = {
        (item, who): n for item, who, n in project.live[["item", "replaces", "round"]].to_numpy()
    }
    taken: defaultdict[str, set[str]] = defaultdict(set)
    for item, annotator in answers[["item", "annotator"]].to_numpy():
        taken[item].add(annotator)
    load: Counter[str] = Counter()
    columns = ["item", "annotator", "written", "round", "step", "picked", "test"]
    kept = answers[~project.by_excluded(answers)]
    for item, old, written, number, step, picked, test in kept[columns].to_numpy():
        is_due = any(number < until.get(key, 0) for key in classes.keys_in(written))
        source = _source_of(old, step, team)
        if not is_due or asked.get((item, old), 0) > number or source is None:
            continue
        people = team.people[source]
        free = [name for name in people if name not in taken[item]]
        person = old if old in people or not people else min(free, key=load.__getitem__, default="")
        if source == ADJUDICATOR:
            person = people[0]
        if person:
            taken[item].add(person)
            load[person] += 1
            yield item, person, step or "new", source, picked, bool(test), old


def _source_of(annotator: str, step: str, team: Team) -> int | None:
    """None for a model that has no price."""
    if step == "adjudicate":
        return ADJUDICATOR
    for source in *team.by_price, *team.sources.models:
        if annotator in (*team.people[source], *team.sources.members[source].annotators):
            return source
    return None if annotator.startswith(MODEL_PREFIX) else team.by_price[0]
