"""Drift, and the score that is measured after a round."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import LinearSVC
from support import make_pilot, synthetic_table

from labelplan._features import build_features
from labelplan._jobs.team import Row
from labelplan._project import merging as measuring
from labelplan._project.opening import project_of
from labelplan._project.quality import chance_warnings, drift_warnings
from labelplan._project.record import Record
from labelplan._readers import ReadOptions
from labelplan._replay.settings import Settings
from labelplan._rounds.round import Round

WORLD = synthetic_table(items=600, annotators=1, accuracy=1)
CLASSES = ["c0", "c1", "c2"]


def two_rounds(care, seed=0, overlap=False, picked="random", texts=True, check=drift_warnings):
    """300 items a round. In the second, each person knows an item's class with their `care`."""
    rng, record = np.random.default_rng(seed), Record(Path("record.jsonl"))
    before = 0.85 if check is drift_warnings else None
    for number, items in enumerate([WORLD[:300], WORLD[300:]], 1):
        rows = pd.concat([items.assign(annotator=name) for name in care])
        if not overlap:
            rows = items.assign(annotator=np.resize(list(care), len(items)))
        knows = rng.random(len(rows)) < ((number == 1 and before) or rows["annotator"].map(care))
        rows["label"] = np.where(knows, rows["gold"], rng.choice(CLASSES, len(rows)))
        Path(f"rounds/{number}").mkdir(parents=True, exist_ok=True)
        rows[["item", "annotator", "label"]].to_csv(f"rounds/{number}/batch.csv", index=False)
        how = picked if number == 2 else "random"
        pairs = zip(rows["item"], rows["annotator"], strict=True)
        dealt = tuple(Row(*pair, "new", "people", how, 0.1, False) for pair in pairs)
        record.add_round(Round(number=number, strategy="single", rows=dealt))
    given = make_pilot(items=WORLD[["item", "text"] if texts else ["item"]])
    project = project_of(Path(), {"classes": CLASSES, "budget": 999}, given, record, ReadOptions())
    return check(project, "tfidf")


def test_one_careless_person_is_named_with_no_overlap_at_all():
    (warning,) = two_rounds({"ana": 0.85, "ben": 0.2})
    assert 'round 2: the labels from "ben" agree with a model' in warning


def test_a_source_that_slips_is_seen_by_its_agreement():
    (warning,) = two_rounds({"ana": 0.6, "ben": 0.6}, overlap=True, texts=False)
    assert '"people" agree with another person' in warning


def test_steady_work_raises_no_alarm():
    assert not any(two_rounds({"ana": 0.85, "ben": 0.85}, seed, seed > 1) for seed in range(4))


def test_picked_items_are_hard_and_prove_nothing():
    assert not two_rounds({"ana": 0.3, "ben": 0.3}, picked="uncertain")


@pytest.mark.parametrize(
    ("care", "how"),
    [
        ({"ana": 0.85, "ben": 0}, {}),
        ({"ana": 0.85, "ben": 0}, {"overlap": True}),  # their disagreement alone blames neither
        ({"ana": 0.85, "ben": 0, "cy": 0.85}, {"overlap": True, "texts": False}),
    ],
)
def test_someone_who_guesses_is_named_with_the_way_to_exclude_them(care, how):
    (warning,) = two_rounds(care, check=chance_warnings, **how)
    assert '"ben" are no better than chance' in warning and 'exclude = ["ben"]' in warning


@pytest.mark.parametrize(
    "care", [{"ana": 0.9, "ben": 0.4}, {"ana": 1, "ben": 0.22}, {"ana": 0, "ben": 0}]
)
def test_nobody_is_named_for_being_weak_or_for_a_task_that_nobody_can_do(care):
    assert not any(two_rounds(care, seed, seed > 0, check=chance_warnings) for seed in range(2))


@pytest.mark.parametrize(("answers", "is_named"), [("rrrrwww", False), ("rrwwwww", True)])
def test_a_few_labels_name_someone_only_if_they_are_far_below_the_rest(answers, is_named):
    """Ben gets 7 items of each class right or wrong, too few to show that he beats chance."""
    own = WORLD.groupby("gold").head(7).assign(annotator="ben")
    is_right = own.groupby("gold").cumcount().map(answers.__getitem__) == "r"
    own["label"] = own["gold"].where(
        is_right, own["gold"].map({"c0": "c1", "c1": "c2", "c2": "c0"})
    )
    labels = pd.concat([WORLD.assign(annotator="ana"), WORLD.assign(annotator="cy"), own])
    given = make_pilot(
        labels[["item", "annotator", "label"]].reset_index(drop=True), WORLD[["item"]]
    )
    settings = {"classes": CLASSES, "budget": 1}
    project = project_of(Path(), settings, given, Record(Path("record.jsonl")), ReadOptions())
    assert bool(chance_warnings(project, "tfidf")) == is_named


def measured(pilot, merge):
    def weighted(part):
        return merge(part).assign(weight=1.0)

    return measuring._cross_validated(pilot, weighted, Settings().trainer, seed=0).value


def test_the_measured_score_is_scikit_learns_cross_validation():
    noisy = synthetic_table(items=200, annotators=1, accuracy=0.9)
    pilot = make_pilot(noisy[["item", "annotator", "label"]], noisy[["item", "text"]])
    x = build_features("tfidf", pilot, [np.arange(200)])[0]
    folds = measuring._folds(np.arange(200), np.arange(200), measuring.FOLDS, seed=0)
    guesses = cross_val_predict(LinearSVC(), x, noisy["label"], cv=PredefinedSplit(folds))
    score = measured(pilot, lambda part: part.labels)
    assert score == pytest.approx(np.mean(guesses == noisy["label"]), abs=0.011)


def test_a_large_project_is_measured_on_only_as_many_folds_as_it_needs(monkeypatch):
    monkeypatch.setattr(measuring, "ENOUGH_TESTED", 150)
    pilot, sizes = make_pilot(WORLD[["item", "annotator", "label"]], WORLD[["item", "text"]]), []

    def merge(part):
        sizes.append(len(part.items))
        return part.labels

    some = measured(pilot, merge)
    assert sizes == [540] * 3
    monkeypatch.setattr(measuring, "ENOUGH_TESTED", 600)
    assert some == pytest.approx(measured(pilot, merge), abs=0.05)


def test_a_models_labels_train_and_merging_never_sees_the_items_tested():
    labels = WORLD[["item", "annotator", "label"]].copy()
    labels.loc[60:, "annotator"] = "llm:m"
    pilot, unseen = make_pilot(labels, WORLD[["item", "text"]]), []

    def with_the_model(part):
        unseen.extend(set(labels["item"]) - set(part.labels["item"]))
        return part.labels

    def without_it(part):
        return part.labels[part.labels["annotator"] != "llm:m"]

    helped, alone = (measured(pilot, merge) for merge in (with_the_model, without_it))
    assert helped > alone + 0.1
    assert sorted(unseen) == labels["item"][:60].tolist()
