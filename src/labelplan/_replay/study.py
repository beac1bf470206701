"""The study's experiment: every strategy's score at equal amounts of money."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.errors import InputError, check_range
from labelplan._core.price_list import PriceList
from labelplan._core.sources import ANNOTATORS
from labelplan._learners import Learner
from labelplan._replay.buying import Ledger
from labelplan._replay.encoders import workers_for_replay
from labelplan._replay.experiment import Experiment
from labelplan._replay.jobs import run_trials
from labelplan._replay.settings import Settings, Workers
from labelplan._replay.task_data import TaskData
from labelplan._replay.trial import Scores, draw_trial
from labelplan._strategies import Strategy, most_labels

MAX_BUDGETS = 5000
DEFAULT_STEPS = 16  # at least, for a task of the median size
MAX_DEFAULT_STEPS = 100  # for the largest task


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Budgets for each task: the given ones, or steps up to the task's full budget."""

    step: float | None = None
    budgets: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.step is not None and self.budgets is not None:
            raise InputError("Give --step or --budgets, not both.")
        check_range("step", self.step, 1e-9, 1e15)
        if self.budgets is not None:
            if not 1 <= len(self.budgets) <= MAX_BUDGETS:
                raise InputError(f"--budgets takes 1 to {MAX_BUDGETS:,} amounts, such as 10,20,50.")
            for budget in self.budgets:
                check_range("budgets", budget, 0, 1e15)

    def amounts(self, full_budgets: Floats) -> Floats:
        """Every budget that some task takes."""
        if self.budgets is not None:
            return np.unique(np.asarray(self.budgets, float))
        largest = full_budgets.max()
        step = self.step or max(
            round_down(float(np.median(full_budgets)) / DEFAULT_STEPS),
            round_down(2 * largest / MAX_DEFAULT_STEPS),
        )
        if largest / step > MAX_BUDGETS:
            raise InputError(
                f"--step {step:g} makes {largest / step:,.0f} budgets, and the limit is "
                f"{MAX_BUDGETS:,}. Use a step of {2 * largest / MAX_BUDGETS:.1g} or more."
            )
        return np.array([float(f"{step * n:.12g}") for n in range(1, int(largest / step) + 2)])


def round_down(amount: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is at most `amount`."""
    power = 10 ** np.floor(np.log10(amount))
    return float(power * max(lead for lead in (1, 2, 5) if lead * power <= amount * (1 + 1e-9)))


@dataclass(frozen=True, eq=False)
class TaskScores:
    """Every trial's scores for one task."""

    budgets: Floats  # 0, then the grid's, then the full budget
    scores: Floats  # [trial, strategy, budget]
    items: Floats  # [strategy, budget] a mean over trials
    single_on_same_items: Floats  # [trial, strategy] empty where single does not run
    modelled_shares: Floats  # [strategy]
    unconverged: int  # fits
    failed: int


@dataclass(frozen=True, eq=False)
class _Job:
    settings: Settings
    learner: Learner
    strategies: Sequence[Strategy]
    prices: PriceList
    amounts: Floats
    capped: bool  # whether a task leaves the grid once its items would run out

    def budgets(self, data: TaskData) -> Floats:
        full = _nominal_full_budget(data, self.settings, self.prices)
        return self.amounts[self.amounts < full * (1 - 1e-9)] if self.capped else self.amounts

    def __call__(self, data: TaskData, index: int) -> tuple[Scores, Floats, list[float]]:
        depth = max(map(most_labels, self.strategies))
        trial = draw_trial(data, self.settings, index, depth)
        full = _cost_of_labelling_once(len(trial.train), self.prices)
        budgets = np.concatenate([[0], self.budgets(data), [full]])
        ledgers = [trial.buy(strategy, self.prices, budgets.max()) for strategy in self.strategies]
        steps = np.array([ledger.steps_within(self.prices, budgets) for ledger in ledgers])
        items = np.array([a.items_after(b) for a, b in zip(ledgers, steps, strict=True)])
        # Single also stops at each rival's last item. The rivals repeat a stop, which is free.
        extra = [
            items[:, -1] if strategy.key == "single" else np.full(len(ledgers), own[-1])
            for strategy, own in zip(self.strategies, steps, strict=True)
        ]
        scores = trial.score(self.learner, ledgers, np.hstack([steps, extra]))
        # The SVM stops within a tolerance, so two fits on the same labels may settle a near tie
        # differently. That must not show as a gap between strategies.
        for s in (s for s, strategy in enumerate(self.strategies) if strategy.key == "single"):
            for rival, stop in enumerate(steps[:, -1]):
                if _same_steps(ledgers[s], ledgers[rival], stop) and stop == items[rival, -1]:
                    scores.values[s, len(budgets) + rival] = scores.values[rival, len(budgets) - 1]
        return scores, np.vstack([budgets, items]), [trial.modelled_share(x) for x in ledgers]


def _same_steps(one: Ledger, other: Ledger, stop: int) -> bool:
    pairs = (one.item, other.item), (one.label, other.label)
    return all(np.array_equal(first[:stop], second[:stop]) for first, second in pairs)


def replay_budgets(
    experiment: Experiment, prices: PriceList, grid: Grid, workers: Workers
) -> list[TaskScores]:
    settings, strategies = experiment.settings, experiment.strategies
    full = np.array([_nominal_full_budget(data, settings, prices) for data in experiment.tasks])
    job = _Job(
        settings, experiment.learner, strategies, prices, grid.amounts(full), grid.budgets is None
    )
    # Each strategy is fitted at every budget and the full one, and single at each rival's end.
    stops = [len(job.budgets(data)) + 2 for data in experiment.tasks]
    n_fits = settings.trials * sum(len(strategies) * n - 1 for n in stops)
    workers = workers_for_replay(experiment.learner, workers, n_fits)
    is_single = np.array([strategy.key == "single" for strategy in strategies])
    found = []
    for trials in run_trials(experiment, job, workers):
        fits, bought, shares = zip(*trials, strict=True)
        values, means = np.array([own.values for own in fits]), np.mean(bought, axis=0)
        n_budgets = means.shape[1]
        found.append(
            TaskScores(
                budgets=np.append(bought[0][0, :-1], means[0, -1]),
                scores=values[:, :, :n_budgets],
                items=means[1:],
                single_on_same_items=values[:, is_single, n_budgets:].reshape(len(trials), -1),
                modelled_shares=np.mean(shares, axis=0),
                unconverged=sum(own.unconverged for own in fits),
                failed=sum(own.failed for own in fits),
            )
        )
    return found


def _nominal_full_budget(data: TaskData, settings: Settings, prices: PriceList) -> float:
    return _cost_of_labelling_once(
        np.count_nonzero(data.n_labels) * (1 - settings.test_share), prices
    )


def _cost_of_labelling_once(items: float, prices: PriceList) -> float:
    return items * float(prices.cost(1, prices.counts({ANNOTATORS: 1})))
