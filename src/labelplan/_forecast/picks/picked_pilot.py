"""The present score of a pilot that holds picked items.

Its random items guided the picks, so testing on them is not quite fair. At first the picks are
mostly look-alikes of the pilot's few positives, which flatters the score by a few points of F1.
That fades as the picks come to guide each other. So the score is drawn toward one without the leak:
that of the random items alone, carried along their curve by what the picked ones are worth.
"""

from dataclasses import replace

from labelplan._core.errors import InputError
from labelplan._core.sampling import measuring_items
from labelplan._core.sources import Sources
from labelplan._forecast.curves.posterior import ScorePosterior, fit_posterior
from labelplan._forecast.measure.evidence import Evidence
from labelplan._forecast.measure.measuring import measure
from labelplan._forecast.models.calibration import merged_labels
from labelplan._forecast.picks.evidence import PickEvidence
from labelplan._forecast.picks.worth import PICK_PRIORS, chance_of_learning, past_efficiency
from labelplan._forecast.spending.pricing import Forecast
from labelplan._forecast.spending.training_set import Scoring
from labelplan._replay.experiment import Experiment, prepare
from labelplan._replay.settings import Workers
from labelplan._strategies import Single

EVEN_TRUST = 1.8  # picked items for each random one, at which the two scores weigh the same


def leak(
    forecast: Forecast, picks: PickEvidence, experiment: Experiment, workers: Workers
) -> float:
    """How much to take off the scores that were measured with the picked items in training."""
    alone = _random_items_alone(experiment, workers) if picks.picked_share else None
    if alone is None:
        return 0.0
    ratio = picks.picked_share / (1 - picks.picked_share)
    past = past_efficiency(picks, PICK_PRIORS)
    fair = _score(alone.scores, alone.evidence, 1 + ratio * past.worth)
    direct = PICK_PRIORS.direct * past.direct * picks.picked_share
    now = _score(forecast.curve, forecast.posterior.evidence, 1)
    gap = now - fair - direct * chance_of_learning(alone.evidence) * (1 - fair)
    return gap * EVEN_TRUST**2 / (EVEN_TRUST**2 + ratio**2)


def _random_items_alone(experiment: Experiment, workers: Workers) -> ScorePosterior | None:
    """None where they cannot be planned from, as when they lack a class."""
    pilot = experiment.pilot.take(experiment.pilot.items["item"][measuring_items(experiment.pilot)])
    pilot = replace(pilot, items=pilot.items.drop(columns="picked"))
    settings = experiment.settings.at_random
    settings = replace(settings, strategies=[Single()], sources=Sources(), simulation=None)
    try:
        return fit_posterior(measure(prepare(pilot, settings), replace(workers, progress=None)))
    except InputError:
        return None


def _score(curve: Scoring, evidence: Evidence, stretch: float) -> float:
    return float(curve(merged_labels(stretch * evidence.pilot_items.astype(float)))[0])
