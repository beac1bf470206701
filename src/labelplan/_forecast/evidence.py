"""What a forecast measures inside the pilot.

Strategies are compared on equal numbers of items, so one measurement serves any prices.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from labelplan._annotators import AnnotatorModel
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.prices import Prices
from labelplan._learners import Learner
from labelplan._replay.experiment import Experiment, TaskData
from labelplan._replay.jobs import run_trials
from labelplan._replay.scoring import Scores
from labelplan._replay.selection import noise_is_known
from labelplan._replay.settings import Settings, Workers
from labelplan._replay.streams import Stream, task_rng
from labelplan._replay.trial import Trial, draw_trial
from labelplan._strategies import Adjudicate, Ledger, Selective, Single, Strategy

SIZES = 2.0 ** np.array([-5, -4, -3, -2, -1.5, -1, -0.5, 0])  # shares of the training items
PROBE_NOISE = 0.25  # the share of labels that the probe replaces with another item's
PROBE_SHARE = 0.2  # of items, that selective re-checks while it is measured
MERGED, PROBE = "pilot", "probe"
TEST_SHARE = 0.2


def default_trials(n_items: int) -> int:
    """Small pilots are noisy and quick, so they get more. Five trials test every item once."""
    return 5 * int(np.clip(round(4000 / max(n_items, 1)), 2, 8))


class PerItemRates(NamedTuple):
    """What a strategy takes and gives for each item that it buys."""

    labels: float
    adjudications: float
    kept: float  # the chance that the item is trained on
    accuracy: float  # of the labels trained on
    replayed_accuracy: float  # less, where modelled answers could not know the item
    modelled_share: float


@dataclass(frozen=True, eq=False)
class Evidence:
    names: tuple[str, ...]  # single, other strategies, the pilot's merged labels, the probe
    scores: Floats  # [trial, name, size] a mean over tasks
    rates: Floats  # [task, name, field of Yield]
    train_items: Floats  # [task] at the largest size
    pilot_items: Ints  # [task]
    unchecked_items: Ints  # [task] with one label and no gold
    annotators: Sequence[AnnotatorModel]
    test_share: float
    adjudicator_accuracy: float
    features: Literal["sparse", "dense", "tabular"]
    fits: Sequence[Scores]

    @property
    def chance(self) -> float:
        """The accuracy of guessing."""
        return float(np.mean([1 / len(model.class_shares) for model in self.annotators]))

    def mean_rates(self, name: str) -> PerItemRates:
        return PerItemRates(*self.rates[:, self.names.index(name)].mean(axis=0).tolist())

    def lift(self, name: str) -> float:
        """How much more often the labels that it trains on are right than single's."""
        accuracy = self.rates[:, :, PerItemRates._fields.index("accuracy")]
        return float((accuracy[:, self.names.index(name)] - accuracy[:, 0]).mean())


@dataclass(frozen=True, eq=False)
class _Job:
    settings: Settings
    learner: Learner
    strategies: Sequence[Strategy]

    def __call__(self, data: TaskData, index: int) -> tuple[Scores, list[PerItemRates], int]:
        depth = max(strategy.most_labels for strategy in self.strategies)
        trial = draw_trial(data, self.settings, index, depth)
        ledgers = [strategy.buy(trial.offer, Prices()) for strategy in self.strategies]
        single, rng = ledgers[0], task_rng(self.settings.seed, data.task, Stream.PROBE, index)
        swapped = rng.random(len(trial.train)) < PROBE_NOISE
        noisier = np.where(swapped, rng.permutation(single.label), single.label)
        ledgers += [replace(single, label=trial.merged), replace(single, label=noisier)]
        sizes = np.maximum(1, np.round(SIZES * len(trial.train))).astype(int)
        stops = np.array([ledger.steps_for(sizes) for ledger in ledgers])
        rates = [_yield(trial, ledger) for ledger in ledgers]
        return trial.score(self.learner, ledgers, stops), rates, len(trial.train)


def measure(experiment: Experiment, workers: Workers) -> Evidence:
    tasks, strategies = experiment.tasks, _measured_strategies(experiment)
    job = _Job(experiment.settings, experiment.learner, strategies)
    outcomes = run_trials(experiment, job, workers)
    return Evidence(
        names=(*(strategy.name for strategy in strategies), MERGED, PROBE),
        scores=np.mean([[scores.values for scores, _, _ in own] for own in outcomes], axis=0),
        rates=np.mean([[rates for _, rates, _ in own] for own in outcomes], axis=1),
        train_items=np.mean([[size for _, _, size in own] for own in outcomes], axis=1),
        pilot_items=np.array([data.task.n_items for data in tasks]),
        unchecked_items=np.array([np.sum((d.n_labels == 1) & (d.settled < 0)) for d in tasks]),
        annotators=[data.annotators for data in tasks],
        test_share=experiment.settings.test_share,
        adjudicator_accuracy=experiment.settings.adjudicator_accuracy,
        features=_kind_of_features(experiment),
        fits=[scores for own in outcomes for scores, _, _ in own],
    )


def _kind_of_features(experiment: Experiment) -> Literal["sparse", "dense", "tabular"]:
    if experiment.features == "numbers":
        return "tabular"
    return "dense" if experiment.features.startswith(("embeddings", "vectors")) else "sparse"


def _measured_strategies(experiment: Experiment) -> list[Strategy]:
    """Single and adjudicate are the two ends that others are placed between, so they always run."""
    wanted: list[Strategy] = [Single()]
    if noise_is_known([data.task for data in experiment.tasks]):
        wanted.append(Adjudicate())
    wanted += [Selective(PROBE_SHARE) if s.rechecks else s for s in experiment.strategies]
    return list({strategy.name: strategy for strategy in wanted}.values())


def _yield(trial: Trial, ledger: Ledger) -> PerItemRates:
    label = ledger.labels_after(len(ledger.item))
    kept, n_items = label != NO_LABEL, len(label)
    no_gold = trial.data.settled[trial.train] == NO_LABEL
    guessed = no_gold & (np.bincount(ledger.item, ledger.adjudications) > 0)
    right = np.where(guessed, trial.settings.adjudicator_accuracy, label == trial.truth)
    replayed = trial.data.chances[trial.train, label]
    # Without modelled answers the two agree, and the second is free of the draw's noise.
    modelled = trial.modelled_share(ledger)
    return PerItemRates(
        labels=ledger.labels.sum() / n_items,
        adjudications=ledger.adjudications.sum() / n_items,
        kept=float(kept.mean()),
        accuracy=(right if modelled else replayed)[kept].sum() / max(kept.sum(), 1),
        replayed_accuracy=replayed[kept].sum() / max(kept.sum(), 1),
        modelled_share=modelled,
    )
