"""--price-per word: every row costs its own words, and no round passes its money."""

import numpy as np
import pandas as pd
import pytest

import labelplan
from labelplan._core.content import pack
from labelplan._core.price_list import count_words

BY_WORD = {"price_per": "word", "label_price": 0.01}
pytestmark = pytest.mark.usefixtures("advice_only")
QUICK = {"trials": 3, "jobs": 1, "features": "tfidf"}


def texts(n, prefix, lengths=(5, 45)):
    rng = np.random.default_rng(len(prefix))
    each = [" ".join(f"w{k}" for k in rng.integers(500, size=lengths[i % 2])) for i in range(n)]
    return pd.DataFrame({"item": [f"{prefix}{i:03}" for i in range(n)], "text": each})


@pytest.fixture(scope="module")
def pilot():
    """The annotators differ on every long item, and on no short one."""
    items = texts(80, "i")
    first = np.array(["x", "x", "y", "y"] * 20)
    second = np.array(["x", "y", "y", "x"] * 20)
    gold = items.assign(gold=first)
    return pd.concat(
        [gold.assign(annotator="a", label=first), gold.assign(annotator="b", label=second)]
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", 1),
        ("it's a  well-known\r\nfact .", 5),
        ("我爱 New York", 4),
        (pack({"a": "x y", "b": "z"}), 3),
    ],
)
def test_words_are_counted_as_a_payer_would(content, words):
    assert count_words(content) == words


def test_each_row_costs_its_own_words(pilot):
    for budget in 3, 4.2, 7.77:
        batch = labelplan.next(
            pilot, pool=texts(200, "pool"), budget=budget, strategy="single", **BY_WORD, **QUICK
        )
        assert batch.table["price"].tolist() == [
            round(0.01 * len(t.split()), 2) for t in batch.table["text"]
        ]
        assert batch.cost == pytest.approx(batch.table["price"].sum())
        assert budget / 2 < batch.cost <= budget


def test_a_plan_goes_by_the_pools_length_and_the_disputes_own(pilot):
    options = {
        "budget": 100,
        "adjudication_price": 0.01,
        "adjudicator_accuracy": 1,
        **BY_WORD,
        **QUICK,
    }
    found = labelplan.plan(pilot, pool=texts(300, "pool", (10, 90)), **options).strategies
    assert found["single"].items == 200
    assert found["adjudicate"].items == pytest.approx(100 / (0.5 * (2 + 0.9)), abs=2)


def test_a_replay_pays_for_the_words_of_each_dispute(pilot):
    options = {"budgets": [10], "adjudication_price": 0.04, "strategies": ["adjudicate"]}
    found = labelplan.replay(pilot, **options, **BY_WORD, **QUICK | {"trials": 10})
    (point,) = (own for own in found.strategies["adjudicate"].curve if own.budget == 10)
    assert point.items == pytest.approx(10 / (0.25 * (2 + 4 * 0.9)) - 1, abs=1)


def test_a_projects_pilot_keeps_to_its_money_and_is_paid_by_the_word(tmp_path):
    team = {"classes": ["x", "y"], "assign": ["a", "b"], "budget": 100, **BY_WORD}
    labelplan.start(tmp_path / "p", items=texts(400, "pool", (1, 49)), round_budget=30, **team)
    table = pd.read_csv(tmp_path / "p/rounds/1/batch.csv")
    assert {*table["price"]} == {0.01, 0.49}
    assert 29 < table["price"].sum() <= 30
    assert labelplan.status(tmp_path / "p").committed == pytest.approx(table["price"].sum())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"price_per": "word"}, "price of a word"),
        ({**BY_WORD, "price_per": "page"}, "item, word"),
        ({**BY_WORD, "goal": "estimate", "pool": 100}, "cannot pay by the word"),
    ],
)
def test_a_unit_that_cannot_be_priced_is_refused(pilot, options, cause):
    with pytest.raises(labelplan.InputError, match=cause):
        labelplan.plan(pilot, budget=10, **options)
