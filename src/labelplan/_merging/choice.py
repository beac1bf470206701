"""Which way of merging suits a pilot."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from labelplan._annotators import fits_in_memory
from labelplan._core.arrays import NO_LABEL, Floats
from labelplan._core.errors import InputError
from labelplan._core.sources import MOST_SOURCES
from labelplan._core.task import Task
from labelplan._state import State, records_of
from labelplan._strategies import Strategy

METHODS = AUTO, MAJORITY, DAWID_SKENE = "auto", "majority", "dawid-skene"
WEIGHED = "weighed"  # the same model, where it is the sources' records that call for it
BY_RECORDS = DAWID_SKENE, WEIGHED
LABELS_PER_ITEM = 3  # two annotators who differ give no clue to which is the better
LABELS_PER_CLASS = 10  # from one annotator, to estimate each row of their confusion matrix
OWN_RECORD = 50  # labels, from which an annotator can be judged apart from the rest
MOST_TASKS = 20  # the largest, which are enough to compare sources
CLEAR = 3  # standard errors between two accuracies
_BY_RECORD = "Each source was weighed by its record, against gold or else other people's labels."


def choose_method(
    method: str, strategy: Strategy | None, tasks: list[Task], states: Sequence[State]
) -> tuple[str, str]:
    """The method to use, and a sentence that says why."""
    if strategy:
        return strategy.name, f"They were resolved as the strategy {strategy.name} does."
    too_large = "there are too many classes to fit a confusion matrix for each annotator"
    fits = all(
        fits_in_memory(task.n_items, len(np.unique(task.label_annotator)), task.n_classes)
        for task in tasks
    )
    if method == DAWID_SKENE:
        if not fits:
            raise InputError(f"Dawid-Skene cannot run: {too_large}. Use --method majority.")
        return method, "Dawid-Skene was asked for."
    if method == AUTO and any(state.models for state in states):
        return WEIGHED, _BY_RECORD
    has_own_way = bool(tasks) and tasks[0].outcomes() is not None
    obstacle = too_little_evidence(tasks) if fits else too_large
    if method == AUTO and not obstacle and not has_own_way:
        return DAWID_SKENE, (
            "Dawid-Skene was used because most labels come from annotators with enough shared "
            "items to learn how each of them errs."
        )
    if method == AUTO and fits and _records_differ(states, by_annotator=bool(obstacle)):
        return WEIGHED, _BY_RECORD
    if has_own_way:
        kind = tasks[0].kind
        return MAJORITY, f"The task is {kind.name}, so they were merged by {kind.merging}."
    if method == MAJORITY:
        return method, "Majority vote was asked for."
    return MAJORITY, f"Majority vote was used because {obstacle}."


def _records_differ(states: Sequence[State], by_annotator: bool) -> bool:
    """Whether the pilot clearly shows one source, or one busy annotator, to be the better."""
    tallies: defaultdict[tuple[str, int], Floats] = defaultdict(lambda: np.zeros(2))
    for state in sorted(states, key=lambda state: -state.n_items)[:MOST_TASKS]:
        has_judge = (state.count() > 1) | (state.verdicts != NO_LABEL)
        model = records_of(state, by_annotator=by_annotator)
        for source, record in model.by_source.items():
            items = np.count_nonzero(has_judge & (state.count(source) > 0))
            tallies["source", source] += items * record.accuracy, items
        for own in model.habits.values():
            for who, accuracy, n in zip(own.annotators, own.accuracy, own.judged, strict=True):
                tallies["annotator", who] += n * accuracy, n
    least = {"source": 1, "annotator": OWN_RECORD}
    known = [own for (level, _), own in tallies.items() if own[1] >= least[level]]
    right, n = np.reshape(sorted(known, key=lambda own: -own[1])[:MOST_SOURCES], (-1, 2)).T
    accuracy = right / n
    variance = accuracy * (1 - accuracy) / n
    return bool(
        (accuracy[:, None] - accuracy > CLEAR * np.sqrt(variance[:, None] + variance)).any()
    )


def too_little_evidence(tasks: list[Task]) -> str | None:
    """Why the annotators' confusion matrices cannot be learnt, if they cannot."""
    labels = compared = learnable = 0
    for task in tasks:
        in_vote = task.labels_per_item()[task.label_item] >= LABELS_PER_ITEM
        record = np.bincount(task.label_annotator[in_vote])
        labels += len(in_vote)
        compared += int(record.sum())
        learnable += int(
            record[record >= LABELS_PER_CLASS * (2 if task.by_question() else task.n_classes)].sum()
        )
    if 2 * compared <= labels:
        return (
            f"most labels are on items with fewer than {LABELS_PER_ITEM}, too few to tell which "
            "annotator is right"
        )
    if 2 * learnable <= labels:
        return (
            f"most labels come from annotators with fewer than {LABELS_PER_CLASS} shared items a "
            "class, too few to learn how each errs"
        )
    return None
