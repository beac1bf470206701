"""A batch as Prodigy's JSONL input."""

import shlex
from typing import Any

from labelplan._writers.jobs import HandOff, Job, Workload, json_bytes

_CLASSES = "classes.txt"


def hand_off(work: Workload) -> HandOff:
    files: dict[str, bytes] = {}
    shown: dict[str, Any] = {}
    is_binary = set(work.classes) <= {"accept", "reject"} and not work.is_multi_label
    if is_binary:  # its question is its label
        command = f"textcat.manual DATASET FILE --label {shlex.quote(work.question)}"
    elif all(name == text and name.isprintable() for name, text in work.classes.items()):
        command = f"textcat.manual DATASET FILE --label {_CLASSES}"
        command += "" if work.is_multi_label else " --exclusive"
        files[_CLASSES] = "".join(f"{name}\n" for name in work.classes).encode()
    else:  # textcat.manual would show the ids, so each task brings its own options
        command = "mark DATASET FILE --view-id choice"
        shown["options"] = [{"id": name, "text": text} for name, text in work.classes.items()]
        if work.is_multi_label:
            shown["config"] = {"choice_style": "multiple"}
    for stem, jobs in work.jobs.items():
        lines = (json_bytes(_task(job) | shown, indent=None) for job in jobs)
        files[f"{stem}.jsonl"] = b"".join(lines)
    settings = [
        f"Serve each person's file with: prodigy {command}",
        "Use a new DATASET for each person and round, since Prodigy skips texts that a dataset "
        "already holds. Leave feed_overlap and annotations_per_task unset: the overlap is already "
        "in the files.",
        "When the work is done, export each with: prodigy db-out DATASET > DATASET.jsonl",
    ]
    if work.is_multi_label:
        settings.append("Where no class applies, accept the task with nothing ticked.")
    if any(len({job.text for job in jobs}) < len(jobs) for jobs in work.jobs.values()):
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
