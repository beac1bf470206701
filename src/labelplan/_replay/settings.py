"""How an experiment is set up, and its random streams."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any

import numpy as np

from labelplan._annotators import Simulation
from labelplan._core.arrays import Floats
from labelplan._core.errors import InputError, check_choice, check_range
from labelplan._core.price_list import PER_WORD, count_words
from labelplan._core.sources import Sources
from labelplan._core.task import Task
from labelplan._features.registry import TOKENS
from labelplan._kinds import UNSTATED, Kind, check_is_closed
from labelplan._learners import Svm, make_learner
from labelplan._learners.finetuning import features_with, finetuned_model
from labelplan._metrics import Accuracy, Metric
from labelplan._strategies import Strategy
from labelplan._strategies.picks import Likely, Pick, Random
from labelplan._training import Trainer

TEST_LABELS = ("gold", "adjudicate", "discard", "single")
MIN_ITEMS = 10  # distinct and labelled, in a task


@dataclass(frozen=True, kw_only=True)
class Settings:
    strategies: Sequence[str | Strategy] | None = None  # by default, those that the pilot supports
    finite_pool: bool = False  # then leftover money can buy re-checks, so selective runs too
    trials: int = 10
    test_share: float = 0.1
    metric: Metric = field(default_factory=Accuracy)
    pick: Pick = field(default_factory=Random)
    sources: Sources = field(default_factory=Sources)
    copies_apart: bool = True  # whether near-copies stay on one side of a split
    kind: Kind = UNSTATED  # the pilot's
    test_labels: str = "gold"
    features: str = "auto"
    learner: Any = "svm"
    learner_params: Mapping[str, Any] = field(default_factory=dict)
    simulation: Simulation | None = None
    keep_order: bool = False
    adjudicator_accuracy: float | None = 1.0  # on disputes. None: a verdict is one more label
    top_tasks: int | None = None
    max_items: int | None = None
    seed: int = 0
    price_per: str = "item"  # what one of people's prices buys
    scales_up: bool = True  # whether what a part of the pilot shows of spans may stand for it all

    def __post_init__(self) -> None:
        check_range("trials", self.trials, 1, 10_000)
        check_range("test_share", self.test_share, 0.01, 0.9)
        check_range("adjudicator_accuracy", self.adjudicator_accuracy, 0, 1)
        check_range("top_tasks", self.top_tasks, 1, 10**9)
        check_range("max_items", self.max_items, MIN_ITEMS, 10**9)
        check_choice("test_labels", self.test_labels, TEST_LABELS)
        if self.strategies is not None and not self.strategies:
            raise InputError("--strategies is empty. Name some, such as single,adjudicate.")
        for what, applies in {
            f"--features {self.features}": self.features not in ("auto", TOKENS),
            "--learner finetune": finetuned_model(self.learner),
            "--simulate": self.simulation,
            f"--pick {self.pick.name}": isinstance(self.pick, Likely),
        }.items():
            if applies:
                check_is_closed(self.kind, what)

    def sizes(self, texts: Iterable[str]) -> Floats | None:
        """What each item costs, as a multiple of their mean, or None if they all cost alike."""
        if self.price_per != PER_WORD:
            return None
        words = np.array([*map(count_words, texts)], float)
        sizes: Floats = words / words.mean()
        return sizes

    @property
    def svm(self) -> Svm:
        """The model that strategies and picks consult, whatever the learner.

        A rare class's best threshold lies among the common items, where a pick would find little.
        """
        return Svm(metric=self.metric if self.metric.balanced else None, moves_thresholds=False)

    @property
    def features_in_use(self) -> str:
        return features_with(self.learner, self.features)

    @property
    def trainer(self) -> Trainer:
        learner = make_learner(self.learner, self.learner_params, self.seed, self.metric)
        return Trainer(learner, self.features_in_use, self.metric)

    @property
    def at_random(self) -> "Settings":
        """To compare strategies. A pilot offers a pick too little choice to show its worth."""
        return replace(self, pick=Random())


@dataclass(frozen=True, kw_only=True)
class Workers:
    """Where the trials run. It never changes their results."""

    jobs: int = -1  # all cores
    scheduler: str | None = None
    progress: Callable[[int, int], None] | None = None  # called with trials done, and of how many

    def __post_init__(self) -> None:
        if self.jobs != -1:
            check_range("jobs", self.jobs, 1, 1024)


class Stream(IntEnum):
    SIMULATION = 1
    SPLIT = 2
    ORDER = 3
    TIES = 4
    GUESSES = 5
    PICKS = 6
    SIGNAL = 7
    PROBE = 9
    FINETUNES = 16


def task_rng(seed: int, task: Task, *purpose: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(task.name.encode()), *purpose])
