"""A batch as Label Studio tasks, with a labelling config."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from labelplan._readers import round_trip_fields
from labelplan._writers.jobs import HandOff, Workload, json_bytes

_CONFIG = "labelling-config.xml"


def hand_off(work: Workload) -> HandOff:
    files = {
        f"{stem}.json": json_bytes(
            [
                {"data": {work.text_key: job.text, round_trip_fields.NOTE: job.note} | job.fields}
                for job in jobs
            ]
        )
        for stem, jobs in work.jobs.items()
    }
    settings = (
        f"Create a new project for each person, paste {_CONFIG} into Settings > Labeling "
        "Interface > Code, and import that person's file. Separate projects keep labels blind.",
        "Leave each project at one annotation for each task: the overlap is already in the files.",
        "When the work is done, export each project as JSON.",
    )
    return HandOff(files | {_CONFIG: _config(work)}, settings)


def _config(work: Workload) -> bytes:
    view = Element("View")
    shown = "text" if work.question != "text" else "item"  # names in a config must differ
    SubElement(view, "Text", name=round_trip_fields.NOTE, value=f"${round_trip_fields.NOTE}")
    SubElement(view, "Text", name=shown, value=f"${work.text_key}")
    choice = "multiple" if work.is_multi_label else "single"
    choices = SubElement(
        view, "Choices", name=work.question, toName=shown, choice=choice, required="true"
    )
    for name, text in work.choices.items():
        # In a value, $ starts a variable. An alias is exported in its place, as it stands.
        value, alias = _in_xml(text).replace("$", "\N{FULLWIDTH DOLLAR SIGN}"), _in_xml(name)
        SubElement(
            choices, "Choice", {"value": value} | ({"alias": alias} if alias != value else {})
        )
    indent(view)
    return f"{tostring(view, encoding='unicode')}\n".encode()


def _in_xml(text: str) -> str:
    return text.translate(round_trip_fields.TO_PICTURES)
