"""Gold that was bought for disputes, held to what gold on every item shows."""

import numpy as np
import pytest
from support import make_pilot

from labelplan._agreement import measure_agreement
from labelplan._annotators import fit_annotators, gold_measures_accuracy
from labelplan._core.gold_sample import is_selective
from labelplan._core.task import split_tasks
from labelplan._report.agreement_page import agreement_summary


def annotate(accuracies=(0.9, 0.9), items=2000, misleading=0.0):
    """The truth, and answers as [item, annotator]. A misleading item fools everyone alike."""
    rng, shape = np.random.default_rng(0), (items, len(accuracies))
    truth = rng.integers(3, size=items)
    seen = ((truth + (rng.random(items) < misleading)) % 3)[:, None]
    wrong = (seen + rng.integers(1, 3, size=shape)) % 3
    return truth, np.where(rng.random(shape) < accuracies, seen, wrong)


def chosen(answers, on_disputes, on_agreed):
    chance = np.where(np.ptp(answers, axis=1) > 0, on_disputes, on_agreed)
    return np.random.default_rng(1).random(len(answers)) < chance


def pilot_of(truth, answers, has_gold, task=""):
    labels = [(i, f"a{a}", c) for (i, a), c in np.ndenumerate(answers) if c >= 0]
    gold = np.where(has_gold, truth.astype(str), "")
    return make_pilot(
        labels, {"item": np.arange(len(truth)).astype(str), "gold": gold, "task": task}
    )


def figures(found):
    annotators = sorted(found.by_annotator, key=lambda each: each.annotator)
    classes = sorted(found.by_class, key=lambda each: each.label)
    parts = [found, found.task_means, *found.by_task, *annotators, *classes]
    return [part.gold_agreement for part in parts]


@pytest.mark.parametrize(
    ("accuracies", "items", "on_disputes", "on_agreed"),
    [
        ((0.9, 0.95), 600, 1, 0),
        ((0.9, 0.9), 12, 1, 0),
        ((0.9, 0.9), 600, 0.4, 0),
        ((0.9, 0.9), 600, 1, 0.01),
        ((0.65,) * 4, 600, 0.5, 0),
        ((0.9, 0.9), 600, 0, 1),
    ],
)
def test_gold_that_leaves_a_kind_of_item_unchecked_gives_no_accuracy(
    accuracies, items, on_disputes, on_agreed
):
    truth, answers = annotate(accuracies, items)
    pilot = pilot_of(truth, answers, chosen(answers, on_disputes, on_agreed))
    found = measure_agreement(pilot)
    assert (found.gold_sample, found.shared_errors) == ("biased", None)
    assert set(figures(found)) == {None}
    assert "no agreement with gold is shown" in " ".join(found.explanations)
    assert "cannot measure accuracy" in agreement_summary(found)[1].note
    assert not gold_measures_accuracy(*split_tasks(pilot))


def test_gold_on_ties_does_not_speak_for_milder_disputes():
    truth, answers = annotate((0.7,) * 3)
    tied = np.array([len(set(row)) == 3 for row in answers])
    found = measure_agreement(pilot_of(truth, answers, tied | chosen(answers, 0, 0.3)))
    assert found.gold_agreement is None


@pytest.mark.parametrize(("on_disputes", "on_agreed"), [(1, 0.2), (0.6, 0.25), (0.3, 1)])
@pytest.mark.parametrize("accuracies", [(0.95, 0.8), (0.9, 0.8, 0.7)])
def test_weighted_gold_shows_what_complete_gold_does(accuracies, on_disputes, on_agreed):
    truth, answers = annotate(accuracies, items=4000, misleading=0.05)
    whole = pilot_of(truth, answers, True)
    part = pilot_of(truth, answers, chosen(answers, on_disputes, on_agreed))
    expected, found = measure_agreement(whole), measure_agreement(part)
    assert (expected.gold_sample, found.gold_sample) == ("fair", "weighted")
    assert figures(found) == pytest.approx(figures(expected), abs=0.035)
    assert found.shared_errors.observed == pytest.approx(expected.shared_errors.observed, abs=0.02)
    assert gold_measures_accuracy(*split_tasks(part))
    model, best = (fit_annotators(*split_tasks(pilot)) for pilot in (part, whole))
    assert model.accuracy == pytest.approx(np.mean(answers == truth[:, None]), abs=0.02)
    assert model.shared == pytest.approx(best.shared, abs=0.07)


def test_the_weighted_estimate_by_hand():
    # a0 wins 15 of 20 disputes. Of 80 agreed items 20 are checked, and 2 of those are wrong.
    answers = np.array([[0, 1]] * 15 + [[1, 0]] * 5 + [[1, 1]] * 2 + [[0, 0]] * 78)
    found = measure_agreement(pilot_of(np.zeros(100, int), answers, np.arange(100) < 40))
    assert figures(found)[:5] == pytest.approx([0.82, 0.82, 0.82, 0.15 + 0.72, 0.05 + 0.72])
    assert found.shared_errors.share_of_agreements == pytest.approx(0.1)


@pytest.mark.parametrize(("misleading", "rating"), [(0.0, "good"), (0.5, "poor")])
def test_an_audit_of_agreed_items_informs_the_verdict(misleading, rating):
    truth, answers = annotate((0.96, 0.96), 4000, misleading)
    found = measure_agreement(pilot_of(truth, answers, chosen(answers, 1, 0.008)))
    assert (found.gold_coverage, found.rating) == ("disputes", rating)


def test_an_annotator_or_task_that_the_audit_missed_gets_no_figure():
    truth, answers = annotate(items=1000)
    late = np.arange(1000) >= 700
    has_gold = chosen(answers, 1, np.where(late, 0, 0.2))
    answers = np.where(late[:, None] == [False, False, True, True], np.tile(answers, 2), -1)
    found = measure_agreement(pilot_of(truth, answers, has_gold, np.where(late, "late", "early")))
    tasks = {each.task: each.gold_agreement for each in found.by_task}
    assert tasks == {"early": pytest.approx(0.9, abs=0.03), "late": None}
    assert {a.annotator for a in found.by_annotator if a.gold_agreement is None} == {"a2", "a3"}


def test_a_random_sample_of_gold_is_counted_as_it_is():
    truth, answers = annotate(items=400)
    has_gold = chosen(answers, 0.2, 0.2)
    found = measure_agreement(pilot_of(truth, answers, has_gold))
    assert found.gold_agreement == pytest.approx(np.mean((answers == truth[:, None])[has_gold]))


def test_random_gold_is_seldom_called_selective():
    rng, task = np.random.default_rng(0), np.arange(300) % 3
    alarms = [
        is_selective(task, rng.integers(5, size=300), rng.random(300) < 0.2) for _ in range(300)
    ]
    assert np.mean(alarms) < 0.04


@pytest.mark.parametrize("on_disputes", [1, 0.55])
def test_the_model_does_not_take_agreed_labels_for_right(on_disputes):
    truth, answers = annotate((0.8, 0.8), items=4000)
    repeats = np.random.default_rng(2).random(4000) < 0.15  # as the model assumes
    answers[repeats, 1] = answers[repeats, 0]
    (task,) = split_tasks(pilot_of(truth, answers, chosen(answers, on_disputes, 0)))
    assert fit_annotators(task).accuracy == pytest.approx(0.8, abs=0.015)
