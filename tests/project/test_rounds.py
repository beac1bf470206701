"""The money, work that is out, and what each round buys."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from llm_mock import MockServer, error
from project_support import (
    GOLD,
    ITEMS,
    contents,
    edit_settings,
    fill,
    fill_round,
    read_batch,
    read_sheet,
    run,
    set_cell,
    start,
)
from support import synthetic_table

import labelplan
from labelplan._jobs.job import Job
from labelplan._project.jobs import opened
from labelplan._project.proposal import propose
from labelplan._project.settings import read_settings

TWICE = synthetic_table(items=600, accuracy=0.9)
TEXTS = TWICE[["item", "text"]].drop_duplicates()
TRUTH = dict(zip(TWICE["text"], TWICE["gold"], strict=True))


@pytest.fixture(scope="module")
def piloted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("piloted") / "p"
    start(folder, TEXTS, pilot=TWICE[:400].drop(columns="gold"), classes=None, budget=20)
    return folder


@pytest.fixture
def planned(piloted):
    """A project "p" with a pilot of 200 items, 400 more on offer, and 20.00 to spend."""
    shutil.copytree(piloted, "p")


@pytest.fixture(scope="module")
def real_plan(piloted):
    return propose(opened(piloted, read_settings(piloted), {}), {}).plan


@pytest.fixture
def advise(planned, real_plan, monkeypatch):
    """Make every plan say what the test needs. Returns the job of each."""
    asked = []

    def set_plan(**changes):
        plan = replace(real_plan, **({"recommended_pick": "random", "learns": True} | changes))
        first = {plan.recommended: plan.strategies[plan.recommended]}

        def advice(job, advice_only):
            asked.append(job)
            return replace(plan, strategies=first | plan.strategies)

        monkeypatch.setattr(Job, "plan", advice)
        return asked

    return set_plan


def amounts():
    found = labelplan.status("p")
    return found.spent, found.committed, found.left, found.outstanding


def test_while_a_round_is_out_next_deals_nothing_and_says_who_owes_what(first):
    fill(first / "ana.xlsx", rows=40)
    run("next p")
    before = contents("p")
    assert "ana owes 5 labels and ben owes 45 labels" in run("next p").stdout
    batch = json.loads(run("next p --json").stdout)
    assert (batch["rows"], batch["done"], batch["cost"]) == ([], False, 0)
    assert contents("p") == before
    assert amounts() == (4, 5, 9, 50)


def test_cancelling_frees_the_money_and_a_late_label_is_still_paid_for(first):
    fill(first / "ana.xlsx", rows=10)
    batch = labelplan.next("p", cancel=True)
    assert "Cancelled 80 labels" in batch.instructions[0]
    assert not set(read_sheet(first / "ana.xlsx")["item"][:10]) & set(batch.table["item"])
    assert amounts()[:2] == (1, pytest.approx(batch.cost))
    fill(first / "ana.xlsx", rows=12)
    found = labelplan.status("p")
    # The two had been dealt to her again, so they settle those rows and are paid once.
    assert (found.spent, found.history[1].returned, found.history[0].outstanding) == (1.2, 2, 0)


def test_items_and_set_up_are_paid_for_once():
    start(budget=30, item_price=0.05, setup_cost=3)
    batch = read_batch(1)
    dealt = 0.1 * len(batch) + 0.05 * batch["item"].nunique()
    assert amounts()[:2] == (3, pytest.approx(dealt))
    fill("p/rounds/1/ana.xlsx")
    ana = (batch["annotator"] == "ana").sum()
    assert amounts()[:2] == pytest.approx((3 + 0.15 * ana, dealt - 0.15 * ana))


def test_a_project_runs_to_done_without_a_warning_and_the_money_adds_up(planned, real_plan):
    edit_settings("version", 'strategy = "selective"\npick = "random"\nversion')
    for number in range(1, 7):
        result = run("next p --json")
        batch = json.loads(result.stdout)
        assert "Warning" not in result.stderr
        if batch["done"]:
            break
        assert batch["round"] == number and len(batch["rows"]) > 1
        fill_round(number, gold=TRUTH, accuracy=0.85)
    assert batch["done"] and not batch["rows"]
    dealt = pd.concat(map(read_batch, range(1, number)))
    found = labelplan.status("p")
    assert not dealt.duplicated(["item", "annotator"]).any()
    assert set(dealt["step"]) >= {"new", "recheck"}
    assert 19 <= found.spent == pytest.approx(dealt["price"].sum(), abs=1e-9)
    assert sum(one.spent for one in found.history) + found.left == pytest.approx(20, abs=1e-9)
    assert (found.done, found.next_step, found.basis.warnings) == (True, "labelplan merge p", ())
    first = found.history[0]
    advised = real_plan.strategies["selective"]
    assert advised.curve[0].score < first.forecast < advised.score  # a part is held back
    assert first.low < first.forecast < first.high
    assert 0.75 < first.measured < 0.9  # the labels that it is scored against are 90% right


def test_a_part_of_the_money_follows_the_plan_for_all_of_it(advise):
    asked = advise(recommended="adjudicate", recommended_pick="uncertain")
    batch = labelplan.next("p", round_budget=10)
    assert asked[0].request.budget == 20
    assert batch.strategy == "adjudicate" and 9.5 < batch.cost <= 10 and batch.reserve > 9
    assert "uncertain" in set(batch.table["picked"])


@pytest.mark.parametrize(("close", "then"), [(("adjudicate",), "adjudicate"), ((), "single")])
def test_a_strategy_that_is_begun_is_kept_unless_it_is_beaten(close, then, advise):
    advise(recommended="adjudicate")
    labelplan.next("p", round_budget=8)
    fill_round(1, gold=TRUTH)
    advise(recommended="single", too_close_to_call=close)
    assert labelplan.next("p").strategy == then


def test_a_strategy_that_needs_more_people_is_passed_over(advise):
    advise(recommended="adjudicate")
    batch = labelplan.next("p", assign="ana")
    assert batch.strategy != "adjudicate" and "needs 2 different people" in repr(batch)


def test_a_plan_beyond_the_tested_reach_is_spent_in_stages(advise):
    advise(recommended="single", reach=31)
    assert labelplan.next("p").cost == pytest.approx(2)


def test_a_few_labels_are_not_a_round(advise):
    advise(recommended="single")
    assert labelplan.next("p", budget=0.9).done
    assert not Path("p/rounds").exists()
    assert len(labelplan.next("p", round_budget=0.9).rows) == 9
    with pytest.raises(labelplan.InputError, match="too small for the next label"):
        labelplan.next("p", round_budget=0.01, cancel=True)


def test_status_says_when_to_stop(advise, real_plan):
    single = real_plan.strategies["single"]
    for gain, command in (0.02, "next"), (0.003, "merge"):
        rising = replace(single, score=single.curve[0].score + gain)
        advise(recommended="single", strategies={"single": rising})
        assert labelplan.status("p").next_step == f"labelplan {command} p"
    advise(learns=False)
    assert labelplan.status("p").next_step == "labelplan plan p"
    edit_settings("version", 'target = "50%"\nversion')
    assert "meets the target" in labelplan.status("p").advice
    assert labelplan.next("p").done


def test_the_test_set_is_adjudicated_and_never_trained_on(planned):
    edit_settings("version", 'test_precision = 0.13\nstrategy = "single"\npick = "random"\nversion')
    batch = labelplan.next("p", round_budget=12).table
    assert batch["price"].sum() == pytest.approx(12)
    twice = set(batch["item"][batch["item"].duplicated()])
    fill_round(1, gold=TRUTH)
    other = "c0" if read_sheet("p/rounds/1/ana.xlsx")["label"][0] != "c0" else "c1"
    set_cell("p/rounds/1/ana.xlsx", "C2", other)
    assert labelplan.next("p").adjudications == 1
    assert list(read_sheet("p/rounds/2/adjudicator.xlsx")) == ["item", "text", "label"]
    fill("p/rounds/2/adjudicator.xlsx", gold=TRUTH)
    with (
        Path("p/inputs/items.csv").open("a") as items,
        Path("p/inputs/labels.csv").open("a") as own,
    ):
        items.write(f"copy,{batch['text'][0]}!,\n")
        own.write("copy,a0,c0\n")

    assert "nearly repeat a test item" in run("merge p").stderr
    train, test = (pd.read_csv(f"p/{name}.csv") for name in ("train", "test"))
    assert len(twice) > 20 and set(test["item"]) == twice
    assert (test["label"] == test["text"].map(TRUTH)).all()
    assert set(train["item"]) == set(TWICE["item"][:400]) | set(batch["item"]) - twice
    assert labelplan.agreement("p").items == len(train) + 1
    assert labelplan.status("p").left >= 0


def test_a_source_has_its_own_price_and_people():
    people = {"assign": "crowd:a,crowd:b,expert", "label_price": None, "adjudication_price": None}
    start(source={"crowd": 0.02, "expert": 0.2}, **people)
    batch = read_batch(1)
    prices = {"crowd:a": 0.02, "crowd:b": 0.02, "expert": 0.2}
    assert (batch["price"] == batch["annotator"].map(prices)).all()
    assert batch["annotator"].value_counts().min() >= 30 and batch["price"].sum() <= 9 + 1e-9
    fill_round(1, accuracy=0.9)
    assert "@" in labelplan.next("p").strategy


def test_a_model_fills_its_rows_and_is_booked_at_its_measured_cost(monkeypatch):
    monkeypatch.setenv("LABELPLAN_API_KEY", "sk-secret")
    answers = dict(GOLD)
    with MockServer(answers.get) as server:
        tokens = {"input_price": 10, "output_price": 0, "retries": 0}
        start(items=ITEMS[:30], model="m", base_url=server.url, **tokens)
        answers |= {ITEMS["text"][0]: "no idea", ITEMS["text"][1]: error(500)}
        assert labelplan.status("p").next_step == "labelplan autolabel p"
        assert labelplan.autolabel("p", dry_run=True).to_ask == 30 and not server.texts
        run("autolabel p")
        assert labelplan.next("p").waiting_for == {"ana": 30, "ben": 30, "llm:m": 1}
        answers[ITEMS["text"][1]] = "neutral"
        run("autolabel p")
        run("autolabel p")
    assert len(server.texts) == 30
    found = labelplan.status("p")
    assert found.spent == pytest.approx(30 * 100 * 10 / 1e6)
    assert (found.outstanding, found.next_step) == (60, "labelplan next p")
    assert {path.name for path in Path("p/rounds/1").glob("*.xlsx")} == {"ana.xlsx", "ben.xlsx"}
    assert not any(b"sk-secret" in content for content in contents("p").values())


def test_a_model_that_joins_is_tried_and_one_that_loses_does_not_hide_later_rounds(planned):
    with MockServer(lambda text: "c0") as server:
        model = f'llm = {{m = 0.001}}\nmodel = "m"\nbase_url = "{server.url}"\n'
        edit_settings("version", f'{model}pick = "random"\nversion')
        assert labelplan.next("p", trust=True).workload == {"llm:m": 200}
        labelplan.autolabel("p")
    new = labelplan.next("p", strategy="single", round_budget=5).new_items
    fill_round(2, gold=TRUTH)
    plan = labelplan.plan("p", strategies="single")
    assert plan.setup.items == 200 + new and not plan.source_prices


def test_every_command_takes_the_project(planned):
    for command in "agreement", "replay", "convert", "merge":
        assert json.loads(run(f"{command} p --json").stdout)["reading"]["kept"] == 400
    plan = labelplan.plan("p", strategies="single")
    assert (plan.budget, plan.pool, plan.prices.adjudication_price) == (20, 400, 0.25)
    run("status p --out report")
    assert labelplan.load("report/result.json").left == 20
