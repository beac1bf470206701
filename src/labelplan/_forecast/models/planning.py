"""Planning for a model that is too costly to train in every trial, or is not here at all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelplan._core.basis import Basis
from labelplan._core.intervals import Estimate, Z, interval
from labelplan._forecast.curves.posterior import ScorePosterior
from labelplan._forecast.measure.evidence import MERGED, SIZES
from labelplan._forecast.measure.signal import learns
from labelplan._forecast.models.anchors import anchor_notes, measurements_of
from labelplan._forecast.models.calibration import (
    Measurements,
    calibrate,
    like_the_pilot,
)
from labelplan._forecast.models.findings import ModelScore, StandIn
from labelplan._forecast.models.finetunes import FITS, FOLDS, finetune_notes, measure_finetunes
from labelplan._forecast.request import PlanRequest
from labelplan._forecast.spending.pricing import Forecast
from labelplan._learners import for_kind, make_learner
from labelplan._learners.finetuning import FineTune
from labelplan._replay.experiment import Experiment
from labelplan._replay.settings import Workers


def with_stand_in(experiment: Experiment) -> Experiment:
    """The experiment that trials run: for a fine-tuned encoder, an SVM on its frozen vectors."""
    if not isinstance(experiment.learner, FineTune):
        return experiment
    settings = experiment.settings
    svm = make_learner("svm", {}, settings.seed, settings.metric)
    if settings.metric.positive is None:
        svm = for_kind(svm, settings.kind, [data.task.classes for data in experiment.tasks])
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
            "The model beats a guess, but its stand-in learns nothing in the pilot. So the choice "
            "of strategy and the gain from more labels rest on little: spend in stages."
        )
    if stand_in_learns and all(own.measured.value <= floor for own in found.scores):
        warnings.append(
            f"The model itself scored no better than a guess that ignores the items ({floor:.0%}), "
            "though its stand-in learns. Check how it is trained and scored before you spend."
        )
    return Basis(warnings=tuple(warnings))
