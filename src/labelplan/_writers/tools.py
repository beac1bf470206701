"""The annotation tools that a batch can be handed to."""

import re
from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.pilot import Reading
from labelplan._writers import argilla, label_studio, prodigy
from labelplan._writers.batch import Batch, HandOff, deal

_WRITERS: Mapping[str, Callable[[Batch], HandOff]] = {
    "label-studio": label_studio.hand_off,
    "prodigy": prodigy.hand_off,
    "argilla": argilla.hand_off,
}
TOOLS = tuple(_WRITERS)

_READ_BACK = (
    "The exports can have any names, since each item carries its id, step and person in fields "
    "that start with labelplan_. To read them back, list them after the pilot, as in: "
    "labelplan plan PILOT EXPORT1 EXPORT2 --budget B."
)


def hand_off(tool: str, batch: pd.DataFrame, classes: Sequence[str], reading: Reading) -> HandOff:
    """A file for each person in the batch, with the pilot's own names if it came from the tool."""
    if tool not in _WRITERS:
        raise InputError(f'There is no tool "{tool}". --to takes: {", ".join(TOOLS)}.')
    own = reading.columns if reading.format.startswith(tool) else {}
    text_key = own.get("text", "")
    if tool == "prodigy" or not re.fullmatch(r"[\w-]+", text_key):
        text_key = "text"
    written = _WRITERS[tool](
        Batch(deal(batch, text_key), classes, text_key, own.get("label", "label"))
    )
    return HandOff(written.files, (*written.settings, _READ_BACK))
