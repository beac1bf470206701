"""From a strategy and a budget to the rows of batch.csv."""

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._batch.assign import assign, fully_seen
from labelplan._batch.candidates import Candidates, placeholders
from labelplan._batch.findings import BatchFindings
from labelplan._batch.picking import check_can_pick, first_round, new_in, on_offer, pick_notes
from labelplan._batch.requests import open_tasks, requested_rows
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.money import money
from labelplan._core.pilot import Pilot
from labelplan._core.prices import Prices
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, price_list
from labelplan._forecast.allocation import Allocation, Constraints, allocate, demand_of
from labelplan._forecast.backlog import backlog_of
from labelplan._forecast.measuring import count_answers
from labelplan._forecast.rates import PerItemRates
from labelplan._forecast.simulated import assumed_rates
from labelplan._replay.experiment import features_for, prepare_to_count
from labelplan._replay.ledger import ROUNDING
from labelplan._replay.selection import noise_is_known
from labelplan._replay.settings import Settings, Workers
from labelplan._state import counted_part
from labelplan._strategies import Strategy, first_answers

MAX_ROWS = 1_000_000
COLUMNS = [
    *("item", "annotator", "step", "task", "text", "earlier_labels", "price", "label"),
    *("source", "picked"),
]


@dataclass(frozen=True, kw_only=True)
class BatchRequest:
    strategy: Strategy
    budget: float
    prices: Prices
    pool: int | None  # the most new items
    assign: Sequence[str]
    adjudicator: str
    overlap: float
    from_scratch: bool
    settings: Settings  # a plan's, so that the two count alike

    def __post_init__(self) -> None:
        if len({name.casefold() for name in self.assign}) < len(self.assign):
            raise InputError("--assign names someone twice. Give each annotator once.")
        first = first_answers(self.strategy, len(price_list(self.prices).sources))
        needed = first[ANNOTATORS] + (self.overlap > 0 and first.sum() == 1)
        if 0 < len(self.assign) < needed:
            raise InputError(
                f"{self.strategy.name} needs {needed} different people for an item here, and "
                f"--assign names {len(self.assign)}. Name more, or choose another --strategy."
            )
        if self.budget <= self.prices.setup_cost:
            raise InputError("--budget leaves nothing after --setup-cost. Raise it.")


def build_batch(
    pilot: Pilot, candidates: Candidates, request: BatchRequest, workers: Workers
) -> tuple[pd.DataFrame, BatchFindings]:
    prices, exhausted = price_list(request.prices), fully_seen(pilot.labels, request.assign)
    rates, rates_basis = _rates(pilot, request, workers)
    counted = counted_part(pilot, request.from_scratch)
    on_sale = min(
        len(candidates.items) or math.inf, math.inf if request.pool is None else request.pool
    )
    in_all = _allocation(counted, exhausted, rates, on_sale, request)
    check_can_pick(request.settings.pick, pilot, candidates, in_all.items)
    allocation = first_round(in_all, request.settings.pick, counted)
    features = features_for(pilot, request.settings, request.strategy)
    table = _rows(pilot, candidates, exhausted, allocation, features, request)
    table = _handed_out(table, pilot, request)

    steps = table["step"].value_counts()
    counts = np.bincount(table["source"], minlength=len(prices.sources))
    cost = prices.setup_cost + float(prices.cost(allocation.items, counts))
    reserve = max(min(prices.setup_cost + in_all.cost(prices), request.budget) - cost, 0)
    table["source"] = np.array([source.name for source in prices.sources])[table["source"]]
    unspent = request.budget - cost - reserve
    return table, BatchFindings(
        strategy=request.strategy.name,
        budget=request.budget,
        cost=round(cost, 9),
        reserve=round(reserve, 9),
        new_items=allocation.items,
        labels=int(steps.get("new", 0)),
        rechecks=int(steps.get("recheck", 0)),
        adjudications=int(steps.get("adjudicate", 0)),
        workload={
            str(k): int(n) for k, n in table["annotator"].value_counts().sort_index().items()
        },
        prices=request.prices,
        basis=(rates_basis if reserve > 1e-9 else Basis())
        + _feature_notes(features, request)
        + pick_notes(table, features, request.settings)
        + Basis(warnings=_warnings(pilot, candidates, table, unspent, on_sale, request)),
    )


def _rates(
    pilot: Pilot, request: BatchRequest, workers: Workers
) -> tuple[Mapping[str, PerItemRates], Basis]:
    experiment = prepare_to_count(pilot, request.settings.at_random, request.strategy)
    rates = count_answers(experiment, workers) if experiment else assumed_rates(request.strategy)
    if experiment and noise_is_known([data.task for data in experiment.tasks]):
        note = "The reserve is what the strategy went on to buy when replayed on the pilot."
        return rates, Basis(measured=(note,))
    note = "Too few items have two labels to set the reserve, so about a fifth are taken to differ."
    return rates, Basis(assumed=(note,))


def _allocation(
    pilot: Pilot,
    exhausted: set[str],
    rates: Mapping[str, PerItemRates],
    on_sale: float,
    request: BatchRequest,
) -> Allocation:
    prices, nothing = price_list(request.prices), pd.DataFrame({"task": []})
    tasks = open_tasks(pilot, nothing, exhausted, None, request.settings)
    backlog = backlog_of(request.strategy, [t.state for t in tasks.values()], len(prices.sources))
    demand = demand_of(backlog, rates)
    constraints = Constraints(prices, on_sale, request.from_scratch, request.overlap)
    allocation = allocate(demand, constraints, request.budget - prices.setup_cost)
    if allocation.items * demand.first.sum() > MAX_ROWS:
        raise InputError(
            f"This budget buys {allocation.items:,} items, and a batch holds at most "
            f"{MAX_ROWS:,} labels. Spend it in stages, with a smaller --budget."
        )
    return allocation


def _rows(
    whole: Pilot,
    candidates: Candidates,
    exhausted: set[str],
    allocation: Allocation,
    features: str | None,
    request: BatchRequest,
) -> pd.DataFrame:
    """A row for each answer to buy now, with the number of its source."""
    pick, prices = request.settings.pick, price_list(request.prices)
    if not len(candidates.items):
        offered = placeholders(whole, allocation.items)
    else:
        offered = on_offer(whole, candidates.items, allocation.items, request.settings)
    counts = offered["task"][: allocation.items].value_counts()
    tasks = open_tasks(
        counted_part(whole, request.from_scratch), offered, exhausted, features, request.settings
    )
    if not tasks:
        return offered.assign(source=0, step="", picked="")
    rounds = [new_in(t, pick, counts.get(name, 0), request.overlap) for name, t in tasks.items()]
    new, marks = [items for items, _ in rounds], ChainMap(*(own for _, own in rounds))
    table = requested_rows(list(tasks.values()), new, request.strategy, allocation.setting)

    is_new = table["step"] == "new"
    copies = np.ones(is_new.sum(), int)
    copies[: int(allocation.overlap.sum())] = 2  # the order is random already
    new_rows = table[is_new].iloc[np.repeat(np.arange(len(copies)), copies)]
    # The new items are paid for. What is left limits the work on the old ones.
    spent = prices.cost(
        allocation.items, np.bincount(new_rows["source"], minlength=len(prices.sources))
    )
    left = (request.budget - prices.setup_cost) * (1 + ROUNDING) - spent
    old_rows = table[~is_new]
    old_rows = old_rows[prices.answer_prices[old_rows["source"]].cumsum() <= left]
    parts = [old_rows.assign(picked=""), new_rows.assign(picked=new_rows["item"].map(dict(marks)))]
    return pd.concat(parts, ignore_index=True)


def _handed_out(table: pd.DataFrame, pilot: Pilot, request: BatchRequest) -> pd.DataFrame:
    """The rows with who does each, at what price, and what an adjudicator is shown."""
    is_verdict = (table["source"] == ADJUDICATOR).to_numpy()
    people = np.full(len(table), request.adjudicator, object)
    # Re-checks come first: they limit who can take them, and new items then even the load.
    people[~is_verdict] = assign(table["item"][~is_verdict].tolist(), pilot.labels, request.assign)
    earlier = pilot.labels[pilot.labels["item"].isin(table["item"][is_verdict])]
    shown = earlier.sort_values("label").groupby("item")["label"].agg(" | ".join)
    table = table.assign(
        annotator=people,
        earlier_labels=table["item"].map(shown).astype(object).where(is_verdict).fillna(""),
        price=price_list(request.prices).answer_prices[table["source"]],
        label="",
    )
    if (table["target_start"] < 0).all():
        table = table.drop(columns=["target_start", "target_end"])
    return table[COLUMNS + [name for name in table.columns if name not in COLUMNS]]


def _feature_notes(features: str | None, request: BatchRequest) -> Basis:
    if not request.strategy.uses_features:
        return Basis()
    by = f"an SVM on {features} features, " if features else ""
    return Basis(
        measured=(f"Labels are ranked for doubt by {by}the votes and each annotator's record.",)
    )


def _warnings(
    pilot: Pilot,
    candidates: Candidates,
    table: pd.DataFrame,
    unspent: float,
    on_sale: float,
    request: BatchRequest,
) -> tuple[str, ...]:
    warnings, strategy = list(candidates.warnings), request.strategy
    new_items = table.loc[table["step"] == "new", "item"].nunique()
    if new_items and not len(candidates.items):
        warnings.append(
            "No unlabelled items were given, so the new rows have placeholder ids. "
            "Put randomly chosen items in their place, or pass them with --pool FILE."
        )
    if (
        strategy.dial
        and len(request.assign) == 1
        and (n := len(fully_seen(pilot.labels, request.assign)))
    ):
        warnings.append(f"{n:,} items cannot be re-checked by anyone else in --assign.")
    if unspent > 0.05 * request.budget or table.empty:
        cause = "there is nothing more to buy" if new_items == on_sale else "it buys no more"
        warnings.append(
            f"{money(unspent)} of the budget is unspent: {cause} under {strategy.name}."
        )
    return tuple(warnings)
