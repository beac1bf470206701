"""The annotation tools that a batch can be handed to."""

import re
from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.pilot import Reading
from labelplan._kinds import UNSTATED, Kind, MultiLabel
from labelplan._writers import argilla, label_studio, prodigy
from labelplan._writers.jobs import HandOff, Workload, jobs_by_person

_WRITERS: Mapping[str, Callable[[Workload], HandOff]] = {
    "label-studio": label_studio.hand_off,
    "prodigy": prodigy.hand_off,
    "argilla": argilla.hand_off,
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
    own = reading.columns if reading.format.startswith(tool) else {}
    text_key = own.get("text", "")
    if not re.fullmatch(_TEXT_KEYS[tool], text_key):
        text_key = "text"
    shown = {name: reading.class_texts.get(name, name) for name in classes}
    jobs, question = jobs_by_person(batch, text_key), own.get("label", "label")
    work = Workload(jobs, shown, text_key, question, isinstance(kind, MultiLabel))
    written = _WRITERS[tool](work)
    return HandOff(written.files, (*written.settings, _READ_BACK))
