"""The commands that need only the labels: agreement, merge and convert."""

from pathlib import Path
from typing import Unpack

from labelplan._agreement import measure_agreement
from labelplan._api.io import input_paths, read_options, seed_of, write_out
from labelplan._api.options import (
    AgreementOptions,
    MergeOptions,
    Place,
    ReadingOptions,
    given,
    pick,
)
from labelplan._api.results import Agreement, Conversion, Merge, as_rows
from labelplan._core.errors import check_range
from labelplan._core.files import csv_bytes, write_files
from labelplan._merging import merge_labels
from labelplan._readers import PilotInput, read
from labelplan._writers import two_file_layout


def agreement(pilot: PilotInput, **options: Unpack[AgreementOptions]) -> Agreement:
    """Say whether labelling is good enough to scale up, and which labels and people are not.

    `pilot` is a file, a folder, a DataFrame or a list of those. `out` is a folder for the report.
    """
    chosen = given(options, AgreementOptions)
    check_range("alpha_width", chosen.get("alpha_width"), 0.001, 1)
    found = read(pilot, read_options(chosen))
    findings = measure_agreement(found, seed=seed_of(chosen), **pick(chosen, ["alpha_width"]))
    result = Agreement(**vars(findings), reading=found.reading)
    write_out(result._files, pilot, chosen)
    return result


def merge(pilot: PilotInput, **options: Unpack[MergeOptions]) -> Merge:
    """Choose one training label for each item. They are in the result's `table`.

    `method` is "auto", "majority" or "dawid-skene". `out` is a CSV file to write.
    """
    chosen = given(options, MergeOptions)
    found = read(pilot, read_options(chosen))
    merged = merge_labels(found, seed=seed_of(chosen), **pick(chosen, ["method"]))
    if "out" in chosen:
        out = Path(chosen["out"])
        write_files(out.parent, {out.name: csv_bytes(merged.table)}, inputs=input_paths(pilot))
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


def convert(
    pilot: PilotInput, *, out: Place | None = None, **options: Unpack[ReadingOptions]
) -> Conversion:
    """Count what was read, and write it to the folder `out` as items.csv and labels.csv."""
    found = read(pilot, read_options(given(options, ReadingOptions)))
    if out is not None:
        write_files(Path(out), two_file_layout(found), inputs=input_paths(pilot))
    has_gold = found.items["gold"] != ""
    return Conversion(
        reading=found.reading,
        items=len(found.items),
        labels=len(found.labels),
        annotators=found.labels["annotator"].nunique(),
        items_with_gold=int(has_gold.sum()),
        unlabelled_items=int((~has_gold & ~found.items["item"].isin(found.labels["item"])).sum()),
    )
