"""How many verdicts, re-checks and new items a budget buys under a strategy."""

import math
from dataclasses import dataclass

import pandas as pd

from labelplan._core.prices import Prices
from labelplan._strategies import CONCENTRATION, Strategy, best_share

MAX_LABELS = 3  # on one item; past that, only an adjudicator adds much
CLEAR_LEAD = 2  # votes, from which a disagreement needs no verdict


@dataclass(frozen=True)
class Rates:
    prices: Prices
    disputes: float  # how often two labels differ
    overlap: float  # the share of once-labelled new items that get a second label at random


@dataclass(frozen=True, eq=False)
class Basket:
    verdicts: pd.Index  # rows of the pilot
    rechecks: pd.Index
    new_items: int
    reserve: float  # expected cost of the disputes and re-checks that this batch will lead to


def fill_basket(
    strategy: Strategy, standing: pd.DataFrame, rates: Rates, money: float, on_sale: float
) -> Basket:
    """Finish the open disputes, then buy. `standing` is a review's, with `free` added.

    `free` says whether anyone who gets the work has not yet labelled the item.
    """
    prices = rates.prices
    disputed = (standing["lead"] < standing["labels"]) & (standing["lead"] < CLEAR_LEAD)
    checkable = standing["free"] & (standing["labels"] < MAX_LABELS)
    verdicts = rechecks = standing.index[:0]
    if strategy.on_dispute == "adjudicate":
        verdicts = standing.index[disputed][
            : _count(money, prices.adjudication_price, len(standing))
        ]
    elif strategy.on_dispute == "recheck":
        rechecks = standing.index[disputed & checkable][: _count(money, prices.label_price)]
    money -= len(verdicts) * prices.adjudication_price + len(rechecks) * prices.label_price
    if strategy.rechecks:
        doubted = standing[checkable & ~disputed]
        rechecks, new_items, reserve = _selective(doubted, rates, money, on_sale)
        return Basket(verdicts, rechecks, new_items, reserve)

    follow_up = {"adjudicate": prices.adjudication_price, "recheck": prices.label_price, None: 0.0}
    later = rates.disputes * follow_up[strategy.on_dispute]
    now = prices.item_cost(
        labels=strategy.first_labels + rates.overlap * (strategy.first_labels == 1)
    )
    new_items = _count(money, now + later, on_sale)
    return Basket(verdicts, rechecks, new_items, new_items * later)


def _selective(
    doubted: pd.DataFrame, rates: Rates, money: float, on_sale: float
) -> tuple[pd.Index, int, float]:
    """Re-check a share of the pilot, buy new items, and re-check more if they run out."""
    prices = rates.prices
    share = best_share(prices, rates.disputes / 2)
    verdict = min(rates.disputes * share ** (CONCENTRATION - 1), 1) * prices.adjudication_price
    recheck = prices.label_price + verdict
    first = _count(money, recheck, round(share * (doubted["labels"] == 1).sum()))
    new_item = prices.item_cost(labels=1 + rates.overlap) + share * recheck
    new_items = _count(money - first * recheck, new_item, on_sale)
    n_rechecks = _count(money - new_items * new_item, recheck, len(doubted))
    return doubted.index[:n_rechecks], new_items, n_rechecks * verdict + new_items * share * recheck


def _count(money: float, price: float, most: float = math.inf) -> int:
    return int(min(max(money, 0) * (1 + 1e-9) / price if price else math.inf, most))
