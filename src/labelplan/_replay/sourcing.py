"""What named sources add to an experiment: their records, their answers and their strategies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelplan._annotators import AnnotatorModel
from labelplan._core.arrays import NO_LABEL, Bools, Floats
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._core.sources import ADJUDICATOR, Sources
from labelplan._core.task import Task
from labelplan._kinds.questions import joint_chances
from labelplan._state import State, real_state, records_of, said_by_people
from labelplan._strategies import Strategy

MIN_JUDGED = 20  # items on which gold or another person's label shows how a source errs
SUPPORTED_SHARE = 0.9  # of a source's items with the real labels for a vote, for it to run unasked
JUDGE_SLACK = 0.03  # a judge may seem this much less accurate than those it judges, and still run


@dataclass(frozen=True, eq=False)
class SourceData:
    """A task's real answers, with the source of each."""

    state: State
    records: AnnotatorModel

    def chances(self) -> Floats:
        """Of each item's true class, by gold or people's labels. No model judges itself."""
        if (questions := self.state.kind.questions(self.state.classes)) is None:
            return self.records.posterior(said_by_people(self.state), self.state.verdicts)
        parts = (SourceData(part, records_of(part)) for part in self.state.by_question())
        return joint_chances(questions, [part.chances() for part in parts])

    def judged(self, source: int) -> int:
        """The source's items that have gold, or a label from someone else."""
        state = self.state
        others = state.count() - (source not in state.models) + (state.verdicts != NO_LABEL)
        return int(np.count_nonzero((state.count(source) > 0) & (others > 0)))


def source_data(pilot: Pilot, task: Task, sources: Sources) -> SourceData:
    state = real_state(pilot, task, np.zeros(len(task.label_item)), sources)
    return SourceData(state, records_of(state))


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
        if judge != ADJUDICATOR and _accuracy(tasks, judge) < _accuracy(tasks, first) - JUDGE_SLACK:
            return False
    if (depth := strategy.most_per_item[first]) == 1:
        return True
    if sum(data.judged(first) for data in tasks) < MIN_JUDGED:
        return False
    labels = np.concatenate([data.state.count(first) for data in tasks])
    return depth <= 2 or bool(np.mean(labels[labels > 0] >= depth) >= SUPPORTED_SHARE)
