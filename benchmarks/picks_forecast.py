"""The back-test of picks: plan on a pilot, then buy from the rest of its corpus.

Each family of corpora is judged with priors that were fitted without it. A pick's true gain is its
mean over the seeds. `--cache DIR` keeps the measurements; empty it when the learner changes.
"""

import argparse
from dataclasses import astuple, replace

import joblib
import numpy as np
import pandas as pd
from common import print_table
from picks_truth import METRICS, cases_of, load
from scipy.optimize import least_squares

from labelplan._core.price_list import price_list
from labelplan._core.prices import Prices
from labelplan._forecast.forecast import price_forecast
from labelplan._forecast.measuring import TEST_SHARE, measure
from labelplan._forecast.pick_advice import compare_picks, may_learn, recommend, stands
from labelplan._forecast.pick_worth import PICK_PRIORS, PickPriors, log_efficiency, measure_picks
from labelplan._forecast.request import PlanRequest
from labelplan._metrics import make_metric
from labelplan._replay.experiment import prepare
from labelplan._replay.rare_class import key_class
from labelplan._replay.settings import Settings, Workers
from labelplan._strategies import Single

SEEDS, TRIALS = 10, 10
EFFICIENCIES = np.linspace(-1, 6, 8)  # log2 e, at which a case's gain is tabled for the fit
FITTED = 5  # the first priors; the spreads are set by the coverage that this prints
# A larger `direct` fits no better, and would leave too little to the pilot's own curve.
BOUNDS = [0, 0, -1, 0, 0], [2, 3, 1, 2, 0.08]
SETTING = ["corpus", "metric", "pilot", "pool"]


def measured(corpus, metric, seed, ids):
    """What `plan` measures on the pilot with these items."""
    whole = load(corpus).pilot
    items, labels = (
        t[t["item"].isin(ids)].reset_index(drop=True) for t in (whole.items, whole.labels)
    )
    settings = Settings(strategies=["single"], features="tfidf", metric=make_metric(metric))
    settings = replace(settings, trials=TRIALS, test_share=TEST_SHARE, seed=seed)
    experiment = prepare(replace(whole, items=items, labels=labels), settings)
    return (
        experiment,
        measure(experiment, Workers(jobs=1)),
        measure_picks(experiment, Workers(jobs=1)),
    )


class Priced:
    """A case with its forecast."""

    def __init__(self, case, experiment, evidence, picks):
        self.case, self.family = case, case.corpus.partition("_")[0]
        self.picks, self.learns, self.usual = picks, may_learn(evidence), stands(evidence, picks)
        self.key = key_class([data.labelled for data in experiment.tasks], experiment.settings)
        request = PlanRequest(budget=case.bought, pool=case.pool)
        prices = price_list(Prices(label_price=1))
        found = price_forecast(experiment, evidence, prices, request)
        self.forecast = replace(found, spends_all=True)  # as the replay that gives the truth does
        share = case.bought / case.pool
        units = [PickPriors(*unit, most=np.inf, passing_over=0) for unit in np.eye(FITTED - 1)]
        self.terms = [log_efficiency(self.picks, "uncertain", share, unit) for unit in units]
        # For each log2 e, the gain along the curve, and that for each unit of `direct`.
        along, lifted = ([self._central(e, direct) for e in EFFICIENCIES] for direct in (0, 0.01))
        self.gains = np.array([np.subtract(along, self._central(0, 0)), np.subtract(lifted, along)])

    def _central(self, log_e, direct):
        central = self.forecast.central
        plain = replace(self.picks, weighs_classes=False)
        picked = central.with_pick(plain, "uncertain", PickPriors(log_e, 0, direct=direct, most=9))
        return picked.scores(Single(), self.case.bought)[0]

    def rows(self, priors):
        case = self.case
        plans = compare_picks(self.forecast, self.picks, case.bought, self.key, priors)
        advised = recommend(plans, self.learns, self.usual)
        for name, own in plans.items():
            yield {
                **dict(zip(SETTING, setting_of(case), strict=True)),
                "seed": case.seed,
                "pick": name.partition(":")[0],
                "advised": name == advised,
                "learns": self.learns,
                "score": case.scores[name],
                "gain": case.scores[name] - case.scores["random"],
                "covered": own.low <= case.scores[name] <= own.high,
                "said_score": own.score,
                "said_gain": own.gain.value,
                "low": own.gain.low,
                "high": own.gain.high,
                "positives": case.positives[name],
                "said_positives": own.positives,
            }


def setting_of(case):
    """Near-copies make the whole pool differ a little between seeds."""
    return case.corpus, case.metric, len(case.pilot_items), "small" if case.pool == 1600 else "all"


def fit(priced):
    """Least squares on each setting's mean gain, which the noise of one pilot does not blur."""
    settings = pd.factorize(pd.Series([setting_of(own.case) for own in priced]))[0]
    true = [own.case.scores["uncertain"] - own.case.scores["random"] for own in priced]
    terms = np.array([own.terms for own in priced])

    most = [np.inf if own.picks.weighs_classes else PICK_PRIORS.most for own in priced]

    def errors(values):
        pairs = zip(np.minimum(terms @ values[:-1], most), priced, strict=True)
        said = [np.interp(e, EFFICIENCIES, [1, 100 * values[-1]] @ own.gains) for e, own in pairs]
        return np.bincount(settings, np.subtract(said, true)) / np.bincount(settings)

    values = least_squares(errors, [0.5, 1, -0.2, 1, 0.02], bounds=BOUNDS).x
    return PickPriors(*values.round(3).tolist(), *astuple(PICK_PRIORS)[FITTED:])


def judged(priced):
    rows = []
    for family in dict.fromkeys(own.family for own in priced):
        priors = fit([own for own in priced if own.family != family])
        rows += [row for own in priced if own.family == family for row in own.rows(priors)]
    table = pd.DataFrame(rows)
    table["true_gain"] = table.groupby([*SETTING, "pick"])["gain"].transform("mean")
    table["regret"] = table.groupby(SETTING)["true_gain"].transform("max") - table["true_gain"]
    return table


def summary(table):
    uncertain, advised = table[table["pick"] == "uncertain"], table[table["advised"]]
    regrets = advised, table[table["pick"] == "random"], uncertain
    return [
        *(f"{100 * uncertain[name].mean():+.1f}" for name in ("true_gain", "said_gain")),
        f"{(advised['pick'] != 'random').mean():.0%}",
        *(f"{100 * own['regret'].mean():.2f}" for own in regrets),
    ]


def report(table):
    header = ["Corpus", "Metric", "True gain", "Forecast", "Picks", "Regret", "Always random"]
    each = table.groupby(["corpus", "metric"], sort=False)
    rows = [[f"`{corpus}`", f"`{metric}`", *summary(own)] for (corpus, metric), own in each]
    print_table([*header, "Always uncertain"], [*rows, ["All", "", *summary(table)]])

    picked = table[table["pick"] != "random"]
    of_class = picked[picked["metric"].str.startswith("f1:")]
    in_range = (picked["low"] <= picked["gain"]) & (picked["gain"] <= picked["high"])
    ratios = (of_class["positives"] / of_class["said_positives"]).quantile([0.05, 0.5, 0.95])
    print(f"{len(table) - len(picked)} plans.")
    print(f"90% ranges of a picked f1:CLASS cover {of_class['covered'].mean():.1%}.")
    print(f"90% ranges of any picked score cover {picked['covered'].mean():.1%}.")
    print(f"90% ranges of a gain cover {in_range.mean():.1%}.")
    print("Positives found, for each one forecast: {1:.2f} ({0:.2f} to {2:.2f}).".format(*ratios))


def all_priced(cache):
    memory = joblib.Memory(cache, verbose=0)
    truth, pilot = memory.cache(cases_of), memory.cache(measured)
    return [
        Priced(case, *pilot(corpus, metric, seed, case.pilot_items))
        for corpus, metrics in METRICS.items()
        for metric in metrics
        for seed in range(SEEDS)
        for case in truth(corpus, metric, seed)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache")
    found = all_priced(parser.parse_args().cache)
    report(judged(found))
    print("Fitted to every corpus:", fit(found))
