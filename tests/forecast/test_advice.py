"""With no flag given, the advice must not mislead."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import confusion_matrix
from source_support import PRICES, World
from support import rare_table, synthetic_table

import labelplan
from labelplan._annotators import ErrorModel, draw_classes
from labelplan._forecast.comparison import audit_of
from labelplan._forecast.ranking import Stops
from labelplan._jobs.assembly import job_of
from labelplan._replay.findings import LIKE_THE_OTHERS

pytestmark = pytest.mark.usefixtures("advice_only")

QUICK = {"trials": 5, "jobs": 1, "features": "tfidf"}
QUICK_PROJECT = {"trials": 5, "features": "tfidf"}
KEYED = synthetic_table(items=300, classes=2, accuracy=0.8)


def words(result):
    return " ".join(result.to_text(details=True).split())


def adjudicated(pilot, **options):
    found = labelplan.plan(pilot, budget=100, strategies="single,adjudicate", **QUICK, **options)
    return found.strategies["adjudicate"], LIKE_THE_OTHERS in found.basis.assumed


@pytest.mark.parametrize("options", [{}, {"adjudication_price": 0.5}])
def test_an_answer_key_or_a_price_shows_no_adjudicator(options):
    own, says_so = adjudicated(KEYED, **options)
    assert says_so
    assert own.modelled
    # Both are right, or they differ and a third, who is right four times in five, settles it.
    right = (KEYED["label"] == KEYED["gold"]).groupby(KEYED["item"]).sum()
    expected = (right == 2).mean() + 0.8 * (right == 1).mean()
    assert own.label_accuracy == pytest.approx(expected, abs=0.02)


def test_an_adjudicator_who_is_seen_or_stated_is_as_good_as_gold():
    differ = KEYED.groupby("item")["label"].transform("nunique") > 1
    hers = KEYED.drop_duplicates("item").assign(annotator="carol", label=KEYED["gold"])
    for pilot, options in (
        (KEYED, {"adjudicator_accuracy": 1}),
        (KEYED.assign(gold=KEYED["gold"].where(differ, "")), {}),
        (pd.concat([KEYED, hers]).drop(columns="gold"), {"adjudicator": "carol"}),
    ):
        own, says_so = adjudicated(pilot, **options)
        assert (says_so, own.modelled) == (False, False)
    key = pd.concat([KEYED, hers.assign(annotator="gold")]).drop(columns="gold")
    assert adjudicated(key)[1]


def test_a_real_third_label_is_the_verdict():
    pilot = synthetic_table(items=200, classes=2, annotators=3, accuracy=0.8)
    found = labelplan.plan(pilot, budget=50, strategies="adjudicate,tiebreak", **QUICK).strategies
    assert found["adjudicate"].label_accuracy == found["tiebreak"].label_accuracy
    assert not found["adjudicate"].modelled


def test_next_and_status_say_what_they_assume_and_replay_keeps_its_own(tmp_path):
    items = synthetic_table(items=600, classes=2).drop_duplicates("item")[["item", "text"]]
    pilot = KEYED.drop(columns="gold")
    labelplan.start(tmp_path / "p", items=items[300:], pilot=pilot, budget=30, **QUICK_PROJECT)
    for result in (
        labelplan.next(pilot, budget=30, **QUICK),
        labelplan.status(tmp_path / "p"),
        labelplan.next(tmp_path / "p"),
    ):
        assert LIKE_THE_OTHERS in result.basis.assumed
        assert "like the other annotators" in words(result)
    assert "always right" in words(labelplan.replay(KEYED, budgets=[10], **QUICK))


def test_accuracy_on_disputes_is_that_of_a_simulated_third_label():
    confusion = np.array([[0.9, 0.06, 0.04], [0.3, 0.6, 0.1], [0.1, 0.2, 0.7]])
    model, rng = ErrorModel(np.array([0.6, 0.3, 0.1]), confusion, 0.3), np.random.default_rng(0)
    truth = draw_classes(np.tile(model.class_shares, (200_000, 1)), rng)
    votes = model.complete(np.full((len(truth), 3), -1), truth, rng)
    simulated = (votes[:, 2] == truth)[votes[:, 0] != votes[:, 1]].mean()
    assert model.accuracy_on_disputes == pytest.approx(simulated, abs=0.01)


def easy_world(seed):
    """The learner's guesses are better than an annotator's labels."""
    table = synthetic_table(items=900, classes=2, accuracy=0.75, seed=seed)
    tells = np.random.default_rng(seed).random(900).repeat(2) < 0.85
    table["text"] += (" " + table["gold"] + "word").where(tells, "")
    in_pilot = table["item"] < "i0200"
    return table[in_pilot], table[~in_pilot].drop_duplicates("item")[["item", "text"]]


@pytest.mark.parametrize("goal", ["model", "labels"])
@pytest.mark.parametrize("has_sources", [False, True])
def test_more_money_never_recommends_less(goal, has_sources):
    (pilot, pool), options = easy_world(0), {"label_price": 1, "adjudication_price": 1}
    if has_sources:  # a poor crowd and a poor model
        world = World(crowd=0.5, expert=0.6, habit=1)
        pilot, pool, options = world.pilot, world.pool, PRICES
    question = {"goal": goal, "pool": pool, **options, **QUICK}
    budgets = np.sort(np.exp(np.random.default_rng(0).uniform([0, 3, 5, 7], [3, 5, 7, 9])))
    plans = [
        job_of(pilot, {**question, "budget": budget}).plan(advice_only=True) for budget in budgets
    ]
    scores = [plan.strategies[plan.recommended].score for plan in plans]
    assert min(np.diff([plans[0].pilot_score.value, *scores])) > -1e-4
    for name in set.intersection(*(set(plan.strategies) for plan in plans)):
        curve = sorted((p.budget, p.score) for plan in plans for p in plan.strategies[name].curve)
        scores = np.array(curve)[:, 1]
        assert (np.maximum.accumulate(scores) - scores).max() < 1e-4
    assert any(own.held_back for own in plans[-1].strategies.values())


def test_a_peak_between_rungs_is_found_and_a_later_rise_is_not_missed():
    def score(money):
        return -abs(min(money, 600) - 300) + max(money - 600, 0)

    stops = Stops(score, lowest=1, highest=np.inf)
    best = [stops.best_within(money) for money in (200, 310, 800, 2000)]
    assert best == pytest.approx([200, 300, 300, 2000], rel=2e-3)


def test_next_leaves_what_the_plan_leaves(tmp_path):
    pilot, pool = easy_world(0)
    options = {"goal": "labels", "budget": 50, "strategies": "single", "pick": "random"}
    plan = labelplan.plan(pilot, pool=pool, **options, **QUICK)
    best = plan.strategies["single"]
    assert best.held_back > 40
    assert plan.gain_from_spending_all.high < 0
    assert "forecast to lower the score" in words(plan)
    assert "too small" not in words(plan)
    batch = labelplan.next(pilot, pool=pool, **options, **QUICK)
    assert batch.cost + batch.reserve == pytest.approx(best.cost, abs=0.01)
    labelplan.start(tmp_path / "p", items=pool, pilot=pilot, **options, **QUICK_PROJECT)
    assert labelplan.next(tmp_path / "p").cost <= best.cost + 0.01


def test_a_project_stops_where_its_pick_does(tmp_path):
    pilot, pool = easy_world(0)
    options = {"goal": "labels", "budget": 150}
    plan = labelplan.plan(pilot, pool=pool, **options, **QUICK)
    assert plan.strategies[plan.recommended].buys_nothing
    labelplan.start(tmp_path / "p", items=pool, pilot=pilot, **options, **QUICK_PROJECT)
    batch = labelplan.next(tmp_path / "p")
    planned = 150 - plan.picks[plan.recommended_pick].held_back
    assert batch.cost + batch.reserve == pytest.approx(planned, rel=0.05)


def with_blind_model():
    """It finds 2 of the 18 items of the rare class."""
    people = rare_table(items=300, share=0.06, annotators=2, accuracy=0.98)
    model = people.drop_duplicates("item").assign(annotator="llm:m", label="c0")
    model.loc[model.index[model["gold"] == "c1"][:2], "label"] = "c1"
    return pd.concat([people, model]), model


def test_a_sources_accuracy_stands_beside_a_constant_answer_and_a_missed_class():
    pilot, model = with_blind_model()
    options = {"llm": {"llm:m": 0.001}, "pool": 2000, "goal": "labels", "budget": 2, **QUICK}
    found, plan = labelplan.agreement(pilot), labelplan.plan(pilot, **options)
    constant = DummyClassifier().fit(model, model["gold"]).score(model, model["gold"])
    lost, right = confusion_matrix(model["gold"], model["label"])[1]
    for own in found.by_source[-1], plan.agreement.by_source[-1]:
        assert own.baseline == pytest.approx(constant)
        assert (own.missed.label, own.missed.items, own.missed.found) == ("c1", lost + right, right)
    for text in words(found), words(plan), found._repr_html_().replace("&#34;", '"'):
        assert 'llm:m finds 2 of the 18 items of "c1"' in text
    assert "llm:m 95% 92% to 96% 94%" in words(found)
    alone = labelplan.plan(
        pilot, strategies="single@llm:m", metric="accuracy", **options | {"goal": "model"}
    )
    assert alone.sources.model_baseline == pytest.approx(constant)


def test_each_task_has_its_own_constant_answer_and_a_set_is_missed_by_class():
    rows = [
        (f"{task}{n}", task, who, label, gold)
        for task, usual in (("s", "a"), ("t", "b"))
        for n in range(40)
        for gold in [f"{usual}|z" if n < 10 else usual]
        for who, label in (("ana", gold), ("ben", gold), ("llm:m", usual))
    ]
    pilot = pd.DataFrame(rows, columns=["item", "task", "annotator", "label", "gold"])
    people, model = labelplan.agreement(pilot, kind="multi-label").by_source
    assert (model.baseline, people.missed) == (0.75, None)
    assert (model.missed.label, model.missed.items, model.missed.found) == ("z", 10, 0)


@pytest.mark.parametrize("target", [0.05, 0.5, 0.8, 0.9, 0.95, 0.99, 0.9995])
@pytest.mark.parametrize("lead", [0, 0.5, 0.95, 1])
def test_an_audit_has_the_confidence_that_it_claims(target, lead):
    audit = audit_of(np.array([target + lead * (1 - target)]), target, 10**6, 1.0)

    def lower_bound(errors):
        test = binomtest(audit.items - errors, audit.items, alternative="greater")
        return test.proportion_ci(0.95).low

    assert lower_bound(audit.most_errors) >= target > lower_bound(audit.most_errors + 1) - 1e-9


def test_a_small_pool_or_a_perfect_target_is_audited_whole():
    small, perfect = audit_of(np.ones(1), 0.9, 20, 1.0), audit_of(np.ones(1), 1.0, 10**5, 1.0)
    assert (small.items, small.most_errors) == (20, 2)
    assert (perfect.items, perfect.most_errors) == (10**5, 0)


def test_a_corrector_is_not_forecast_to_mend_every_error():
    pilot = rare_table(annotators=3, accuracy=0.95).replace({"annotator": {"a2": "llm:m"}})
    options = {"pool": 3000, "llm": {"m": 0.001}, "goal": "labels", "strategies": "correct"}
    plan = labelplan.plan(pilot, budget=40, **{**QUICK, **options})
    assert plan.setup.metric == "f1:c1" and plan.strategies[plan.recommended].score < 0.995
