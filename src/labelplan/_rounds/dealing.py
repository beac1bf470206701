"""The dealer: from a job and a strategy to a round and its reserve."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._core.basis import Basis
from labelplan._core.content import group_column, in_groups_of, named_groups
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.prices import money
from labelplan._core.sources import ADJUDICATOR
from labelplan._forecast.allocation import Allocation, Constraints, allocate, backlog_of, demand_of
from labelplan._forecast.caveats import on_the_adjudicator
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.labels import count_by_source, fixed_rates
from labelplan._forecast.measuring import count_answers
from labelplan._forecast.rates import PerItemRates, assumed_rates
from labelplan._jobs.job import Candidates, Job, placeholders
from labelplan._jobs.team import Team, fully_seen, wanted
from labelplan._kinds import Ordinal
from labelplan._replay.experiment import features_for, prepare_to_count
from labelplan._replay.selection import noise_is_known
from labelplan._replay.settings import Workers
from labelplan._rounds.picking import check_can_pick, first_round, open_tasks, pick_notes
from labelplan._rounds.round import TEST_SET, Proposal, Round
from labelplan._rounds.rows import (
    MAX_ROWS,
    Order,
    exhausted_items,
    owed_by_people,
    wanted_rows,
    within_means,
)
from labelplan._rounds.sample import sample_round
from labelplan._state import counted_part
from labelplan._strategies import Strategy, first_answers, is_pooled, most_labels

ROUND_TOO_SMALL = "--round-budget is too small for the next label. Raise it."


def next_round(job: Job) -> Proposal:
    """What `next` buys outside a project: any test set first, and then the strategy's answers."""
    if job.survey:
        return sample_round(job, job.survey)
    request, setup = job.request, job.team.prices.setup_cost
    now = min(request.budget or math.inf, job.round_budget or math.inf) - setup
    test = verdict_round(job.test_set, job.team, now)
    job, choice, held_back, basis = job.less(test.cost(())), job.strategy, 0.0, job.basis
    if choice is None or request.budget is None or request.test_precision:
        plan = job.plan(advice_only=True)
        test, job = set_test_aside(job.with_budget(plan.budget), plan, test)
        if choice is None:
            choice, held_back = plan.recommended, plan.strategies[plan.recommended].held_back
            close = ", ".join(plan.too_close_to_call)
            why = f"{choice} is what `labelplan plan` recommends for this budget"
            why += f"; {close} cannot be told from it." if close else "."
            basis += Basis(modelled=(why,), assumed=on_the_adjudicator(plan))
            basis = replace(basis, warnings=plan.basis.warnings)
        request = replace(request, budget=request.budget or plan.budget)
    found = deal(job, job.strategy_called(choice), held_back)
    return replace(
        found, round=found.round.after(test), basis=found.basis + basis, budget=request.budget
    )


def deal(job: Job, strategy: Strategy, held_back: float = 0.0) -> Proposal:
    """The strategy's next answers, within the job's money less what a plan has held back."""
    order, pilot, candidates = Order(job, strategy, held_back), job.pilot, job.candidates
    prices, pool, settings = job.team.prices, job.request.pool_size, order.settings
    rates, rates_basis = _rates(pilot, order, job.workers)
    # A corrector learns from the pilot, even if the final model will not.
    counted = counted_part(pilot, job.request.from_scratch and order.model is None)
    on_sale = min(len(candidates.items) or math.inf, math.inf if pool is None else pool)
    in_all = _allocation(counted, rates, on_sale, order)
    check_can_pick(settings.pick, pilot, candidates, in_all.items)
    allocation = first_round(in_all, settings.pick, counted, _most_items(in_all, order))
    features = features_for(pilot, settings, strategy)
    table = wanted_rows(pilot, counted, candidates, allocation, features, order)
    table, cost = within_means(table, pilot, order)

    cost += prices.setup_cost
    reserve = max(min(prices.setup_cost + in_all.cost(prices), order.budget) - cost, 0)
    if table.empty and job.round_budget is None:
        reserve = 0.0
    dealt = Round(
        strategy=strategy.name,
        item_price=prices.item_price,
        setup_cost=prices.setup_cost,
        reserve=round(reserve, 9),
        # Re-checks come first: they limit who can take them, and new items then even the load.
        rows=job.team.rows(table, pilot.labels),
    )
    warnings = _warnings(pilot, candidates, table, order.budget - cost - reserve, on_sale, order)
    basis = (rates_basis if reserve > 1e-9 else Basis()) + _feature_notes(features, order)
    basis += pick_notes(table, features, settings) + Basis(warnings=warnings)
    unnamed = None if len(candidates.items) else placeholders(pilot, allocation.items)
    return Proposal(dealt, basis, placeholders=unnamed)


def _most_items(in_all: Allocation, order: Order) -> int | None:
    """The new items that --round-budget could cover."""
    prices = order.job.team.prices
    if order.job.round_budget is None or order.model is not None:
        return None
    first = first_answers(order.strategy, len(prices.sources))
    each = float(prices.cost(1, first + in_all.overlap / max(in_all.items, 1)))
    return min(int(order.money_now / each), in_all.items)


def _rates(
    pilot: Pilot, order: Order, workers: Workers
) -> tuple[Mapping[str, PerItemRates], Basis]:
    if order.strategy.trusted_model is not None:
        return fixed_rates(order.strategy, len(order.settings.sources.members)), Basis()
    experiment = prepare_to_count(pilot, order.settings.at_random, order.strategy)
    if experiment is None:
        rates = assumed_rates(order.strategy)
    elif not is_pooled(order.strategy):
        rates = count_by_source(experiment, workers)
    else:
        rates = count_answers(experiment, workers)
    if most_labels(order.strategy) == 1:  # nothing follows from a label
        return rates, Basis()
    if experiment and noise_is_known([data.task for data in experiment.tasks]):
        note = "The reserve is what the strategy went on to buy when replayed on the pilot."
        return rates, Basis(measured=(note,))
    note = "Too few items have two labels to set the reserve, so about a fifth are taken to differ."
    return rates, Basis(assumed=(note,))


def _allocation(
    pilot: Pilot, rates: Mapping[str, PerItemRates], on_sale: float, order: Order
) -> Allocation:
    prices, nothing, plan = order.job.team.prices, pd.DataFrame({"task": []}), order.job.request
    tasks = open_tasks(pilot, nothing, exhausted_items(pilot, order), None, order.settings)
    backlog = backlog_of(order.strategy, [t.state for t in tasks.values()], len(prices.sources))
    demand = demand_of(backlog, rates)
    constraints = Constraints(prices, on_sale, plan.from_scratch, plan.overlap, plan.paid)
    amount = max(order.budget - prices.setup_cost - order.held_back, 0)
    allocation = allocate(demand, constraints, amount)
    if allocation.collected * demand.first.sum() > MAX_ROWS and order.job.round_budget is None:
        raise InputError(
            f"This budget buys {allocation.items:,} items, and a batch holds at most "
            f"{MAX_ROWS:,} labels. Spend it in stages, with --round-budget."
        )
    return allocation


def _feature_notes(features: str | None, order: Order) -> Basis:
    if not order.strategy.uses_features:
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
    order: Order,
) -> tuple[str, ...]:
    warnings, strategy = list(candidates.warnings), order.strategy
    new_items = table.loc[table["step"] == "new", "item"].nunique()
    if new_items and not len(candidates.items):
        warnings.append(
            "No unlabelled items were given, so the new rows have placeholder ids. "
            "Put randomly chosen items in their place, or pass them with --pool FILE."
        )
    if (
        strategy.dial
        and order.model is None
        and len(people := order.job.team.people[next(iter(strategy.most_per_item))]) == 1
        and (n := len(fully_seen(pilot.labels, people)))
    ):
        warnings.append(f"{n:,} items cannot be re-checked by anyone else in --assign.")
    if owed := len(owed_by_people(pilot)):
        warnings.append(
            f"{owed:,} rows of an earlier batch are still blank, and their items were not dealt "
            "again. Delete those rows to cancel them."
        )
    if table.empty and unspent < 0.99 * order.budget and order.job.round_budget:
        warnings.append(ROUND_TOO_SMALL)
    elif unspent > 0.05 * order.budget or table.empty:
        cause = (
            "there is nothing more to buy"
            if new_items == on_sale or order.model
            else "it buys no more"
        )
        if order.held_back:
            cause = "spending it is forecast to lower the score"
        warnings.append(
            f"{money(unspent)} of the budget is unspent: {cause} under {strategy.name}."
        )
    return tuple(warnings)


MOST_HELD_OUT = 0.2  # of the pool, in the groups of a test set
_STREAM = 1  # so that the draw is unrelated to those of the rounds


def verdict_round(test_set: Pilot, team: Team, amount: float) -> Round:
    """A row for each open dispute in the test set, as far as the money goes."""
    items, labels, asked = test_set.items, test_set.labels, test_set.outstanding
    differing = labels.groupby("item")["label"].nunique()
    if isinstance(kind := test_set.kind, Ordinal):  # near misses need no verdict
        spans = [np.ptp(kind.places(list(own))) for _, own in labels.groupby("item")["label"]]
        differing = differing.mask(kind.tolerates(np.array(spans)), 1)
    is_open = (items["item"].map(differing) > 1) & (items["gold"] == "")
    is_open &= ~items["item"].isin(asked.loc[asked["step"] == "adjudicate", "item"])
    rows = wanted(ADJUDICATOR, items.loc[is_open, "item"].tolist(), "adjudicate")
    rows = team.within(rows.assign(test=True), amount)
    return Round(strategy=TEST_SET, rows=team.rows(rows, labels[:0]))


def set_test_aside(job: Job, plan: PlanFindings, verdicts: Round) -> tuple[Round, Job]:
    """The `verdicts` or else the test set that the plan calls for, and the job that is left.

    The dearest people who can label an item twice do, or else the two dearest sources.
    """
    if not (line := {line.name: line for line in plan.budget_lines}.get(TEST_SET)):
        return verdicts, job
    team, pool = job.team, job.candidates.items.sort_values("item")
    if not len(pool):
        raise InputError("--test-precision draws its items at once. Give them as --pool FILE.")
    drawn = _test_items(
        pool, line.quantity or 0, np.random.default_rng([job.settings.seed, _STREAM])
    )
    ids, gone = drawn["item"].to_numpy(object), pool["item"][in_groups_of(pool, drawn)]
    if team.can_label_twice(team.by_price[-1]):
        rows = wanted(team.by_price[-1], np.repeat(ids, 2).tolist())
    else:
        rows = pd.concat([wanted(source, ids.tolist()) for source in team.by_price[-2:]])
    dealt = Round(
        strategy=TEST_SET,
        item_price=team.prices.item_price,
        rows=team.rows(rows.assign(test=True), job.pilot.labels),
    )
    cost = dealt.cost(job.pilot.answered)
    if cost > min(plan.budget, job.round_budget or np.inf) - team.prices.setup_cost:
        raise InputError(
            f"The test set is dealt at once, and takes {money(cost)}. Raise --test-precision, "
            "or the money for this round."
        )
    reserve = max(line.cost - cost, 0)
    return replace(dealt, reserve=reserve), job.less(cost, reserve, {*ids, *gone})


def _test_items(pool: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Random items from as many random groups as training can spare, as groups make it sure."""
    if group_column(pool) is not None:
        groups = named_groups(pool)
        order = rng.permutation(groups.max() + 1)
        reached = np.bincount(groups)[order].cumsum()
        taken = order[: reached.searchsorted(max(count, MOST_HELD_OUT * len(pool))) + 1]
        pool = pool[np.isin(groups, taken)]
    return pool.iloc[rng.permutation(len(pool))[:count]]
