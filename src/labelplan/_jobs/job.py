"""A job: the user's options, parsed once, beside the pilot that they are about."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.prices import MIN_PRICE
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.planning import make_plan
from labelplan._forecast.request import PlanRequest
from labelplan._jobs.candidates import Candidates, paid_for
from labelplan._jobs.team import Team
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings, Workers
from labelplan._strategies import Strategy, cast_strategies, cast_strategy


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

    def plan(self, *, advice_only: bool = False) -> PlanFindings:
        """With `advice_only`, as much of a plan as it takes to choose what to buy."""
        if self.request.budget is None and self.request.target is None:
            raise InputError(
                "Give the money left to spend, such as --budget 500, "
                "or a score to reach, such as --target 0.85."
            )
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
