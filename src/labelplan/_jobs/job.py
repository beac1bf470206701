"""A job: the user's options, parsed once, beside the pilot and the items on offer."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools
from labelplan._core.basis import Basis
from labelplan._core.content import GROUP_PREFIX, columns_with
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot, is_model
from labelplan._core.prices import MIN_PRICE
from labelplan._core.sources import Sources
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.margins import Survey, plan_sample
from labelplan._forecast.planning import make_plan
from labelplan._forecast.request import PlanRequest
from labelplan._jobs.team import Team
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings, Workers
from labelplan._strategies import Strategy, cast_strategies, cast_strategy

_CONTENT = ["task", "text", "target_start"]


@dataclass(frozen=True, eq=False)
class Candidates:
    items: pd.DataFrame  # as `item_table` gives them
    warnings: tuple[str, ...]


def item_table(pilot: Pilot) -> pd.DataFrame:
    """What a batch says about each item, with any numeric features as f0, f1..."""
    columns = ["item", "task", "text", "target_start", "target_end"]
    table = pilot.items[columns + columns_with(GROUP_PREFIX, pilot.items)]
    return (
        table if pilot.numbers is None else table.join(pd.DataFrame(pilot.numbers).add_prefix("f"))
    )


def as_pilot(table: pd.DataFrame, like: Pilot) -> Pilot:
    """The rows of an `item_table` as a pilot without labels, to build their features."""
    numbers = table.filter(regex=r"^f\d+$").to_numpy(float)
    items, given = table.assign(gold=""), numbers if numbers.size else None
    return replace(Pilot(items, like.labels[:0], like.reading, given), kind=like.kind)


def find_candidates(pilot: Pilot, pool: Pilot | None) -> Candidates:
    """The pilot's unlabelled items and the pool's, less any that would be labelled again."""
    items = item_table(pilot)
    labelled = items["item"].isin(pilot.labels["item"]) | (pilot.items["gold"] != "")
    by_people = ~is_model(pilot.outstanding)
    labelled |= items["item"].isin(pilot.outstanding["item"][by_people])
    done, offered = items[labelled], items[~labelled]
    if pool is not None:
        check_ids(items, pool.items)
        offered = pd.concat([item_table(pool), offered]).drop_duplicates("item")
    offered = offered.sort_values("item")
    both = pd.concat([done, offered], ignore_index=True)
    repeats = both.duplicated("item") | (both.duplicated(_CONTENT) & (both["text"] != ""))
    skipped = repeats.to_numpy()[len(done) :]
    warning = (
        f"{skipped.sum():,} items on offer are already labelled or handed out, or repeat "
        "another's text, and were left out."
    )
    return Candidates(offered[~skipped], (warning,) if skipped.any() else ())


def paid_for(pilot: Pilot, candidates: pd.DataFrame, sources: Sources) -> dict[int, Bools]:
    """For each model, which of the candidates it has labelled already."""
    labels, numbers = pilot.model_labels, sources.numbers_of(pilot.model_labels["annotator"])
    return {
        model: candidates["item"].isin(labels["item"][numbers == model]).to_numpy()
        for model in sources.models
    }


def check_ids(known: pd.DataFrame, pool: pd.DataFrame) -> None:
    both = known.merge(pool, on="item")
    first, second = both["text_x"].str.strip(), both["text_y"].str.strip()
    clashes = both.loc[(first != second) & (first != "") & (second != ""), "item"]
    if len(clashes):
        raise InputError(
            f'{len(clashes):,} ids, such as "{clashes.iloc[0]}", name one text in the pilot and '
            "another in the pool. Give the pool ids of its own, or remove its id column."
        )


def draw(candidates: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """A random sample, as even across tasks as their sizes allow."""
    return taking_turns(candidates.iloc[rng.permutation(len(candidates))])[:count]


def taking_turns(candidates: pd.DataFrame) -> pd.DataFrame:
    """Each task's first item, then each task's second, and so on."""
    turn = candidates.groupby("task").cumcount().to_numpy()
    return candidates.iloc[np.argsort(turn, kind="stable")]


def placeholders(pilot: Pilot, count: int) -> pd.DataFrame:
    """Ids for items that the user has yet to choose."""
    taken = set(pilot.items["item"])
    ids = [f"new-{n:06}" for n in range(1, count + len(taken) + 1)]
    tasks = np.resize(np.unique(pilot.items["task"].to_numpy(object)), count)
    table = pd.DataFrame(
        {"item": [name for name in ids if name not in taken][:count], "task": tasks}
    )
    return table.assign(text="", target_start=-1, target_end=-1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Job:
    """All that a replay, a plan or a round needs. Files, frames and projects all become one.

    For example, `job_of("pilot.csv", {"budget": 500}).plan()` is a plan, and
    `deal(job, Single())` is a round of the same job.
    """

    pilot: Pilot  # to train on, with the labels of the models that have a price
    test_set: Pilot
    candidates: Candidates  # the unlabelled items that have names
    team: Team  # the sources, their prices, and who takes their work
    settings: Settings  # of the experiment
    compared: tuple[Settings, ...]  # the same with other features or learners
    request: PlanRequest  # the money, the pool and the goal
    strategy: str | Strategy | None  # to buy, if the user chose
    names_pick: bool
    round_budget: float | None  # the most to spend now
    workers: Workers
    basis: Basis  # the defaults and prices that were measured or assumed
    survey: Survey | None = None  # for a goal that trains nothing

    def plan(self, *, advice_only: bool = False) -> PlanFindings:
        """With `advice_only`, as much of a plan as it takes to choose what to buy."""
        self.request.check_has_aim()
        if self.survey:
            terms = self.team.sources, self.team.prices, self.request, self.settings.seed
            found = plan_sample(self.survey, *terms)
            return replace(found, basis=self.basis + found.basis)
        experiments = [prepare(self.pilot, own) for own in (self.settings, *self.compared)]
        request = replace(self.request, advice_only=advice_only)
        found = make_plan(experiments, self.team.prices, request, self.workers)
        return replace(found, basis=self.basis + found.basis)

    def strategy_called(self, choice: str | Strategy) -> Strategy:
        """A name in a plan may be that of one of the user's own strategies."""
        sources = self.settings.sources
        own = [s for one in self.settings.strategies or () for s in cast_strategies(one, sources)]
        return next((s for s in own if s.name == choice), None) or cast_strategy(choice, sources)

    def with_budget(self, budget: float) -> Self:
        """A round refuses an amount of 0, so a trifle is left."""
        least = self.team.prices.setup_cost + MIN_PRICE
        return replace(self, request=replace(self.request, budget=max(budget, least)))

    def less(self, now: float, later: float = 0.0, items: Collection[str] = ()) -> Self:
        """The job once other work has taken its money and its items."""
        job, request, least = self, self.request, self.team.prices.setup_cost + MIN_PRICE
        if self.round_budget is not None:
            job = replace(job, round_budget=max(self.round_budget - now, least))
        if items:
            rest = self.candidates.items[~self.candidates.items["item"].isin(items)]
            job = replace(job, candidates=replace(self.candidates, items=rest)).on_sale()
        return job if request.budget is None else job.with_budget(request.budget - now - later)

    def on_sale(self) -> Self:
        """The job with its request counting the candidates, where those are the pool."""
        items, pool = self.candidates.items, self.request.pool
        if isinstance(pool, dict):
            pool = {str(task): int(n) for task, n in items["task"].value_counts().items()}
        paid = paid_for(self.pilot, items, self.settings.sources)
        counts = {model: int(own.sum()) for model, own in paid.items()}
        return replace(self, request=replace(self.request, pool=pool, paid=counts))
