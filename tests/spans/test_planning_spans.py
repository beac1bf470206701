"""Spans go through the same strategies, forecast and dealer as other kinds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forecast_support import evidence_of
from scipy.special import expit, logit
from span_support import sentences

import labelplan
from labelplan._forecast.allocation import TrainingSet
from labelplan._forecast.evidence import SIZES
from labelplan._forecast.posterior import fit_posterior
from labelplan._jobs.assembly import job_of
from labelplan._kinds.spans import span_f1
from labelplan._kinds.tags import Span, answer_of
from labelplan._replay.experiment import prepare
from labelplan._replay.trial import draw_trial
from labelplan._strategies import Discard

pytestmark = pytest.mark.usefixtures("advice_only")
QUICK = {"trials": 3, "jobs": 1, "label_price": 1}
NAMES = np.array([*map("".join, np.random.default_rng(0).choice([*"abcdefghij"], (900, 5)))])


def missing(n, share, seed=0):
    """Nothing but its name shows that a word is a town, so a tagger keeps learning.

    Each of two annotators overlooks this share of the items' towns, and invents none.
    """
    rng, rows = np.random.default_rng(seed), []
    for item in range(n):
        words, place = rng.integers(600, size=4), int(rng.integers(4))
        words[place] = 600 + rng.integers(300)
        text = " ".join(NAMES[words])
        gold = answer_of([Span(6 * place, 6 * place + 5, "TOWN")])
        labels = np.where(rng.random(2) < share, "[]", gold)
        rows += [(f"s{item:04}", f"a{who}", own, text, gold) for who, own in enumerate(labels)]
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text", "gold"])


def pool_of(n):
    table = missing(n, 0, seed=1).drop_duplicates("text")
    return table[["text"]].assign(item="p" + table["item"], text=table["text"] + " again")


@pytest.mark.whole_plans
def test_second_labels_win_where_people_miss_spans_and_items_are_dear():
    plan = labelplan.plan(missing(150, 0.5), budget=3000, item_price=4, **QUICK)
    scores = {name: own.score for name, own in plan.strategies.items()}
    assert scores.keys() == {"single", "adjudicate", "discard", "union"}
    assert plan.recommended in ("union", "adjudicate")
    assert scores["union"] > scores["single"]
    assert (plan.setup.metric, plan.setup.features) == ("span-f1", "tokens")
    assert all(own.cost <= 3000 and not own.modelled for own in plan.strategies.values())
    assert "span F1" in str(plan)


def test_the_odds_of_span_f1_grow_as_a_power_of_the_items():
    plain = evidence_of()
    scores = plain.scores - plain.scores.mean(axis=0) + expit(logit(0.3) + 0.35 * np.log2(SIZES))
    evidence = replace(plain, scores=scores, by_separation=None, features="tokens", floor=0.0)
    found = fit_posterior(evidence).scores(TrainingSet(np.array([3200.0]), {}))[0]
    assert found == pytest.approx(expit(logit(0.3) + 0.35 * 3 * 0.93), abs=0.01)


def test_one_label_wins_where_people_agree():
    assert labelplan.plan(missing(60, 0.02), budget=100, **QUICK).recommended == "single"


def test_a_lead_on_part_of_the_pilot_is_scaled_up_with_its_cost():
    table = missing(250, 0.5)
    part = table[(table["annotator"] == "a0") | (table["item"] < "s0110")]
    options = {"budget": 3000, "item_price": 4, "strategies": ["single", "adjudicate", "union"]}
    options |= QUICK
    whole, scaled = (labelplan.plan(own, **options).strategies for own in (table, part))
    assert scaled["union"].modelled_share == pytest.approx(0.56, abs=0.05)
    assert scaled["adjudicate"].items == pytest.approx(whole["adjudicate"].items, rel=0.06)
    assert scaled["union"].score > scaled["single"].score + 0.03


def test_what_the_pilot_cannot_replay_is_left_out_and_named():
    table = missing(60, 0.3).drop(columns="gold")
    found = labelplan.plan(table, budget=50, strategies=["union", "adjudicate", "vote-3"], **QUICK)
    assert [*found.strategies] == ["union"]
    (warning,) = (own for own in found.basis.warnings if "real answers" in own)
    assert "adjudicate needs a verdict" in warning and "vote-3 needs 54 items" in warning


def test_a_replay_buys_only_real_labels():
    table = missing(250, 0.5)
    part = table[(table["annotator"] == "a0") | (table["item"] < "s0110")]
    assert [*labelplan.replay(part, budgets=[50], **QUICK).strategies] == ["single"]
    assert "union" in labelplan.replay(table[:80], budgets=[20], **QUICK).strategies


def test_what_is_right_of_each_item_adds_up_to_span_f1():
    table = sentences(60, noise=(0.4, 0.4)).rename(columns={"truth": "gold"})
    job = job_of(table, {})
    trial = draw_trial(prepare(job.pilot, job.settings).tasks[0], job.settings, 0, 2)
    labels = trial.buy(Discard(), 0.0).final_labels(len(trial.train))
    kept, answers = labels >= 0, np.array(trial.hidden.classes, object)
    expected = span_f1(answers[labels[kept]], answers[trial.truth[kept]])
    assert 0.5 < expected < 1 and not kept.all()
    assert trial.right(labels)[kept].mean() == pytest.approx(expected)


def test_a_model_is_a_source_of_spans():
    table, pool = missing(80, 0.5), pool_of(300)
    model = table.drop_duplicates("item").assign(annotator="llm:m", label=lambda own: own["gold"])
    options = {"budget": 30, "pool": pool, "llm": {"llm:m": 0.01}, **QUICK}
    assert labelplan.plan(pd.concat([table, model]), **options).recommended == "single@llm:m"
    blind = labelplan.plan(pd.concat([table, model.assign(label="[]")]), **options)
    assert not blind.recommended.startswith("single@llm")


def test_a_pick_takes_what_the_tagger_doubts_for_its_price():
    """Strange words raise doubt. A long item has more in all, and a short one more for a word."""
    pilot, known = sentences(80).drop(columns="truth"), "w1 w2 in Town3 now"
    texts = {
        "sure": [f"w{n} w{n + 1} in Town{n} now" for n in range(25)],
        "short": [f"Town{n}" for n in range(25)],
        "long": [" ".join([f"w{n} Town{n} w{n + 1} w3 {known}"] * 8) for n in range(25)],
    }
    rows = [(f"{name}{n}", text) for name, own in texts.items() for n, text in enumerate(own)]
    options = {"pool": pd.DataFrame(rows, columns=["item", "text"]), "pick": "uncertain", **QUICK}
    for unit, budget, wanted in ("item", 4, "long"), ("word", 100, "short"):
        table = labelplan.next(
            pilot, strategy="single", price_per=unit, budget=budget, **options
        ).table
        picked = table.loc[table["picked"] == "uncertain", "item"]
        assert len(picked) and picked.str.startswith(wanted).all()


def test_the_reserve_for_verdicts_follows_the_pilots_disputes():
    options = {"pool": pool_of(300), "strategy": "adjudicate", "budget": 200, **QUICK}
    calm, noisy = (labelplan.next(missing(60, share), **options) for share in (0.02, 0.5))
    assert calm.reserve < 15 < 30 < noisy.reserve
    assert noisy.cost + noisy.reserve <= 200


@pytest.mark.parametrize(
    "options",
    [
        {"strategies": ["selective"]},
        {"features": "tfidf"},
        {"learner": "finetune"},
        {"pick": "likely:TOWN"},
        {"goal": "labels", "pool": 50},
        {"goal": "estimate", "pool": 50},
    ],
    ids=str,
)
def test_what_needs_the_chance_of_each_answer_is_refused(options):
    with pytest.raises(labelplan.InputError, match="these labels are spans"):
        labelplan.plan(missing(20, 0.1), budget=10, **options)


def test_a_project_plans_its_second_round_and_merges_as_it_bought(tmp_path):
    table, folder = missing(120, 0.5).drop(columns="gold"), tmp_path / "p"
    team = {"assign": ["a0", "a1"], "label_price": 1, "budget": 200, "strategy": "union"}
    labelplan.start(folder, pilot=table, items=pool_of(150), classes=["TOWN"], **team)
    assert 0 < labelplan.status(folder).score.value < 1
    batch = labelplan.next(folder)
    assert (batch.strategy, batch.cost) == ("union", 200)
    marked = table.assign(label=table["label"] != "[]").groupby("item")["label"].any()
    assert (labelplan.merge(folder).table["label"] != "[]").tolist() == marked.tolist()
