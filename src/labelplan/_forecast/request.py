"""The question that a plan answers, and what the money is for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError, check_choice, check_range
from labelplan._core.prices import MAX_MONEY
from labelplan._kinds import Kind
from labelplan._metrics import Accuracy, Metric
from labelplan._options.anchors import Anchor
from labelplan._strategies import Strategy


@dataclass(frozen=True, eq=False)
class Purchase:
    """What an allocation yields. Scores have a value for each posterior draw."""

    learner: Floats  # the score of the model that is trained on it
    coverage: float  # the share of the pool that it labels
    labels: Callable[[], Floats]  # the score of those labels themselves
    guesses: Callable[[], Floats]  # the score of the model's guesses for the rest


class Goal:
    """A goal scores a purchase, says which strategies suit it, and words the result.

    Suppose that a purchase labels 80% of the pool, 90% rightly, and trains a model that scores
    70%. `TrainedModel` gives it 0.70, and `DeliveredLabels` 0.8 * 0.9 + 0.2 * 0.7 = 0.86.
    """

    name: str  # as in --goal and in results
    covers_pool = False  # whether every item of the pool must end with a label
    trains = True  # whether it takes a learner, and so trials
    delivery = "merge", "write the file to train on"  # the command that ends the work

    def scores(self, purchase: Purchase) -> Floats:
        raise NotImplementedError

    def suits(self, strategy: Strategy) -> bool:
        return strategy.keeps_every_item or not self.covers_pool

    def default_metric(self, kind: Kind) -> str:
        return kind.default_metric

    def score_name(self, metric: Metric) -> str:
        return metric.name

    def notes(self, metric: Metric) -> Basis:
        return Basis()


class TrainedModel(Goal):
    name = "model"

    def scores(self, purchase: Purchase) -> Floats:
        return purchase.learner


class DeliveredLabels(Goal):
    name = "labels"
    covers_pool = True

    def scores(self, purchase: Purchase) -> Floats:
        share = purchase.coverage
        return np.clip(share * purchase.labels() + (1 - share) * purchase.guesses(), 0, 1)

    def default_metric(self, kind: Kind) -> str:
        return Accuracy.name

    def score_name(self, metric: Metric) -> str:
        return f"{metric.name} of labels"

    def notes(self, metric: Metric) -> Basis:
        what = "The score is the share of the pool's labels that are right."
        if not isinstance(metric, Accuracy):
            what = (
                f"The score is the {metric.wording} of the pool's labels, taken as the mean of "
                "that of the bought and of the guessed ones, weighted by their numbers."
            )
        guess = "An item that nobody labels gets the learner's guess, whose score is forecast."
        return Basis(modelled=(f"{what} {guess}",))


class NarrowShares(Goal):
    """Its score is a margin, half the width of a share's interval, so less is better."""

    name = "estimate"
    trains = False
    delivery = "estimate", "get the shares"


GOALS = {goal.name: goal for goal in (TrainedModel(), DeliveredLabels(), NarrowShares())}
USUAL_GOAL = GOALS[TrainedModel.name]


def make_goal(name: str | None) -> Goal:
    check_choice("goal", USUAL_GOAL.name if name is None else name, GOALS)
    return USUAL_GOAL if name is None else GOALS[name]


@dataclass(frozen=True, kw_only=True)
class PlanRequest:
    budget: float | None = None
    target: float | None = None
    margin: float | None = None
    pool: int | Mapping[str, int] | None = None  # items on sale: in all, or in each task
    from_scratch: bool = False
    test_precision: float | None = None
    overlap: float = 0.0
    advice_only: bool = False  # skip what would change the answer, which takes most of the time
    anchors: tuple[Anchor, ...] = ()  # by rising items
    goal: Goal = USUAL_GOAL
    # By source, the items on sale that each model has labelled already.
    paid: Mapping[int, int] = field(default_factory=dict)
    # Then what the learner gains from near-copies is no leak: it will have them for the pool too.
    pool_repeats_pilot: bool = False

    def __post_init__(self) -> None:
        if self.budget is not None and not 0 < self.budget <= MAX_MONEY:
            raise InputError(f"--budget is {self.budget}, but must be a finite amount above 0.")
        check_range("target", self.target, 0, 1)
        check_range("margin", self.margin, 0.001, 0.5)
        check_range("test_precision", self.test_precision, 0.001, 0.5)
        check_range("overlap", self.overlap, 0, 1)

    def check_has_aim(self) -> None:
        if self.budget is None and self.target is None and self.margin is None:
            aim = "a score to reach, such as --target 0.85"
            aim = aim if self.goal.trains else "a margin to reach, such as --margin 0.03"
            raise InputError(f"Give the money left to spend, such as --budget 500, or {aim}.")

    @property
    def pool_size(self) -> int | None:
        return sum(self.pool.values()) if isinstance(self.pool, Mapping) else self.pool
