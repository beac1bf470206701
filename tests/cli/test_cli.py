import json
import subprocess
import sys

import pandas as pd
import pytest
from answer_support import height, next_command
from click.testing import CliRunner

import labelplan
from labelplan._cli import app


@pytest.fixture
def run(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("pilot.csv", index=False)
    table[:0].to_csv("empty.csv", index=False)
    table[:12].to_csv("few.csv", index=False)
    table.assign(label="c0", gold="c0").to_csv("one_class.csv", index=False)
    table.drop(columns="text").to_csv("no_text.csv", index=False)
    table.drop(columns="gold").to_csv("no_gold.csv", index=False)
    table[["item", "text", "gold"]].to_csv("gold_only.csv", index=False)
    return lambda line: CliRunner().invoke(app, line.split())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plan missing.csv --budget 5", "missing.csv"),
        ("plan pilot.csv --budget 5 --label verdict", '"verdict"'),
        ("plan empty.csv --budget 5", "no rows"),
        ("plan one_class.csv --budget 5", "one class"),
        ("plan no_text.csv --budget 5", "--text"),
        ("plan few.csv --budget 5", "too few"),
        ("plan pilot.csv", "--budget"),
        ("plan pilot.csv --budget -5", "above 0"),
        ("plan pilot.csv --budget nan", "above 0"),
        ("plan pilot.csv --target 85", "fraction"),
        ("plan pilot.csv --budget 5 --label-price -1", "--label-price"),
        ("plan pilot.csv --budget 5 --label-price 5/0", "expenses over a count"),
        ("plan pilot.csv --budget 5 --setup-cost 9 --trials 2", "leaves nothing"),
        ("plan pilot.csv --budget 5 --hourly-rate 20", "needs timings"),
        ("plan pilot.csv --budget 5 --pool -3", "--pool"),
        ("plan pilot.csv --budget 5 --trials 1", "--trials 2"),
        ("replay pilot.csv --strategies single,best", "Choose from"),
        ("replay pilot.csv --metric auc", "macro-f1"),
        ("replay pilot.csv --seed -1", "--seed"),
        ("replay pilot.csv --jobs 0", "--jobs"),
        ("replay pilot.csv --step 0.00001", "Use a step"),
        ("replay pilot.csv --step 1 --budgets 2", "not both"),
        ("replay pilot.csv --learner sklearn.svm.Missing", "dotted path"),
        ("replay pilot.csv --learner sklearn.svm.SVR", "not a classifier"),
        (
            'replay pilot.csv --learner sklearn.svm.SVC --learner-params {"C":-1} --jobs 1',
            "failed on",
        ),
        ("replay pilot.csv --learner-params C=1", "not of the form"),
        ("replay gold_only.csv", "--simulate"),
        ("replay no_gold.csv --simulate 0.9", "--gold"),
        ("merge pilot.csv --out pilot.csv", "is an input"),
        ("next pilot.csv --budget 5 --out o --to brat", "label-studio"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, line, message):
    result = run(line)
    assert result.exit_code == 2
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "line",
    [
        "plan pilot.csv --budget 30 --trials 5 --metric macro-f1",
        "replay gold_only.csv --simulate 0.9 --trials 1 --budgets 1,2",
        "agreement one_class.csv",
        "next pilot.csv --budget 5 --trials 5 --to prodigy --out out",
        "merge no_text.csv --out merged.csv",
        "convert pilot.csv --out out",
    ],
)
def test_json_is_all_that_is_printed_and_loads_again(run, line, tmp_path):
    result = run(f"{line} --json")
    found = json.loads(result.stdout, parse_constant=pytest.fail)
    assert (found["schema"], found["command"]) == (1, line.split()[0])
    assert result.stderr.lstrip().startswith("Read ")
    (tmp_path / "stored.json").write_text(result.stdout)
    loaded = labelplan.load("stored.json")
    assert loaded.to_dict() == found
    assert run(line).stdout.splitlines()[0] in str(loaded)


def test_the_command_and_the_function_agree(run, table):
    printed = json.loads(
        run("plan pilot.csv --budget 30 --trials 5 --label-price 50/500 --json").stdout
    )
    returned = labelplan.plan(table, budget=30, trials=5, label_price=0.1).to_dict()
    assert printed["strategies"] == returned["strategies"]


def test_the_demo_writes_its_report_and_its_pilot(run, tmp_path):
    (tmp_path / "scratch").mkdir()
    result = run("demo --out out")
    assert height(result.output) <= 25
    assert "1. Let llm:all-MiniLM-L6-v2 label all 5,000 items.\n2. Have people" in result.stdout
    assert "synthetic" in result.stderr
    starting, labelling = next_command(result).split(" && ")
    assert labelling == "labelplan label scratch-2"
    assert "me owes 30 labels" in run(starting.removeprefix("labelplan ")).stdout
    written = {
        path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*.*")
    }
    assert written >= {
        "report.html",
        "result.json",
        "curves.csv",
        "support_messages.csv",
        "figures/forecast.svg",
        "figures/forecast.png",
    }
    assert set(pd.read_csv("out/curves.csv")["curve"]) == {"measured", "forecast"}


def test_a_label_is_priced_from_timings(run, table):
    table.assign(lead_time=18).to_csv("timed.csv", index=False)
    found = json.loads(run("replay timed.csv --hourly-rate 20 --trials 1 --json").stdout)
    assert found["prices"]["label_price"] == pytest.approx(0.1)


def test_a_misspelt_option_is_refused(table):
    with pytest.raises(TypeError, match="'label_prize'"):
        labelplan.plan(table, budget=5, label_prize=1)


@pytest.mark.parametrize(
    ("module", "absent"), [("_cli", "numpy pandas"), ("_api.labels", "numba sklearn matplotlib")]
)
def test_heavy_libraries_load_only_where_used(module, absent):
    code = f"import sys, labelplan.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(absent.split()) & set(loaded)
