"""The forecast's priors. curve.py, posterior.py and placement.py state the equations.

`python benchmarks/forecast.py` fits those marked "fitted" and prints them. The rest are assumed.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class FeaturePriors:
    """What differs between sparse text features, embeddings and tables of numbers."""

    # A rate is the separation of the classes, d', that one doubling of the training set adds.
    typical_rate: float  # fitted: the median inside pilots
    rate_scale: float  # of a Cauchy prior, whose tails let a flat or a steep pilot overrule it
    carry: float  # fitted: the rate just past the pilot, as a multiple of the rate inside it
    carry_noise: float  # its spread, as a share of it; on text it is assumed
    retention: float  # the share of the rate that each doubling leaves, so that curves flatten
    # A gain is the strength that a unit of label accuracy adds.
    gain_share: float  # fitted: its prior, as a share of the gain against random noise
    gain_growth: float  # fitted: what a unit of strength beyond the pilot adds to a gain
    # Once items far outnumber features, a linear model averages random errors away, and their harm
    # halves with each doubling. Biased errors never fade. These lie between the two.
    fade: float  # the share of a gain that a doubling leaves
    fade_noise: float
    # The spread of a strategy's lead in strength that its labels' accuracy does not explain.
    own_lead: float = 0.0


@dataclass(frozen=True)
class Priors:
    sparse: FeaturePriors = FeaturePriors(
        typical_rate=0.132,
        rate_scale=0.02,
        carry=1.42,
        carry_noise=0.35,
        retention=0.95,  # the text corpora at hand all still rise, so a fit would never flatten
        gain_share=0.537,
        gain_growth=0.859,
        fade=1.0,
        fade_noise=0.0,
    )
    dense: FeaturePriors = FeaturePriors(
        typical_rate=0.106,
        rate_scale=0.02,
        carry=1.189,
        carry_noise=0.35,
        retention=0.85,
        gain_share=1.003,
        gain_growth=0.0,
        fade=0.93,
        fade_noise=0.1,
    )
    # The first five are fitted to the learning curves of LCDB 1.1 (Yan, Mohr and Viering).
    tabular: FeaturePriors = FeaturePriors(
        typical_rate=0.125,
        rate_scale=0.096,
        carry=0.79,
        carry_noise=0.74,
        retention=0.66,
        gain_share=1.003,
        gain_growth=0.0,
        fade=0.78,
        fade_noise=0.15,
    )
    # Assumed, with two corpora in view. Strength is in log odds, and the pilot's own rate is
    # carried on. A missed span and a stray one do unlike harm, so leads go by the pilot.
    tokens: FeaturePriors = FeaturePriors(
        typical_rate=0.35,
        rate_scale=0.1,
        carry=1.0,
        carry_noise=0.25,
        retention=0.95,
        gain_share=0.537,
        gain_growth=0.0,
        fade=1.0,
        fade_noise=0.0,
        own_lead=0.3,
    )

    # The shared curve.
    full_signal: float = 2.0  # standard errors of AUC above chance, from which all the rate counts
    rate_error: float = 0.6  # of a pilot's rate, as a share of Nadeau and Bengio's standard error
    label_power: float = 0.5  # the rate goes with this power of labels' accuracy above chance
    retention_noise: float = 0.05
    catch_up: float = 0.345  # fitted: the share of a score's lag behind its ranking that goes
    catch_up_noise: float = 0.5
    flattery_noise: float = 0.5  # of what small test sets add to a score, as a share of it
    least_headroom: float = 0.02  # between the pilot's best score and the ceiling
    level_noise: float = 0.941  # fitted: times the standard error of the pilot's strength
    # The same for every metric but accuracy. A fit gives 1, which is too narrow for a rare class.
    balanced_level_noise: float = 1.15

    # Each strategy's lead.
    discard_share: float = 1.029  # fitted: of a gain, where only the agreed, easy items are kept
    lead_variance: float = 0.514  # fitted: of the pilot's leads, against Nadeau and Bengio's
    gain_noise: float = 0.778  # fitted: times the posterior's spread of gains
    growth_noise: float = 0.5  # of gain_growth
    own_noise: float = 0.014  # fitted: of each strategy's strength
    modelled_noise: float = 0.03  # of strength, where all of a strategy's answers are modelled
    least_gain_scale: float = 0.3  # the next three are shares of the probe's gain, or of this
    common_spread: float = 0.4  # of all gains together
    own_spread: float = 0.15
    discard_spread: float = 0.5  # dropping items also shifts the classes
    trend_trust: float = 0.5  # a lead often peaks near the pilot's size, so its trend misleads

    def of(self, features: str) -> FeaturePriors:
        own: FeaturePriors = getattr(self, features)
        return own


PRIORS = Priors()


# The priors of the forecast across sources. `python benchmarks/sources.py` tests them.
#
# They were set by judgement, with the results on its five corpora in view.


@dataclass(frozen=True)
class SourcePriors:
    # A model whose accuracy is a share s of the way from chance to the merged labels' yields about
    # s ^ yield_power of what those would teach. The spread is at s = 0.
    yield_power: float = 0.5
    yield_spread: float = 0.25
    yield_drift: float = 0.05  # between the pilot's size and the pool's
    most_yield: float = 0.99
    way_power: float = 0.7  # below 1, as the errors that are left do the least harm
    corrector_growth: float = 0.3  # in accuracy, for each point that the learner gains from checks
    score_per_accuracy: float = 0.3  # how far doubt about labels moves the learner's score
    # Spreads. The first multiplies the pilot's sampling error; the rest are what it cannot show.
    accuracy_noise: float = 1.0
    modelled_noise: float = 0.03  # of accuracy, where all of a strategy's answers are modelled
    model_noise: float = 0.025  # of a score: a model's labels can be easier to learn than gold
    guess_noise: float = 0.025  # of the learner's accuracy on the pool, against that on new items
    own_noise: float = 0.01  # of each strategy's score


SOURCE_PRIORS = SourcePriors()
