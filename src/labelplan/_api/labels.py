"""The work of the commands that need only the labels: agreement, merge and convert."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._agreement import measure_agreement
from labelplan._agreement.scale import with_scale_warning
from labelplan._agreement.sources import source_table
from labelplan._api.defaults import with_defaults
from labelplan._api.io import read_options, seed_of, write_out, write_out_file
from labelplan._api.option import subset
from labelplan._api.results import Agreement, Conversion, Merge, as_rows
from labelplan._api.sources import (
    every_source,
    features_for_goal,
    pilot_and_pool,
    with_pool_items,
    without_excluded,
)
from labelplan._core.errors import InputError, check_choice, check_range
from labelplan._core.files import csv_bytes, jsonl_bytes
from labelplan._core.model_labels import keeping_models
from labelplan._core.pilot import Pilot, with_warning
from labelplan._core.roster import Roster
from labelplan._forecast.request import GOALS, LABELS, MODEL
from labelplan._kinds import Kind, MultiLabel
from labelplan._merging import Merged, merge_labels
from labelplan._merging.across_sources import (
    MergeRequest,
    merge_across_sources,
    roster_by_annotator,
    sources_differ,
)
from labelplan._merging.ratings import with_mean_ratings
from labelplan._readers import PilotInput, read
from labelplan._strategies import cast_strategy
from labelplan._writers import two_file_layout


def agreement(pilot: PilotInput, options: dict[str, Any]) -> Agreement:
    options = without_excluded(options)
    check_range("alpha_width", options.get("alpha_width"), 0.001, 1)
    found, _ = pilot_and_pool(pilot, options)
    findings = measure_agreement(found, seed=seed_of(options), **subset(options, ["alpha_width"]))
    prices = {**options.get("source", {}), **options.get("llm", {})}
    table = source_table(found, every_source(options, found), prices, findings)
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


def merge(pilot: PilotInput, options: dict[str, Any]) -> Merge:
    options = without_excluded(options)
    check_choice("goal", options.get("goal", MODEL), GOALS)
    found, pool = pilot_and_pool(pilot, options)
    found, merged = _merged(with_scale_warning(found), pool, with_defaults(options, found)[0])
    merged = with_mean_ratings(merged, found)
    write_out_file("merge", lambda: labels_file(merged.table, found.kind, options["out"]), options)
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


def labels_file(table: pd.DataFrame, kind: Kind, name: str | Path) -> bytes:
    """JSON Lines is exact, and CSV is safe to open in a spreadsheet."""
    if Path(name).suffix.lower() != ".jsonl":
        return csv_bytes(table)
    if isinstance(kind, MultiLabel):
        table = table.assign(label=table["label"].map(kind.named_in))
    return jsonl_bytes(table)


def _merged(pilot: Pilot, pool: Pilot | None, options: Mapping[str, Any]) -> tuple[Pilot, Merged]:
    """Sources are weighed where they are named or clearly differ, unless a method is asked for."""
    roster, seed = every_source(options, pilot), seed_of(options)
    method = options.get("method", "auto")
    is_named, covers_pool = bool(subset(options, ["source", "llm"])), options.get("goal") == LABELS
    if method != "auto" and (covers_pool or "strategy" in options):
        raise InputError("--method cannot be given with --strategy or --goal labels. Leave it out.")
    strategy = None
    if "strategy" in options:
        strategy = cast_strategy(options["strategy"], roster if is_named else Roster())
    weighs = is_named or covers_pool or (strategy is None and bool(roster.models))
    if not weighs and strategy is None and method == "auto":
        roster = roster if roster.named else roster_by_annotator(pilot)
        weighs = sources_differ(pilot, roster)
    if method != "auto" or not weighs:
        pilot = keeping_models(pilot, ())
        return pilot, merge_labels(pilot, method=method, strategy=strategy, seed=seed)
    features = _features(options, pilot)
    request = MergeRequest(roster=roster, strategy=strategy, seed=seed, features=features)
    if covers_pool:
        from labelplan._learners import make_learner

        learner = make_learner(
            options.get("learner", "svm"), options.get("learner_params", {}), seed
        )
        request = replace(request, learner=learner)
    return pilot, merge_across_sources(with_pool_items(pilot, pool), request)


def _features(options: Mapping[str, Any], pilot: Pilot) -> str:
    from labelplan._learners.finetuning import features_with

    return features_with(options.get("learner"), features_for_goal(options, pilot))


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
