"""Keeping a model's labels apart from people's."""

from collections.abc import Collection
from dataclasses import replace

from labelplan._core.errors import InputError
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._core.pilot import Pilot


def without_models(pilot: Pilot, kept: Collection[str] = ()) -> Pilot:
    """The pilot less the labels of every model but those `kept`, with a warning that says so."""
    annotator = pilot.labels["annotator"]
    models = [name for name in annotator.unique() if name.startswith(MODEL_PREFIX)]
    unused = annotator.isin(set(models) - set(kept))
    if not unused.any():
        return pilot
    counts = annotator[unused].value_counts().sort_index()
    whose = ", ".join(f'{count:,} from "{name}"' for name, count in counts.items())
    if unused.all() and (pilot.items["gold"] == "").all():
        raise InputError(
            f"The only labels are a model's ({whose}), and nothing shows how good they are. "
            "Have people label some of the same items, and list both files."
        )
    warning = f"A model's labels were set aside ({whose}), as they are not a person's."
    reading = replace(pilot.reading, warnings=(*pilot.reading.warnings, warning))
    return replace(pilot, labels=pilot.labels[~unused].reset_index(drop=True), reading=reading)
