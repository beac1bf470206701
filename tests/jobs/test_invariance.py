"""What only names or prices the same data, or passes it another way, changes no answer."""

import numpy as np
import pandas as pd
import pytest
from source_support import World

import labelplan

QUICK = {"trials": 2, "jobs": 1, "adjudication_price": 0.2, "features": "tfidf"}
SEEDS = range(3)


def world_of(seed, *who):
    world = World(
        pilot=80, pool=120, crowd=np.random.default_rng(seed).uniform(0.6, 0.9), seed=seed
    )
    pilot = world.pilot[world.pilot["annotator"].str.startswith(who)]
    return pilot.drop(columns="gold") if seed % 2 else pilot, world.pool


def merged(*source, **options):
    table = labelplan.merge(*source, **options).table
    return table.set_index("item")[["label", "confidence"]].sort_index()


def answer(plan):
    """Every figure of a plan that its names do not enter."""
    return (
        [
            (own.score, own.low, own.items, own.cost, own.measured)
            for own in plan.strategies.values()
        ],
        [(own.factor, own.value) for own in plan.flips],
        [own.score for own in plan.picks.values()],
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_no_price_or_order_of_rows_changes_a_merged_label(seed):
    pilot = world_of(seed, "crowd", "expert", "llm")[0].drop(columns="gold", errors="ignore")
    plain, price = merged(pilot), np.random.default_rng(seed).uniform(0.01, 9)
    for other in (
        merged(pilot, source={"*": price}),
        merged(pilot, source={"crowd:w0": price, "expert": 1}, llm={"m": price}),
        merged(pilot.sample(frac=1, random_state=seed)),
    ):
        pd.testing.assert_frame_equal(other, plain)


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_naming_the_only_source_or_shuffling_the_rows_changes_no_plan(seed):
    pilot, pool = world_of(seed, "crowd")
    plain = labelplan.plan(pilot, budget=8, pool=pool, label_price=0.1, **QUICK)
    pilot, pool = (own.sample(frac=1, random_state=seed) for own in (pilot, pool))
    named = labelplan.plan(pilot, budget=8, pool=pool, source={"crowd": 0.1}, **QUICK)
    assert answer(named) == answer(plain)
    assert named.recommended == f"{plain.recommended}@crowd"
    assert named.strategies["single@crowd"].measured


def test_what_several_sources_are_called_changes_no_plan():
    pilot, pool = world_of(0, "crowd", "expert")
    how = {"budget": 8, "pool": pool, "strategies": "single,adjudicate", **QUICK}
    one, other = (
        labelplan.plan(pilot, source=dict(zip(names, (0.1, 0.2), strict=True)), **how)
        for names in (("crowd", "expert"), ("c*", "e*"))
    )
    assert answer(one) == answer(other)


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_file_a_frame_and_a_project_give_the_same_answers(seed, tmp_path):
    pilot, pool = world_of(seed, "crowd")
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    pool.to_csv(tmp_path / "pool.csv", index=False)
    how = {"budget": 8, "label_price": 0.1, "strategies": "single,adjudicate", **QUICK}
    labelplan.start(tmp_path / "p", items=pool, pilot=pilot, **how)
    ways = [
        (pilot, how | {"pool": pool}),
        (tmp_path / "pilot.csv", how | {"pool": tmp_path / "pool.csv"}),
        (tmp_path / "p", {}),
    ]
    plans = [answer(labelplan.plan(source, **options)) for source, options in ways]
    labels = [merged(source).to_dict() for source, _ in ways]
    order = {"strategy": "adjudicate", "pick": "random"}
    rows = [labelplan.next(source, **options, **order).rows for source, options in ways]
    for first, *others in plans, labels, rows:
        assert others == [first, first]


def test_a_batch_as_a_frame_keeps_the_items_numbers():
    rng = np.random.default_rng(0)
    items = pd.DataFrame(rng.normal(size=(60, 2))).add_prefix("f").assign(item=range(60))
    pilot = items[:30].assign(annotator="ana", label=np.resize(["x", "y"], 30))
    batch = labelplan.next(pilot, pool=items[30:], budget=1, strategy="single").table
    expected = items.set_index(items["item"].astype(str)).loc[batch["item"], ["f0", "f1"]]
    np.testing.assert_allclose(batch[["f0", "f1"]], expected, rtol=1e-6)
