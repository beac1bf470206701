import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial
from support import corpus, synthetic_table

import labelplan
from labelplan._annotators import ErrorModel, Simulation, adjudicate, fit_annotators
from labelplan._annotators.errors import even_errors
from labelplan._core.task import split_tasks
from labelplan._readers import read
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings
from labelplan._strategies.selective import doubt


@pytest.fixture(scope="module")
def gold_only():
    return read(synthetic_table(items=2000, annotators=1)[["item", "text", "gold"]])


def simulated(pilot, **simulation):
    return prepare(pilot, Settings(simulation=Simulation(**simulation))).tasks[0].task


def right(task):
    return (task.label_class == task.gold[task.label_item]).reshape(task.n_items, -1)


@pytest.mark.parametrize("shared", [0, 0.5])
def test_the_model_recovers_simulated_annotators(gold_only, shared):
    model = fit_annotators(simulated(gold_only, accuracy=0.75, shared=shared))
    assert model.accuracy == pytest.approx(0.75, abs=0.025)
    assert model.shared == pytest.approx(shared, abs=0.06)


def test_the_posterior_is_dirichlet_multinomial():
    model = ErrorModel(np.array([0.5, 0.3, 0.2]), even_errors(0.7, 3), shared=0.25)
    counts = np.array([[2, 1, 0], [0, 0, 4]])
    expected = model.class_shares * [
        [dirichlet_multinomial.pmf(own, 3 * row, own.sum()) for row in model.confusion]
        for own in counts
    ]
    assert model.posterior(counts) == pytest.approx(expected / expected.sum(axis=1, keepdims=True))


def test_confusions_are_copied_from_another_pilot(gold_only):
    source = synthetic_table(items=600, accuracy=1)
    source.loc[(source["gold"] == "c2") & (source["annotator"] == "a0"), "label"] = "c0"
    task = simulated(gold_only, like=split_tasks(read(source)))
    by_class = {name: right(task)[task.gold == n].mean() for n, name in enumerate(task.classes)}
    assert by_class == pytest.approx({"c0": 1, "c1": 1, "c2": 0.5}, abs=0.06)


def test_hard_cases_are_guessed_and_bias_makes_annotators_agree(gold_only):
    fair, biased = (simulated(gold_only, accuracy=1, hard=0.3, bias=bias) for bias in (0, 1))
    assert right(fair).mean() == pytest.approx(0.85, abs=0.02)
    assert np.mean(right(fair)[:, 0] != right(fair)[:, 1]) == pytest.approx(0.15, abs=0.025)
    assert (right(biased)[:, 0] == right(biased)[:, 1]).all()
    assert right(biased).mean() < 0.92
    opposed = right(simulated(gold_only, accuracy=1, hard=0.3, bias=1, opposed=True))
    assert np.mean(opposed[:, 0] != opposed[:, 1]) == pytest.approx(0.3)


def test_a_fallible_adjudicator_sides_with_a_wrong_vote():
    truth, votes = np.zeros(20_000, int), np.tile([0, 2], (20_000, 1))
    verdicts = adjudicate(truth, votes, 0.8, np.random.default_rng(0))
    assert np.bincount(verdicts) / len(truth) == pytest.approx([0.8, 0, 0.2], abs=0.01)


def test_doubt_weighs_the_model_the_votes_and_the_record():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=600)
    beliefs = np.where(np.arange(2) == truth[:, None], 0.7, 0.3)
    careless = np.arange(600) % 2
    label = np.where(rng.random(600) < 0.05 + 0.35 * careless, 1 - truth, truth)
    items = np.arange(600)
    found, wrong = doubt(beliefs, label, items, careless, label), label != truth
    assert found[wrong & (careless == 1)].min() > found[wrong & (careless == 0)].max()
    assert found[wrong & (careless == 0)].min() > found[~wrong & (careless == 0)].max()
    seconded = np.append(items, 0), np.append(careless, 1), np.append(label, label[0])
    assert doubt(beliefs, label, *seconded)[0] < found[0]


@pytest.mark.parametrize(("with_gold", "most"), [(True, 0.75), (False, 0.92)])
def test_shared_errors_bring_no_promise_from_voting(with_gold, most):
    pilot = read(corpus("shared_errors"))
    table = pilot.labels.groupby("item").head(2).merge(pilot.items[["item", "gold"]])
    table["text"] = "item " + table["item"]  # the corpus has none, and only labels matter here
    table = table if with_gold else table.drop(columns="gold")
    result = labelplan.plan(table, budget=100, strategies="single,vote-5", trials=5)
    assert result.strategies["vote-5"].modelled
    assert result.strategies["vote-5"].label_accuracy < most
