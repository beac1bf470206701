"""labelplan.Classifier is a scikit-learn estimator, and the model that plans and projects score."""

import pickle

import numpy as np
import pandas as pd
import pytest
from kind_support import ratings_table, sets_table
from project_support import fill_round, start
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_checks
from support import make_pilot, rare_table, synthetic_table

import labelplan
from labelplan import Classifier
from labelplan._core.content import pack
from labelplan._features import Features, build_features, builders_of
from labelplan._learners import Svm, TrainingSchedule
from labelplan._metrics import make_metric

TABLE = synthetic_table(items=300, annotators=1)
TRAIN, TEST = TABLE[:200], TABLE[200:]
WEIGHTS = np.random.default_rng(0).random(200)


class OnTexts(Classifier):
    """scikit-learn's checks pass rows of numbers, which this spells as words."""

    def _items(self, X):
        rows = np.round(np.asarray(X, float) * 4).astype(int).clip(-999, 999) + 1000
        texts = [" ".join(f"c{k}v{n} c{k}w{n // 3}" for k, n in enumerate(row)) for row in rows]
        return super()._items(texts)


@pytest.mark.parametrize(
    "check",
    [
        *("estimator_cloneable", "estimator_repr", "estimator_tags_renamed", "valid_tag_types"),
        *("no_attributes_set_in_init", "parameters_default_constructible", "mixin_order"),
        *("get_params_invariance", "set_params", "do_not_raise_errors_in_init_or_set_params"),
        *("estimators_unfitted", "estimators_overwrite_params", "dont_overwrite_parameters"),
        *("estimators_fit_returns_self", "estimators_pickle", "dict_unchanged", "fit_idempotent"),
        *("fit_score_takes_y", "pipeline_consistency", "fit_check_is_fitted", "requires_y_none"),
        *("methods_subset_invariance", "methods_sample_order_invariance", "classifiers_classes"),
        *("classifiers_one_label", "decision_proba_consistency", "all_zero_sample_weights_error"),
        *("sample_weights_list", "sample_weights_pandas_series", "sample_weights_shape"),
        "sample_weights_not_overwritten",
    ],
)
def test_scikit_learns_checks(check):
    if not (run := getattr(estimator_checks, f"check_{check}", None)):
        pytest.skip("this scikit-learn lacks the check")
    run("Classifier", OnTexts())


def test_it_is_a_weighted_linear_svm_on_the_trials_features():
    model = Classifier().fit(TRAIN["text"], TRAIN["label"], sample_weight=WEIGHTS)
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    other = make_pipeline(words, LinearSVC())
    other.fit(TRAIN["text"], TRAIN["label"], linearsvc__sample_weight=WEIGHTS)
    margins = model.decision_function(TRAIN["text"])
    np.testing.assert_allclose(margins, other.decision_function(TRAIN["text"]), atol=0.02)
    plain = Classifier().fit(TRAIN["text"], TRAIN["label"]).decision_function(TRAIN["text"])
    assert np.abs(margins - plain).max() > 0.2
    assert np.mean(model.predict(TEST["text"]) == other.predict(TEST["text"])) > 0.9


@pytest.mark.parametrize("name", ["tfidf", "chars", "window", "numbers", "tfidf+chars+numbers"])
@pytest.mark.parametrize("several", [False, True])
def test_new_items_get_the_columns_that_were_learnt(name, several):
    texts = [pack({"a": own, "b": own[:9]}) if several else own for own in TABLE["text"][:30]]
    items = {"item": range(30), "text": texts, "target_start": 0, "target_end": 3}
    pilot = make_pilot(items=items, numbers=np.random.default_rng(0).normal(size=(30, 6)))
    features, rows = Features(builders_of(name, pilot)), np.arange(30)
    first = features.of(pilot, rows[:20])
    again = features.of(pilot, rows[::-1])[np.arange(29, 9, -1)]
    assert abs(first - again).max() < 1e-6


def test_joined_features_stand_side_by_side_at_unit_length():
    pilot, rows = make_pilot(items=TRAIN[["item", "text"]]), [np.arange(200)]
    both, words, chars = (
        build_features(n, pilot, rows)[0] for n in ("tfidf + chars", "tfidf", "chars")
    )
    np.testing.assert_allclose(both.toarray(), np.hstack([words.toarray(), chars.toarray()]))
    with pytest.raises(labelplan.InputError, match="no features"):
        build_features("tfidf+colours", pilot, rows)


def test_a_rare_class_gets_the_trials_metric_and_threshold():
    table = rare_table(items=900)
    train, test = table[:400], table[400:]
    model = Classifier().fit(train["text"], train["label"])
    assert model.metric_.name == "f1:c1"
    found = model.predict(test["text"])
    score = model.score(test["text"], test["label"])
    assert score == pytest.approx(f1_score(test["label"], found, pos_label="c1"))
    svm, codes = Svm(metric=make_metric("f1:c1")), (train["label"] == "c1").to_numpy(int)
    x = build_features("tfidf", make_pilot(items=table[["item", "text"]]), [np.arange(900)])[0]
    schedule = TrainingSchedule(np.arange(400), codes, np.array([400]))
    trial = svm.predict(svm.prepare(x), [schedule], np.arange(400, 900), classes=("c0", "c1"))
    assert np.mean((found == "c1") == trial.classes[0, 0]) > 0.98
    plain = Classifier(metric="accuracy").fit(train["text"], train["label"]).predict(test["text"])
    assert score > f1_score(test["label"], plain, pos_label="c1") + 0.1


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (ratings_table(items=150, annotators=1), {"kind": "ordinal"}),
        (sets_table(items=150, annotators=1), {"kind": "multi-label"}),
        (TABLE, {"learner": "sklearn.naive_bayes.ComplementNB"}),
        (TABLE, {"learner": make_pipeline(TfidfVectorizer(), MultinomialNB())}),
    ],
)
def test_any_kind_and_learner_is_trained_once_and_kept(table, options, tmp_path):
    kind = {"kind": options["kind"]} if "kind" in options else {}
    labelplan.merge(table, out=tmp_path / "train.jsonl", **kind)
    train = pd.read_json(tmp_path / "train.jsonl", lines=True)
    model = Classifier(**options).fit(train, train["label"], sample_weight=train["weight"])
    kept = pickle.loads(pickle.dumps(model))
    assert [*kept.predict(train["text"])] == [*model.predict(train)]
    assert type(kept.predict(train[:1]).tolist()[0]) is type(train["label"].tolist()[0])
    assert kept.score(train, train["label"]) > 0.8


def test_a_finetuned_encoder_is_kept(tiny):
    model = Classifier(learner=f"finetune:{tiny}", learner_params={"epochs": 1})
    model.fit(TRAIN["text"][:40], TRAIN["label"][:40], sample_weight=WEIGHTS[:40])
    margins = model.decision_function(TEST["text"][:5])
    np.testing.assert_allclose(np.exp(margins).sum(axis=1), 1, atol=1e-4)
    assert [*model.predict(TEST["text"][:5])] == [*model.classes_[margins.argmax(axis=1)]]


def test_a_search_over_its_parameters():
    search = GridSearchCV(Classifier(), {"features": ["tfidf", "none"]}, cv=2)
    assert search.fit([*TRAIN["text"]], TRAIN["label"]).best_params_ == {"features": "tfidf"}


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2], ["a", "b"], "list of texts"),
        (pd.DataFrame({"words": ["x", "y"]}), ["a", "b"], 'no column "text"'),
        (["x", "y"], ["a", None], "Row 1 has no label"),
    ],
)
def test_bad_input_is_named(x, y, message):
    with pytest.raises(labelplan.InputError, match=message):
        Classifier().fit(x, y)


@pytest.mark.parametrize(
    "options", [{"pick": "random"}, {"metric": "f1:neutral", "pick": "uncertain"}]
)
def test_built_from_a_project_it_scores_what_status_reports(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    is_picked = "metric" in options
    start(
        budget=80 if is_picked else 50,
        test_precision=0.2 if is_picked else 0.12,
        strategy="single",
        strategies="single",
        **options,
    )
    fill_round(1, accuracy=0.9)
    before = labelplan.status("p").score
    labelplan.next("p")
    assert labelplan.status("p").score is None  # while work is out, only rounds have scores
    fill_round(2, accuracy=0.9)
    status = labelplan.status("p")
    labelplan.merge("p")
    train, test = (pd.read_json(f"p/{own}.jsonl", lines=True) for own in ("train", "test"))
    assert ("picked" in train) == is_picked
    model = Classifier.from_project("p").fit(train, train["label"], sample_weight=train["weight"])
    assert status.score.value == pytest.approx(model.score(test, test["label"]))
    assert status.score.value == status.history[-1].measured
    assert (status.score.on_test_set, status.score.items) == (True, len(test))
    assert not before.on_test_set
