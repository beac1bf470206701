"""What a wrong choice would cost, and whether knowing more is worth its price."""

import numpy as np

from labelplan._core.intervals import TAILS
from labelplan._core.sources import ANNOTATORS
from labelplan._forecast.findings import OverlapAdvice, Risk
from labelplan._forecast.spending.pricing import Forecast
from labelplan._forecast.spending.ranking import Ranking
from labelplan._strategies import Adjudicate

RESOLVED_BY_DOUBLING = 0.4  # of the variance: under half, as some is the forecast's own
OVERLAP_ITEMS = 150  # the back-test's overlap, 30% of 500 items


def risk_of(forecast: Forecast, ranking: Ranking, budget: float) -> Risk:
    best = ranking.scores[ranking.order[0]]
    loss = ranking.scores.max(axis=0) - best

    # A pilot of twice the size would move each forecast part of the way to the truth, and the
    # choice would follow (preposterior analysis: Raiffa and Schlaifer 1961).
    central = ranking.scores[:, :1]
    revised = central + np.sqrt(RESOLVED_BY_DOUBLING) * (ranking.scores - central)
    gain = float((revised.max(axis=0) - revised[ranking.order[0]]).mean())

    items = int(forecast.posterior.evidence.pilot_items.sum())
    cost = items * forecast.adjudicated_item_cost
    share = cost / max(budget - forecast.fixed_cost, 1e-9)
    if forecast.constraints.from_scratch:
        diverted = best[0] - forecast.scores(ranking.winner, budget - cost)[0]
    else:  # the larger pilot's labels are trained on too
        diverted = min(share, 1) * max(best[0] - forecast.scores(Adjudicate(), budget)[0], 0)
    return Risk(
        expected_loss=float(loss.mean()),
        worst_loss=float(np.quantile(loss, TAILS[1])),
        larger_pilot_items=items,
        larger_pilot_cost=cost,
        larger_pilot_gain=gain * max(1 - share, 0),
        larger_pilot_loss=float(diverted),
        larger_pilot_pays=bool(gain * (1 - share) > max(diverted, 1e-4)),
    )


def overlap_advice(forecast: Forecast) -> OverlapAdvice:
    items = int(min(OVERLAP_ITEMS, forecast.posterior.evidence.pilot_items.sum()))
    return OverlapAdvice(items, items * forecast.constraints.prices.sources[ANNOTATORS].price)
