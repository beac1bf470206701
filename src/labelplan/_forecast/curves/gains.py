"""What better labels are worth: each strategy's lead over single on as many training items.

The lead is the strategy's lift in label accuracy times a gain. Gains have a prior that comes from
the probe, which measures the harm of random noise, and are updated with the leads measured in the
pilot (a linear Gaussian model: Rasmussen and Williams 2006, section 2.2). A strategy whose answers
were modelled shows little or no lead in the pilot, so its gain stays near the prior, and uncertain.
"""

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._forecast.curves.curve import DOUBLINGS, covariance_of_mean, trial_strengths
from labelplan._forecast.curves.priors import Priors
from labelplan._forecast.measure.evidence import MERGED, PROBE, Evidence

TOP = DOUBLINGS >= -1.5  # the sizes at which leads are measured
NEAR = DOUBLINGS >= -2  # and those that show their trend
MOST_RARITY = 5  # about that of the rarest class in the back-test


def fit_gains(evidence: Evidence, priors: Priors, noise: Floats) -> Floats:
    """Gains as [draw, name], from standard normal `noise` of that shape."""
    rates = [evidence.rates[name] for name in evidence.names]
    kept = np.array([own.kept for own in rates])
    shown = np.array([own.replayed_accuracy - rates[0].replayed_accuracy for own in rates])
    leads = _leads(trial_strengths(evidence), kept)

    probe = evidence.names.index(PROBE)
    probe_gain = max(leads[:, probe].mean() / min(shown[probe], -0.01), 0.0)
    shown[probe] = 0  # so that it informs the others through the prior alone
    scale = max(probe_gain, priors.least_gain_scale)
    own_spread = np.where(kept < 1, priors.discard_spread, priors.own_spread)
    share = priors.of(evidence.features).gain_share
    prior = share * probe_gain * teaching_shares(evidence, priors)
    covariance = scale**2 * (priors.common_spread**2 + np.diag(own_spread**2))

    seen = np.flatnonzero(np.abs(shown) > 1e-4)
    if len(seen):
        # The floor keeps two strategies that bought the same labels from counting as exact.
        error = priors.lead_variance * covariance_of_mean(leads[:, seen], evidence)
        error = error + np.diag(0.1 * np.diag(error) + 1e-8)
        cross = covariance[:, seen] * shown[seen]
        weights = np.linalg.solve(shown[seen, None] * cross[seen] + error, cross.T).T
        prior = prior + weights @ (leads[:, seen].mean(axis=0) - (shown * prior)[seen])
        covariance = covariance - weights @ cross.T
    root = np.linalg.cholesky(covariance + 1e-10 * np.eye(len(prior)))
    gains: Floats = prior + priors.gain_noise * noise @ root.T
    return gains


def fit_fade(evidence: Evidence, priors: Priors, noise: Floats) -> Floats:
    """The share of a gain that a doubling leaves: the prior, moved by the trend in the pilot."""
    own = priors.of(evidence.features)
    fade, spread = own.fade, own.fade_noise
    values = trial_strengths(evidence)[:, :, NEAR]
    leads = values[:, evidence.names.index(MERGED)] - values[:, 0]
    trends = np.polyfit(DOUBLINGS[NEAR], leads.T, 1)[0]  # about lead * (fade - 1)
    lead, variance = max(leads.mean(), 0), covariance_of_mean(trends, evidence).item() + 1e-12
    weight = lead * spread**2 / ((lead * spread) ** 2 + variance)
    fade += priors.trend_trust * weight * (trends.mean() - lead * (fade - 1))
    draws: Floats = np.clip(min(fade, 1) + spread * noise, 0.5, 1)
    return draws


def teaching_shares(evidence: Evidence, priors: Priors) -> Floats:
    drops_items = [evidence.rates[name].kept < 1 for name in evidence.names]
    return np.where(drops_items, priors.discard_share, 1.0)


def rarity(evidence: Evidence) -> float:
    """How many times more a lift counts than between two equal classes, where classes are weighed.

    With a rare class, a few wrong labels are a large share of its examples. As in Cohen's kappa,
    errors are set against how often two random labels would differ.
    """
    differ = np.mean([1 - model.class_shares @ model.class_shares for model in evidence.annotators])
    return (
        float(np.clip(0.5 / max(float(differ), 1e-9), 1, MOST_RARITY)) if evidence.balanced else 1.0
    )


def _leads(values: Floats, kept: Floats) -> Floats:
    """Each name's strength less single's on as many training items, as [trial, name]."""
    places = DOUBLINGS[TOP] + np.log2(np.maximum(kept, 1e-3))[:, None]
    basis = np.array([np.interp(places, DOUBLINGS, unit) for unit in np.eye(len(DOUBLINGS))])
    leads: Floats = values[:, :, TOP].mean(axis=2) - values[:, 0] @ basis.mean(axis=2)
    return leads
