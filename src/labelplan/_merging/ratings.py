"""The mean of each item's ratings, for those who train a regression."""

from dataclasses import replace

import numpy as np
import pandas as pd

from labelplan._agreement.votes import Votes, ratio
from labelplan._core.arrays import NO_LABEL
from labelplan._core.pilot import Pilot
from labelplan._kinds import Ordinal
from labelplan._merging.merge import Merged


def with_mean_ratings(merged: Merged, pilot: Pilot) -> Merged:
    """A `mean` column. Where an item has gold, or no rating by a person, its label stands in."""
    if not isinstance(pilot.kind, Ordinal):
        return merged
    votes, table = Votes.of(pilot), merged.table
    assert votes.places is not None
    means = ratio(votes.by_item(votes.places[votes.label_class]), votes.size)
    by_item = pd.Series(means, pilot.items["item"].iloc[votes.rows])[votes.gold == NO_LABEL]
    tasks = table["task"] if "task" in table else np.full(len(table), "")
    places = {
        (task.name, answer): place
        for task in votes.tasks
        for answer, place in zip(task.classes, pilot.kind.places(task.classes), strict=True)
    }
    own = pd.Series([places[key] for key in zip(tasks, table["label"], strict=True)], dtype=float)
    return replace(merged, table=table.assign(mean=table["item"].map(by_item).fillna(own)))
