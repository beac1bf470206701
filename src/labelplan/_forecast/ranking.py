"""Which strategy is best and how sure that is, and where each should stop spending."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.intervals import interval
from labelplan._strategies import Strategy, most_labels

TIE_DIGITS = 9


# Leads in score that are mostly noise. A strategy must have more to displace the simple rule.
OVER_ONE_LABEL, OVER_A_MODEL = 0.0025, 0.01


def handicaps(strategies: Sequence[Strategy]) -> Floats:
    """The simple rule is to have people correct a model if there is one, or else to label once."""
    has_corrector = any(own.checker is not None for own in strategies)
    return np.array(
        [
            OVER_ONE_LABEL * (most_labels(own) > 1) + OVER_A_MODEL * has_corrector
            if own.trusted_model is None
            else 0.0
            for own in strategies
        ]
    )


def tie_order(strategy: Strategy) -> tuple[int, str]:
    return most_labels(strategy), strategy.key


@dataclass(frozen=True, eq=False)
class Ranking:
    strategies: Sequence[Strategy]
    scores: Floats  # [strategy, draw]
    handicaps: Floats | float = 0.0  # [strategy]

    @property
    def order(self) -> list[int]:
        """By central forecast, but the winner is first, with the best score less its handicap.

        Of equals, the one that buys fewest labels an item comes first.
        """

        def by(scores: Floats) -> list[int]:
            keys = [*zip((-scores).round(TIE_DIGITS), map(tie_order, self.strategies), strict=True)]
            return sorted(range(len(keys)), key=keys.__getitem__)

        winner = by(self.scores[:, 0] - self.handicaps)[0]
        return [winner, *(own for own in by(self.scores[:, 0]) if own != winner)]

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


# Where to stop spending. More labels can lower a score, so a budget need not all be spent.
#
# A bought label can be worse than the learner's guess that it replaces, or than the labels that it
# is trained beside. The best amount within a budget is then nothing, the whole budget, or a peak of
# the score between them. Peaks are found on a ladder of amounts that does not depend on the budget,
# so a larger budget has every choice that a smaller one has.

FIRST_RUNG = 8  # items
STEP = 2  # between rungs
GOLDEN = (3 - math.sqrt(5)) / 2
REFINEMENTS = 15  # which place a peak to about a thousandth of its amount
TIE = 1e-9  # in score


@dataclass(eq=False)
class Stops:
    """The amounts at which one strategy's score peaks. The ladder is climbed only as needed."""

    score: Callable[[float], float]  # when all of an amount is spent
    lowest: float  # rung
    highest: float  # past which money buys nothing; it may be infinite
    _rungs: list[tuple[float, float]] = field(default_factory=list)  # amount and score
    _peaks: list[tuple[float, float]] = field(default_factory=list)

    def best_within(self, money: float) -> float:
        """All of the money, unless less of it scores more."""
        # A peak is seen only from the rung after its own.
        while len(self._rungs) < 2 or self._rungs[-2][0] < min(money, self.highest):
            self._climb()
        within = [own for own in (self._rungs[0], *self._peaks) if own[0] <= money]
        amount, score = max(within, key=lambda own: own[1])
        return amount if score > self.score(money) + TIE else money

    def _climb(self) -> None:
        amount = self.lowest * STEP ** (len(self._rungs) - 1) if self._rungs else 0.0
        self._rungs.append((amount, self.score(amount)))
        if len(self._rungs) > 2:
            (low, before), top, (high, after) = self._rungs[-3:]
            if before <= top[1] + TIE and top[1] > after + TIE:
                self._peaks.append(self._peak(low, top, high))

    def _peak(self, low: float, top: tuple[float, float], high: float) -> tuple[float, float]:
        """Golden-section search (Kiefer 1953)."""
        for _ in range(REFINEMENTS):
            best = top[0]
            far, near = (high, low) if high - best > best - low else (low, high)
            amount = best + GOLDEN * (far - best)
            if (score := self.score(amount)) > top[1]:
                top, ends = (amount, score), (best, far)
            else:
                ends = near, amount
            low, high = sorted(ends)
        return top
