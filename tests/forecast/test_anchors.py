"""The user's own scores move the forecast, and nothing that depends on it is left behind."""

from dataclasses import replace

import numpy as np
import pytest

import labelplan
from labelplan._core.intervals import interval
from labelplan._core.price_list import price_list
from labelplan._forecast.allocation import Constraints, TrainingSet
from labelplan._forecast.calibration import Measurements, calibrate, like_the_pilot
from labelplan._forecast.evidence import MERGED, PROBE
from labelplan._forecast.forecast import Forecast
from labelplan._forecast.measuring import measure
from labelplan._forecast.own_model import measurements_of
from labelplan._forecast.posterior import fit_posterior
from labelplan._options.anchors import Anchor, anchors_of
from labelplan._options.options import OPTIONS
from labelplan._project.settings import read_settings, settings_bytes
from labelplan._readers import read
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings, Workers

pytestmark = pytest.mark.usefixtures("advice_only")

QUICK = {"budget": 60, "trials": 5, "strategies": "single", "jobs": 1}


@pytest.fixture(scope="module")
def stand_in(table):
    experiment = prepare(read(table), Settings(trials=5, test_share=0.2))
    return fit_posterior(measure(experiment, Workers(jobs=1)))


def calibrated(stand_in, measured):
    constraints = Constraints(price_list(labelplan.Prices()))
    return Forecast(stand_in, (), constraints, calibration=calibrate(stand_in, measured))


def anchored(stand_in, *anchors):
    return calibrated(stand_in, measurements_of([Anchor(*own) for own in anchors]))


def at(forecast, items):
    return forecast.curve(like_the_pilot(forecast.posterior.evidence, items))


@pytest.mark.parametrize("anchor", [(100, 0.85, 0.02), (3000, 0.9, 0.01), (400, 0.45, 0.05)])
def test_at_a_lone_anchor_the_forecast_is_the_anchor_with_its_margin(stand_in, anchor):
    items, score, margin = anchor
    expected = score, score - margin, score + margin
    assert interval(at(anchored(stand_in, anchor), items)) == pytest.approx(expected, abs=0.006)


def test_the_range_widens_away_from_an_anchor(stand_in):
    posterior = anchored(stand_in, (400, 0.7, 0.01))
    assert at(posterior, 100).std() > 1.5 * at(posterior, 400).std() < at(posterior, 3200).std()


def test_two_anchors_set_the_slope(stand_in):
    steep, flat = (
        anchored(stand_in, (100, first, 0.002), (400, 0.8, 0.002)) for first in (0.6, 0.78)
    )
    assert at(steep, 100)[0] == pytest.approx(0.6, abs=0.005)
    assert at(flat, 100)[0] == pytest.approx(0.78, abs=0.005)
    assert at(steep, 1600)[0] > at(flat, 1600)[0] + 0.01


def test_the_surer_of_two_anchors_that_clash_counts_for_more(stand_in):
    posterior = anchored(stand_in, (400, 0.8, 0.005), (401, 0.7, 0.1))
    assert at(posterior, 400)[0] == pytest.approx(0.8, abs=0.01)


def test_more_items_never_score_less_even_if_the_anchors_fall(stand_in):
    posterior = anchored(stand_in, (200, 0.9, 0.005), (800, 0.7, 0.005))
    scores = np.array([at(posterior, items) for items in np.geomspace(1, 1e5, 40)])
    assert (np.diff(scores, axis=0) >= -1e-12).all()
    assert 0.7 < at(posterior, 400)[0] < 0.9


def test_without_items_any_model_guesses(stand_in):
    guess = stand_in.scores(like_the_pilot(stand_in.evidence, 0))[0]
    assert at(anchored(stand_in, (400, 0.95)), 0)[0] == pytest.approx(guess, abs=0.03)


def test_no_score_passes_what_the_test_labels_allow(stand_in):
    noisy = replace(stand_in, evidence=replace(stand_in.evidence, ceiling=0.85))
    assert 0.8 < at(anchored(noisy, (100, 0.8)), 1e5)[0] <= 0.85


def test_the_central_forecast_is_draw_0(stand_in):
    posterior, training = anchored(stand_in, (100, 0.8)), TrainingSet(np.array([900.0]), {})
    assert posterior.central.curve(training) == pytest.approx(posterior.curve(training)[:1])


def test_a_model_that_noise_harms_more_gains_more_from_better_labels(stand_in):
    def cost_of_single_labels(noisy_score):
        scores = np.array([0.8, noisy_score])
        measured = Measurements(np.full(2, 160.0), (MERGED, PROBE), scores, 1e-5 * np.eye(2))
        posterior = calibrated(stand_in, measured)
        return at(posterior, 800)[0] - posterior.curve(TrainingSet(np.array([800.0]), {}))[0]

    assert cost_of_single_labels(0.6) > 2 * cost_of_single_labels(0.78) > 0


@pytest.mark.whole_plans
def test_a_plan_is_for_the_users_model_and_says_how(table):
    plain = labelplan.plan(table, pool=2000, **QUICK)
    wide = QUICK | {"strategies": "single,adjudicate", "compare_features": "chars"}
    plan = labelplan.plan(table, pool=2000, anchor="200=93%+-1%", **wide)
    assert plan.pilot_score.value == pytest.approx(0.93, abs=0.005)
    best = plan.strategies[plan.recommended]
    assert best.score > 0.93 > plain.strategies[plain.recommended].score
    assert plan.picks["random"].score == pytest.approx(best.score)
    assert plan.other_models[0].score < 0.9
    assert "compared on a stand-in" in " ".join(plan.basis.modelled)
    assert "not back-tested with anchors" in " ".join(plan.basis.warnings)
    said, plainly = (" ".join(own.to_text(details=True).split()) for own in (plan, plain))
    assert "from your own model" in said and "rests on your 1 anchor" in said and "93.0%" in said
    assert 'add learner="finetune"' in plainly and "simple model" not in said
    assert plain.stand_in is None


def test_anchors_move_a_plan_with_sources(table):
    sources = {"budget": 60, "trials": 5, "source": {"a0": 0.1, "a[12]": 0.05}, "jobs": 1}
    plan = labelplan.plan(table, anchor={200: 0.93}, **sources)
    assert all(own.score > 0.9 for own in plan.strategies.values())


def test_a_model_that_learns_is_not_written_off_with_its_stand_in(table):
    blind = table.assign(text="the same words " + table["item"])
    assert labelplan.plan(blind, **QUICK).learns is False
    plan = labelplan.plan(blind, anchor={200: 0.8}, **QUICK)
    assert plan.learns
    assert "stand-in learns nothing" in plan.basis.warnings[0]


@pytest.mark.parametrize(
    ("anchor", "warning"),
    [({100: 0.9, 200: 0.6}, "scored less on 200 items"), ({200: 0.2}, "no better than a guess")],
)
def test_doubtful_anchors_get_a_warning(table, anchor, warning):
    assert warning in " ".join(labelplan.plan(table, anchor=anchor, **QUICK).basis.warnings)


def read_anchors(given):
    return anchors_of({"anchor": OPTIONS["anchor"].checked(given)})


@pytest.mark.parametrize(
    "given",
    ["1,600=78%+-2%", ["1600 = 0.78 ± 0.02"], {np.int64(1600): "78% +/- 2%"}, {"1600": ".78+-.02"}],
)
def test_an_anchor_is_read_as_people_write_it(given):
    assert read_anchors(given) == (Anchor(1600, 0.78, 0.02),)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("400=78", "85%"),
        ("0.78=400", "whole number"),
        ("0=0.5", "from 1"),
        ("400", "ITEMS=SCORE"),
        ("400=nan", "from 0 to 1"),
        ("400=78%+-2", "mixes"),
        ("400=0.7+-0", "above 0"),
        (["400=0.7", "400=0.8"], "twice"),
        ({400: 0.7, "400": 0.8}, "twice"),
        ({400: [0.7]}, "not of the form"),
    ],
)
def test_a_bad_anchor_says_what_is_wrong(given, message):
    with pytest.raises(labelplan.InputError, match=message):
        read_anchors(given)


def test_a_project_keeps_its_anchors(tmp_path):
    anchor = OPTIONS["anchor"].checked(["200=0.7", "400=78%+-2%"])
    settings = {"budget": 9, "classes": ("a", "b"), "anchor": anchor}
    (tmp_path / "labelplan.toml").write_bytes(settings_bytes(settings, {}))
    assert anchors_of(read_settings(tmp_path)) == (Anchor(200, 0.7), Anchor(400, 0.78, 0.02))
