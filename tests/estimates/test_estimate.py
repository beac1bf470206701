"""`estimate`, and planning and dealing for it, as a user meets them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from estimate_support import MONEY, World, margin
from llm_mock import MockServer
from project_support import fill_round, run
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import labelplan

WORLD = World()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, no_certificates):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def files():
    return WORLD.sample(budget=300)[0]


def test_a_pilot_alone_gives_wilsons_interval_at_any_level():
    found, hits = (
        labelplan.estimate(WORLD.pilot, level=0.95),
        (WORLD.pilot["label"] == "unsafe").sum(),
    )
    own = found.shares["unsafe"]
    assert (own.low, own.high) == pytest.approx(proportion_confint(hits, 100, 0.05, "wilson"))
    assert (own.value, found.items, found.whose) == (hits / 100, None, "ana")
    assert "95% Wilson" in found.methods


def test_a_pool_that_is_labelled_whole_leaves_no_doubt():
    found = labelplan.estimate(WORLD.pilot, pool=WORLD.items[:100])
    assert margin(found) == pytest.approx(0) and found.items == 100


def test_a_stratified_sample_beats_random_labels(files):
    plan = labelplan.plan(WORLD.pilot, pool=WORLD.pool, budget=300, **MONEY)
    found, best = labelplan.estimate(files, pool=WORLD.pool), plan.strategies["stratified"]
    assert plan.recommended == "stratified"
    assert plan.sample.random_labels > 1.5 * best.items and found.sampled == 400
    assert found.shares["unsafe"].low < WORLD.share < found.shares["unsafe"].high
    assert sum(own.value for own in found.shares.values()) == pytest.approx(1)
    assert "Random items alone would take" in " ".join(str(plan).split())


def test_the_plan_forecasts_the_margin_on_average():
    ratios = []
    for world in (World(items=1200, accuracy=0.85, seed=seed) for seed in range(5)):
        plan = labelplan.plan(world.pilot, pool=world.pool, budget=300, **MONEY)
        found = labelplan.estimate(world.sample(budget=300)[0], pool=world.pool)
        ratios.append(plan.strategies[plan.recommended].score / margin(found))
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_the_chances_come_back_in_any_file_and_need_no_model(files):
    usual = labelplan.estimate(files, pool=WORLD.pool).shares
    labelplan.convert(files, out="both")
    assert labelplan.estimate("both", pool=WORLD.pool).shares == usual
    counted = (pd.concat(files)["label"] == "unsafe").mean()
    for pool in WORLD.items, None:
        found = labelplan.estimate(files, pool=pool)
        assert found.shares["unsafe"].low < WORLD.share < found.shares["unsafe"].high < counted
        assert found.items == pytest.approx(2000, abs=1)


def test_a_sample_with_an_empty_stratum_waits(files):
    batch = files[1]
    part = batch.assign(label=batch["label"].where(batch["picked"] == batch["picked"][0], ""))
    found = labelplan.estimate([WORLD.pilot, part], pool=WORLD.pool)
    assert found.sampled == 100 and "cannot be used yet" in found.basis.warnings[0]


def test_groups_and_their_gap(files):
    found = labelplan.estimate(files, pool=WORLD.pool, by="system")
    due = (WORLD.truth == "unsafe").groupby(WORLD.items["system"].to_numpy()).mean()
    for name, own in found.groups.items():
        assert own["unsafe"].value == pytest.approx(due[name], abs=0.04)
    (gap,) = (own for own in found.gaps if own.label == "unsafe")
    assert (gap.first, gap.second) == ("a", "b") and gap.low < due["a"] - due["b"] < gap.high < 0
    assert "clustering" not in found.methods


def test_a_margin_is_reached_for_about_its_forecast_cost_and_no_more():
    plan = labelplan.plan(WORLD.pilot, pool=WORLD.pool, margin=0.02, **MONEY)
    files, spent = WORLD.sample(margin=0.02, budget=1500)
    costs = plan.target.strategies
    assert 0.018 < margin(labelplan.estimate(files, pool=WORLD.pool)) <= 0.02
    assert costs["stratified"].low <= spent <= costs["stratified"].high < costs["single"].cost


def test_more_money_never_gives_a_wider_margin():
    each = [
        labelplan.plan(WORLD.pilot, pool=WORLD.pool, budget=b, **MONEY) for b in (9, 90, 900, 9000)
    ]
    scores = [own.strategies[own.recommended].score for own in each]
    assert scores == sorted(scores, reverse=True) and scores[-1] < 1e-3 and each[-1].pool_is_limit


@pytest.mark.parametrize(
    ("price", "accuracy", "pays"), [(0.005, 0.95, True), (0.12, 0.85, False), (0.005, 0.5, False)]
)
def test_a_model_labels_the_pool_only_where_that_pays(price, accuracy, pays):
    world = World(accuracy=accuracy)
    pilot, options = [world.pilot, world.pool[:100]], {"pool": world.items, "llm": {"m": price}}
    plan = labelplan.plan(pilot, budget=300, **options, **MONEY)
    assert plan.sample.model_pays == {"llm:m": pays}
    files, spent = world.sample(pilot, 300, **options)
    found = labelplan.estimate(files, pool=world.items)
    assert 299 < spent <= 300 + 1e-6 and found.models == ("llm:m",) * pays


def test_a_model_that_has_answered_only_the_pilot_makes_no_strata():
    alone = labelplan.estimate(WORLD.pilot, pool=WORLD.items)
    assert (
        labelplan.estimate([WORLD.pilot, WORLD.pool[:100]], pool=WORLD.items).shares == alone.shares
    )
    second = WORLD.pilot.assign(annotator="llm:other")
    with_one = labelplan.estimate(WORLD.pilot, pool=WORLD.pool).shares
    assert labelplan.estimate([WORLD.pilot, second], pool=WORLD.pool).shares == with_one


def test_with_no_model_the_sample_is_random_and_repeated_texts_count():
    pool = WORLD.items.assign(
        text=WORLD.items["text"].where(WORLD.truth.to_numpy() == "safe", "same")
    )
    pilot = WORLD.pilot.drop(columns="text")
    files, _ = WORLD.sample([pilot], 400, pool=pool)
    assert set(files[1]["picked"]) == {"random"} and len(files) == 2
    assert (files[1]["text"] == "same").mean() == pytest.approx(WORLD.share, abs=0.05)


def test_a_rare_class_that_only_the_model_has_found_can_matter_most():
    world = World(share=0.01, accuracy=0.995)
    pilot = world.pilot[world.pilot["label"] == "safe"]
    files, _ = world.sample([pilot], 200, metric="share:unsafe")
    assert (files[1]["label"] == "unsafe").sum() > 8  # where random items would hold 2


def picked(rows):
    columns = {"annotator": "ana", "step": "new", "picked": "uncertain", "price": 1}
    return WORLD.answered(rows[["item", "text"]].assign(earlier_labels="", **columns))


def test_picked_items_never_speak_for_others():
    unsafe = picked(WORLD.items[100:][WORLD.truth.to_numpy()[100:] == "unsafe"][:300])
    found = labelplan.estimate([WORLD.pilot, unsafe], pool=WORLD.items)
    assert found.shares == labelplan.estimate(WORLD.pilot, pool=WORLD.items).shares
    with pytest.raises(labelplan.InputError, match=r"300 items, picked.*label at least 100 random"):
        labelplan.estimate(unsafe, pool=WORLD.items)
    # They have drained the pool, which a later sample must allow for.
    files, _ = WORLD.sample([WORLD.pilot, unsafe], 600, pool=WORLD.items)
    later = labelplan.estimate(files, pool=WORLD.items).shares["unsafe"]
    assert later.low < WORLD.share < later.high


def test_a_pilot_that_is_unlike_its_pool_is_pointed_out():
    unsafe = WORLD.answered(
        WORLD.items[WORLD.truth.to_numpy() == "unsafe"][:60].assign(annotator="a")
    )
    assert "unlike" in labelplan.estimate(unsafe, pool=WORLD.pool).basis.warnings[0]
    assert not labelplan.estimate(WORLD.pilot, pool=WORLD.pool).basis.warnings


def test_a_mean_rating_has_about_students_interval():
    ratings = np.random.default_rng(0).binomial(4, 0.6, 300) + 1
    pilot = pd.DataFrame({"item": range(300), "annotator": "ana", "label": ratings})
    found = labelplan.estimate(pilot, kind="ordinal").mean
    due = stats.t.interval(0.9, 299, ratings.mean(), stats.sem(ratings))
    assert found.value == pytest.approx(ratings.mean())
    assert (found.low, found.high) == pytest.approx(due, abs=0.005)


def test_sets_of_classes_have_a_share_each():
    pilot = pd.DataFrame(
        {"item": range(40), "annotator": "ana", "label": ["a;b", "a", "none", "a"] * 10}
    )
    found = labelplan.estimate(pilot, kind="multi-label").shares
    assert {name: own.value for name, own in found.items()} == {"a": 0.75, "b": 0.25}


def test_intervals_count_groups():
    pilot = pd.DataFrame({"item": range(400), "annotator": "ana", "chat": np.repeat(range(40), 10)})
    pilot["label"] = np.where(pilot["chat"] % 4 == 0, "unsafe", "safe")
    as_forty = np.diff(proportion_confint(10, 40, 0.1, "wilson"))[0] / 2
    assert margin(labelplan.estimate(pilot, group="chat")) == pytest.approx(as_forty, rel=0.06)


def test_whose_judgement_it_is_and_their_bias_against_gold():
    gold = WORLD.pilot.assign(gold=WORLD.pilot["label"])
    crowd = gold.assign(annotator="crowd:a", label=gold["label"].mask(gold.index < 30, "unsafe"))
    found = labelplan.estimate(crowd)
    added = ((gold.index < 30) & (gold["label"] == "safe")).mean()
    assert found.bias["unsafe"].value == pytest.approx(added) and "bias" in found.basis.warnings[0]
    both = [crowd[:60], gold.assign(annotator="expert")]
    found = labelplan.estimate(both, source={"crowd": 0.1, "expert": 1})
    assert found.whose == "expert" and found.bias["unsafe"].value == pytest.approx(0)


def test_a_project_goes_from_texts_to_shares():
    world = World(items=300, accuracy=0.98)
    said = dict(zip(world.pool["text"], world.pool["label"], strict=True))
    truth = dict(zip(world.items["text"], world.truth, strict=True))
    with MockServer(said.get) as server:
        asking = {"model": "m", "base_url": server.url, "llm": {"m": 0.01}}
        labelplan.start(
            "p",
            items=world.items,
            budget=140,
            classes="safe,unsafe",
            assign="ana",
            **asking,
            **MONEY,
        )
        for number in range(1, 9):
            labelplan.autolabel("p")
            fill_round(number, gold=truth)
            if labelplan.next("p").done:
                break
    status, found = labelplan.status("p"), labelplan.estimate("p", by="system")
    assert [own.strategy for own in status.history] == ["single", "stratified@llm:m", "stratified"]
    assert (status.spent, status.next_step) == (pytest.approx(140), "labelplan estimate p")
    assert status.history[-1].measured == pytest.approx(margin(found))
    assert (
        found.sampled == 137
        and found.shares["unsafe"].low < world.share < found.shares["unsafe"].high
    )
    assert labelplan.evaluate("p").models["llm:m"].beats_baseline
    assert "labelplan estimate" in run("merge p").stdout


def test_reports_are_written_and_open_again(files):
    for command, options in (
        (labelplan.estimate, {"by": "system"}),
        (labelplan.evaluate, {"by": "system"}),
        (labelplan.plan, {"budget": 50, "margin": 0.01, **MONEY}),
    ):
        found = command(files, pool=WORLD.pool, out=command.__name__, **options)
        assert labelplan.load(Path(command.__name__, "result.json")).to_dict() == found.to_dict()
        assert "<svg" in Path(command.__name__, "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("estimate pilot.csv --by sytem", "--by"),
        ("estimate pilot.csv --level 90", "--level"),
        ("estimate pilot.csv --metric f1:unsafe", "share:CLASS"),
        ("estimate pilot.csv --metric share:usafe", 'no class "usafe"'),
        ("plan pilot.csv --goal estimate", "--margin 0.03"),
        ("plan pilot.csv --margin 0.03", "--goal estimate"),
        ("plan pilot.csv --goal estimate --budget 5 --features tfidf", "trains nothing"),
        (
            "next pilot.csv --goal estimate --budget 5 --strategy adjudicate --out o",
            "one of: single",
        ),
        ("merge pilot.csv --goal estimate --out o.csv", "labelplan estimate"),
        ("evaluate pilot.csv", "--predictions"),
    ],
)
def test_a_wrong_command_says_what_to_do(line, message):
    WORLD.pilot.to_csv("pilot.csv", index=False)
    assert message in run(line, 2).stderr


def test_a_round_too_small_for_the_strata_is_not_wasted():
    files, _ = WORLD.sample(budget=1)
    assert labelplan.estimate(files, pool=WORLD.pool).sampled == 101
