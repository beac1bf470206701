"""The short answer: at most 25 lines, which end in a command that runs as printed."""

import io
import json
import shlex
from pathlib import Path

import project_support as project
import pytest
from answer_support import height, next_command
from project_support import run
from rich.console import Console
from span_support import sentences
from support import synthetic_table

import labelplan
from labelplan._report.page import Caution, Fact, NextStep, Page
from labelplan._report.terminal import print_short, short_answer

ODD = "-my $(pilot)'s; *.csv"
QUICK = "--trials 2 --jobs 1"


@pytest.fixture(scope="module")
def files():
    table = synthetic_table(items=120, annotators=3)
    pool = synthetic_table(items=300, annotators=1, seed=1)[["item", "text"]]
    return {
        ODD: table.rename(columns={"label": "the `label`"}),
        "classes.csv": table.replace({"annotator": {"a2": "llm:m"}}),
        "ratings.csv": table.assign(label=table["label"].str[1], gold=table["gold"].str[1]),
        "sets.csv": table.assign(label=table["label"] + ";x" + table["gold"]).drop(columns="gold"),
        "spans.csv": sentences(60, noise=(0.1, 0.2)).drop(columns="truth"),
        "pool.csv": pool.assign(item="p" + pool["item"]),
    }


@pytest.fixture
def here(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in files.items():
        table.to_csv(name, index=False)


def followed(result):
    """The JSON of the next command."""
    assert height(result.output) <= 25
    program, *words = shlex.split(next_command(result))
    assert program == "labelplan"
    return json.loads(run([*words, "--json"]).stdout)


@pytest.mark.parametrize(
    ("line", "then"),
    [
        (f"classes.csv --budget 900 --pool pool.csv --test-precision 0.1 {QUICK}", "next"),
        (f"classes.csv --goal labels --budget €9 --pool pool.csv --llm m=0.001 {QUICK}", "next"),
        (f"classes.csv --target 0.1 --pool 500 {QUICK}", "merge"),
        (f"classes.csv --budget 9 --simulate 0.9 {QUICK}", "plan"),
        ("classes.csv --goal estimate --margin 0.05 --pool pool.csv --llm m=0.001", "next"),
        ("classes.csv --goal estimate --margin 0.3 --pool 500", "estimate"),
        (f"ratings.csv --kind ordinal --budget 9 {QUICK}", "next"),
        (f"sets.csv --kind multi-label --budget 9 {QUICK}", "next"),
        (f"spans.csv --kind spans --budget 9 {QUICK}", "next"),
    ],
)
def test_a_plan_is_short_and_its_next_command_runs(here, line, then):
    assert followed(run(f"plan {line}"))["command"] == then


def test_the_next_command_quotes_what_was_typed_and_buys_what_was_planned(here):
    Path("batch").mkdir()
    words = ["plan", "--label", "the `label`", "--budget", "$9", *QUICK.split(), "--", ODD]
    short, whole = run(words), run(["plan", "--details", *words[1:]])
    batch = followed(short)
    assert Path("batch-2/batch.csv").exists()
    assert f"${batch['cost'] + batch['reserve']:.2f}" in short.stdout.splitlines()[0]
    assert next_command(whole) == next_command(short)
    assert "What this rests on" in whole.stdout and "What this rests on" not in short.stdout


def test_a_status_is_short_and_its_next_command_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project.start("it's mine")
    assert followed(run(["status", "it's mine"]))["waiting_for"]
    project.fill_round(1, "it's mine", accuracy=0.9)
    assert followed(run(["plan", "it's mine", "--budget", "50"]))["command"] == "status"
    status = run(["status", "it's mine"])
    dealt = followed(status)
    assert dealt["round"] == 2
    assert f"for {dealt['cost']:.2f}" in " ".join(status.stdout.split())


def shown(page, *more, is_terminal=False):
    console = Console(file=io.StringIO(), width=80, force_terminal=is_terminal, color_system=None)
    print_short(short_answer(page, "add --details", *more), console, console)
    return console.file.getvalue()


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.parametrize("text", ["word " * 14, "word " * 90, "x" * 900, "账" * 300, "a\n" * 90])
def test_no_text_makes_it_longer_or_cuts_the_command(text, is_terminal):
    line = "labelplan next " + "a" * 460
    page = Page(
        "",
        text,
        [],
        reading=text,
        cautions=[Caution(text, True, "high")] * 9,
        facts=[Fact("You pay", "1", text)] * 4,
        details=[text] * 9,
        steps=[text] * 9,
        next_step=NextStep("To go on", "next", line=line),
    )
    found = shown(page, text, f"Wrote {text}", is_terminal=is_terminal)
    assert height(found) <= 25
    assert line in found.splitlines()
    assert "For 8 more warnings and the evidence" in found


@pytest.mark.parametrize("line", ["labelplan next 'a\x1b[2J'", "labelplan next " + "a" * 900])
def test_a_command_that_cannot_be_shown_as_it_is_comes_in_words(line):
    found = shown(Page("", "Buy.", [], "", next_step=NextStep("To go on", "next", line=line)))
    assert 'To go on, run "labelplan next" on the same files and options.' in found


def test_blank_lines_go_before_any_word_or_severe_warning():
    cautions = [Caution("grave", True, "high"), Caution("dire", True, "high")]
    facts = [Fact("You pay", "1", "Only.")] * 19
    found = shown(Page("", "Buy.", [], "Read.", cautions, facts, next_step=NextStep("Go", "next")))
    assert height(found) == 25
    assert "dire" in found and "..." not in found


def test_warnings_take_the_room_before_details_and_milder_ones_never_jump_the_queue():
    def found(*cautions):
        page = Page("", "Buy.", [], "", cautions, details=["First.", "detail " * 100])
        return [word in shown(page) for word in ("grave", "First", "fair", "detail ", "slight")]

    grave, slight = Caution("grave " * 100, True, "high"), Caution("slight", False, "low")
    assert found(grave, Caution("fair " * 100, True, "medium"), slight) == [1, 1, 1, 0, 1]
    assert found(grave, Caution("fair " * 300, True, "medium"), slight) == [1, 1, 0, 1, 0]


@pytest.mark.parametrize(("items", "verdict"), [(190, "on weak evidence"), (200, "Clear winner")])
def test_no_winner_is_clear_from_too_small_a_pilot(items, verdict, advice_only):
    pilot = synthetic_table(items, accuracy=0.99)
    plan = labelplan.plan(pilot, budget=30, strategies="single,vote-5", trials=10, jobs=1)
    assert not plan.too_close_to_call and verdict in str(plan)
