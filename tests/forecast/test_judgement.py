"""The parts of a plan's judgement that its headline figures do not show."""

from dataclasses import replace

import numpy as np
import pytest
from forecast_support import evidence_of, priced
from scipy.optimize import isotonic_regression
from sklearn.metrics import f1_score
from source_support import PRICES, World
from support import rare_table

import labelplan
from labelplan._core.price_list import price_list
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, Source, Sources
from labelplan._forecast.allocation import TrainingSet
from labelplan._forecast.break_even import _in_runs
from labelplan._forecast.curve import rising, strength
from labelplan._forecast.labels import LabelEvidence
from labelplan._forecast.posterior import fit_posterior
from labelplan._forecast.returns import risk_of
from labelplan._state import Answers, State, records_of
from labelplan._strategies import ModelAlone

MODEL = Sources(further=(Source("llm:m", ("llm:m",), is_model=True),))
ALONE = ModelAlone(MODEL, 2)


def with_a_model(gap=0.0, error=0.0, pool=1e6):
    """The model is 80% right, give or take `error`, and its labels cost the learner `gap`."""
    evidence, names = evidence_of(), ("single", ALONE.key, "pilot", "guess")
    rates = {
        k: replace(own, answers=np.append(own.answers, 0)) for k, own in evidence.rates.items()
    }
    rates[ALONE.key] = replace(rates["single"], answers=np.array([0, 0, 1.0]))
    accuracy, covariance = np.array([0.85, 0.8, 0.98, 0.65]), np.diag([0, error**2, 0, 0])
    trained = {"pilot": np.full(20, 0.66), ALONE.key: 0.66 - gap + np.resize([-1e-3, 1e-3], 20)}
    labels = LabelEvidence(
        rates, names, accuracy, covariance, accuracy, covariance, 500, 2, trained
    )
    forecast = priced(replace(evidence, rates=rates), pool=pool)
    prices = price_list(labelplan.Prices(label_price=1), MODEL, {"llm:m": 1})
    constraints = replace(forecast.constraints, prices=prices)
    return replace(forecast, constraints=constraints, labels=labels, spends_all=True)


def test_a_model_whose_labels_taught_less_in_the_pilot_is_forecast_to_teach_less():
    harmless, harmful = (with_a_model(gap).score(ALONE, 8000) for gap in (0, 0.08))
    clean = with_a_model().curve(TrainingSet(np.array([8500.0]), {"pilot": np.array([8500.0])}))[0]
    assert (harmless - 0.5) / (clean - 0.5) > 0.9
    assert (harmful - 0.5) / (clean - 0.5) == pytest.approx(0.58, abs=0.06)  # half was lost


@pytest.mark.parametrize(("pool", "spread"), [(1e6, 0.02), (500, 0.02 * np.sqrt(2))])
def test_label_accuracy_is_as_unsure_as_the_pilot_and_the_pool_make_it(pool, spread):
    forecast = with_a_model(error=0.02, pool=pool)
    draws = forecast._placement.label_scores(ALONE, forecast.allocation(ALONE, 100), False)
    assert (draws[0], draws.std()) == pytest.approx((0.8, spread), rel=0.08)


def test_a_larger_pilot_pays_only_in_a_close_call_with_much_money_at_stake():
    def pays(lead, budget):
        forecast = priced(evidence_of(lead=lead, noise=0.03))
        return risk_of(forecast, forecast.rank(budget), budget).larger_pilot_pays

    assert (pays(0.07, 100_000), pays(0.07, 1000), pays(0.6, 100_000)) == (True, False, False)


def test_as_a_lead_fades_single_catches_up_and_clean_labels_lose_nothing():
    posterior = fit_posterior(evidence_of(features="tabular", lead=0.1))
    lasting, items = replace(posterior, fade=np.ones_like(posterior.fade)), np.array([6400.0])

    def at(own, name):
        return strength(own.scores(TrainingSet(items, {name: items}))[0])

    assert at(posterior, "adjudicate") == pytest.approx(at(lasting, "adjudicate"), abs=1e-3)
    assert at(posterior, "single") > at(lasting, "single") + 0.03


@pytest.mark.parametrize(("has_adjudicator", "verdict"), [(True, 4), (False, 6)])
def test_work_for_no_source_takes_the_cheapest_label_and_the_dearest_judge(
    has_adjudicator, verdict
):
    further = Source("expert", ("e",)), Source("crowd", ("a", "b")), *MODEL.further
    sources = Sources(further=further, has_adjudicator=has_adjudicator)
    named = {"expert": 6, "crowd": 1, "llm:m": 0.01}
    prices = price_list(labelplan.Prices(adjudication_price=4), sources, named).answer_prices
    assert prices[[ANNOTATORS, ADJUDICATOR]].tolist() == [1, verdict]


def test_answers_bought_out_of_doubt_stay_out_of_a_record():
    """People agree on 100 random items, and differ on the 100 that were re-checked."""
    items = np.arange(200)
    first, second = (Answers.one_each(items, own % 2) for own in (items, items + (items >= 100)))
    state = State(200, ("x", "y"), first.followed_by(second._replace(selected=items >= 100)))
    assert records_of(state).by_source[ANNOTATORS].accuracy > 0.95


def test_isotonic_regression_is_scipys():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(5, 12)), rng.uniform(1e-6, 1, 12)
    expected = [isotonic_regression(own, weights=weights).x for own in values]
    np.testing.assert_allclose(rising(values, weights), expected)


@pytest.mark.parametrize("ends", [(0, 0), (1, 2), (7, 19), (22, 23)])
def test_a_row_of_the_map_is_exact_where_winners_lie_in_runs(ends):
    def winner(value):
        return "abc"[np.searchsorted(ends, value, "right")]

    assert _in_runs(winner, range(24)) == tuple(map(winner, range(24)))


def test_a_sources_break_even_price_is_where_the_plan_changes():
    world = World()
    pilot = world.pilot[world.pilot["annotator"] != "llm:m"]

    def plan(prices):
        how = {"budget": 300, "strategies": "single", "trials": 2, "jobs": 1}
        return labelplan.plan(pilot, source=PRICES["source"] | prices, **how)

    flip = next(own for own in plan({}).flips if own.source == "expert")
    away = 1.1 if flip.value > flip.current else 0.9
    assert plan({"expert": flip.value * away}).recommended == flip.winner
    assert plan({"expert": flip.value / away}).recommended != flip.winner


def test_labels_as_the_goal_are_scored_by_the_metric():
    pilot = rare_table(items=400, annotators=2, accuracy=0.9)
    how = {"budget": 1000, "pool": 500, "goal": "labels", "strategies": "single", "trials": 2}
    plan = labelplan.plan(pilot, label_price=1, jobs=1, **how)
    single = plan.strategies["single"]
    assert (plan.setup.metric, single.items) == ("f1:c1", 500)
    expected = f1_score(pilot["gold"], pilot["label"], pos_label="c1")
    assert single.score == pytest.approx(expected, abs=0.03)
    assert 0.05 < single.high - single.low < 0.3
    assert single.label_accuracy == pytest.approx(0.9, abs=0.03)
