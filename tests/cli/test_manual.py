"""The manual's commands run, its links and names lead somewhere, and it stays short."""

import re
import shlex
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from llm_mock import MockServer
from source_support import World
from span_support import sentences
from support import synthetic_table

import labelplan
from labelplan._cli import app
from labelplan._demo import DEMO_PILOT

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
ADDRESS = "http://localhost:8080/v1"
QUICK = ["--trials", "2"]
# These wait for a person, or need a server, a download or a corpus. They are only parsed.
NOT_RUN = re.compile(r"labelplan (label|sync) |--features (embeddings|wsd)")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_blocks(page, quick=()):
    """Returns the Python blocks' names, and each command's words and result."""
    names, commands = {}, []
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.S):
        if language == "python":
            exec(code, names)
            continue
        for line in re.findall(r"^labelplan .*", code.replace("\\\n", ""), re.M):
            words = shlex.split(line)[1:]
            if NOT_RUN.search(line):
                app.commands[words[0]].make_context(words[0], words[1:])
                continue
            words += quick if words[0] in ("plan", "next") and "estimate" not in words else ()
            commands.append((words, CliRunner().invoke(app, words, catch_exceptions=False)))
            assert commands[-1][1].exit_code == 0, commands[-1][1].output
    return names, commands


def test_the_manual_is_short():
    assert sum(len(page.split()) for page in PAGES.values()) <= 18_000


def test_every_link_leads_to_a_file_and_a_heading():
    for path, page in PAGES.items():
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page):
            target = (path.parent / name).resolve() if name else path
            assert target.exists(), (path.name, name)
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            anchors = [re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings]
            assert not anchor or anchor in anchors, (path.name, name, anchor)


def test_every_flag_and_benchmark_exists():
    flags = {flag for own in app.commands.values() for one in own.params for flag in one.opts}
    for path, page in PAGES.items():
        for name in re.findall(r"benchmarks/(\w+\.py)", page):
            assert (ROOT / "benchmarks" / name).exists(), (path.name, name)
        of_ours = re.sub(r"`(uv|python|pip) [^`]*`", "", page)
        named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", of_ours))
        assert named <= {*flags, "--help", "--help-all"}, path.name


def test_the_readmes_three_jobs_run(advice_only):
    names, commands = run_blocks(PAGES[ROOT / "README.md"], QUICK)
    assert {words[0] for words, _ in commands} >= {"plan", "start", "estimate", "evaluate"}
    assert names["model"].predict(["My parcel has not arrived."])[0] == "delivery"


def write_inputs():
    """Small synthetic files, under the names that the pages use."""
    world = World(pilot=40, pool=80)
    for name, table in ("pilot", world.pilot), ("pool", world.pool):
        table = table.replace({"annotator": {"llm:m": "llm:gpt-4o"}})
        table.assign(system=table["item"].str[-1] < "5").to_csv(f"{name}.csv", index=False)
    world.pool[["text"]].to_csv("texts.csv", index=False)
    world.gold.rename("label").to_csv("mine.csv")
    Path("guidelines.md").write_text("Be fair.")
    small = synthetic_table(30, classes=4).drop(columns="gold")
    ratings = dict(zip(["c0", "c1", "c2", "c3"], ["awful", "weak", "fine", "superb"], strict=True))
    small.replace(ratings).to_csv("survey.csv", index=False)
    small.replace({"c0": "c0; c1"}).to_csv("tickets.csv", index=False)
    sentences(30, noise=(0.2, 0.2)).drop(columns="truth").to_json("export.json", orient="records")


@pytest.mark.parametrize(
    "name", ["train", "labels", "estimates", "kinds", "spans", "tools", "autolabel", "study"]
)
def test_a_pages_commands_run(name, advice_only):
    write_inputs()
    page = PAGES[ROOT / "docs" / f"{name}.md"]
    if name == "tools":  # it goes on from a batch that is out
        labelplan.next("pilot.csv", pool="pool.csv", budget=1, strategy="single", out="round1")
    with MockServer(lambda text: "neutral") as server:
        _, commands = run_blocks(page.replace(ADDRESS, server.url), QUICK)
    assert commands or NOT_RUN.search(page)


def test_the_walkthrough_goes_from_texts_to_a_training_file(advice_only):
    demo = pd.read_csv(DEMO_PILOT)
    model = dict(zip(demo["text"], demo.filter(like="llm:").iloc[:, 0], strict=True))
    page = PAGES[ROOT / "docs" / "walkthrough.md"]
    assert page.count("http") == page.count(ADDRESS) == 1
    with MockServer(model.get) as server:
        names, commands = run_blocks(page.replace(ADDRESS, server.url))

    assert [words[0] for words, _ in commands[:2]] == ["demo", "start"]
    for words, result in commands[2:]:
        assert words[1:] == ["support"]
        assert words[0] not in ("next", "status", "autolabel") or "Warning" not in result.stderr

    batches = sorted(Path("support/rounds").glob("*/batch.csv"))
    dealt = pd.concat(pd.read_csv(path, dtype=str) for path in batches)
    assert dealt["label"].isna().all()  # everything came back in workbooks, or from the model
    assert {"ana", "ben", "llm:local"} <= set(dealt["annotator"])
    assert not dealt.duplicated(["item", "annotator"]).any()
    assert len(server.texts) == (dealt["annotator"] == "llm:local").sum()

    status, paid = labelplan.status("support"), sum(map(Decimal, dealt["price"]))
    assert (status.done, status.outstanding, status.committed) == (True, 0, 0)
    assert (Decimal(str(status.spent)), Decimal(str(status.left))) == (paid, 50 - paid)
    assert sum(Decimal(str(one.spent)) for one in status.history) == paid <= 50
    assert status.history[-1].measured > status.history[0].measured + 0.1

    train = names["train"].merge(demo, on=["item", "text"])
    assert set(train["item"]) == set(dealt["item"])
    assert (train["label"] == train["gold"]).mean() > 0.8
