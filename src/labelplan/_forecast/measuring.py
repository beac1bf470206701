"""Running the trials that a forecast rests on. No price or budget reaches them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from labelplan._core.arrays import Floats, Ints
from labelplan._features import parts_of
from labelplan._features.registry import TOKENS
from labelplan._forecast.evidence import MERGED, PROBE, SIZES, Evidence, Family
from labelplan._forecast.rates import PerItemRates, mean_rates, rates_in, settings_by_name
from labelplan._forecast.separation import flattery_by_separation, scores_by_separation
from labelplan._forecast.signal import RankSums, bounds_of, rankings_in
from labelplan._learners import Learner
from labelplan._replay.buying import Ledger
from labelplan._replay.experiment import Experiment
from labelplan._replay.jobs import measured_once, run_trials
from labelplan._replay.selection import noise_is_known
from labelplan._replay.settings import Settings, Stream, Workers, task_rng
from labelplan._replay.task_data import ClosedData, TaskData
from labelplan._replay.trial import Trial, draw_trial
from labelplan._strategies import Adjudicate, Single, Strategy, most_labels

PROBE_NOISE = 0.25  # the share of labels that the probe replaces with another item's
TEST_SHARE = 0.2
MANY_ROWS = 50_000  # items or tokens, from which one test of each is enough
TYPICAL_FITS = 6 * len(SIZES)  # in a trial: four strategies, the merged labels and the probe


def default_trials(n_items: int, affordable_fits: int | None = None, n_tasks: int = 1) -> int:
    """Small pilots are noisy and quick, so they get more. Five trials test every item once."""
    wanted = 5 * int(np.clip(round(4000 / max(n_items, 1)), 1 if n_items > MANY_ROWS else 2, 8))
    if affordable_fits is None:
        return wanted
    return int(np.clip(affordable_fits // (n_tasks * TYPICAL_FITS), 2, wanted))


def measure(experiment: Experiment, workers: Workers) -> Evidence:
    """The evidence, from the cache if the same trials have been run before."""
    evidence = measured_once(experiment, Evidence, partial(_measure, experiment, workers))
    if workers.progress:
        workers.progress(*[len(experiment.tasks) * experiment.settings.trials] * 2)
    return evidence


def _measure(experiment: Experiment, workers: Workers) -> Evidence:
    tasks, strategies = experiment.tasks, _measured_strategies(experiment)
    job = _Training(experiment.settings, strategies, experiment.learner)
    outcomes = run_trials(experiment, job, workers)
    every = [outcome for own in outcomes for outcome in own]
    scored_as = _first_twins(every, {strategy.key for strategy in strategies} | {MERGED, PROBE})
    names = tuple(name for name, twin in scored_as.items() if name == twin)
    scores = [[[trial.scores[name] for name in names] for trial in own] for own in outcomes]
    metric = experiment.settings.metric
    closed = [data for data in tasks if isinstance(data, ClosedData)]
    bounds = [bounds_of(data, experiment.settings) for data in tasks]
    floor, ceiling = np.mean(bounds, axis=0).tolist()
    return Evidence(
        names=names,
        scores=np.mean(scores, axis=0),
        rates={name: mean_rates([trial.rates[name] for trial in every]) for name in scored_as},
        scored_as=scored_as,
        train_items=np.array([np.mean([trial.train_items for trial in own]) for own in outcomes]),
        pilot_items=np.array([data.task.n_items for data in tasks]),
        annotators=[data.annotators for data in closed],
        test_share=experiment.settings.test_share,
        adjudicator_accuracy=experiment.settings.adjudicator_accuracy,
        features=_curve_prior(experiment),
        floor=floor,
        ceiling=ceiling,
        balanced=metric.balanced,
        by_separation=scores_by_separation(metric, closed) if closed else None,
        flattery=flattery_by_separation(metric, closed, experiment.settings.test_share),
        rank_sums=np.sum([[trial.rank_sums for trial in own] for own in outcomes], axis=0),
        unconverged=sum(trial.unconverged for trial in every),
        failed=sum(trial.failed for trial in every),
    )


def count_answers(experiment: Experiment, workers: Workers) -> dict[str, PerItemRates]:
    """The rates that `measure` would find, from the same trials but without the learner."""
    job = _Counting(experiment.settings, experiment.strategies)
    every = [rates for own in run_trials(experiment, job, workers) for rates in own]
    return {name: mean_rates([rates[name] for rates in every]) for name in every[0]}


class _Outcome(NamedTuple):
    scores: Mapping[str, Floats]  # [size]
    rates: Mapping[str, PerItemRates]
    labels: Mapping[str, int]  # equal for the names that ended with the same labels
    train_items: int
    rank_sums: list[RankSums]
    unconverged: int
    failed: int


@dataclass(frozen=True, eq=False)
class _Counting:
    settings: Settings
    strategies: Sequence[Strategy]

    def __call__(self, data: TaskData, index: int) -> dict[str, PerItemRates]:
        trial, ledgers = _buy_all(data, self.settings, index, self.strategies)
        return {name: rates_in(trial, ledger) for name, ledger in ledgers.items()}


@dataclass(frozen=True, eq=False)
class _Training:
    settings: Settings
    strategies: Sequence[Strategy]
    learner: Learner

    def __call__(self, data: TaskData, index: int) -> _Outcome:
        trial, ledgers = _buy_all(data, self.settings, index, self.strategies)
        single, n_items = ledgers[Single.name], len(trial.train)
        ledgers[MERGED] = replace(single, label=trial.merged[single.item])
        ledgers[PROBE] = replace(single, label=probe_labels(trial, single.label))

        # The ends of a dial mostly repeat another strategy, and then need no training.
        own_names = {MERGED, PROBE, *(strategy.key for strategy in self.strategies)}
        first_with: dict[bytes, str] = {}
        twins = {
            name: first_with.setdefault(ledgers[name].final_labels(n_items).tobytes(), name)
            for name in sorted(ledgers, key=lambda name: name not in own_names)
        }
        trained = [name for name in ledgers if name in own_names or twins[name] == name]
        sizes = np.maximum(1, np.round(SIZES * n_items)).astype(int)
        stops = np.array([ledgers[name].steps_for(sizes) for name in trained])
        found = trial.score(self.learner, [ledgers[name] for name in trained], stops)
        scores = dict(zip(trained, found.values, strict=True))
        return _Outcome(
            scores={name: scores.get(name, scores[twins[name]]) for name in ledgers},
            rates={name: rates_in(trial, ledger) for name, ledger in ledgers.items()},
            labels={name: trained.index(twins[name]) for name in ledgers},
            train_items=n_items,
            rank_sums=rankings_in(trial, self.learner),
            unconverged=found.unconverged,
            failed=found.failed,
        )


def probe_labels(trial: Trial, single: Ints) -> Ints:
    rng = task_rng(trial.settings.seed, trial.data.task, Stream.PROBE, trial.index)
    swapped = rng.random(len(single)) < PROBE_NOISE
    return np.where(swapped, rng.permutation(single), single)


def _buy_all(
    data: TaskData, settings: Settings, index: int, strategies: Sequence[Strategy]
) -> tuple[Trial, dict[str, Ledger]]:
    trial = draw_trial(data, settings, index, max(map(most_labels, strategies)))
    return trial, {
        name: trial.buy(strategy, setting)
        for strategy in strategies
        for name, setting in settings_by_name(strategy).items()
    }


def _first_twins(outcomes: Sequence[_Outcome], own_names: set[str]) -> dict[str, str]:
    """For each setting of a dial, the first name that gave the same labels in every trial."""
    labels = {name: tuple(own.labels[name] for own in outcomes) for name in outcomes[0].labels}
    first_with: dict[tuple[int, ...], str] = {}
    for name in sorted(labels, key=lambda name: name not in own_names):
        first_with.setdefault(labels[name], name)
    return {name: name if name in own_names else first_with[own] for name, own in labels.items()}


def _curve_prior(experiment: Experiment) -> Family:
    if experiment.features == TOKENS:
        return "tokens"
    if experiment.learner.curve_prior:
        return experiment.learner.curve_prior
    if experiment.features == "numbers":
        return "tabular"
    parts = parts_of(experiment.features)  # with words beside them, vectors still set the pace
    is_dense = any(own.startswith(("embeddings", "frozen", "vectors")) for own in parts)
    return "dense" if is_dense else "sparse"


def _measured_strategies(experiment: Experiment) -> list[Strategy]:
    """Single and adjudicate are the two ends that others are placed between, so they always run."""
    wanted: list[Strategy] = [Single()]
    if noise_is_known([data.task for data in experiment.tasks]):
        wanted.append(Adjudicate())
    return list({strategy.key: strategy for strategy in (*wanted, *experiment.strategies)}.values())
