"""What people do to their files on the way back."""

import json
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from project_support import (
    GOLD,
    ITEMS,
    edit_settings,
    fill,
    read_batch,
    read_sheet,
    run,
    set_cell,
    start,
)

import labelplan


def standing():
    """Who owes what, and what is queried. Ben never returns anything, so no plan is made."""
    found = labelplan.status("p")
    assert found.spent + found.committed + found.left == pytest.approx(found.budget, abs=1e-9)
    owed = {one.annotator: one.outstanding for one in found.annotators}
    return owed, [str(query) for query in found.queries]


def answered(path):
    sheet = read_sheet(path)
    return sheet.assign(label=sheet["text"].map(GOLD))


def assert_ana_is_read():
    assert standing() == ({"ana": 0, "ben": 45}, [])
    merged = labelplan.merge("p").table
    assert len(merged) == 45 and (merged["label"] == merged["text"].map(GOLD)).all()


SAVES = {
    "sorted": lambda rows: rows.sort_values("text").to_excel("ana.xlsx", index=False),
    "renamed": lambda rows: rows.to_excel("Round1 ANA_final (2).xlsx", index=False),
    "by its tab": lambda rows: rows.to_excel("done.xlsx", index=False, sheet_name="ana"),
    "by its items": lambda rows: rows.to_excel("done.xlsx", index=False),
    "in a folder": lambda rows: (Path("back").mkdir(), rows.to_excel("back/ana.xlsx")),
    "as CSV": lambda rows: rows.to_csv("ana.csv", sep=";", encoding="cp1252", index=False),
    "no ids": lambda rows: rows.drop(columns="item").to_excel("ana.xlsx", index=False),
    "no texts": lambda rows: rows.drop(columns="text").to_excel("ana.xlsx", index=False),
    "with notes": lambda rows: rows.assign(comment="hard").iloc[:, ::-1].to_excel("ana.xlsx"),
    "shouting": lambda rows: rows.assign(label=rows["label"].str.upper() + " ").to_csv("ana.csv"),
    "in two parts": lambda rows: (rows[:9].to_csv("ana 1.csv"), rows[5:].to_csv("ana 2.csv")),
}


@pytest.mark.parametrize("how", SAVES)
def test_a_sheet_is_read_however_it_was_saved(how, first, monkeypatch):
    rows = answered(first / "ana.xlsx")
    (first / "~$ana.xlsx").write_bytes(b"\x03ana")
    (first / ".~lock.ana.xlsx#").write_text("ana")
    with monkeypatch.context() as patch:
        patch.chdir(first)
        SAVES[how](rows)
    assert_ana_is_read()


def test_ids_that_a_spreadsheet_took_for_numbers_are_restored():
    ids = ["07", "7", *(f"{n:04}" for n in range(10, 28)), *(f"{10**17 + n}" for n in range(20))]
    start(items=ITEMS[:40].assign(item=ids))
    rows = answered("p/rounds/1/ana.xlsx")
    rows.assign(item=rows["item"].astype(float)).to_excel("p/rounds/1/ana.xlsx", index=False)
    assert standing()[1] == []
    merged = labelplan.merge("p").table
    assert dict(zip(merged["item"], merged["label"], strict=True)) == dict(
        zip(rows["item"], rows["label"], strict=True)
    )


def test_unfilled_and_deleted_rows_are_still_owed(first):
    rows = answered(first / "ana.xlsx")[:30]
    rows.loc[20:, "label"] = ""
    rows.to_excel(first / "ana.xlsx", index=False)
    (first / "batch.csv").unlink()
    (first / "ben.xlsx").unlink()
    assert standing() == ({"ana": 25, "ben": 45}, [])


def test_batch_csv_is_read_and_a_stand_in_is_paid_for_the_row(first):
    batch = read_batch(1)
    own = batch[batch["annotator"] == "ana"].assign(annotator="carla", price=99)
    own.assign(label=own["text"].map(GOLD)).to_csv(first / "batch.csv", index=False)
    assert standing() == ({"ben": 45, "carla": 0}, [])
    assert labelplan.status("p").spent == 4.5


def test_a_tools_export_is_read_with_its_timings():
    start(to="label-studio")
    tasks = json.loads(Path("p/rounds/1/ana.json").read_text())
    for number, task in enumerate(tasks):
        choice = {"choices": [GOLD[task["data"]["text"]]]}
        result = [{"from_name": "label", "to_name": "text", "type": "choices", "value": choice}]
        seconds = 40 if number else 9000
        task |= {"id": number, "annotations": [{"completed_by": 1, "result": result}]}
        task["annotations"][0]["lead_time"] = seconds
    Path("p/rounds/1/project-3-at-2026.json").write_text(json.dumps(tasks))
    assert_ana_is_read()
    found = labelplan.status("p")
    assert [(one.hours, one.hours_left) for one in found.annotators] == [(0.5, 0), (0, 0.5)]
    assert "Hours to go" in found.to_text(details=True)


def test_an_export_with_ids_of_its_own_is_matched_by_text_or_else_queried():
    start(items=ITEMS[:40].assign(item=[str(n) for n in range(1, 41)]))
    texts = [*read_sheet("p/rounds/1/ana.xlsx")["text"][:5], "from another project"]
    tasks = []
    for number, text in enumerate(texts, 1):
        choice = {"choices": [GOLD.get(text, "neutral")]}
        result = [{"from_name": "label", "to_name": "text", "type": "choices", "value": choice}]
        answers = [{"completed_by": 1, "result": result}]
        tasks.append({"id": number, "data": {"text": text}, "annotations": answers})
    Path("p/rounds/1/ana-export.json").write_text(json.dumps(tasks))
    owed, (query,) = standing()
    assert owed == {"ana": 30, "ben": 35} and "has another text" in query
    assert set(labelplan.merge("p").table["text"]) == set(texts[:5])


def test_a_typo_is_queried_by_file_and_row_and_never_becomes_a_class(first):
    fill(first / "ana.xlsx")
    set_cell(first / "ana.xlsx", "C7", "postive")
    query = 'rounds/1/ana.xlsx, row 7: "postive" is not a class. Did you mean "positive"?'
    for command in "status", "next", "agreement", "merge":
        assert query in run(f"{command} p").stderr
    assert standing()[0]["ana"] == 1
    assert "postive" not in Path("p/train.csv").read_text(encoding="utf-8")
    set_cell(first / "ana.xlsx", "C7", "positive")
    assert standing() == ({"ana": 0, "ben": 45}, [])


@pytest.mark.parametrize(
    ("old", "new", "labelled"),
    [('"neutral"', '"neutral", "unclear"', 45), ("version", 'missing = ["unclear"]\nversion', 44)],
)
def test_another_word_counts_once_the_settings_have_it(old, new, labelled, first):
    fill(first / "ana.xlsx")
    set_cell(first / "ana.xlsx", "C2", "Unclear")
    assert "is not one of the classes" in standing()[1][0]
    edit_settings(old, new)
    assert standing() == ({"ana": 0, "ben": 45}, [])
    assert labelplan.merge("p").items == labelled


def test_two_copies_that_differ_are_queried(first):
    fill(first / "ana.xlsx")
    shutil.copy(first / "ana.xlsx", first / "ana v2.xlsx")
    was = read_sheet(first / "ana.xlsx")["label"][0]
    set_cell(first / "ana v2.xlsx", "C2", "neutral" if was == "positive" else "positive")
    owed, (query,) = standing()
    assert owed["ana"] == 1
    assert "ana v2.xlsx, row 2" in query and "ana.xlsx, row 2" in query
    assert standing()[1] == [query] and labelplan.status("p").spent == 4.5
    (first / "ana v2.xlsx").unlink()
    assert_ana_is_read()


def test_one_persons_work_under_anothers_name_is_not_a_second_opinion(first):
    fill(first / "ana.xlsx")
    shutil.copy(first / "ana.xlsx", first / "ben.xlsx")
    owed, (query,) = standing()
    assert owed == {"ana": 0, "ben": 45}
    assert 'named after "ben", but its sheet was made for "ana"' in query


def test_a_file_that_could_be_anyones_is_queried(first):
    rows = answered(first / "ana.xlsx")
    rows[rows["item"].isin(read_sheet(first / "ben.xlsx")["item"])].to_csv(first / "done.csv")
    owed, (query,) = standing()
    assert owed["ana"] == 45 and "Nothing says whose it is" in query


def test_a_column_that_was_sorted_alone_is_queried(first):
    rows = answered(first / "ana.xlsx")
    shuffled = rows.assign(item=sorted(rows["item"]))
    shuffled.to_excel(first / "ana.xlsx", index=False)
    owed, queries = standing()
    assert owed["ana"] == len(queries) == (shuffled["item"] != rows["item"]).sum() > 40
    assert "sorted without the others" in queries[0]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("ana.xlsx", b"PK\x03\x04 cut short", "cannot be unpacked"),
        ("ana.ods", b"PK", "saved as XLSX"),
        ("ana.csv", b"item,text,label\nstray,unknown,neutral\n", 'no item "stray"'),
        ("costs.csv", b"week,euros\n1,20\n", 'no column "label"'),
    ],
)
def test_a_file_that_cannot_be_read_does_not_close_the_project(name, content, words, first):
    (first / name).write_bytes(content)
    (query,) = standing()[1]
    assert query.startswith(f"rounds/1/{name}") and words in query


@pytest.mark.parametrize("left", ["the list of classes", "the labels"])
def test_row_numbers_are_never_taken_for_ids(left):
    start(items=ITEMS[:30].assign(item=[str(n) for n in range(30)]))
    fill(path := "p/rounds/1/ana.xlsx")
    book = openpyxl.load_workbook(path)
    book.active.delete_cols(1, 2) if left == "the labels" else book.active.delete_rows(2, 30)
    book.save(path)
    owed, (query,) = standing()
    assert owed["ana"] == 30 and "which items it is about" in query


def test_a_workbook_in_the_wrong_place_is_pointed_out(first):
    shutil.move(first / "ana.xlsx", "p")
    assert "move it to rounds/1" in run("status p").stderr


def test_a_label_that_nobody_asked_for_is_kept_and_not_charged(first):
    spare = ITEMS[~ITEMS["item"].isin(read_batch(1)["item"])][:2]
    pd.DataFrame({"item": spare["item"], "annotator": "ana", "label": "neutral"}).to_csv(
        first / "more.csv"
    )
    found = labelplan.status("p")
    assert (found.spent, found.labelled_items, found.pool) == (0, 2, 538)
    assert "never asked for" in found.reading.warnings[0]
