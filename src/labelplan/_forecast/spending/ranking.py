"""The strategies in order of their forecast scores, and how sure that order is."""

from collections.abc import Sequence
from dataclasses import dataclass

from labelplan._core.arrays import Floats
from labelplan._core.intervals import interval
from labelplan._strategies import Strategy, most_labels

TIE_DIGITS = 9


def tie_order(strategy: Strategy) -> tuple[int, str]:
    return most_labels(strategy), strategy.key


@dataclass(frozen=True, eq=False)
class Ranking:
    strategies: Sequence[Strategy]
    scores: Floats  # [strategy, draw]

    @property
    def order(self) -> list[int]:
        """By central forecast. Of equals, the one that buys fewest labels an item comes first."""
        keys = [
            (-round(own[0], TIE_DIGITS), tie_order(strategy))
            for own, strategy in zip(self.scores.tolist(), self.strategies, strict=True)
        ]
        return sorted(range(len(keys)), key=keys.__getitem__)

    @property
    def winner(self) -> Strategy:
        return self.strategies[self.order[0]]

    def behind(self, strategy: int) -> tuple[float, float, float]:
        return interval(self.scores[self.order[0]] - self.scores[strategy])

    def too_close_to_call(self) -> tuple[str, ...]:
        return tuple(self.strategies[s].name for s in self.order[1:] if self.behind(s)[1] <= 1e-9)

    def chances(self) -> Floats:
        best = self.scores >= self.scores.max(axis=0) - 1e-12
        shares: Floats = (best / best.sum(axis=0)).mean(axis=1)
        return shares
