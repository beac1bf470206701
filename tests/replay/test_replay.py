import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from support import corpus, rare_table, synthetic_table

import labelplan
from labelplan._core.price_list import price_list
from labelplan._metrics import make_metric
from labelplan._readers import read
from labelplan._replay.experiment import prepare
from labelplan._replay.intervals import mean_and_margin
from labelplan._replay.settings import Settings
from labelplan._replay.trial import draw_trial
from labelplan._strategies.picks import make_pick
from labelplan.extend import Selective

STUDY = "single,adjudicate,discard"


def plain_loop(wide, splits, budget):
    """The study's experiment in plain scikit-learn. `wide` has text, gold, first and second."""
    x = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(wide["text"])
    first, second, gold = (wide[name].to_numpy(object) for name in ("first", "second", "gold"))
    scores = {name: [] for name in STUDY.split(",")}
    for train, test in splits:
        for name, found in scores.items():
            rows, labels, left = [], [], budget + 1e-9
            for row in train:
                if left < {"single": 0.0833, "discard": 0.1666, "adjudicate": 0.2666}[name]:
                    break
                left -= 0.0833 if name == "single" else 0.1666
                if name == "single" or first[row] == second[row]:
                    rows.append(row), labels.append(first[row])
                elif name == "adjudicate":
                    rows.append(row), labels.append(gold[row])
                    left -= 0.1
            found.append(LinearSVC().fit(x[rows], labels).score(x[test], gold[test]))
    return {name: np.mean(found) for name, found in scores.items()}


def widened(items, labels):
    by_item = labels.groupby("item")["label"]
    return items.set_index("item").assign(first=by_item.first(), second=by_item.last())


def test_replay_equals_a_plain_loop_on_the_same_splits():
    table = synthetic_table(items=500)
    wide = widened(table.drop_duplicates("item"), table)
    experiment = prepare(read(table), Settings())
    trials = [draw_trial(experiment.tasks[0], experiment.settings, n, 2) for n in range(10)]
    expected = plain_loop(wide, [(trial.train, trial.test) for trial in trials], 25)
    result = labelplan.replay(table, strategies=STUDY, budgets=[25], keep_order=True)
    for name, value in expected.items():
        assert result.strategies[name].curve[0].score == pytest.approx(value, abs=0.005)
    assert result.fits == 10 * 3


def test_parlasent_bears_out_the_study_as_a_plain_loop_does():
    folder = corpus("parlasent_en")
    result = labelplan.replay(folder, features="tfidf", trials=40, strategies=STUDY, budgets=[190])
    wide = widened(
        pd.read_csv(folder / "items.csv"),
        pd.read_csv(folder / "labels.csv").sample(frac=1, random_state=0),
    )
    orders = [np.random.default_rng(seed).permutation(len(wide)) for seed in range(30)]
    expected = plain_loop(wide, [(order[260:], order[:260]) for order in orders], 190)
    for name, value in expected.items():
        assert result.strategies[name].curve[0].score == pytest.approx(value, abs=0.015)
    assert min(own.gap_at_full_budget.value for own in result.comparisons.values()) >= 0.02


def test_the_studys_figures_follow_from_the_curves():
    parts = [
        synthetic_table(items=n, seed=n).assign(
            task=f"t{n}", item=lambda t, n=n: f"{n}" + t["item"]
        )
        for n in (60, 100, 160)
    ]
    result = labelplan.replay(pd.concat(parts), strategies=STUDY, step=1)
    single, other = result.strategies["single"], result.strategies["adjudicate"]
    assert [point.tasks for point in single.curve] == [3] * 4 + [2] * 3 + [1] * 4
    assert result.fits == 10 * 3 * (5 + 8 + 12)

    ends = [task.curves["single"][-1].score for task in result.by_task]
    assert single.score_at_full_budget == pytest.approx(np.mean(ends))
    halves = [
        np.interp(
            t.full_budget / 2, *zip(*[(p.budget, p.score) for p in t.curves["single"]], strict=True)
        )
        for t in result.by_task
    ]
    assert single.by_fraction[49].score == pytest.approx(np.mean(halves))

    found = result.comparisons["adjudicate"]
    ours, theirs = (np.array([p.score for p in own.by_fraction]) for own in (single, other))
    assert found.by_fraction.mean_gap.value == pytest.approx(np.mean(ours - theirs))
    assert found.by_fraction.mean_error_reduction == pytest.approx(
        np.mean((ours - theirs) / (1 - theirs))
    )
    assert found.budget_share_to_match == (np.argmax(ours >= theirs[-1]) + 1) / 100
    gaps = [a.score - b.score for a, b in zip(single.curve[:4], other.curve, strict=False)]
    assert found.by_amount.mean_gap.value == pytest.approx(np.mean(gaps))


@pytest.mark.parametrize("seed", [0, 1, 3])  # each has a test item within the solver's tolerance
def test_perfect_annotators_tie_on_the_same_items(seed):
    result = labelplan.replay(synthetic_table(accuracy=1), strategies=STUDY, seed=seed, jobs=1)
    for found in result.comparisons.values():
        assert found.gap_on_same_items.value == 0
        assert found.gap_at_full_budget.value > 0.02


@pytest.mark.parametrize("pick", ["random", "uncertain"])
def test_buying_stops_once_no_budget_can_pay_for_more(table, pick):
    settings, prices = Settings(pick=make_pick(pick)), price_list(labelplan.Prices())
    trial = draw_trial(prepare(read(table), settings).tasks[0], settings, 0, 2)
    whole, short = (trial.buy(Selective(), prices, money) for money in (np.inf, 8))
    [steps] = whole.steps_within(prices, np.array([8]))
    assert steps == short.steps_within(prices, np.array([8])) < len(short.item) < len(whole.item)
    assert np.array_equal(whole.item[:steps], short.item[:steps])


def test_budgets_that_buy_no_item_or_one_class(table):
    result = labelplan.replay(table, budgets=[0, 0.05, 0.09])
    assert [point.items for point in result.strategies["single"].curve] == [0, 0, 1]
    for own in result.strategies.values():
        assert all(0.2 < point.score < 0.5 for point in own.curve)


@pytest.mark.parametrize("price", [1e-5, 0.0833, 4000])
def test_the_default_grid_suits_any_price(table, price):
    result = labelplan.replay(table, strategies="single", label_price=price, trials=1)
    curve = result.strategies["single"].curve
    assert 16 <= len(curve) <= 41
    assert curve[-1].items == 180
    assert result.fits == len(curve)


def test_items_with_one_text_stay_on_one_side(table):
    copies = table.assign(item="copy" + table["item"], text=table["text"].str.upper())
    experiment = prepare(read(pd.concat([table, copies])), Settings())
    data = experiment.tasks[0]
    texts = experiment.pilot.items["text"].str.lower().to_numpy()[data.task.rows]
    tested = []
    for index in range(10):
        trial = draw_trial(data, experiment.settings, index, 2)
        assert not set(texts[trial.train]) & set(texts[trial.test])
        tested += trial.test.tolist()
    assert sorted(tested) == list(range(400))


@pytest.mark.parametrize(("metric", "stratified"), [("f1:c1", True), ("accuracy", False)])
def test_every_test_set_gets_its_share_of_a_rare_class(metric, stratified):
    settings = Settings(metric=make_metric(metric), test_share=0.2)
    data = prepare(read(rare_table(items=300, share=0.05)), settings).tasks[0]
    rare = data.task.gold == data.task.classes.index("c1")
    tests = [draw_trial(data, settings, index, 1).test for index in range(20)]
    counts = [rare[test].sum() for test in tests]
    assert (np.ptp(counts) <= 1) == stratified
    assert sorted(np.concatenate(tests[:5])) == list(range(300))
    assert set(tests[0]) != set(tests[5])


def test_no_annotator_is_favoured_unless_order_is_kept():
    table = synthetic_table(accuracy=1, classes=2)
    table.loc[table["annotator"] == "a0", "label"] = "c0"
    for keep_order, expected in (False, 0.75), (True, 0.5):
        experiment = prepare(read(table), Settings(keep_order=keep_order))
        trial = draw_trial(experiment.tasks[0], experiment.settings, 0, 2)
        assert np.mean(trial.hidden.supplies[0].labels[:, 0] == trial.truth) == pytest.approx(
            expected, abs=0.1
        )


def test_without_gold_a_ties_credit_is_split():
    table = synthetic_table().drop(columns="gold")
    experiment = prepare(read(table), Settings())
    disputes = (table.groupby("item")["label"].nunique() > 1).to_numpy()
    assert (experiment.tasks[0].credit.max(axis=1) == np.where(disputes, 0.5, 1)).all()
    result = labelplan.replay(table, trials=3)
    assert result.setup.scored_against == "annotators"
    assert [own.modelled for own in result.strategies.values()] == [False, True, False]


def test_test_labels_move_the_score():
    table = synthetic_table(items=400, accuracy=0.7)
    found = {
        way: labelplan.replay(table, strategies="single", test_labels=way, budgets=[30])
        .strategies["single"]
        .score_at_full_budget
        for way in ("gold", "adjudicate", "single")
    }
    assert found["gold"] >= found["adjudicate"] > found["single"] + 0.02


def test_gold_that_is_the_majority_is_called_circular():
    table = synthetic_table(annotators=3, classes=2)
    table["gold"] = table.groupby("item")["label"].transform(lambda own: own.mode()[0])
    result = labelplan.replay(table, trials=1, budgets=[5])
    assert {name for name, own in result.strategies.items() if not own.circular} == {
        "single",
        "discard",
    }


def test_the_largest_tasks_are_chosen_and_capped():
    parts = [
        synthetic_table(items=n, seed=n).assign(
            task=f"t{n}", item=lambda t, n=n: f"{n}" + t["item"]
        )
        for n in (5, 30, 40, 80)
    ]
    result = labelplan.replay(pd.concat(parts), top_tasks=2, max_items=50, trials=1)
    assert {task.task: task.items for task in result.by_task} == {"t40": 40, "t80": 50}
    assert "1 tasks with under 10" in labelplan.replay(pd.concat(parts), trials=1).basis.warnings[0]


def test_the_interval_is_nadeau_and_bengios():
    gaps = np.random.default_rng(0).normal(size=10)
    error = np.sqrt((1 / 10 + 10 / 90) * gaps.var(ddof=1))
    mean, margin = mean_and_margin(gaps[None, :, None], 0.1, 0)[:, 0]
    assert (mean - margin, mean + margin) == pytest.approx(
        stats.t.interval(0.9, 9, gaps.mean(), error)
    )
    assert mean_and_margin(gaps[None, :, None], 0.1, 0.5)[1] > margin


@pytest.mark.parametrize("name", ["verb_aspect", "masc_senses"])
def test_many_tasks_without_gold_say_what_was_modelled(name):
    for result in (
        labelplan.replay(corpus(name), trials=2),
        labelplan.plan(corpus(name), budget=500, trials=5),
    ):
        assert result.strategies["adjudicate"].modelled
        assert any(line.startswith("adjudicate needs") for line in result.basis.modelled)
    assert any("split evenly" in line for line in result.basis.assumed)
