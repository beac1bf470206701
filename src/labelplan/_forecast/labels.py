"""How good the labels of each strategy are, and how much a model's errors harm the learner.

Counting labels trains no learner, so dozens of strategies can be compared for the price of a few.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.intervals import design_effect
from labelplan._forecast.evidence import MERGED
from labelplan._forecast.rates import PerItemRates, mean_rates, rates_in, settings_by_name
from labelplan._learners import Learner
from labelplan._metrics import Accuracy, Predicted, Reference
from labelplan._metrics.kinds import SpanF1
from labelplan._replay.buying import Ledger, buy
from labelplan._replay.experiment import Experiment
from labelplan._replay.jobs import measured_once, run_trials
from labelplan._replay.settings import Settings, Workers
from labelplan._replay.task_data import TaskData
from labelplan._replay.trial import Trial, draw_trial
from labelplan._state.state import model_of_answers
from labelplan._strategies import ModelAlone, Single, Strategy, most_labels, on_each_source
from labelplan._strategies.picks import Random

FOLDS = 5  # trials, each of which tests on another fifth of the items
GAP_TRIALS = 20  # in which the learner is trained on each model's labels
GROUPS = 20  # of items, in the jackknife
GUESS = "guess"  # the labels of an SVM trained on the rest of the pilot


@dataclass(frozen=True, eq=False)
class LabelEvidence:
    rates: Mapping[str, PerItemRates]  # for each setting of each strategy, and for single
    names: tuple[str, ...]  # those, the pilot's merged labels and GUESS
    accuracy: Floats  # [name] of the labels that it keeps
    covariance: Floats  # [name, name] of that, over the pilots that might have been drawn
    # The same two under the experiment's metric.
    score: Floats
    score_covariance: Floats
    items: int
    n_classes: float  # a mean over tasks
    # [trial] for each model alone, the learner's score on its labels, and on the merged labels
    trained: Mapping[str, Floats]

    def accuracy_of(self, name: str) -> float:
        return float(self.accuracy[self.names.index(name)])


def measure_labels(experiment: Experiment, workers: Workers) -> LabelEvidence:
    return measured_once(experiment, LabelEvidence, partial(_measure, experiment, workers))


def count_by_source(experiment: Experiment, workers: Workers) -> dict[str, PerItemRates]:
    """The rates that `measure_labels` would find, without the learner."""
    return _rates(_label(experiment, workers))


def fixed_rates(strategy: Strategy, n_sources: int) -> dict[str, PerItemRates]:
    """What is bought from a trusted model does not depend on the answers. Accuracy is unknown."""
    rates = {}
    for name, setting in settings_by_name(strategy).items():
        answers = np.zeros(n_sources)
        answers[list(strategy.most_per_item)] = setting
        answers[strategy.trusted_model] = 1
        rates[name] = PerItemRates(answers, setting, 1.0, np.nan, np.nan, 0.0)
    return rates


class _Labelled(NamedTuple):
    items: Ints
    right: Floats  # the chance that each one's label is; NaN where it has none
    labels: Ints
    truth: Ints  # gold, or the class that the trial drew
    rates: PerItemRates | None = None


_Outcomes = Sequence[Sequence[Mapping[str, _Labelled]]]  # [task][trial]


def _measure(experiment: Experiment, workers: Workers) -> LabelEvidence:
    outcomes = _label(experiment, workers)
    names = tuple(outcomes[0][0])
    tasks = zip(experiment.tasks, outcomes, strict=True)
    right = np.hstack([_mean_by_item(own, names, data.task.n_items) for data, own in tasks])
    judged = ~np.isnan(right).all(axis=0)
    right, groups = right[:, judged], np.hstack([d.task.groups for d in experiment.tasks])[judged]
    counts = np.maximum((~np.isnan(right)).sum(axis=1), 1)
    accuracy = np.nansum(right, axis=1) / counts
    departures = np.nan_to_num(right - accuracy[:, None]) / counts[:, None]
    departures *= np.sqrt(design_effect(departures.T, groups))
    score, spread = accuracy, departures
    # What is right of an item's spans adds up to their F1 already.
    if not isinstance(experiment.settings.metric, Accuracy | SpanF1):
        score, spread = _jackknife(experiment, outcomes, names)
    return LabelEvidence(
        rates=_rates(outcomes),
        names=names,
        accuracy=accuracy,
        covariance=departures @ departures.T,
        score=score,
        score_covariance=spread @ spread.T,
        items=right.shape[1],
        n_classes=float(np.mean([data.task.n_classes for data in experiment.tasks])),
        trained=_trained(experiment, workers),
    )


def _jackknife(
    experiment: Experiment, outcomes: _Outcomes, names: Sequence[str]
) -> tuple[Floats, Floats]:
    """Each name's score, and a root of their covariance, leaving out a group at a time.

    Kott (2001) describes this grouped jackknife.
    """
    metric, each = experiment.settings.metric, np.zeros((len(names), GROUPS + 1))
    for data, trials in zip(experiment.tasks, outcomes, strict=True):
        one_hot = np.eye(data.task.n_classes, dtype=np.float32)
        parts_of = np.unique(data.task.groups, return_inverse=True)[1] % GROUPS
        for row, name in enumerate(names):
            parts = ((own[name].items, own[name].labels, own[name].truth) for own in trials)
            items, labels, truth = map(np.concatenate, zip(*parts, strict=True))
            for group in range(GROUPS + 1):  # the last leaves nothing out
                if (kept := (parts_of[items] != group) & (labels != NO_LABEL)).any():
                    given = labels[None, kept]
                    predicted = Predicted(given, one_hot[given] if metric.needs_margins else None)
                    reference = Reference(one_hot[truth[kept]], data.task.classes)
                    each[row, group] += metric.score(predicted, reference)[0] / len(outcomes)
    left_out = each[:, :-1] - each[:, :-1].mean(axis=1, keepdims=True)
    return each[:, -1], left_out * np.sqrt(1 - 1 / GROUPS)


def _rates(outcomes: _Outcomes) -> dict[str, PerItemRates]:
    every = [trial for own in outcomes for trial in own]
    each = {name: [found for t in every if (found := t[name].rates)] for name in every[0]}
    return {name: mean_rates(own) for name, own in each.items() if own}


def _mean_by_item(
    trials: Sequence[Mapping[str, _Labelled]], names: Sequence[str], n_items: int
) -> Floats:
    total, count = np.zeros((2, len(names), n_items))
    for trial in trials:
        for row, name in enumerate(names):
            items, right, *_ = trial[name]
            total[row, items] += np.nan_to_num(right)
            count[row, items] += ~np.isnan(right)
    mean: Floats = total / np.where(count > 0, count, np.nan)
    return mean


def _label(experiment: Experiment, workers: Workers) -> _Outcomes:
    settings = replace(experiment.settings, trials=FOLDS, test_share=1 / FOLDS, pick=Random())
    # Each source alone is what the others are set against.
    alone = Single(), *on_each_source(Single(), settings.sources)
    strategies = list({own.key: own for own in (*alone, *experiment.strategies)}.values())
    quiet = replace(workers, progress=None)
    return run_trials(
        replace(experiment, settings=settings), _Labelling(settings, strategies), quiet
    )


@dataclass(frozen=True, eq=False)
class _Labelling:
    settings: Settings
    strategies: Sequence[Strategy]

    def __call__(self, data: TaskData, index: int) -> dict[str, _Labelled]:
        depth = max(map(most_labels, self.strategies))
        trial = draw_trial(data, self.settings, index, depth, whole=True)
        in_fold = np.isin(trial.train, trial.test)
        found = {
            name: (_on_every_item if strategy.checker is None else _as_a_pool)(
                trial, strategy, setting, in_fold
            )
            for strategy in self.strategies
            for name, setting in settings_by_name(strategy).items()
        }
        others, kind = {MERGED: trial.merged}, data.task.kind
        if not kind.is_open:  # only a corrector is set against guesses
            model = model_of_answers(trial.hidden.model, kind.questions(data.task.classes))
            others[GUESS] = model.held_out_margins(trial.merged, data.task.classes).argmax(1)
        for name, labels in others.items():
            found[name] = _Labelled(trial.train, _right(trial, labels), labels, trial.truth)
        return found


def _on_every_item(trial: Trial, strategy: Strategy, setting: float, _: Bools) -> _Labelled:
    ledger = buy(strategy, trial.hidden, setting, in_rounds=False)
    rates, labels = rates_in(trial, ledger), ledger.final_labels(len(trial.train))
    # Modelled answers follow the class drawn as true, which the items' chances do not show.
    right = _right(trial, labels) + rates.accuracy - rates.replayed_accuracy
    return _Labelled(trial.train, right, labels, trial.truth, rates)


def _as_a_pool(trial: Trial, strategy: Strategy, setting: float, in_fold: Bools) -> _Labelled:
    """The fold plays the pool, and the rest the pilot, from which a corrector starts to learn."""
    assert trial.data.by_source is not None
    place = np.full(trial.data.task.n_items, NO_LABEL)
    place[trial.train[~in_fold]] = np.flatnonzero(~in_fold)
    real = trial.data.by_source.state.answers
    known = real._replace(item=place[real.item]).where(place[real.item] != NO_LABEL)
    ledger = buy(strategy, trial.hidden, setting, in_rounds=False, known=known)
    labels = ledger.final_labels(len(in_fold))
    right = _right(trial, labels)[in_fold]

    # It checks exactly its setting's share, which rounding would blur in a fold so small.
    answers = np.zeros(len(trial.hidden.supplies))
    answers[list(strategy.most_per_item)] = 1, setting
    accuracy = float(np.nanmean(right))
    modelled = trial.modelled_share(ledger) / in_fold.mean()
    rates = PerItemRates(answers, setting, 1.0, accuracy, accuracy, modelled)
    return _Labelled(trial.train[in_fold], right, labels[in_fold], trial.truth[in_fold], rates)


def _right(trial: Trial, labels: Ints) -> Floats:
    return np.where(labels == NO_LABEL, np.nan, trial.right(labels))


def _trained(experiment: Experiment, workers: Workers) -> dict[str, Floats]:
    models = experiment.settings.sources.models
    if not models:
        return {}
    settings = replace(experiment.settings, pick=Random())
    settings = replace(settings, trials=min(settings.trials, GAP_TRIALS))
    alone = [ModelAlone(settings.sources, model) for model in models]
    job, quiet = _Training(settings, alone, experiment.learner), replace(workers, progress=None)
    scores = np.mean(run_trials(replace(experiment, settings=settings), job, quiet), axis=0)
    return dict(zip([*(own.key for own in alone), MERGED], scores.T, strict=True))


@dataclass(frozen=True, eq=False)
class _Training:
    settings: Settings
    strategies: Sequence[Strategy]
    learner: Learner

    def __call__(self, data: TaskData, index: int) -> Floats:
        trial = draw_trial(data, self.settings, index, 1)
        ledgers: list[Ledger] = [trial.buy(strategy, 0.0) for strategy in self.strategies]
        ledgers.append(replace(ledgers[0], label=trial.merged[ledgers[0].item]))
        stops = np.full((len(ledgers), 1), len(trial.train))
        return trial.score(self.learner, ledgers, stops).values[:, 0]
