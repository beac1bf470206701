"""Filling a model's rows in a project's open round."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from labelplan._api.autolabel import COLUMNS, labeller_of, result_of
from labelplan._api.io import write_out_file
from labelplan._api.project.options import options_for
from labelplan._api.results import Autolabel
from labelplan._autolabel import AutolabelFindings, Labeller, ask_model, estimate
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.files import csv_bytes
from labelplan._core.pilot import Reading
from labelplan._kinds import Kind, MultiLabel
from labelplan._project.billing import ProjectPayer
from labelplan._project.folder import INPUTS
from labelplan._project.project import Project

_NO_ANSWERS = pd.DataFrame(columns=COLUMNS)


def autolabel(project: Project, flags: Mapping[str, Any]) -> Autolabel:
    """The caller holds the project's lock, so that two runs cannot pay for the same answers."""
    check_can_autolabel(project.everything.kind)
    options = options_for("autolabel", project, flags)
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


def check_can_autolabel(kind: Kind) -> None:
    if isinstance(kind, MultiLabel):
        raise InputError(
            "autolabel asks for one class an item, and this project is multi-label. Ask the model "
            "yourself, price it with --llm NAME=PRICE, and put its answers in the round's folder."
        )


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
