"""Planning for a model that is too costly to train in every trial, or is not here at all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._core.basis import Basis, graded
from labelplan._core.intervals import Estimate, Z, interval
from labelplan._core.progress import listening, stage
from labelplan._forecast.calibration import Measurements, calibrate, like_the_pilot
from labelplan._forecast.evidence import MERGED, PROBE, SIZES, Evidence
from labelplan._forecast.findings import ModelScore, StandIn
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.measuring import probe_labels
from labelplan._forecast.posterior import ScorePosterior
from labelplan._forecast.request import PlanRequest
from labelplan._forecast.signal import learns
from labelplan._learners import Predictions, TrainingSchedule, for_kind, make_learner
from labelplan._learners.finetuning import STAGE, FineTune
from labelplan._metrics import Predicted, Reference
from labelplan._options.anchors import Anchor
from labelplan._replay.experiment import Experiment
from labelplan._replay.settings import Stream, Workers, task_rng
from labelplan._replay.trial import Trial, draw_trial
from labelplan._strategies import Single


def with_stand_in(experiment: Experiment) -> Experiment:
    """The experiment that trials run: for a fine-tuned encoder, an SVM on its frozen vectors."""
    if not isinstance(experiment.learner, FineTune):
        return experiment
    settings = experiment.settings
    svm = make_learner("svm", {}, settings.seed, settings.metric)
    answers = [data.task.classes for data in experiment.tasks]
    svm = for_kind(svm, settings.kind, answers, settings.metric)
    tasks = [replace(data, inputs=data.svm_inputs) for data in experiment.tasks]
    return replace(experiment, learner=svm, tasks=tasks)


def as_own_model(
    forecast: Forecast, experiment: Experiment, request: PlanRequest, workers: Workers
) -> Forecast:
    """The stand-in's forecast, moved onto any scores of the model itself."""
    if request.anchors:
        measured = measurements_of(request.anchors)
    elif isinstance(experiment.learner, FineTune):
        measured = measure_finetunes(experiment, experiment.learner, workers)
    else:
        return forecast
    return replace(forecast, calibration=calibrate(forecast.posterior, measured))


class OwnModel(NamedTuple):
    stand_in: StandIn | None
    learns: bool
    basis: Basis


def own_model_of(forecast: Forecast, experiment: Experiment, request: PlanRequest) -> OwnModel:
    """The model's own scores outrank the stand-in's, on whether anything is learned."""
    evidence, calibration = forecast.posterior.evidence, forecast.calibration
    if calibration is None:
        return OwnModel(None, learns(evidence), Basis())
    found = StandIn(
        learner=with_stand_in(experiment).learner.name,
        features=experiment.features,
        scores=_model_scores(forecast.posterior, calibration.measured),
        finetunes=0 if request.anchors else FOLDS * len(FITS) * len(experiment.tasks),
        noise_harm=Estimate(*interval(calibration.harm)),
    )
    if request.anchors:
        notes = anchor_notes(request.anchors, evidence, experiment.settings.metric.wording)
    else:
        notes = finetune_notes(found)
    beats_a_guess = any((own.measured.low or 0) > evidence.floor for own in found.scores)
    doubts = _doubts(found, learns(evidence), beats_a_guess, evidence.floor)
    return OwnModel(found, learns(evidence) or beats_a_guess, doubts + _notes(found) + notes)


def _model_scores(posterior: ScorePosterior, measured: Measurements) -> tuple[ModelScore, ...]:
    evidence = posterior.evidence

    def stand_in(items: float, labels: str) -> float:
        share = items / evidence.train_items.sum()
        if share > 1:
            return float(posterior.scores(like_the_pilot(evidence, items))[0])
        means = evidence.scores[:, evidence.names.index(labels)].mean(axis=0)
        return float(np.interp(np.log2(share), np.log2(SIZES), means))

    margins = Z * np.sqrt(np.diag(measured.covariance))
    rows = zip(
        measured.items.tolist(),
        measured.labels,
        measured.scores.tolist(),
        margins.tolist(),
        strict=True,
    )
    return tuple(
        ModelScore(
            items=round(items),
            noisy_labels=labels != MERGED,
            measured=Estimate(score, max(score - margin, 0), min(score + margin, 1)),
            stand_in=stand_in(items, labels),
        )
        for items, labels, score, margin in rows
    )


def _notes(found: StandIn) -> Basis:
    line = (
        f"Strategies were compared on a stand-in, {found.learner} on {found.features} features. "
        "Its curve was then moved onto the scores of the model itself."
    )
    return Basis(modelled=(line,))


def _doubts(found: StandIn, stand_in_learns: bool, beats_a_guess: bool, floor: float) -> Basis:
    warnings = []
    if beats_a_guess and not stand_in_learns:
        warnings.append(
            graded(
                "stand-in-blind",
                "high",
                "The model beats a guess, but its stand-in learns nothing in the pilot. So the "
                "choice of strategy and the gain from more labels rest on little: spend in "
                "stages.",
            )
        )
    if stand_in_learns and all(own.measured.value <= floor for own in found.scores):
        warnings.append(
            graded(
                "model-blind",
                "high",
                "The model itself scored no better than a guess that ignores the items "
                f"({floor:.0%}), though its stand-in learns. Check how it is trained and scored "
                "before you spend.",
            )
        )
    return Basis(warnings=tuple(warnings))


ASSUMED_TEST_ITEMS = 200
ANCHOR_NOISE = 0.01  # of a score, between runs on like data
SHARED_ERROR = 0.5  # the correlation of two anchors' errors, as they tend to share a test set


def measurements_of(anchors: Sequence[Anchor]) -> Measurements:
    errors = np.array([standard_error(anchor) for anchor in anchors])
    correlation = SHARED_ERROR + (1 - SHARED_ERROR) * np.eye(len(anchors))
    return Measurements(
        items=np.array([anchor.items for anchor in anchors], float),
        labels=(MERGED,) * len(anchors),
        scores=np.array([anchor.score for anchor in anchors]),
        covariance=correlation * np.outer(errors, errors),
    )


def standard_error(anchor: Anchor) -> float:
    if anchor.margin is not None:
        return anchor.margin / Z
    sampling = anchor.score * (1 - anchor.score) / ASSUMED_TEST_ITEMS
    return float(np.sqrt(sampling + ANCHOR_NOISE**2))


def anchor_notes(anchors: Sequence[Anchor], evidence: Evidence, metric: str) -> Basis:
    assumed = [
        f"Your anchors are {metric} on held-out items like the pilot's, from a model trained on "
        "labels as good as the pilot's merged ones. labelplan has not checked them."
    ]
    if any(anchor.margin is None for anchor in anchors):
        assumed.append(
            f"An anchor without a margin is as unsure as a score on {ASSUMED_TEST_ITEMS} test "
            'items. Give your own 90% margin as in --anchor "400=78%+-2%".'
        )
    return Basis(assumed=tuple(assumed), warnings=tuple(_warnings(anchors, evidence)))


def _warnings(anchors: Sequence[Anchor], evidence: Evidence) -> Iterator[str]:
    for small, large in combinations(anchors, 2):
        errors = standard_error(small), standard_error(large)
        if small.score - large.score > Z * np.hypot(*errors):
            yield (
                graded(
                    "anchors-fall",
                    "high",
                    f"Your model scored less on {large.items:,} items than on {small.items:,}. "
                    "Check the anchors: the forecast runs between them, and takes more labels to "
                    "do no harm.",
                )
            )
            break
    if any(one.score - Z * standard_error(one) > evidence.ceiling for one in anchors):
        yield (
            f"An anchor is above {evidence.ceiling:.0%}, which is about all that the pilot's test "
            "labels allow. Check that it was scored on held-out items, and against like labels."
        )
    if evidence.features == "sparse":
        yield (
            "Strategies were compared on word features, which can rank them otherwise than a "
            "pretrained model does. If yours is one, add --features embeddings."
        )


# The few real fine-tunes that set a plan's level, its slope and the harm of wrong labels.
#
# In each of three folds the encoder is trained on the merged labels, on half of them, and on the
# probe's noisy ones. So each of the three scores is tested on every item, and the nine fits train
# on five times the pilot's items in all. No price or budget reaches them.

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
    warning = graded(
        "undertrained",
        "high",
        f"Fine-tuning scored {whole.measured.value:.0%} in the pilot, and the same encoder left "
        f"frozen {whole.stand_in:.0%}. So it may be undertrained, and the forecast too low. Try "
        "more epochs in --learner-params, or plan with --features frozen instead.",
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
