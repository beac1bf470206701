"""A project's folder is shared, so its settings cannot run code or send files unasked."""

import shutil
import sys
from pathlib import Path

import pytest
from llm_mock import MockServer
from project_support import edit_settings, fill_round, run, start

OWN_LEARNER = 'open("ran", "w").close()\nfrom sklearn.linear_model import RidgeClassifier as M\n'


def setting(line):
    edit_settings("version", f"{line}\nversion")


@pytest.fixture
def own_module(first, monkeypatch):
    fill_round(1)
    monkeypatch.setattr(sys, "path", [one for one in sys.path if one])
    Path("planted.py").write_text(OWN_LEARNER)
    yield
    sys.modules.pop("planted", None)


@pytest.mark.parametrize("command", ["status", "next", "plan", "merge"])
def test_no_command_imports_what_only_the_settings_name(command, own_module):
    setting('learner = "planted.M"')
    assert "--trust" in run(f"{command} p", 2).stderr
    assert not Path("ran").exists()


def test_consent_lasts_for_one_folder_and_one_value(own_module):
    setting('learner = "planted.M"')
    run("merge p --trust")
    run("status p")
    assert Path("ran").exists()
    shutil.copytree("p", "copy")
    run("status copy", 2)
    setting("learner_params = {alpha = 2}")
    run("status p", 2)


@pytest.mark.parametrize(
    "line",
    [
        'scheduler = "tcp://127.0.0.1:9"',
        'compare_learners = ["svm", "planted.M"]',
        'compare_features = ["frozen:someone/model"]',
        'simulate_like = "../elsewhere.csv"',
    ],
)
def test_every_setting_that_reaches_outside_is_asked_about(line, first):
    setting(line)
    assert "--trust" in run("plan p", 2).stderr


def test_a_server_gets_texts_only_once_this_user_has_named_it():
    with MockServer(lambda text: "neutral") as typed, MockServer(lambda text: "neutral") as planted:
        start(model="m", base_url=typed.url, llm="m=0")
        edit_settings(typed.url, planted.url)
        assert planted.url in run("autolabel p", 2).stderr
        run("status p")  # which sends nothing
        edit_settings(planted.url, typed.url)
        run("autolabel p")
    assert typed.bodies and not planted.bodies


@pytest.mark.parametrize("name", ["guidelines.txt", "items.csv"])
def test_a_link_out_of_the_folder_is_not_followed(name):
    Path("rules.txt").write_text("Label the mood.")
    with MockServer(lambda text: "neutral") as server:
        start(model="m", base_url=server.url, llm="m=0", guidelines="rules.txt")
        inside = Path("p/inputs", name)
        inside.symlink_to(inside.rename("private").resolve())
        assert "reads outside its folder" in run("autolabel p", 2).stderr
    assert not server.bodies
