"""The pilot: what every reader yields and every later step takes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from labelplan._core.arrays import Floats
from labelplan._kinds import UNSTATED, Kind


@dataclass(frozen=True)
class Reading:
    """What was read, so that the user can check it."""

    sources: tuple[str, ...]  # file names without their folders, or "DataFrame"
    format: str
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> column or question chosen
    kept: int = 0  # people's labels
    dropped: Mapping[str, int] = field(default_factory=dict)  # reason -> rows
    warnings: tuple[str, ...] = ()
    median_seconds: float | None = None  # for one label, where the export has timings
    median_reward: float | None = None  # for one label, where the export has rewards
    # class -> what annotators were shown, where that differs
    class_texts: Mapping[str, str] = field(default_factory=dict)


def _no_labels() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "annotator", "label"], dtype=str)


def _nothing_outstanding() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "annotator", "step"], dtype=str)


@dataclass(frozen=True, eq=False)
class Pilot:
    """Items and their labels, in file order.

    `items` has a row for each item, labelled or not, on a RangeIndex. Its text columns are `item`
    (unique), `task`, `text` and `gold`, each "" where there is none; `target_start` and
    `target_end` are character offsets, -1 where there is none.

    `labels` has the text columns `item`, `annotator` and `label`: at most one row for an item and
    an annotator, and no empty cell.

    Three columns are there only if the input gives them. `items["picked"]` is True for an item
    that a batch did not draw at random, and is there only if there is one. `labels["step"]` says
    why a batch asked for a label (`new`, `recheck`), and is "" for the others.
    `labels["confidence"]` is the annotator's own, a float that is NaN where there is none.

    A model's labels are those of annotators named `llm:NAME`. Readers leave them in `labels`, and
    `models_apart` moves them to `model_labels`, which may also cover a pool's items.

    `outstanding` has the text columns `item`, `annotator` and `step`: a row for each answer that a
    batch asked for and that no source gives yet. Its items are in `items`.

    `numbers` has a row for each row of `items`, NaN in empty cells.
    """

    items: pd.DataFrame
    labels: pd.DataFrame
    reading: Reading
    numbers: Floats | None = None
    outstanding: pd.DataFrame = field(default_factory=_nothing_outstanding)
    model_labels: pd.DataFrame = field(default_factory=_no_labels)
    kind: Kind = UNSTATED

    @property
    def answered(self) -> set[str]:
        """The items that a person or a model has labelled."""
        return {*self.labels["item"], *self.model_labels["item"]}

    def take(self, ids: "Collection[str] | pd.Series[str]") -> Self:
        """These items alone, with their `labels`. A model's may be for a pool, and all stay."""
        kept = self.items["item"].isin(ids).to_numpy()
        return replace(
            self,
            items=self.items[kept].reset_index(drop=True),
            labels=self.labels[self.labels["item"].isin(ids)].reset_index(drop=True),
            numbers=None if self.numbers is None else self.numbers[kept],
        )


def with_warning(pilot: Pilot, warning: str) -> Pilot:
    reading = replace(pilot.reading, warnings=(*pilot.reading.warnings, warning))
    return replace(pilot, reading=reading)
