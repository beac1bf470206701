"""A batch as the import files of each annotation tool."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from labelplan._core.content import TEXT, pack, readable, texts_by_name
from labelplan._core.errors import InputError
from labelplan._core.pilot import Reading
from labelplan._kinds import UNSTATED, Kind
from labelplan._readers import round_trip_fields
from labelplan._writers.forms import as_value, form_of
from labelplan._writers.jobs import HandOff, Job, Workload, jobs_by_person, json_bytes


def _for_argilla(work: Workload) -> HandOff:
    files = {
        f"{stem}.json": json_bytes(
            [
                {
                    "id": job.item,
                    "fields": {**job.texts, round_trip_fields.NOTE: job.note},
                    "metadata": job.fields,
                }
                for job in jobs
            ]
        )
        for stem, jobs in work.jobs.items()
    }
    plain = all(name == text for name, text in work.choices.items())
    labels = list(work.choices) if plain else dict(work.choices)
    question = "MultiLabelQuestion" if work.is_multi_label else "LabelQuestion"
    shown = [repr(key) for key in work.text_keys.values()]
    if len(shown) > 1:
        shown = [f"{key!r}, title={name!r}, required=False" for name, key in work.text_keys.items()]
        shown[0] = shown[0].removesuffix(", required=False")  # Argilla wants one that is
    settings = (
        "Create a new dataset for each person, since a known id would update the old record. "
        f"Its settings are: rg.Settings(fields=[rg.TextField({'), rg.TextField('.join(shown)}), "
        f"rg.TextField({round_trip_fields.NOTE!r}, title='Note', required=False)], "
        f"questions=[rg.{question}({work.question!r}, labels={labels!r})], "
        "allow_extra_metadata=True, distribution=rg.TaskDistribution(min_submitted=1))",
        "Load that person's file with dataset.records.from_json(FILE). One response for each "
        "record is enough: the overlap is already in the files.",
        "When the work is done, save dataset.records.to_list(flatten=True) with json.dump. "
        "The nested export cannot tell drafts from submitted responses.",
    )
    return HandOff(files, settings)


_CONFIG = "labelling-config.xml"


def _for_label_studio(work: Workload) -> HandOff:
    files = {
        f"{stem}.json": json_bytes([*map(label_studio_task, jobs)])
        for stem, jobs in work.jobs.items()
    }
    settings = (
        f"Create a new project for each person, paste {_CONFIG} into Settings > Labeling "
        "Interface > Code, and import that person's file. Separate projects keep labels blind.",
        "Leave each project at one annotation for each task: the overlap is already in the files.",
        "When the work is done, export each project as JSON.",
    )
    return HandOff(files | {_CONFIG: label_studio_config(work).encode()}, settings)


def label_studio_task(job: Job) -> dict[str, Any]:
    return {"data": {**job.texts, round_trip_fields.NOTE: job.note} | job.fields}


def label_studio_config(work: Workload) -> str:
    view = Element("View")
    shown = "text" if work.question != "text" else "item"  # names in a config must differ
    SubElement(view, "Text", name=round_trip_fields.NOTE, value=f"${round_trip_fields.NOTE}")
    for number, (name, key) in enumerate(work.text_keys.items()):
        if len(work.text_keys) > 1:
            SubElement(view, "Header", value=as_value(name), size="5")
        SubElement(view, "Text", name=f"{shown}{number or ''}", value=f"${key}")
    view.append(form_of(work.kind).control(work.question, shown, work.choices))
    indent(view)
    return f"{tostring(view, encoding='unicode')}\n"


_CLASSES = "classes.txt"


def _for_prodigy(work: Workload) -> HandOff:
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
        lines = (json_bytes(_task(job, work) | shown, indent=None) for job in jobs)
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
    if any(
        len({tuple(job.texts.values()) for job in jobs}) < len(jobs) for jobs in work.jobs.values()
    ):
        settings.append(
            "Some items in one file have the same text, and Prodigy may show only the first. "
            "Label the others in batch.csv."
        )
    return HandOff(files, tuple(settings))


def _task(job: Job, work: Workload) -> dict[str, Any]:
    """Prodigy shows `text` and `meta` to the annotator, and returns every other key untouched."""
    whole = readable(pack({name: job.texts[key] for name, key in work.text_keys.items()}))
    return {"text": whole, "meta": {"note": job.note} if job.note else {}} | job.texts | job.fields


_WRITERS: Mapping[str, Callable[[Workload], HandOff]] = {
    "label-studio": _for_label_studio,
    "prodigy": _for_prodigy,
    "argilla": _for_argilla,
}
TOOLS = tuple(_WRITERS)
# The names that the text's field may have. Label Studio's $variable ends at any other character.
_TEXT_KEYS = {"label-studio": r"[A-Za-z0-9_]+", "prodigy": "text", "argilla": r"[\w-]+"}

_READ_BACK = (
    "The exports can have any names, since each item carries its id, step and person in fields "
    "that start with labelplan_. To read them back, list them after the pilot, as in: "
    "labelplan plan PILOT EXPORT1 EXPORT2 --budget B."
)


def hand_off(
    tool: str, batch: pd.DataFrame, classes: Sequence[str], reading: Reading, kind: Kind = UNSTATED
) -> HandOff:
    """A file for each person in the batch, with the pilot's own names if it came from the tool."""
    if tool not in _WRITERS:
        raise InputError(f'There is no tool "{tool}". --to takes: {", ".join(TOOLS)}.')
    written = _WRITERS[tool](workload(tool, batch, classes, reading, kind))
    return HandOff(written.files, (*written.settings, _READ_BACK))


def workload(
    tool: str, batch: pd.DataFrame, classes: Sequence[str], reading: Reading, kind: Kind
) -> Workload:
    own = reading.columns if reading.format.startswith(tool) else {}
    question, names = own.get("label", "label"), list(texts_by_name(batch["text"].fillna("")))
    text_keys = _text_keys(tool, names, own.get("text", ""), question)
    shown = {name: reading.class_texts.get(name, name) for name in classes}
    return Workload(jobs_by_person(batch, text_keys), shown, text_keys, question, kind)


def _text_keys(tool: str, names: Sequence[str], pilots_key: str, question: str) -> dict[str, str]:
    """Each text's field. That is its own name, where the tool allows it."""
    if len(names) == 1:
        return {TEXT: pilots_key if re.fullmatch(_TEXT_KEYS[tool], pilots_key) else TEXT}
    return {
        name: name
        if tool != "prodigy" and re.fullmatch(_TEXT_KEYS[tool], name) and name != question
        else f"{round_trip_fields.PREFIX}text_{number}"
        for number, name in enumerate(names, 1)
    }
