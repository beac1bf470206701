"""Planning for a model that is too costly to train in every trial, or is not here at all."""

from dataclasses import replace

import numpy as np

from labelplan._core.basis import Basis
from labelplan._forecast.curves.posterior import ScorePosterior, interval
from labelplan._forecast.findings import PlanFindings
from labelplan._forecast.measure.evidence import MERGED, SIZES
from labelplan._forecast.models.anchors import DEVIATIONS, anchor_notes, measurements_of
from labelplan._forecast.models.calibration import (
    CalibratedPosterior,
    Measurements,
    calibrated,
    like_the_pilot,
)
from labelplan._forecast.models.findings import ModelScore, StandIn
from labelplan._forecast.models.finetunes import FITS, FOLDS, finetune_notes, measure_finetunes
from labelplan._forecast.picks.worth import Forecast
from labelplan._forecast.request import PlanRequest
from labelplan._forecast.spending.pricing import PricedForecast
from labelplan._learners import make_learner
from labelplan._learners.finetuning import FineTune
from labelplan._replay.experiment import Experiment
from labelplan._replay.findings import Estimate
from labelplan._replay.settings import Workers


def with_stand_in(experiment: Experiment) -> Experiment:
    """The experiment that trials run: for a fine-tuned encoder, an SVM on its frozen vectors."""
    if not isinstance(experiment.learner, FineTune):
        return experiment
    settings = experiment.settings
    svm = make_learner("svm", {}, settings.seed, settings.metric)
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
    return replace(forecast, posterior=calibrated(forecast.posterior, measured))


def with_stand_in_findings(
    plan: PlanFindings, forecast: PricedForecast, experiment: Experiment, request: PlanRequest
) -> PlanFindings:
    posterior = forecast.posterior
    if not isinstance(posterior, CalibratedPosterior) or not posterior.calibration:
        return plan
    found = StandIn(
        learner=with_stand_in(experiment).learner.name,
        features=experiment.features,
        scores=_model_scores(posterior, posterior.calibration.measured),
        finetunes=0 if request.anchors else FOLDS * len(FITS),
        noise_harm=Estimate(*interval(posterior.calibration.harm)),
    )
    if request.anchors:
        notes = anchor_notes(request.anchors, posterior.evidence, plan.setup.metric_wording)
    else:
        notes = finetune_notes(found)
    plan = replace(plan, stand_in=found, setup=replace(plan.setup, anchored=bool(request.anchors)))
    return _with_learning(replace(plan, basis=plan.basis + _notes(found) + notes), posterior)


def _model_scores(posterior: ScorePosterior, measured: Measurements) -> tuple[ModelScore, ...]:
    evidence = posterior.evidence

    def stand_in(items: float, labels: str) -> float:
        share = items / evidence.train_items.sum()
        if share > 1:
            return float(ScorePosterior.scores(posterior, like_the_pilot(evidence, items))[0])
        means = evidence.scores[:, evidence.names.index(labels)].mean(axis=0)
        return float(np.interp(np.log2(share), np.log2(SIZES), means))

    margins = DEVIATIONS * np.sqrt(np.diag(measured.covariance))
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


def _with_learning(plan: PlanFindings, posterior: ScorePosterior) -> PlanFindings:
    """The model's own scores outrank the stand-in's, on whether anything is learned."""
    assert plan.stand_in
    floor, scores = posterior.evidence.floor, [own.measured for own in plan.stand_in.scores]
    if plan.learns is False and any((own.low or 0) > floor for own in scores):
        warning = (
            "The model beats a guess, but its stand-in learns nothing in the pilot. So the choice "
            "of strategy and the gain from more labels rest on little: spend in stages."
        )
        return replace(plan, learns=True, basis=Basis(warnings=(warning,)) + plan.basis)
    if plan.learns and all(own.value <= floor for own in scores):
        warning = (
            f"The model itself scored no better than a guess that ignores the items ({floor:.0%}), "
            "though its stand-in learns. Check how it is trained and scored before you spend."
        )
        return replace(plan, basis=Basis(warnings=(warning,)) + plan.basis)
    return plan
