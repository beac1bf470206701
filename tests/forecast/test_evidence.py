"""A plan promises no more than its pilot shows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import corpus, synthetic_table

import labelplan
from labelplan._forecast import caveats

pytestmark = pytest.mark.usefixtures("advice_only")

PILOTS = 6


def plan(pilot, **options):
    return labelplan.plan(pilot, **{"trials": 5, "strategies": "single", "jobs": 1, **options})


def shuffled(table, seed=0):
    texts = table.drop_duplicates("item").set_index("item")["text"]
    others = pd.Series(np.random.default_rng(seed).permutation(texts), texts.index)
    return table.assign(text=table["item"].map(others))


def with_rare_class(table):
    names = {"c0": "rare"}
    return table.assign(**{c: table[c].map(names).fillna("other") for c in ("label", "gold")})


@pytest.fixture(scope="module")
def pilot():
    return synthetic_table(items=200)


@pytest.fixture(scope="module")
def close_call(pilot):
    return plan(pilot, budget=30, from_scratch=True, strategies="single,adjudicate")


def test_a_small_back_test_on_fresh_synthetic_items():
    large = synthetic_table(items=PILOTS * 200 + 1500, accuracy=0.8, seed=5)
    part = pd.factorize(large["item"])[0] // 200
    budget = 800 * 0.0833
    truth = labelplan.replay(large[part >= PILOTS], budgets=[budget], strategies="single", jobs=1)
    true = truth.strategies["single"].curve[0].score
    plans = [plan(large[part == n], budget=budget, from_scratch=True) for n in range(PILOTS)]
    found = [own.strategies["single"] for own in plans]
    assert all(own.learns for own in plans)
    assert sum(own.low < true < own.high for own in found) >= PILOTS - 1
    assert np.mean([abs(own.score - true) for own in found]) < 0.05
    assert np.mean([true - own.measured[-1].score for own in found]) > 0.07  # so the rise counts


def test_shuffled_texts_change_the_headline_but_leave_the_plan():
    real = with_rare_class(synthetic_table(items=400, classes=10, accuracy=0.95))
    learning, blind = (plan(own, budget=400, metric="macro-f1") for own in (real, shuffled(real)))
    assert (learning.learns, blind.learns) == (True, False)
    assert "Do not spend" not in str(learning)
    for words in "Do not spend", "features", "larger pilot":
        assert words in " ".join(str(blind).split())
    assert blind.strategies[blind.recommended].items == learning.strategies["single"].items
    assert blind.strategies["single"].score < blind.signal.floor + 0.04


def test_a_rare_class_does_not_hide_signal_from_accuracy():
    pilot = with_rare_class(synthetic_table(items=400, classes=10, accuracy=0.95))
    result = plan(pilot, budget=9, metric="accuracy")
    assert result.pilot_score.value < result.signal.floor + 0.01
    assert result.learns
    assert any("ranks items better than chance" in line for line in result.basis.warnings)


def test_annotators_who_agree_half_the_time_set_a_ceiling():
    table = synthetic_table(items=600, accuracy=0.67)
    result = plan(table.drop(columns="gold"), budget=10**6)
    assert result.strategies["single"].score <= result.signal.ceiling < 0.8
    assert any("no model can score over" in line for line in result.basis.modelled)
    assert plan(table, budget=9).signal.ceiling == 1


@pytest.mark.parametrize(
    ("name", "metric"), [("popquorn_offensiveness", "macro-f1"), ("movie_ratings", "accuracy")]
)
def test_hard_corpora_are_not_promised_too_much(name, metric):
    forecast = plan(
        corpus(name), max_items=250, budget=100, from_scratch=True, trials=20, metric=metric
    )
    truth = labelplan.replay(
        corpus(name), budgets=[100], strategies="single", jobs=1, metric=metric
    )
    own, true = forecast.strategies["single"], truth.strategies["single"].curve[0].score
    assert own.low < true < own.high
    assert own.score < true + 0.035


def test_tiny_test_sets_do_not_flatter_macro_f1():
    rng = np.random.default_rng(0)
    labels = rng.choice(list("abcd"), size=(20, 25), p=[0.7, 0.1, 0.1, 0.1]).ravel()
    table = pd.DataFrame({"item": range(500), "annotator": "a", "label": labels})
    table = table.assign(task=table["item"] // 25, text=[f"w{n}" for n in range(500)])
    result = plan(table, budget=10, metric="macro-f1")
    own = result.strategies["single"]
    assert own.measured[-1].score > result.signal.floor + 0.07  # though nothing can be learned
    assert own.low < result.signal.floor
    assert own.score < own.measured[-1].score - 0.07


def test_the_judgement_reaches_the_result(close_call):
    best, other = close_call.strategies.values()
    assert close_call.too_close_to_call == (close_call.runner_up,)
    assert best.chance_best + other.chance_best == pytest.approx(1)
    assert 0.05 < other.chance_best < best.chance_best
    assert 0 < close_call.risk.expected_loss < close_call.risk.worst_loss
    assert close_call.risk.worst_loss == pytest.approx(-other.behind.low)
    assert close_call.returns.gain_from_doubling.value > 0


def test_the_headline_says_to_keep_what_buys_under_half_a_point(pilot, close_call):
    assert "keep the rest" not in " ".join(str(close_call).split())
    flat = pilot.assign(text=pilot["gold"] + " " + pilot["item"])  # learned at once
    result = plan(flat, budget=300)
    assert result.cheapest_close.cost < 0.75 * result.strategies["single"].cost
    assert "keep the rest" in " ".join(str(result).split())


def test_the_headline_says_when_the_pool_is_the_limit(pilot):
    short, ample = (plan(pilot, budget=50, pool=pool) for pool in (100, 10_000))
    assert (short.pool_is_limit, ample.pool_is_limit) == (True, False)
    assert "The items run out" in " ".join(str(short).split())
    assert "The items run out" not in " ".join(str(ample).split())


@pytest.mark.whole_plans
def test_gold_on_disputes_alone_gives_no_accuracy(pilot, close_call):
    disputed = pilot.groupby("item")["label"].transform("nunique") > 1
    table = pilot.assign(gold=pilot["gold"].where(disputed, ""))
    result = plan(table, budget=100, strategies="single,adjudicate")
    assert [own.label_accuracy for own in result.strategies.values()] == [None, None]
    assert not result.maps
    assert {flip.factor for flip in result.flips} <= {"item_price", "adjudication_price"}
    assert any("no label accuracy is given" in line for line in result.basis.assumed)
    assert close_call.maps
    assert close_call.strategies["single"].label_accuracy == pytest.approx(0.85, abs=0.04)


def test_a_use_that_was_not_back_tested_gets_a_warning(pilot, close_call):
    learner = "sklearn.naive_bayes.MultinomialNB"
    result = plan(pilot, budget=50, learner=learner, metric="macro-f1", pool=100, trials=2)
    (warning,) = (line for line in result.basis.warnings if "not back-tested" in line)
    assert "this learner" in warning
    assert "pool" in warning
    assert not any("back-tested" in line for line in close_call.basis.warnings)


def test_the_uses_that_get_no_warning_are_in_the_back_test(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from backtest.corpora import uses

    tested = {(use.corpus.features, use.metric.partition(":")[0]) for use in uses()}
    claimed = {(name, metric) for name, own in caveats.TESTED_METRICS.items() for metric in own}
    assert claimed <= tested


def test_the_new_keys_remain(close_call):
    found = close_call.to_dict()
    assert (found["learns"], found["pool_is_limit"]) == (True, False)
    assert set(found["signal"]) >= {"auc", "p_value", "floor", "ceiling"}
    kept = "strategy action items labels cost score low high saves tolerance"
    assert set(found["cheapest_close"]) >= set(kept.split())
    stored = labelplan.load(Path(__file__).parents[1] / "stored/results-1/plan.json")
    assert (stored.learns, stored.cheapest_close) == (None, None)
