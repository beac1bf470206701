"""The learner `finetune[:MODEL]`: a pretrained encoder, trained anew for each fit."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit, softmax

from labelplan._core.arrays import NO_LABEL, Floats, Ints, Matrix
from labelplan._core.cache import remembered
from labelplan._core.errors import InputError, check_installed
from labelplan._core.progress import advance, stage
from labelplan._encoder.coverage import Reader, reader_of
from labelplan._encoder.recipe import DEFAULT_MODEL, Recipe, identity, recipe_of
from labelplan._kinds import UNSTATED, Kind
from labelplan._kinds.protocol import joint_margins
from labelplan._learners.protocol import (
    Learner,
    Predictions,
    Trained,
    TrainingSchedule,
    class_count,
)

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
        sets = [_examples(own, stop) for own in schedules for stop in own.stops]
        keys = [b"".join(column.tobytes() for column in own) for own in sets]
        distinct = dict(zip(keys, sets, strict=True))
        with stage(STAGE, self.steps((len(own.rows) for own in distinct.values()), len(test))):
            fits = {
                key: self._margins(inputs, own, list(inputs[test]), n_classes)
                for key, own in distinct.items()
            }
        found = np.reshape([fits[key] for key in keys], (len(schedules), -1, len(test), n_classes))
        return self._predictions(found, classes, margins)

    def train(
        self, features: Matrix, schedules: Sequence[TrainingSchedule], classes: Sequence[str]
    ) -> Trained:
        sets = [_examples(own, own.stops[-1]) for own in schedules]
        with stage(STAGE, self.steps((len(own.rows) for own in sets), 0)):
            networks = [self._network(features, own, len(classes)) for own in sets]
        return partial(self._kept, networks, classes)

    def _kept(self, networks: Sequence[Any], classes: Sequence[str], new: Matrix) -> Predictions:
        found = np.array([[network.log_chances(list(new))] for network in networks])
        return self._predictions(found, classes, margins=True)

    def _network(self, texts: Any, own: "_Examples", n_classes: int) -> Any:
        from labelplan._encoder.network import finetune

        sizes, weights = np.bincount(own.labels, minlength=n_classes), own.weights
        if self.balanced:
            weights = weights * len(weights) / (np.count_nonzero(sizes) * sizes[own.labels])
        return finetune(
            list(texts[own.rows]), own.labels, weights, n_classes, self.recipe, self.seed
        )

    def _predictions(self, found: Floats, classes: Sequence[str], margins: bool) -> Predictions:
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

    def _margins(self, texts: Any, own: "_Examples", tested: list[str], n_classes: int) -> Floats:
        sizes, trained = np.bincount(own.labels, minlength=n_classes), False

        def train() -> Floats:
            nonlocal trained
            trained = True
            return self._network(texts, own, n_classes).log_chances(tested)

        found = np.zeros((len(tested), n_classes), np.float32)
        if np.count_nonzero(sizes) > 1:
            taught = list(texts[own.rows]), own.labels.tolist(), own.weights.tolist()
            fit = self.cache_key, *taught, tested, n_classes
            found = remembered(f"finetune {fit}", Floats, train)
        if not np.isfinite(found).all():
            raise InputError(
                f"Fine-tuning {self.recipe.model} diverged. Lower encoder_rate and head_rate with "
                "--learner-params."
            )
        if not trained:
            advance(self.steps([len(own.rows)], len(tested)))
        return np.where(sizes > 0, found, np.float32(-np.inf))


class _Examples(NamedTuple):
    rows: Ints
    labels: Ints
    weights: Floats


def _examples(schedule: TrainingSchedule, stop: int) -> _Examples:
    steps = schedule.in_force(stop)
    return _Examples(schedule.rows[steps], schedule.labels[steps], schedule.step_weights[steps])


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
