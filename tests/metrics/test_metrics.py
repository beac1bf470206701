import numpy as np
import pytest
from outside import WorstRecall
from sklearn import metrics

import labelplan
from labelplan._metrics import Confusion, Predicted, Reference, make_metric
from labelplan._report.common import score_axis

CLASSES = ("a", "b", "c", "unseen")


def recall_at(gold, margins, weights):
    curve = metrics.precision_recall_curve(gold == 1, margins[:, 1], sample_weight=weights)
    return curve[1][curve[0] >= 0.5].max()


# Each takes the gold, the predicted classes, the margins and the weights.
SCIKIT_LEARNS = {
    "accuracy": lambda y, p, m, w: metrics.accuracy_score(y, p, sample_weight=w),
    "balanced-accuracy": lambda y, p, m, w: metrics.balanced_accuracy_score(y, p, sample_weight=w),
    "macro-f1": lambda y, p, m, w: metrics.f1_score(y, p, average="macro", sample_weight=w),
    "f1:b": lambda y, p, m, w: metrics.f1_score(y == 1, p == 1, sample_weight=w),
    "average-precision:b": lambda y, p, m, w: metrics.average_precision_score(
        y == 1, m[:, 1], sample_weight=w
    ),
    "recall:b": lambda y, p, m, w: recall_at(y, m, w),
}


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("tied_share", [0, 0.3])
@pytest.mark.parametrize("name", SCIKIT_LEARNS)
def test_each_metric_is_scikit_learns(name, tied_share):
    """A tied vote is two rows of half the weight, and rounding makes margins tie."""
    rng = np.random.default_rng(0)
    gold = rng.choice(3, size=40, p=[0.5, 0.3, 0.2])
    other = np.where(rng.random(40) < tied_share, (gold + 1) % 3, gold)
    credit = (np.eye(4)[gold] + np.eye(4)[other]) / 2
    margins = (credit + rng.normal(size=(12, 40, 4)) - [0, 0, 0, 1.5]).round(1)
    predicted = Predicted(margins.argmax(axis=2), margins)
    both, halves = np.append(gold, other), np.full(80, 0.5)
    expected = [
        SCIKIT_LEARNS[name](both, np.tile(own.argmax(axis=1), 2), np.tile(own, (2, 1)), halves)
        for own in margins
    ]
    assert make_metric(name).score(predicted, Reference(credit, CLASSES)) == pytest.approx(expected)


def test_a_threshold_is_chosen_by_the_metric_itself():
    gold, flagged = np.random.default_rng(0).random((2, 50)) < [[0.3], [0.4]]
    counts = Confusion(*metrics.confusion_matrix(gold, flagged, labels=[1, 0]).reshape(4, 1))
    expected = metrics.f1_score(gold, flagged)
    assert make_metric("f1:b").score_threshold(counts) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("name", "blind"),
    [
        ("accuracy", 0.8),
        ("balanced-accuracy", 0.5),
        ("macro-f1", 0.5),
        ("f1:b", 1 / 3),
        ("average-precision:b", 0.2),
        ("recall:b", 0),
    ],
)
def test_the_score_of_a_guess(name, blind):
    reference = Reference(np.eye(2)[[0, 0, 0, 0, 1]], ("a", "b"))
    assert make_metric(name).baseline(reference) == pytest.approx(blind)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "f1"}, "f1:CLASS"),
        ({"metric": "f1:spam"}, 'no class "spam". Name one of its classes: "c0", "c1", "c2"'),
        ({"metric": "f1:c1", "min_precision": 0.9}, "does not apply"),
        ({"metric": "recall:c1", "min_precision": 90}, "min_precision"),
    ],
)
def test_a_metric_that_cannot_be_used_says_why(table, options, message):
    with pytest.raises(labelplan.InputError, match=message):
        labelplan.replay(table, **options)


@pytest.mark.parametrize(
    ("options", "wording", "axis"),
    [
        ({"metric": "F1: C1"}, 'F1 on "C1"', "F1 on the class (%)"),
        (
            {"metric": "recall:c1", "min_precision": 0.8},
            'recall of "c1" at 80% precision',
            "Recall of the class at 80% precision (%)",
        ),
        ({"metric": WorstRecall()}, WorstRecall.wording, "Recall of the worst class (%)"),
    ],
)
def test_a_report_names_its_metric_also_when_loaded(table, tmp_path, options, wording, axis):
    result = labelplan.replay(table, strategies="single", trials=2, budgets=[5], **options)
    (tmp_path / "result.json").write_text(result._json())
    for own in result, labelplan.load(tmp_path / "result.json"):
        assert wording in " ".join(str(own).split())
        assert score_axis(own.setup) == axis
