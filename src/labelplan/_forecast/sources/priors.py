"""The priors of the forecast across sources. `python benchmarks/sources.py` tests them.

They were set by judgement, with the results on its five corpora in view.
"""

from dataclasses import dataclass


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
