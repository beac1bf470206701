"""Which of a pilot's tasks, items, sources and strategies an experiment can use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelplan._agreement.gold import shows_an_adjudicator
from labelplan._annotators import VERDICT_TURN, AnnotatorModel, ErrorModel
from labelplan._core.arrays import NO_LABEL, Bools, Floats
from labelplan._core.content import group_column
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.sampling import checked_items, measuring_items
from labelplan._core.sources import ADJUDICATOR, Sources
from labelplan._core.task import Task, split_tasks
from labelplan._features import split_groups
from labelplan._kinds.protocol import joint_chances
from labelplan._replay.settings import MIN_ITEMS, Settings, task_rng
from labelplan._state import State, real_state, records_of, said_by_people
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

MIN_JUDGED = 20  # items on which gold or another person's label shows how a source errs
SUPPORTED_SHARE = 0.9  # of a source's items with the real labels for a vote, for it to run unasked
JUDGE_SLACK = 0.03  # a judge may seem this much less accurate than those it judges, and still run


@dataclass(frozen=True, eq=False)
class SourceData:
    """A task's real answers, with the source of each."""

    state: State

    @cached_property
    def records(self) -> AnnotatorModel:
        return records_of(self.state)

    def record(self, source: int) -> ErrorModel:
        """A source that has not worked on this task is taken to be like the worst that has."""
        records = self.records.by_source
        people = [own for other, own in records.items() if other not in self.state.models]
        return records.get(source) or min(people, key=lambda own: own.accuracy)

    def chances(self) -> Floats:
        """Of each item's true class, by gold or people's labels. No model judges itself."""
        if (questions := self.state.kind.questions(self.state.classes)) is None:
            return self.records.posterior(said_by_people(self.state), self.state.verdicts)
        return joint_chances(questions, [SourceData(own).chances() for own in self.state.by_part()])

    def judged(self, source: int) -> int:
        """The source's items that have gold, or a label from someone else."""
        state = self.state
        others = state.count() - (source not in state.models) + (state.verdicts != NO_LABEL)
        return int(np.count_nonzero((state.count(source) > 0) & (others > 0)))


def source_data(pilot: Pilot, task: Task, sources: Sources) -> SourceData:
    return SourceData(real_state(pilot, task, np.zeros(len(task.label_item)), sources))


def answered_by_models(pilot: Pilot, sources: Sources) -> tuple[Bools, tuple[str, ...]]:
    """Which of the pilot's items to replay. A model's errors are real or absent, never drawn."""
    labelled = pilot.items["item"].isin(pilot.labels["item"]).to_numpy()
    kept = np.ones(len(labelled), bool)
    for source in sources.models:
        member, labels = sources.members[source], pilot.model_labels
        own = labels.loc[labels["annotator"].isin(member.annotators), "item"]
        kept &= pilot.items["item"].isin(own).to_numpy() | ~labelled
        if (shared := np.count_nonzero(kept & labelled)) < MIN_JUDGED:
            raise InputError(
                f"{member.name} has labelled only {shared} of the items that people and any other "
                f"models have, and it takes {MIN_JUDGED} to judge it at all and about 200 to judge "
                "it well. Have it label the pilot's own items, and list that file too."
            )
    warning = (
        f"{np.count_nonzero(~kept):,} of the pilot's items lack a model's label, and were not "
        "replayed. Have the models label them, to judge every source on more."
    )
    return kept, () if kept.all() else (warning,)


def check_people(tasks: Sequence[SourceData], sources: Sources) -> tuple[str, ...]:
    """One source of people can stand on an assumption. A choice between several cannot."""
    if not sources.people:
        raise InputError("No people are for sale. Price some with --source NAME=PRICE.")
    for source in sources.people:
        if (judged := sum(data.judged(source) for data in tasks)) >= MIN_JUDGED:
            continue
        name = sources.members[source].name
        thin = f"Only {judged} of the items that {name} labelled have gold or a second label"
        if len(sources.people) > 1:
            raise InputError(
                f"{thin}, and it takes {MIN_JUDGED} to judge a source at all. Have {name} label "
                "about 100 items that others have labelled, or leave out its --source."
            )
        return (
            f"{thin}, so their accuracy is assumed, and a model is judged only by agreeing with "
            "them. Have about 100 items labelled twice.",
        )
    return ()


def _accuracy(tasks: Sequence[SourceData], source: int) -> float:
    having = [data for data in tasks if source in data.records.by_source]
    each = [data.records.by_source[source].accuracy for data in having]
    return float(np.average(each, weights=[data.judged(source) + 1 for data in having]))


def is_hopeful(strategy: Strategy, tasks: Sequence[SourceData], sources: Sources) -> bool:
    """Whether the pilot can judge a strategy on named sources, and its judge is good enough."""
    people = [source for source in strategy.most_per_item if source not in sources.models]
    if not people:
        return True
    first, *judges = people
    for judge in judges:
        if judge == ADJUDICATOR and not sources.has_adjudicator:
            return False
        is_rated = judge != ADJUDICATOR and not tasks[0].state.kind.is_open
        if is_rated and _accuracy(tasks, judge) < _accuracy(tasks, first) - JUDGE_SLACK:
            return False
    if (depth := strategy.most_per_item[first]) == 1:
        return True
    if sum(data.judged(first) for data in tasks) < MIN_JUDGED:
        return False
    labels = np.concatenate([data.state.count(first) for data in tasks])
    return depth <= 2 or bool(np.mean(labels[labels > 0] >= depth) >= SUPPORTED_SHARE)


ALWAYS_RUN = ("single", "adjudicate", "discard", "union")
MIN_REAL = 100  # items with a strategy's real answers, from which its lead on spans is scaled up
MIN_OVERLAP = 20  # items with a second label or gold, below which nothing is known of noise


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
    groups, kept, sizes = split_groups(pilot), [], []
    measures = measuring_items(pilot)
    distinct = "distinct labelled" if measures.all() else "distinct, randomly chosen labelled"
    if column := group_column(pilot.items):
        distinct = f'groups by "{column}" of labelled'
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
    if settings.adjudicator_accuracy is not None:
        return settings
    as_gold = replace(settings, adjudicator_accuracy=1.0)
    if settings.sources.splits_people or shows_an_adjudicator(pilot):
        return as_gold
    if pilot.kind.is_open:  # no third label can be drawn, so gold may be the only verdict there is
        tasks = split_tasks(pilot)
        if _has_verdicts(tasks, as_gold) and not _has_verdicts(tasks, settings):
            return as_gold
    return settings


def lacks_for(
    strategy: Strategy, tasks: Sequence[Task], by_source: Sequence[SourceData], settings: Settings
) -> str | None:
    """What the pilot would need to replay the strategy, where no answer can be simulated."""
    if not settings.kind.is_open:
        return None
    labels = np.concatenate([task.labels_per_item() for task in tasks])
    is_real, asked = labels > 0, strategy.most_per_item
    for source in asked.keys() - {ADJUDICATOR, *settings.sources.models}:
        own = np.concatenate([one.state.count(source) for one in by_source]) if source else labels
        is_real &= own >= asked[source]
    needed = math.ceil(SUPPORTED_SHARE * np.count_nonzero(labels))
    if settings.scales_up and strategy.keeps_every_item:
        needed = min(needed, MIN_REAL)
    if np.count_nonzero(is_real) < needed:
        return f"{needed:,} items with all of its labels"
    with_model = bool(asked.keys() & settings.sources.models)
    if adjudicates(strategy) and not _has_verdicts(tasks, settings, with_model):
        return f"a verdict, given as gold, on {SUPPORTED_SHARE:.0%} of the disputes"
    return None


def _has_verdicts(tasks: Sequence[Task], settings: Settings, on_all: bool = False) -> bool:
    each = []
    for task in tasks:
        is_judged = task.gold != NO_LABEL
        if settings.adjudicator_accuracy is None:
            is_judged = task.labels_per_item() > VERDICT_TURN
        each.append(is_judged[task.disputed() | on_all])
    judged = np.concatenate(each)
    return bool(judged.sum() >= SUPPORTED_SHARE * len(judged))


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
            for own in (*usual, *(() if settings.kind.is_open else corrections(sources)))
            if (
                _runs_unasked(own, tasks, settings)
                if is_pooled(own)
                else is_hopeful(own, by_source, sources)
            )
        ]
    blind = [own.name for own in chosen if is_pooled(own) and most_labels(own) > 1]
    lacks = {own.name: lacks_for(own, tasks, by_source, settings) for own in chosen}
    if blind and not settings.simulation and not noise_is_known(tasks):
        warning = (
            f"Left out {', '.join(blind)}: under {MIN_OVERLAP} items have a second label or gold, "
            "so nothing shows how often annotators err. Have some items labelled twice to assess "
            "them."
        )
        chosen, warnings = [own for own in chosen if own.name not in blind], warnings or (warning,)
    if needs := [f"{own.name} needs {lacks[own.name]}" for own in chosen if lacks[own.name]]:
        warning = "Spans are replayed only on real answers, so some strategies were left out: "
        warnings += (f"{warning}{'; '.join(needs)}.",)
    kept = [own for own in chosen if not lacks[own.name]]
    return kept or cast_strategies(Single.name, sources), warnings


def _runs_unasked(strategy: Strategy, tasks: Sequence[Task], settings: Settings) -> bool:
    return (
        strategy.key in ALWAYS_RUN
        or bool(strategy.dial and settings.finite_pool)
        or (not settings.simulation and _has_real_labels(tasks, strategy))
    )


def _has_real_labels(tasks: Sequence[Task], strategy: Strategy) -> bool:
    labels = np.concatenate([task.labels_per_item() for task in tasks])
    enough = np.mean(labels[labels > 0] >= most_labels(strategy)) >= SUPPORTED_SHARE
    if not enough or not adjudicates(strategy):
        return bool(enough)
    verdicts = np.concatenate([task.gold[task.disputed()] for task in tasks])
    return bool(len(verdicts) and np.mean(verdicts != NO_LABEL) >= SUPPORTED_SHARE)
