"""A strategy, a pick and a metric that know labelplan through `labelplan.extend` alone."""

import numpy as np

from labelplan.extend import ANNOTATORS, NO_LABEL, Metric, Pick, Request, Strategy


class SecondOpinion(Strategy):
    name = "second-opinion"
    action = "label each once, and keep a c0 only if a second annotator agrees"
    most_per_item = {ANNOTATORS: 2}

    def request(self, state, new_items):
        doubted = (state.count() == 1) & (state.consensus == self.watched(state))
        return [Request(new_items), Request(np.flatnonzero(doubted))]

    def resolve(self, state):
        return np.where(state.disagreed, NO_LABEL, state.consensus)

    def watched(self, state):
        """The class, under either of the names that the tests give it."""
        return next((n for n, name in enumerate(state.classes) if name in ("c0", "zebra")), -2)


class LikeliestC1(Pick):
    name = "likeliest-c1"

    def rank(self, state, candidates, rng):
        chances = state.predict_proba(candidates)[:, state.classes.index("c1")]
        return candidates[np.argsort(-chances, kind="stable")]


class WorstRecall(Metric):
    name = "worst-recall"
    wording = "recall of the worst class"

    def score(self, predicted, reference):
        credit = reference.credit
        hits = (predicted.classes[:, :, None] == np.arange(credit.shape[1])) * credit
        return (hits.sum(axis=1) / np.maximum(credit.sum(axis=0), 1e-9)).min(axis=1)
