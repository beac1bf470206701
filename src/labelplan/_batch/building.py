"""From a strategy and a budget to a batch, its cost and its reserve."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._batch.assign import fully_seen
from labelplan._batch.batch_request import BatchRequest
from labelplan._batch.candidates import Candidates
from labelplan._batch.findings import BatchFindings
from labelplan._batch.picking import check_can_pick, first_round, pick_notes
from labelplan._batch.requests import open_tasks
from labelplan._batch.rows import (
    exhausted_items,
    handed_out,
    owed_by_people,
    wanted_rows,
    within_means,
)
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.money import money
from labelplan._core.pilot import Pilot
from labelplan._core.sources import price_list
from labelplan._forecast.measure.measuring import count_answers
from labelplan._forecast.measure.rates import PerItemRates
from labelplan._forecast.measure.simulated import assumed_rates
from labelplan._forecast.sources.evidence import count_by_source, fixed_rates
from labelplan._forecast.spending.allocation import Allocation, Constraints, allocate, demand_of
from labelplan._forecast.spending.backlog import backlog_of
from labelplan._replay.experiment import features_for, prepare_to_count
from labelplan._replay.selection import noise_is_known
from labelplan._replay.settings import Workers
from labelplan._state import counted_part
from labelplan._strategies import Correct, ModelAlone, first_answers, is_cast, most_labels

MAX_ROWS = 1_000_000


def build_batch(
    pilot: Pilot, candidates: Candidates, request: BatchRequest, workers: Workers
) -> tuple[pd.DataFrame, BatchFindings]:
    if isinstance(request.strategy, ModelAlone | Correct):  # it chooses for itself
        request = replace(request, settings=request.settings.at_random)
    prices, pool = price_list(request.prices), request.plan.pool_size
    rates, rates_basis = _rates(pilot, request, workers)
    # A corrector learns from the pilot, even if the final model will not.
    counted = counted_part(pilot, request.plan.from_scratch and request.model is None)
    on_sale = min(len(candidates.items) or math.inf, math.inf if pool is None else pool)
    in_all = _allocation(counted, rates, on_sale, request)
    check_can_pick(request.settings.pick, pilot, candidates, in_all.items)
    allocation = first_round(in_all, request.settings.pick, counted, _most_items(in_all, request))
    features = features_for(pilot, request.settings, request.strategy)
    table = wanted_rows(pilot, counted, candidates, allocation, features, request)
    table, cost = within_means(table, pilot, request)
    table = handed_out(table, pilot, request)

    steps, cost = table["step"].value_counts(), prices.setup_cost + cost
    reserve = max(min(prices.setup_cost + in_all.cost(prices), request.budget) - cost, 0)
    if table.empty and request.round_budget is None:
        reserve = 0.0
    table["source"] = np.array([source.name for source in prices.sources])[table["source"]]
    unspent = request.budget - cost - reserve
    return table, BatchFindings(
        strategy=request.strategy.name,
        budget=request.budget,
        cost=round(cost, 9),
        reserve=round(reserve, 9),
        new_items=table.loc[table["step"] == "new", "item"].nunique(),
        labels=int(steps.get("new", 0)),
        rechecks=int(steps.get("recheck", 0)),
        adjudications=int(steps.get("adjudicate", 0)),
        workload=_tally(table["annotator"]),
        prices=request.prices,
        basis=(rates_basis if reserve > 1e-9 else Basis())
        + _feature_notes(features, request)
        + pick_notes(table, features, request.settings)
        + Basis(warnings=_warnings(pilot, candidates, table, unspent, on_sale, request)),
        done=table.empty and reserve < 1e-9 and owed_by_people(pilot).empty,
        by_source=_tally(table["source"]),
    )


def _most_items(in_all: Allocation, request: BatchRequest) -> int | None:
    """The new items that --round-budget could cover."""
    prices = price_list(request.prices)
    if request.round_budget is None or request.model is not None:
        return None
    first = first_answers(request.strategy, len(prices.sources))
    each = float(prices.cost(1, first + in_all.overlap / max(in_all.items, 1)))
    return min(int(request.money_now / each), in_all.items)


def _tally(names: pd.Series) -> dict[str, int]:
    return {str(name): int(n) for name, n in names.value_counts().sort_index().items()}


def _rates(
    pilot: Pilot, request: BatchRequest, workers: Workers
) -> tuple[Mapping[str, PerItemRates], Basis]:
    if isinstance(request.strategy, ModelAlone | Correct):
        return fixed_rates(request.strategy, len(request.settings.roster.members)), Basis()
    experiment = prepare_to_count(pilot, request.settings.at_random, request.strategy)
    if experiment is None:
        rates = assumed_rates(request.strategy)
    elif is_cast(request.strategy):
        rates = count_by_source(experiment, workers)
    else:
        rates = count_answers(experiment, workers)
    if most_labels(request.strategy) == 1:  # nothing follows from a label
        return rates, Basis()
    if experiment and noise_is_known([data.task for data in experiment.tasks]):
        note = "The reserve is what the strategy went on to buy when replayed on the pilot."
        return rates, Basis(measured=(note,))
    note = "Too few items have two labels to set the reserve, so about a fifth are taken to differ."
    return rates, Basis(assumed=(note,))


def _allocation(
    pilot: Pilot, rates: Mapping[str, PerItemRates], on_sale: float, request: BatchRequest
) -> Allocation:
    prices, nothing, plan = price_list(request.prices), pd.DataFrame({"task": []}), request.plan
    tasks = open_tasks(pilot, nothing, exhausted_items(pilot, request), None, request.settings)
    backlog = backlog_of(request.strategy, [t.state for t in tasks.values()], len(prices.sources))
    demand = demand_of(backlog, rates)
    constraints = Constraints(prices, on_sale, plan.from_scratch, plan.overlap, plan.paid)
    amount = max(request.budget - prices.setup_cost - request.held_back, 0)
    allocation = allocate(demand, constraints, amount)
    if allocation.collected * demand.first.sum() > MAX_ROWS and request.round_budget is None:
        raise InputError(
            f"This budget buys {allocation.items:,} items, and a batch holds at most "
            f"{MAX_ROWS:,} labels. Spend it in stages, with --round-budget."
        )
    return allocation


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
        and request.model is None
        and len(request.assign) == 1
        and (n := len(fully_seen(pilot.labels, request.assign)))
    ):
        warnings.append(f"{n:,} items cannot be re-checked by anyone else in --assign.")
    if owed := len(owed_by_people(pilot)):
        warnings.append(
            f"{owed:,} rows of an earlier batch are still blank, and their items were not dealt "
            "again. Delete those rows to cancel them."
        )
    if table.empty and unspent < 0.99 * request.budget and request.round_budget:
        warnings.append("--round-budget is too small for the next label. Raise it.")
    elif unspent > 0.05 * request.budget or table.empty:
        cause = (
            "there is nothing more to buy"
            if new_items == on_sale or request.model
            else "it buys no more"
        )
        if request.held_back:
            cause = "spending it is forecast to lower the score"
        warnings.append(
            f"{money(unspent)} of the budget is unspent: {cause} under {strategy.name}."
        )
    return tuple(warnings)
