"""The learner `finetune[:MODEL]`: a pretrained encoder, trained anew for each fit."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit, softmax

from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.cache import remembered
from labelplan._core.errors import InputError, check_installed
from labelplan._core.progress import advance, stage
from labelplan._encoder.coverage import Reader
from labelplan._encoder.reading import reader_of
from labelplan._encoder.recipe import DEFAULT_MODEL, Recipe, identity, recipe_of
from labelplan._kinds import UNSTATED, Kind
from labelplan._kinds.protocol import joint_margins
from labelplan._learners.protocol import Learner, Predictions, TrainingSchedule, class_count

FINETUNE = "finetune"
STAGE = "Fine-tuning"
MOST_FITS = 60
MOST_TASKS = 20  # in a plan, where each takes nine fits
SURE = 1e-6  # how near a chance may come to 0 or 1


@dataclass(frozen=True)
class FineTune(Learner):
    """Each fit's predictions are cached, and its weights are not."""

    recipe: Recipe
    seed: int = 0
    balanced: bool = False  # whether each class weighs alike in the loss
    kind: Kind = UNSTATED
    takes_text = True
    affordable_fits = MOST_FITS

    @property
    def name(self) -> str:
        return f"{FINETUNE}:{self.recipe.model}"

    @property
    def cache_key(self) -> str:
        return (
            f"{self.recipe} {self.seed} {self.balanced} {self.kind} {identity(self.recipe.model)}"
        )

    @property
    def reader(self) -> Reader:
        advice = "To read more, raise max_tokens with --learner-params, if the model allows it."
        return reader_of(self.recipe, "--learner", FINETUNE, advice)

    def steps(self, sizes: Iterable[int], n_tested: int) -> int:
        """Of progress, for a fit at each size."""
        testing = math.ceil(n_tested / self.recipe.batch_size)
        return sum(self.recipe.steps(size) + testing for size in sizes)

    def predict(
        self,
        inputs: Any,
        schedules: Sequence[TrainingSchedule],
        test: Ints,
        *,
        classes: Sequence[str],
        margins: bool = False,
    ) -> Predictions:
        n_classes = class_count(schedules, classes)
        sets = [own.training_set(stop) for own in schedules for stop in own.stops]
        keys = [(rows.tobytes(), labels.tobytes()) for rows, labels in sets]
        distinct = dict(zip(keys, sets, strict=True))
        with stage(STAGE, self.steps((len(rows) for rows, _ in distinct.values()), len(test))):
            fits = {
                key: self._margins(list(inputs[rows]), labels, list(inputs[test]), n_classes)
                for key, (rows, labels) in distinct.items()
            }
        found = np.reshape([fits[key] for key in keys], (len(schedules), -1, len(test), n_classes))
        predicted = np.where(found.max(axis=-1) > -np.inf, found.argmax(axis=-1), NO_LABEL)
        if (questions := self.kind.questions(classes)) is None:
            return Predictions(predicted, margins=found if margins else None)
        # One fit learns whole answers, and a question's chance is that of those that say yes.
        chances = softmax(np.maximum(found, np.finfo(np.float32).min), axis=-1) @ questions
        leans = logit(np.clip(chances, SURE, 1 - SURE)) / 2
        answers = self.kind.decode(classes, leans.reshape(-1, leans.shape[-1]) > 0)
        return Predictions(
            np.where(predicted == NO_LABEL, NO_LABEL, answers.reshape(predicted.shape)),
            margins=joint_margins(questions, leans) if margins else None,
            by_question=leans,
        )

    def _margins(self, texts: list[str], labels: Ints, tested: list[str], n_classes: int) -> Floats:
        sizes, trained = np.bincount(labels, minlength=n_classes), False
        weights = np.ones(n_classes)
        if self.balanced:
            weights = len(labels) / np.maximum(np.count_nonzero(sizes) * sizes, 1)

        def train() -> Floats:
            from labelplan._encoder.network import finetune

            nonlocal trained
            trained = True
            return finetune(texts, labels, weights, self.recipe, self.seed).log_chances(tested)

        found = np.zeros((len(tested), n_classes), np.float32)
        if np.count_nonzero(sizes) > 1:
            fit = self.cache_key, texts, labels.tolist(), tested, n_classes
            found = remembered(f"finetune {fit}", Floats, train)
        if not np.isfinite(found).all():
            raise InputError(
                f"Fine-tuning {self.recipe.model} diverged. Lower encoder_rate and head_rate with "
                "--learner-params."
            )
        if not trained:
            advance(self.steps([len(texts)], len(tested)))
        return np.where(sizes > 0, found, np.float32(-np.inf))


def finetuned_model(choice: Any) -> str | None:
    """The encoder that a `--learner` names, if it is `finetune[:MODEL]`."""
    name, colon, model = choice.partition(":") if isinstance(choice, str) else ("", "", "")
    if name.lower() != FINETUNE:
        return None
    if colon and not model.strip():
        raise InputError(f"--learner {choice} names no model. Add one, or leave out the colon.")
    return model.strip() or DEFAULT_MODEL


def features_with(choice: Any, features: str) -> str:
    """A fine-tuned learner brings its own, for its stand-in, for picks and for correctors."""
    model = finetuned_model(choice)
    return f"frozen:{model}" if model else features


def make_finetune(
    model: str, params: Mapping[str, Any], seed: int = 0, balanced: bool = False
) -> FineTune:
    recipe = recipe_of(model, params)
    check_installed("finetune", f"--learner {FINETUNE}")
    return FineTune(recipe, seed, balanced)
