"""The work of the commands that train nothing: agreement, merge, convert and autolabel."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._agreement import measure_agreement
from labelplan._agreement.sources import source_table
from labelplan._api.io import write_out, write_out_file
from labelplan._api.results import Agreement, Autolabel, Conversion, Merge, as_rows
from labelplan._autolabel import AutolabelFindings, Labeller, Payer, ask_model, estimate
from labelplan._core.basis import Basis
from labelplan._core.errors import check_range
from labelplan._core.pilot import Pilot, Reading, with_warning
from labelplan._core.sources import Sources, sources_by_group
from labelplan._files.tables import table_bytes
from labelplan._files.writing import write_files
from labelplan._jobs.merging import CONLL, labels_file, merged, with_pool_items, with_test_set
from labelplan._jobs.parsing import (
    labeller_of,
    pilot_and_pool,
    read_options,
    seed_of,
    sources_of,
    test_set_apart,
    without_excluded,
)
from labelplan._kinds import Spans
from labelplan._merging import Merged
from labelplan._options.option import subset
from labelplan._options.options import input_paths
from labelplan._project.billing import ProjectPayer
from labelplan._project.folder import INPUTS
from labelplan._project.project import Project
from labelplan._readers import PilotInput, read, read_pool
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
    everything = with_pool_items(whole, pool)
    return merge_result(found, *with_test_set(labels, everything, test_set, options), options)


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
        endings = ".jsonl", ".csv", *[CONLL] * isinstance(pilot.kind, Spans)
        tables = {project / (name + end): parts[name] for end in endings for name in parts}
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


COLUMNS = ["item", "annotator", "label", "confidence"]
_NO_ANSWERS = pd.DataFrame(columns=COLUMNS)


def autolabel(items: PilotInput, options: dict[str, Any]) -> Autolabel:
    labeller = labeller_of(options)
    found = read_pool(items, read_options(options))
    if options.get("dry_run"):
        return result_of(_NO_ANSWERS, estimate(found.items, labeller), found.reading)
    answers, findings = ask_model(found.items, labeller, Payer(), options.get("progress"))
    result = result_of(answers, findings, found.reading)
    write_out_file("autolabel", lambda: table_bytes(result.table, options["out"]), options)
    return result


def in_project(project: Project, options: Mapping[str, Any]) -> Autolabel:
    """The caller holds the project's lock, so that two runs cannot pay for the same answers."""
    labeller = labeller_of(options)
    payer = ProjectPayer(project, labeller)
    unpaid = f"The project's budget does not cover {payer.unaffordable:,} of the model's rows."
    warnings = (f"{unpaid} Raise it, or cancel them.",) * bool(payer.unaffordable)
    reading = Reading((f"{INPUTS}/items.csv",), "a project", warnings=warnings)
    if payer.items.empty:
        return result_of(_NO_ANSWERS, _nothing_asked(labeller), reading)
    if options.get("dry_run"):
        return result_of(_NO_ANSWERS, estimate(payer.items, labeller), reading)
    answers, findings = ask_model(payer.items, labeller, payer, options.get("progress"))
    payer.settle_the_rest(answers)
    result = result_of(answers, findings, reading)
    write_out_file("autolabel", lambda: table_bytes(result.table, options["out"]), options)
    return result


def _nothing_asked(labeller: Labeller) -> AutolabelFindings:
    counts = ("items", "labelled", "reused", "to_ask", "with_confidence")
    amounts = ("cost", "spent", "price", "cost_to_finish", "cost_to_finish_at_most")
    nothing: dict[str, Any] = dict.fromkeys(counts, 0) | dict.fromkeys(amounts)
    return AutolabelFindings(
        **nothing,
        annotator=labeller.annotator,
        base_url=labeller.address,
        dry_run=False,
        by_class={},
        missing={},
        input_tokens=0,
        output_tokens=0,
        prompt=(),
        basis=Basis(measured=("No row for this model is out, so nothing was sent.",)),
    )


def result_of(answers: pd.DataFrame, findings: AutolabelFindings, reading: Reading) -> Autolabel:
    rows = as_rows(answers.loc[answers["label"] != "", COLUMNS])
    return Autolabel(**vars(findings), **rows, reading=reading)
