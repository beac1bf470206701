"""Who gives each answer, and at what price. Every row of every round is made here."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.price_list import PriceList, count_words
from labelplan._core.prices import money
from labelplan._core.sampling import RANDOM
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, Sources
from labelplan._replay.buying import ROUNDING


class Row(NamedTuple):
    """One answer that was asked for, at the price of that day."""

    item: str
    annotator: str
    step: str
    source: str
    picked: str
    price: float
    test: bool = False  # the item is kept for testing, and never trained on
    replaces: str = ""  # in a redo, the annotator whose earlier answer gives way to this one


@dataclass(frozen=True, eq=False)
class Team:
    sources: Sources
    prices: PriceList
    people: Mapping[int, tuple[str, ...]]  # who takes each source's work; none, if anyone will do
    # Where people are paid by the word, each item's words as a multiple of what `prices` are for.
    sizes: Mapping[str, float] | None = None

    @property
    def by_price(self) -> list[int]:
        """The sources of people, the cheapest first."""
        return sorted(self.sources.people, key=self.price)

    def price(self, source: int) -> float:
        return self.prices.sources[source].price

    def can_label_twice(self, source: int) -> bool:
        return len(self.people[source]) != 1

    def by_the_word(self, known: pd.DataFrame, on_sale: pd.DataFrame) -> tuple[Self, Basis]:
        """People's prices, which were for a word, become those of the usual item `on_sale`."""
        if (known["text"].str.strip() == "").all():
            raise InputError("--price-per word needs the items' texts. Name them with --text.")
        words = dict(zip(known["item"], map(count_words, known["text"]), strict=True))
        usual = float(np.mean([words[item] for item in on_sale["item"]] or [*words.values()]))
        prices = self.prices
        for source in set(range(len(prices.sources))) - set(self.sources.models):
            prices = prices.with_price(source, usual * self.price(source))
        note = (
            f"People are paid by the word, and an item has {usual:,.1f} words on average, so "
            f"prices are shown for such an item: {money(prices.sources[ANNOTATORS].price)} a label."
        )
        sizes = {item: count / usual for item, count in words.items()}
        return replace(self, prices=prices, sizes=sizes), Basis(measured=(note,))

    def prices_of(self, wanted: pd.DataFrame) -> Floats:
        """Of each answer, from its `source` and `item`."""
        source = wanted["source"].to_numpy(int)
        usual: Floats = self.prices.answer_prices[source]
        if self.sizes is None:
            return usual
        sizes = np.array([self.sizes.get(item, 1.0) for item in wanted["item"]])
        exact = [*map(_tidy, (usual * sizes).tolist())]
        return np.where(np.isin(source, self.sources.models), usual, exact)

    def within(self, wanted: pd.DataFrame, amount: float) -> pd.DataFrame:
        """The first of the answers that the money covers."""
        spent = self.prices_of(wanted).cumsum()
        return wanted.iloc[np.flatnonzero(spent <= amount * (1 + ROUNDING))]

    def rows(self, wanted: pd.DataFrame, labels: pd.DataFrame) -> tuple[Row, ...]:
        """`wanted` has a `source` by its number, and any other fields of a row but its price.

        An answer with no `annotator` goes to one who has none for its item in `labels`.
        """
        source = wanted["source"].to_numpy(int)
        who = np.array(wanted.get("annotator", [""] * len(wanted)), object)
        for number, people in self.people.items():
            member, own = self.sources.members[number], (source == number) & (who == "")
            group = "" if member.is_the_rest else f"{member.name}:"
            earlier = labels if number in self.sources.people else labels[:0]
            who[own] = assign(wanted["item"][own].tolist(), earlier, people, group)
        names = np.array([own.name for own in self.prices.sources], object)
        table = wanted.assign(annotator=who, source=names[source], price=self.prices_of(wanted))
        columns = (table[name].tolist() for name in Row._fields if name in table)
        return tuple(itertools.starmap(Row, zip(*columns, strict=True)))


def _tidy(price: float) -> float:
    """Without the noise of dividing by the usual size and multiplying again."""
    return float(f"{price:.12g}")


def make_team(
    sources: Sources, prices: PriceList, people: Sequence[str], judge: str | None
) -> Team:
    """A source's work goes to those of `people` who belong to it, or to its only annotator."""
    if len({name.casefold() for name in people}) < len(people):
        raise InputError("--assign names someone twice. Give each annotator once.")
    teams: dict[int, tuple[str, ...]] = {ADJUDICATOR: (judge or sources.members[ADJUDICATOR].name,)}
    belongs = [_source_of(person, sources) for person in people]
    for source in *sources.people, *sources.models:
        member, own = sources.members[source], itertools.compress(people, np.equal(belongs, source))
        teams[source] = tuple(own) or (member.annotators if member.most_per_item == 1 else ())
    return Team(sources, prices, teams)


def wanted(source: int, items: Sequence[str], step: str = "new") -> pd.DataFrame:
    """An answer from the source for each of these random items."""
    picked = RANDOM if step == "new" else ""
    columns = {"source": source, "step": step, "picked": picked, "test": False}
    return pd.DataFrame({"item": pd.Series(items, dtype=object), **columns})


def _source_of(person: str, sources: Sources) -> int:
    members = {source: sources.members[source] for source in sources.people}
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
