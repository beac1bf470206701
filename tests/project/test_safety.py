"""A crash at any point leaves a project that opens, and two commands cannot corrupt it."""

import itertools
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from project_support import ITEMS, contents, fill, read_batch, run, start

import labelplan
from labelplan._project import dealing, folder
from labelplan._project.record import FIRST_LINE


def states_during(command, monkeypatch):
    """Copies of "p" as a killed process would leave it, just before each change to the disk."""
    copies, numbers = [], itertools.count()

    def watched(change):
        def step(*args, **kwargs):
            if Path("p").exists():
                copies.append(shutil.copytree("p", f"killed-{next(numbers)}"))
            return change(*args, **kwargs)

        return step

    with monkeypatch.context() as patch:
        for name in "replace", "rename", "fsync", "rmdir":
            patch.setattr(os, name, watched(getattr(os, name)))
        command()
    return copies


def test_a_start_that_is_killed_can_be_finished(monkeypatch):
    copies = states_during(lambda: start(items=ITEMS[:30]), monkeypatch)
    assert len(copies) > 8
    for copy in copies:
        if Path(copy, "labelplan.toml").exists():
            assert labelplan.status(copy).next_step == f"labelplan next {copy}"
        if copy == copies[-2] or Path(copy, "rounds/1").exists():
            labelplan.next(copy)
        else:
            start(copy, items=ITEMS[:30])
        assert read_batch(1, copy).equals(read_batch(1))
        assert [path.name for path in Path(copy, "rounds").iterdir()] == ["1"]


def test_a_round_is_dealt_whole_or_not_at_all(first, monkeypatch):
    fill(first / "ana.xlsx", rows=5)
    filled = (first / "ana.xlsx").read_bytes()
    copies = states_during(lambda: labelplan.next("p", cancel=True), monkeypatch)
    stages = set()
    for copy in copies:
        found = labelplan.status(copy)
        stages.add((len(found.history), found.outstanding))
        assert found.spent == 0.5
        assert Path(copy, "rounds/1/ana.xlsx").read_bytes() == filled
        labelplan.next(copy)
        assert read_batch(2, copy).equals(read_batch(2))
        assert labelplan.status(copy).left == labelplan.status("p").left
    assert stages == {(1, 0), (2, len(read_batch(2)))}


def test_a_record_that_is_cut_anywhere_is_made_whole_from_the_rounds_files(first):
    fill(first / "ana.xlsx", rows=5)
    before, path = labelplan.status("p").to_dict(), Path("p/record.jsonl")
    whole = path.read_bytes()
    for end in len(FIRST_LINE), 500, whole.index(b'"round"'), len(whole) - 9, len(whole) - 1:
        path.write_bytes(whole[:end])
        fill(first / "ana.xlsx", rows=5)
        assert labelplan.status("p").to_dict() == before
        (first / "ana.xlsx").rename("ana.xlsx")
        assert labelplan.status("p").to_dict() == before
        Path("ana.xlsx").rename(first / "ana.xlsx")
        assert labelplan.status("p").to_dict() == before


def test_two_commands_at_once_deal_one_round(first, monkeypatch, caplog):
    shutil.rmtree(first)
    Path("p/record.jsonl").write_bytes(FIRST_LINE)
    deal, is_dealing, may_finish = dealing.hand_out, threading.Event(), threading.Event()

    def slow_deal(*args):
        is_dealing.set()
        may_finish.wait(30)
        return deal(*args)

    monkeypatch.setattr(dealing, "hand_out", slow_deal)
    monkeypatch.setattr(caplog.handler, "emit", lambda record: may_finish.set())  # "Waiting for"
    with ThreadPoolExecutor(2) as threads:
        earlier = threads.submit(labelplan.next, "p")
        is_dealing.wait(30)
        later = threads.submit(labelplan.next, "p")
    assert (earlier.result().round, later.result().round) == (1, None)
    assert later.result().waiting_for == {"ana": 45, "ben": 45}


def test_a_busy_project_can_be_read_and_not_changed(first, monkeypatch):
    monkeypatch.setattr(folder, "WAIT_SECONDS", 0)
    with folder.locked(Path("p")):
        fill(first / "ana.xlsx", rows=5)
        before = contents("p")
        assert "still working" in run("next p --cancel", 2).stderr
        assert "not in the record yet" in run("status p").stderr
        assert labelplan.status("p").outstanding == 85
        assert contents("p") == before


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("record.jsonl", None, "Restore it"),
        ("record.jsonl", '{"schema": 2}\n<<<<<<< HEAD\n', "line 2 is damaged or was edited"),
        ("record.jsonl", '{"schema": 3}\n', "later labelplan"),
        ("rounds/2/notes.txt", "to do", "If you made that folder yourself"),
        ("inputs/items.csv", "item,text\n1,one\n", "no longer has 60 of the items"),
        ("inputs/items.csv", None, "does not exist"),
    ],
)
def test_a_damaged_record_is_named_and_never_guessed(path, content, message, first):
    file = Path("p", path)
    file.parent.mkdir(exist_ok=True)
    file.unlink() if content is None else file.write_text(content)
    assert message in run("next p --cancel", 2).stderr


def test_other_commands_never_replace_a_projects_files(first):
    fill(first / "ana.xlsx")
    before = set(contents("p").values())
    Path("other.csv").write_text("item,annotator,label\n1,a,x\n")
    run("convert other.csv --out p/inputs")
    run("next other.csv --budget 1 --strategy single --out p/rounds/1")
    assert before <= set(contents("p").values())
