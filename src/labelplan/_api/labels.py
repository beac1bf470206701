"""The work of the commands that need only the labels: agreement, merge and convert."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._agreement import measure_agreement
from labelplan._agreement.sources import source_table
from labelplan._api.io import write_out
from labelplan._api.results import Agreement, Conversion, Merge, as_rows
from labelplan._core.errors import check_range
from labelplan._core.pilot import Pilot, with_warning
from labelplan._core.sources import Sources, sources_by_group
from labelplan._core.writing import write_files
from labelplan._jobs.merging import labels_file, merged, with_test_set
from labelplan._jobs.parsing import (
    pilot_and_pool,
    read_options,
    seed_of,
    sources_of,
    test_set_apart,
    without_excluded,
)
from labelplan._merging import Merged
from labelplan._options.option import subset
from labelplan._options.options import input_paths
from labelplan._readers import PilotInput, read
from labelplan._writers import two_file_layout


def agreement(pilot: PilotInput, options: dict[str, Any]) -> Agreement:
    options = without_excluded(options)
    check_range("alpha_width", options.get("alpha_width"), 0.001, 1)
    found, _ = pilot_and_pool(pilot, options)
    findings = measure_agreement(found, seed=seed_of(options), **subset(options, ["alpha_width"]))
    prices = {**options.get("source", {}), **options.get("llm", {})}
    table = source_table(found, _every_source(options, found), prices, findings)
    if unpriced := [own.source for own in table if own.is_model and own.price is None]:
        found = with_warning(
            found,
            f"The labels of {', '.join(unpriced)} are a model's, so they count in the table of "
            f"sources and not in people's agreement. To plan with them, add --llm {unpriced[0]}"
            "=PRICE to plan.",
        )
    result = Agreement(**vars(replace(findings, by_source=table)), reading=found.reading)
    write_out("agreement", result._files, options)
    return result


def _every_source(options: dict[str, Any], pilot: Pilot) -> Sources:
    """The sources named, and any others that the annotators' names show."""
    people, models = set(pilot.labels["annotator"]), set(pilot.model_labels["annotator"])
    named = sources_of(options, people, models)
    priced = {name for own in named.named for name in own.annotators}
    shown = sources_by_group(people - priced, models - priced)
    return replace(named, further=named.further + shown.further)


def merge(pilot: PilotInput, options: dict[str, Any]) -> Merge:
    whole, pool = pilot_and_pool(pilot, without_excluded(options))
    train, test_set = test_set_apart(whole)
    if pool is not None:
        pool = pool.take(set(pool.items["item"]) - set(test_set.items["item"]))
    found, labels = merged(train, pool, options)
    return merge_result(found, *with_test_set(labels, whole, test_set, options), options)


def merge_result(
    pilot: Pilot,
    found: Merged,
    test: pd.DataFrame | None,
    options: dict[str, Any],
    project: Path | None = None,
) -> Merge:
    """The files go to `out`, or else into the `project` in both of their forms."""
    table, tables = found.table, {}
    if "out" in options:
        out = Path(options["out"])
        tables = {out: table, out.with_stem(f"{out.stem}-test"): test}
    elif project:
        parts = {"train": table, "test": test}
        tables = {
            project / f"{name}.{end}": parts[name] for end in ("jsonl", "csv") for name in parts
        }
    rows = {path: len(own) for path, own in tables.items() if own is not None}
    for folder in {path.parent for path in rows}:
        files = {path.name: labels_file(tables[path], pilot.kind, path) for path in rows}  # type: ignore[arg-type]
        write_files(folder, files, command="merge", inputs=input_paths(options))
    return Merge(
        reading=pilot.reading,
        **as_rows(table),
        method=found.method,
        reason=found.reason,
        items=len(table),
        sources={str(name): int(n) for name, n in table["source"].value_counts().items()},
        ties=int(table["tie"].sum()),
        warnings=found.warnings,
        files={str(path): n for path, n in rows.items()} if project or test is not None else {},
    )


def convert(pilot: PilotInput, options: dict[str, Any]) -> Conversion:
    found = read(pilot, read_options(options))
    pilot_and_pool(found, options)  # refuses labels that are not of the kind
    write_out("convert", lambda: two_file_layout(found), options)
    has_gold = found.items["gold"] != ""
    return Conversion(
        reading=found.reading,
        items=len(found.items),
        labels=len(found.labels),
        annotators=found.labels["annotator"].nunique(),
        items_with_gold=int(has_gold.sum()),
        unlabelled_items=int((~has_gold & ~found.items["item"].isin(found.labels["item"])).sum()),
    )
