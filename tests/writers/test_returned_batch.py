"""A batch that goes through a spreadsheet, outside a project."""

import codecs

import pandas as pd
from support import synthetic_table

import labelplan

WORLD = synthetic_table(items=60, annotators=1).replace({"c0": "positive", "c1": "negative"})
PILOT, POOL = WORLD[:30].drop(columns="gold"), WORLD[30:][["item", "text"]]


def test_a_class_that_only_a_returned_batch_has_is_pointed_out():
    batch = labelplan.next(PILOT, budget=1, strategy="single", pool=POOL).table
    batch["label"] = "positive"
    batch.loc[0, "label"] = "Positive "
    warnings = labelplan.convert([PILOT, batch]).reading.warnings
    assert not any("new class" in warning for warning in warnings)
    batch.loc[3, "label"] = "postive"
    warning = labelplan.convert([PILOT, batch]).reading.warnings[-1]
    assert '"postive", on 1 of the rows' in warning and 'a slip for "positive"' in warning
    assert batch["item"][3] in warning


def test_accents_get_a_copy_for_excel_and_batch_csv_stays_plain_utf8(tmp_path):
    accented = POOL.assign(text="café " + POOL["text"])
    labelplan.next(PILOT, budget=1, strategy="single", pool=accented, out=tmp_path)
    plain, copy = tmp_path / "batch.csv", tmp_path / "batch-for-excel.csv"
    assert plain.read_text(encoding="utf-8").startswith("item,")
    assert copy.read_bytes() == codecs.BOM_UTF8 + plain.read_bytes()

    pd.read_csv(copy).assign(label="positive").to_csv(copy, index=False, encoding="cp1252")
    assert labelplan.convert([PILOT, tmp_path]).labels == 30 + 12
    later = labelplan.next([PILOT, tmp_path], budget=1, strategy="single", pool=accented)
    assert not any("still blank" in warning for warning in later.basis.warnings)
    labelplan.next(PILOT, budget=1, strategy="single", pool=POOL, out=tmp_path)
    assert not copy.exists()
