"""Files are written whole, never over an input, and are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelplan._core.errors import InputError
from labelplan._files.tables import csv_bytes, make_inert, undo_inert
from labelplan._files.writing import WRITTEN, write_files


def test_files_are_written_with_normal_permissions(tmp_path):
    (tmp_path / "plain").write_bytes(b"")
    paths = write_files(tmp_path / "out", {"a.csv": b"a", "figures/b.svg": b"b"})
    assert [path.read_bytes() for path in paths] == [b"a", b"b"]
    assert paths[1].stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        WRITTEN,
        "a.csv",
        "figures",
    ]


def test_interruption_leaves_the_old_files(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"old"})
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    write = Path.write_bytes

    def interrupt(path, content):
        write(path, content[:1])
        if content == b"second":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, {"a": b"first", "b": b"second"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("source", ["labels.csv", "."])
def test_input_is_not_replaced(tmp_path, source):
    (tmp_path / "labels.csv").write_bytes(b"mine")
    with pytest.raises(InputError, match="is an input"):
        write_files(tmp_path, {"items.csv": b"", "labels.csv": b""}, inputs=[tmp_path / source])
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"labels.csv": b"mine"}


def test_earlier_result_in_an_input_folder_is_replaced(tmp_path):
    write_files(tmp_path, {"pilot.csv": b"", "result.json": b'{"schema": 1, "command": "plan"}'})
    assert (
        write_files(tmp_path, {"result.json": b"new"}, inputs=[tmp_path])[0].read_bytes() == b"new"
    )


@pytest.mark.parametrize(("folder", "name"), [("file", "a.csv"), (".", "folder")])
def test_unwritable_place_is_named(tmp_path, folder, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match=r"Cannot write .*--out"):
        write_files(tmp_path / folder, {name: b""})


def test_nothing_is_written_outside_the_folder(tmp_path):
    with pytest.raises(InputError, match="outside"):
        write_files(tmp_path / "out", {"figures/../../a.svg": b""})


@pytest.mark.parametrize(
    "cell", ["=A1", "+A1", "-1+2", "@SUM(1)", "\t=A1", " =A1", "- item", "'=A1"]
)
def test_formula_is_made_inert(cell):
    assert make_inert(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["-2079637905", "+1.5", "-1e-05", "-", "+", "'tis", "a=b", ""])
def test_other_cells_are_left_alone(cell):
    assert make_inert(cell) == undo_inert(cell) == cell


@given(st.text("'=+-@ \t\r\n1.ea"))
def test_inert_cells_can_be_restored(cell):
    assert undo_inert(make_inert(cell)) == cell


def test_csv_has_inert_headers_and_empty_missing_cells():
    table = pd.DataFrame({"=name": ["é", None], "score": [-0.5, float("nan")]}, index=[5, 6])
    assert csv_bytes(table) == "'=name,score\r\né,-0.5\r\n,\r\n".encode()
