"""Intervals, the verdict, breakdowns and explanations, on synthetic annotators."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from support import corpus, make_pilot

from labelplan._agreement import measure_agreement
from labelplan._agreement.intervals import alpha_interval
from labelplan._agreement.votes import Votes
from labelplan._core.errors import InputError
from labelplan._readers import read


def simulate(items, skills, seed=0, misleading=0.0):
    """Each annotator sees the class with their skill's chance, and otherwise guesses among three.

    Alpha is the square of a common skill. Everyone sees the same wrong class in a misleading item.
    """
    rng = np.random.default_rng(seed)
    gold = rng.integers(3, size=items)
    seen = (gold + (rng.random(items) < misleading)) % 3
    shape = (items, len(skills))
    grid = np.where(rng.random(shape) < skills, seen[:, None], rng.integers(3, size=shape))
    labels = [(i, f"a{a}", c) for (i, a), c in np.ndenumerate(grid)]
    return make_pilot(labels, {"item": np.arange(items).astype(str), "gold": gold.astype(str)})


def explained(found):
    return " ".join(found.explanations)


def test_the_interval_covers_the_true_alpha_nine_times_in_ten():
    intervals = [alpha_interval(Votes.of(simulate(60, [0.8] * 2, n)), n) for n in range(200)]
    assert 0.85 <= np.mean([low <= 0.64 <= high for low, high in intervals]) <= 0.95


def test_a_few_perfect_items_do_not_give_a_certain_interval():
    found = measure_agreement(simulate(8, [1, 1]))
    assert found.krippendorff_alpha == 1
    assert found.alpha_low < 0.9


@pytest.mark.parametrize("annotators", [2, 6])
def test_the_extra_items_narrow_the_interval_to_the_width_asked(annotators):
    pilot = simulate(300, [0.8] * annotators)
    extra = measure_agreement(pilot, alpha_width=0.04).extra_items_for_width
    more = simulate(extra, [0.8] * 2, seed=1).labels.assign(item=lambda rows: "new" + rows["item"])
    found = measure_agreement(make_pilot([*pilot.labels.to_numpy(), *more.to_numpy()]))
    assert found.alpha_high - found.alpha_low == pytest.approx(0.04, rel=0.15)
    assert found.extra_items_for_width == 0


@pytest.mark.parametrize("width", [0, -0.1, 2, float("nan")])
def test_an_impossible_width_is_refused(width):
    with pytest.raises(InputError, match="Give one from"):
        measure_agreement(simulate(5, [1, 1]), alpha_width=width)


@pytest.mark.parametrize(
    ("items", "skills", "rating"),
    [
        (400, [0.97, 0.97], "good"),
        (1000, [0.86, 0.86], "tentative"),
        (400, [0.6, 0.6], "poor"),
        (25, [0.85, 0.85], "unclear"),
        (10, [1, 1, 1, 1], "unclear"),
        (400, [1], "undefined"),
    ],
)
def test_the_rating_follows_the_interval(items, skills, rating):
    assert measure_agreement(simulate(items, skills)).rating == rating


def test_annotators_who_are_wrong_together_are_not_called_good():
    found = measure_agreement(simulate(400, [0.98] * 3, misleading=0.25))
    assert found.alpha_low > 0.8
    assert found.rating == "poor"
    assert found.shared_errors.share_of_agreements == pytest.approx(0.25, abs=0.05)
    assert "wrong together: two" in explained(found)


def test_independent_errors_are_not_called_shared():
    found = measure_agreement(simulate(2000, [0.6] * 3))
    assert found.shared_errors.observed == pytest.approx(2 * (0.4 / 3) ** 2, rel=0.15)
    assert found.shared_errors.if_independent == pytest.approx(2 * (0.4 / 3) ** 2, rel=0.15)
    assert "wrong together: two" not in explained(found)


def test_gold_for_disputes_alone_is_recognised():
    pilot = simulate(200, [0.8] * 2)
    disputed = pilot.items["item"].map(pilot.labels.groupby("item")["label"].nunique()) > 1
    items = pilot.items.assign(gold=pilot.items["gold"].where(disputed, ""))
    found = measure_agreement(replace(pilot, items=items))
    assert (found.gold_coverage, found.shared_errors) == ("disputes", None)
    assert "Gold covers only disputes" in explained(found)


def test_gold_that_may_come_from_the_labels_is_questioned():
    assert "made from their labels" in explained(measure_agreement(simulate(100, [1, 1, 0.5])))


def test_a_careless_annotator_is_listed_first_and_named():
    found = measure_agreement(simulate(300, [0.9, 0.9, 0.1, 0.9, 0.9]))
    assert found.by_annotator[0].annotator == "a2"
    assert " for a2 (" in explained(found)


def test_breakdowns_of_a_small_pilot():
    answers = {"1": "xxx", "2": "xxy", "3": "xy", "4": "z"}
    labels = [row for i, given in answers.items() for row in zip(i * 3, "abc", given, strict=False)]
    items = {"item": [*"12345"], "text": ["", "two", "w" * 900, "", ""], "gold": [*"xy", *[""] * 3]}
    found = measure_agreement(make_pilot(labels, items))
    assert (found.items, found.items_with_gold, found.gold_coverage) == (4, 2, "some")
    assert found.gold_agreement == pytest.approx(4 / 6)
    assert found.task_means.commonest_class_share == pytest.approx(1.5 / 4)
    annotators = {
        a.annotator: (a.labels, a.peer_agreement, a.gold_agreement) for a in found.by_annotator
    }
    assert annotators == {"a": (4, 0.5, 0.5), "b": (3, 0.5, 0.5), "c": (2, 0.5, 1)}
    classes = {c.label: (c.items_won, c.peer_agreement, c.gold_agreement) for c in found.by_class}
    assert classes["x"] == pytest.approx((1, 4 / 6, 1))
    assert classes["y"] == pytest.approx((1, 0, 1 / 3))
    assert classes["z"] == (1, None, None)
    (confusion,) = found.confusions
    assert (confusion.first, confusion.second, confusion.items, confusion.share) == ("x", "y", 2, 1)
    assert [(e.item, len(e.text)) for e in confusion.examples] == [("3", 300), ("2", 3)]


def test_row_order_changes_nothing():
    pilot = simulate(80, [0.7] * 4)
    items, labels = (
        table.sample(frac=1, random_state=0, ignore_index=True)
        for table in (pilot.items, pilot.labels)
    )
    assert measure_agreement(replace(pilot, items=items, labels=labels)) == measure_agreement(pilot)


@pytest.mark.parametrize("gold", ["", "x"])
@pytest.mark.parametrize("labels", [[], [("1", "a", "x")], [("1", "a", "x"), ("1", "b", "y")]])
@pytest.mark.filterwarnings("error")
def test_the_thinnest_pilots_give_valid_json(labels, gold):
    found = measure_agreement(make_pilot(labels, {"item": ["1"], "gold": gold}))
    assert json.loads(json.dumps(asdict(found), allow_nan=False))["labels"] == len(labels)
    assert found.rating in ("undefined", "unclear")


def test_long_lists_are_capped_and_the_rest_counted():
    labels = [(i, (i + step) % 600, (i + step) % 600) for i in range(600) for step in range(3)]
    found = measure_agreement(make_pilot(labels))
    assert (len(found.by_annotator), found.annotators_left_out) == (500, 100)
    assert (len(found.by_class), found.classes_left_out) == (500, 100)
    assert (len(found.confusions), found.confusions_left_out) == (10, 1190)
    assert (len(found.by_pair), found.annotators_not_paired) == (200, 400)
    assert found.pairs_left_out > 0


def test_real_annotators_who_share_errors():
    found = measure_agreement(read(corpus("shared_errors")))
    assert (found.observed_agreement, found.gold_agreement) == pytest.approx(
        (0.76, 0.67), abs=0.005
    )
    assert "wrong together: two" in explained(found)
