"""From a strategy and a budget to the rows of batch.csv."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._batch.allocate import Basket, Rates, fill_basket
from labelplan._batch.assign import deal, fully_seen
from labelplan._batch.candidates import Candidates, draw, item_table, placeholders
from labelplan._batch.findings import BatchFindings
from labelplan._batch.review import review
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.prices import Prices
from labelplan._features import choose_features
from labelplan._forecast.pricing import ASSUMED_DISPUTES
from labelplan._strategies import Strategy

MAX_ROWS = 1_000_000
COLUMNS = ["item", "annotator", "step", "task", "text", "earlier_labels", "price", "label"]


@dataclass(frozen=True, kw_only=True)
class Request:
    strategy: Strategy
    budget: float
    prices: Prices
    pool: int | None  # the most new items
    assign: Sequence[str]
    adjudicator: str
    overlap: float
    features: str
    seed: int

    def __post_init__(self) -> None:
        if len({name.casefold() for name in self.assign}) < len(self.assign):
            raise InputError("--assign names someone twice. Give each annotator once.")
        needed = self.strategy.first_labels + (self.overlap > 0 and self.strategy.first_labels == 1)
        if 0 < len(self.assign) < needed:
            raise InputError(
                f"{self.strategy.name} needs {needed} different people for an item here, and "
                f"--assign names {len(self.assign)}. Name more, or choose another --strategy."
            )
        if self.budget <= self.prices.setup_cost:
            raise InputError("--budget leaves nothing after --setup-cost. Raise it.")


def build_batch(
    pilot: Pilot, candidates: Candidates, request: Request
) -> tuple[pd.DataFrame, BatchFindings]:
    strategy, prices = request.strategy, request.prices
    has_features = pilot.numbers is not None or (pilot.items["text"] != "").any()
    features = (
        choose_features(request.features, pilot) if strategy.rechecks and has_features else None
    )
    found = review(pilot, features, request.seed)
    ids = pilot.items["item"].iloc[found.items.index]
    standing = found.items.assign(free=~ids.isin(fully_seen(pilot.labels, request.assign)))
    disputes = ASSUMED_DISPUTES if found.disputes is None else found.disputes
    on_sale = min(
        len(candidates.items) or math.inf, math.inf if request.pool is None else request.pool
    )
    money = request.budget - prices.setup_cost
    basket = fill_basket(
        strategy, standing, Rates(prices, disputes, request.overlap), money, on_sale
    )
    if basket.new_items * strategy.first_labels > MAX_ROWS:
        raise InputError(
            f"This budget buys {basket.new_items:,} items, and a batch holds at most "
            f"{MAX_ROWS:,} labels. Spend it in stages, with a smaller --budget."
        )
    table = _rows(pilot, candidates, basket, request)
    steps = table["step"].value_counts()
    cost = float(prices.setup_cost + basket.new_items * prices.item_price + table["price"].sum())

    measured, warnings = [], list(candidates.warnings)
    assumed: list[str] = []
    if strategy.rechecks:
        by = f"an SVM on {features} features, " if features else ""
        measured.append(
            f"Labels are ranked for doubt by {by}the votes and each annotator's record."
        )
    if strategy.on_dispute:
        known = measured if found.disputes is not None else assumed
        known.append(f"Two labels differ on {disputes:.0%} of items, which sets the reserve.")
    if basket.new_items and not len(candidates.items):
        warnings.append(
            "No unlabelled items were given, so the new rows have placeholder ids. "
            "Put randomly chosen items in their place, or pass them with --pool FILE."
        )
    if strategy.on_dispute and (
        blocked := int((~standing["free"] & (standing["labels"] == 1)).sum())
    ):
        warnings.append(f"{blocked:,} items cannot be re-checked by anyone else in --assign.")
    if (left := request.budget - cost - basket.reserve) > 0.05 * request.budget or table.empty:
        cause = "there is nothing more to buy" if basket.new_items == on_sale else "it buys no more"
        warnings.append(f"{left:,.2f} of the budget is unspent: {cause} under {strategy.name}.")
    return table, BatchFindings(
        strategy=strategy.name,
        budget=request.budget,
        cost=round(cost, 9),
        reserve=round(basket.reserve, 9),
        new_items=basket.new_items,
        labels=int(steps.get("new", 0)),
        rechecks=int(steps.get("recheck", 0)),
        adjudications=int(steps.get("adjudicate", 0)),
        workload={
            str(k): int(n) for k, n in table["annotator"].value_counts().sort_index().items()
        },
        prices=prices,
        basis=Basis(measured=tuple(measured), assumed=tuple(assumed), warnings=tuple(warnings)),
    )


def _rows(pilot: Pilot, candidates: Candidates, basket: Basket, request: Request) -> pd.DataFrame:
    rng, items = np.random.default_rng(request.seed), item_table(pilot)
    if len(candidates.items):
        new = draw(candidates.items, basket.new_items, rng)
    else:
        new = placeholders(pilot, basket.new_items)
    copies = np.full(len(new), request.strategy.first_labels)
    if request.strategy.first_labels == 1:
        copies[: int(request.overlap * len(new))] = 2  # the draw's order is random already
    new = new.iloc[np.repeat(np.arange(len(new)), copies)]

    # Re-checks are dealt first: they limit who can take them, and new items then even the load.
    blind = pd.concat([items.loc[basket.rechecks].assign(step="recheck"), new.assign(step="new")])
    blind = blind.assign(
        annotator=deal(blind["item"].tolist(), pilot.labels, request.assign),
        price=request.prices.label_price,
    )
    disputes = items.loc[basket.verdicts]
    earlier = pilot.labels[pilot.labels["item"].isin(disputes["item"])].sort_values("label")
    disputes = disputes.assign(
        step="adjudicate",
        annotator=request.adjudicator,
        earlier_labels=disputes["item"].map(earlier.groupby("item")["label"].agg(" | ".join)),
        price=request.prices.adjudication_price,
    )
    table = pd.concat([disputes, blind], ignore_index=True).assign(label="")
    table["earlier_labels"] = table["earlier_labels"].astype(object).fillna("")
    if (table["target_start"] < 0).all():
        table = table.drop(columns=["target_start", "target_end"])
    return table[COLUMNS + [name for name in table.columns if name not in COLUMNS]]
