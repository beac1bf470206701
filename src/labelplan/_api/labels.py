"""The work of the commands that need only the labels: agreement, merge and convert."""

from typing import Any

from labelplan._agreement import measure_agreement
from labelplan._api.io import pilot_of, read_options, seed_of, write_out, write_out_file
from labelplan._api.option import subset
from labelplan._api.results import Agreement, Conversion, Merge, as_rows
from labelplan._core.errors import check_range
from labelplan._core.files import csv_bytes
from labelplan._merging import merge_labels
from labelplan._readers import PilotInput, read
from labelplan._strategies import make_strategy
from labelplan._writers import two_file_layout


def agreement(pilot: PilotInput, options: dict[str, Any]) -> Agreement:
    check_range("alpha_width", options.get("alpha_width"), 0.001, 1)
    found = pilot_of(pilot, options)
    findings = measure_agreement(found, seed=seed_of(options), **subset(options, ["alpha_width"]))
    result = Agreement(**vars(findings), reading=found.reading)
    write_out("agreement", result._files, options)
    return result


def merge(pilot: PilotInput, options: dict[str, Any]) -> Merge:
    found = pilot_of(pilot, options)
    strategy = make_strategy(options["strategy"]) if "strategy" in options else None
    merged = merge_labels(
        found, strategy=strategy, seed=seed_of(options), **subset(options, ["method"])
    )
    write_out_file("merge", lambda: csv_bytes(merged.table), options)
    return Merge(
        reading=found.reading,
        **as_rows(merged.table),
        method=merged.method,
        reason=merged.reason,
        items=len(merged.table),
        sources={str(name): int(n) for name, n in merged.table["source"].value_counts().items()},
        ties=int(merged.table["tie"].sum()),
        warnings=merged.warnings,
    )


def convert(pilot: PilotInput, options: dict[str, Any]) -> Conversion:
    found = read(pilot, read_options(options))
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
