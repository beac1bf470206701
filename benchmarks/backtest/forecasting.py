"""The product's forecast of a case, under any priors."""

from functools import cached_property

import numpy as np

from labelplan._forecast.allocation import Constraints
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.posterior import fit_posterior
from labelplan._strategies import make_strategy


class Forecaster:
    """What each budget buys does not depend on the priors, so it is worked out once."""

    def __init__(self, use, case):
        self.use, self.case = use, case
        names = [name for name in use.corpus.strategies if name in case.evidence.names]
        self.strategies = [make_strategy(name) for name in names]
        self._bought = {}

    def scores(self, questions, priors, draws):
        """For each question, the forecast as [strategy, draw]."""
        posterior = fit_posterior(self.case.evidence, priors, draws)
        return [np.array([posterior.scores(own) for own in self._buy(q)]) for q in questions]

    @cached_property
    def _central(self):
        return fit_posterior(self.case.evidence, draws=0)

    def _buy(self, question):
        if question not in self._bought:
            constraints = Constraints(question.prices, from_scratch=question.from_scratch)
            forecast = Forecast(self._central, self.strategies, constraints, spends_all=True)
            budget = question.budget(self.case.size)
            self._bought[question] = [forecast.training_set(s, budget) for s in self.strategies]
        return self._bought[question]
