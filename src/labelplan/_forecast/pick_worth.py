"""What picked items are worth, counted in random ones.

Picking a share q of a pool of N items teaches as much as this many random items would:

    N * (1 - (1 - q) ^ e)

That is e times as many while the pool is deep, and no more than the pool once it is all bought.
The efficiency e of picking the uncertain items is modelled as

    log2 e = base + per_error * log2(errors among the picked / errors among all)    for accuracy,
    log2 e = per_rarity * log2 min(1 / (2 * the rare class's share), 1 / q)         for the others.

The first ratio is measured in the pilot: a model learns from the items that it gets wrong
(Mussmann and Liang 2018). The second is how far a pick can raise the rare class's share, before
the classes balance or the pool runs short. Another pick has the same log2 e, times how far the top
of its ranking is uncertain too. `benchmarks/picks_forecast.py` fits the priors.
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from typing import TypeVar

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._forecast.calibration import CalibratedPosterior
from labelplan._forecast.pick_evidence import PickEvidence
from labelplan._forecast.pricing import PricedForecast
from labelplan._forecast.training_set import TrainingSet
from labelplan._picks import Random, Uncertain

Forecast = TypeVar("Forecast", bound=PricedForecast)
KNOTS = np.array([-2.5, -1, 0, 1, 2.5])  # standard deviations, between which draws are interpolated
SMALLEST_SHARE = 0.02  # of a pool. More choice than this was not tested, and earns nothing more.
PAST_SHARE = 0.15  # of their pool, that the pilot's picked items are taken to have been


@dataclass(frozen=True)
class PickPriors:
    base: float = 0.38
    per_error: float = 2.0
    per_rarity: float = 1.0
    spread: float = 0.6  # of log2 e
    own_noise: float = 0.01  # of the score, where all the items are picked


PICK_PRIORS = PickPriors()


def log_efficiency(evidence: PickEvidence, pick: str, share: float, priors: PickPriors) -> float:
    """log2 e, where `share` of the pool is bought."""
    if pick == Random.name:
        return 0.0
    share, uncertain = max(share, SMALLEST_SHARE), Uncertain.name
    if evidence.weighs_classes:
        found = priors.per_rarity * -np.log2(max(2 * evidence.smaller_share, share))
    else:
        one_item = 1 / len(evidence.wrong)
        errors = evidence.among_top(uncertain, share, evidence.wrong) + one_item
        found = priors.base + priors.per_error * np.log2(
            errors / (evidence.wrong.mean() + one_item)
        )
    doubt = 0.5 - evidence.places[uncertain]
    own, most = (evidence.among_top(name, share, doubt) for name in (pick, uncertain))
    likeness = own / max(most, 1e-9)
    # Passing over the uncertain items is a loss, even where taking them is no gain.
    return float(found * max(likeness, 0) - (1 - likeness) / 2 * max(priors.base, 0))


def past_efficiency(evidence: PickEvidence, priors: PickPriors) -> float:
    """How many random items each of the pilot's picked ones is worth."""
    log_e = log_efficiency(evidence, Uncertain.name, PAST_SHARE, priors)
    return float(_worth(np.array(PAST_SHARE), log_e))


def _worth(shares: Floats, log_e: float) -> Floats:
    worth: Floats = (1 - (1 - shares) ** 2**log_e) / shares
    return worth


@dataclass(frozen=True, eq=False, kw_only=True)
class PickedPosterior(CalibratedPosterior):
    """The scores of training sets whose new items are chosen by `pick`."""

    picks: PickEvidence
    pick: str
    pick_priors: PickPriors
    pilot: Floats  # [task] items that are trained on whatever is bought
    pool: Floats  # [task]

    def scores(self, training: TrainingSet) -> Floats:
        central = self._stretched(training, 0)
        new = np.maximum(training.items - self.pilot, 0).sum()
        if self.pick == Random.name or len(central) == 1 or not new:
            return central
        at_knots = np.array([self._stretched(training, z) if z else central for z in KNOTS])
        weights, own = _draws(len(central))
        passed_over = max(1 - new / max(self.pool.sum(), 1), 0)
        noise = self.pick_priors.own_noise * passed_over * new / training.items.sum() * own
        scores: Floats = np.clip((weights * at_knots).sum(axis=0) + noise, 0, 1)
        return scores

    def _stretched(self, training: TrainingSet, deviations: float) -> Floats:
        new, priors = np.maximum(training.items - self.pilot, 0), self.pick_priors
        shares = np.clip(new / np.maximum(self.pool, 1), 1e-9, 1)
        log_e = log_efficiency(self.picks, self.pick, float(shares.mean()), priors)
        worth = _worth(shares, log_e + deviations * priors.spread)
        # The curve was measured on the pilot's own mix, in which picked items count for more.
        if self.picks.picked_share:
            worth /= 1 + self.picks.picked_share * (past_efficiency(self.picks, priors) - 1)
        stretch = 1 + new * (worth - 1) / np.maximum(training.items, 1e-9)
        like: dict[str, Floats] = {name: stretch * count for name, count in training.like.items()}
        scores = super().scores(replace(training, items=stretch * training.items, like=like))
        fair: Floats = np.clip(scores - self.picks.leak, 0, 1)
        return fair


def with_pick(
    forecast: Forecast, evidence: PickEvidence, pick: str, priors: PickPriors = PICK_PRIORS
) -> Forecast:
    """The same forecast, for any strategy, with its new items chosen by `pick`."""
    base, constraints = forecast.posterior, forecast.constraints
    pilot = base.evidence.pilot_items * float(not constraints.from_scratch)
    names = [own.name for own in fields(CalibratedPosterior) if hasattr(base, own.name)]
    posterior = PickedPosterior(
        **{name: getattr(base, name) for name in names},
        picks=evidence,
        pick=pick,
        pick_priors=priors,
        pilot=pilot,
        pool=np.broadcast_to(constraints.pool, pilot.shape),
    )
    return replace(forecast, posterior=posterior)


def at_random(forecast: Forecast) -> Forecast:
    """The same forecast, for a strategy that takes no pick."""
    posterior = forecast.posterior
    if isinstance(posterior, PickedPosterior):
        return replace(forecast, posterior=replace(posterior, pick=Random.name))
    return forecast


@cache
def _draws(n_draws: int) -> tuple[Floats, Floats]:
    """Each knot's weight in each draw, and standard normal noise. Draw 0 is the central one."""
    half = np.random.default_rng(1).standard_normal((2, n_draws // 2))
    efficiency, own = np.hstack([np.zeros((2, 1)), half, -half])[:, :n_draws]
    return np.array([np.interp(efficiency, KNOTS, unit) for unit in np.eye(len(KNOTS))]), own
