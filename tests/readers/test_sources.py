"""Several sources as one pilot, pools, and the limits on input."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from labelplan._core.errors import InputError
from labelplan._files.writing import write_files
from labelplan._readers import ReadOptions, read, read_pool


@pytest.fixture
def files(tmp_path):
    return lambda named: write_files(tmp_path, {name: named[name].encode() for name in named})


def labels(pilot):
    return [" ".join(row) for row in pilot.labels.to_numpy()]


def test_file_names_are_annotators_and_one_is_the_adjudicator(files, tmp_path):
    files(
        {
            "a1.csv": "id,text,label\n1,hi,x\n2,ho,y\n",
            "a2.jsonl": '{"id": 1, "label": "Y"}',
            "Adjudicator.json": '[{"id": 1, "label": "y"}]',
            "a3.csv": "id,label\n",
            "~$a1.xlsx": "lock",
            "result.json": '{"schema": 1}',
        }
    )
    pilot = read(tmp_path)
    assert labels(pilot) == ["1 a1 x", "2 a1 y", "1 a2 y"]
    assert list(pilot.items["gold"]) == ["y", ""]
    assert 'no rows: "a3.csv"' in pilot.reading.warnings[0]


def test_files_without_ids_are_matched_by_text_and_not_by_row(files):
    paths = files(
        {"a/done.csv": "text,label\nhi,x\nho,y\n", "b/done.csv": "text,label\nho,y\nhi,z\n"}
    )
    assert labels(read(paths)) == ["0 a/done x", "1 a/done y", "1 b/done y", "0 b/done z"]


def test_file_given_twice_does_not_agree_with_itself(files):
    assert labels(read(files({"a.csv": "id,label\n1,x\n"}) * 2)) == ["1 unnamed x"]


def test_ids_that_mean_different_items_are_refused(files):
    paths = files(
        {"a.csv": "id,text,label\n1,hi,x\n2,ho,y\n", "b.csv": "id,text,label\n1,ho,y\n2,hi,x\n"}
    )
    with pytest.raises(InputError, match=r"2 of 2 repeated ids .* --item"):
        read(paths)
    assert labels(read(paths, ReadOptions(item="text"))) == ["hi a x", "ho a y", "ho b y", "hi b x"]


def test_named_column_need_only_be_in_one_source(files):
    line = {"_input_hash": 1, "accept": ["y"], "answer": "accept", "_session_id": "s"}
    paths = files({"more.jsonl": json.dumps(line)})
    frame = pd.DataFrame({"id": [1], "coder": ["a"], "said": ["x"]})
    assert labels(read([frame, *paths], ReadOptions(label="said"))) == ["1 a x", "1 s y"]


def test_batches_that_name_nobody_add_labels_and_replace_none(files):
    batch = "item,annotator,step,label\n0,,recheck,y\n0,,recheck,x\n1,,new,\n"
    pilot = read(
        files({"pilot.csv": "text,label\nhi,x\n", "1/batch.csv": batch, "2/batch.csv": batch})
    )
    assert (len(pilot.labels), list(pilot.items["item"])) == (5, ["0", "1"])


@pytest.mark.parametrize(("out", "back"), [("007", "7"), ("123456789012345678", "1.23457E+17")])
def test_id_rewritten_by_a_spreadsheet_is_refused(files, out, back):
    batch = f"item,annotator,step,text,label\n{back},a2,recheck,hi,y\n"
    with pytest.raises(InputError, match="taken it for a number"):
        read(files({"pilot.csv": f"id,text,label\n{out},hi,x\n", "batch.csv": batch}))


def test_later_adjudication_replaces_gold(files):
    batch = "item,annotator,step,label\n1,kim,adjudicate,y\n"
    pilot = read(files({"batch.csv": batch, "pilot.csv": "id,r1,r2,gold\n1,x,y,x\n"}))
    assert (pilot.items["gold"][0], pilot.reading.dropped) == (
        "y",
        {"gold replaced by a later file": 1},
    )


def test_features_are_aligned_by_name(files):
    paths = files(
        {"a.csv": "id,size,mass,label\n1,1,2,x\n", "b.csv": "id,mass,size,label\n2,4,3,x\n"}
    )
    np.testing.assert_array_equal(read(paths).numbers, [[1, 2], [3, 4]])


def test_pool_ids_come_from_the_text_and_last_between_rounds(files):
    paths = files({"pool.txt": 'one, two\n\n"three\none, two\n', "later.csv": 'text\n"""three"\n'})
    first, later = (read_pool(path).items for path in paths)
    assert list(first["text"]) == ["one, two", '"three', "one, two"]
    assert first["item"].is_unique
    assert not first["item"].str.isdigit().any()
    assert later["item"][0] == first["item"][1]


def test_pool_ignores_its_row_index_and_the_pilots_columns():
    frame = pd.DataFrame({"body": ["a", "b", "c"], "topic": ["x"] * 3, "tag": ["y"] * 3})
    options = ReadOptions(item="ref", text="sentence", annotators=("a1", "a2"), format="wide")
    pilot = read(pd.DataFrame({"ref": [7], "sentence": "d", "a1": "x", "a2": "x"}), options)
    whole, rest = read_pool(frame, options, pilot), read_pool(frame[1:], options, pilot)
    assert list(rest.items["item"]) == list(whole.items["item"][1:])
    assert whole.labels.empty


def test_pool_of_small_numbers_is_all_features():
    pool = read_pool(pd.DataFrame({"doors": [0, 1, 1], "seats": [1, 1, 0]}))
    assert (pool.numbers.shape, pool.items["item"].is_unique) == ((3, 2), True)


@pytest.mark.parametrize(("name", "message"), [("absent.csv", "does not exist"), (".", "holds no")])
def test_missing_source_is_named(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "limit", ["load.paths.MAX_FILE_BYTES", "join.pilot.MAX_CLASSES", "join.pilot.MAX_ANNOTATORS"]
)
def test_limit_is_stated(files, monkeypatch, limit):
    monkeypatch.setattr(f"labelplan._readers.{limit}", 2)
    with pytest.raises(InputError, match="the limit is 2"):
        read(files({"a.csv": "item,annotator,label\n1,a,x\n1,b,y\n1,c,z\n"}))


def test_classes_are_limited_for_each_task(files, monkeypatch):
    monkeypatch.setattr("labelplan._readers.join.pilot.MAX_CLASSES", 2)
    assert read(files({"a.csv": "item,task,label\n1,s,x\n2,s,y\n3,t,z\n"})).reading.kept == 3


def test_archive_is_refused_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr("labelplan._readers.load.paths.MAX_UNPACKED_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"0" * 5000))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "0" * 5000)
    for name in ("a.csv.gz", "a.xlsx"):
        with pytest.raises(InputError, match="unpacks to at least"):
            read(tmp_path / name)


@pytest.mark.parametrize("depth", [60, 100_000])
def test_deep_nesting_is_refused(files, depth):
    with pytest.raises(InputError, match="more than 50 levels"):
        read(files({"a.json": "[" * depth + "]" * depth}))


def test_xml_entities_are_neither_expanded_nor_fetched(files, tmp_path):
    [private] = files({"private.txt": "private"})
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    corpus = (
        f'<!DOCTYPE corpus [<!ENTITY e0 "ha">{entities}<!ENTITY file SYSTEM "{private.as_uri()}">]>'
        '<corpus><lexelt item="w"><instance id="1"><answer senseid="s"/>'
        "<context>&e12; <p>a < b <head>w</head> &file;</context></instance></lexelt></corpus>"
    )
    assert read(files({"a.xml": corpus})).items.to_numpy().tolist() == [
        ["1", "w", "&e12; a < b w &file;", "s", 12, 13]
    ]


def test_half_an_emoji_can_be_written_again(files):
    pilot = read(files({"a.json": json.dumps([{"text": "hi \ud83d", "label": "x"}])}))
    assert pilot.items["text"][0].encode() == b"hi ?"
