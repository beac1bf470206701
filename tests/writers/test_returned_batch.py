"""A batch that goes through a spreadsheet, outside a project."""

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
