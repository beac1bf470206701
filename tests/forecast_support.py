"""Evidence built by hand, so that the right forecast is known."""

from dataclasses import replace

import numpy as np
from scipy.stats import norm

from labelplan._annotators import ErrorModel
from labelplan._core.price_list import price_list
from labelplan._core.prices import Prices
from labelplan._forecast.allocation import Constraints
from labelplan._forecast.curve import score_of, strength
from labelplan._forecast.evidence import RANKED_SIZES, SIZES, Evidence
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.posterior import fit_posterior
from labelplan._forecast.rates import PerItemRates
from labelplan._forecast.separation import SEPARATIONS
from labelplan._strategies import Adjudicate, Single

TRIALS = 40
SINGLE, ADJUDICATE = Single(), Adjudicate()


def evidence_of(separation=0.8, rate=0.13, lead=0.03, accuracy=0.85, noise=0.002, **changes):
    """Two equal classes, whose accuracy at a separation d' is Phi(d' / 2), and 500 items.

    `lead` is the strength that adjudicated labels add, and `noise` the spread between trials.
    """
    rng = np.random.default_rng(0)

    def separations(sizes):
        return np.maximum(separation + rate * np.log2(sizes), 0)

    def jitter(*shape):
        draws = rng.standard_normal((TRIALS, *shape))
        return noise * (draws - draws.mean(axis=0))

    def rates(answers, right):
        return PerItemRates(np.array(answers), 0.0, 1.0, right, right, 0.0)

    leads = np.array([0, lead, lead, -0.03 * (separation > 0)])[:, None]
    scores = score_of(strength(norm.cdf(separations(SIZES) / 2)) + leads)
    auc = norm.cdf(separations(RANKED_SIZES[[0, 1, 1]]) / np.sqrt(2)) + jitter(3)
    perfect, variance = 25.0, 8.3  # for 100 test items
    by_name = {
        "single": rates([1.0, 0.0], accuracy),
        "adjudicate": rates([2.0, 0.25], 0.98),
        "pilot": rates([1.0, 0.0], 0.98),
        "probe": rates([1.0, 0.0], accuracy - 0.1),
    }
    confusion = np.array([[accuracy, 1 - accuracy], [1 - accuracy, accuracy]])
    evidence = Evidence(
        names=tuple(by_name),
        scores=scores + jitter(*scores.shape),
        rates=by_name,
        scored_as={name: name for name in by_name},
        train_items=np.array([400.0]),
        pilot_items=np.array([500]),
        annotators=[ErrorModel(np.full(2, 0.5), confusion, 0.0)],
        test_share=0.2,
        adjudicator_accuracy=1.0,
        features="sparse",
        floor=0.5,
        ceiling=1.0,
        balanced=False,
        by_separation=norm.cdf(SEPARATIONS / 2),
        rank_sums=np.stack(np.broadcast_arrays((2 * auc - 1) * perfect, variance, perfect), -1),
    )
    return replace(evidence, **changes)


def priced(evidence, **constraints):
    prices = price_list(Prices(label_price=1, adjudication_price=1))
    return Forecast(
        fit_posterior(evidence), [SINGLE, ADJUDICATE], Constraints(prices, **constraints)
    )
