"""What one call of the dealer is asked for."""

import math
from dataclasses import dataclass

from labelplan._core.errors import InputError
from labelplan._jobs.job import Job
from labelplan._replay.ledger import ROUNDING
from labelplan._replay.settings import Settings
from labelplan._strategies import Strategy, first_answers, takes_pick


@dataclass(frozen=True, eq=False)
class Order:
    job: Job
    strategy: Strategy
    held_back: float  # of the budget, by the plan

    def __post_init__(self) -> None:
        job, setup = self.job, self.job.team.prices.setup_cost
        first = first_answers(self.strategy, len(job.team.sources.members))
        for source, people in job.team.people.items():
            overlaps = job.request.overlap > 0 and first.sum() == 1 and self.model is None
            if 0 < len(people) < (needed := first[source] * (1 + overlaps)):
                raise InputError(
                    f"{self.strategy.name} needs {needed} different people for an item here, and "
                    f"--assign names {len(people)}. Name more, or choose another --strategy."
                )
        if self.budget <= setup:
            raise InputError("--budget leaves nothing after --setup-cost. Raise it.")
        if job.round_budget is not None and not job.round_budget > setup:
            raise InputError(
                f"--round-budget is {job.round_budget:g}, but must be above 0 and any set-up."
            )

    @property
    def budget(self) -> float:
        assert self.job.request.budget is not None
        return self.job.request.budget

    @property
    def money_now(self) -> float:
        most = min(self.budget - self.held_back, self.job.round_budget or math.inf)
        return (most - self.job.team.prices.setup_cost) * (1 + ROUNDING)

    @property
    def settings(self) -> Settings:
        """A plan's, so that the two count alike."""
        return self.job.settings if takes_pick(self.strategy) else self.job.settings.at_random

    @property
    def model(self) -> int | None:
        """The source that is a model, if the strategy asks one."""
        return min(self.strategy.most_per_item.keys() & self.job.team.sources.models, default=None)
