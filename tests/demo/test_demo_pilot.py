import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.model_selection import ShuffleSplit, learning_curve
from sklearn.svm import LinearSVC

from labelplan._agreement import measure_agreement
from labelplan._core.pilot import models_apart
from labelplan._demo import DEMO_PILOT
from labelplan._features import build_features
from labelplan._readers import read


@pytest.fixture(scope="module")
def pilot():
    return models_apart(read(DEMO_PILOT))


def test_the_model_is_worse_than_the_people_and_has_habits():
    found = read(DEMO_PILOT)
    answers = found.labels.query("annotator == 'llm:all-MiniLM-L6-v2'").merge(found.items)
    wrong = answers[answers["label"] != answers["gold"]]
    assert len(answers) == 600
    assert 0.15 < len(wrong) / len(answers) < 0.35
    assert chisquare(wrong["label"].value_counts()).pvalue < 0.01


def test_items_are_distinct_and_marked_synthetic(pilot):
    assert pilot.items["text"].nunique() == len(pilot.items) == 600
    assert pilot.items["item"].str.startswith("synthetic-").all()


def test_two_good_annotators_share_some_errors(pilot):
    found = measure_agreement(pilot)
    assert (found.labels, found.classes, found.gold_coverage) == (1200, 6, "all")
    assert [a.gold_agreement for a in found.by_annotator] == pytest.approx([0.88] * 2, abs=0.025)
    assert found.shared_errors.observed > 3 * found.shared_errors.if_independent


def test_the_learning_curve_is_still_rising(pilot):
    (matrix,) = build_features("tfidf", pilot, [np.arange(600)])
    splits = ShuffleSplit(20, test_size=60, random_state=0)
    gold = pilot.items["gold"].to_numpy(str)
    scores = learning_curve(LinearSVC(), matrix, gold, train_sizes=[360, 540], cv=splits)[2]
    earlier, last = scores.mean(axis=1)
    assert 0.65 < last < 0.78
    assert last > earlier + 0.03
