"""Agreement on each class of a multi-label task, as a question of yes or no."""

from dataclasses import replace

from labelplan._agreement import breakdowns
from labelplan._agreement.findings import AgreementFindings, ClassAgreement
from labelplan._agreement.votes import Votes
from labelplan._core.task import Task


def with_class_figures(found: AgreementFindings, votes: Votes) -> AgreementFindings:
    """Rows and counts are of classes, and no longer of the distinct answers."""
    by_task = {task.name: _classes(task) for task in votes.tasks}
    rows = [row for own in by_task.values() for row in own]
    tasks = [replace(own, classes=len(by_task[own.task])) for own in found.by_task]
    return replace(
        found,
        classes=len(rows),
        by_class=tuple(sorted(rows, key=lambda row: -row.labels * (1 - (row.peer_agreement or 0)))),
        by_task=tuple(tasks),
        task_means=breakdowns.task_means(tasks),
    )


def _classes(task: Task) -> list[ClassAgreement]:
    rows = []
    for name, part in zip(task.kind.classes_of(task.classes), task.by_question(), strict=False):
        both = breakdowns.by_class(Votes.of_tasks([part]))
        rows += [replace(row, label=name) for row in both if row.label == part.classes[1]]
    return rows
