"""The work of autolabel: read the items and guidelines, ask, and write the labels."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from labelplan._api.io import write_out_file
from labelplan._api.results import Autolabel, as_rows
from labelplan._autolabel import AutolabelFindings, Labeller, Payer, ask_model, estimate
from labelplan._core.basis import Basis
from labelplan._core.files import csv_bytes
from labelplan._core.pilot import Reading
from labelplan._jobs.parsing import labeller_of, read_options
from labelplan._project.billing import ProjectPayer
from labelplan._project.folder import INPUTS
from labelplan._project.project import Project
from labelplan._readers import PilotInput, read_pool

COLUMNS = ["item", "annotator", "label", "confidence"]
_NO_ANSWERS = pd.DataFrame(columns=COLUMNS)


def autolabel(items: PilotInput, options: dict[str, Any]) -> Autolabel:
    labeller = labeller_of(options)
    found = read_pool(items, read_options(options))
    if options.get("dry_run"):
        return result_of(_NO_ANSWERS, estimate(found.items, labeller), found.reading)
    answers, findings = ask_model(found.items, labeller, Payer(), options.get("progress"))
    result = result_of(answers, findings, found.reading)
    write_out_file("autolabel", lambda: csv_bytes(result.table), options)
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
    write_out_file("autolabel", lambda: csv_bytes(result.table), options)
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
