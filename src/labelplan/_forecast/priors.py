"""The forecaster's priors. `python benchmarks/forecast.py` fits and prints them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    """Scores are modelled as strength, -log(error), against doublings of the training set."""

    # A rate is the strength gained in a doubling. Beyond the pilot it moves to a lasting rate,
    # base + carry * the pilot's, of which each doubling retains a share, so that curves flatten.
    sparse_base_rate: float = 0.074
    carry: float = 0.412
    dense_base_rate: float = 0.027
    dense_retention: float = 0.844
    tabular_base_rate: float = 0.01
    tabular_carry: float = 0.292
    tabular_retention: float = 0.79
    # A gain is the strength added by a unit of label accuracy. Its prior is a share of the gain
    # measured with random noise, which does more harm than annotators' errors.
    sparse_gain_share: float = 0.536
    dense_gain_share: float = 1.375
    discard_share: float = 0.979  # of that, for strategies that keep only the agreed, easy items
    lead_variance: float = 0.303  # of leads measured in the pilot, against Nadeau and Bengio's
    # On sparse features, each unit of strength beyond the pilot adds this to a gain, and this
    # many times the gain.
    gain_growth: float = 0.393
    compounding: float = 1.229
    # Spreads. The first two multiply what the pilot shows; the rest are what it cannot show.
    level_noise: float = 0.902
    gain_noise: float = 0.976
    rate_noise: float = 0.409  # as a share of the lasting rate
    tabular_rate_noise: float = 2.888
    growth_noise: float = 1.531
    own_noise: float = 0.015  # of each strategy's strength


PRIORS = Priors()
