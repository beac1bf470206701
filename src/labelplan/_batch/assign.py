"""Who gives each label."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.roster import Roster
from labelplan._core.sources import ANNOTATORS


def teams_of(roster: Roster, people: Sequence[str]) -> dict[int, list[str]]:
    """Who may do each source's rows: those of `people` who belong to it, or its only annotator."""
    if not roster.named:
        return {ANNOTATORS: list(people)}
    teams: dict[int, list[str]] = {source: [] for source in (*roster.people, *roster.models)}
    for person in people:
        teams[_source_of(person, roster)].append(person)
    for source, team in teams.items():
        if not team and roster.members[source].most_per_item == 1:
            team += roster.members[source].annotators
    return teams


def assign_by_source(
    rows: pd.DataFrame, labels: pd.DataFrame, roster: Roster, people: Sequence[str]
) -> np.ndarray:
    """An annotator for each row that is not a verdict. Placeholders join their source's group."""
    assigned = np.full(len(rows), "", object)
    for source, team in teams_of(roster, people).items():
        member, own = roster.members[source], (rows["source"] == source).to_numpy()
        group = "" if member.is_the_rest else f"{member.name}:"
        assigned[own] = assign(rows["item"][own].tolist(), labels, team, group)
    return assigned


def _source_of(person: str, roster: Roster) -> int:
    members = {source: roster.members[source] for source in roster.people}
    found = [source for source, own in members.items() if own.covers(person)]
    if found := found or [source for source, own in members.items() if own.is_the_rest]:
        return found[0]
    first = next(iter(members.values())).name
    raise InputError(
        f'--assign names "{person}", who belongs to no --source, and so has no price. '
        f'Name them as one of a source\'s group, such as "{first}:{person}".'
    )


def assign(
    items: Iterable[str], labels: pd.DataFrame, people: Sequence[str], group: str = ""
) -> list[str]:
    """A person for each of `items`: the least busy who has not labelled it, now or in `labels`.

    With no `people`, the names are anyone-1, anyone-2 and so on, for the team to replace.
    """
    seen = defaultdict(set)
    for item, annotator in zip(labels["item"].tolist(), labels["annotator"].tolist(), strict=True):
        seen[item].add(annotator.casefold())
    load: Counter[str] = Counter()
    assigned = []
    for item in items:
        names = people or (f"{group}anyone-{n}" for n in itertools.count(1))
        free = (name for name in names if name.casefold() not in seen[item])
        person = min(free, key=load.__getitem__) if people else next(free)
        seen[item].add(person.casefold())
        load[person] += 1
        assigned.append(person)
    return assigned


def fully_seen(labels: pd.DataFrame, people: Sequence[str]) -> set[str]:
    """The items that every one of `people` has labelled already."""
    own = labels[labels["annotator"].str.casefold().isin([name.casefold() for name in people])]
    counts = own["item"].value_counts()
    return set(counts.index[counts >= len(people)])
