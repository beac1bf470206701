"""A pilot whose labels are known to be of its kind."""

from dataclasses import replace

from labelplan._core.pilot import Pilot
from labelplan._kinds import Classes, Kind


def as_kind(pilot: Pilot, kind: Kind) -> Pilot:
    """People's labels and gold are encoded and checked, so a model's must be apart by now."""
    items, labels = pilot.items, pilot.labels
    if isinstance(kind, Classes):
        return replace(pilot, kind=kind)
    written = sorted({*labels["label"].unique(), *items["gold"].unique()} - {""})
    encoded = {"": ""} | {label: kind.encode(label) for label in written}
    items = items.assign(gold=items["gold"].map(encoded).astype(str))
    labels = labels.assign(label=labels["label"].map(encoded).astype(str))
    tasks = labels["item"].map(items.set_index("item")["task"])
    given = labels["label"].groupby(tasks).unique()
    for task, gold in items.groupby("task")["gold"].unique().items():
        if answers := sorted({*given.get(task, ()), *gold} - {""}):
            kind.check(answers)
    return replace(pilot, items=items, labels=labels, kind=kind)


def classes_in_use(pilot: Pilot) -> tuple[str, ...]:
    """What an annotator of the pilot chooses from."""
    answers = {*pilot.labels["label"].unique(), *pilot.items["gold"].unique()} - {""}
    return pilot.kind.classes_of(sorted(answers))
