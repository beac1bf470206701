"""Fitting the forecaster's priors to cases, and to the public learning curves."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from common import DATA
from scipy.optimize import least_squares, minimize
from scipy.stats import norm

from backtest.cases import budget_for, prices_at
from backtest.corpora import STUDY
from labelplan._forecast.allocation import Constraints, allocate
from labelplan._forecast.curve import Extrapolation, strength
from labelplan._forecast.posterior import fit_posterior
from labelplan._forecast.priors import Priors
from labelplan._strategies import make_strategy

# Where each fit starts, and how far it may stray at the cost of one typical error.
START = {
    "sparse_base_rate": (0.05, 0.05),
    "dense_base_rate": (0.05, 0.05),
    "carry": (0.5, 0.08),
    "dense_retention": (0.85, 0.05),
    "sparse_gain_share": (0.6, 0.3),
    "dense_gain_share": (0.6, 0.15),
    "lead_variance": (0.7, 0.15),
    "discard_share": (0.6, 0.2),
    "gain_growth": (0.3, 0.8),
    "compounding": (1.0, 1.0),
}
NOISES = {
    "level_noise": 1,
    "gain_noise": 1,
    "rate_noise": 0.3,
    "growth_noise": 0.5,
    "own_noise": 0.01,
}
TYPICAL_ERRORS = {"score": 0.025, "gap": 0.008}
STEPS = 4


def tabular_priors():
    """How curves on tables of numbers go on, from pilots of 200 to 1,000 items."""
    rows = []
    for _, curve in pd.read_csv(DATA / "learning_curves.csv").groupby(["openml_id", "learner"]):
        sizes, values = (
            np.log2(curve["items"].to_numpy()),
            strength(1 - curve["test_error"].to_numpy()),
        )
        for start, reach in itertools.product(np.log2([160, 400, 800]), (1.3, 2.3, 3.3)):
            before, now, after = np.interp([start - 2, start, start + reach], sizes, values)
            if sizes.max() >= start + reach:
                rows.append((max(now - before, 0) / 2, reach, after - now))
    rate, reach, gained = np.array(rows).T

    def errors(p):
        return Extrapolation(rate, p[0] + p[1] * rate, p[2]).after(reach) - gained

    fit = least_squares(
        errors, [0.02, 0.5, 0.8], bounds=([0, 0, 0.3], [1, 2, 0.95]), loss="soft_l1", f_scale=0.05
    )
    base, carry, retention = fit.x.tolist()
    from_lasting = Extrapolation(0, base + carry * rate, retention).after(reach)
    spread = np.quantile(np.abs(fit.fun), 0.68) / from_lasting.mean()  # one standard deviation
    names = "tabular_base_rate", "tabular_carry", "tabular_retention", "tabular_rate_noise"
    return dict(zip(names, (base, carry, retention, float(spread)), strict=True))


def allocations_of(case):
    """(from scratch, multiple, item price) -> each assessable strategy's order."""
    names = [name for name in case.strategies if name in case.evidence.names]
    tasks, allocations = len(case.evidence.pilot_items), {}
    for key in case.truth:
        from_scratch, multiple, item_price = key
        constraints = Constraints(prices_at(item_price), from_scratch=from_scratch)
        money = tasks * budget_for(case.task_size, multiple, item_price, from_scratch)
        allocations[key] = [
            allocate(case.evidence, make_strategy(n), constraints, money) for n in names
        ]
    return allocations


def forecast(case, allocations, priors, draws):
    """Key -> scores as [strategy, draw]."""
    posterior = fit_posterior(case.evidence, priors, draws)
    return {
        key: np.array([posterior.scores(allocation) for allocation in own])
        for key, own in allocations.items()
    }


class Fitter:
    """Least squares by the chord method: every fit shares the derivatives at START."""

    def __init__(self, cases):
        self.cases, self.allocations = cases, [allocations_of(case) for case in cases]
        self.tabular = tabular_priors()
        self.start, self.slack = np.array(list(START.values())).T
        self.kinds, self.families, base = self._errors(self._calibration(self.start), 0)
        self.base = base[:, 0]
        nudged = (self.start + 0.05 * step for step in np.diag(self.slack))
        columns = [self._errors(self._calibration(point), 0)[2][:, 0] for point in nudged]
        self.jacobian = (np.array(columns) - self.base).T / 0.05

    def fit(self, without=None):
        """The calibration from every family but one, each family counting equally."""
        groups = list(zip(self.kinds, self.families, strict=True))
        sizes = Counter(groups)
        weight = np.array([(group[1] != without) / sizes[group] for group in groups])
        rows = np.sqrt(weight) / np.array([TYPICAL_ERRORS[kind] for kind in self.kinds])
        design = np.vstack([self.jacobian * rows[:, None], 0.3 * np.eye(len(self.start))])
        moved, errors = np.zeros(len(self.start)), self.base
        for _ in range(STEPS):
            moved -= np.linalg.lstsq(design, np.concatenate([errors * rows, 0.3 * moved]))[0]
            priors = self._calibration(self.start + moved * self.slack)
            errors = self._errors(priors, 0)[2][:, 0]
        return self._with_noise(priors, errors, weight)

    def _with_noise(self, priors, errors, weight):
        """The spreads with the best interval score at 90% (Gneiting and Raftery 2007)."""

        def variances(**noise):
            return self._errors(replace(priors, **noise), 200)[2].var(axis=1)

        rest = variances()
        parts = np.array([variances(**{name: size}) - rest for name, size in NOISES.items()]).clip(
            0
        )
        scale = weight / np.array([TYPICAL_ERRORS[kind] for kind in self.kinds])

        def loss(factors):
            margin = norm.ppf(0.95) * np.sqrt(rest + factors**2 @ parts)
            return scale @ (margin + 10 * np.maximum(np.abs(errors) - margin, 0))

        factors = minimize(
            loss, np.ones(len(parts)), method="Powell", bounds=[(0.25, 4)] * len(parts)
        ).x
        return replace(
            priors,
            **{n: size * f for (n, size), f in zip(NOISES.items(), factors, strict=True)},
        )

    def _calibration(self, values):
        fitted = dict(zip(START, values.tolist(), strict=True))
        return Priors(**fitted, **dict.fromkeys(NOISES, 0), **self.tabular)

    def _errors(self, priors, draws):
        """Each row's kind and family, and its forecast less its truth as [row, draw]."""
        kinds, families, rows = [], [], []
        for case, allocations in zip(self.cases, self.allocations, strict=True):
            for key, scores in forecast(case, allocations, priors, draws).items():
                errors = scores - case.truth[key][1, : len(scores), None]
                first, second = np.triu_indices(min(len(errors), len(STUDY)), 1)
                rows += [errors, errors[first] - errors[second]]
                kinds += ["score"] * len(errors) + ["gap"] * len(first)
                families += [case.family] * (len(errors) + len(first))
        return np.array(kinds), families, np.concatenate(rows)
