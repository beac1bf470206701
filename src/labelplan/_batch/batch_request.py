"""The question that `next` answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from labelplan._batch.assign import teams_of
from labelplan._core.errors import InputError
from labelplan._core.prices import Prices
from labelplan._forecast.request import PlanRequest
from labelplan._replay.ledger import ROUNDING
from labelplan._replay.settings import Settings
from labelplan._strategies import Strategy, first_answers


@dataclass(frozen=True, kw_only=True)
class BatchRequest:
    strategy: Strategy
    plan: PlanRequest  # the money left, the pool and the goal
    round_budget: float | None  # the most to spend now
    prices: Prices
    assign: Sequence[str]
    adjudicator: str
    settings: Settings  # a plan's, so that the two count alike
    held_back: float = 0.0  # of the budget, by the plan

    def __post_init__(self) -> None:
        if len({name.casefold() for name in self.assign}) < len(self.assign):
            raise InputError("--assign names someone twice. Give each annotator once.")
        first = first_answers(self.strategy, len(self.settings.roster.members))
        for source, team in self.teams.items():
            overlaps = self.plan.overlap > 0 and first.sum() == 1 and self.model is None
            if 0 < len(team) < (needed := first[source] * (1 + overlaps)):
                raise InputError(
                    f"{self.strategy.name} needs {needed} different people for an item here, and "
                    f"--assign names {len(team)}. Name more, or choose another --strategy."
                )
        if self.budget <= self.prices.setup_cost:
            raise InputError("--budget leaves nothing after --setup-cost. Raise it.")
        if self.round_budget is not None and not self.round_budget > self.prices.setup_cost:
            raise InputError(
                f"--round-budget is {self.round_budget:g}, but must be above 0 and any set-up."
            )

    @property
    def budget(self) -> float:
        assert self.plan.budget is not None
        return self.plan.budget

    @property
    def money_now(self) -> float:
        most = min(self.budget - self.held_back, self.round_budget or math.inf)
        return (most - self.prices.setup_cost) * (1 + ROUNDING)

    @property
    def teams(self) -> dict[int, list[str]]:
        return teams_of(self.settings.roster, self.assign)

    @property
    def model(self) -> int | None:
        """The source that is a model, if the strategy asks one."""
        return min(self.strategy.most_per_item.keys() & self.settings.roster.models, default=None)
