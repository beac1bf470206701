"""Starting a project, and its settings."""

import inspect
import json
import shutil
import subprocess
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from project_support import (
    CLASSES,
    ITEMS,
    WORLD,
    contents,
    edit_settings,
    fill,
    read_batch,
    run,
    start,
)
from support import require

import labelplan
from labelplan._core.price_list import price_list
from labelplan._core.prices import Prices
from labelplan._core.sources import Sources
from labelplan._features import embeddings, registry
from labelplan._jobs.team import make_team
from labelplan._project.settings import KEYS, read_settings, settings_bytes
from labelplan._project.unplanned import Means, size_pilot


def settings():
    return tomllib.loads(Path("p/labelplan.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("money", "classes", "pool", "items", "why"),
    [
        (100, 3, 5000, 200, "a forecast needs 200"),
        (200, 10, 5000, 300, "30 for each class"),
        (400, 3, 5000, 650, "a fifth of the budget"),  # and 150 second labels make 80.00
        (9000, 3, 5000, 1000, "ample"),
        (9000, 3, 700, 350, "half of the items"),
        (30, 3, 5000, 100, "half of the budget"),
        (100, 3, 80, 80, "there are no more"),
    ],
)
def test_the_pilot_is_sized_from_the_budget_and_the_classes(money, classes, pool, items, why):
    team = make_team(Sources(), price_list(Prices(label_price=0.1)), ("ana", "ben"), None)
    sizing = size_pilot(team, Means(money, money), classes, pool)
    assert sizing.items == items
    assert why in sizing.reason


def test_texts_and_a_budget_are_enough():
    Path("texts.txt").write_text("\n".join([*ITEMS["text"], ITEMS["text"][0]]))
    result = run("start p --items texts.txt --budget 100 --classes a,b --features tfidf --json")
    found, batch = json.loads(result.stdout), read_batch(1)
    assert "Warning" not in result.stderr
    assert batch["item"].value_counts().value_counts().to_dict() == {1: 100, 2: 100}
    assert not batch.duplicated(["item", "annotator"]).any()
    assert (found["committed"], found["outstanding"]) == (pytest.approx(300 * 0.0833), 300)
    assert found["pool"] == 400
    assert "The pilot has 200 items, since" in found["basis"]["assumed"][0]
    assert found["basis"]["assumed"][-1].startswith("Repeated texts (1)")
    assert (settings()["version"], settings()["label_price"]) == (2, 0.0833)


def test_one_person_gets_no_item_twice():
    assert "With one person" in repr(start(assign="ana"))
    assert read_batch(1)["item"].is_unique


def test_a_pilot_takes_the_place_of_round_one_and_costs_nothing():
    pilot = WORLD[:30][["item", "annotator", "label"]].rename(columns={"label": "mood"})
    found = start(pilot=pilot, label="mood", classes=None)
    assert not Path("p/rounds").exists()
    assert (found.spent, found.left, found.labelled_items, found.pool) == (0, 18, 30, 570)
    assert settings()["classes"] == sorted(CLASSES.values())
    assert "label" not in settings()
    assert labelplan.merge("p").table["text"].tolist() == WORLD["text"][:30].tolist()


@pytest.mark.parametrize(
    ("installed", "loads", "text", "chosen"),
    [
        (True, True, "word", "tfidf+embeddings"),
        (True, False, "word", "tfidf"),
        (False, True, "word", "tfidf"),
        (True, True, "文字", "chars"),
    ],
)
def test_the_choice_of_features_is_recorded(installed, loads, text, chosen, monkeypatch):
    def load(*given):
        if not loads:
            raise labelplan.InputError("offline")

    monkeypatch.setattr(registry, "is_installed", lambda extra: installed)
    monkeypatch.setattr(embeddings, "build", load)
    monkeypatch.setattr(registry, "suited", lambda reader, texts: reader)
    start(items=pd.DataFrame({"text": [f"{text} {text} {n}" for n in range(3)]}), features=None)
    assert settings()["features"] == chosen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": None}, "two or more classes"),
        ({"classes": "a,A"}, '"a" twice'),
        ({"budget": 2}, "It takes 8.00 to start at all"),
        ({"round_budget": 1}, "too small for a pilot, which takes 4.00"),
        ({"budget": -1}, "above 0"),
        ({"metric": "f1:other"}, 'no class "other"'),
        ({"adjudicator": "ana"}, "is the adjudicator"),
        ({"guidelines": "absent.md"}, "Cannot open the guidelines"),
        ({"to": "excel"}, "must be one of"),
        ({"strategy": "tripple"}, "no strategy"),
        ({"learner": object()}, "learner"),
        ({"model": "m", "base_url": "http://me:secret@localhost/v1"}, "password"),
        ({"pilot": WORLD[:30].assign(text=ITEMS["text"][30:60].tolist())}, "another in the pool"),
    ],
)
def test_a_bad_start_writes_nothing(options, message):
    with pytest.raises(labelplan.InputError, match=message):
        start(**options)
    assert not Path("p").exists()


def test_a_project_is_never_started_over(first):
    before = contents("p")
    with pytest.raises(labelplan.InputError, match="holds a project already"):
        start()
    assert contents("p") == before
    Path("p/labelplan.toml").unlink()
    assert "but no labelplan.toml" in run("agreement p", 2).stderr


def test_the_folder_may_hold_the_users_own_files():
    ITEMS.to_csv("items.csv", index=False)
    Path(".gitignore").write_text("mine")
    before = contents(".")
    start(".", items="items.csv")
    assert before.items() <= contents(".").items()
    assert labelplan.status("labelplan.toml").outstanding == 90


def test_start_takes_and_stores_every_option_of_the_other_commands():
    taken = inspect.signature(labelplan.start).parameters.keys()
    for command in labelplan.plan, labelplan.next, labelplan.autolabel:
        own = KEYS.keys() & inspect.signature(command).parameters.keys()
        assert {name for name in own if not name.startswith("simulate")} <= {*taken, "redo"}
    stored = {
        "budget": 1500.5,
        "classes": ('say "hi"', "a,b", "ü\\"),
        "learner_params": {"C": 10, "penalty": "l2"},
        "budgets": [1.0, 20.0],
        "from_scratch": True,
        "seed": 3,
    }
    Path("labelplan.toml").write_bytes(settings_bytes(stored, {}))
    assert read_settings(Path()) == stored | {"version": 2}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("budget = 18", "budgte = 18", 'no setting "budgte". Did you mean "budget"?'),
        ("budget = 18", "budget = 1,800", "not valid TOML"),
        ("budget = 18", 'budget = "lots"', '`budget` is "lots"'),
        ("budget = 18", "budget = [1]", "not of the form"),
        ("budget = 18", "budget = nan", "budget"),
        ("budget = 18", "", "There is no budget"),
        ("trials = 2", "trials = 2.5", '`trials` is "2.5"'),
        ("trials = 2", 'from_scratch = "no"', "true or false"),
        ("version = 2", "version = 3", "Upgrade"),
    ],
)
def test_a_slip_in_the_settings_is_named(old, new, message, first):
    edit_settings(old, new)
    error = run("status p", 2).stderr
    assert "labelplan.toml" in error and message in error


def test_edited_settings_apply_and_dealt_rows_keep_their_price(first):
    edit_settings("budget = 18", 'budget = "€25"')
    edit_settings("label_price = 0.1", 'label-price = "20/100"')
    path = Path("p/labelplan.toml")
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    found = labelplan.status("p")
    assert (found.committed, found.left) == (9, 16)
    assert "€16.00" in repr(found)
    assert set(labelplan.next("p", cancel=True).table["price"]) == {0.2}


def test_a_clone_stands_where_the_original_does():
    require(shutil.which("git"), "git")
    Path("guide.md").write_text("Be fair.")
    start(guidelines="guide.md")
    fill("p/rounds/1/ana.xlsx", rows=10)
    before = labelplan.status("p")
    git = "git -c user.name=t -c user.email=t@example.org -c core.autocrlf=true"
    for line in "-C p init", "-C p add .", "-C p commit -m start", "clone p clone":
        subprocess.run(f"{git} {line}".split(), check=True, capture_output=True)
    shutil.rmtree("p")
    Path("guide.md").unlink()
    Path("clone").rename("p")
    assert not Path("p/.labelplan.lock").exists()
    assert labelplan.status("p").to_dict() == before.to_dict()
    assert labelplan.next("p", cancel=True).round == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("status elsewhere", "status takes a project"),
        ("plan p", "No person's labels have come back"),
        ("merge p p/rounds/1/ana.xlsx", "read alone"),
        ("convert p --out p/inputs", "the project's own"),
        ("next p --out p/rounds/2", "the project's own"),
        ("next p --budget 50", "has 9.00 left"),
        ("next p --pool 5", "takes no --pool"),
        ("next p/inputs --budget 1", "Missing option '--out'"),
        ("next p/inputs --budget 1 --out o --cancel", "is for a project"),
        ("next p/inputs --budget 1 --out o --redo neutral", "--redo is for a project"),
        ("merge p --out p/record.jsonl", "the project's own"),
    ],
)
def test_a_wrong_command_says_what_to_do(line, message, first):
    assert message in run(line, 2).stderr


def test_it_is_all_one_where_pandas_keeps_text_in_pyarrow():
    pytest.importorskip("pyarrow")
    with pd.option_context("mode.string_storage", "pyarrow"):
        start()
        assert labelplan.status("p").outstanding > 0
