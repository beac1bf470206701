from collections import defaultdict
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd
import pytest
from support import corpus, make_pilot

from labelplan._annotators import Said, fit_model
from labelplan._core.errors import InputError
from labelplan._core.task import split_tasks
from labelplan._merging import MergeRequest, merge_labels
from labelplan._readers import read

METHODS = ["majority", "dawid-skene"]


def crowd(items, accuracies, seed=0):
    """Simulated annotators of three classes, and the true classes."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, size=items, p=[0.5, 0.3, 0.2])
    shape = (items, len(accuracies))
    grid = (truth[:, None] + (rng.random(shape) > accuracies) * rng.integers(1, 3, shape)) % 3
    return make_pilot([(i, a, c) for (i, a), c in np.ndenumerate(grid)]), truth.astype(str)


def plain_dawid_skene(task, rounds=100):
    """The same model and priors, one number at a time."""
    classes, k = range(task.n_classes), task.n_classes
    labels = list(zip(task.label_item, task.label_annotator, task.label_class, strict=True))
    given = [[(a, c) for i, a, c in labels if i == item] for item in range(task.n_items)]
    belief = [[sum(c == t for _, c in own) / len(own) for t in classes] for own in given]
    for _ in range(rounds):
        mass = defaultdict(float)
        for i, a, c in labels:
            for t in classes if len(given[i]) > 1 else ():
                for key in ((a, t, c), (a, t, "any"), ("all", t, c), ("all", t, "any")):
                    mass[key] += belief[i][t]

        def chance(a, t, c, mass=mass):
            usual = (mass["all", t, c] + 1 / k) / (mass["all", t, "any"] + 1)
            return (mass[a, t, c] + k * usual) / (mass[a, t, "any"] + k)

        prior = [0.5 + sum(row[t] for row in belief) for t in classes]
        joint = [
            [prior[t] * prod(chance(a, t, c) for a, c in own) for t in classes] for own in given
        ]
        belief = [[p / sum(row) for p in row] for row in joint]
    return belief


def test_with_one_source_the_model_matches_a_plain_dawid_skene():
    pilot, _ = crowd(40, [0.9, 0.8, 0.6, 0.5, 0.7])
    (task,) = split_tasks(make_pilot(pilot.labels.sample(frac=0.8, random_state=0)))
    said = {0: Said(task.counts(), task.label_item, task.label_annotator, task.label_class)}
    found = fit_model(said, task.gold, 3).posterior(said, task.gold)
    np.testing.assert_allclose(found, plain_dawid_skene(task), atol=0.02)


def test_gold_teaches_the_model_whom_to_believe():
    """Two who are always wrong together outvote the third, unless gold shows it."""
    truth = np.arange(90) % 2
    labels = [(i, who, own ^ (who != "c")) for i, own in enumerate(truth) for who in "abc"]
    gold = np.where(np.arange(90) < 44, truth.astype(str), "")
    table = merge_labels(make_pilot(labels, {"item": [*map(str, range(90))], "gold": gold})).table
    assert (table["label"] == truth.astype(str)).all()


def test_the_default_beats_majority_where_annotators_differ_in_skill():
    pilot, truth = crowd(600, [0.95, 0.9, 0.4, 0.4, 0.4])
    chosen, majority = merge_labels(pilot), merge_labels(pilot, MergeRequest(method="majority"))
    assert chosen.method == "dawid-skene"
    assert (chosen.table["label"] == truth).mean() > (
        majority.table["label"] == truth
    ).mean() + 0.05


@pytest.mark.parametrize(
    ("items", "annotators", "why"), [(500, 2, "fewer than 3"), (20, 5, "fewer than 10 shared")]
)
def test_the_default_is_majority_where_records_cannot_be_learnt(items, annotators, why):
    pilot, _ = crowd(items, [0.8] * annotators)
    merged = merge_labels(pilot)
    assert merged.method == "majority"
    assert why in merged.reason
    assert why in merge_labels(pilot, MergeRequest(method="dawid-skene")).warnings[-1]


def test_too_many_classes_for_dawid_skene():
    pilot = make_pilot([(n // 3, n, n) for n in range(300)])
    assert "too many classes" in merge_labels(pilot).reason
    with pytest.raises(InputError, match="--method majority"):
        merge_labels(pilot, MergeRequest(method="dawid-skene"))


def test_an_unknown_method_lists_the_choices():
    with pytest.raises(InputError, match="auto, majority, dawid-skene"):
        merge_labels(crowd(5, [1])[0], MergeRequest(method="mean"))


@pytest.mark.parametrize("method", METHODS)
def test_rows_keep_the_pilots_order_and_name_their_source(method):
    answers = {"5": "xx", "4": "xy", "3": "xxy", "2": "y"}
    labels = [row for i, given in answers.items() for row in zip(i * 3, "abc", given, strict=False)]
    items = {"item": [*"543210"], "gold": ["", "z", "", "", "y", ""], "task": [*"tutttt"]}
    table = merge_labels(make_pilot(labels, items), MergeRequest(method=method)).table
    assert list(table) == ["item", "label", "confidence", "source", "tie", "task", "weight"]
    assert table[["item", "label", "source", "task"]].to_numpy().tolist() == [
        ["5", "x", "agreement", "t"],
        ["4", "z", "gold", "u"],
        ["3", "x", "vote", "t"],
        ["2", "y", "single", "t"],
        ["1", "y", "gold", "t"],
    ]
    assert not table["tie"].any()
    assert list(table["confidence"] == 1) == list(table["source"] == "gold")


@pytest.mark.parametrize("method", METHODS)
def test_a_pilot_without_labels_gives_an_empty_table(method):
    table = merge_labels(make_pilot([], {"item": ["1"]}), MergeRequest(method=method)).table
    assert table.shape == (0, 6)


def test_ties_follow_the_seed_and_favour_nobody():
    pilot = make_pilot([(i, a, c) for i in range(400) for a, c in ("ax", "by")])
    first, second = (merge_labels(pilot, MergeRequest(seed=seed)).table for seed in (0, 1))
    assert first["tie"].all()
    assert (first["label"] == "x").mean() == pytest.approx(0.5, abs=0.08)
    assert (first["label"] == second["label"]).mean() == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("method", METHODS)
def test_row_order_and_spelling_change_nothing(method):
    pilot, _ = crowd(100, [0.6] * 4)
    spelling = {"0": "z", "1": "m", "2": "a"}
    labels = pilot.labels.sample(frac=1, random_state=0).replace({"label": spelling})
    before, after = (
        merge_labels(each, MergeRequest(method=method)).table.sort_values("item", ignore_index=True)
        for each in (pilot, make_pilot(labels))
    )
    assert before["tie"].any()
    pd.testing.assert_frame_equal(before.replace({"label": spelling}), after)


@pytest.mark.parametrize("annotators", [2, 5])
def test_confidence_predicts_the_next_annotator_when_errors_are_shared(annotators):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet([0.5, 0.3, 0.2], size=3000)
    grid = (rng.random((3000, annotators + 1, 1)) > shares.cumsum(axis=1)[:, None]).sum(axis=2)
    table = merge_labels(make_pilot([(i, a, c) for (i, a), c in np.ndenumerate(grid[:, 1:])])).table
    table["next_agrees"] = table["label"] == grid[:, 0].astype(str)
    means = table.groupby("source")[["confidence", "next_agrees"]].mean()
    np.testing.assert_allclose(means["confidence"], means["next_agrees"], atol=0.03)


def test_lone_labels_are_never_certain_and_say_so():
    merged = merge_labels(make_pilot([(i, "a", "x") for i in range(50)]))
    assert (merged.table["confidence"] < 1).all()
    assert "only a guess" in merged.warnings[0]


def test_real_product_matching_with_gold_hidden():
    pilot = read(corpus("product_matching"))
    table = merge_labels(replace(pilot, items=pilot.items.assign(gold=""))).table
    assert (table["label"] == pilot.items["gold"]).mean() >= 0.935
