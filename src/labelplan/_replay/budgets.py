"""The budgets at which each task is replayed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.errors import InputError, check_range

MAX_BUDGETS = 5000
DEFAULT_STEPS = 16  # at least, for a task of the median size
MAX_DEFAULT_STEPS = 100  # for the largest task


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Budgets for each task: the given ones, or steps up to the task's full budget."""

    step: float | None = None
    budgets: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.step is not None and self.budgets is not None:
            raise InputError("Give --step or --budgets, not both.")
        check_range("step", self.step, 1e-9, 1e15)
        if self.budgets is not None:
            if not 1 <= len(self.budgets) <= MAX_BUDGETS:
                raise InputError(f"--budgets takes 1 to {MAX_BUDGETS:,} amounts, such as 10,20,50.")
            for budget in self.budgets:
                check_range("budgets", budget, 0, 1e15)

    def amounts(self, full_budgets: Floats) -> Floats:
        """Every budget that some task takes."""
        if self.budgets is not None:
            return np.unique(np.asarray(self.budgets, float))
        largest = full_budgets.max()
        step = self.step or max(
            round_down(float(np.median(full_budgets)) / DEFAULT_STEPS),
            round_down(2 * largest / MAX_DEFAULT_STEPS),
        )
        if largest / step > MAX_BUDGETS:
            raise InputError(
                f"--step {step:g} makes {largest / step:,.0f} budgets, and the limit is "
                f"{MAX_BUDGETS:,}. Use a step of {2 * largest / MAX_BUDGETS:.1g} or more."
            )
        return np.array([float(f"{step * n:.12g}") for n in range(1, int(largest / step) + 2)])


def round_down(amount: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is at most `amount`."""
    power = 10 ** np.floor(np.log10(amount))
    return float(power * max(lead for lead in (1, 2, 5) if lead * power <= amount * (1 + 1e-9)))
