"""Picks in `next` and replay, and the random sample that they leave."""

from importlib.util import find_spec
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from support import make_pilot, rare_table, require, synthetic_table

import labelplan
from labelplan._core.sampling import measured_part, measuring_items, places, reached_by_task
from labelplan._learners import Svm
from labelplan._readers import read
from labelplan._replay.experiment import prepare
from labelplan._replay.settings import Settings
from labelplan._replay.trial import draw_trial
from labelplan._state import Answers, State
from labelplan._state.svm_model import SvmModel
from labelplan._strategies.picks import Uncertain, choose_round
from labelplan.extend import Pick, Single

WORLD = rare_table(items=1400, share=0.1).drop(columns="gold")
GOLD = WORLD.set_index("item")["label"]
PILOT, POOL = WORLD[:200], WORLD[200:][["item", "text"]]
BUYING = {"strategy": "single", "label_price": 1, "metric": "f1:c1", "trials": 2}


def answered(batch):
    return batch.table.assign(label=batch.table["item"].map(GOLD))


def rounds(picks, seeds, pool=lambda left: POOL, budget=400):
    sources = [PILOT]
    for pick, seed in zip(picks, seeds, strict=True):
        left = POOL[~POOL["item"].isin(pd.concat(sources)["item"])]
        options = {"budget": 100 if pick == "random" else budget, "pick": pick, "seed": seed}
        sources.append(answered(labelplan.next(sources, pool=pool(left), **options, **BUYING)))
    return sources


@pytest.fixture(scope="module")
def picked():
    return rounds(["uncertain"] * 3 + ["random"], [5, 1, 2, 3])


class Margins(ClassifierMixin, BaseEstimator):
    """LinearSVC, whose margins pass for the probabilities that scikit-activeml asks for."""

    def fit(self, X, y):
        self.svc_, self.classes_ = LinearSVC().fit(X, y), np.unique(y)
        return self

    def predict(self, x):
        return self.svc_.predict(x)

    def predict_proba(self, X):
        margins = self.svc_.decision_function(X)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return (1 + (margins - margins.mean(axis=1, keepdims=True)) / 10) / margins.shape[1]


@pytest.mark.parametrize("classes", [2, 4])
def test_uncertain_ranks_as_scikit_activeml_does(classes):
    require(find_spec("skactiveml"), "scikit-activeml")
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    table = synthetic_table(items=400, classes=classes, annotators=1)
    x, y = TfidfVectorizer().fit_transform(table["text"]), table["label"].str[1:].to_numpy(int)
    known, unseen, rows = np.arange(150), np.arange(150, 400), np.arange(400)
    model = SvmModel(Svm().prepare(x), rows, [rows], Svm())
    state = State(400, tuple("abcd"[:classes]), Answers.one_each(known, y[known]), model)
    ours = Uncertain().rank(state, unseen, np.random.default_rng(0))

    theirs, utilities = UncertaintySampling("margin_sampling", random_state=0).query(
        x.toarray(),
        np.where(rows < 150, y, np.nan),
        SklearnClassifier(Margins(), classes=np.arange(classes)),
        batch_size=40,
        return_utilities=True,
    )
    assert len(set(ours[:40]) & set(theirs)) >= 39
    assert np.diff(utilities[0, ours]).max() < 1e-3  # falling, but for the solvers' tolerance


@pytest.mark.parametrize("pick", ["uncertain", "likely:C1"])
def test_a_pick_buys_one_round_rich_in_positives_and_keeps_the_rest(pick):
    batch = labelplan.next(PILOT, budget=300, pool=POOL, pick=pick, **BUYING)
    table = answered(batch)
    assert (batch.new_items, batch.cost, batch.reserve) == (40, 40, 260)
    assert table["picked"].value_counts().to_dict() == {pick: 36, "random": 4}
    assert (table["label"] == "c1").mean() > 3 * 0.1
    assert "tfidf features" in " ".join(batch.basis.assumed)


def test_the_sample_is_the_start_of_one_order_whatever_seeds_later_rounds_have(picked):
    bought = pd.concat(picked[1:])
    order = POOL["item"].iloc[np.argsort(places(POOL["item"], 5))].tolist()
    last = max(map(order.index, bought.loc[bought["picked"] == "random", "item"]))
    pilot = read(picked)
    sample = set(pilot.items.loc[measuring_items(pilot), "item"])
    assert sample == {*PILOT["item"], *order[: last + 1]}
    assert len(sample & set(bought.loc[bought["picked"] == "uncertain", "item"])) > 5


def test_the_order_holds_when_labelled_rows_leave_the_pool(picked):
    again = rounds(["uncertain"] * 3 + ["random"], [5, 1, 2, 3], pool=lambda left: left[::-1])
    assert [own["item"].tolist() for own in again] == [own["item"].tolist() for own in picked]


def test_the_order_never_changes():
    assert places(["i1", "é"], 3).round(6).tolist() == [0.867444, 0.2695]


def test_the_order_is_found_behind_an_earlier_random_round():
    pilot = read(rounds(["random", "uncertain", "uncertain", "uncertain"], [7, 7, 7, 8]))
    [found] = reached_by_task(pilot).values()
    handed_out = POOL["item"].isin(pilot.items["item"]).to_numpy()
    assert found.seed == 7
    assert found.place == pytest.approx(places(POOL["item"], 7)[~handed_out].min(), abs=0.004)


@pytest.mark.parametrize("pick", ["random", "uncertain"])
def test_buying_up_a_drained_pool_leaves_the_sample_fair(picked, pick):
    last = labelplan.next(picked, pool=POOL, budget=2000, round_budget=2000, pick=pick, **BUYING)
    pilot = read([*picked, answered(last)])
    sample = POOL["item"].isin(pilot.items.loc[measuring_items(pilot), "item"]).to_numpy()
    place = places(POOL["item"], 5)
    assert len(pilot.items) == len(WORLD)
    assert 0.15 < place[sample].max() < place[~sample].min()


def test_items_that_another_tool_picked_never_pass_for_random():
    for seed in range(30):
        ids = [f"{seed}-{n}" for n in range(300)]
        items = {"item": ids, "picked": np.arange(300) >= 10 * seed + 1}
        pilot = make_pilot([(item, "a", "x") for item in ids], items)
        assert (measuring_items(pilot) == ~items["picked"]).all()


def test_picked_items_train_and_only_random_ones_measure(picked):
    pilot, settings = read(picked), Settings(test_share=0.2)
    data = prepare(pilot, settings).tasks[0]
    trials = [draw_trial(data, settings, index, 1) for index in range(5)]
    sample = measuring_items(pilot)[data.task.rows]
    assert sorted(np.concatenate([own.test for own in trials])) == np.flatnonzero(sample).tolist()
    assert all(set(np.flatnonzero(~sample)) <= set(own.train) for own in trials)

    share = (GOLD[pilot.items.loc[measuring_items(pilot), "item"]] == "c1").mean()
    plan = labelplan.plan(picked, budget=50, metric="f1:c1", trials=2)
    shares = {own.label: own.share for own in plan.agreement.by_class}
    assert shares["c1"] == pytest.approx(share) == plan.rare_class.share.value
    assert data.annotators.class_shares[data.task.classes.index("c1")] < 0.15
    assert share < 0.15 < 0.2 < (pilot.labels["label"] == "c1").mean()
    assert "picked items" in plan.agreement.explanations[0]


def test_a_recheck_and_its_verdict_measure_nothing():
    rows = [("a", "p", "x"), ("a", "q", "y"), ("b", "q", "x"), ("b", "llm:m", "x")]
    rows += [("c", "p", "x"), ("c", "q", "x"), ("d", "p", "x")]
    pilot = make_pilot(rows, {"item": list("abcd"), "gold": ["y", "", "", "x"]})
    pilot.labels["step"] = ["new", "recheck", "recheck", "new", "", "recheck", ""]
    assert measuring_items(pilot).tolist() == [True, False, True, True]
    part = measured_part(pilot)
    assert part.labels["item"].tolist() == ["a", "c", "d"]
    assert part.items["gold"].tolist() == ["", "", "", "x"]


def test_a_round_is_not_spent_on_near_copies():
    telling = " ".join(WORLD.loc[WORLD["label"] == "c1", "text"][:2])
    texts = [f"RT @user{n}: {telling} extra{n}" for n in range(600)]
    copies = pd.DataFrame({"item": [f"copy{n}" for n in range(600)], "text": texts})
    pool = pd.concat([POOL, copies])
    table = labelplan.next(PILOT, budget=300, pool=pool, pick="likely:c1", **BUYING).table
    assert table.loc[table["picked"] != "random", "item"].str.startswith("copy").sum() == 1


class Backwards(Pick):
    name = "backwards"

    def rank(self, state, candidates, rng):
        return candidates[::-1]


def test_a_template_that_the_whole_corpus_follows_is_not_passed_over():
    state = State(500, ("a", "b"), Answers.one_each(np.arange(100), np.arange(100) % 2))

    def groups_of(items):
        return np.where(items % 10 == 0, items, -1)

    rng = np.random.default_rng(0)
    found = choose_round(Backwards(), state, np.arange(100, 500), 40, groups_of, rng)
    assert found.items[found.at_random].tolist() == [100, 101, 102, 103]
    assert found.items[~found.at_random].min() > 450


def test_replay_picks_in_rounds_with_the_same_random_share():
    settings = Settings(pick=Backwards(), test_share=0.5)
    trial = draw_trial(prepare(read(WORLD[:600]), settings).tasks[0], settings, 0, 1)
    bought = trial.buy(Single(), 0.0).item
    assert sorted(bought) == list(range(300))
    assert set(bought[:40]) == set(range(40))
    assert set(bought[40:80]) == {*range(40, 44), *range(264, 300)}


def test_a_trial_tells_the_learner_which_rows_were_picked(picked):
    settings = Settings(pick=Backwards(), test_share=0.5)
    data = prepare(read(picked), settings).tasks[0]
    trial, spy = draw_trial(data, settings, 0, 1), mock.Mock(wraps=Svm())
    ledger = trial.buy(Single(), 0.0)
    trial.score(spy, [ledger], np.array([[80]]))
    (schedule,) = spy.predict.call_args.args[1]
    at_random = np.setdiff1d(schedule.rows[:80], schedule.picked)
    assert set(at_random) == {row for row in trial.train[:44] if data.measures[row]}
    assert 0 < len(at_random) < 44


@pytest.mark.parametrize("strategy", ["adjudicate", "vote-3", "selective"])
def test_a_pick_composes_with_a_strategy(strategy):
    options = BUYING | {"strategy": strategy, "budget": 600, "pool": POOL, "pick": "uncertain"}
    pilot = pd.concat([PILOT, PILOT[:100].assign(annotator="a1")])
    batch = labelplan.next(pilot, **options)
    new = batch.table[batch.table["step"] == "new"]
    assert new.groupby("picked")["item"].nunique().to_dict() == {"random": 4, "uncertain": 36}
    assert batch.cost + batch.reserve == pytest.approx(600, abs=4)


def test_second_labels_to_watch_agreement_go_to_random_items():
    table = labelplan.next(PILOT, budget=300, pool=POOL, pick="uncertain", overlap=0.25, **BUYING)
    assert table.table.loc[table.table.duplicated("item"), "picked"].tolist() == ["random"] * 10


class Forgetful(Pick):
    name = "forgetful"

    def rank(self, state, candidates, rng):
        return candidates[:3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pick": "margin"}, "random, uncertain, likely:CLASS"),
        ({"pick": "likely"}, "likely:CLASS"),
        ({"pick": "likely:spam"}, 'no class "spam"'),
        ({"pick": "uncertain", "pool": 500}, "none were given"),
        ({"pick": "uncertain", "pool": POOL[["item"]]}, "the pool has none"),
        ({"pick": Forgetful()}, "each of its candidates once"),
    ],
)
def test_a_pick_that_cannot_be_made_says_why(options, message):
    with pytest.raises(labelplan.InputError, match=message):
        labelplan.next(PILOT, **{"budget": 50, "pool": POOL, **BUYING, **options})
