"""A model of annotators whose answers have parts, put together from one for each question."""

from dataclasses import replace

import numpy as np

from labelplan._annotators.errors import ErrorModel
from labelplan._annotators.model import fit_annotators
from labelplan._core.arrays import NO_LABEL, Floats
from labelplan._core.task import Task
from labelplan._kinds.questions import joint_chances

PRIOR_ITEMS = 2  # in each row of the confusion matrix, that err on each question independently


def fit_with_chances(task: Task, measured: Task) -> tuple[ErrorModel, Floats]:
    """The model of the `measured` labels, and each item's chances of each true answer.

    Taken whole, a near miss would look like a random guess, and rare answers have no record.
    """
    whole, questions = fit_annotators(measured), task.kind.questions(task.classes)
    if questions is None:
        return whole, whole.posterior(task.counts())
    models = [fit_annotators(part) for part in measured.by_question()]
    parts = zip(models, task.by_question(), strict=True)
    chances = joint_chances(questions, [model.posterior(part.counts()) for model, part in parts])

    rows = [
        model.confusion[own.astype(int)] for model, own in zip(models, questions.T, strict=True)
    ]
    counts, has_gold = measured.counts(), measured.gold != NO_LABEL
    sizes = counts.sum(axis=1)
    judged = (sizes > 0) & (sizes + has_gold > 1)
    is_gold = measured.gold[:, None] == np.arange(task.n_classes)
    truths = np.where(has_gold[:, None], is_gold, chances)
    tallies = truths[judged].T @ (counts[judged] / sizes[judged, None])
    tallies += PRIOR_ITEMS * joint_chances(questions, rows)
    shares = truths[sizes > 0].sum(axis=0) + 1 / task.n_classes
    confusion = tallies / tallies.sum(axis=1, keepdims=True)
    return replace(whole, class_shares=shares / shares.sum(), confusion=confusion), chances
