"""One definition of a strategy, a pick or a metric runs in every command."""

import re
from pathlib import Path

import numpy as np
import pytest
from outside import LikeliestC1, SecondOpinion, WorstRecall
from support import synthetic_table

import labelplan
from labelplan._forecast.ranking import Stops
from labelplan._learners import Svm
from labelplan._strategies import STRATEGIES
from labelplan.extend import Selective

pytestmark = pytest.mark.usefixtures("advice_only")

WORLD = synthetic_table(items=900, accuracy=0.8)
GOLD = WORLD.drop_duplicates("item").set_index("item")["gold"]
PILOT = WORLD[WORLD["item"] < "i0200"]
POOL = WORLD.drop_duplicates("item")[["item", "text"]][200:]
OUTSIDE = {"pick": LikeliestC1(), "metric": WorstRecall(), "trials": 3}


def test_outside_objects_run_in_replay():
    options = {"strategies": ["single", SecondOpinion()], "budgets": [8], **OUTSIDE}
    picked = labelplan.replay(PILOT, **options)
    single, own = (picked.strategies[name].curve[0] for name in ("single", "second-opinion"))
    assert picked.setup.metric == "worst-recall"
    assert own.items < 0.95 * single.items == 0.95 * 96
    # Buying mostly one class leaves fewer of the other to ask about again.
    at_random = labelplan.replay(PILOT, **options | {"pick": "random"})
    assert own.items > at_random.strategies["second-opinion"].curve[0].items


def test_outside_objects_run_in_plan_next_and_merge():
    options = {"strategies": [SecondOpinion()], "budget": 10, "pool": POOL, **OUTSIDE}
    plan, batch = labelplan.plan(PILOT, **options), labelplan.next(PILOT, **options)
    assert plan.recommended == batch.strategy == "second-opinion"
    assert SecondOpinion.action in " ".join(str(plan).split())
    planned = plan.strategies["second-opinion"]
    assert batch.new_items < planned.items  # a pick buys one round at a time
    assert batch.cost + batch.reserve == pytest.approx(planned.cost, abs=0.2)
    assert (GOLD[batch.table["item"]] == "c1").mean() > 0.7

    first = batch.table.assign(label=np.resize(["c0", "c1"], len(batch.table)))
    follow_up = labelplan.next([PILOT, first], budget=50, strategy=SecondOpinion(), pool=0).table
    assert set(follow_up["item"]) == set(first.loc[first["label"] == "c0", "item"])

    second = follow_up.assign(label=np.resize(["c0", "c2"], len(follow_up)))
    merged = labelplan.merge([first, second], strategy=SecondOpinion())
    contradicted = set(second.loc[second["label"] == "c2", "item"])
    assert set(merged.table["item"]) == set(first["item"]) - contradicted
    assert any(f"no label to {len(contradicted)} items" in line for line in merged.warnings)


def test_a_renamed_selective_plans_as_selective_does():
    class Renamed(Selective):
        name = "renamed"

    plan = labelplan.plan(PILOT, budget=40, pool=300, strategies=["selective", Renamed()], trials=3)
    own, original = plan.strategies["renamed"], plan.strategies["selective"]
    assert (own.items, own.rechecks) == (original.items, original.rechecks)
    assert own.score == pytest.approx(original.score, abs=0.002)


PILOTS = {
    "gold": PILOT,
    "open disputes": PILOT.drop(columns="gold"),
    "little overlap": PILOT[(PILOT["annotator"] == "a0") | (PILOT["item"] < "i0050")].assign(
        gold=""
    ),
    "tasks": PILOT.assign(task=np.where(PILOT["item"] < "i0060", "few", "many"), gold=""),
}


TERMS = [{}, {"pool": 150}, {"from_scratch": True, "overlap": 0.1, "setup_cost": 3}]


@pytest.mark.parametrize(
    ("pilot", "terms"), [*zip([*PILOTS, "tasks", "open disputes"], TERMS * 2, strict=True)], ids=str
)
def test_next_buys_what_plan_says(pilot, terms, monkeypatch):
    # With a strategy named, next makes no forecast, and so holds nothing back.
    monkeypatch.setattr(Stops, "best_within", lambda _, money: money)
    options = {"budget": 40, "item_price": 0.02, "trials": 2, **terms}
    strategies = [*STRATEGIES, SecondOpinion()]
    plan = labelplan.plan(PILOTS[pilot], strategies=strategies, **options)
    for strategy in strategies:
        batch = labelplan.next(PILOTS[pilot], strategy=strategy, **options)
        planned = plan.strategies[strategy.name]
        assert batch.new_items == planned.items > 0
        assert batch.cost + batch.reserve == pytest.approx(planned.cost, abs=0.2)
        assert batch.cost + batch.reserve <= 40 + 1e-6


def test_a_plan_pays_for_the_pilots_open_disputes():
    pilot = PILOTS["open disputes"]
    disputes = int((pilot.groupby("item")["label"].nunique() > 1).sum())
    plan = labelplan.plan(pilot, budget=30, strategies="adjudicate", trials=2)
    line = plan.budget_lines[0]
    assert (line.name, line.quantity) == ("open disputes", disputes)
    assert labelplan.next(pilot, budget=30, strategy="adjudicate").adjudications == disputes


def test_another_budget_or_price_trains_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("LABELPLAN_CACHE", str(tmp_path))
    calls, predict = [], Svm.predict
    monkeypatch.setattr(Svm, "predict", lambda *a, **k: calls.append(1) or predict(*a, **k))
    first = labelplan.plan(PILOT, budget=30, trials=2)
    trained = len(calls)
    again = labelplan.plan(PILOT, budget=300, label_price=0.5, item_price=1, trials=2)
    assert len(calls) == trained > 0
    assert "selective" in again.strategies
    assert again.strategies["adjudicate"].items != first.strategies["adjudicate"].items

    changed = PILOT.copy()
    changed.iloc[0, changed.columns.get_loc("text")] = "w0x1 w0x2"
    for pilot, options in (changed, {}), (PILOT, {"seed": 1}), (PILOT, {"metric": "macro-f1"}):
        labelplan.plan(pilot, budget=30, trials=2, **options)
        assert len(calls) > trained
        trained = len(calls)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
    PILOT.replace("c0", "refund").to_csv(tmp_path / "pilot.csv", index=False)
    monkeypatch.chdir(tmp_path)
    names = {}
    strategy, *others = re.findall(r"```python\n(.*?)```", page, re.S)
    exec(strategy, names)
    own = names["plan"].strategies["confirm-refunds"]
    assert own.items < own.labels < 2 * own.items
    for example in others:
        exec(example, names)
    assert names["plan"].setup.metric == "worst-recall"
