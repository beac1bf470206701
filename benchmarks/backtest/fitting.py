"""Fitting the forecaster's priors to cases, and to the public learning curves."""

import itertools
from collections import Counter
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from common import DATA
from scipy.optimize import least_squares, minimize
from scipy.special import ndtri

from backtest.corpora import STUDY
from labelplan._forecast.curve import fading_sum, measured_rate
from labelplan._forecast.priors import PRIORS
from labelplan._metrics import make_metric

# Where each fit starts, and how far it may stray at the cost of one typical error.
START = {
    "sparse.carry": (1.4, 0.5),
    "dense.carry": (1.0, 0.5),
    "catch_up": (0.3, 0.4),
    "sparse.gain_share": (0.6, 0.3),
    "dense.gain_share": (1.0, 0.15),
    "lead_variance": (0.5, 0.08),
    "discard_share": (0.8, 0.2),
    "sparse.gain_growth": (0.3, 0.8),
}
NOISES = {
    "level_noise": 1,
    "gain_noise": 1,
    "own_noise": 0.015,
}
TYPICAL_ERRORS = {"score": 0.025, "gap": 0.008}
PULL_TO_START = 0.3
STEPS = 2
ENOUGH_PILOTS = 48  # a family with fewer counts for less
SPREADS_FROM = 2000  # items at the largest budget; in a smaller corpus the truth itself is noisy
USUAL_PILOT = 500
FITTED_ITEM_PRICE = 2  # the other prices would add time, and little else


def with_values(priors, values):
    """`values` maps names such as "catch_up" or "sparse.carry" to numbers."""
    for name, value in values.items():
        features, _, field = name.rpartition(".")
        if features:
            field, value = features, replace(priors.of(features), **{field: value})
        priors = replace(priors, **{field: value})
    # One real corpus of numbers is too few for a share of its own.
    return replace(priors, tabular=replace(priors.tabular, gain_share=priors.dense.gain_share))


def value_of(priors, name):
    return reduce(getattr, name.split("."), priors)


def tabular_values():
    """How curves on tables of numbers go on, from pilots of 200 to 1,000 items.

    The curves give no rankings, so separation is that of two equal classes with the same error.
    """
    rows = []
    for _, curve in pd.read_csv(DATA / "learning_curves.csv").groupby(["openml_id", "learner"]):
        sizes, errors = np.log2(curve["items"].to_numpy()), curve["test_error"].to_numpy()
        separations = -2 * ndtri(np.clip(errors, 0.01, 0.99))
        for start, reach in itertools.product(np.log2([160, 400, 800]), (1.3, 2.3, 3.3)):
            before, now, after = np.interp([start - 2, start, start + reach], sizes, separations)
            if sizes.max() >= start + reach:
                rows.append((max(now - before, 0) / 2, reach, after - now))
    rate, reach, gained = np.array(rows).T

    def errors(p):
        return p[0] * rate * fading_sum(p[1], reach) - gained

    bounds = [0, 0.3], [2, 0.95]
    fit = least_squares(errors, [0.6, 0.8], bounds=bounds, loss="soft_l1", f_scale=0.05)
    low, middle, high = np.quantile(rate, [0.25, 0.5, 0.75])
    return {
        "tabular.typical_rate": middle,
        "tabular.rate_scale": (high - low) / 2,
        "tabular.carry": fit.x[0],
        "tabular.retention": fit.x[1],
        "tabular.carry_noise": np.quantile(np.abs(fit.fun), 0.68) / (fit.fun + gained).mean(),
    }


class Fitter:
    """Robust least squares, in which families of corpora count equally, given enough pilots.

    Every fit shares the derivatives at START (the chord method). A fit without one family is a
    step from the fit to all, on which the errors are taken to be linear.
    """

    def __init__(self, forecasters):
        # Metrics of rankings err by so much more that they would set the spreads for all.
        self.forecasters = [f for f in forecasters if not make_metric(f.use.metric).needs_margins]
        self.pilots = Counter(own.use.corpus.family for own in self.forecasters)
        self.fixed = tabular_values()
        self.start, self.slack = np.array(list(START.values())).T
        self.moved = np.zeros(len(START))
        self.groups, self.sets_spreads = self._rows()
        self.errors = self._central_errors(self.moved)
        nudged = [self._central_errors(0.05 * unit) for unit in np.eye(len(START))]
        self.jacobian = (np.array(nudged) - self.errors).T / 0.05
        self.typical = np.array([TYPICAL_ERRORS[kind] for kind, _ in self.groups])
        for _ in range(STEPS):
            self.moved = self._solve(self._weights(None))[0]
            self.errors = self._central_errors(self.moved)
        self.rest = self._variances({})
        parts = [self._variances({name: size}) - self.rest for name, size in NOISES.items()]
        self.parts = np.clip(parts, 0, None)

    def fit(self, without=None):
        """The fitted values, from every family but one."""
        weights = self._weights(without)
        moved, errors = self._solve(weights)
        return {**self._values(moved, without), **self._noises(errors, weights)}

    def _weights(self, without):
        sizes = Counter(self.groups)
        worth = {family: min(n / ENOUGH_PILOTS, 1) for family, n in self.pilots.items()}
        worth[without] = 0
        return np.array([worth[group[1]] / sizes[group] for group in self.groups])

    def _solve(self, weights):
        """The parameters, as moves from START, and the errors that they leave."""
        moved, errors = self.moved, self.errors
        for _ in range(5):  # reweighting, so that a large error counts by its size, not its square
            rows = np.sqrt(weights / np.hypot(1, errors / self.typical)) / self.typical
            design = np.vstack([self.jacobian * rows[:, None], PULL_TO_START * np.eye(len(moved))])
            wanted = np.concatenate([errors * rows, PULL_TO_START * moved])
            moved = moved - np.linalg.lstsq(design, wanted)[0]
            errors = self.errors + self.jacobian @ (moved - self.moved)
        return moved, errors

    def _noises(self, errors, weights):
        """The spreads with the best interval score at 90% (Gneiting and Raftery 2007)."""
        scale = weights * self.sets_spreads / self.typical

        def loss(factors):
            margin = ndtri(0.95) * np.sqrt(self.rest + factors**2 @ self.parts)
            return scale @ (margin + 10 * np.maximum(np.abs(errors) - margin, 0))

        bounds = [(0.5, 3)] * len(NOISES)  # the loss has corners, so the search uses no slopes
        factors = minimize(loss, np.ones(len(NOISES)), method="Nelder-Mead", bounds=bounds).x
        return dict(zip(NOISES, factors * list(NOISES.values()), strict=True))

    def _values(self, moved, without=None):
        rates = {"sparse": [], "dense": []}
        for own in self.forecasters:
            if own.use.condition == "whole" and own.use.corpus.family != without:
                evidence = own.case.evidence
                rates.get(evidence.features, []).append(measured_rate(evidence)[0])
        return {
            **{f"{name}.typical_rate": np.median(own) for name, own in rates.items()},
            **self.fixed,
            **dict(zip(START, self.start + moved * self.slack, strict=True)),
        }

    def _central_errors(self, moved):
        return self._errors(self._values(moved), 0)[:, 0]

    def _variances(self, noises):
        values = {**self._values(self.moved), **dict.fromkeys(NOISES, 0), **noises}
        return self._errors(values, 100).var(axis=1)

    def _rows(self):
        """Each row's kind and family, and whether the spreads are fitted to it."""
        groups, sets_spreads = [], []
        for own in self.forecasters:
            case, n = own.case, min(len(own.strategies), len(STUDY))
            kinds = (["score"] * n + ["gap"] * (n * (n - 1) // 2)) * len(_fitted_questions(case))
            reach = case.size * max(question.multiple for question in case.truth)
            groups += [(kind, own.use.corpus.family) for kind in kinds]
            sets_spreads += [case.size >= USUAL_PILOT and reach >= SPREADS_FROM] * len(kinds)
        return groups, np.array(sets_spreads)

    def _errors(self, values, draws):
        """The forecast less the truth, as [row, draw]."""
        priors, rows = with_values(PRIORS, values), []
        for own in self.forecasters:
            questions = _fitted_questions(own.case)
            forecasts = own.scores(questions, priors, draws)
            for question, scores in zip(questions, forecasts, strict=True):
                errors = (scores - own.case.truth[question][1, : len(scores), None])[: len(STUDY)]
                rows += [*errors, *(a - b for a, b in itertools.combinations(errors, 2))]
        return np.array(rows)


def _fitted_questions(case):
    return [question for question in case.truth if question.item_price == FITTED_ITEM_PRICE]
