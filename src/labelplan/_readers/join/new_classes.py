"""A class that first appears in a returned batch is most often a slip of the keyboard."""

from collections.abc import Sequence

import pandas as pd

from labelplan._core.class_names import nearest_name
from labelplan._readers.parsed_file import Ids, Notes, ParsedFile

_MOST_NAMED = 5


def warn_of_new_classes(answers: pd.DataFrame, parts: Sequence[ParsedFile], notes: Notes) -> None:
    """`answers` has each `label` in its class's one spelling, and the number of its `part`."""
    returned = [number for number, part in enumerate(parts) if part.ids is Ids.RETURNED]
    if len(returned) in (0, len(parts)):
        return
    is_returned = answers["part"].isin(returned)
    known = set(answers.loc[~is_returned, "label"].unique())
    new = answers[is_returned & ~answers["label"].isin(known)]
    by_class = list(new.groupby("label", sort=False)) if known else []
    for label, own in by_class[:_MOST_NAMED]:
        nearest = nearest_name(str(label), known)
        slip = f'a slip for "{nearest}"' if nearest else "a slip"
        notes.warnings.append(
            f'{parts[own["part"].iloc[0]].source} has a class that the pilot lacks: "{label}", on '
            f'{len(own):,} of the rows, first for the item "{own["item"].iloc[0]}". It is read as '
            f"a new class. If it is {slip}, correct it."
        )
    if len(by_class) > _MOST_NAMED:
        notes.warnings.append(f"Returned batches have {len(by_class):,} new classes in all.")
