"""A batch as Prodigy's JSONL input."""

import shlex
from typing import Any

from labelplan._writers.batch import Batch, HandOff, Job, json_bytes

_CLASSES = "classes.txt"


def hand_off(batch: Batch) -> HandOff:
    files = {
        f"{stem}.jsonl": b"".join(json_bytes(_task(job), indent=None) for job in jobs)
        for stem, jobs in batch.jobs.items()
    }
    if set(batch.classes) <= {"accept", "reject"}:  # a binary task, whose question is its label
        arguments = f"--label {shlex.quote(batch.question)}"
    else:
        arguments = f"--label {_CLASSES} --exclusive"
        files[_CLASSES] = "".join(f"{name}\n" for name in batch.classes).encode()
    settings = [
        f"Serve each person's file with: prodigy textcat.manual DATASET FILE {arguments}",
        "Use a new DATASET for each person and round, since Prodigy skips texts that a dataset "
        "already holds. Leave feed_overlap and annotations_per_task unset: the overlap is already "
        "in the files.",
        "When the work is done, export each with: prodigy db-out DATASET > DATASET.jsonl",
    ]
    if any(len({job.text for job in jobs}) < len(jobs) for jobs in batch.jobs.values()):
        settings.append(
            "Some items in one file have the same text, and Prodigy may show only the first. "
            "Label the others in batch.csv."
        )
    return HandOff(files, tuple(settings))


def _task(job: Job) -> dict[str, Any]:
    """Prodigy shows `meta` to the annotator, and returns every other key untouched."""
    return {
        "text": job.text,
        "meta": {"note": job.note} if job.note else {},
    } | job.fields
