"""What changes in an experiment whose features or learner are a pretrained encoder's."""

import math
from dataclasses import replace

from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._encoder.coverage import coverage
from labelplan._encoder.recipe import recipe_of
from labelplan._features import feature_reader
from labelplan._learners import Learner
from labelplan._learners.finetuning import MOST_FITS, MOST_TASKS, FineTune, finetuned_model
from labelplan._replay.settings import Settings, Workers


def check_pilot(learner: Learner, pilot: Pilot, settings: Settings) -> None:
    if not isinstance(learner, FineTune):
        return
    if not any(text.strip() for text in pilot.items["text"]):
        raise InputError("--learner finetune needs each item's text. Name its column with --text.")
    if (tasks := min(pilot.items["task"].nunique(), settings.top_tasks or math.inf)) > MOST_TASKS:
        raise InputError(
            f"The pilot has {tasks:,} tasks, and each needs fine-tunes of its own. Use --top-tasks "
            f"{MOST_TASKS} or fewer, or replace --learner finetune with --features frozen."
        )


def encoder_notes(pilot: Pilot, settings: Settings) -> Basis:
    """What the encoder, if there is one, could not read."""
    model, features = finetuned_model(settings.learner), settings.features_in_use
    reader = feature_reader(features)
    if model:
        reader = FineTune(recipe_of(model, settings.learner_params)).reader
    notes = coverage(reader, pilot.items["text"].tolist()) if reader else Basis()
    if model and settings.features not in ("auto", "raw", "frozen", features):
        unused = f"--features {settings.features} is not used, as the encoder reads the texts."
        notes += Basis(assumed=(unused,))
    return notes


def workers_for_replay(learner: Learner, workers: Workers, fits: int) -> Workers:
    """A replay forecasts nothing, so every fit is a real fine-tune, and each takes all cores."""
    if not isinstance(learner, FineTune):
        return workers
    if fits > MOST_FITS:
        raise InputError(
            f"This replay would take up to {fits:,} fine-tunes, and the limit is {MOST_FITS}. "
            "Ask for fewer, as with --trials 3 --strategies single,adjudicate and one amount in "
            "--budgets. Or replace --learner finetune with --features frozen, or use "
            "`labelplan plan`, which needs only a few."
        )
    return replace(workers, jobs=1)
