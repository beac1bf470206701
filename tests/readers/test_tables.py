"""Plain tables: which column is which, and files as people really save them."""

import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import corpus

from labelplan._core.errors import InputError
from labelplan._readers import ReadOptions, read

CLEAN = (
    "item,annotator,label,text\n007,a1,billing,The café bill\n007,a2,billing,The café bill\n"
    "7,a1,account,No sign in\n7,a2,billing,No sign in\n"
)
LABELS = [
    ["007", "a1", "billing"],
    ["007", "a2", "billing"],
    ["7", "a1", "account"],
    ["7", "a2", "billing"],
]
HEADER, *ROWS = CLEAN.splitlines()


@pytest.fixture
def table(tmp_path):
    def read_table(content, name="pilot.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, ReadOptions(**options))

    return read_table


def labels(pilot):
    return pilot.labels.to_numpy().tolist()


SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded cells": CLEAN.replace(",", " , "),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title rows": "Pilot labels,,,\nExported:,Monday,,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "two files joined": "\n".join([HEADER, *ROWS[:2], "\ufeff" + HEADER, *ROWS[2:]]),
    "total row": CLEAN + "Total,,4,\n",
    "note under the table": CLEAN + "Exported on Monday\n",
    "other names": "\n".join(["Item ID,Coder,Category,Sentence", *ROWS]),
    "spellings": CLEAN.replace("007,a2,billing", "007,a2 , Ｂilling.\u00a0"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_saved_file_reads_as_the_clean_one(table, content):
    pilot = table(content)
    assert labels(pilot) == LABELS
    assert list(pilot.items["text"]) == ["The café bill", "No sign in"]


@pytest.mark.parametrize("text", ["−3", "Ã©", "账单", "charset=cp1252 é", "\x1b[1mé"])
def test_short_utf8_is_never_taken_for_another_encoding(table, text):
    assert table(f"text,label\n{text},a\n").items["text"][0] == text


def test_named_encoding_is_used(table):
    assert labels(table("text,label\nда,нет\n".encode("cp1251"), encoding="cp1251"))[0][2] == "нет"


@pytest.mark.parametrize("orient", ["records", "split", "columns", "index", "table"])
def test_json_as_pandas_writes_it(table, orient):
    frame = pd.DataFrame(LABELS, columns=["item", "annotator", "label"])
    assert labels(table(frame.to_json(orient=orient), "pilot.json")) == LABELS


@pytest.mark.parametrize(
    "nest",
    [
        lambda given: {"labels": given},
        lambda given: {"votes": [{"id": 1, "user": who, "label": given[who]} for who in given]},
    ],
)
def test_json_with_an_items_labels_inside_it(table, nest):
    given = {"007": {"a1": "billing", "a2": "billing"}, "7": {"a1": "account", "a2": "billing"}}
    lines = [json.dumps({"meta": {"id": item}} | nest(given[item])) for item in given]
    assert labels(table("\n".join(lines), "pilot.jsonl")) == LABELS


def test_stray_quotes_do_not_merge_tab_separated_rows(table):
    pilot = table('id\tlabel\ttext\n1\ta\t"Hello\n2\tb\tthere\n3\ta\tsix feet 2"\n')
    assert list(pilot.items["text"]) == ['"Hello', "there", 'six feet 2"']


def test_workbook_skips_instructions_and_keeps_shown_zeros(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["How to label"])
    book.active.append(["Pick one class."])
    for person, label in [("a1", 1), ("a2", 1.0)]:
        sheet = book.create_sheet(person)
        sheet.append(["id", "label"])
        sheet.append([7, label])
        sheet["A2"].number_format = "000"
    book.save(tmp_path / "pilot.xlsx")
    pilot = read(tmp_path / "pilot.xlsx")
    assert labels(pilot) == [["007", "a1", "1"], ["007", "a2", "1"]]
    assert 'left out "Sheet"' in pilot.reading.warnings[0]


def test_repeats_and_changed_answers_are_counted_apart(table):
    pilot = table("item,annotator,label\n1,a,x\n1,a,x\n2,a,x\n2,a,y\n3,a,\n,a,x\n")
    assert labels(pilot) == [["1", "a", "x"], ["2", "a", "y"]]
    assert list(pilot.items["item"]) == ["1", "2", "3"]
    assert pilot.reading.dropped == {
        "exact repeat": 1,
        "changed answer": 1,
        "empty answer": 1,
        "no item id": 1,
    }


def test_ambiguous_duration_is_left_out_of_the_median(table):
    assert table("id;label;seconds\n1;x;4,5\n2;x;1,200\n").reading.median_seconds == 4.5


def test_latest_answer_wins_by_its_time(table):
    content = "item,coder,label,time\n1,a,new,2024-03-04T10:00Z\n1,a,old,2024-03-04T11:00+02:00\n"
    assert labels(table(content)) == [["1", "a", "new"]]


@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["1", "1.0", "2.0"], ["1", "1", "2"]),
        (["7.1", "7.10", "01", "1"], ["7.1", "7.10", "01", "1"]),
        (["+", "-", "?"], ["+", "-"]),
        (["yes", "-", "None", "NA"], ["yes", "None", "NA"]),
        (["Yes", "yes ", "YES", "YES"], ["YES"] * 4),
    ],
)
def test_which_spellings_are_one_class(table, written, classes):
    rows = "".join(f"{number},{label}\n" for number, label in enumerate(written))
    assert list(table("id,label\n" + rows).labels["label"]) == classes


def test_ids_are_never_merged_but_near_ones_are_reported(table):
    pilot = table("item,annotator,label\na,p,x\nA,P,x\na ,p,x\n1,p,x\n1.0,p,x\n")
    assert list(pilot.items["item"]) == ["a", "A", "a ", "1", "1.0"]
    assert '"a ", "1.0"' in pilot.reading.warnings[0]
    assert '"p", "P"' in pilot.reading.warnings[1]


@pytest.mark.parametrize(
    ("content", "items"),
    [
        ("text,annotator,label\nhi,a,x\nho,a,x\nhi,b,y\n", ["0", "1", "0"]),
        ("id,text,annotator,label\n1,hi,a,x\n2,ho,a,x\n3,hi,b,y\n", ["0", "1", "0"]),
        ("id,task,worker,label\n1,t1,a,x\n2,t2,a,x\n3,t1,b,y\n", ["t1", "t2", "t1"]),
        ("doc_id,id,text,coder,label\nd,1,hi,a,x\nd,2,ho,a,x\nd,1,hi,b,y\n", ["1", "2", "1"]),
        ("id,customer_id,text,coder,label\n1,c,hi,a,x\n2,c,ho,b,x\n", ["1", "2"]),
        ("item,task,coder,label\n1,run,a,x\n1,set,a,y\n", ["run/1", "set/1"]),
        ("id,text,r1,r2\n5,hi,x,\n5,ho,,x\n", ["0", "1"]),
    ],
)
def test_which_rows_are_one_item(table, content, items):
    assert list(table(content).labels["item"]) == items


@pytest.mark.parametrize(
    ("header", "people"),
    [
        ("A1,A2,majority,Doccano", ["A1", "A2"]),
        ("kim,lee,prediction,consensus", ["kim", "lee", "llm:prediction"]),
        ("label,label_2,model,notes", ["label", "label_2", "llm:model"]),
        ("label,rater 1,rater 2,rater 1 confidence", ["rater 1", "rater 2"]),
        ("kim,gold,notes,prediction", ["kim", "llm:prediction"]),
        ("label,prediction,notes,other", ["unnamed", "llm:prediction"]),
    ],
)
def test_derived_columns_are_not_annotators(table, header, people):
    pilot = table(f"id,{header}\n1,x,x,x,x\n2,y,y,y,y\n")
    assert list(pilot.labels["annotator"].unique()) == people


def test_left_out_lookalike_is_reported_and_can_be_named(table):
    content = "id,A1,A2,kim\n1,x,x,x\n2,y,x,y\n"
    assert 'left out "kim"' in table(content).reading.warnings[0]
    assert set(table(content, annotators=("a1", "kim")).labels["annotator"]) == {"A1", "kim"}


def test_repeated_ids_without_annotators_are_several_peoples_labels(table):
    pilot = table("item,label\n1,x\n1,y\n2,x\n2,x\n")
    assert list(pilot.labels["annotator"]) == ["unnamed", "unnamed 2"] * 2


def test_gold_alone_is_a_pilot(table):
    pilot = table("text,gold\nhello,x\nagain,\n")
    assert (pilot.labels.empty, list(pilot.items["gold"])) == (True, ["x", ""])


def test_tick_box_is_not_gold(table):
    pilot = table("id,r1,r2,resolved\n1,x,y,yes\n2,x,x,no\n")
    assert list(pilot.items["gold"]) == ["", ""]
    assert "shares no class" in pilot.reading.warnings[0]


def test_conflicting_gold_is_dropped(table):
    pilot = table("item,annotator,label,gold\n1,a,x,x\n1,b,y,y\n2,a,x,x\n2,b,x,x\n")
    assert (list(pilot.items["gold"]), pilot.reading.dropped) == (
        ["", "x"],
        {"conflicting gold": 2},
    )


@pytest.mark.parametrize(
    ("name", "options"), [("ADJUDICATOR", {}), ("Kim", {"adjudicator": "kim"})]
)
def test_adjudicator_gives_gold(table, name, options):
    pilot = table(f"item,annotator,label\n1,a,x\n1,{name},y\n", **options)
    assert (labels(pilot), list(pilot.items["gold"])) == ([["1", "a", "x"]], ["y"])
    assert pilot.reading.columns["adjudicator"] == name


def test_adjudicator_can_be_a_column_of_a_wide_table(table):
    assert table("id,r1,r2,kim\n1,x,y,y\n", adjudicator="kim").items["gold"][0] == "y"


def test_repeated_column_name_is_reported(table):
    pilot = table("item,annotator,label,label\n1,a,x,y\n")
    assert (labels(pilot), '"label (2)"' in pilot.reading.warnings[0]) == ([["1", "a", "x"]], True)


def test_text_is_found_by_its_content_and_so_is_a_second(table):
    pilot = table(
        "premise,claim,label\nIt rained all day,It was wet,a\nThe sun was out,It was dark,b\n"
    )
    assert pilot.reading.columns["text"] == "premise, claim"
    assert not pilot.reading.warnings


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        ("id,size,user_id,seconds,label\n1,1.5,4,9,a\n2,n/a,5,9,b\n", [[1.5], [np.nan]]),
        ("id;size;mass;label\n1;1,5;1.200;a\n2;−2,125;7;b\n", [[1.5, 1200], [-2.125, 7]]),
        ('id,size,mass,label\n1,1.5,"1,200",a\n2,5%,7,b\n', [[1.5, 1200], [0.05, 7]]),
        ("text,age,emb_1,emb_0,label\nhi,30,2,1,a\nho,40,4,3,b\n", [[1, 2], [3, 4]]),
        ('text,embedding,label\nhi,"[1, 2]",a\nho,[3. 4.],b\n', [[1, 2], [3, 4]]),
        ("size,rater1,rater2\n1,0,1\n0,1,1\n", [[1], [0]]),
        ("text,age,label\nhi,30,a\n", None),
    ],
)
def test_numeric_features(table, content, numbers):
    np.testing.assert_array_equal(table(content).numbers, numbers)


def test_dataframe_with_an_index_gaps_and_vectors():
    columns = {"r1": [1, 0], "r2": [1.0, np.nan], "vector": [np.array([0.5, 1]), None]}
    frame = pd.DataFrame(columns, index=pd.Index(["'=a", "b"], name="id"))
    before = frame.copy()
    pilot = read(frame)
    assert labels(pilot) == [["'=a", "r1", "1"], ["'=a", "r2", "1"], ["b", "r1", "0"]]
    np.testing.assert_array_equal(pilot.numbers, [[0.5, 1], [np.nan, np.nan]])
    pd.testing.assert_frame_equal(frame, before)


def test_dataframe_with_numbered_annotator_columns():
    pilot = read(pd.DataFrame([[0, 0, np.nan], [1, 2, 1], [2, 2, 2]]))
    assert (len(pilot.labels), set(pilot.labels["annotator"])) == (8, {"0", "1", "2"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no rows"),
        ("item,annotator,label\n", "has no rows"),
        ("item,annotator,label\n1,a,\n", r"no labels left to read \(empty answer: 1\)"),
        ("id,coder,mood\n1,a,x\n", 'add --label "mood"'),
        ("id,text\n1,hello\n", "has no labels.*--label"),
        ("annotator,label\na,x\n", "--item"),
        ("w1,t1,0\nw2,t1,1\nw1,t2,0\n", "no header"),
        ("id,text,label\n1,one, two,x\n", "row 2 has 4 cells"),
        ('id,text,label\n1,"one,x\n2,two,y\n', "line 2 has a quote"),
        ("id,topic,sentiment\n1,x,y\n", "several columns that could be the label"),
        ("id,topic,kim,lee\n1,sport,good,good\n", "can be read in two ways"),
        ("id,p,q,r,s\n1,x,x,m,m\n", "several sets of columns"),
        ("item,coder,label\n1,a,x\n,b,x\n,c,x\n", "no item id"),
        ("id,label\n1,x\n2,y\n3,x;y\n4,y; x\n5,x|y\n", "multi-label"),
        ('id,label\n1,"[[0, 4, ""PER""]]"\n', "which has no text"),
        ('id,size,label\n1,"1,200",x\n', 'row 2: the comma in "1,200"'),
        ("id,f0,f1,label\n1,1,big,x\n", 'row 2: "big" in the column "f1"'),
        ('id,vector,label\n1,"[1, 2]",x\n2,[1],x\n', "row 3.*same length"),
        ("text,target_start,target_end,label\nhi,0,9,x\n", "runs from 0 to 9"),
        ('{"id": 1, "label": "x"}\n{"id": 2,\n', "line 3 is not valid JSON"),
        (b"\xd0\xcf\x11\xe0 rest", "old or password-protected Excel"),
        (b"PK\x03\x04 rest", "cannot be unpacked"),
        (b"id,label\n1,\x81\n", "--encoding"),
    ],
)
def test_bad_table_is_refused_with_its_cause(table, content, message):
    with pytest.raises(InputError, match=message):
        table(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "mood"}, 'no column "mood". Its columns are: "item".*--label'),
        ({"annotators": ("kim",)}, 'no column "kim".*--annotators'),
        ({"format": "gate"}, "--format takes: two-file"),
        ({"format": "prodigy"}, "not in the format prodigy"),
        ({"encoding": "ascii"}, "cannot be read as ascii"),
    ],
)
def test_wrong_option_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        table(CLEAN, **options)


@pytest.mark.parametrize("name", ["crowdtruth_treat", "music_genre", "semcor_verbs", "verb_aspect"])
def test_corpus_reads_as_written(name):
    pilot = read(corpus(name))
    items, given = (
        pd.read_csv(corpus(name) / file, dtype=str, keep_default_na=False)
        for file in ("items.csv", "labels.csv")
    )
    shared = [column for column in ("item", "task", "text", "gold") if column in items]
    assert pilot.items[shared].equals(items[shared])
    assert labels(pilot) == given.to_numpy().tolist()
    assert (pilot.reading.dropped, pilot.reading.warnings) == ({}, ())
