"""A project as its record and its settings show it, and what `status` reports of it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._core.amendments import by_excluded
from labelplan._core.basis import Basis
from labelplan._core.content import in_groups_of
from labelplan._core.pilot import Pilot, is_model
from labelplan._forecast.request import make_goal
from labelplan._jobs.job import item_table
from labelplan._jobs.team import Row
from labelplan._project.ledger import BACK, CANCELLED, DIGITS, OUT, QUERIED, total
from labelplan._project.record import Record
from labelplan._readers.join.pilot import median_amount
from labelplan._rounds.round import UNPLANNED, Round, Score, batch_table


@dataclass(frozen=True)
class Query:
    """An answer, or a whole file, that is left out until someone corrects it."""

    file: str  # from the project's folder
    row: int | None
    problem: str

    def __str__(self) -> str:
        return f"{self.file}{f', row {self.row}' if self.row else ''}: {self.problem}"


@dataclass(frozen=True)
class Comment:
    item: str
    annotator: str
    text: str


@dataclass(frozen=True)
class RoundSummary:
    round: int
    strategy: str
    returned: int
    outstanding: int
    cancelled: int
    spent: float
    forecast: float | None  # made when the round was dealt, with its 90% interval
    low: float | None
    high: float | None
    measured: float | None  # once the round was back


@dataclass(frozen=True)
class Workload:
    annotator: str
    returned: int
    outstanding: int
    spent: float
    committed: float
    hours: float | None  # labels times the median time for one, where there are timings
    hours_left: float | None


@dataclass(frozen=True, kw_only=True)
class StatusFindings:
    folder: str
    budget: float
    spent: float  # on the labels that are back
    committed: float  # to those that are out
    left: float
    outstanding: int  # labels not yet returned
    done: bool  # nothing more is worth buying
    advice: str
    next_step: str  # a command
    labelled_items: int
    test_items: int
    pool: int  # items that could still be dealt
    metric: str | None
    hours: float | None
    history: tuple[RoundSummary, ...]
    annotators: tuple[Workload, ...]
    queries: tuple[Query, ...]
    basis: Basis
    score: Score | None = None


LABEL_SECONDS = "label_seconds"  # the setting that keeps a pilot's timing
TOOL_KEY = "tool_key"  # the setting by which `sync` knows its own work on a server
_CONTENT = ["task", "text", "target_start"]


@dataclass(frozen=True, eq=False)
class Project:
    folder: Path
    settings: Mapping[str, Any]  # with the classes under their new names
    record: Record
    given: Pilot  # the inputs, as they are written
    work: pd.DataFrame  # as `settle` gives it
    answers: pd.DataFrame  # each that stands, with its `label` or why it is `dropped`
    everything: Pilot  # all the items, with all the labels so far
    queries: tuple[Query, ...]
    unread: tuple[Query, ...]  # those about files whose answers could not be recorded

    @property
    def rounds(self) -> Sequence[Round]:
        return self.record.rounds

    @property
    def budget(self) -> float:
        return float(self.settings["budget"])

    @cached_property
    def spent(self) -> float:
        return total([*(dealt.setup_cost for dealt in self.rounds), *self.work["spent"]])

    @cached_property
    def committed(self) -> float:
        return total(self.work["committed"])

    @property
    def left(self) -> float:
        return round(self.budget - self.spent - self.committed, DIGITS - 1) + 0.0  # never -0.0

    @cached_property
    def out(self) -> pd.DataFrame:
        """The rows that are waited for."""
        return self.work[self.work["state"].isin([OUT, QUERIED])]

    @cached_property
    def live(self) -> pd.DataFrame:
        """The rows that are not to be dealt again: those that are back, out or skipped."""
        is_kept = (self.work["state"] != CANCELLED) | self.work.index.isin(self.record.skipped)
        return self.work[is_kept & ~self.by_excluded(self.work)]

    @cached_property
    def owed(self) -> dict[str, int]:
        """The labels that each annotator has yet to return."""
        counts = self.out["annotator"].value_counts().sort_index()
        return {str(name): int(n) for name, n in counts.items()}

    @cached_property
    def test_ids(self) -> set[str]:
        return set(self.work.loc[self.work["test"] & (self.work["state"] != CANCELLED), "item"])

    @cached_property
    def seen_ids(self) -> set[str]:
        """The items that have a person's label or gold."""
        items, labels = self.everything.items, self.everything.labels
        by_people = labels.loc[~is_model(labels), "item"]
        return {*by_people, *items.loc[items["gold"] != "", "item"]}

    @cached_property
    def pilot(self) -> Pilot:
        """The labelled items that may be trained on.

        A row that came back with no class is outstanding too, so that it is not asked for again.
        """
        labelled, answers = self.seen_ids | set(self.everything.labels["item"]), self.answers
        unanswered = self.live[~self.live.index.isin(answers.index[answers["label"] != ""])]
        outstanding = unanswered[["item", "annotator", "step"]].astype(str).reset_index(drop=True)
        return replace(self.everything.take(labelled - self.test_ids), outstanding=outstanding)

    @cached_property
    def dropped_models(self) -> set[str]:
        """Those that a plan has passed over, buying new items from people alone.

        Only items that a model has labelled can be replayed with it, so keeping it would hide
        every later round from the plan.
        """
        work, labels = self.work[~self.work["test"]], self.everything.labels
        is_new = (work["step"] == "new") & (work["state"] == BACK) & ~is_model(work)
        dropped = set()
        for model in labels.loc[is_model(labels), "annotator"].unique():
            its_last = max(work.loc[work["annotator"] == model, "round"], default=0)
            later = work[is_new & (work["round"] > its_last)]
            is_planned = [self.rounds[n - 1].strategy not in UNPLANNED for n in later["round"]]
            if not set(later["item"][is_planned]) <= set(
                labels["item"][labels["annotator"] == model]
            ):
                dropped.add(model)
        return dropped

    @cached_property
    def test_set(self) -> Pilot:
        """A verdict that was ever asked for is outstanding, so that it is not asked for again."""
        asked = self.work[(self.work["step"] == "adjudicate") & ~self.by_excluded(self.work)]
        outstanding = asked[["item", "annotator", "step"]].astype(str)
        return replace(self.everything.take(self.test_ids & self.seen_ids), outstanding=outstanding)

    @cached_property
    def pool(self) -> Pilot:
        """The items that no person has had, each text once. The pilot has any model's labels."""
        items, had = self.everything.items, self.live.loc[~is_model(self.live), "item"]
        is_used = items["item"].isin(self.seen_ids | self.test_ids | set(had))
        if not make_goal(self.settings.get("goal")).covers_pool:
            is_used |= in_groups_of(items, items[items["item"].isin(self.test_ids)])
        used_first = items.loc[is_used.sort_values(ascending=False, kind="stable").index]
        repeats = used_first.duplicated(_CONTENT) & (used_first["text"] != "")
        pool = self.everything.take(items.loc[~is_used & ~repeats.sort_index(), "item"])
        return replace(pool, labels=pool.labels[:0], reading=replace(pool.reading, warnings=()))

    @property
    def choices(self) -> list[str]:
        """What people choose from."""
        return [*self.settings["classes"], *self.settings.get("missing", ())]

    @property
    def comments(self) -> tuple[Comment, ...]:
        latest = {one.slot: one for one in (*self.record.answers, *self.record.skipped.values())}
        return tuple(
            Comment(one.item, one.annotator, one.comment) for one in latest.values() if one.comment
        )

    def table_of(self, rows: Sequence[Row]) -> pd.DataFrame:
        """As in batch.csv."""
        return batch_table(rows, item_table(self.everything), self.everything.labels)

    def by_excluded(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        return by_excluded(rows, self.settings.get("exclude", ()))

    def command(self, name: str) -> str:
        """What to type to run a command on the project."""
        return f"labelplan {name} {shlex.quote(str(self.folder))}"


def median_seconds(work: pd.DataFrame) -> float | None:
    """For one of people's labels, where any were timed."""
    return median_amount(work.loc[~is_model(work), "seconds"])
