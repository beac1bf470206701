"""Changes of mind: classes that are read as others, and annotators who are left out."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX, class_key, nearest_name, quoted_names
from labelplan._core.pilot import Pilot, classes_in_use, is_model
from labelplan._core.sources import covers

EXCLUDED = "by an excluded annotator"  # the reason under which such labels are counted


def new_names(rename: Mapping[str, str], classes: Iterable[str] = ()) -> dict[str, str]:
    """By the key of each old name, its last new one, as `classes` spell it. Names may swap."""
    spelling = {class_key(name): name for name in classes}
    steps = {class_key(str(old)): str(new).strip() for old, new in rename.items()}
    if "" in steps.values():
        raise InputError("--rename gives a class an empty name. Write it as in --rename OLD=NEW.")
    names = {}
    for old, new in steps.items():
        path = [new]
        while class_key(path[-1]) in steps and len(path) <= len(steps):
            path.append(steps[class_key(path[-1])])
        name = new if len(path) > len(steps) else path[-1]
        names[old] = name if class_key(name) in steps else spelling.get(class_key(name), name)
    return names


def renamed_classes(classes: Sequence[str], rename: Mapping[str, str]) -> tuple[str, ...]:
    names = new_names(rename, classes)
    return tuple(dict.fromkeys(names.get(class_key(name), name) for name in classes))


def is_excluded(annotator: str, exclude: Iterable[str]) -> bool:
    """Each of `exclude` is an annotator, a glob or a group, as a source's name is."""
    names = annotator, annotator.removeprefix(MODEL_PREFIX)
    return any(covers(str(one), name) for one in exclude for name in names)


def by_excluded(rows: pd.DataFrame, exclude: Collection[str]) -> "pd.Series[bool]":
    names = rows["annotator"].unique() if exclude else ()
    return rows["annotator"].isin([name for name in names if is_excluded(name, exclude)])


def check_classes(flag: str, given: Iterable[str], classes: Collection[str]) -> None:
    """A misspelt name would silently change nothing."""
    keys = set(map(class_key, classes))
    for name in map(str, given):
        if class_key(name) not in keys:
            raise _unknown(flag, name, "class", classes)


def check_excluded(exclude: Iterable[str], annotators: Collection[str]) -> None:
    for name in exclude:
        if not any(is_excluded(annotator, [name]) for annotator in annotators):
            raise _unknown("--exclude", str(name), "annotator", annotators)


def _unknown(flag: str, name: str, what: str, known: Collection[str]) -> InputError:
    nearest = nearest_name(name, known)
    advice = (
        f'Did you mean "{nearest}"?' if nearest else f"Choose from {quoted_names(sorted(known))}."
    )
    return InputError(f'{flag} names "{name}", and there is no such {what}. {advice}')


def amended(pilot: Pilot, rename: Mapping[str, str], exclude: Collection[str]) -> Pilot:
    """The pilot with its classes renamed, less the labels of those who are excluded."""
    if not rename and not exclude:
        return pilot
    items, labels = pilot.items, pilot.labels
    names = new_names(rename, classes_in_use(pilot))
    meant = {
        answer: answer and pilot.kind.renamed(answer, lambda name: names.get(class_key(name), name))
        for answer in {*labels["label"].unique(), *items["gold"].unique()}
    }
    out = by_excluded(labels, exclude)
    reading = replace(
        pilot.reading,
        kept=int((~out & ~is_model(labels)).sum()),
        dropped={**pilot.reading.dropped, **({EXCLUDED: int(out.sum())} if out.any() else {})},
    )
    return replace(
        pilot,
        items=items.assign(gold=items["gold"].map(meant).astype(str)),
        labels=labels.assign(label=labels["label"].map(meant))[~out].reset_index(drop=True),
        reading=reading,
    )
