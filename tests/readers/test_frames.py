"""One table as CSV, Parquet, pandas, polars and Arrow, and a table saved as text."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import labelplan
from labelplan._core import errors
from labelplan._core.errors import InputError
from labelplan._readers import ReadOptions, read, read_pool

BIG = 2**60 + 1  # no float holds it
COLUMNS = {
    "id": [BIG + n // 2 for n in range(12)],
    "claim": [f"The café at number {n // 2} is open" for n in range(12)],
    "evidence": [f"=Its {n // 2} lamps, at least, are lit" for n in range(12)],
    "floor": [None, None, 1, 1, 2, 2] * 2,
    "annotator": [7, 8] * 6,
    "label": [1, 1, 0, None, 0, 0, 1, 0, 1, 1, 0, 0],
}


def saved(table, path):
    pq.write_table(table, path)
    return path


def content(pilot):
    return pilot.items.to_dict("list"), pilot.labels.to_dict("list"), pilot.reading.dropped


@pytest.fixture
def csv(tmp_path):
    pl.DataFrame(COLUMNS).write_csv(tmp_path / "a.csv")
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    "form",
    [
        lambda _: pd.DataFrame(COLUMNS),
        lambda _: pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
        lambda _: pl.DataFrame(COLUMNS),
        lambda _: pl.LazyFrame(COLUMNS),
        lambda _: pa.table(COLUMNS),
        lambda folder: saved(pa.table(COLUMNS), folder / "a.parquet"),
        lambda folder: (
            saved(pa.Table.from_pandas(pd.DataFrame(COLUMNS)), folder / "a.parquet").parent
        ),
    ],
)
def test_every_form_gives_the_same_result(form, csv, tmp_path_factory):
    source = form(tmp_path_factory.mktemp("form"))
    assert content(read(source)) == content(read(csv))
    assert set(read(source).labels["label"]) == {"0", "1"}
    assert labelplan.merge(source).table.equals(labelplan.merge(csv).table)


def test_pandas_reads_alike_without_pyarrow(csv):
    script = (
        "import sys; sys.modules['pyarrow'] = None; import json, pandas, polars;"
        "from labelplan._readers import read; path = sys.argv[1];"
        "pilots = map(read, (path, pandas.read_csv(path), polars.read_csv(path)));"
        "print(json.dumps([[p.items.to_dict('list'), p.labels.to_dict('list')] for p in pilots]))"
    )
    found = subprocess.run([sys.executable, "-c", script, csv], capture_output=True, check=True)
    assert json.loads(found.stdout) == [list(content(read(csv))[:2])] * 3


def test_classes_of_the_hub_get_their_names(tmp_path):
    names = {"names": ["calm", "glad"], "_type": "ClassLabel"}
    features = {"label": names, "votes": {"feature": names, "_type": "List"}}
    notes = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"text": list("abc"), "label": [1, -1, 0], "votes": [[1, 1], None, [0, 1]]})
    path = saved(table.replace_schema_metadata(notes), tmp_path / "a.parquet")
    assert list(read(path, ReadOptions(label="label")).labels["label"]) == ["glad", "calm"]
    votes = read(path, ReadOptions(votes="votes")).labels["label"]
    assert list(votes) == ["glad", "glad", "calm", "glad"]


def test_lists_structs_and_narrow_floats(tmp_path):
    table = pa.table(
        {
            "id": ["a", "b"],
            "meta": [{"author": "kim"}, None],
            "embedding": pa.array([[0.5, 1], [2, 3]], pa.list_(pa.float32())),
            "image": [b"\x89PNG\0", None],
            "label": [["x", "y"], []],
        }
    )
    pilot = read(saved(table, tmp_path / "a.parquet"), ReadOptions(kind="multi-label"))
    assert list(pilot.labels["label"]) == ['["x","y"]', "[]"]
    assert pilot.numbers.tolist() == [[0.5, 1], [2, 3]]
    assert list(pilot.items["item:meta"]) == ['{"author": "kim"}', ""]
    narrow = pa.table({"id": ["a", "b"], "label": np.array([0.1, 2], np.float32)})
    assert list(read(narrow).labels["label"]) == ["0.1", "2"]


@pytest.mark.parametrize("ids", [[5, 6, 7], [5, 9, 7]])
@pytest.mark.parametrize("name", ["id", None])
def test_index_that_pandas_saved_is_the_id(tmp_path, ids, name):
    index = pd.RangeIndex(5, 8, name=name) if ids[1] == 6 else pd.Index(ids, name=name)
    pd.DataFrame({"label": list("xyx")}, index).to_parquet(tmp_path / "a.parquet")
    assert list(read(tmp_path / "a.parquet").items["item"]) == list(map(str, ids))


def test_what_cannot_be_read_says_why(tmp_path, monkeypatch):
    path = saved(pa.table(COLUMNS), tmp_path / "a.parquet")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(path)
    with pytest.raises(InputError, match="Cannot read a dict"):
        read(COLUMNS)
    monkeypatch.setitem(errors.MODULES, "parquet", ("no_such_package",))
    with pytest.raises(InputError, match=r"pip install \".\[parquet\]"):
        read(path)


def test_sheet_saved_as_text_is_a_table():
    pool = read_pool(Path(__file__).resolve().parents[1] / "samples" / "sheet-saved-as-txt.txt")
    assert (len(pool.items), pool.items["item"][0]) == (60, "800")
    assert pool.items["text"][0] == "The kettle smells of pine after the storm."


@pytest.mark.parametrize(
    "text",
    [
        "id,text\n1,The lamp is lit\n2,The gate is shut\n",
        "Nr\tWortlaut\n1\tThe lamp is lit\n2\tThe gate is shut\n",
        "Our list\n\nID;Sentence\n1;The lamp is lit\n2;The gate is shut\n",
        '{"text": "The lamp is lit"}\n{"text": "The gate is shut"}\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_so_are_others(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_text(text, encoding=encoding)
    assert list(read_pool(tmp_path / "a.txt").items["text"]) == [
        "The lamp is lit",
        "The gate is shut",
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, please", "No, thanks"],
        ["text", "The lamp"],
        ["1\tThe lamp is lit", "2\tThe gate is shut"],
    ],
)
def test_lines_without_a_header_stay_lines(tmp_path, lines):
    (tmp_path / "a.txt").write_text("\n".join(lines))
    assert list(read_pool(tmp_path / "a.txt").items["text"]) == lines
