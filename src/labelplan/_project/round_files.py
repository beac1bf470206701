"""A round as the files of its folder."""

from collections.abc import Sequence

import pandas as pd

from labelplan._batch.candidates import item_table
from labelplan._batch.rows import COLUMNS
from labelplan._core.files import csv_bytes, for_excel
from labelplan._project.folder import BATCH, ROUND_FILE
from labelplan._project.ledger import is_model
from labelplan._project.project import Project
from labelplan._project.rounds import Round, Row
from labelplan._writers.sheets import workbooks


def as_records(rows: pd.DataFrame) -> tuple[Row, ...]:
    columns = (rows[name].tolist() for name in Row._fields if name in rows)
    return tuple(Row(*values) for values in zip(*columns, strict=True))


def batch_table(project: Project, rows: Sequence[Row]) -> pd.DataFrame:
    """The rows with the columns that batch.csv has outside a project."""
    table = pd.DataFrame(list(rows), columns=list(Row._fields), dtype=object)
    table = table.drop(columns=["test", "replaces"])
    table = table.merge(item_table(project.everything).astype({"item": object}), how="left")
    labels, is_verdict = project.everything.labels, table["step"] == "adjudicate"
    earlier = labels[labels["item"].isin(table.loc[is_verdict, "item"]) & ~is_model(labels)]
    shown = earlier.sort_values("label").groupby("item")["label"].agg(" | ".join)
    table = table.assign(
        earlier_labels=table["item"].map(shown).astype(object).where(is_verdict).fillna(""),
        label="",
    )
    if (table["target_start"] < 0).all():
        table = table.drop(columns=["target_start", "target_end"])
    return table[COLUMNS + [name for name in table.columns if name not in COLUMNS]]


def round_files(
    project: Project, dealt: Round, table: pd.DataFrame, guidelines: str
) -> dict[str, bytes]:
    choices = [*project.settings["classes"], *project.settings.get("missing", ())]
    return {
        ROUND_FILE: dealt.to_bytes(),
        BATCH: for_excel(csv_bytes(table)),
        **workbooks(table[~is_model(table)], choices, guidelines, project.everything.kind),
    }
