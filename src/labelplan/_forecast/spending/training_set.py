"""What the final model would be trained on, once an allocation has been bought."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._forecast.measure.evidence import MERGED, Evidence
from labelplan._forecast.measure.rates import settings_by_name
from labelplan._forecast.spending.allocation import Allocation, Constraints, Demand


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Arrays have a value for each task."""

    items: Floats
    # How many of the items have labels as good as those of each of the evidence's names.
    # The rest are as good as single's.
    like: dict[str, Floats]


Scoring: TypeAlias = Callable[[TrainingSet], Floats]  # to a score for each posterior draw


def training_set(
    evidence: Evidence, demand: Demand, allocation: Allocation, constraints: Constraints
) -> TrainingSet:
    pilot = evidence.pilot_items * float(not constraints.from_scratch)
    of_pilot = pilot / evidence.pilot_items.sum()
    new = spread_evenly(allocation.items, np.broadcast_to(constraints.pool, pilot.shape))
    measured = settings_by_name(demand.backlog.strategy)
    like: dict[str, Floats] = defaultdict(lambda: 0 * pilot)
    items = pilot
    for name, unit in zip(measured, np.eye(len(measured)), strict=True):
        if weight := np.interp(allocation.setting, list(measured.values()), unit):
            kept = weight * new * evidence.rates[name].kept
            like[evidence.scored_as[name]] += (
                kept + weight * max(allocation.pilot_items, 0) * of_pilot
            )
            items = items + kept

    # Settling the pilot's disputes makes the items that raised them as good as the strategy's own.
    fullest = evidence.scored_as[list(measured)[-1]]
    settled = 0 * pilot
    if allocation.open_answers.any() and evidence.lift(fullest) > evidence.lift(MERGED):
        follow_ups = (demand.per_item[-1] - demand.first)[allocation.open_answers > 0].sum()
        raised_by = allocation.open_answers.sum() / max(follow_ups, 1e-9)
        settled = np.minimum(raised_by * of_pilot, pilot)
        like[fullest] += settled
    like[MERGED] += pilot - settled
    return TrainingSet(items, dict(like))


def spread_evenly(total: float, most: Floats) -> Floats:
    """Equal parts of `total`, but none above its `most`: the others take what it cannot."""
    ordered = np.sort(np.minimum(most, total))
    levels = (total - (ordered.cumsum() - ordered)) / np.arange(len(most), 0, -1)
    parts: Floats = np.minimum(most, levels.max())
    return parts
