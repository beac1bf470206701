"""What picking is worth: its gain in the pilot's trials, and that gain beyond the pilot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from labelplan._core.arrays import Floats
from labelplan._core.intervals import mirrored_normals
from labelplan._core.sampling import picked_items
from labelplan._forecast.allocation import Scoring, TrainingSet
from labelplan._forecast.evidence import Evidence
from labelplan._forecast.signal import standard_score
from labelplan._learners import Svm, TrainingSchedule, for_kind
from labelplan._metrics.classes import MacroF1
from labelplan._replay.experiment import Experiment
from labelplan._replay.jobs import measured_once, run_trials
from labelplan._replay.rare_class import key_class
from labelplan._replay.settings import Settings, Stream, Workers, task_rng
from labelplan._replay.task_data import ClosedData, TaskData
from labelplan._replay.trial import Trial, draw_trial
from labelplan._state import Answers, State
from labelplan._state.svm_model import item_model
from labelplan._strategies.picks import Pick, Random, Uncertain, picks_for, ranked_by

# One round of each pick, replayed in the pilot: how it ranks items that the model has not seen.
#
# Only the ranking is kept, so that a forecast can ask what lies at the top of it for a pool of any
# size. Buying along it would understate a pick, which in a pilot soon has little left to choose
# from.

TRIALS = 10
# The top of a ranking is read this much more widely than it is bought, since a pilot has few items
# there, and the model that made it will change.
BLUR = 0.08


@dataclass(frozen=True, eq=False)
class PickEvidence:
    """Arrays have an entry for each item that a trial tested on."""

    places: Mapping[str, Floats]  # by pick, from 0 for the most wanted to 1
    wrong: Floats  # how far the model's class was wrong
    positive: Floats  # how far the item is of the key class, if there is one
    smaller_share: float  # as `_smaller_share` gives it, a mean over tasks
    picked_share: float  # of the pilot's items
    weighs_classes: bool
    evens_classes: bool = True  # a tagger's threshold does that for spans, whatever is picked
    leak: float = 0.0  # of the score, which pick_advice.py estimates

    def among_top(self, pick: str, share: float, values: Floats) -> float:
        """The mean of `values` over the top `share` of the pick's ranking."""
        weights = np.exp(-self.places[pick] / (share / 2 + BLUR))
        return float(np.average(values, weights=weights))


def measure_picks(experiment: Experiment, workers: Workers) -> PickEvidence:
    return measured_once(experiment, PickEvidence, partial(_measure, experiment, workers))


def compared_picks(settings: Settings) -> list[Pick]:
    """Those that suit the metric, and the user's own."""
    picks = [*picks_for(settings.metric.positive), settings.pick]
    return list({pick.name.casefold(): pick for pick in picks}.values())


def picked_share(experiment: Experiment) -> float:
    """The share of the pilot's items that were picked, and are not of the random sample too."""
    picked = picked_items(experiment.pilot)
    each = [picked[data.task.rows] & ~data.measures for data in experiment.tasks]
    return float(np.concatenate(each).mean())


class _Ranked(NamedTuple):
    places: Mapping[str, Floats]
    wrong: Floats
    positive: Floats


@dataclass(frozen=True, eq=False)
class _Ranking:
    settings: Settings
    picks: Sequence[Pick]
    key_class: str | None

    def __call__(self, data: TaskData, index: int) -> _Ranked:
        trial = draw_trial(data, self.settings, index, depth=1)
        classes = trial.hidden.classes
        rng = task_rng(self.settings.seed, data.task, Stream.PICKS, index)
        rows, known = np.append(trial.train, trial.test), np.arange(len(trial.train))
        model = item_model(
            data.svm_inputs, rows, [data.groups[rows]], self.settings.svm, data.sizes
        )
        answers = Answers.one_each(known, trial.merged)
        state = State(len(rows), classes, answers, model, kind=data.task.kind)
        unseen, places = np.arange(len(known), len(rows)), {}
        for pick in self.picks:
            ranked = ranked_by(pick, state, rng.permutation(unseen), rng)
            places[pick.name] = (np.argsort(ranked) + 0.5) / len(unseen)
        if not isinstance(data, ClosedData):
            return _Ranked(places, _span_errors(trial), np.zeros(len(unseen)))
        predicted = state.decision_function(unseen).argmax(axis=1)
        wrong = 1 - trial.credit[np.arange(len(unseen)), predicted]
        if data.likeness is not None:
            wrong = 1 - (trial.credit * data.likeness[predicted]).sum(axis=1)
        return _Ranked(places, wrong, trial.credit @ [name == self.key_class for name in classes])


def _span_errors(trial: Trial) -> Floats:
    """The tagger's missed and stray spans on each test item, for what the item costs."""
    data, answers = trial.data, trial.hidden.classes
    once = TrainingSchedule(trial.train, trial.merged, np.array([len(trial.train)]))
    tagger = for_kind(Svm(), data.task.kind, ())
    found = tagger.predict(data.svm_inputs, [once], trial.test, classes=answers).classes[0, 0]
    errors = 1 - data.right(trial.test, found, answers)
    return errors if data.sizes is None else errors / data.sizes[trial.test]


def _measure(experiment: Experiment, workers: Workers) -> PickEvidence:
    settings, metric = replace(experiment.settings, trials=TRIALS), experiment.settings.metric
    key = key_class([data.labelled for data in experiment.tasks], settings)
    picks = [pick for pick in compared_picks(settings) if not isinstance(pick, Random)]
    job = _Ranking(settings, picks, key.label if key else None)
    quick = replace(experiment, settings=settings, learner=Svm())
    every = [x for own in run_trials(quick, job, replace(workers, progress=None)) for x in own]
    return PickEvidence(
        places={p.name: np.concatenate([own.places[p.name] for own in every]) for p in picks},
        wrong=np.concatenate([own.wrong for own in every]),
        positive=np.concatenate([own.positive for own in every]),
        smaller_share=float(np.mean([_smaller_share(data, settings) for data in experiment.tasks])),
        picked_share=picked_share(experiment),
        weighs_classes=metric.balanced,
        evens_classes=not settings.kind.is_open,
    )


def _smaller_share(data: TaskData, settings: Settings) -> float:
    """The share of the rare side, where the metric rewards precision on one. Otherwise a half."""
    metric, credit = settings.metric, data.credit[data.measures]
    shares = (credit.sum(axis=0) + 0.5) / (credit.shape[0] + 1)
    if (code := metric.positive_code(data.task.classes)) is not None:
        return min(float(shares[code]), 0.5)
    if isinstance(metric, MacroF1) and data.task.n_classes == 2:
        return float(shares.min())
    return 0.5


# What picked items are worth, counted in random ones.
#
# Picking a share q of a pool of N items teaches as much as this many random items would:
#
#     N * (1 - (1 - q) ^ e)
#
# That is e times as many while the pool is deep, and no more than the pool once it is all bought.
# For picking the uncertain items, log2 of the efficiency e is modelled as
#
#     for accuracy:   base + per_error * log2(errors among the picked / errors among all)
#     for the others: weighted_base + per_rarity * log2 min(1 / (2 * the rare share), 1 / q)
#
# The first ratio is measured in the pilot: a model learns from the items that it gets wrong
# (Mussmann and Liang 2018). The second is how far a pick can raise the rare class's share, before
# the classes balance or the pool runs short. Another pick has the same log2 e, times how far the
# top of its ranking is uncertain too.
#
# Picking also evens out the classes, which helps even where the random items' curve is still flat:
#
#     direct * log2 e * (1 - q) * (the new items' share) * (1 - score) * (the chance that it learns)
#
# `benchmarks/picks_forecast.py` fits the priors.

KNOTS = np.array([-2.5, -1, 0, 1, 2.5])  # standard deviations, between which draws are interpolated
SMALLEST_SHARE = 0.02  # of a pool. More choice than this was not tested, and earns nothing more.
TYPICAL_AUCS = np.array([0.58, 0.65, 0.72, 0.8])  # of a learner that learns, in a pilot
LEARNING_ODDS = 4  # before the pilot is seen
PAST_SHARE = 0.15  # of their pool, that the pilot's picked items are taken to have been


@dataclass(frozen=True)
class PickPriors:
    base: float = 0.01
    per_error: float = 2.19
    weighted_base: float = -0.03
    per_rarity: float = 0.49
    direct: float = 0.08
    most: float = 1.5  # for accuracy, since an easy task shows ratios beyond those tested
    passing_over: float = 0.4  # assumed: taken off log2 e by picking the surest items
    spread: float = 0.6  # of log2 e
    # Of the share of errors that a pick removes, which the model leaves unexplained.
    own_noise: float = 0.06
    weighted_noise: float = 0.1


PICK_PRIORS = PickPriors()


def log_efficiency(evidence: PickEvidence, pick: str, share: float, priors: PickPriors) -> float:
    """log2 e, where `share` of the pool is bought."""
    if pick == Random.name:
        return 0.0
    share, uncertain = max(share, SMALLEST_SHARE), Uncertain.name
    if evidence.weighs_classes:
        rarity = -np.log2(max(2 * evidence.smaller_share, share))
        found = priors.weighted_base + priors.per_rarity * rarity
    else:
        one_item = 1 / len(evidence.wrong)
        errors = evidence.among_top(uncertain, share, evidence.wrong) + one_item
        richer = np.log2(errors / (evidence.wrong.mean() + one_item))
        found = min(priors.base + priors.per_error * richer, priors.most)
    doubt = 0.5 - evidence.places[uncertain]
    own, most = (evidence.among_top(name, share, doubt) for name in (pick, uncertain))
    likeness = own / max(most, 1e-9)
    # Passing over the uncertain items is a loss, even where taking them is no gain.
    return float(found * max(likeness, 0) - (1 - likeness) / 2 * priors.passing_over)


class PastEfficiency(NamedTuple):
    worth: float  # of each of the pilot's picked items, in random ones
    direct: float  # log2 e * (1 - q)


def past_efficiency(evidence: PickEvidence, priors: PickPriors) -> PastEfficiency:
    log_e = log_efficiency(evidence, Uncertain.name, PAST_SHARE, priors)
    direct = log_e * (1 - PAST_SHARE) * evidence.evens_classes
    return PastEfficiency(float(_worth(np.array(PAST_SHARE), log_e)), direct)


def chance_of_learning(evidence: Evidence) -> float:
    """That the learner ranks better than a guess, by Bayes' rule.

    With ten positives, the test of `learns` misses most learners, and a pick helps most just there.
    """
    statistic, _, perfect = evidence.rank_sums[:, -1].mean(axis=0)
    found = standard_score(evidence)
    if not statistic or not perfect:
        return 0.0
    expected = (2 * TYPICAL_AUCS - 1) * perfect * found / statistic
    ratio = logsumexp(expected * (found - expected / 2), b=1 / len(expected))
    return float(expit(np.log(LEARNING_ODDS) + ratio))


def _worth(shares: Floats, log_e: float) -> Floats:
    worth: Floats = (1 - (1 - shares) ** 2**log_e) / shares
    return worth


@dataclass(frozen=True, eq=False)
class PickWorth:
    """What choosing the new items by `pick` does to the score of a training set."""

    picks: PickEvidence
    pick: str
    pilot: Floats  # [task] items that are trained on whatever is bought
    pool: Floats  # [task]
    chance_learns: float
    priors: PickPriors = PICK_PRIORS

    def scores(self, curve: Scoring, training: TrainingSet) -> Floats:
        """`curve` scores a training set of random items."""
        central = self._at(curve, training, 0)
        if self.pick == Random.name or len(central) == 1:
            return central
        at_knots = np.array([self._at(curve, training, z) if z else central for z in KNOTS])
        weights, own = _draws(len(central))
        scores, priors = (weights * at_knots).sum(axis=0), self.priors
        spread = priors.weighted_noise if self.picks.weighs_classes else priors.own_noise
        noise = spread * self._selected(training) * (1 - central[0]) * own
        noisy: Floats = np.clip(scores + noise, 0, 1)
        return noisy

    def _at(self, curve: Scoring, training: TrainingSet, deviations: float) -> Floats:
        """The scores, with log2 e so many standard deviations above its central value."""
        new, priors = np.maximum(training.items - self.pilot, 0), self.priors
        shares = np.clip(new / np.maximum(self.pool, 1), 1e-9, 1)
        log_e = log_efficiency(self.picks, self.pick, float(shares.mean()), priors)
        log_e += deviations * priors.spread
        worth = _worth(shares, log_e)
        direct = log_e * self._selected(training) * self.picks.evens_classes
        # The pilot's scores were measured on its own mix, in which picked items count for more.
        if picked := self.picks.picked_share:
            past = past_efficiency(self.picks, priors)
            worth /= 1 + picked * (past.worth - 1)
            direct -= past.direct * picked * new.sum() / max(training.items.sum(), 1e-9)
        stretch = 1 + new * (worth - 1) / np.maximum(training.items, 1e-9)
        like: dict[str, Floats] = {name: stretch * count for name, count in training.like.items()}
        scores = curve(replace(training, items=stretch * training.items, like=like))
        scores = scores + priors.direct * self.chance_learns * direct * (1 - scores)
        fair: Floats = np.clip(scores - self.picks.leak, 0, 1)
        return fair

    def _selected(self, training: TrainingSet) -> float:
        """The share of the training items that are new, times that of the pool that is left."""
        new = np.maximum(training.items - self.pilot, 0).sum()
        left = max(1 - new / max(self.pool.sum(), 1), 0)
        return float(left * new / max(training.items.sum(), 1e-9))


@cache
def _draws(n_draws: int) -> tuple[Floats, Floats]:
    """Each knot's weight in each draw, and standard normal noise. Draw 0 is the central one."""
    efficiency, own = mirrored_normals(1, n_draws, 2).T
    return np.array([np.interp(efficiency, KNOTS, unit) for unit in np.eye(len(KNOTS))]), own
