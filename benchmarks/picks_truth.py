"""The cases of picks_forecast.py: what each pick really scores, on the rest of a corpus."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from common import DATA

from labelplan._metrics import make_metric
from labelplan._readers import read
from labelplan._replay.buying import Ledger
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings
from labelplan._replay.trial import draw_trial
from labelplan._state import Answers, State
from labelplan._strategies.picks import choose_round, picks_for, round_size

METRICS = {
    "davidson_hate": ("f1:hate", "average-precision:hate", "macro-f1"),
    "convabuse": ("f1:abusive", "average-precision:abusive", "accuracy", "balanced-accuracy"),
    "sitent": ("accuracy", "macro-f1", "f1:REPORT"),
    "circa": ("accuracy", "macro-f1", "f1:Probably no"),
    "crowdtruth_treat": ("accuracy", "f1:yes"),
    "parlasent_en": ("accuracy", "macro-f1", "f1:positive"),
    "parlasent_bcs": ("accuracy", "f1:neutral"),
    "sentence_polarity": ("accuracy",),
    "politeness": ("accuracy",),
}
MAX_ITEMS = 20_000
POOL_MULTIPLE = 4  # the pool is at least this many times the items bought
# Items in the pilot, the most in the pool, and the most that are bought.
SIZES = ((200, 1600, 400), (200, MAX_ITEMS, 1400), (500, MAX_ITEMS, 2000))


@dataclass(frozen=True)
class Case:
    corpus: str
    metric: str
    seed: int
    pilot_items: tuple  # ids
    pool: int
    bought: int
    scores: dict  # by pick
    positives: dict  # by pick: how many new items were labelled as the metric's class


@lru_cache(maxsize=1)
def load(corpus):
    settings = Settings(strategies=["single"], features="tfidf", max_items=MAX_ITEMS)
    return prepare(read(DATA / corpus), replace(settings, test_share=0.2))


def cases_of(corpus, metric, seed):
    whole = load(corpus)
    settings = replace(whole.settings, metric=make_metric(metric))
    trial = draw_trial(whole.tasks[0], settings, seed, depth=1)
    # `next` never offers a copy of another item, so the pilot and the test set have none either.
    trial = trial.among(np.sort(np.unique(trial.hidden.groups, return_index=True)[1]))
    distinct = np.unique(trial.data.groups[trial.test], return_index=True)[1]
    trial = replace(trial, test=trial.test[distinct], credit=trial.credit[distinct])
    ids = whole.pilot.items["item"].to_numpy(object)[trial.data.task.rows[trial.train]]
    learner, cases = replace(settings.svm, moves_thresholds=True), []
    code = settings.metric.positive_code(trial.hidden.classes)
    for n_pilot, pool, bought in SIZES:
        pool = min(pool, len(trial.train) - n_pilot)
        bought = min(bought, pool // POOL_MULTIPLE)
        own, picks = trial.among(np.arange(n_pilot + pool)), picks_for(settings.metric.positive)
        ledgers = [_bought(own, pick, n_pilot, bought) for pick in picks]
        scores = own.score(learner, ledgers, np.full((len(picks), 1), n_pilot + bought)).values
        names = [pick.name for pick in picks]
        positives = [int(np.sum(ledger.label[n_pilot:] == code)) for ledger in ledgers]
        found = (dict(zip(names, x, strict=True)) for x in (scores[:, 0].tolist(), positives))
        cases.append(Case(corpus, metric, seed, tuple(ids[:n_pilot]), pool, bought, *found))
    return cases


def _bought(trial, pick, n_pilot, bought):
    """The pilot with its merged labels, and then rounds with one real label an item."""
    hidden, rng = trial.hidden, np.random.default_rng(trial.index)
    labels = np.append(trial.merged[:n_pilot], hidden.supplies[0].labels[n_pilot:, 0])
    have, left, picked = np.arange(n_pilot), np.arange(n_pilot, len(hidden)), np.empty(0, int)
    while count := round_size(len(have), n_pilot + bought - len(have)):
        answers = Answers.one_each(have, labels[have])
        state = State(len(hidden), hidden.classes, answers, hidden.model)
        new, at_random = choose_round(pick, state, left, count, hidden.groups_of, rng)
        picked = np.append(picked, new[~at_random])
        have, left = np.append(have, new), np.setdiff1d(left, new)
    one_each = np.ones((len(have), 1), int)
    return Ledger(have, labels[have], have >= 0, one_each, one_each, len(have), picked)
