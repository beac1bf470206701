"""Models of annotators: fitted to a pilot, simulated, or doubted."""

from labelplan._annotators.by_question import fit_with_chances
from labelplan._annotators.doubt import doubt
from labelplan._annotators.model import (
    VERDICT_TURN,
    AnnotatorModel,
    adjudicate,
    disputed,
    draw_classes,
    fit_annotators,
    gold_measures_accuracy,
    settled_classes,
    unanimous,
)
from labelplan._annotators.records import Records, fit_records, with_gold
from labelplan._annotators.simulation import Simulation, relabelled

__all__ = [
    "VERDICT_TURN",
    "AnnotatorModel",
    "Records",
    "Simulation",
    "adjudicate",
    "disputed",
    "doubt",
    "draw_classes",
    "fit_annotators",
    "fit_records",
    "fit_with_chances",
    "gold_measures_accuracy",
    "relabelled",
    "settled_classes",
    "unanimous",
    "with_gold",
]
