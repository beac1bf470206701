"""Ratings, in every command that takes a file."""

import krippendorff
import numpy as np
import pandas as pd
import pytest
from kind_support import answers, ratings_table
from scipy.special import ndtr
from sklearn.metrics import cohen_kappa_score, mean_absolute_error
from support import corpus

import labelplan
from labelplan._forecast.separation import SEPARATIONS, best_scores
from labelplan._metrics import make_metric
from labelplan.extend import Kind, Ordinal, Predicted, Reference

pytestmark = pytest.mark.usefixtures("advice_only")

WORDS = dict(zip("12345", ["awful", "weak", "so-so", "fine", "superb"], strict=True))
QUICK = {"trials": 2, "jobs": 1}


@pytest.fixture(scope="module")
def ratings():
    return ratings_table()


def grid(table):
    return table.pivot(index="annotator", columns="item", values="label").astype(float)


@pytest.mark.parametrize("seed", range(3))
def test_alpha_matches_the_krippendorff_package(seed):
    table = ratings_table(60, 4, 1.0, seed).sample(frac=0.6, random_state=seed)
    found = labelplan.agreement(table, kind="ordinal")
    for level, own in ("ordinal", found.krippendorff_alpha), ("nominal", found.nominal_alpha):
        assert own == pytest.approx(krippendorff.alpha(grid(table), level_of_measurement=level))
    assert found.alpha_low < found.by_task[0].krippendorff_alpha < found.alpha_high


@pytest.mark.parametrize(
    ("name", "alpha"), [("popquorn_offensiveness", 0.2865), ("movie_ratings", 0.4724)]
)
def test_alpha_on_public_corpora(name, alpha):
    found = labelplan.agreement(corpus(name) / "labels.csv", kind="ordinal")
    assert found.krippendorff_alpha == pytest.approx(alpha, abs=5e-5)


def test_weighted_kappa_near_misses_and_lean():
    table = ratings_table(annotators=2)
    second = table["annotator"] == "a1"
    table.loc[second, "label"] = (table["label"][second].astype(int) + 1).clip(1, 5).astype(str)
    found, (one, other) = labelplan.agreement(table, kind="ordinal"), grid(table).to_numpy()
    assert found.weighted_kappa == pytest.approx(cohen_kappa_score(one, other, weights="quadratic"))
    assert found.within_tolerance == pytest.approx(np.mean(abs(one - other) <= 1))
    leans = {own.annotator: own.lean for own in found.by_annotator}
    assert leans == pytest.approx({"a0": (one - other).mean(), "a1": (other - one).mean()})
    assert "a1 (+0.8)" in " ".join(found.explanations)
    assert "Weighted kappa" in str(found)


def test_words_in_their_order_are_as_good_as_numbers(ratings):
    worded = ratings.assign(label=ratings["label"].map(WORDS))
    by_number = labelplan.merge(ratings, kind="ordinal").table
    by_word = labelplan.merge(worded, order=list(WORDS.values())).table
    pd.testing.assert_frame_equal(by_word, by_number.assign(label=by_number["label"].map(WORDS)))


def test_a_usual_scale_of_words_needs_no_order():
    table = answers(("Strongly agree", "Disagree", "Agree"), ("Neutral",))
    assert labelplan.merge(table, kind="ordinal").table["label"][0] == "Agree"


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (("meh", "wow"), {"kind": "ordinal"}, "cannot be told from their words"),
        (("1", "2", "3", "unsure"), {"kind": "ordinal"}, 'missing="unsure"'),
        (("low", "top"), {"order": "low,high"}, '"top" is not in'),
        (("1 bad", "1 poor"), {"kind": "ordinal"}, "repeat a number"),
        (("1", "2"), {"kind": "classes", "tolerance": 1}, "is for ratings"),
        (("1", "2"), {"kind": "boxes"}, "classes, ordinal, multi-label"),
        (("1", "2"), {"strategy": "average-3"}, "takes the mean of ratings"),
    ],
)
def test_refusals(labels, options, message):
    with pytest.raises(labelplan.InputError, match=message):
        labelplan.merge(answers(labels, labels), **options)


def test_a_scale_without_a_kind_gets_no_verdict_that_depends_on_it(ratings):
    plain, ordered, unsaid = (
        labelplan.agreement(ratings, kind=kind) for kind in ("classes", "ordinal", None)
    )
    assert (plain.rating, ordered.rating, unsaid.rating) == ("poor", "good", "unclear")
    assert unsaid.krippendorff_alpha == plain.krippendorff_alpha
    assert unsaid.ordinal_alpha == ordered.krippendorff_alpha
    assert plain.ordinal_alpha is None
    assert "should improve" not in str(unsaid)
    assert "look like a scale" in str(labelplan.merge(ratings))
    assert "look like a scale" not in str(labelplan.merge(ratings, kind="classes"))
    noisy = labelplan.agreement(ratings_table(noise=2))
    assert noisy.rating == "poor"
    assert noisy.ordinal_alpha > noisy.krippendorff_alpha


def test_merge_takes_the_median_and_a_strategy_the_mean():
    table = answers("135", "15", "115", "24", "12")
    median = labelplan.merge(table, kind="ordinal").table
    assert median["label"].tolist()[:4] == ["3", "3", "1", "3"]
    assert median["mean"].tolist() == pytest.approx([3, 3, 7 / 3, 3, 1.5])
    assert median["tie"].tolist() == [False] * 4 + [True]
    assert labelplan.merge(table, kind="ordinal", strategy="average-3").table["label"][2] == "2"
    halves = labelplan.merge(answers(*["12"] * 200), kind="ordinal").table["label"]
    assert 0.4 < (halves == "1").mean() < 0.6


@pytest.mark.parametrize(("tolerance", "disputed"), [(None, "i2 i3"), (0, "i1 i2 i3"), (2, "i3")])
def test_near_misses_need_no_adjudicator(tolerance, disputed):
    options = {"kind": "ordinal", "tolerance": tolerance, "strategy": "adjudicate"}
    rows = labelplan.next(answers("33", "34", "24", "15"), budget=5, pool=0, **options).table
    assert sorted(rows.loc[rows["step"] == "adjudicate", "item"]) == disputed.split()


def test_metrics_match_scikit_learn():
    truth, guess = np.random.default_rng(0).integers(4, size=(2, 80))
    guess[:40], places = truth[:40], np.array([3, 1, 4, 2])
    asked = Predicted(guess[None]), Reference(np.eye(4)[truth], ("3", "1", "4", "2"))
    kappa, close = (make_metric(name, kind=Ordinal()) for name in ("weighted-kappa", "closeness"))
    pair = places[truth], places[guess]
    assert kappa.score(*asked) == pytest.approx(cohen_kappa_score(*pair, weights="quadratic"))
    assert close.score(*asked) == pytest.approx(1 - mean_absolute_error(*pair) / 3)


def test_kappa_by_separation_matches_a_normal_margin():
    """Of two equally common ratings that lie d apart, the share Phi(d / 2) are told rightly."""
    reference = Reference(np.eye(2), ("1", "2"))
    found = best_scores(make_metric("weighted-kappa", kind=Ordinal()), Ordinal(), reference, 4000)
    assert found == pytest.approx(2 * ndtr(SEPARATIONS / 2) - 1, abs=0.04)


@pytest.mark.whole_plans
def test_a_plan_averages_and_next_buys_what_it_says(ratings, tmp_path):
    options = {"kind": "ordinal", "budget": 60, **QUICK}
    plan = labelplan.plan(ratings, out=tmp_path / "plan", **options)
    assert (plan.setup.kind, plan.setup.metric, plan.learns) == ("ordinal", "weighted-kappa", True)
    assert {"average-2", "average-3"} <= plan.strategies.keys()
    assert plan.pilot_score.value > 0.65
    adjudicate = plan.strategies["adjudicate"]
    assert 0 < adjudicate.adjudications < 0.15 * adjudicate.items
    batch = labelplan.next(ratings, strategy="adjudicate", **options)
    assert batch.new_items == pytest.approx(adjudicate.items, rel=0.01)
    assert labelplan.load(tmp_path / "plan" / "result.json").agreement.kind == "ordinal"


def test_the_learner_uses_the_order(ratings):
    options = {"strategies": "single", "metric": make_metric("closeness", kind=Ordinal()), **QUICK}
    ordered, plain = (
        labelplan.plan(ratings, budget=1, kind=kind, test_share=0.5, **options).pilot_score.value
        for kind in ("ordinal", "classes")
    )
    assert ordered > plain


def test_sources_picks_and_a_pool(ratings, tmp_path):
    pilot = ratings.replace({"annotator": {"a0": "llm:m"}})
    pool = ratings_table(200, 1, seed=1).assign(item=lambda own: "p" + own["item"])
    options = {"kind": "ordinal", "pool": pool[["item", "text"]]}
    asked = {"llm": {"llm:m": 0.001}, "strategies": "single,average-2,correct", **options}
    plan = labelplan.plan(pilot, budget=5, max_items=80, **asked, **QUICK)
    assert "llm:m" in plan.recommended
    assert plan.strategies[plan.recommended].label_accuracy is None

    guessed = labelplan.merge(ratings, goal="labels", **options).table.set_index("item")
    assert np.corrcoef(guessed["mean"][pool["item"]], pool["label"].astype(int))[0, 1] > 0.65
    picked = {"strategy": "single", "pick": "likely:5", "to": "label-studio", "out": tmp_path}
    rows = labelplan.next(ratings, budget=2, **picked, **options).table
    chosen = pool["item"].isin(rows.loc[rows["picked"] == "likely:5", "item"])
    assert pool.loc[chosen, "label"].astype(int).mean() > 4


def test_a_kind_of_ones_own():
    class Tree(Kind):
        name = "tree"

        def near_misses(self, answers):
            parents = np.array([answer.partition("/")[0] for answer in answers])
            return parents[:, None] == parents

        def distances(self, answers, counts):
            return 1.0 - self.near_misses(answers)

    table = answers(("a/x", "a/y"), ("b/x", "b/y"))
    assert labelplan.agreement(table, kind=Tree()).krippendorff_alpha == 1
    table = answers(("a/x", "a/y"), ("a/x", "b/y"))
    batch = labelplan.next(table, kind=Tree(), strategy="adjudicate", budget=5, pool=0)
    assert batch.table["item"].tolist() == ["i1"]
