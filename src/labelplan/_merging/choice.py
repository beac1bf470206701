"""Which way of merging suits a pilot."""

import numpy as np

from labelplan._core.errors import InputError
from labelplan._core.task import Task
from labelplan._merging.dawid_skene import fits_in_memory

METHODS = ("auto", "majority", "dawid-skene")
LABELS_PER_ITEM = 3  # two annotators who differ give no clue to which is the better
LABELS_PER_CLASS = 10  # from one annotator, to estimate each row of their confusion matrix


def choose_method(method: str, tasks: list[Task]) -> tuple[str, str]:
    """The method to use, and a sentence that says why."""
    if method not in METHODS:
        raise InputError(f'There is no method "{method}". Choose from: {", ".join(METHODS)}.')
    if method != "dawid-skene" and tasks and tasks[0].outcomes() is not None:
        kind = tasks[0].kind
        return "majority", f"The task is {kind.name}, so they were merged by {kind.merging}."
    if method == "majority":
        return method, "Majority vote was asked for."
    too_large = "there are too many classes to fit a confusion matrix for each annotator"
    fits = all(map(fits_in_memory, tasks))
    if method == "dawid-skene":
        if not fits:
            raise InputError(f"Dawid-Skene cannot run: {too_large}. Use --method majority.")
        return method, "Dawid-Skene was asked for."
    if obstacle := (too_little_evidence(tasks) if fits else too_large):
        return "majority", f"Majority vote was used because {obstacle}."
    return "dawid-skene", (
        "Dawid-Skene was used because most labels come from annotators with enough shared items "
        "to learn how each of them errs."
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
