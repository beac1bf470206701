"""Models of annotators: fitted to a pilot, simulated, or doubted."""

from labelplan._annotators.doubt import doubt
from labelplan._annotators.model import (
    AnnotatorModel,
    adjudicate,
    disputed,
    draw_classes,
    fit_annotators,
    gold_measures_accuracy,
    settled_classes,
    unanimous,
)
from labelplan._annotators.simulation import Simulation, relabelled

__all__ = [
    "AnnotatorModel",
    "Simulation",
    "adjudicate",
    "disputed",
    "doubt",
    "draw_classes",
    "fit_annotators",
    "gold_measures_accuracy",
    "relabelled",
    "settled_classes",
    "unanimous",
]
