"""A round: the only result of dealing, in a project or outside one."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from labelplan._core.basis import Basis
from labelplan._core.content import GROUP_PREFIX, columns_with
from labelplan._core.pilot import is_model
from labelplan._core.prices import Prices
from labelplan._forecast.findings import PlanFindings
from labelplan._jobs.team import Row, Team

SCHEMA = 2  # of a project's rounds
# In place of a strategy, for rounds that none chose.
UNPLANNED = PILOT, TEST_SET, REDO = "pilot", "test set", "redo"
COLUMNS = [
    *("item", "annotator", "step", "task", "text", "earlier_labels", "price", "label"),
    *("source", "picked"),
]


@dataclass(frozen=True)
class Expected:
    """The score that was forecast for when a round is back."""

    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """Of the learner, trained on the labels that are at hand now."""

    value: float
    items: int  # tested on: random ones that people labelled
    on_test_set: bool  # or else by cross-validation


@dataclass(frozen=True, kw_only=True)
class Round:
    """The answers that are asked for together, with all their prices.

    Under `adjudicate`, a round of 100 new items has 200 `rows`, and its `reserve` holds the money
    for the verdicts that the next round will buy. A project's record keeps it as it is.
    """

    number: int = 0  # from 1, once a project has dealt it
    schema: int = SCHEMA
    strategy: str
    reasons: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # that it offered
    redo: tuple[str, ...] = ()  # the classes whose labels it asks for again
    item_price: float = 0.0
    setup_cost: float = 0.0
    reserve: float = 0.0  # for the work that this round leads to
    metric: str | None = None  # of the two scores
    score_before: float | None = None  # measured on the earlier rounds
    forecast: Expected | None = None
    rows: tuple[Row, ...]

    def row_id(self, place: int) -> str:
        """Such as 2-17, for the seventeenth row of round 2."""
        return f"{self.number}-{place + 1}"

    def heading(self) -> dict[str, Any]:
        """All but the rows, as JSON holds it."""
        fields = asdict(replace(self, rows=()))
        del fields["rows"]
        return fields

    def cost(self, collected: Collection[str]) -> float:
        """`collected` holds the items that have been paid for already."""
        items = {row.item for row in self.rows if row.step == "new"}.difference(collected)
        labels = math.fsum(row.price for row in self.rows)
        return round(self.setup_cost + labels + self.item_price * len(items), 9)

    def after(self, first: "Round") -> "Round":
        """This round, with the rows and the reserve of `first` before its own."""
        reserve = round(first.reserve + self.reserve, 9)
        return replace(self, rows=first.rows + self.rows, reserve=reserve)


@dataclass(frozen=True, eq=False)
class Proposal:
    """A round that has not been handed out. Without rows, its reasons say why."""

    round: Round
    basis: Basis = field(default_factory=Basis)
    plan: PlanFindings | None = None
    measured: Score | None = None  # in a project
    budget: float | None = None  # outside a project, where a target may set it
    placeholders: pd.DataFrame | None = None  # its items, if the user has yet to choose them


@dataclass(frozen=True)
class BatchFindings:
    """What `next` buys. Field names are JSON keys."""

    strategy: str
    budget: float
    cost: float  # of this batch, with any set-up
    reserve: float  # held back for the disputes and re-checks that it will lead to
    new_items: int
    labels: int  # on the new items
    rechecks: int
    adjudications: int
    workload: dict[str, int]  # rows for each person
    prices: Prices
    basis: Basis
    source_prices: dict[str, float] = field(default_factory=dict)
    done: bool = False  # the batch is empty, as nothing more is worth buying
    by_source: dict[str, int] = field(default_factory=dict)  # rows


def batch_findings(
    proposal: Proposal, team: Team, budget: float, collected: Collection[str], done: bool
) -> BatchFindings:
    dealt = proposal.round
    table = pd.DataFrame(list(dealt.rows), columns=list(Row._fields))
    steps = _tally(table["step"])
    return BatchFindings(
        strategy=dealt.strategy,
        budget=budget,
        cost=dealt.cost(collected),
        reserve=dealt.reserve,
        new_items=table.loc[table["step"] == "new", "item"].nunique(),
        labels=steps.get("new", 0),
        rechecks=steps.get("recheck", 0),
        adjudications=steps.get("adjudicate", 0),
        workload=_tally(table["annotator"]),
        prices=team.prices.shown(),
        basis=proposal.basis,
        source_prices=team.prices.by_name(team.sources),
        done=done,
        by_source=_tally(table["source"]),
    )


def batch_table(rows: Sequence[Row], items: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """batch.csv, from an `item_table` and the labels so far, which an adjudicator is shown."""
    table = pd.DataFrame(list(rows), columns=list(Row._fields), dtype=object)
    table = table.drop(columns=["test", "replaces"]).astype({"price": float})
    table = table.merge(items.astype({"item": object}), how="left")
    is_verdict = table["step"] == "adjudicate"
    earlier = labels[labels["item"].isin(table.loc[is_verdict, "item"])]
    earlier = earlier[~is_model(earlier)]
    shown = earlier.sort_values("label").groupby("item")["label"].agg(" | ".join)
    table = table.assign(
        earlier_labels=table["item"].map(shown).astype(object).where(is_verdict).fillna(""),
        label="",
    )
    table = table.fillna(dict.fromkeys(columns_with(GROUP_PREFIX, table), ""))
    if (table["target_start"] < 0).all():
        table = table.drop(columns=["target_start", "target_end"])
    return table[COLUMNS + [name for name in table.columns if name not in COLUMNS]]


def _tally(names: pd.Series) -> dict[str, int]:
    return {str(name): int(n) for name, n in names.value_counts().sort_index().items()}
