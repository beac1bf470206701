"""The rows of batch.csv: what is wanted, what the money covers, and who does each."""

from collections import ChainMap

import numpy as np
import pandas as pd

from labelplan._batch.assign import assign_by_source, fully_seen
from labelplan._batch.batch_request import BatchRequest
from labelplan._batch.candidates import Candidates, paid_for, placeholders
from labelplan._batch.picking import new_in, on_offer, with_leftovers
from labelplan._batch.requests import open_tasks, requested_rows
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._core.pilot import Pilot
from labelplan._core.sources import ADJUDICATOR, price_list
from labelplan._forecast.spending.allocation import Allocation
from labelplan._picks import Random
from labelplan._replay.ledger import ROUNDING

COLUMNS = [
    *("item", "annotator", "step", "task", "text", "earlier_labels", "price", "label"),
    *("source", "picked"),
]


def wanted_rows(
    whole: Pilot,
    counted: Pilot,
    candidates: Candidates,
    allocation: Allocation,
    features: str | None,
    request: BatchRequest,
) -> pd.DataFrame:
    """A row for each answer that is wanted now, with the number of its source."""
    pick, overlap = request.settings.pick, request.plan.overlap
    offered = _offered(whole, candidates.items, allocation.items, request)
    counts = offered["task"][: allocation.items].value_counts()
    tasks = open_tasks(
        counted, offered, exhausted_items(whole, request), features, request.settings
    )
    if not tasks:
        return offered.assign(source=0, step="", picked="")
    rounds = [new_in(t, pick, counts.get(name, 0), overlap) for name, t in tasks.items()]
    new, marks = [items for items, _ in rounds], ChainMap(*(own for _, own in rounds))
    table = requested_rows(list(tasks.values()), new, request.strategy, allocation.setting)

    is_new = table["step"] == "new"
    copies = np.ones(is_new.sum(), int)
    copies[: int(allocation.overlap.sum())] = 2  # the order is random already
    new_rows = table[is_new].iloc[np.repeat(np.arange(len(copies)), copies)]
    new_rows = new_rows.assign(picked=new_rows["item"].map(dict(marks)))
    new_rows = with_leftovers(new_rows, whole, candidates, request.settings.seed)
    return pd.concat([table[~is_new].assign(picked=""), new_rows], ignore_index=True)


def _offered(
    pilot: Pilot, candidates: pd.DataFrame, count: int, request: BatchRequest
) -> pd.DataFrame:
    """The items to choose among. Those that the strategy's model has labelled come first."""
    if not len(candidates):
        return placeholders(pilot, count)
    if request.model is None or not isinstance(request.settings.pick, Random):
        return on_offer(pilot, candidates, count, request.settings)
    ordered = on_offer(pilot, candidates, len(candidates), request.settings)
    paid = paid_for(pilot, ordered, request.settings.roster)[request.model]
    return ordered.iloc[np.argsort(~paid, kind="stable")[:count]]


def within_means(
    table: pd.DataFrame, pilot: Pilot, request: BatchRequest
) -> tuple[pd.DataFrame, float]:
    """The rows that the money covers, and their cost. An item's rows stay together.

    The allocation has paid for the new items, so the work on old ones gives way to them. Under a
    round's limit it is the new items that wait.
    """
    prices, is_new = price_list(request.prices), (table["step"] == "new").to_numpy()
    collects = is_new & ~table["item"].duplicated().to_numpy()
    if request.model is not None:
        collects &= ~paid_for(pilot, table, request.settings.roster)[request.model]
    costs = prices.cost(collects, np.eye(len(prices.sources))[table["source"]])
    left = (request.budget - prices.setup_cost) * (1 + ROUNDING) - costs[is_new].sum()
    wanted = is_new | (costs.cumsum() <= left)
    table, costs = table[wanted], costs[wanted]
    spent = pd.Series(costs.cumsum()).groupby(table["item"].to_numpy()).transform("max")
    kept = (spent <= request.money_now).to_numpy()
    return table[kept].reset_index(drop=True), float(costs[kept].sum())


def handed_out(table: pd.DataFrame, pilot: Pilot, request: BatchRequest) -> pd.DataFrame:
    """The rows with who does each, at what price, and what an adjudicator is shown."""
    is_verdict = (table["source"] == ADJUDICATOR).to_numpy()
    # Re-checks come first: they limit who can take them, and new items then even the load.
    people = assign_by_source(table, pilot.labels, request.settings.roster, request.assign)
    earlier = pilot.labels[pilot.labels["item"].isin(table["item"][is_verdict])]
    shown = earlier.sort_values("label").groupby("item")["label"].agg(" | ".join)
    table = table.assign(
        annotator=np.where(is_verdict, request.adjudicator, people),
        earlier_labels=table["item"].map(shown).astype(object).where(is_verdict).fillna(""),
        price=price_list(request.prices).answer_prices[table["source"]],
        label="",
    )
    if (table["target_start"] < 0).all():
        table = table.drop(columns=["target_start", "target_end"])
    return table[COLUMNS + [name for name in table.columns if name not in COLUMNS]]


def owed_by_people(pilot: Pilot) -> pd.DataFrame:
    """A model's blank row is an answer that it failed to give, and not one that is on its way."""
    return pilot.outstanding[~pilot.outstanding["annotator"].str.startswith(MODEL_PREFIX)]


def exhausted_items(pilot: Pilot, request: BatchRequest) -> dict[int, set[str]]:
    """The items that each source cannot be asked about: it has answered, or the work is out."""
    out, roster = set(owed_by_people(pilot)["item"]), request.settings.roster
    found = {s: out | fully_seen(pilot.labels, team) for s, team in request.teams.items()}
    for model in roster.models:
        is_own = pilot.outstanding["annotator"].isin(roster.members[model].annotators)
        found[model] = set(pilot.outstanding["item"][is_own])
    return found | {ADJUDICATOR: out}
