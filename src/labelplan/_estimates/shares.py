"""The work of `estimate`: each class's share, by group, and whose judgement that is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd

from labelplan._agreement.gold import sample as gold_sample
from labelplan._agreement.votes import Votes
from labelplan._core.arrays import Bools, Floats
from labelplan._core.basis import Basis
from labelplan._core.content import group_column
from labelplan._core.errors import InputError
from labelplan._core.intervals import Estimate
from labelplan._core.pilot import GOLD_ANNOTATOR
from labelplan._core.wording import count, joined, name_some
from labelplan._estimates.design import Design, scaled
from labelplan._estimates.population import Population, holds
from labelplan._estimates.strata import FEWEST_LABELS, Strata, strata_of
from labelplan._kinds import Ordinal
from labelplan._kinds.ordinal import looks_like_a_scale, own_places

MOST_GROUPS = 200
MOST_PAIRED = 10  # groups of which every two get a gap; with more, each is set beside the largest
FEWEST_GOLD = 20
FEW_GROUPS = 20  # under --group, below which intervals are rough
UNLIKELY = 1e-4  # the chance, for a random pilot, of being so unlike its pool


@dataclass(frozen=True)
class Gap:
    """The first's figure less the second's."""

    first: str
    second: str
    label: str | None  # the class, or None for a mean rating or an accuracy
    value: float
    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class ShareFindings:
    """Field names are JSON keys."""

    level: float
    items: int | None  # that the figures are for; None for an endless supply like the sample
    sampled: int
    whose: str
    shares: dict[str, Estimate]
    mean: Estimate | None  # of ratings
    by: str | None
    groups: dict[str, dict[str, Estimate]]
    group_means: dict[str, Estimate]
    gaps: tuple[Gap, ...]
    bias: dict[str, Estimate]  # each share by people's labels, less that by gold
    models: tuple[str, ...]  # whose answers made the strata
    methods: str
    basis: Basis = field(default_factory=Basis)


def estimate_shares(
    population: Population, label: str | None, by: "pd.Series[str] | None", level: float
) -> ShareFindings:
    """`label` is the class that matters most, and `by` holds each item's group."""
    check_has_sample(population)
    strata, classes = strata_of(population, label), population.classes
    design, (values, scale) = Design.of(population, strata), _with_ratings(population)
    members, notes = members_by(population, by)
    designs = {name: Design.of(population, strata, own) for name, own in members.items()}

    def named(found: Sequence[Estimate], is_gap: bool = False) -> dict[str | None, Estimate]:
        mean = [scaled(found[-1], *scale, is_gap)] if scale else []
        return dict(zip((*classes, None), (*found[: len(classes)], *mean), strict=False))

    overall = named(design.means(values, level))
    each = {name: named(own.means(values, level)) for name, own in designs.items()}
    bias, on_gold = _bias(population, level)
    return ShareFindings(
        level=level,
        items=int(population.size) if population.size < np.inf else None,
        sampled=population.n_drawn,
        whose=whose(population),
        shares={name: overall[name] for name in classes},
        mean=overall.get(None),
        by=None if by is None else str(by.name),
        groups={group: {name: own[name] for name in classes} for group, own in each.items()},
        group_means={group: own[None] for group, own in each.items() if scale},
        gaps=tuple(
            Gap(first, second, name, gap.value, gap.low, gap.high)
            for first, second in _pairs(members)
            for name, gap in named(
                designs[first].gaps(designs[second], values, level), True
            ).items()
        ),
        bias=bias,
        models=strata.models,
        methods=_methods(population, strata, level),
        basis=sample_basis(population, strata) + on_gold + notes,
    )


def check_has_sample(population: Population) -> None:
    if population.n_drawn < FEWEST_LABELS:
        why = " ".join((*population.basis.measured, *population.basis.warnings))
        raise InputError(
            "Only people's labels on items that were drawn with a known chance can measure, and "
            f"there are {population.n_drawn}. {why + ' ' if why else ''}Have people label at "
            "least 100 random items: `labelplan next --goal estimate` deals them."
        )


def members_by(
    population: Population, by: "pd.Series[str] | None"
) -> tuple[dict[str, Bools], Basis]:
    """The items of each group that has enough labels."""
    if by is None:
        return {}, Basis()
    codes, names = pd.factorize(by.str.strip(), sort=True)
    if len(names) > MOST_GROUPS:
        raise InputError(
            f'--by "{by.name}" has {len(names):,} values, and the limit is {MOST_GROUPS}. If they '
            "are clusters, such as authors, give the column to --group."
        )
    is_blank, is_sampled = (by.str.strip() == "").to_numpy(), population.is_sampled
    if not is_sampled.all() and is_blank[~is_sampled].all() and population.is_listed:
        raise InputError(f'The unlabelled items have no "{by.name}". Add that column to the pool.')
    drawn = np.bincount(codes[population.rows], population.stands_for > 0, len(names))
    named = [(at, str(name)) for at, name in enumerate(names) if name]
    thin = [f'"{name}"' for at, name in named if drawn[at] < FEWEST_LABELS]
    blank = int(is_blank.sum())
    warnings = {
        f"{name_some(thin)} had too few labels for figures of their own.": bool(thin),
        f'Left out of the groups: {count(blank, "item")} with no "{by.name}".': bool(blank),
    }
    members = {name: codes == at for at, name in named if drawn[at] >= FEWEST_LABELS}
    return members, Basis(warnings=tuple(line for line, applies in warnings.items() if applies))


def _pairs(members: dict[str, Bools]) -> list[tuple[str, str]]:
    if len(members) <= MOST_PAIRED:
        return list(combinations(members, 2))
    largest = max(members, key=lambda name: members[name].sum())
    return [(name, largest) for name in members if name != largest]


def _with_ratings(population: Population) -> tuple[Floats, tuple[float, float] | None]:
    """The classes' values and then, for ratings, the rating from 0 to 1, with the scale's ends."""
    kind, classes = population.pilot.kind, population.classes
    if isinstance(kind, Ordinal):
        places = kind.places(classes)
    elif looks_like_a_scale(classes):
        places = np.array(own_places(classes))
    else:
        return population.values, None
    ends = float(places.min()), float(places.max())
    ratings = population.values @ (places - ends[0]) / (ends[1] - ends[0] or 1)
    return np.column_stack([population.values, ratings]), ends


def whose(population: Population) -> str:
    people = sorted(population.labels["annotator"].unique())
    if len(people) == 1:
        return people[0]
    sources = sorted({name.partition(":")[0] for name in people})
    if all(":" in name for name in people):
        return f"{joined(sources)} ({count(len(people), 'annotator')})"
    return f"{count(len(people), 'annotator')} ({name_some(people)})"


def _bias(population: Population, level: float) -> tuple[dict[str, Estimate], Basis]:
    """On the random items that have both a person's label and gold, if those are a fair sample."""
    items, labels = population.items.iloc[population.rows], population.labels
    by_people = items["item"].isin(labels["item"][labels["annotator"] != GOLD_ANNOTATOR])
    at_random = (population.sample == 0) & by_people.to_numpy()
    judged = at_random & (items["gold"] != "").to_numpy()
    part = population.pilot.take(items["item"][at_random])
    if judged.sum() < FEWEST_GOLD or gold_sample(Votes.of(part)) != "fair":
        note = (
            "These are the shares that these people would find if they labelled every item. Gold "
            f"on {FEWEST_GOLD} or more random items would show whether they lean to a class."
        )
        return {}, Basis(assumed=(note,))
    members = np.isin(np.arange(len(population.items)), population.rows[judged])
    design = Design.of(population, Strata.whole(population), members, finite=False)
    codes, answers = pd.factorize(items["gold"])
    by_gold = holds(list(answers), population.classes, population.pilot.kind)[codes]
    each = zip(population.classes, population.values.T, by_gold.T, strict=True)
    found = {name: design.paired_gap(own, gold, level) for name, own, gold in each}
    leaning = [f'"{name}"' for name, own in found.items() if (own.low or 0) > 0]
    warning = (
        f"These people give {name_some(leaning)} more often than gold does. The intervals do not "
        "include that bias."
    )
    note = f"Their bias is measured on {count(int(judged.sum()), 'random item')} with gold."
    return found, Basis(measured=(note,), warnings=(warning,) * bool(leaning))


def sample_basis(population: Population, strata: Strata) -> Basis:
    """What every figure from the sample rests on."""
    at_random = int(np.count_nonzero(population.sample == 0))
    measured = f"People labelled {count(population.n_drawn, 'item')} with a known chance."
    assumed = f"The {at_random:,} items that no stratum marks are taken to be a random sample."
    warnings = []
    if (groups := population.groups) is not None:
        n_groups = len(np.unique(groups[population.rows]))
        measured += (
            f' They are in {count(n_groups, "group")} by "{group_column(population.items)}".'
        )
        if n_groups < FEW_GROUPS:
            warnings.append(f"With only {count(n_groups, 'group')}, the intervals are rough.")
    if _is_unlike_the_pool(population, strata):
        warnings.append(
            "By the models' answers, the pilot's items are unlike the pool's, so they may not be a "
            "random sample of it. If not, start afresh from the pool alone."
        )
    return population.basis + Basis((measured,), (), (assumed,) * bool(at_random), (*warnings,))


def _is_unlike_the_pool(population: Population, strata: Strata) -> bool:
    """By the G-test. Items that come in groups would fail it by chance."""
    from scipy.special import chdtrc, xlogy

    rows = population.rows[population.sample == 0]
    if len(strata) < 2 or not len(rows) or population.groups is not None:
        return False
    seen = np.bincount(strata.of_item[rows], minlength=len(strata))
    due = np.bincount(strata.of_item) * len(rows) / len(strata.of_item)
    return bool(chdtrc(len(strata) - 1, 2 * xlogy(seen, seen / due).sum()) < UNLIKELY)


def _methods(population: Population, strata: Strata, level: float) -> str:
    at_random, n = int(np.count_nonzero(population.sample == 0)), population.n_drawn
    among = f" of the {population.size:,.0f} items" if population.size < np.inf else " items"
    how = "drawn at random"
    if at_random < n:
        how = (
            f"of which {at_random:,} were drawn at random and {n - at_random:,} by stratified "
            "random sampling with Neyman allocation"
        )
    sentences = [
        f"We estimated each class's share from human labels on {n:,}{among}, {how}.",
        f"The {count(len(population.labels), 'label')} came from {whose(population)}, and an "
        "item with several counts as their mean.",
    ]
    interval = "Wilson's score intervals" if at_random == n else "score intervals, with weights"
    if len(strata) > 1:
        interval = "stratified score intervals"
        made = f"the answers of {joined(strata.models)}" if strata.models else "their task"
        sentences.append(
            f"Items were grouped into {len(strata)} strata by {made}, and each stratum was "
            "weighted by its size. No model's answer was counted as a label."
        )
    scope = "for these items, with a finite population correction"
    if column := group_column(population.items):
        scope = f'and allow for clustering by "{column}"'
    elif population.size == np.inf:
        scope = "for the process that the items came from"
    sentences.append(f"Intervals are {100 * level:g}% {interval} {scope}.")
    return " ".join([*sentences, "They cover sampling error, and not the annotators' own bias."])
