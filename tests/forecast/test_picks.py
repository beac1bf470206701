"""What `plan` says of picks and of a rare class."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from support import rare_table, synthetic_table

import labelplan
from labelplan._forecast.findings import PickPlan
from labelplan._forecast.pick_advice import SURE_ENOUGH, recommend
from labelplan._forecast.pick_worth import chance_of_learning
from labelplan._forecast.signal import REUSE
from labelplan.extend import Estimate

pytestmark = pytest.mark.usefixtures("advice_only")

RARE = rare_table(items=400, share=0.1).drop(columns="gold")
ASKING = {"budget": 500, "label_price": 1, "metric": "f1:c1", "trials": 5}


@pytest.fixture(scope="module")
def plan():
    return labelplan.plan(RARE, pool=20_000, **ASKING)


def test_a_rare_class_that_is_learned_is_worth_picking(plan):
    random, uncertain = plan.picks["random"], plan.picks["uncertain"]
    assert plan.recommended_pick == "uncertain"
    assert random.score == pytest.approx(plan.strategies["single"].score)
    assert uncertain.gain.value == pytest.approx(uncertain.score - random.score)
    assert (random.rounds, uncertain.rounds) == (1, 4)
    assert uncertain.positives > 2 * random.positives == 100
    assert "With picked ones, expect" in plan.to_text(details=True)


def test_the_saving_is_what_reaches_randoms_score(plan):
    less = ASKING | {"budget": 500 - plan.picks["uncertain"].saves + 0.01}
    cheaper = labelplan.plan(RARE, pool=20_000, pick="uncertain", **less)
    assert cheaper.strategies["single"].score == pytest.approx(plan.picks["random"].score, abs=1e-3)
    assert cheaper.budget < 350


def test_a_pick_gains_with_the_choice_that_the_pool_offers(plan):
    small, used_up = (labelplan.plan(RARE, pool=size, **ASKING) for size in (1000, 500))
    gains = [own.picks["uncertain"].gain.value for own in (plan, small, used_up)]
    assert gains[0] > 2 * gains[1] > gains[2] == pytest.approx(0)
    assert used_up.recommended_pick == "random"
    assert ["Gain (90% range)" in own.to_text(details=True) for own in (small, used_up)] == [
        True,
        False,
    ]


def test_without_a_pool_no_pick_is_compared():
    plan = labelplan.plan(RARE, **ASKING)
    assert (plan.picks, plan.recommended_pick) == ({}, None)


def test_no_pick_is_recommended_where_nothing_is_learned():
    shuffled = RARE.assign(text=np.random.default_rng(0).permutation(RARE["text"]))
    assert labelplan.plan(shuffled, pool=20_000, **ASKING).recommended_pick == "random"


def test_a_weak_ranking_rules_out_learning_only_where_the_test_has_power():
    def chance(standard_score, error):
        """`error` is that of Somers' D."""
        sums = [standard_score * error, error**2 / REUSE, 1]
        return chance_of_learning(SimpleNamespace(rank_sums=np.array([[sums]]), test_share=0.2))

    assert chance(1, error=0.25) > SURE_ENOUGH > chance(-0.5, error=0.25)
    assert chance(3, error=0.06) > SURE_ENOUGH > chance(1, error=0.06)


def test_hunting_one_of_two_even_classes_is_forecast_to_lose():
    pilot = synthetic_table(items=300, classes=2, annotators=1).drop(columns="gold")
    plan = labelplan.plan(pilot, budget=50, pool=9000, pick="likely:c1", trials=5)
    assert plan.picks["likely:c1"].gain.value < 0 < plan.picks["uncertain"].gain.value
    assert plan.strategies["single"].score == plan.picks["likely:c1"].score


def test_a_model_that_labels_everything_gains_nothing_from_a_pick():
    pilot = pd.concat([RARE, RARE.assign(annotator="llm:m")])
    options = ASKING | {"pool": 20_000, "llm": ["llm:m=0.2"], "strategies": "single@llm:m"}
    plan = labelplan.plan(pilot, **options)
    assert (plan.recommended_pick, plan.picks["uncertain"].gain.value) == ("random", 0)


def test_a_pick_that_suits_only_another_strategy_stays_out_of_the_answer():
    pilot = pd.concat([RARE, RARE.assign(annotator="llm:m")])
    options = {"pool": 20_000, "llm": ["llm:m=0.7"], "strategies": "single,single@llm:m"}
    plan = labelplan.plan(pilot, **ASKING | options)
    assert (plan.recommended, plan.recommended_pick) == ("single@llm:m", "random")
    assert plan.picks["uncertain"].strategy == "single"
    assert "may pay under single" in " ".join(plan.to_text(details=True).split())


def test_look_alikes_of_the_test_items_do_not_pass_for_learning():
    """Words that no new item will have: a pick that sought them out would seem perfect."""
    random = RARE[:250].assign(text=[f"only{n} own{n} word{n % 7}" for n in range(250)])
    twins = random[random["label"] == "c1"].assign(step="new", picked="uncertain")
    twins = twins.assign(item="twin" + twins["item"], text=twins["text"] + " again")
    plan = labelplan.plan([random, twins], **ASKING)
    assert plan.strategies["single"].measured[-1].score > 0.6
    assert plan.pilot_score.value < 0.3


@pytest.mark.parametrize(
    ("gain", "chance", "learns", "advised"),
    [
        (0.03, 0.9, True, "uncertain"),
        (0.003, 0.9, True, "random"),
        (0.03, 0.55, True, "random"),
        (0.03, 0.9, False, "random"),
    ],
)
def test_a_pick_is_recommended_only_on_evidence(gain, chance, learns, advised):
    random = PickPlan("single", 100, 1, 0.5, 0.4, 0.6, Estimate(0, 0, 0), 0, 0, None)
    uncertain = replace(random, gain=Estimate(gain, None, None), chance_better=chance)
    twin = replace(uncertain, gain=Estimate(gain + 0.001, None, None))
    assert (
        recommend({"random": random, "uncertain": uncertain, "likely:x": twin}, learns) == advised
    )


def test_the_positives_to_expect_and_those_that_a_test_set_needs(plan):
    rare, score = plan.rare_class, plan.strategies["single"].score
    assert (rare.label, rare.pilot_positives) == ("c1", 40)
    assert rare.expected_positives.low < rare.expected_positives.value == pytest.approx(50)
    assert rare.test_items == 10 * rare.test_positives

    # A model with that F1, and as many false alarms as misses, on test sets of that size.
    rng, chances = np.random.default_rng(0), [score / 10, (1 - score) / 10, (1 - score) / 10]
    counts = rng.multinomial(rare.test_items, [*chances, 1 - sum(chances)], size=200)
    scores = [f1_score([1, 1, 0, 0], [1, 0, 1, 0], sample_weight=own) for own in counts]
    assert 0.88 < np.mean(np.abs(np.array(scores) - score) <= 0.05) < 0.995


def test_a_test_set_for_one_class_is_sized_by_its_positives():
    plan = labelplan.plan(RARE, **ASKING | {"budget": 5000, "test_precision": 0.1})
    assert 400 < plan.budget_lines[0].quantity <= 680


@pytest.mark.parametrize("label", ["c1", "hate speech"])
def test_the_default_metric_sees_a_rare_class_and_says_why(label):
    pilot, quick = RARE.replace({"label": {"c1": label}}), {"trials": 2, "budgets": [5]}
    found = labelplan.replay(pilot, **quick)
    assert found.setup.metric == f"f1:{label}"
    assert f'because "{label}" is rare' in found.basis.assumed[0]
    for own in labelplan.replay(pilot, metric="accuracy", **quick), replay_even(quick):
        assert own.setup.metric == "accuracy"


def test_among_several_classes_or_tasks_a_rare_one_is_seen_too():
    table, quick = synthetic_table(items=300), {"trials": 2, "budgets": [5]}
    table = table[(table["gold"] != "c2") | (table["item"] < "i0040")]
    assert labelplan.replay(table, **quick).setup.metric == "macro-f1"
    in_tasks = RARE.assign(task=RARE["item"].str[-1].astype(int) % 2)
    assert labelplan.replay(in_tasks, task="task", **quick).setup.metric == "f1:c1"


def replay_even(options):
    return labelplan.replay(synthetic_table(classes=7), **options)


def test_too_few_positives_says_how_to_get_more(plan):
    few = labelplan.plan(rare_table(items=200, share=0.025), **ASKING)
    assert "5 of its 200 random items" in few.basis.warnings[0]
    assert "About 550 more random items" in few.basis.warnings[0]
    assert "--pick likely:c1" in few.basis.warnings[0]
    assert not any("too few positives" in line for line in plan.basis.warnings)


@pytest.mark.parametrize(("gain", "advised"), [(0.002, "uncertain"), (-0.002, "random")])
def test_with_a_rare_class_uncertain_stands_unless_it_is_forecast_to_lose(gain, advised):
    random = PickPlan("single", 100, 1, 0.5, 0.4, 0.6, Estimate(0, 0, 0), 0, 0, None)
    uncertain = replace(random, gain=Estimate(gain, None, None), chance_better=0.5)
    assert recommend({"random": random, "uncertain": uncertain}, False, "uncertain") == advised
