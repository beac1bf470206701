"""From every trial's scores to the study's curves and figures (its sections 10.4 and 10.5)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from labelplan._core.arrays import Floats
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.intervals import Estimate
from labelplan._core.price_list import PriceList
from labelplan._core.sampling import picked_items
from labelplan._replay.experiment import Experiment
from labelplan._replay.findings import (
    Comparison,
    CurvePoint,
    FractionPoint,
    GapCurve,
    GapPoint,
    ReplayFindings,
    StrategyReplay,
    TaskReplay,
)
from labelplan._replay.intervals import mean_and_margin
from labelplan._replay.provenance import basis_of, provenance_of, setup_of
from labelplan._replay.settings import Workers
from labelplan._replay.study import Grid, TaskScores, replay_budgets
from labelplan._strategies.picks import Random
from labelplan._training import RAW_TEXT

FRACTIONS = np.arange(1, 101) / 100
MIN_TASKS = 5  # like the study, leave out of a mean the amounts that fewer tasks reach


@dataclass(frozen=True, eq=False)
class _Scale:
    """Scores on one axis, as [task, trial, strategy, point]; NaN where a task has run out."""

    at: Floats
    scores: Floats
    test_share: float
    modelled_shares: Floats  # [strategy]

    @property
    def tasks(self) -> Floats:
        count: Floats = (~np.isnan(self.scores[:, 0, 0])).sum(axis=0)
        return count

    def estimates(self, values: Floats, strategy: int) -> list[Estimate]:
        means, margins = mean_and_margin(values, self.test_share, self.modelled_shares[strategy])
        return [
            Estimate(m, None, None) if np.isnan(d) else Estimate(m, m - d, m + d)
            for m, d in zip(means.tolist(), margins.tolist(), strict=True)
        ]

    def levels(self, strategy: int) -> list[tuple[float, float | None, float | None]]:
        return [
            (e.value, e.low and max(e.low, 0.0), e.high and min(e.high, 1.0))
            for e in self.estimates(self.scores[:, :, strategy], strategy)
        ]


def run_replay(
    experiment: Experiment,
    prices: PriceList,
    grid: Grid,
    workers: Workers,
    example_task: str | None,
) -> ReplayFindings:
    _check_task(experiment, example_task)
    tasks = replay_budgets(experiment, prices, grid, workers)
    names = [strategy.name for strategy in experiment.strategies]
    keys = [strategy.key for strategy in experiment.strategies]
    shares = np.mean([task.modelled_shares for task in tasks], axis=0)
    provenance = provenance_of(experiment, dict(zip(names, shares.tolist(), strict=True)))
    test_share = experiment.settings.test_share

    own_end = None if grid.budgets is None else -1  # steps end at the task's own full budget
    common = slice(1, own_end if len(tasks) == 1 or _no_steps(tasks) else -1)
    amount, items = _by_amount(tasks, common, test_share, shares)
    fraction = _Scale(FRACTIONS, np.array([_interpolate(t) for t in tasks]), test_share, shares)
    full_items = np.mean([task.items[:, -1] for task in tasks], axis=0)
    strategies = {
        name: StrategyReplay(
            **asdict(provenance[name]),
            score_at_full_budget=float(fraction.scores[:, :, s, -1].mean()),
            items_at_full_budget=float(full_items[s]),
            curve=_curve(amount, items, s),
            by_fraction=tuple(
                FractionPoint(at, *level)
                for at, level in zip(FRACTIONS.tolist(), fraction.levels(s), strict=True)
            ),
        )
        for s, name in enumerate(names)
    }
    by_task = []
    for data, task in zip(experiment.tasks, tasks, strict=True):
        own = _by_amount([task], slice(1, own_end), test_share, task.modelled_shares)
        curves = {name: _curve(*own, s) for s, name in enumerate(names)}
        by_task.append(
            TaskReplay(data.task.name, data.task.n_items, task.budgets[-1].item(), curves)
        )
    basis = basis_of(
        experiment, provenance, sum(t.unconverged for t in tasks), sum(t.failed for t in tasks)
    )
    return ReplayFindings(
        fits=sum(task.scores[:, :, 1:own_end].size for task in tasks),
        strategies=strategies,
        comparisons={
            name: _compare(tasks, amount, fraction, keys.index("single"), s)
            for s, name in enumerate(names)
            if "single" in keys and keys[s] != "single"
        },
        by_task=tuple(by_task),
        example_task=_typical_task(by_task) if example_task is None else example_task,
        setup=setup_of(experiment),
        prices=prices.shown(),
        source_prices=prices.by_name(experiment.settings.sources),
        basis=basis + _budget_notes(tasks, prices) + _pick_notes(experiment),
    )


def _check_task(experiment: Experiment, name: str | None) -> None:
    names = [data.task.name for data in sorted(experiment.tasks, key=lambda d: d.task.n_items)]
    if name is not None and name not in names:
        raise InputError(f'--example-task "{name}" is not a task. Try {", ".join(names[-8:])}.')


def _typical_task(tasks: Sequence[TaskReplay]) -> str:
    """Of the larger half, the task with the median final score."""
    larger = sorted(tasks, key=lambda task: task.items)[len(tasks) // 2 :]
    larger.sort(key=lambda task: max(curve[-1].score for curve in task.curves.values()))
    return larger[len(larger) // 2].task


def _no_steps(tasks: Sequence[TaskScores]) -> bool:
    return all(len(task.budgets) == 2 for task in tasks)


def _pick_notes(experiment: Experiment) -> Basis:
    pick, features = experiment.settings.pick, experiment.features.replace(RAW_TEXT, "tfidf")
    used = (
        f"Items are picked ({pick.name}) in rounds, by an SVM on {features} features, from the "
        "training items. They run out of choice as the budget grows, where a real pool would not."
    )
    leak = (
        "The pilot's random items guided its picks, which can flatter a test on them. "
        "`labelplan plan` allows for that, and a replay does not."
    )
    return Basis(
        measured=() if isinstance(pick, Random) else (used,),
        warnings=(leak,) if picked_items(experiment.pilot).any() else (),
    )


def _budget_notes(tasks: Sequence[TaskScores], prices: PriceList) -> Basis:
    beyond = sum(task.budgets[-2] > task.budgets[-1] * 1.02 for task in tasks)
    setup = "Budgets leave out the set-up cost, which is the same for every strategy."
    warning = (
        f"Some budgets are more than it costs to label every training item once (in {beyond:,} of "
        f"{len(tasks):,} tasks). Strategies that run out of items stop, and leave money unspent."
    )
    return Basis(
        assumed=(setup,) if prices.setup_cost else (), warnings=(warning,) if beyond else ()
    )


def _by_amount(
    tasks: Sequence[TaskScores], points: slice, test_share: float, shares: Floats
) -> tuple[_Scale, Floats]:
    """The scale of money spent on each task, and the items bought as [strategy, point]."""
    at = max((task.budgets[points] for task in tasks), key=lambda own: own.max(initial=-1))
    scores = np.full((len(tasks), *tasks[0].scores.shape[:2], len(at)), np.nan)
    items = np.full(scores[:, 0].shape, np.nan)
    for t, task in enumerate(tasks):
        n = len(task.budgets[points])
        scores[t, ..., :n], items[t, :, :n] = task.scores[..., points], task.items[:, points]
    return _Scale(at, scores, test_share, shares), np.nanmean(items, axis=0)


def _interpolate(task: TaskScores) -> Floats:
    """A task's scores at each fraction of its full budget, as [trial, strategy, fraction]."""
    inside = np.append(np.flatnonzero(task.budgets[:-1] < task.budgets[-1]), len(task.budgets) - 1)
    place = np.interp(FRACTIONS * task.budgets[-1], task.budgets[inside], np.arange(len(inside)))
    below = np.minimum(place.astype(int), len(inside) - 2)
    low, high = task.scores[..., inside[below]], task.scores[..., inside[below + 1]]
    scores: Floats = low * (below + 1 - place) + high * (place - below)  # exact at both ends
    return scores


def _curve(scale: _Scale, items: Floats, strategy: int) -> tuple[CurvePoint, ...]:
    columns = scale.at.tolist(), items[strategy].tolist(), scale.levels(strategy), scale.tasks
    return tuple(
        CurvePoint(budget, bought, *level, int(tasks))
        for budget, bought, level, tasks in zip(*columns, strict=True)
    )


def _compare(
    tasks: Sequence[TaskScores], amount: _Scale, fraction: _Scale, single: int, other: int
) -> Comparison:
    by_fraction = _gap_curve(fraction, single, other)
    full, end = by_fraction.points[-1], fraction.scores[:, :, other, -1]
    same_items = np.array([task.single_on_same_items[:, other] for task in tasks])
    reached = np.flatnonzero(fraction.scores[:, :, single].mean(axis=(0, 1)) >= end.mean() - 1e-12)
    return Comparison(
        gap_at_full_budget=Estimate(full.gap, full.low, full.high),
        error_reduction_at_full_budget=full.error_reduction,
        single_on_same_items=float(same_items.mean()),
        gap_on_same_items=fraction.estimates((same_items - end)[..., None], other)[0],
        budget_share_to_match=float(FRACTIONS[reached[0]]) if len(reached) else None,
        by_amount=_gap_curve(amount, single, other),
        by_fraction=by_fraction,
    )


def _gap_curve(scale: _Scale, single: int, other: int) -> GapCurve:
    gaps = scale.scores[:, :, single] - scale.scores[:, :, other]
    errors = (1 - np.nanmean(scale.scores[:, :, other], axis=(0, 1))).tolist()
    points = tuple(
        GapPoint(at, gap.value, gap.low, gap.high, gap.value / error if error > 1e-9 else None)
        for at, gap, error in zip(
            scale.at.tolist(), scale.estimates(gaps, other), errors, strict=True
        )
    )
    counted = scale.tasks >= min(MIN_TASKS, scale.tasks.max())
    # Each task's part in the mean over points, scaled so that the mean over tasks is that mean.
    parts = np.nansum(gaps * (counted / scale.tasks), axis=2, keepdims=True)
    reductions = [
        point.error_reduction
        for point, counts in zip(points, counted, strict=True)
        if counts and point.error_reduction is not None
    ]
    return GapCurve(
        mean_gap=scale.estimates(parts * len(gaps) / counted.sum(), other)[0],
        mean_error_reduction=float(np.mean(reductions)) if reductions else None,
        points=points,
    )
