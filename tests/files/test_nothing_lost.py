"""No command destroys a user's file, and none reads labelplan's own output as data."""

import gzip
import json
import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import synthetic_table

import labelplan
from labelplan._api import labels
from labelplan._cli import app
from labelplan._files.folders import SET_ASIDE, files_read_in
from labelplan._files.writing import WRITTEN, read_written, write_files

TESTS = Path(__file__).parents[1]
PILOT = synthetic_table(items=30, annotators=2).to_csv(index=False)
NEXT = "next p.csv --budget 1 --strategy single --out round1"
TOOLS = ["label-studio", "prodigy", "argilla"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("p.csv").write_text(PILOT)
    Path("data").mkdir()
    for name, rows in pd.read_csv("p.csv").groupby("annotator"):
        rows[["item", "text", "label"]].to_csv(f"data/{name}.csv", index=False)


def run(line, status=0):
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def set_aside(folder):
    return {path.name: content for path, content in contents(Path(folder, SET_ASIDE)).items()}


def names(folder):
    return {path.name for path in Path(folder).iterdir()} - {WRITTEN, SET_ASIDE}


def fill_in(path):
    pd.read_csv(path).assign(label="c1").to_csv(path, index=False)
    return Path(path).read_bytes()


@pytest.mark.parametrize("record", ["kept", "missing", "damaged", "edited"])
def test_a_filled_batch_survives_the_same_command(record):
    run(NEXT)
    blank, path = Path("round1/batch.csv").read_bytes(), Path("round1", WRITTEN)
    filled, written = fill_in("round1/batch.csv"), path.read_text()
    if record == "missing":
        path.unlink()
    elif record != "kept":
        path.write_text(written[:40] if record == "damaged" else written.replace("next", "mine"))
    result = run(f"{NEXT} --json")
    assert set_aside("round1")["batch.csv"] == filled
    assert (WRITTEN in set_aside("round1")) == (record in ("damaged", "edited"))
    assert Path("round1/batch.csv").read_bytes() == blank
    assert f'Moved "{Path("round1/batch.csv")}" to' in result.stderr
    assert json.loads(result.stdout)["command"] == "next"
    assert labelplan.convert(["p.csv", "round1"]).labels == 60


def test_an_untouched_output_is_replaced_without_a_word():
    run(NEXT)
    assert "Moved" not in run(f"{NEXT} --budget 2").stderr
    assert len(pd.read_csv("round1/batch.csv")) == 24
    assert not Path("round1", SET_ASIDE).exists()


def test_python_callers_are_told_and_nothing_set_aside_is_written_over(caplog):
    result = labelplan.agreement("p.csv")
    for notes in "first", "second":
        Path("report.html").write_text(notes)
        result.write(".")
    assert sorted(contents(SET_ASIDE).values()) == [b"first", b"second"]
    moved = [Path(record.args[1]).read_text() for record in caplog.records]
    assert moved == ["first", "second"]
    assert "keeps that place" in run(f"merge p.csv --out {SET_ASIDE}/x/report.html", 2).stderr


@pytest.mark.parametrize(
    "out", ["p.csv", "new/../p.csv", "new/er/../../p.csv", "soft.csv", "hard.csv", "here/p.csv"]
)
def test_an_input_is_never_a_target(out):
    Path("soft.csv").symlink_to("p.csv")
    Path("hard.csv").hardlink_to("p.csv")
    Path("here").symlink_to(".")
    before = names(".")
    assert "is an input" in run(f"merge p.csv --out {out}", 2).stderr
    assert (Path("p.csv").read_text(), names(".")) == (PILOT, before)


def test_an_input_in_the_home_folder_is_never_a_target(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert "is an input" in run("merge ~/p.csv --out p.csv", 2).stderr


@pytest.mark.parametrize("inputs", ["p.csv round1", "p.csv --pool round1/batch.csv"])
def test_a_batch_that_is_read_is_never_a_target(inputs):
    run(NEXT)
    fill_in("round1/batch.csv")
    before = contents()
    assert "is an input" in run(f"next {inputs} --budget 1 --out round1", 2).stderr
    assert contents() == before


def test_convert_sets_a_users_own_labels_aside():
    Path("labels.csv").write_text("mine")
    run("convert p.csv --out .")
    assert set_aside(".") == {"labels.csv": b"mine"}


def test_a_link_in_the_way_is_moved_and_what_it_points_to_is_untouched():
    run("merge p.csv --out first.csv")
    before = Path("first.csv").read_bytes()
    Path("train.csv").symlink_to("first.csv")
    run("merge data --out train.csv")
    assert Path("first.csv").read_bytes() == before != Path("train.csv").read_bytes()
    assert [path.is_symlink() for path in Path(SET_ASIDE).glob("*/*")] == [True]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_dropped_persons_file_is_not_left_behind(tool):
    run(f"{NEXT} --to {tool} --assign a,b,c")
    Path("round1/notes.json").write_text("[]")
    run(f"{NEXT} --to {tool} --assign A,b")
    people = {Path(name).stem for name in names("round1") if ".json" in name}
    assert people == {"A", "b", "notes", "result"}
    assert {path.name for path in files_read_in(Path("round1"))} == {"batch.csv", "notes.json"}


def test_a_dropped_persons_answers_are_set_aside_or_kept_as_an_input():
    for out, also in ("moved", ""), ("kept", "kept/c.jsonl"):
        run(f"{NEXT} --to prodigy --assign a,b,c --out {out}")
        path = Path(out, "c.jsonl")
        answer = '{"_input_hash": 1, "_view_id": "choice", "answer": "accept", "accept": ["c1"], '
        path.write_text("".join(f"{answer}{line[1:]}\n" for line in path.read_text().splitlines()))
        assert path in files_read_in(Path(out))
        run(f"{NEXT} {also} --to prodigy --assign a,b --out {out}")
    assert b"accept" in set_aside("moved")["c.jsonl"]
    assert b"accept" in Path("kept/c.jsonl").read_bytes()


def test_other_commands_leave_a_batch_in_place():
    batch = labelplan.next("p.csv", budget=1, strategy="single", to="prodigy", out="round1")
    before = names("round1")
    batch.write("round1")
    run("agreement p.csv --out round1")
    assert names("round1") == before


def test_figures_of_an_earlier_run_go_and_the_users_stay():
    def report(*figures):
        drawings = {name: f'<clipPath id="{name}">'.encode() for name in figures}
        return {
            "report.html": b"".join(drawings.values()),
            "result.json": b'{"schema": 1, "command": "plan"}',
            **{f"figures/{n}.{kind}": drawings[n] for n in figures for kind in ("svg", "png")},
        }

    write_files(Path("out"), report("a", "b"), command="plan")
    Path("out/figures/mine.svg").write_text('<clipPath id="mine">')
    write_files(Path("out"), report("a"), command="plan")
    assert names("out/figures") == {"a.svg", "a.png", "mine.svg"}
    assert "b.png" not in set_aside("out")


def test_own_output_in_a_folder_is_never_read():
    before = labelplan.agreement("data").to_dict()
    for ending in "csv", "csv", "parquet":
        run(f"merge data --out data/train.{ending}")
    run("replay data --trials 1 --budgets 1 --strategies single --jobs 1 --out data")
    merged = pd.read_csv("data/train.csv")
    merged.assign(label="c0").to_csv("data/resaved.tsv", sep=";", encoding="utf-16")
    merged.to_excel("data/resaved.xlsx", index=False)
    Path("data/old.csv.gz").write_bytes(gzip.compress(Path("data/train.csv").read_bytes()))
    for name in "items.csv", "labels.csv":
        shutil.copy("data/train.csv", Path("data", name))
    for path in (TESTS / "stored" / "results-1").iterdir():
        shutil.copy(path, "data")
        Path("data", f"sorted-{path.name}").write_text(
            json.dumps(json.loads(path.read_text()), sort_keys=True)
        )
    curves = labelplan.load("data/plan.json")._page().curves
    pd.DataFrame(curves).to_csv("data/plan-curves.csv", index=False)
    Path("data", WRITTEN).unlink()
    assert labelplan.agreement("data").to_dict() == before
    assert labelplan.convert("data/train.csv", label="label").labels == 30


def test_a_returned_batch_and_converted_files_are_read():
    run(NEXT)
    fill_in("round1/batch.csv")
    run("convert p.csv round1 --out both")
    assert labelplan.convert("both").labels == 60 + 12


def test_an_export_named_result_json_is_data():
    export = TESTS / "samples" / "label_studio_json" / "export.json"
    Path("tool").mkdir()
    shutil.copy(export, "tool/result.json")
    archive = shutil.make_archive("tool", "zip", "tool")
    read = [labelplan.convert(one, label="topic").labels for one in (export, "tool", archive)]
    assert read[0] == read[1] == read[2] > 0
    assert "is an input" in run("agreement tool --out tool", 2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("merge p.csv --out .", "it is a folder"),
        ("merge p.csv --out new/..", "it is a folder"),
        ("merge p.csv --out pipe", "not a plain file"),
        (f"merge p.csv --out {WRITTEN}", "keeps that place"),
        (f"merge p.csv --out {'x' * 300}", "too long"),
        ("agreement p.csv --out p.csv", "is a file"),
        ("convert p.csv --out p.csv/deeper", "is a file"),
    ],
)
def test_out_is_checked_before_the_work_starts(line, message, monkeypatch):
    os.mkfifo("pipe")
    monkeypatch.setattr(labels, "read", lambda *_: pytest.fail("the pilot was read"))
    assert message in run(line, 2).stderr


@pytest.mark.parametrize("steps", range(5))
def test_a_crash_at_any_step_loses_nothing(steps, monkeypatch):
    out = Path("out")
    write_files(out, {"batch.csv": b"1", "a": b"2", "b": b"3"}, command="next")
    (out / "batch.csv").write_text("filled")
    (out / "b").write_text("answers")
    left = iter(range(steps))

    def crashing(move):
        def step(*paths):
            if next(left, None) is None:
                raise KeyboardInterrupt
            move(*paths)

        return step

    new = {"batch.csv": b"4", "a": b"5"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "move", crashing(shutil.move))
        patch.setattr(Path, "replace", crashing(Path.replace))
        write_files(out, new, command="next")
    write_files(out, new, command="next")
    assert set_aside(out) == {"batch.csv": b"filled", "b": b"answers"}
    assert {name: (out / name).read_bytes() for name in names(out)} == new
    assert read_written(out) is not None


FILES = st.sampled_from(
    [
        "batch.csv",
        "labels.csv",
        "items.csv",
        "train.csv",
        "result.json",
        "c.jsonl",
        "C.jsonl",
        WRITTEN,
    ]
)
PLACES = st.sampled_from(["{}", "{}/new/..", "{}/../link"])
SOURCES = st.sampled_from(["p.csv", "p.csv {}", "p.csv {}/batch.csv", "{}/train.csv"])
COMMANDS = st.sampled_from(
    [
        "next {source} --budget 1 --strategy single --to prodigy --assign a,b,c --out {out}",
        "next {source} --budget 2 --strategy single --to prodigy --assign a,C --out {out}",
        "next {source} --budget 1 --strategy single --out {out}",
        "convert {source} --out {out}",
        "merge {source} --out {out}/{file}",
    ]
)
EDITS = st.sampled_from(["write", "append", "delete", "rename", "symlink", "hard link"])
STEPS = st.tuples(COMMANDS, SOURCES, PLACES, FILES) | st.tuples(EDITS, FILES, FILES)


def edit(kind, path, other, mark):
    if kind in ("write", "append"):
        with path.open("wb" if kind == "write" else "ab") as file:
            file.write(b"item,annotator,label\n" * (kind == "write") + mark)
    elif kind == "delete":
        path.unlink(missing_ok=True)
    elif path.is_file() and not path.is_symlink() and not os.path.lexists(other):
        {"rename": path.rename, "symlink": lambda to: to.symlink_to(path)}.get(
            kind, lambda to: to.hardlink_to(path)
        )(other)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(STEPS, min_size=6, max_size=12))
def test_no_sequence_of_commands_and_edits_loses_a_byte_that_a_user_wrote(steps):
    root = Path(tempfile.mkdtemp(dir=Path.cwd()))
    work = root / "work"
    work.mkdir()
    (root / "link").symlink_to(work)
    users = set()
    for number, (action, *details) in enumerate(steps):
        if "--out" not in action:
            mark = f"i{number:04},user-{number},c1\n".encode()
            edit(action, work / details[0], work / details[1], mark)
            users |= {content for content in contents(work).values() if mark in content}
            continue
        source, out, file = (detail.format(work.relative_to(Path.cwd())) for detail in details)
        users &= set(contents(work).values())  # less what the user has since changed or deleted
        named = {path: path.read_bytes() for path in map(Path, source.split()) if path.is_file()}
        aside = {p: c for p, c in contents(work / SET_ASIDE).items() if not p.is_symlink()}
        line = action.format(source=source, out=out, file=file)
        assert CliRunner().invoke(app, line, catch_exceptions=False).exit_code in (0, 2)
        assert users <= set(contents(work).values()), line
        assert all(path.read_bytes() == content for path, content in (named | aside).items()), line
