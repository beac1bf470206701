"""Merging a project: a file that is ready to train on, and the test set apart from it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._api import labels
from labelplan._api.defaults import with_defaults
from labelplan._api.option import subset
from labelplan._api.project.options import options_for, pilot_for, with_sources_of
from labelplan._api.results import Merge, as_rows
from labelplan._api.setup import settings_of
from labelplan._batch.candidates import item_table
from labelplan._core.writing import write_files
from labelplan._forecast.request import LABELS
from labelplan._project.held_out import copies_of_test_items
from labelplan._project.measuring import measured_score
from labelplan._project.project import Project, part_of
from labelplan._project.rounds import UNPLANNED
from labelplan._strategies import Discard

TRAIN, TEST = "train", "test"
ENDINGS = ".jsonl", ".csv"  # exact, and safe to open in a spreadsheet


def merge(project: Project, flags: Mapping[str, Any]) -> Merge:
    options = _options(project, {key: flags[key] for key in flags.keys() - {"out"}})
    result = labels.merge(pilot_for(project, options), options)
    is_for_training = options.get("goal") != LABELS
    copies = result.table["item"].isin(copies_of_test_items(project) if is_for_training else ())
    train = _with_content(project, result.table[~copies])
    out = Path(flags.get("out", project.folder / TRAIN))
    parts, endings = {out.stem: train}, (out.suffix,) if "out" in flags else ENDINGS
    if len(project.test_set.items):
        how = {"method": "majority", "kind": project.test_set.kind, **subset(options, ["seed"])}
        test = labels.merge(project.test_set, how).table
        parts[f"{out.stem}-{TEST}" if "out" in flags else TEST] = _with_content(project, test)
    tables = {stem + ending: table for ending in endings for stem, table in parts.items()}
    kind = project.everything.kind
    files = {name: labels.labels_file(table, kind, name) for name, table in tables.items()}
    written = write_files(out.parent, files, command="merge")
    return replace(
        result,
        **as_rows(train),
        items=len(train),
        sources={str(name): int(n) for name, n in train["source"].value_counts().items()},
        ties=int(train["tie"].sum()),
        warnings=result.warnings + _warnings(project, int(copies.sum())),
        files={str(path): len(table) for path, table in zip(written, tables.values(), strict=True)},
    )


def score_of(project: Project, flags: Mapping[str, Any]) -> float | None:
    """What the merged labels score now. Only an audit can judge labels for a whole pool.

    With anchors, the forecast is for a model that only its user can train.
    """
    options = options_for("next", project, flags)
    if options.get("goal") == LABELS or options.get("anchor"):
        return None
    merging = _options(project, subset(flags, ["seed", "features", "source", "llm"]))
    del merging["pool"]
    return measured_score(
        pilot_for(project, merging),
        lambda part: labels.merge(part, with_sources_of(part, merging)).table,
        settings_of(with_defaults(options, project.pilot)[0]),
        key=repr(sorted(merging.items())),
    )


def _options(project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings' strategy says what to buy, and only `discard` changes what is made of it."""
    options = options_for("merge", project, flags)
    if "strategy" not in flags:
        options.pop("strategy", None)
        bought = [one.strategy for one in project.rounds if one.strategy not in UNPLANNED]
        if bought and bought[-1].startswith(Discard.name) and "method" not in options:
            options["strategy"] = bought[-1]
    if "pool" not in flags:  # with the repeats of a text, which the pool holds once
        wanted = set(project.everything.items["item"]) - project.test_ids
        others = part_of(project.everything, wanted if options.get("goal") == LABELS else ())
        options["pool"] = replace(others, labels=others.labels[:0])
    return options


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
