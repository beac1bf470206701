import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from support import synthetic_table

import labelplan
from labelplan._learners import Svm, TrainingSchedule, svm
from labelplan._learners.classifier import Classifier
from labelplan._metrics import Metric


def problem(kind, classes):
    table = synthetic_table(items=700, classes=classes, annotators=1)
    x = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(table["text"])
    if kind == "dense":
        x = normalize(x @ np.random.default_rng(0).normal(size=(x.shape[1], 37)))
    return x, table["label"].str[1:].astype(int).to_numpy()


def schedules_of(y, classes):
    """Plain growth; gaps, as under discard; and labels that change, as under selective."""
    rows = np.arange(400)
    return [
        TrainingSchedule(rows, y[rows], np.array([0, 1, 60, 200, 400])),
        TrainingSchedule(rows, np.where(rows % 3, y[rows], -1), np.array([1, 30, 100, 100, 250])),
        TrainingSchedule(
            np.concatenate([rows, rows[:150]]),
            np.concatenate([(y[rows] + (rows < 150)) % classes, y[:150]]),
            np.array([50, 300, 400, 470, 550]),
        ),
    ]


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize(("classes", "c"), [(2, 1), (3, 0.1), (7, 1)])
def test_the_svm_predicts_as_linear_svc_does(kind, classes, c):
    x, y = problem(kind, classes)
    schedules, test = schedules_of(y, classes), np.arange(400, 700)
    ours = Svm(c).predict(Svm(c).prepare(x), schedules, test)
    theirs = Classifier(LinearSVC(C=c)).predict(x, schedules, test)
    assert np.mean(ours.classes == theirs.classes) >= 0.995
    assert ours.unconverged == 0


def test_margins_match_linear_svc_after_labels_change():
    x, y = problem("sparse", 3)
    test = np.arange(400, 700)
    found, _ = Svm().margins_along(Svm().prepare(x), schedules_of(y, 3), test, 3)
    expected = LinearSVC().fit(x[:400], y[:400]).decision_function(x[test])
    assert pytest.approx(expected, abs=0.02) == found[2, :, -1].T


def test_many_stops_in_parts_give_the_same_predictions(monkeypatch):
    x, y = problem("sparse", 3)
    arguments = Svm().prepare(x), schedules_of(y, 3), np.arange(400, 700)
    whole = Svm().predict(*arguments).classes
    monkeypatch.setattr(svm, "MARGINS_AT_ONCE", 1)
    assert np.mean(Svm().predict(*arguments).classes == whole) > 0.995


def test_preparing_leaves_the_features_alone():
    x, _ = problem("sparse", 2)
    before = x.copy()
    Svm().prepare(x)
    assert (x != before).nnz == 0


def test_features_that_no_two_items_share():
    schedule = TrainingSchedule(np.arange(4), np.array([1, 1, 1, 0]), np.array([4]))
    found = Svm().predict(Svm().prepare(sparse.eye(6)), [schedule], np.array([4, 5]))
    assert found.classes.tolist() == [[[1, 1]]]


def test_a_fit_that_does_not_converge_is_reported(table):
    pilot = table.assign(
        text=table["text"].str.split().str[0].str[:2] + " " + table["item"].str[-1]
    )
    pilot["text"] += pilot["item"].map(lambda item: " " + "!" * int(item[1:]))
    result = labelplan.replay(pilot, learner_params={"C": 1e6}, trials=1, budgets=[10])
    assert any("did not converge" in warning for warning in result.basis.warnings)


def test_a_pipeline_takes_raw_text(table):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())
    result = labelplan.replay(table, learner=pipeline, trials=2, budgets=[14], jobs=1)
    assert result.setup.features == "raw"
    assert result.strategies["single"].score_at_full_budget > 0.45


@pytest.mark.parametrize(
    ("path", "params", "warns"),
    [
        ("sklearn.naive_bayes.GaussianNB", {}, False),
        ("sklearn.neighbors.KNeighborsClassifier", {"n_neighbors": 9}, True),
    ],
)
def test_a_dotted_path_with_parameters(table, path, params, warns):
    result = labelplan.replay(
        table, learner=path, learner_params=params, trials=1, budgets=[0.5], jobs=1
    )
    assert all(f"{name}={value}" in result.setup.learner for name, value in params.items())
    assert any("refused" in warning for warning in result.basis.warnings) == warns


class Weighted(Metric):
    """Class weights, with the thresholds left at 0."""

    def __init__(self, positive=None):
        self.positive = positive


@pytest.mark.parametrize("kind", ["sparse", "dense"])
@pytest.mark.parametrize(("classes", "positive"), [(2, None), (4, None), (2, "c0"), (4, "c1")])
def test_class_weights_are_linear_svcs(kind, classes, positive):
    x, y = problem(kind, 7)
    y = np.minimum(y, classes - 1)
    names, test = [f"c{k}" for k in range(classes)], np.arange(400, 700)
    schedules = schedules_of(y, classes)
    learner = Svm(metric=Weighted(positive))
    found = learner.predict(learner.prepare(x), schedules, test, classes=names, margins=True)
    for schedule, margins in zip(schedules, found.margins, strict=True):
        for stop, own in zip(schedule.stops[2:], margins[2:], strict=True):
            rows, labels = schedule.training_set(stop)
            if positive:
                labels, own = labels == names.index(positive), own[:, names.index(positive)]
            elif classes == 2:
                own = own[:, 1]
            model = LinearSVC(class_weight="balanced").fit(x[rows], labels)
            assert own == pytest.approx(model.decision_function(x[test]), abs=0.03)
