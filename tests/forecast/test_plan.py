from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import corpus, synthetic_table

import labelplan
from labelplan._forecast.ranking import OVER_ONE_LABEL

pytestmark = pytest.mark.usefixtures("advice_only")

STUDY = "single,adjudicate,discard"
PERFECT = {"adjudicator_accuracy": 1}  # as in the study


def plan(pilot, **options):
    return labelplan.plan(pilot, **{"trials": 10, "strategies": STUDY, **options})


@pytest.fixture(scope="module")
def noisy():
    return synthetic_table(items=400, accuracy=0.7)


def test_the_studys_finding_and_its_reversal():
    music = labelplan.plan(
        corpus("music_genre"), budget=100, from_scratch=True, strategies=STUDY, **PERFECT
    )
    assert music.recommended == "adjudicate"
    assert labelplan.plan(corpus("parlasent_en"), budget=200).recommended == "single"


def test_a_forecast_comes_true_on_fresh_synthetic_items():
    large = synthetic_table(items=2500, accuracy=0.8)
    in_pilot = large["item"] < "i0400"
    forecast = plan(large[in_pilot], budget=130, from_scratch=True, trials=20, **PERFECT)
    truth = labelplan.replay(large[~in_pilot], budgets=[130], strategies=STUDY)
    for name, own in forecast.strategies.items():
        assert own.low < truth.strategies[name].curve[0].score < own.high
        assert own.high - own.low < 0.25


def test_clean_labels_favour_single_and_dear_noisy_items_adjudication(noisy):
    assert plan(synthetic_table(accuracy=0.98), budget=60).recommended == "single"
    assert plan(noisy, budget=900, item_price=1, **PERFECT).recommended == "adjudicate"


@pytest.mark.parametrize("from_scratch", [False, True])
@pytest.mark.parametrize("pool", [None, 0, 300, 10**6])
def test_plans_stay_within_budget_and_pool(table, pool, from_scratch):
    result = plan(
        table, budget=90, pool=pool, from_scratch=from_scratch, setup_cost=10, strategies=None
    )
    for own in result.strategies.values():
        assert own.cost == pytest.approx(
            10 + own.labels * 0.0833 + own.adjudications * 0.1, abs=0.1
        )
        assert own.cost <= 90
        assert pool is None or own.items <= pool
        assert 0 <= own.low <= own.score <= own.high <= 1
    assert all(-own.behind.value <= OVER_ONE_LABEL for own in result.strategies.values())
    assert sum(line.cost for line in result.budget_lines) == pytest.approx(90)


def test_once_the_pool_is_labelled_the_rest_buys_second_labels(noisy):
    result = plan(noisy, budget=100, pool=400, strategies="single,selective", **PERFECT)
    assert result.recommended == "selective"
    assert result.strategies["selective"].items == 400
    assert result.strategies["selective"].rechecks == 400


def test_curves_flatten_and_intervals_widen_with_distance(table):
    results = [plan(table, budget=budget, from_scratch=True) for budget in (10, 80, 640, 5120)]
    errors = [1 - result.strategies["single"].score for result in results]
    assert all(a - b > b - c > 0 for a, b, c in zip(errors, errors[1:], errors[2:], strict=False))
    relative = [(s.high - s.low) / (1 - s.score) for s in (r.strategies["single"] for r in results)]
    assert all(a < b for a, b in pairwise(relative))
    assert [any("in stages" in w for w in r.basis.warnings) for r in results] == [
        False,
        False,
        False,
        True,
    ]


def test_the_pilots_labels_count_unless_from_scratch(table):
    counted, scratch = (plan(table, budget=3, from_scratch=flag) for flag in (False, True))
    assert counted.strategies["single"].score > counted.pilot_score.value
    assert scratch.strategies["single"].score < counted.pilot_score.value - 0.05


def test_a_target_costs_the_least_that_reaches_it(table):
    goal = plan(table, budget=50, strategies="single").strategies["single"].score
    result = plan(table, target=goal, strategies="single")
    cost = result.target.strategies["single"]
    assert result.budget == cost.cost == pytest.approx(50, abs=0.1)
    assert cost.low < cost.cost
    assert cost.high is None or cost.high > cost.cost


@pytest.mark.whole_plans
def test_targets_out_of_reach_and_already_met(table):
    far, met = plan(table, target=0.999), plan(table, target=0.2)
    assert not far.target.reachable
    assert "out of reach" in str(far)
    assert met.budget == 0
    assert "already meet" in str(met)


@pytest.mark.whole_plans
def test_a_flip_is_where_the_winner_changes():
    table = synthetic_table(accuracy=0.93)
    result = plan(table, budget=200, from_scratch=True, strategies="single,adjudicate")
    (flip,) = (flip for flip in result.flips if flip.factor == "item_price")
    below, above = (
        plan(
            table,
            budget=200,
            from_scratch=True,
            strategies="single,adjudicate",
            item_price=flip.value * k,
        )
        for k in (0.85, 1.15)
    )
    assert (below.recommended, above.recommended) == (result.recommended, flip.winner)
    for own in result.maps:
        row = own.winners[own.accuracies.index(own.current_accuracy)]
        assert row[own.prices.index(own.current_price)] == result.recommended
    assert set(result.maps[0].winners[-1]) == {"single"}  # perfect annotators need no checking


def test_a_test_set_and_an_overlap_are_lines_of_the_budget(table):
    result = plan(table, budget=200, test_precision=0.05, overlap=0.1, strategies="single")
    lines = {line.name: line for line in result.budget_lines}
    score = result.strategies["single"].measured[-1].score
    assert 1.645 * np.sqrt(score * (1 - score) / lines["test set"].quantity) == pytest.approx(
        0.05, abs=2e-4
    )
    assert lines["overlap"].quantity == round(0.1 * result.strategies["single"].items)
    assert sum(line.cost for line in result.budget_lines) == pytest.approx(200)


def test_one_label_an_item_forecasts_single_and_prices_the_overlap(table):
    result = plan(table.drop_duplicates("item").drop(columns="gold"), budget=50)
    assert list(result.strategies) == ["single"]
    assert result.overlap_advice.cost == pytest.approx(150 * 0.0833)
    assert any("Left out adjudicate, discard" in warning for warning in result.basis.warnings)


def test_modelled_strategies_are_marked_and_less_sure(noisy):
    disputes = noisy.groupby("item")["label"].transform("nunique") > 1
    real = plan(noisy.assign(gold=noisy["gold"].where(disputes, "")), budget=100)
    assert real.setup.scored_against == "gold and agreed labels"
    assert not any(own.modelled for own in real.strategies.values())
    partial = plan(
        noisy[(noisy["annotator"] == "a0") | (noisy["item"] < "i0080")].drop(columns="gold"),
        budget=100,
        pool=400,  # so that both reach as far past the pilot
        **PERFECT,
    )
    single, adjudicate = partial.strategies["single"], partial.strategies["adjudicate"]
    assert (single.modelled, adjudicate.modelled) == (False, True)
    assert adjudicate.high - adjudicate.low > single.high - single.low


def test_other_models_are_compared(table):
    result = plan(
        table,
        budget=50,
        compare_features="chars",
        compare_learners=["sklearn.naive_bayes.MultinomialNB"],
        jobs=1,
    )
    assert [(o.features, o.learner) for o in result.other_models] == [
        ("chars", "svm"),
        ("tfidf", "MultinomialNB()"),
    ]
    assert (
        result.other_models[0].recommended == plan(table, budget=50, features="chars").recommended
    )


def test_a_pilot_without_errors_is_no_proof_of_perfection():
    rng = np.random.default_rng(0)
    label = np.arange(60) % 2
    pilot = pd.DataFrame(
        {"f0": label * 9 + rng.random(60), "f1": rng.random(60), "a": label, "b": label}
    )
    best = plan(pilot, annotators="a,b", budget=5).strategies["single"]
    assert best.low < 0.995 < best.high


def test_a_tiny_sorted_pilot_survives_and_warns():
    result = labelplan.plan(
        Path(__file__).parents[1] / "cases/learning-curve-sorted-and-rare/input.csv", budget=20
    )
    assert any("41 items cannot support an extrapolation" in w for w in result.basis.warnings)
