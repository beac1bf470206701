"""Who can be asked and at what price, for the rows that no strategy chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from labelplan._batch.assign import assign
from labelplan._core.prices import Prices
from labelplan._core.sampling import RANDOM


@dataclass(frozen=True)
class Crew:
    """A source, with the annotators who take its work."""

    name: str
    price: float
    people: tuple[str, ...]  # none, if anyone will do
    group: str = ""  # that the name of such a person starts with
    known: tuple[str, ...] = ()  # all its annotators, past and present, if it is a named source

    @property
    def can_label_twice(self) -> bool:
        return len(self.people) != 1


@dataclass(frozen=True)
class Team:
    crews: Sequence[Crew]  # of people, the cheapest first
    models: Sequence[Crew]
    adjudicator: Crew
    prices: Prices


class Means(NamedTuple):
    """Money for labels, after any set-up."""

    in_all: float
    now: float  # for this round


def rows_for(crew: Crew, ids: Sequence[str], labels: pd.DataFrame, step: str) -> pd.DataFrame:
    """A row for each of `ids`, given to one of the crew who has no answer for it in `labels`."""
    return pd.DataFrame(
        {
            "item": pd.Series(ids, dtype=object),
            "annotator": pd.Series(assign(ids, labels, crew.people, crew.group), dtype=object),
            "step": step,
            "source": crew.name,
            "picked": RANDOM if step == "new" else "",
            "price": crew.price,
            "test": False,
        }
    )
