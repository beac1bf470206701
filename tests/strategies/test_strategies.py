"""The fairness rules, for every strategy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outside import SecondOpinion
from scipy.stats import binom
from support import synthetic_table

import labelplan
from labelplan._core.price_list import price_list
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._readers import read
from labelplan._replay.buying import HiddenAnswers, Supply, buy, people_and_adjudicator
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings
from labelplan._replay.trial import draw_trial
from labelplan._strategies import STRATEGIES, Request, Single, make_strategy
from labelplan._strategies.selective import best_share

every_strategy = pytest.mark.parametrize(
    "strategy",
    [*STRATEGIES, make_strategy("vote-2"), SecondOpinion()],
    ids=lambda strategy: strategy.name,
)
PRICES = price_list(labelplan.Prices(label_price=1, adjudication_price=3, item_price=0.5))


class FixedModel:
    def __init__(self, chances):
        self.chances = chances

    def predict_proba(self, labels, items, n_classes):
        return self.chances[items]


def hidden_answers(seed, items=120, classes=3, accuracy=0.7):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=items)
    wrong = (truth[:, None] + rng.integers(1, classes, size=(items, 5))) % classes
    votes = np.where(rng.random((items, 5)) < accuracy, truth[:, None], wrong)
    people = Supply.unstated(votes, np.tile(np.arange(5), (items, 1)), rng.random((items, 5)))
    model = FixedModel(rng.dirichlet(np.ones(classes), items))
    names = tuple(f"c{n}" for n in range(classes))
    return HiddenAnswers(names, people_and_adjudicator(people, truth), model)


def bought(strategy, hidden, budget, prices=PRICES):
    ledger = buy(strategy, hidden, prices)
    return ledger, int(ledger.steps_within(prices, np.array([budget]))[0])


@every_strategy
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.floats(0, 600), st.floats(0.1, 3), st.floats(0, 9), st.floats(0, 9))
def test_never_overspends(strategy, seed, budget, label, adjudication, item):
    prices = labelplan.Prices(
        label_price=label, adjudication_price=round(adjudication, 6), item_price=round(item, 6)
    )
    ledger, steps = bought(strategy, hidden_answers(seed), budget, price_list(prices))
    labels, verdicts = ledger.answers[:steps].sum(axis=0)
    cost = len(set(ledger.item[:steps])) * item + labels * label + verdicts * adjudication
    assert cost <= budget + 1e-3
    if steps < len(ledger.item):
        most = strategy.most_per_item[ANNOTATORS]
        assert budget - cost < item + most * label + adjudication + 1e-3


@every_strategy
@pytest.mark.parametrize("budget", [0, 7, 90, 170, 1000])
def test_sees_only_what_it_paid_for(strategy, budget):
    hidden = hidden_answers(1)
    ledger, steps = bought(strategy, hidden, budget)
    paid = np.zeros((len(hidden), 2))
    np.add.at(paid, ledger.item[:steps], ledger.answers[:steps])
    scrambled = [
        own._replace(
            labels=np.where(np.arange(own.labels.shape[1]) < n[:, None], own.labels, other.labels)
        )
        for own, other, n in zip(hidden.supplies, hidden_answers(2).supplies, paid.T, strict=True)
    ]
    again, steps_again = bought(strategy, replace(hidden, supplies=scrambled), budget)
    assert steps_again == steps
    assert again.item[:steps].tolist() == ledger.item[:steps].tolist()
    assert again.label[:steps].tolist() == ledger.label[:steps].tolist()
    votes, settled = hidden.supplies[ANNOTATORS].labels, paid[:, ADJUDICATOR] > 0
    assert (votes[settled, 0] != votes[settled, 1]).all()


def test_a_strategy_cannot_take_more_than_it_declares():
    class Greedy(Single):
        def request(self, state, new_items):
            return [Request(np.repeat(new_items, 2))]

    with pytest.raises(labelplan.InputError, match="most_per_item"):
        buy(Greedy(), hidden_answers(0), PRICES)


@every_strategy
def test_purchases_are_nested_prefixes(strategy):
    hidden, budgets = hidden_answers(3), np.arange(0.0, 400, 7)
    ledger, single = buy(strategy, hidden, PRICES), buy(Single(), hidden, PRICES)
    steps = ledger.steps_within(PRICES, budgets)
    assert (np.diff(steps) >= 0).all()
    items = ledger.items_after(steps)
    assert (items <= single.items_after(single.steps_within(PRICES, budgets))).all()
    for step, n in zip(steps, items, strict=True):
        assert set(ledger.item[:step]) == set(range(n))


@every_strategy
def test_sees_no_test_label(strategy, table):
    if strategy.most_per_item[ANNOTATORS] > 3:  # further labels would be modelled from all items
        table = synthetic_table(annotators=5)

    def ledger_and_test_items(pilot):
        experiment = prepare(read(pilot), Settings())
        data = experiment.tasks[0]
        trial = draw_trial(data, experiment.settings, 0, depth=strategy.most_per_item[ANNOTATORS])
        ledger = trial.buy(strategy, PRICES)
        ids = experiment.pilot.items["item"].to_numpy()[data.task.rows]
        labels = np.array([*data.task.classes, None])[ledger.label]
        return list(zip(ids[trial.train[ledger.item]], labels, strict=True)), ids[trial.test]

    before, test = ledger_and_test_items(table)
    changed = table.copy()
    changed.loc[changed["item"].isin(test), ["label", "gold"]] = "c1"
    assert ledger_and_test_items(changed)[0] == before
    assert not set(test) & {item for item, _ in before}


@every_strategy
def test_ignores_row_order_and_spelling(strategy, table):
    names = {"c0": "zebra", "c1": "apple", "c2": "mango"}
    other = table.sample(frac=1, random_state=1).replace({"label": names, "gold": names})
    first, second = (
        labelplan.replay(pilot, strategies=[strategy], trials=2, budgets=[3, 12]).strategies
        for pilot in (table, other)
    )
    assert first == second


@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_vote_is_as_accurate_as_the_binomial_formula(size):
    hidden = hidden_answers(0, items=40_000, classes=2, accuracy=0.7)
    truth = hidden.supplies[ADJUDICATOR].labels[:, 0]
    right = buy(make_strategy(f"vote-{size}"), hidden, PRICES).label == truth
    ties = 0 if size % 2 else binom.pmf(size // 2, size, 0.7) / 2
    assert right.mean() == pytest.approx(binom.sf(size // 2, size, 0.7) + ties, abs=0.007)


def test_tiebreak_labels_as_a_vote_of_three_for_less():
    hidden = hidden_answers(4)
    tiebreak, vote = (buy(make_strategy(name), hidden, PRICES) for name in ("tiebreak", "vote-3"))
    assert (tiebreak.label == vote.label).all()
    assert tiebreak.answers.sum() < vote.answers.sum()


def test_selective_rechecks_more_where_items_are_dear_or_labels_noisy():
    free, dear = price_list(labelplan.Prices()), price_list(labelplan.Prices(item_price=1))
    assert best_share(free, 0.05) < best_share(free, 0.35)
    assert best_share(free, 0.1) < best_share(dear, 0.1)


def test_the_studys_prices():
    prices = labelplan.Prices.from_expenses(
        labelling=8330, labels=100_000, adjudication=700, adjudications=7000
    )
    assert prices.item_cost(labels=2, adjudications=0.14) == pytest.approx(0.1806)
    assert vars(prices) == pytest.approx(vars(labelplan.Prices()))
