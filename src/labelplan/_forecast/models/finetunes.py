"""The few real fine-tunes that set a plan's level, its slope and the harm of wrong labels.

In each of three folds the encoder is trained on the merged labels, on half of them, and on the
probe's noisy ones. So each of the three scores is tested on every item, and the nine fits train on
five times the pilot's items in all. No price or budget reaches them.
"""

from dataclasses import replace

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._core.basis import Basis
from labelplan._core.progress import listening, stage
from labelplan._forecast.measure.evidence import MERGED, PROBE
from labelplan._forecast.measure.measuring import probe_labels
from labelplan._forecast.models.calibration import Measurements
from labelplan._forecast.models.findings import StandIn
from labelplan._learners import Predictions, TrainingSchedule
from labelplan._learners.finetuning import STAGE, FineTune
from labelplan._metrics import Predicted, Reference
from labelplan._replay.experiment import Experiment
from labelplan._replay.settings import Workers
from labelplan._replay.streams import Stream, task_rng
from labelplan._replay.trial import Trial, draw_trial
from labelplan._strategies import Single

FOLDS = 3
FITS = ((MERGED, 0.5), (MERGED, 1.0), (PROBE, 1.0))  # the labels, and their share of the items
MOST_ITEMS = 2000  # that one fit is trained on, and that it is tested on
RESAMPLES = 200
TRAINING_NOISE = 0.015  # of one fit's score, from its seed and its training items; assumed
EXPECTED_SLOPE = 0.025  # assumed: with more items, training the encoder gains on leaving it frozen


def measure_finetunes(experiment: Experiment, learner: FineTune, workers: Workers) -> Measurements:
    tasks, settings = experiment.tasks, replace(experiment.settings, test_share=1 / FOLDS)
    trials = [
        _capped(draw_trial(data, settings, fold, 1)) for data in tasks for fold in range(FOLDS)
    ]
    schedules = [_schedules(trial) for trial in trials]
    sizes = np.array([[len(one.rows) for one in own] for own in schedules])
    steps = sum(learner.steps(own, len(t.test)) for own, t in zip(sizes, trials, strict=True))
    callback, scores = workers.progress, []
    with listening(callback and (lambda _, *counts: callback(*counts))), stage(STAGE, steps):
        for trial, own in zip(trials, schedules, strict=True):
            # A seed for each fold, so that no one unlucky start decides.
            found = replace(learner, seed=FOLDS * learner.seed + trial.index).predict(
                trial.data.inputs, own, trial.test, classes=trial.data.task.classes, margins=True
            )
            scores.append(_resampled_scores(trial, found))
    mean = np.mean(scores, axis=0)
    # A model that makes no error shows no spread, but is no proof that errors never happen.
    unseen = 1 / sum(len(trial.test) for trial in trials)
    noise = (TRAINING_NOISE**2 / len(trials) + unseen**2) * np.eye(len(FITS))
    return Measurements(
        items=sizes.sum(axis=0) / FOLDS,
        labels=tuple(labels for labels, _ in FITS),
        scores=mean[0],
        covariance=np.cov(mean[1:], rowvar=False) + noise,
        slope=EXPECTED_SLOPE,
    )


def finetune_notes(found: StandIn) -> Basis:
    half, whole, _ = found.scores
    measured = (
        f"The encoder was fine-tuned {found.finetunes} times, in {FOLDS} folds of the pilot: on "
        f"{half.items:,} items, on {whole.items:,}, and on {whole.items:,} with errors added."
    )
    assumed = "You will fine-tune as labelplan did. --learner-params changes the recipe."
    warning = (
        f"Fine-tuning scored {whole.measured.value:.0%} in the pilot, and the same encoder left "
        f"frozen {whole.stand_in:.0%}. So it may be undertrained, and the forecast too low. Try "
        "more epochs in --learner-params, or plan with --features frozen instead."
    )
    lags = (whole.measured.high or 0) < whole.stand_in
    return Basis(measured=(measured,), assumed=(assumed,), warnings=(warning,) * lags)


def _capped(trial: Trial) -> Trial:
    rng = task_rng(trial.settings.seed, trial.data.task, Stream.FINETUNES, trial.index)
    kept = np.sort(rng.permutation(len(trial.test))[:MOST_ITEMS])
    return replace(trial, test=trial.test[kept], credit=trial.credit[kept])


def _schedules(trial: Trial) -> list[TrainingSchedule]:
    single = trial.buy(Single(), 0.0).final_labels(len(trial.train))
    labels, schedules = {MERGED: trial.merged, PROBE: probe_labels(trial, single)}, []
    for name, share in FITS:
        size = max(round(share * min(len(trial.train), MOST_ITEMS)), 1)
        schedules.append(
            TrainingSchedule(trial.train[:size], labels[name][:size], np.array([size]))
        )
    return schedules


def _resampled_scores(trial: Trial, found: Predictions) -> Floats:
    """As [sample, fit]: the test set itself, then bootstrap samples of its groups of copies."""
    assert found.margins is not None
    rng = task_rng(trial.settings.seed, trial.data.task, Stream.FINETUNES, FOLDS + trial.index)
    groups, group_of = np.unique(trial.data.groups[trial.test], return_inverse=True)
    counts = rng.multinomial(len(groups), np.full(len(groups), 1 / len(groups)), RESAMPLES)
    items, classes, margins = np.arange(len(trial.test)), found.classes[:, 0], found.margins[:, 0]

    def score(rows: Ints) -> Floats:
        reference = Reference(trial.credit[rows], trial.data.task.classes)
        leans = None if found.by_question is None else found.by_question[:, 0, rows]
        predicted = Predicted(classes[:, rows], margins[:, rows], leans)
        return trial.settings.metric.score(predicted, reference)

    return np.array([score(items), *(score(items.repeat(own[group_of])) for own in counts)], float)
