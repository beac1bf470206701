"""The answers that a strategy wants now, and those of them that the money covers."""

import math
from collections import ChainMap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot, is_model
from labelplan._core.sources import ADJUDICATOR
from labelplan._forecast.allocation import Allocation
from labelplan._jobs.job import Candidates, Job, paid_for, placeholders
from labelplan._jobs.team import fully_seen
from labelplan._replay.buying import ROUNDING
from labelplan._replay.settings import Settings
from labelplan._rounds.picking import new_in, on_offer, open_tasks, requested_rows, with_leftovers
from labelplan._strategies import Strategy, first_answers, takes_pick
from labelplan._strategies.picks import Random

MAX_ROWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Order:
    job: Job
    strategy: Strategy
    held_back: float  # of the budget, by the plan

    def __post_init__(self) -> None:
        job, setup = self.job, self.job.team.prices.setup_cost
        first = first_answers(self.strategy, len(job.team.sources.members))
        for source, people in job.team.people.items():
            overlaps = job.request.overlap > 0 and first.sum() == 1 and self.model is None
            if 0 < len(people) < (needed := first[source] * (1 + overlaps)):
                raise InputError(
                    f"{self.strategy.name} needs {needed} different people for an item here, and "
                    f"--assign names {len(people)}. Name more, or choose another --strategy."
                )
        if self.budget <= setup:
            raise InputError("--budget leaves nothing after --setup-cost. Raise it.")
        if job.round_budget is not None and not job.round_budget > setup:
            raise InputError(
                f"--round-budget is {job.round_budget:g}, but must be above 0 and any set-up."
            )

    @property
    def budget(self) -> float:
        assert self.job.request.budget is not None
        return self.job.request.budget

    @property
    def money_now(self) -> float:
        most = min(self.budget - self.held_back, self.job.round_budget or math.inf)
        return (most - self.job.team.prices.setup_cost) * (1 + ROUNDING)

    @property
    def settings(self) -> Settings:
        """A plan's, so that the two count alike."""
        return self.job.settings if takes_pick(self.strategy) else self.job.settings.at_random

    @property
    def model(self) -> int | None:
        """The source that is a model, if the strategy asks one."""
        return min(self.strategy.most_per_item.keys() & self.job.team.sources.models, default=None)


def wanted_rows(
    whole: Pilot,
    counted: Pilot,
    candidates: Candidates,
    allocation: Allocation,
    features: str | None,
    order: Order,
) -> pd.DataFrame:
    """A row for each answer that is wanted now, with the number of its source."""
    pick, overlap = order.settings.pick, order.job.request.overlap
    offered = _offered(whole, candidates.items, allocation.items, order)
    counts = offered["task"][: allocation.items].value_counts()
    tasks = open_tasks(counted, offered, exhausted_items(whole, order), features, order.settings)
    if not tasks:
        return offered.assign(source=0, step="", picked="")
    rounds = [new_in(t, pick, counts.get(name, 0), overlap) for name, t in tasks.items()]
    new, marks = [items for items, _ in rounds], ChainMap(*(own for _, own in rounds))
    table = requested_rows(list(tasks.values()), new, order.strategy, allocation.setting)

    is_new = table["step"] == "new"
    copies = np.ones(is_new.sum(), int)
    copies[: int(allocation.overlap.sum())] = 2  # the order is random already
    new_rows = table[is_new].iloc[np.repeat(np.arange(len(copies)), copies)]
    new_rows = new_rows.assign(picked=new_rows["item"].map(dict(marks)))
    new_rows = with_leftovers(new_rows, whole, candidates, order.settings.seed)
    return pd.concat([table[~is_new].assign(picked=""), new_rows], ignore_index=True)


def _offered(pilot: Pilot, candidates: pd.DataFrame, count: int, order: Order) -> pd.DataFrame:
    """The items to choose among. Those that the strategy's model has labelled come first."""
    if not len(candidates):
        return placeholders(pilot, count)
    if order.model is None or not isinstance(order.settings.pick, Random):
        return on_offer(pilot, candidates, count, order.settings)
    ordered = on_offer(pilot, candidates, len(candidates), order.settings)
    paid = paid_for(pilot, ordered, order.settings.sources)[order.model]
    return ordered.iloc[np.argsort(~paid, kind="stable")[:count]]


def within_means(table: pd.DataFrame, pilot: Pilot, order: Order) -> tuple[pd.DataFrame, float]:
    """The rows that the money covers, and their cost. An item's rows stay together.

    The allocation has paid for the new items, so the work on old ones gives way to them. Under a
    round's limit it is the new items that wait.
    """
    prices, is_new = order.job.team.prices, (table["step"] == "new").to_numpy()
    collects = is_new & ~table["item"].duplicated().to_numpy()
    if order.model is not None:
        collects &= ~paid_for(pilot, table, order.settings.sources)[order.model]
    costs = collects * prices.item_price + order.job.team.prices_of(table)
    left = (order.budget - prices.setup_cost) * (1 + ROUNDING) - costs[is_new].sum()
    wanted = is_new | (costs.cumsum() <= left)
    table, costs = table[wanted], costs[wanted]
    spent = pd.Series(costs.cumsum()).groupby(table["item"].to_numpy()).transform("max")
    kept = (spent <= order.money_now).to_numpy()
    return table[kept].reset_index(drop=True), float(costs[kept].sum())


def owed_by_people(pilot: Pilot) -> pd.DataFrame:
    """A model's blank row is an answer that it failed to give, and not one that is on its way."""
    return pilot.outstanding[~is_model(pilot.outstanding)]


def exhausted_items(pilot: Pilot, order: Order) -> dict[int, set[str]]:
    """The items that each source cannot be asked about: it has answered, or the work is out."""
    out, sources = set(owed_by_people(pilot)["item"]), order.settings.sources
    found = {
        s: out | fully_seen(pilot.labels, team)
        for s, team in order.job.team.people.items()
        if s in sources.people
    }
    for model in sources.models:
        is_own = pilot.outstanding["annotator"].isin(sources.members[model].annotators)
        found[model] = set(pilot.outstanding["item"][is_own])
    return found | {ADJUDICATOR: out}
