import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numba.core import event
from packaging.requirements import Requirement
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from support import rare_table, synthetic_table

import labelplan
from labelplan._learners import Svm, TrainingSchedule, svm
from labelplan._learners.classifier import Estimator
from labelplan._learners.compiling import compiled
from labelplan._metrics import Metric, make_metric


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
    theirs = Estimator(LinearSVC(C=c)).predict(x, schedules, test)
    assert np.mean(ours.classes == theirs.classes) >= 0.995
    assert ours.unconverged == 0


def test_margins_match_linear_svc_after_labels_change():
    x, y = problem("sparse", 3)
    test = np.arange(400, 700)
    found, _ = Svm().margins_along(Svm().prepare(x), schedules_of(y, 3), test, 3)
    expected = LinearSVC().fit(x[:400], y[:400]).decision_function(x[test])
    assert pytest.approx(expected, abs=0.02) == found[2, :, -1].T


def test_margins_match_linear_svc_where_most_rows_are_no_support_vectors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 8))
    y, rows = (x[:, 0] + 0.2 * rng.normal(size=6000) > 1).astype(int), np.arange(6000)
    found = Svm(0.1).margins(Svm().prepare(x), rows, y, rows, ("no", "yes"))[:, 1]
    expected = LinearSVC(C=0.1).fit(x, y).decision_function(x)
    assert np.mean((2 * y - 1) * expected < 1) < 0.25
    assert pytest.approx(expected, abs=0.05) == found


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


def rare_problem(seed):
    table = rare_table(items=2500, share=0.06, accuracy=0.98, seed=seed)
    x = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(table["text"])
    return x, (table["label"] == "c1").to_numpy(int)


def test_a_threshold_comes_close_to_the_best_in_hindsight():
    train, test, found = np.arange(500), np.arange(500, 2500), []
    for x, y in map(rare_problem, range(3)):
        tuned, weighted = (
            learner.margins(learner.prepare(x), train, y[train], test, ["c0", "c1"])[:, 1]
            for learner in (Svm(1, make_metric("f1:c1"), moves) for moves in (True, False))
        )
        assert np.ptp(tuned - weighted) < 1e-4  # it only shifts the margins
        cuts = np.quantile(weighted, np.linspace(0.8, 0.99, 12))
        flags = [weighted > 0, tuned > 0, *(weighted > cut for cut in cuts)]
        at_zero, ours, *others = (f1_score(y[test], own) for own in flags)
        found.append([at_zero, ours, max(others)])
    at_zero, ours, best = np.mean(found, axis=0)
    assert ours > at_zero + 0.1
    assert ours > best - 0.06


def test_picked_rows_train_but_leave_the_flagged_share_as_the_random_rows_set_it():
    x, y = rare_problem(0)
    learner, first, pool = Svm(metric=make_metric("f1:c1")), np.arange(300), np.arange(300, 1500)
    x, test, classes = learner.prepare(x), np.arange(1500, 2500), ["c0", "c1"]
    picked = pool[np.argsort(-learner.margins(x, first, y[first], pool, classes)[:, 1])[:150]]
    rows = np.append(first, picked)
    schedules = [TrainingSchedule(rows, y[rows], np.array([450]), own) for own in (picked, [])]
    found = learner.predict(x, schedules, test, classes=classes, margins=True)
    apart, counted = found.margins[:, 0, :, 1]
    assert np.ptp(apart - counted) < 1e-4
    assert np.mean(counted > 0) < np.mean(apart > 0)
    assert 0.8 < np.mean(apart > 0) / y[first].mean() < 2.2


@pytest.mark.parametrize("metric", ["f1:c1", "macro-f1", "balanced-accuracy"])
def test_a_threshold_depends_on_its_own_training_rows_alone(metric):
    x, y = rare_problem(0)
    learner, rows, test = Svm(metric=make_metric(metric)), np.arange(900), np.arange(2000, 2500)

    def margins(later_labels, tested):
        schedule = TrainingSchedule(rows, np.append(y[:300], later_labels), np.array([300, 900]))
        found = learner.predict(
            learner.prepare(x), [schedule], tested, classes=["c0", "c1"], margins=True
        )
        return found.margins[0, 0]

    alone = margins(y[300:900], test[:5])
    assert np.array_equal(alone, margins(1 - y[300:900], test)[:5])


@pytest.mark.parametrize("metric", ["macro-f1", "balanced-accuracy"])
def test_thresholds_do_not_wreck_the_choice_among_many_noisy_classes(metric):
    rng = np.random.default_rng(0)
    gold = rng.integers(10, size=1200)
    latent = rng.normal(size=(10, 6))[gold] + 0.6 * rng.normal(size=(1200, 6))
    x = normalize(latent @ rng.normal(size=(6, 120)) + rng.normal(size=(1200, 120)))
    y = np.where(rng.random(1200) < 0.55, gold, rng.integers(10, size=1200))
    train, test, classes = np.arange(160), np.arange(160, 1200), list("abcdefghij")
    plain, tuned = (
        np.mean(own.margins(own.prepare(x), train, y[train], test, classes).argmax(1) == gold[test])
        for own in (Svm(), Svm(metric=make_metric(metric)))
    )
    assert tuned > plain - 0.05


class Centroids:
    """A classifier that has fit and predict, and nothing of scikit-learn's."""

    def fit(self, x, y):
        self.centres = np.array([x[y == code].mean(axis=0) for code in np.unique(y)])

    def predict(self, x):
        return (x @ self.centres.T).argmax(axis=1)


@pytest.mark.parametrize("metric", ["accuracy", "average-precision:c1"])
def test_a_classifier_without_scikit_learns_tags(table, metric):
    options = {"strategies": "single", "trials": 2, "budgets": [14], "jobs": 1}
    result = labelplan.replay(table, learner=Centroids(), metric=metric, **options)
    assert result.setup.learner == "Centroids"
    assert result.strategies["single"].score_at_full_budget > 0.42  # a guess gets a third


DAMAGE = {
    "cut short": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
}


def compiled_double(folder):
    if not (source := folder / "kernel.py").exists():
        source.write_text("def double(x):\n    return 2 * x\n")
    return compiled(runpy.run_path(source, run_name=__name__)["double"])


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_numba_cache_is_compiled_again(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def is_cached():
        with event.install_recorder("numba:compile") as compilations:
            assert compiled_double(tmp_path)(4) == 8
        return not compilations.buffer

    assert [is_cached(), is_cached()] == [False, True]
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [is_cached(), is_cached()] == [False, True]


def test_a_numba_cache_that_cannot_be_read_or_replaced_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    compiled_double(tmp_path)(4)
    [index] = tmp_path.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert compiled_double(tmp_path)(4) == 8


def test_the_solver_is_compiled_where_no_folder_can_hold_a_cache(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert compiled_double(tmp_path)(4) == 8


@pytest.mark.parametrize("machine", ["x86_64", "arm64"])
def test_only_an_intel_mac_is_held_to_the_last_numba_with_wheels_for_it(machine):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    mac = {"sys_platform": "darwin", "platform_machine": machine}
    allowed = ["0.62.1", "0.63.0"]
    for own in map(Requirement, project["dependencies"]):
        if own.name == "numba" and (own.marker is None or own.marker.evaluate(mac)):
            allowed = list(own.specifier.filter(allowed))
    assert allowed[-1] == ("0.62.1" if machine == "x86_64" else "0.63.0")
