"""A batch as Label Studio tasks, with a labelling config."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from labelplan._readers import round_trip_fields
from labelplan._writers.batch import Batch, HandOff, json_bytes

_CONFIG = "labelling-config.xml"


def hand_off(batch: Batch) -> HandOff:
    files = {
        f"{stem}.json": json_bytes(
            [
                {"data": {batch.text_key: job.text, round_trip_fields.NOTE: job.note} | job.fields}
                for job in jobs
            ]
        )
        for stem, jobs in batch.jobs.items()
    }
    settings = (
        f"Create a new project for each person, paste {_CONFIG} into Settings > Labeling "
        "Interface > Code, and import that person's file. Separate projects keep labels blind.",
        "Leave each project at one annotation for each task: the overlap is already in the files.",
        "When the work is done, export each project as JSON.",
    )
    return HandOff(files | {_CONFIG: _config(batch)}, settings)


def _config(batch: Batch) -> bytes:
    view = Element("View")
    shown = "text" if batch.question != "text" else "item"  # names in a config must differ
    SubElement(view, "Text", name=round_trip_fields.NOTE, value=f"${round_trip_fields.NOTE}")
    SubElement(view, "Text", name=shown, value=f"${batch.text_key}")
    choices = SubElement(
        view, "Choices", name=batch.question, toName=shown, choice="single", required="true"
    )
    for name in batch.classes:
        SubElement(choices, "Choice", value=name)
    indent(view)
    return f"{tostring(view, encoding='unicode')}\n".encode()
