"""Filling a model's rows in a project's open round."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import pandas as pd

from labelplan._api.autolabel import COLUMNS, labeller_of, result_of
from labelplan._api.io import write_out_file
from labelplan._api.project.options import options_for
from labelplan._api.results import Autolabel
from labelplan._autolabel import AutolabelFindings, Labeller, Payer, ask_model, estimate
from labelplan._core.basis import Basis
from labelplan._core.errors import InputError
from labelplan._core.files import csv_bytes, for_excel
from labelplan._core.pilot import Reading
from labelplan._core.writing import write_files
from labelplan._kinds import Kind, MultiLabel
from labelplan._project.folder import INPUTS, round_folder
from labelplan._project.project import Project, part_of
from labelplan._writers.sheets import sheet_names

_NO_ANSWERS = pd.DataFrame(columns=COLUMNS)


def autolabel(project: Project, flags: Mapping[str, Any]) -> Autolabel:
    """The caller holds the project's lock, so that two runs cannot pay for the same answers."""
    check_can_autolabel(project.everything.kind)
    options = options_for("autolabel", project, flags)
    labeller, reading = labeller_of(options), Reading((f"{INPUTS}/items.csv",), "a project")
    rows = project.out[project.out["annotator"].str.casefold() == labeller.annotator.casefold()]
    items = part_of(project.everything, set(rows["item"])).items
    if items.empty:
        return result_of(_NO_ANSWERS, _nothing_asked(labeller), reading)
    if labeller.is_priced and labeller.max_cost is None:
        labeller = replace(labeller, max_cost=max(project.left, 0) + float(rows["cost"].sum()))
    if options.get("dry_run"):
        return result_of(_NO_ANSWERS, estimate(items, labeller), reading)
    answers, findings = ask_model(items, labeller, Payer(), options.get("progress"))
    # A refusal settles its row. A row that another run may yet fill stays out.
    settled = answers.loc[~answers["retry"], [*COLUMNS, "problem"]]
    if len(settled):
        if findings.cost is not None:
            settled["cost"] = findings.cost / len(settled)
        folder = round_folder(project.folder, int(rows["round"].max()))
        (stem,) = sheet_names([labeller.annotator]).values()
        names = (f"{stem}.csv" if n == 1 else f"{stem}-{n}.csv" for n in count(1))
        name = next(name for name in names if not (folder / name).exists())
        write_files(folder, {name: for_excel(csv_bytes(settled))}, lasting=True)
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
