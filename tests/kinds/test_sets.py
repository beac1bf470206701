"""Multi-label tasks, in every command that takes a file."""

import json

import krippendorff
import numpy as np
import pandas as pd
import pytest
from kind_support import TOPICS, answers, sets_table
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC
from support import corpus

import labelplan
from labelplan._kinds.multi_label import answer_of
from labelplan._learners import Svm, for_kind
from labelplan._metrics import make_metric
from labelplan.extend import MultiLabel, Predicted, Reference, TrainingSchedule

pytestmark = pytest.mark.usefixtures("advice_only")

KIND = {"kind": "multi-label"}
QUICK = {"trials": 2, "jobs": 1}


@pytest.fixture(scope="module")
def sets():
    return sets_table()


def test_alpha_matches_nltk_and_each_class_the_krippendorff_package():
    from nltk.metrics import AnnotationTask, masi_distance

    table = sets_table(60, 4, 0.15).sample(frac=0.7, random_state=0)
    found = labelplan.agreement(table, **KIND)
    given = [(who, item, frozenset(json.loads(own))) for item, who, own, _ in table.to_numpy()]
    theirs = AnnotationTask(given, lambda a, b: masi_distance(a, b) if a or b else 0).alpha()
    assert found.krippendorff_alpha == pytest.approx(theirs)
    assert (found.classes, {own.label for own in found.by_class}) == (3, set(TOPICS))
    for own in found.by_class:
        ticks = table.assign(label=table["label"].str.contains(own.label).astype(float))
        grid = ticks.pivot(index="annotator", columns="item", values="label")
        assert own.krippendorff_alpha == pytest.approx(krippendorff.alpha(grid))


@pytest.mark.parametrize(("name", "alpha"), [("brighter_romanian", 0.3154), ("told_br", 0.2879)])
def test_alpha_on_public_corpora(name, alpha):
    found = labelplan.agreement(corpus(name) / "labels.csv", **KIND)
    assert found.krippendorff_alpha == pytest.approx(alpha, abs=5e-5)


def test_merge_votes_on_each_class():
    table = answers(("a;b", "b;c", "a;c"), ("a", "b", "c"), ("a;b", "a"), ("none", "none"))
    merged = labelplan.merge(table, **KIND).table
    assert merged["label"][[0, 1, 3]].tolist() == ['["a","b","c"]', "[]", "[]"]
    assert merged["label"][2] in ('["a"]', '["a","b"]')
    assert merged["tie"].tolist() == [False, False, True, False]


def test_dawid_skene_outvotes_those_who_never_tick_a_class():
    table, truth = sets_table(200, 5, 0.02), sets_table(200, 5, 0).groupby("item")["label"].first()
    careless = table["annotator"].isin(["a0", "a1", "a2"])
    table.loc[careless, "label"] = table["label"].str.replace(r'(, )?"speed"', "", regex=True)
    found = {
        method: labelplan.merge(table, method=method, **KIND).table["label"].str.contains("speed")
        for method in ("majority", "dawid-skene")
    }
    assert not found["majority"].any()
    assert np.mean(found["dawid-skene"].to_numpy() == truth.str.contains("speed")) > 0.9


def test_the_lanes_and_the_metrics_match_scikit_learn():
    rng, kind = np.random.default_rng(0), MultiLabel()
    x = rng.normal(size=(300, 8)) / 3
    y = x[:, :3] + rng.normal(size=(300, 3)) / 6 > 0.15
    y[y.all(axis=1), 0] = False  # so a set can be predicted that no answer holds
    codes, classes = pd.factorize(np.array([answer_of(np.array(TOPICS)[row]) for row in y]))
    learner, test = for_kind(Svm(), kind, [classes]), np.arange(200, 300)
    schedule = TrainingSchedule(np.arange(200), codes[:200], np.array([200]))
    found = learner.predict(learner.prepare(x), [schedule], test, classes=classes)
    ours = found.by_question[0, 0] > 0
    theirs = OneVsRestClassifier(LinearSVC()).fit(x[:200], y[:200]).predict(x[test])
    assert np.mean(ours == theirs) > 0.99

    predicted = Predicted(found.classes[0], by_question=found.by_question[0])
    reference = Reference(np.eye(len(classes))[codes[test]], tuple(classes))
    expected = {f"{how}-f1": f1_score(y[test], ours, average=how) for how in ("micro", "macro")}
    for name, score in (expected | {"f1:login": f1_score(y[test, 1], ours[:, 1])}).items():
        assert make_metric(name, kind=kind).score(predicted, reference) == pytest.approx(score)


@pytest.mark.whole_plans
def test_an_answer_is_one_purchase_and_a_batch_comes_back(sets, tmp_path):
    options = {"budget": 10, "label_price": 0.1, **KIND, **QUICK}
    plan = labelplan.plan(sets, **options)
    assert (plan.setup.metric, plan.learns) == ("micro-f1", True)
    assert plan.strategies["single"].items == 100
    assert plan.pilot_score.value > 0.8
    assert "not back-tested" not in str(plan.basis.warnings)

    pool = sets_table(200, 1, seed=1).assign(item=lambda own: "p" + own["item"]).set_index("item")
    offer = {"pool": pool["text"].reset_index(), "pick": "likely:speed", "to": "label-studio"}
    labelplan.next(sets, strategy="single", assign="kim", out=tmp_path, **offer, **options)
    assert 'choice="multiple"' in (tmp_path / "labelling-config.xml").read_text()
    batch = pd.read_csv(tmp_path / "batch.csv")
    batch["label"] = ["; ".join(json.loads(own)) or "none" for own in pool["label"][batch["item"]]]
    assert batch["label"][batch["picked"] != "random"].str.contains("speed").mean() > 0.8
    batch.to_csv(tmp_path / "batch.csv", index=False)
    both = labelplan.convert([sets, tmp_path / "batch.csv"], **KIND)
    assert both.labels == len(sets) + len(batch)


def test_a_model_may_give_a_set_that_no_person_gave(sets):
    people = sets[sets["label"].str.count(",") < 2]
    model = sets[sets["annotator"] == "a0"].assign(annotator="llm:m")
    extra = pd.DataFrame([("new", "llm:m", json.dumps(TOPICS), "speed1 login1 billing1")])
    pilot = pd.concat([people, model, extra.set_axis(model.columns, axis=1)])
    merged = labelplan.merge(pilot, llm={"llm:m": 0}, **KIND).table.set_index("item")
    assert merged.loc["new", "label"] == answer_of(TOPICS)
    asked = {"llm": {"llm:m": 0.001}, "strategies": "single", "pool": 2000, "from_scratch": True}
    plan = labelplan.plan(pilot, budget=5, **asked, **KIND, **QUICK)
    assert "llm:m" in plan.recommended
    assert "not back-tested with multi-label tasks from several sources" in str(plan.basis.warnings)
