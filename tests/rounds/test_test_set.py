"""Outside a project too, next sets a test set aside, and buys only what a target needs."""

import pandas as pd
from support import synthetic_table

import labelplan

WORLD = synthetic_table(items=500, annotators=2)
PILOT, POOL = WORLD[:200], WORLD[200::2][["item", "text"]]
HOW = {"pool": POOL, "label_price": 0.1, "strategies": "single", "trials": 2, "jobs": 1}


def filled(batch):
    rows = batch.table.assign(annotator=batch.table["annotator"].replace("adjudicator", "a0"))
    answers = rows[["item", "annotator"]].merge(WORLD)
    return batch.table.assign(
        label=answers["label"].mask(rows["step"] == "adjudicate", answers["gold"])
    )


def test_a_test_set_is_dealt_once_adjudicated_and_never_trained_on(tmp_path):
    how = {"test_precision": 0.12, "assign": "a0,a1", **HOW}
    first = labelplan.next(PILOT, budget=15, **how)
    test = first.table.query("step == 'test'")["item"]
    line = labelplan.plan(PILOT, budget=15, test_precision=0.12, **HOW).budget_lines[0]
    assert (test.nunique(), len(test)) == (line.quantity, 2 * line.quantity)
    assert first.cost + first.reserve <= 15

    back = [PILOT, filled(first)]
    second = labelplan.next(back, budget=5, **how)
    again = second.table[second.table["item"].isin(test)]
    assert set(again["step"]) == {"adjudicate"} and "test" not in set(second.table["step"])

    merged = labelplan.merge([*back, filled(second)], out=tmp_path / "train.jsonl")
    assert not merged.table["item"].isin(test).any()
    assert set(pd.read_json(tmp_path / "train-test.jsonl", lines=True)["item"]) == set(test)


def test_a_target_alone_deals_what_the_plan_says_it_needs():
    target = labelplan.plan(PILOT, budget=10, **HOW).strategies["single"].score
    plan, batch = (run(PILOT, target=target, **HOW) for run in (labelplan.plan, labelplan.next))
    assert (batch.budget, batch.new_items) == (plan.budget, plan.strategies["single"].items)
    assert batch.new_items > 0
