"""The defaults that depend on the pilot, each with the reason that the answer gives for it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from labelplan._core.basis import Basis, graded
from labelplan._core.pilot import Pilot
from labelplan._encoder.coverage import suited
from labelplan._encoder.recipe import DEFAULT_MODEL, MULTILINGUAL_MODEL
from labelplan._features import best_features
from labelplan._forecast.request import make_goal
from labelplan._kinds import Classes
from labelplan._learners.finetuning import FINETUNE, make_finetune
from labelplan._replay.rare_class import rare_class_of
from labelplan._state import has_features


def with_defaults(
    options: Mapping[str, Any], pilot: Pilot, pool: int = 0
) -> tuple[dict[str, Any], Basis]:
    """`pool` counts the items beyond the pilot's whose features may be needed."""
    chosen, basis = dict(options), Basis()
    for own, why in (
        _metric(options, pilot),
        _encoder(options, pilot),
        _features(options, pilot, pool),
    ):
        chosen, basis = chosen | own, basis + why
    return chosen, basis


def _features(options: Mapping[str, Any], pilot: Pilot, pool: int) -> tuple[dict[str, str], Basis]:
    """Another learner may need the texts themselves, or be slow on many dense columns."""
    if not has_features(pilot):  # labels can be the goal for items that labelplan cannot see
        is_blind = make_goal(options.get("goal")).covers_pool and "features" not in options
        return {"features": "none"} if is_blind else {}, Basis()
    if options.get("features", "auto") != "auto" or options.get("learner", "svm") != "svm":
        return {}, Basis()
    name, why = best_features(pilot, pool)
    return {"features": name}, Basis(assumed=(why,))


def _metric(options: Mapping[str, Any], pilot: Pilot) -> tuple[dict[str, str], Basis]:
    if (
        "metric" in options
        or not isinstance(pilot.kind, Classes)
        or not (rare := rare_class_of(pilot))
    ):
        return {}, Basis()
    why = (
        f'"{rare.label}" is rare ({rare.share:.1%} of the items), and a model that never found it '
        f"would lose at most {100 * rare.share:.1f} points of accuracy"
    )
    if options.get("anchor"):  # labelplan cannot score the user's model again
        warning = graded(
            "anchors-metric",
            "high",
            f"Your anchors are taken to be accuracy, but {why}. Name their --metric.",
        )
        return {}, Basis(warnings=(warning,))
    name = f"f1:{rare.label}" if rare.n_classes == 2 else "macro-f1"
    note = graded(
        "metric-chosen", "high", f"The metric is {name}, because {why}. --metric chooses another."
    )
    return {"metric": name}, Basis(assumed=(note,))


def _encoder(options: Mapping[str, Any], pilot: Pilot) -> tuple[dict[str, str], Basis]:
    if str(options.get("learner")).lower() != FINETUNE or pilot.kind.is_open:
        return {}, Basis()
    reader, other = (
        make_finetune(model, options.get("learner_params", {})).reader
        for model in (DEFAULT_MODEL, MULTILINGUAL_MODEL)
    )
    reader = replace(reader, multilingual=other)
    if (chosen := suited(reader, pilot.items["text"].tolist())) is reader:
        return {}, Basis()
    note = f"The texts do not look like English, so the encoder is {chosen.name}."
    return {"learner": f"{FINETUNE}:{chosen.name}"}, Basis(assumed=(note,))
