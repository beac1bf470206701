import numpy as np
import pandas as pd
import pytest
from support import synthetic_table

import labelplan

pytestmark = pytest.mark.usefixtures("advice_only")

WORLD = synthetic_table(items=700, accuracy=0.8)
GOLD = WORLD.drop_duplicates("item").set_index("item")["gold"]
PILOT = WORLD[WORLD["item"] < "i0200"]
ONCE = WORLD[WORLD["annotator"] == "a0"].drop(columns="gold")
POOL = WORLD.drop_duplicates("item")[["item", "text"]]  # it holds the pilot's items too


def fill_in(path, rng):
    """Simulated annotators who are 80% right, and an adjudicator who always is."""
    batch = pd.read_csv(path, dtype=str)
    careful = (batch["step"] == "adjudicate") | (rng.random(len(batch)) < 0.7)
    guesses = rng.choice(["c0", "c1", "c2"], len(batch))
    batch["label"] = np.where(careful, batch["item"].map(GOLD), guesses)
    batch.to_csv(path, index=False)
    return batch


@pytest.mark.parametrize("strategy", [None, "adjudicate", "tiebreak", "selective"])
def test_two_rounds_lose_nothing_and_repeat_nothing(tmp_path, strategy):
    rng, sources, batches, left = np.random.default_rng(0), [PILOT], [], 40.0
    for number in 1, 2:
        advice = labelplan.plan(sources, budget=left, pool=POOL, trials=2)
        folder, budget = tmp_path / f"round{number}", left / (3 - number)
        batch = labelplan.next(
            sources,
            budget=budget,
            strategy=strategy or advice.recommended,
            pool=POOL,
            assign="a0,a1,a2",
            out=folder,
            trials=2,
        )
        batches.append(fill_in(folder / "batch.csv", rng))
        spent = batches[-1]["price"].astype(float).sum()
        assert spent == pytest.approx(batch.cost)
        assert 0.95 * budget < spent + batch.reserve <= budget + 1e-6
        left -= spent
        sources.append(folder / "batch.csv")
        merged = labelplan.merge(sources).table

    done = pd.concat(batches)
    assert left >= 0
    assert not pd.concat([PILOT, done]).duplicated(["item", "annotator"]).any()
    new = [set(batch.loc[batch["step"] == "new", "item"]) for batch in batches]
    assert not new[0] & new[1]
    assert not (new[0] | new[1]) & set(PILOT["item"])
    assert set(merged["item"]) == set(PILOT["item"]) | new[0] | new[1]
    verdicts = done.loc[done["step"] == "adjudicate", "item"]
    assert labelplan.convert(sources).labels == len(PILOT) + len(done) - len(verdicts)
    assert (merged.set_index("item").loc[verdicts, "source"] == "gold").all()
    if strategy in ("adjudicate", "tiebreak"):
        disputes = batches[0].groupby("item")["label"].nunique()
        assert set(batches[1].loc[batches[1]["step"] != "new", "item"]) == set(
            disputes.index[disputes > 1]
        )


def test_selective_rechecks_the_doubtful_labels_of_a_once_labelled_pilot():
    batch = labelplan.next(ONCE, budget=14, strategy="selective", pool=0, assign=["a0", "a1", "a2"])
    table, wrong = batch.table, ONCE.set_index("item")["label"] != GOLD
    assert set(table["step"]) == {"recheck"}
    assert set(table["earlier_labels"]) == {""}
    assert set(batch.workload) == {"a1", "a2"}
    assert wrong[table["item"]].mean() > 1.8 * wrong.mean()


def test_work_is_dealt_evenly_and_an_item_goes_to_different_people():
    batch = labelplan.next(PILOT, budget=20, strategy="vote-3", pool=POOL, assign="w,x,y,z")
    assert max(batch.workload.values()) - min(batch.workload.values()) <= 1
    assert (batch.table.groupby("item")["annotator"].nunique() == 3).all()


def test_row_order_changes_no_batch():
    first, second = (
        labelplan.next(pilot, budget=20, strategy="selective", pool=pool, trials=2).rows
        for pilot, pool in [(ONCE[:300], POOL), (ONCE[:300][::-1], POOL[::-1])]
    )
    assert first == second


def test_unlabelled_items_are_candidates_but_do_not_cap_a_plan():
    export = pd.concat([PILOT, POOL[200:210].assign(annotator="", label="", gold="")])
    batch = labelplan.next(export, budget=20, strategy="single")
    assert set(batch.table["item"]) == set(POOL["item"][200:210])
    assert any("unspent" in warning for warning in batch.basis.warnings)
    plan = labelplan.plan(export, budget=20, trials=2, from_scratch=True)
    assert plan.strategies["single"].items == 240


def test_without_named_items_the_rows_are_placeholders():
    batch = labelplan.next(PILOT, budget=20, strategy="single", pool=50, overlap=0.1)
    assert (batch.new_items, batch.labels) == (50, 55)
    assert any("placeholder" in warning for warning in batch.basis.warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "adjudicate", "assign": "a"}, "needs 2 different people"),
        ({"strategy": "single", "assign": "a,A"}, "names someone twice"),
        ({"strategy": "single", "pool": POOL.assign(text="other")}, "ids of its own"),
        ({"strategy": "single", "label_price": 1e-9}, "in stages"),
    ],
)
def test_a_batch_that_cannot_be_made_says_why(options, message):
    with pytest.raises(labelplan.InputError, match=message):
        labelplan.next(PILOT, budget=10, **options)
