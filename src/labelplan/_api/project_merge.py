"""Merging a project: a file that is ready to train on, and the test set apart from it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._api import labels
from labelplan._api.option import subset
from labelplan._api.project_options import options_for
from labelplan._api.results import Merge, as_rows
from labelplan._batch.candidates import item_table
from labelplan._core.files import csv_bytes
from labelplan._core.writing import write_files
from labelplan._project.held_out import copies_of_test_items
from labelplan._project.project import Project

TRAIN, TEST = "train.csv", "test.csv"


def merge(project: Project, flags: Mapping[str, Any]) -> Merge:
    options = options_for("merge", project, flags)
    out = Path(options.pop("out", project.folder / TRAIN))
    if "method" in options and "strategy" not in flags:
        options.pop("strategy", None)  # the setting says what to buy
    result = labels.merge(project.pilot, options)
    copies = result.table["item"].isin(copies_of_test_items(project))
    tables = {out.name: _with_content(project, result.table[~copies])}
    if len(project.test_set.items):
        test = labels.merge(project.test_set, {"method": "majority", **subset(options, ["seed"])})
        name = f"{out.stem}-{TEST}" if "out" in flags else TEST
        tables[name] = _with_content(project, test.table)
    files = {name: csv_bytes(table) for name, table in tables.items()}
    written = write_files(out.parent, files, command="merge")
    train = tables[out.name]
    return replace(
        result,
        **as_rows(train),
        items=len(train),
        sources={str(name): int(n) for name, n in train["source"].value_counts().items()},
        ties=int(train["tie"].sum()),
        warnings=result.warnings + _warnings(project, int(copies.sum())),
        files={str(path): len(table) for path, table in zip(written, tables.values(), strict=True)},
    )


def _with_content(project: Project, merged: pd.DataFrame) -> pd.DataFrame:
    """The text comes second, and any offsets or numeric features last."""
    content = item_table(project.everything).drop(columns="task")
    if (content["target_start"] < 0).all():
        content = content.drop(columns=["target_start", "target_end"])
    table = merged.merge(content, on="item", how="left")
    return table[["item", "text", *(name for name in table if name not in ("item", "text"))]]


def _warnings(project: Project, copies: int) -> tuple[str, ...]:
    warnings = []
    if copies:
        warnings.append(f"{copies:,} items nearly repeat a test item, and are not trained on.")
    if len(project.out):
        warnings.append(
            f"{len(project.out):,} labels are still out. Merge again once they are back."
        )
    return tuple(warnings)
