"""Who gives each label."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd


def assign(items: Iterable[str], labels: pd.DataFrame, people: Sequence[str]) -> list[str]:
    """A person for each of `items`: the least busy who has not labelled it, now or in `labels`.

    With no `people`, the names are anyone-1, anyone-2 and so on, for the team to replace.
    """
    seen = defaultdict(set)
    for item, annotator in zip(labels["item"].tolist(), labels["annotator"].tolist(), strict=True):
        seen[item].add(annotator.casefold())
    load: Counter[str] = Counter()
    assigned = []
    for item in items:
        names = people or (f"anyone-{n}" for n in itertools.count(1))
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
