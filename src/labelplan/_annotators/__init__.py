"""Models of annotators: fitted to a pilot, simulated, or doubted."""

from labelplan._annotators.errors import (
    VERDICT_TURN,
    ErrorModel,
    adjudicate,
    disputed,
    draw_classes,
    settled_classes,
    unanimous,
)
from labelplan._annotators.model import (
    AnnotatorModel,
    Said,
    fit_annotators,
    fit_model,
    fit_with_chances,
    fits_in_memory,
    gold_measures_accuracy,
    with_gold,
)
from labelplan._annotators.simulation import Simulation, relabelled

__all__ = [
    "VERDICT_TURN",
    "AnnotatorModel",
    "ErrorModel",
    "Said",
    "Simulation",
    "adjudicate",
    "disputed",
    "draw_classes",
    "fit_annotators",
    "fit_model",
    "fit_with_chances",
    "fits_in_memory",
    "gold_measures_accuracy",
    "relabelled",
    "settled_classes",
    "unanimous",
    "with_gold",
]
