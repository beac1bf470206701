"""labelplan's own layout, format version 1."""

import pandas as pd

from labelplan._core.content import GROUP_PREFIX, OWN_PREFIX, columns_with, spread
from labelplan._core.pilot import Pilot
from labelplan._files.folders import LAYOUT_FILES
from labelplan._files.tables import csv_bytes


def two_file_layout(pilot: Pilot) -> dict[str, bytes]:
    """items.csv and labels.csv, without the optional columns that no item uses."""
    items = pilot.items
    table = items[["item", *_used(items, "task", "text")]]
    if (items["target_start"] >= 0).any():
        offsets = items[["target_start", "target_end"]]
        table = table.join(offsets.astype("Int64").where(offsets >= 0))
    table = table.assign(gold=items["gold"])
    if "picked" in items:
        table["picked"] = items["picked"].map({True: "true", False: "false"})
    if "draw" in items:
        table["picked"] = items["draw"].where(items["draw"] != "", table["picked"])
    if pilot.numbers is not None:
        table = table.join(pd.DataFrame(pilot.numbers).add_prefix("f"))
    table = spread(
        table.join(items[columns_with(OWN_PREFIX, items) + columns_with(GROUP_PREFIX, items)]),
        marked=True,
    )
    labels = pilot.labels
    if len(pilot.outstanding):
        labels = pd.concat([labels, pilot.outstanding.assign(label="")], ignore_index=True)
    labels = labels[["item", "annotator", "label", *_used(labels, "step", "confidence")]]
    return dict(zip(LAYOUT_FILES, (csv_bytes(table), csv_bytes(labels)), strict=True))


def _used(table: pd.DataFrame, *columns: str) -> list[str]:
    present = [name for name in columns if name in table]
    return [name for name in present if (table[name].notna() & (table[name] != "")).any()]
