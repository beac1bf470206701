"""Plans, replays and batches across sources."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from source_support import PRICES, World
from support import synthetic_table

import labelplan
from labelplan import InputError

pytestmark = pytest.mark.usefixtures("advice_only")

WORLD = World()
QUICK = {"trials": 5, "jobs": 1}
CORRECT = "correct@llm:m+expert"


def plan(world=WORLD, **options):
    return labelplan.plan(world.pilot, **{"pool": world.pool, **PRICES, **QUICK, **options})


@pytest.fixture(scope="module")
def for_labels():
    return plan(budget=400, goal="labels")


def test_a_biased_model_is_corrected_and_a_sound_one_is_left_alone(for_labels):
    assert for_labels.recommended.startswith("correct@llm:m+")
    found, scores = for_labels.sources, for_labels.strategies
    assert scores[found.model_alone].score < scores[for_labels.recommended].score - 0.05
    assert found.people_alone_cost > 1.5 * 400
    sound = plan(World(habit=0), budget=100)
    assert sound.cheapest_close.cost < 20
    assert sound.sources.model_beats_learner
    assert "may not need to train" in " ".join(sound.to_text(details=True).split())


def test_a_model_no_better_than_chance_is_not_trusted_alone():
    guesses = np.random.default_rng(0).choice(["c0", "c1", "c2"], len(WORLD.pilot))
    world = World()
    world.pilot = world.pilot.assign(
        label=world.pilot["label"].where(world.pilot["annotator"] != "llm:m", guesses)
    )
    found = plan(world, budget=400)
    alone, people = (
        found.strategies[n] for n in (found.sources.model_alone, found.sources.people_alone)
    )
    assert (alone.items, alone.held_back) == (0, 400)
    assert alone.score == found.pilot_score.value < people.score
    assert "(single@llm:m) would only lower the score" in " ".join(
        found.to_text(details=True).split()
    )
    assert not found.sources.model_beats_learner


def test_the_money_adds_up_by_source(for_labels):
    prices = PRICES["source"] | PRICES["llm"]
    assert for_labels.source_prices == prices
    for own in for_labels.strategies.values():
        assert own.cost <= 400
        assert sum(prices[name] * n for name, n in own.by_source.items()) == pytest.approx(
            own.cost, abs=4
        )
    assert sum(line.cost for line in for_labels.budget_lines) == pytest.approx(400)


def test_a_plan_with_sources_is_stored_whole(for_labels, tmp_path):
    for_labels.write(tmp_path)
    stored = labelplan.load(tmp_path / "result.json").to_dict()
    assert stored == for_labels.to_dict()
    assert {"people_alone", "people_alone_cost", "model_alone"} <= stored["sources"].keys()
    assert stored["goal"] == "labels"


def test_labels_that_a_model_has_given_the_pool_are_free():
    options = {"budget": 60, "llm": {"llm:m": 0.1}, "strategies": [CORRECT]}
    paid = plan(pool=WORLD.labels_on_pool("llm:m"), **options).strategies[CORRECT]
    assert (paid.items, paid.by_source) == (450, {"expert": 10})
    assert plan(**options).strategies[CORRECT].by_source["llm:m"] > 0


def test_a_target_gets_the_cheapest_way_and_an_audit():
    found = plan(target=0.9, goal="labels")
    assert found.strategies[found.recommended].score == pytest.approx(0.9, abs=0.005)
    assert found.budget == min(own.cost for own in found.target.strategies.values() if own.cost)
    items, most = found.audit.items, found.audit.most_errors
    if items < 450:
        assert binom.cdf(most, items, 0.1) <= 0.05 < binom.cdf(most + 1, items, 0.1)
    large = plan(target=0.8, budget=5000, pool=5000, goal="labels", strategies=[CORRECT]).audit
    assert binom.cdf(large.most_errors, large.items, 0.2) <= 0.05
    assert binom.cdf(large.most_errors + 1, large.items, 0.2) > 0.05
    assert large.chance > 0.6


@pytest.mark.parametrize(
    "strategy",
    [
        "single@expert",
        "vote-3@crowd",
        "adjudicate@crowd+expert",
        "single@llm:m",
        "adjudicate@llm:m+crowd+expert",
        CORRECT,
    ],
)
def test_the_loop_buys_what_plan_says_and_ends(strategy):
    goal = "labels" if strategy == "single@llm:m" else "model"  # a learner is better off without it
    planned = plan(budget=300, strategies=[strategy], goal=goal).strategies[strategy]
    files, left, rounds = [WORLD.pilot], 300.0, []
    options = {"pool": WORLD.pool, "strategy": strategy, **PRICES, **QUICK}
    while left > 1e-6 and not (batch := labelplan.next(files, budget=left, **options)).done:
        files.append(WORLD.filled(batch))
        left -= batch.table["price"].sum()
        rounds.append(batch)
        assert len(rounds) < 9
    assert rounds[0].new_items == planned.items
    assert left > -1e-6
    bought = pd.concat(files[1:])
    assert not bought.duplicated(["item", "annotator"]).any()
    assert set(bought["source"]) == set(planned.by_source)
    assert all(
        who.startswith(name)
        for who, name in zip(bought["annotator"], bought["source"], strict=True)
    )
    if strategy == CORRECT:
        assert [own.rechecks > 0 for own in rounds] == [False, True, True]
        checked = bought[bought["source"] == "expert"]["item"]
        model = WORLD.labels_on_pool("llm:m").set_index("item")["label"]
        wrong = model != WORLD.gold[model.index]
        assert wrong[checked].mean() > 1.5 * wrong.mean()
        assert (bought["earlier_labels"] == "").all()
        # Doubted items are no random sample, so the same pilot is measured as before.
        later = labelplan.plan(
            files[:3],
            budget=rounds[1].reserve,
            pool=WORLD.pool,
            strategies=[strategy],
            **PRICES,
            **QUICK,
        )
        assert later.setup.items == 150
        assert later.strategies[strategy].score == pytest.approx(planned.score, abs=0.02)


def test_a_round_keeps_to_its_budget_and_holds_the_rest():
    options = {"pool": WORLD.pool, "strategy": "vote-3@crowd", **PRICES, **QUICK}
    batch = labelplan.next(WORLD.pilot, budget=300, round_budget=50, **options)
    assert (batch.cost, batch.reserve, batch.new_items) == (48, 252, 16)


def test_work_that_is_out_is_not_dealt_again():
    options = {"pool": WORLD.pool, "strategy": "single@expert", "budget": 2000, **PRICES, **QUICK}
    first = labelplan.next(WORLD.pilot, **options)
    second = labelplan.next([WORLD.pilot, first.table], **options)
    assert second.new_items == 450 - first.new_items
    assert not set(first.table["item"]) & set(second.table["item"])
    third = labelplan.next([WORLD.pilot, first.table, second.table], **options)
    assert third.table.empty
    assert not third.done


def test_people_are_dealt_only_their_own_sources_rows():
    options = {
        "pool": WORLD.pool,
        "budget": 40,
        "strategy": "adjudicate@crowd+expert",
        **PRICES,
        **QUICK,
    }
    batch = labelplan.next(WORLD.pilot, assign="crowd:w0,crowd:new,expert:1", **options)
    assert set(batch.workload) == {"crowd:w0", "crowd:new"}
    with pytest.raises(InputError, match="belongs to no"):
        labelplan.next(WORLD.pilot, assign="stranger,crowd:w0", **options)


def test_replay_uses_a_models_real_answers():
    always_c0 = WORLD.pilot.assign(
        label=WORLD.pilot["label"].where(WORLD.pilot["annotator"] != "llm:m", "c0")
    )
    found = labelplan.replay(
        always_c0, strategies=f"single,{CORRECT}", budgets=[100], **PRICES, **QUICK
    )
    assert set(found.strategies) == {"single@crowd", "single@expert", "single@llm:m", CORRECT}
    assert found.strategies["single@llm:m"].score_at_full_budget < 0.45
    assert not found.strategies["single@llm:m"].modelled


FEW = WORLD.pilot[(WORLD.pilot["annotator"] != "llm:m") | (WORLD.pilot["item"] < "i0009")]
APART = WORLD.pilot[(WORLD.pilot["annotator"] == "expert:1") == (WORLD.pilot["item"] < "i0070")]


@pytest.mark.parametrize(
    ("pilot", "options", "message"),
    [
        (WORLD.pilot, {"source": {"vendor": 1}}, 'matches nobody.*"crowd", "expert"'),
        (WORLD.pilot, {"source": {"llm:m": 1}, "llm": {}}, "is a model"),
        (WORLD.pilot, {"llm": {"gpt-9": 1}}, 'matches no labels.*"llm:m"'),
        (WORLD.pilot, {"source": {"crowd": 1, "*w1": 2}}, "belongs to both"),
        (WORLD.pilot, {"source": {"crowd": 0}}, "endless"),
        (WORLD.pilot, {"source": {"crowd": -1}}, "a price must be"),
        (WORLD.pilot, {"pool": None}, "needs `pool`"),
        (WORLD.pilot, {"pool": None, "llm": {}, "goal": "labels"}, "needs the items"),
        (WORLD.pilot, {"strategies": "vote-3@expert"}, "one answer an item"),
        (WORLD.pilot, {"strategies": "single@crowd", "source": {}, "llm": {}}, "needs sources"),
        (FEW, {}, "only 9 of the items"),
        (APART.drop(columns="gold"), {"llm": {}}, "Only 0 of the items that expert"),
    ],
)
def test_what_cannot_be_planned_gets_a_message(pilot, options, message):
    with pytest.raises(InputError, match=message):
        labelplan.plan(pilot, **{"budget": 50, "pool": 100, **PRICES, **QUICK, **options})


def test_near_copies_count_toward_labels_only_if_the_pool_has_them_too():
    posts = pd.read_csv(Path(__file__).parents[1] / "features" / "traps" / "reposts.csv", dtype=str)
    posts = posts.sample(frac=1, random_state=0)
    pilot, alike = posts[:240], posts[240:][["id", "text"]]
    scores = [
        labelplan.plan(pilot, budget=0.01, goal="labels", pool=pool, **QUICK).pilot_score.value
        for pool in (alike, WORLD.pool.assign(item="p" + WORLD.pool["item"]))
    ]
    assert scores[0] > 0.8 > 0.65 > scores[1]


def test_labels_can_be_the_goal_for_items_without_features():
    options = {"pool": WORLD.pool[["item"]], "goal": "labels", **PRICES}
    pilot = WORLD.pilot.drop(columns="text")
    found = labelplan.plan(pilot, budget=100, strategies="single", **options, **QUICK)
    assert found.recommended == "single@llm:m"
    assert found.pilot_score.value < 0.45
    guesses = labelplan.merge(pilot, **options).table.query("source == 'learner'")["label"]
    assert guesses.tolist() == [pilot["gold"].mode()[0]] * 450


def test_a_corrector_is_not_forecast_below_the_learners_own_guesses():
    pilot = synthetic_table(items=120, annotators=3, accuracy=0.98).replace(
        {"annotator": {"a2": "llm:m"}}
    )
    pilot.loc[pilot["annotator"] == "llm:m", "label"] = ["c0", "c1", "c2"] * 40
    options = {"llm": {"m": 0}, "goal": "labels", "strategies": "single@people,correct"}
    plan = labelplan.plan(pilot, budget=200, pool=90_000, trials=4, jobs=1, **options)
    single, correct = (plan.strategies[name] for name in ("single", "correct@m+people"))
    assert correct.score > single.score - 0.005 > plan.pilot_score.value + 0.03
