"""Back-test the forecast for spans, on the two corpora that have gold.

Each pilot is 450 random sentences with all their labels. The budget buys single labels for three
and for seven times as many, so the training set reaches four and eight times the pilot. Every
strategy that the plan compares then buys real labels, the tagger is trained on those and on the
pilot's own, and it is scored on 1,000 other sentences. Without gold, that score is against the
annotators' vote, as the plan's is. Regret is the best strategy's score less the chosen one's.
A plan may keep money back, where more labels would do harm. "Always single" spends it all.

Picks are tested at four times the pilot, in the rounds that `next` would deal.
Name forecast or picks to run only that.
"""

import sys

import numpy as np
import pandas as pd
from common import points, print_table
from spans import load

import labelplan
from labelplan._jobs.assembly import job_of
from labelplan._learners import TrainingSchedule
from labelplan._metrics import Reference
from labelplan._replay.experiment import prepare
from labelplan._replay.trial import TestSet, draw_trial, score_schedules
from labelplan._state import Answers, State
from labelplan._strategies import make_strategy
from labelplan._strategies.picks import Uncertain, choose_round, round_size

CORPORA = "nemo_hebrew", "pico_participants"
PILOT, TESTED, POOL, TIMES = 450, 1000, 3700, (4, 8)
SEEDS = range(4, 12)  # the pilots 0 to 3 were in view when the priors were set


class World:
    """A pilot, a pool and a test set, with every real label of each."""

    def __init__(self, corpus, seed, gold, **options):
        items, labels = load(corpus)
        items = items[items["item"].isin(labels["item"])].sample(frac=1, random_state=seed)
        judged = items[items["gold"] != ""][: PILOT + TESTED]
        self.pool = items.drop(judged.index)[:POOL][["item", "text"]]
        columns = ["item", "text", *["gold"] * gold]
        table = labels.merge(
            items[items["item"].isin([*judged["item"], *self.pool["item"]])][columns]
        )
        self.pilot = table[table["item"].isin(judged["item"][:PILOT])]
        self.options = {"kind": "spans", "seed": seed, "label_price": 1.0, "jobs": 1, **options}
        self.options |= {"gold": "gold"} if gold else {}
        job = job_of(table, self.options)
        self.experiment = prepare(job.pilot, job.settings)
        (self.data,) = self.experiment.tasks
        ids = pd.Index(self.experiment.pilot.items["item"].iloc[self.data.task.rows])
        self.known, self.test = np.split(ids.get_indexer(judged["item"]), [PILOT])
        settings = self.experiment.settings
        self.whole = draw_trial(self.data, settings, 0, depth=5, whole=True)
        is_on_sale = np.isin(self.whole.train, ids.get_indexer(self.pool["item"]))
        self.trial = self.whole.among(np.flatnonzero(is_on_sale))

    def plan(self, times, **options):
        budget = (times - 1) * PILOT * (self.mean_price() if "price_per" in self.options else 1)
        return labelplan.plan(self.pilot, pool=self.pool, budget=budget, **self.options, **options)

    def mean_price(self):
        return self.pool["text"].str.split().str.len().mean()

    def scores(self, items, labels, stops, picked=()):
        rows, taught = np.append(self.known, items), np.append(self.data.best[self.known], labels)
        schedule = TrainingSchedule(rows, taught, PILOT + np.array(stops), np.array(picked, int))
        reference = Reference(self.data.credit[self.test], self.trial.hidden.classes)
        test, own = TestSet(self.test, reference, 0 * self.test), self.experiment
        found = score_schedules(
            own.learner, self.data.inputs, [schedule], test, own.settings.metric
        )
        return found.values[0]

    def bought(self, name, counts):
        ledger = self.trial.buy(make_strategy(name), 0.0)
        return self.scores(self.trial.train[ledger.item], ledger.label, ledger.steps_for(counts))

    def picking_gain(self, times):
        """Both spend the same money, on single labels."""
        trial, rng = self.whole, np.random.default_rng(0)
        sizes = np.ones(len(trial.train)) if trial.hidden.sizes is None else trial.hidden.sizes
        is_known, labels = np.isin(trial.train, self.known), trial.hidden.supplies[0].labels[:, 0]
        labels = np.where(is_known, trial.merged, labels)
        have, left = (
            np.flatnonzero(is_known),
            np.flatnonzero(np.isin(trial.train, self.trial.train)),
        )
        money, picked = (times - 1) * PILOT * sizes[left].mean(), []
        at_random = left[sizes[left].cumsum() <= money]
        while sizes[have[PILOT:]].sum() < money:
            answers = Answers.one_each(have, labels[have])
            hidden = trial.hidden
            state = State(len(labels), hidden.classes, answers, hidden.model, kind=hidden.kind)
            count = round_size(len(have), len(left))
            items, is_random = choose_round(Uncertain(), state, left, count, hidden.groups_of, rng)
            have, left = np.append(have, items), left[~np.isin(left, items)]
            picked += trial.train[items[~is_random]].tolist()
        chosen = have[PILOT:][sizes[have[PILOT:]].cumsum() <= money]
        ours = self.scores(trial.train[chosen], labels[chosen], [len(chosen)], picked)
        return (ours - self.scores(trial.train[at_random], labels[at_random], [len(at_random)]))[0]


def forecasts(corpus, seed, gold):
    world = World(corpus, seed, gold)
    plans = [world.plan(times) for times in TIMES]
    spent = world.bought("single", (np.array(TIMES) - 1) * PILOT)
    for name in plans[0].strategies:
        each = [plan.strategies[name] for plan in plans]
        found = world.bought(name, np.array([own.items for own in each]))
        for times, plan, own, real, rival in zip(TIMES, plans, each, found, spent, strict=True):
            case = corpus, gold, seed, times, name, name == plan.recommended
            yield *case, own.score, own.low, own.high, real, rival


def forecast_table():
    cases = [(c, seed, gold) for gold in (True, False) for c in CORPORA for seed in SEEDS]
    cases = [case for case in cases if case[2] or case[1] in SEEDS[::2]]
    rows = [row for case in cases for row in forecasts(*case)]
    keys = ["corpus", "gold", "seed", "times"]
    figures = ["score", "low", "high", "real", "rival"]
    table = pd.DataFrame(rows, columns=[*keys, "name", "chosen", *figures])
    best = np.maximum(table.groupby(keys)["real"].transform("max"), table["rival"])
    table["regret"], table["rival"] = best - table["real"], best - table["rival"]
    groups = [*table.groupby(["gold", "corpus"], sort=False), ((True, ""), table[table["gold"]])]
    print_table(
        ["Corpus", "Gold", "Off by", "Bias", "In the range", "Regret", "Always single"],
        [
            [
                f"`{corpus}`" if corpus else "both",
                "yes" if gold else "no",
                points((own["score"] - own["real"]).abs().mean()),
                points((own["score"] - own["real"]).mean()),
                f"{own['real'].between(own['low'], own['high']).mean():.0%}",
                points(own.loc[own["chosen"], "regret"].mean()),
                points(own.loc[own["chosen"], "rival"].mean()),
            ]
            for (gold, corpus), own in groups
        ],
    )


def picks_table():
    rows = []
    for corpus in CORPORA:
        for unit in "item", "word":
            each = []
            for seed in SEEDS[:3]:
                world = World(corpus, seed, True, **{"price_per": "word"} if unit == "word" else {})
                gain = world.plan(TIMES[0], strategies=["single"]).picks["uncertain"].gain
                each.append([gain.value, gain.low, gain.high, world.picking_gain(TIMES[0])])
            value, low, high, real = map(points, np.mean(each, axis=0))
            rows.append([f"`{corpus}`", unit, f"{value} ({low} to {high})", real])
    print_table(["Corpus", "Paid by the", "Forecast gain", "Real gain"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("forecast", "picks"):
        globals()[f"{part}_table"]()
