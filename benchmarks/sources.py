"""Back-test the choice of who labels, on the five corpora with real model labels.

A trial holds a quarter of a corpus out for testing, takes a pilot, and leaves the rest as the pool.
Each strategy's true score is its mean over the trials, in which it buys real labels from the pool.
The first trials' pilots are also forecast from, without the pool's labels.
"""

import argparse
import pickle
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, points, print_table
from model_corpora import CORPORA, MODEL_PRICE, load, options_for

from labelplan._core.arrays import NO_LABEL
from labelplan._core.intervals import interval
from labelplan._features import repeats_as_often
from labelplan._forecast.forecast import forecast_of
from labelplan._forecast.posterior import fit_posterior
from labelplan._forecast.priors import SOURCE_PRIORS
from labelplan._forecast.ranking import handicaps
from labelplan._forecast.request import PlanRequest, make_goal
from labelplan._jobs.assembly import job_of
from labelplan._learners import Svm, TrainingSchedule
from labelplan._replay.buying import buy
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Workers
from labelplan._replay.trial import draw_trial
from labelplan._strategies import most_labels

CACHE = Path("out/sources")
LABELS = "labels"
GOALS = {name: make_goal(name) for name in ("model", LABELS)}
FEATURES = ("embeddings", "tfidf")
SHARES = (0.05, 0.2, 0.5)  # of the cost of one person's label on every pool item
PILOT_SIZES = (200, 300)
PILOTS, TRIALS = 3, 8  # for each size
ALWAYS = {
    "Always people": "single",
    "Always the model": "single@{}",
    "Always correct": "correct@{}+people",
}


def experiment_of(table, features, copies_apart=True):
    options = {**options_for(table), "features": features, "pool": 1, "adjudicator_accuracy": 1}
    job = job_of(table, {**options, "metric": "accuracy"})
    return prepare(job.pilot, replace(job.settings, copies_apart=copies_apart)), job.team.prices


def trials_of(whole):
    depth = max(map(most_labels, whole.strategies))
    settings = replace(whole.settings, test_share=0.25)
    trials = [draw_trial(whole.tasks[0], settings, index, depth) for index in range(TRIALS)]
    # The split keeps near-copies apart. A corrector's folds, as in `merge`, do not.
    alone = np.arange(whole.tasks[0].task.n_items)
    apart = replace(whole.tasks[0], groups=alone, copies=alone)
    return [replace(trial, data=apart) for trial in trials]


def forecast_from(table, whole, trial, size, features):
    """A forecast for each goal. They are one, unless the pool repeats the pilot's texts."""
    items = whole.pilot.items.iloc[whole.tasks[0].task.rows[trial.train]]
    pilot, pool = items[:size], items[size:]

    @cache
    def forecast(copies_apart):
        own = table[table["item"].isin(pilot["item"])]
        experiment, prices = experiment_of(own, features, copies_apart)
        paid = dict.fromkeys(experiment.settings.sources.models, 0)
        request = PlanRequest(budget=1, pool=len(pool), paid=paid)
        found = forecast_of(experiment, prices, request, Workers(jobs=1))
        return replace(found, spends_all=True)  # as the replay that gives the truth does

    repeats = repeats_as_often(pilot["text"].tolist(), pool["text"].tolist())
    return {goal: forecast(goal != LABELS or not repeats) for goal in GOALS}


def true_scores(trial, size, strategy, allocation):
    """The learner's accuracy on the test set, and that of the labels delivered for the pool."""
    bought = trial.among(np.arange(min(size + allocation.items, len(trial.train))))
    place = np.full(trial.data.task.n_items, NO_LABEL)
    place[trial.train[:size]] = np.arange(size)
    real = trial.data.by_source.state.answers
    known = real._replace(item=place[real.item]).where(place[real.item] != NO_LABEL)
    labels, weights = np.full(len(trial.train), NO_LABEL), np.ones(len(trial.train))
    if allocation.items:
        ledger = buy(strategy, bought.hidden, allocation.setting, in_rounds=False, known=known)
        labels[: len(bought.train)] = ledger.final_labels(len(bought.train))
        weights[ledger.item] = ledger.weight
    labels[:size] = trial.merged[:size]
    has, pool = labels != NO_LABEL, trial.train[size:]
    schedule = TrainingSchedule(trial.train, labels, np.array([len(labels)]), weights=weights)
    found = Svm().predict(trial.data.svm_inputs, [schedule], np.append(trial.test, pool))
    on_test, on_pool = np.split(found.classes[0, 0], [len(trial.test)])
    delivered = np.where(has[size:], labels[size:], on_pool)
    return trial.data.credit[trial.test, on_test].mean(), trial.data.credit[pool, delivered].mean()


def cached(name, make):
    path = CACHE / f"{name}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def collect(corpus, features, size):
    @cache
    def prepared():
        table = load(corpus)
        whole, _ = experiment_of(table, features)
        return table, whole, trials_of(whole)

    def forecasts():
        table, whole, trials = prepared()
        return [forecast_from(table, whole, trial, size, features) for trial in trials[:PILOTS]]

    def truths():
        found, trials, first = {}, prepared()[2], own[0][LABELS]
        for strategy, share in product(first.strategies, SHARES):
            allocation = first.allocation(strategy, share * np.sum(first.constraints.pool))
            each = [true_scores(trial, size, strategy, allocation) for trial in trials]
            found[strategy.name, share] = dict(zip(GOALS, np.mean(each, axis=0), strict=True))
        return found

    own = cached(f"forecasts-{corpus}-{features}-{size}", forecasts)
    return own, cached(f"truths-{corpus}-{features}-{size}", truths)


def judge(corpus, features, size, priors=SOURCE_PRIORS):
    """A row for each pilot, model, goal, budget and strategy."""
    forecasts, truths = collect(corpus, features, size)
    for (pilot, by_goal), goal, share in product(enumerate(forecasts), GOALS, SHARES):
        stored = by_goal[goal]
        posterior = fit_posterior(stored.posterior.evidence)
        forecast = replace(stored, posterior=posterior, goal=GOALS[goal], source_priors=priors)
        offered = [
            own
            for own in forecast.strategies
            if (own.name, share) in truths and not (goal == LABELS and own.name == "discard")
        ]
        budget = share * np.sum(forecast.constraints.pool)
        scores = {own.name: interval(forecast.scores(own, budget)) for own in offered}
        handicap = dict(zip(scores, handicaps(offered), strict=True))
        for model in (s.name for s in forecast.constraints.prices.sources[2:]):
            case = corpus, model, features, size, pilot, goal, share
            for name, estimate in scores.items():
                if "@" not in name or f"@{model}+" in f"{name}+":
                    yield *case, name, *estimate, handicap[name], truths[name, share][goal]


CASE = ["corpus", "model", "features", "size", "pilot", "goal", "share"]


def all_rows(priors=SOURCE_PRIORS):
    each = product(CORPORA, FEATURES, PILOT_SIZES)
    rows = [row for case in each for row in judge(*case, priors)]
    columns = [*CASE, "strategy", "score", "low", "high", "handicap", "truth"]
    table = pd.DataFrame(rows, columns=columns).eval("lead = score - handicap")
    cases = table.groupby(CASE)
    return table.assign(
        regret=cases["truth"].transform("max") - table["truth"],
        chosen=table.index.isin(cases["lead"].idxmax()),
        covered=table["truth"].between(table["low"], table["high"]),
    )


def summary(rows):
    chosen, always = rows[rows["chosen"]], []
    for pattern in ALWAYS.values():
        always.append(rows["regret"][rows["strategy"] == rows["model"].map(pattern.format)].mean())
    return [
        f"{len(chosen):,}",
        *(f"{100 * regret:.2f}" for regret in (chosen["regret"].mean(), *always)),
        points((rows["score"] - rows["truth"]).abs().mean()),
        f"{rows['covered'].mean():.0%}",
        f"{chosen['covered'].mean():.0%}",
    ]


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not DATA.exists():
        raise SystemExit(f"The corpora are not in {DATA}.")
    rows = all_rows()
    print(f"A model's label costs {MODEL_PRICE} of a person's. Regret and error are in points.\n")
    header = ["Plans", "Regret", *ALWAYS, "Error", "Covered", "Winner covered"]
    for keys in ["goal"], ["goal", "features"], ["goal", "corpus"]:
        groups = rows.groupby(keys, sort=False)
        names = [key.capitalize() for key in keys]
        print_table([*names, *header], [[*key, *summary(own)] for key, own in groups])


if __name__ == "__main__":
    main()
