"""Which of a pilot's tasks, items, strategies and adjudicator an experiment can use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelplan._agreement.gold import shows_an_adjudicator
from labelplan._annotators import disputed
from labelplan._core.arrays import NO_LABEL
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import checked_items, measuring_items
from labelplan._core.task import Task, split_tasks
from labelplan._features import text_groups
from labelplan._replay.settings import MIN_ITEMS, Settings
from labelplan._replay.sourcing import SourceData, answered_by_models, check_people, is_hopeful
from labelplan._replay.streams import task_rng
from labelplan._strategies import (
    Single,
    Strategy,
    adjudicates,
    cast_strategies,
    corrections,
    is_pooled,
    most_labels,
    on_each_source,
    strategies_for,
)

STUDY_STRATEGIES = ("single", "adjudicate", "discard")
MIN_OVERLAP = 20  # items with a second label or gold, below which nothing is known of noise
SUPPORTED_SHARE = 0.9  # of items with the real labels for a strategy, for it to run unasked


def select_items(pilot: Pilot, settings: Settings) -> tuple[Pilot, tuple[str, ...]]:
    """The pilot cut to the items that will be replayed, and a warning for each loss."""
    warnings = []
    if settings.simulation:
        has_gold = (pilot.items["gold"] != "").to_numpy()
        if not has_gold.any():
            raise InputError(
                "--simulate makes labels from gold, and the pilot has none. "
                "Name the column of right answers with --gold."
            )
        if lost := pilot.items.loc[~has_gold, "item"].isin(pilot.labels["item"]).sum():
            warnings.append(f"{lost:,} items have no gold to simulate from, and were left out.")
        pilot = pilot.take(pilot.items["item"][has_gold])
    elif pilot.labels.empty:
        raise InputError(
            "The pilot has no annotators' labels. If it has gold alone, "
            "add --simulate 0.9 to simulate annotators who are right 90% of the time."
        )
    if (checked := checked_items(pilot)).any():  # without the model's labels they would mislead
        pilot = pilot.take(pilot.items["item"][~checked])
        if not settings.sources.models:
            warnings.append(
                f"{checked.sum():,} items were labelled only to check a model, and were left out. "
                "Give --llm to plan with them."
            )
    if settings.sources.models:
        answered, unanswered = answered_by_models(pilot, settings.sources)
        pilot, warnings = pilot.take(pilot.items["item"][answered]), [*warnings, *unanswered]
    tasks = sorted(split_tasks(pilot), key=lambda task: -task.n_items)[: settings.top_tasks]
    groups, kept, sizes = text_groups(pilot), [], []
    measures = measuring_items(pilot)
    distinct = "distinct labelled" if measures.all() else "distinct, randomly chosen labelled"
    for task in tasks:
        own = task_rng(settings.seed, task).permutation(task.n_items)[: settings.max_items]
        labelled = own if settings.simulation else own[task.labels_per_item()[own] > 0]
        labelled = labelled[measures[task.rows[labelled]]]
        sizes.append(len(np.unique(groups[task.rows[labelled]])))
        if sizes[-1] >= MIN_ITEMS:
            kept.append(task.rows[own])
    if not kept:
        where = "The pilot" if len(tasks) == 1 else f"The largest of the {len(tasks):,} tasks"
        raise InputError(
            f"{where} has only {max(sizes)} {distinct} items, too few to train and test a "
            f"model. It needs {MIN_ITEMS} to run and about 200 to be of use, so label more first."
        )
    if small := [size for size in sizes if size < MIN_ITEMS]:
        warnings.append(
            f"{len(small):,} tasks with under {MIN_ITEMS} {distinct} items "
            f"({sum(small):,} in all) were left out."
        )
    return pilot.take(pilot.items["item"].iloc[np.concatenate(kept)]), tuple(warnings)


def with_adjudicator(pilot: Pilot, settings: Settings) -> Settings:
    """An adjudicator of unstated skill is as good as gold only if the team is known to have one.

    Beside named people, one is on sale only where the user has priced gold as a source of its own.
    """
    is_unstated = settings.adjudicator_accuracy is None
    if is_unstated and (settings.sources.splits_people or shows_an_adjudicator(pilot)):
        return replace(settings, adjudicator_accuracy=1.0)
    return settings


def noise_is_known(tasks: Sequence[Task]) -> bool:
    checked = (task.labels_per_item() + (task.gold != NO_LABEL) > 1 for task in tasks)
    return sum(map(np.count_nonzero, checked)) >= min(MIN_OVERLAP, sum(t.n_items for t in tasks))


def select_strategies(
    tasks: Sequence[Task], by_source: Sequence[SourceData], settings: Settings
) -> tuple[list[Strategy], tuple[str, ...]]:
    """The strategies named, or else all that the pilot can judge, and what cannot be assessed."""
    sources = settings.sources
    warnings = check_people(by_source, sources) if by_source else ()
    if settings.strategies is not None:
        named = [own for name in settings.strategies for own in cast_strategies(name, sources)]
        chosen = list({strategy.key: strategy for strategy in named}.values())
    else:
        usual = [own for s in strategies_for(settings.kind) for own in on_each_source(s, sources)]
        chosen = [
            own
            for own in (*usual, *corrections(sources))
            if (
                _runs_unasked(own, tasks, settings)
                if is_pooled(own)
                else is_hopeful(own, by_source, sources)
            )
        ]
    blind = [own.name for own in chosen if is_pooled(own) and most_labels(own) > 1]
    if settings.simulation or noise_is_known(tasks) or not blind:
        return chosen, warnings
    warning = (
        f"Left out {', '.join(blind)}: under {MIN_OVERLAP} items have a second label or gold, so "
        "nothing shows how often annotators err. Have some items labelled twice to assess them."
    )
    kept = [own for own in chosen if own.name not in blind]
    return kept or cast_strategies(Single.name, sources), warnings or (warning,)


def _runs_unasked(strategy: Strategy, tasks: Sequence[Task], settings: Settings) -> bool:
    return (
        strategy.key in STUDY_STRATEGIES
        or bool(strategy.dial and settings.finite_pool)
        or (not settings.simulation and _has_real_labels(tasks, strategy))
    )


def _has_real_labels(tasks: Sequence[Task], strategy: Strategy) -> bool:
    labels = np.concatenate([task.labels_per_item() for task in tasks])
    enough = np.mean(labels[labels > 0] >= most_labels(strategy)) >= SUPPORTED_SHARE
    if not enough or not adjudicates(strategy):
        return bool(enough)
    verdicts = np.concatenate([task.gold[disputed(task.counts())] for task in tasks])
    return bool(len(verdicts) and np.mean(verdicts != NO_LABEL) >= SUPPORTED_SHARE)
