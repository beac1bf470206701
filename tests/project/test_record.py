"""Labels and money outlive the files that they came in."""

import json
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from llm_mock import MockServer
from project_support import (
    GOLD,
    ITEMS,
    WORLD,
    contents,
    edit_settings,
    fill,
    labels_of,
    read_batch,
    read_sheet,
    run,
    set_cell,
    start,
)

import labelplan

TOKENS = {"model": "m", "input_price": 10, "output_price": 100}  # 0.0015 a reply, as mocked


def money():
    found = labelplan.status("p")
    return found.spent, found.committed, found.left


def other_than(label):
    return "neutral" if label == "positive" else "positive"


def test_a_deleted_workbook_or_round_takes_nothing_with_it(first):
    fill(first / "ana.xlsx", rows=10)
    before = money(), labels_of()
    shutil.rmtree(first)
    assert (money(), labels_of()) == before and len(before[1]) == 10


def test_the_record_only_grows_and_a_second_reading_adds_nothing(first):
    record = Path("p/record.jsonl")
    dealt = record.read_text(encoding="utf-8")
    fill(first / "ana.xlsx", rows=3)
    money()
    once = record.read_text(encoding="utf-8")
    money()
    assert record.read_text(encoding="utf-8") == once and once.startswith(dealt)
    events = [json.loads(line) for line in once.splitlines()[1:]]
    rows = {one["row"]: one for one in events if one["event"] == "dealt"}
    assert len(rows) == 90 and {one["price"] for one in rows.values()} == {0.1}
    assert [(one["file"], rows[one["row"]]["item"]) for one in events[-3:]] == [
        ("rounds/1/ana.xlsx", item) for item in read_sheet(first / "ana.xlsx")["item"][:3]
    ]


def test_an_edit_supersedes_unpaid_and_an_old_copy_does_not_undo_it(first):
    fill(first / "ana.xlsx", rows=5)
    shutil.copy(first / "ana.xlsx", first / "ana backup.xlsx")
    before, (item, _, label) = money(), read_sheet(first / "ana.xlsx").iloc[0]
    set_cell(first / "ana.xlsx", "C2", other_than(label))
    assert labels_of()[item, "ana"] == other_than(label)
    shutil.copy(first / "ana backup.xlsx", first / "ana older.xlsx")
    assert labels_of()[item, "ana"] == other_than(label)
    set_cell(first / "ana.xlsx", "C2", None)
    assert labels_of()[item, "ana"] == other_than(label)
    set_cell(first / "ana.xlsx", "C2", label)
    assert (labels_of()[item, "ana"], money()) == (label, before)


def test_a_late_workbook_in_two_folders_is_paid_once():
    start(items=ITEMS[:30])
    labelplan.next("p", cancel=True)  # deals the same items to the same people
    fill("p/rounds/1/ana.xlsx")
    assert money()[0] == 3
    shutil.copy("p/rounds/1/ana.xlsx", "p/rounds/2/ana late.xlsx")
    assert money() == (3, 3, 12)


def test_a_copy_of_a_rounds_folder_is_no_round(first):
    fill(first / "ana.xlsx")
    shutil.copytree(first, "p/rounds/2")
    assert money() == (4.5, 4.5, 9)


def test_queried_work_is_paid_and_cancelling_does_not_free_it(first):
    fill(first / "ana.xlsx", rows=10)
    set_cell(first / "ana.xlsx", "C2", "postive")
    item = read_sheet(first / "ana.xlsx")["item"][0]
    assert money() == (1, 8, 9)
    batch = labelplan.next("p", cancel=True)
    assert "Cancelled 80" in batch.instructions[0] and item not in set(batch.table["item"])
    assert money()[:2] == (1, pytest.approx(batch.cost))
    set_cell(first / "ana.xlsx", "C2", "positive")
    assert (labels_of()[item, "ana"], money()[0]) == ("positive", 1)


def test_nothing_is_cancelled_while_a_file_cannot_be_read(first):
    (first / "ana.xlsx").write_bytes(b"PK\x03\x04 cut short")
    assert "Nothing was cancelled" in run("next p --cancel", 2).stderr


def test_the_set_up_that_was_paid_stays_paid():
    start(budget=30, setup_cost=3)
    edit_settings("setup_cost = 3", "setup_cost = 1")
    assert money()[0] == 3


@pytest.mark.parametrize(
    "flags", ["--strategy singel", "--to excel", "--round-budget 0.01", "--budget 99", "--redo x"]
)
def test_a_refused_command_changes_nothing(flags, first):
    fill(first / "ana.xlsx", rows=10)
    before = contents("p")
    run(f"next p --cancel {flags}", 2)
    assert contents("p") == before


def interrupted_after(replies):
    def progress(done, total):
        if done >= replies:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        labelplan.autolabel("p", progress=progress)


@pytest.mark.parametrize(
    ("prices", "each"), [(TOKENS, 0.0015), ({"model": "m", "llm": {"m": 0.01}}, 0.01)]
)
def test_what_was_billed_is_spent_after_an_interruption_and_new_guidelines(prices, each):
    Path("guide.md").write_text("One.")
    with MockServer(GOLD.get) as server:
        start(items=ITEMS[:30], base_url=server.url, guidelines="guide.md", **prices)
        interrupted_after(10)
        assert money()[0] == pytest.approx(each * len(server.texts)) and len(server.texts) < 30
        Path("p/inputs/guidelines.txt").write_text("Two.")
        labelplan.autolabel("p")
    assert (len(server.texts), money()[0]) == (30, pytest.approx(30 * each))


def test_what_version_1_was_billed_before_an_interruption_is_spent():
    with MockServer(GOLD.get) as server:
        start(items=ITEMS[:30], base_url=server.url, **TOKENS)
        interrupted_after(10)
        Path("p/record.jsonl").unlink()
        edit_settings("version = 2", "version = 1")
        stored = Path("p/rounds/1/round.json")
        stored.write_text(stored.read_text().replace('"schema": 2', '"schema": 1'))
        labelplan.autolabel("p")
    assert (len(server.texts), money()[0]) == (30, pytest.approx(0.045))


@pytest.mark.parametrize(("max_cost", "most"), [(100, 12), (1, 1)])
def test_max_cost_only_tightens_the_budget_and_does_not_start_again(max_cost, most):
    with MockServer(GOLD.get, usage=(100, 100)) as server:
        prices = TOKENS | {"input_price": 0, "output_price": 5000, "max_tokens": 100}
        start(items=ITEMS[:30], base_url=server.url, max_cost=max_cost, **prices)
        labelplan.autolabel("p")
        with pytest.raises(labelplan.InputError, match="too little of"):
            labelplan.autolabel("p")
    assert money()[0] == 0.5 * len(server.texts) == most and money()[2] >= 0


def test_replies_with_no_token_counts_hold_their_worst_case_against_the_cap():
    with MockServer(GOLD.get, usage=None) as server:
        prices = TOKENS | {"input_price": 0, "output_price": 5000, "max_tokens": 100}
        start(items=ITEMS[:30], base_url=server.url, max_cost=1, **prices)
        labelplan.autolabel("p")
        with pytest.raises(labelplan.InputError, match="too little of"):
            labelplan.autolabel("p")
    assert len(server.texts) == 2


def test_an_edit_of_a_models_file_refunds_nothing():
    start(items=ITEMS[:30], llm={"m": 0.01})
    for label, cost in ("neutral", 0.5), ("positive", 0.1):
        row = {"item": ITEMS["item"][:1], "annotator": "llm:m", "label": label, "cost": cost}
        pd.DataFrame(row).to_csv("p/rounds/1/model.csv", index=False)
        assert (list(labels_of().values()), money()[0]) == ([label], 0.5)


def test_a_lowered_budget_stops_a_model_that_is_priced_by_the_label():
    with MockServer(GOLD.get) as server:
        start(items=ITEMS[:30], model="m", base_url=server.url, llm={"m": 0.05})
        edit_settings("budget = 18", "budget = 6.5")
        assert "does not cover 20" in run("autolabel p").stderr
    assert money() == (0.5, 6, 0)


def test_a_round_is_priced_at_what_the_model_has_cost():
    with MockServer(GOLD.get, usage=(100, 90)) as server:
        start(base_url=server.url, strategies="single", **TOKENS)
        assert read_batch(1).query("annotator == 'llm:m'")["price"].max() < 0.005
        labelplan.autolabel("p")
    for name in "ana", "ben":
        fill(f"p/rounds/1/{name}.xlsx")
    batch = labelplan.next("p", strategy="single@llm:m")
    assert set(batch.table["price"]) == {0.01} and batch.cost <= batch.budget


def test_a_models_open_rows_are_committed_at_what_it_has_cost():
    with MockServer(GOLD.get, usage=(100, 90)) as server:
        start(items=ITEMS[:30], base_url=server.url, **TOKENS)
        interrupted_after(10)
    assert money()[1] == pytest.approx(6 + 0.01 * (30 - len(server.texts)))


def test_more_room_asks_again_for_the_replies_that_were_cut_short():
    long = set(ITEMS["text"][:4])
    with MockServer(lambda text: "<think>hm</think>" * (text in long) + GOLD[text]) as server:
        start(items=ITEMS[:30], base_url=server.url, max_tokens=5, **TOKENS)
        assert [labelplan.autolabel("p").labelled for _ in range(2)] == [26, 0]
        assert labelplan.status("p").outstanding == 60
        assert labelplan.autolabel("p", max_tokens=50).labelled == 4
    assert (len(labels_of()), money()[0]) == (30, pytest.approx(34 * 0.0015))


@pytest.mark.parametrize("column", ["B", "D", "H"])
def test_a_label_beside_its_column_is_queried_and_paid(column, first):
    set_cell(first / "ana.xlsx", f"{column}4", "Neutral")
    set_cell(first / "ana.xlsx", "D5", "ask about this one")
    found = labelplan.status("p")
    assert [str(query) for query in found.queries] == [
        'rounds/1/ana.xlsx, row 4: "Neutral" is not in the label column. Move it there.'
    ]
    assert (found.spent, labels_of()) == (0.1, {})
    set_cell(first / "ana.xlsx", "C4", "neutral")
    assert (list(labels_of().values()), money()[0]) == (["neutral"], 0.1)


def export(name, accounts):
    """The person's Label Studio project, with its last tasks answered from these accounts."""
    tasks = json.loads(Path(f"p/rounds/1/{name}.json").read_text())[-len(accounts) :]
    for number, (task, account) in enumerate(zip(tasks, accounts, strict=True)):
        value = {"choices": [GOLD[task["data"]["text"]]]}
        result = [{"from_name": "label", "to_name": "text", "type": "choices", "value": value}]
        task |= {"id": number, "annotations": [{"completed_by": account, "result": result}]}
    Path(f"p/rounds/1/export-{len(accounts)}.json").write_text(json.dumps(tasks))
    return {one.annotator: one.returned for one in labelplan.status("p").annotators}


def test_an_answer_in_anothers_project_is_credited_to_whoever_gave_it():
    start(to="label-studio")
    assert export("ana", [2, 2, 2, 3]) == {"3": 1, "ana": 3, "ben": 0}
    assert export("ben", [3, 3, 3, 3, "ana@example.org"]) == {"ana": 4, "ben": 5}
    assert money()[0] == 0.9


@pytest.mark.parametrize(
    ("classes", "typed"), [(["-1", "0", "+1"], 1), (["a", "b", "01"], 1), (["a", "b", "50%"], 0.5)]
)
def test_a_class_that_a_spreadsheet_made_a_number_is_read(classes, typed):
    start(items=ITEMS[:30], classes=classes)
    set_cell("p/rounds/1/ana.xlsx", "C2", typed)
    set_cell("p/rounds/1/ana.xlsx", "C3", 11)
    assert list(labels_of().values()) == classes[-1:]
    assert "Did you mean" not in labelplan.status("p").queries[0].problem


def test_excels_escapes_are_decoded_and_text_that_looks_like_one_survives():
    book = openpyxl.Workbook()
    for row in ["item", "text"], ["a", "one_x000D_\ntwo"], ["b", "_x005F_x0041_ _xD83D__xDE42_"]:
        book.active.append(row)
    book.save("texts.xlsx")
    start(items="texts.xlsx")
    assert set(read_batch(1)["text"]) == {"one\r\ntwo", "_x0041_ 🙂"}
    sheet = openpyxl.load_workbook("p/rounds/1/ana.xlsx")
    sheet.active.delete_cols(1)  # so that only the texts can tell the items
    sheet.active["B2"] = sheet.active["B3"] = "neutral"
    sheet.save("p/rounds/1/ana.xlsx")
    assert set(labels_of()) == {("a", "ana"), ("b", "ana")}


def test_a_text_that_passes_a_cell_is_cut_by_excels_count_and_says_so():
    start(items=pd.DataFrame({"item": ["a"], "text": ["🙂" * 20_000]}))
    (shown,) = read_sheet("p/rounds/1/ana.xlsx")["text"]
    assert 32_700 < len(shown.encode("utf-16-le")) / 2 <= 32_767 and "is cut here" in shown


def test_another_text_under_the_same_id_is_refused_by_name(first):
    path, item = Path("p/inputs/items.csv"), read_batch(1)["item"][0]
    table = pd.read_csv(path, dtype=str)
    is_dealt = table["item"].isin(read_batch(1)["item"])
    table["text"] = table["text"].where(is_dealt, "new").str.replace(" ", "  ")
    table[::-1].to_csv(path, index=False)
    assert money() == (0, 9, 9)
    table.loc[table["item"] == item, "text"] = "another text"
    table.to_csv(path, index=False)
    assert (
        f'1 of the items that were dealt or labelled, such as "{item}"' in run("status p", 2).stderr
    )


def test_the_texts_of_a_pilot_from_before_the_project_are_held_too():
    start(pilot=WORLD[:5])
    path = Path("p/inputs/items.csv")
    path.write_bytes(path.read_bytes().replace(WORLD["text"][0].encode(), b"another text"))
    assert f'such as "{WORLD["item"][0]}"' in run("status p", 2).stderr


@pytest.mark.parametrize(("old", "encoding"), [("café", "cp1252"), ("tea", "cp1251")])
def test_a_row_in_another_encoding_is_refused_by_its_line(old, encoding):
    start(items=pd.DataFrame({"text": [f"{old} {n}" for n in range(3)]}))
    with Path("p/inputs/items.csv").open("ab") as file:
        file.write(f"new,{'thé' if encoding == 'cp1252' else 'чай'},\n".encode(encoding))
    error = run("status p", 2).stderr
    assert "items.csv" in error and "line 5 is not UTF-8" in error


def test_items_that_are_saved_whole_in_another_encoding_are_read_rightly():
    start(items=pd.DataFrame({"text": [f"café {n}" for n in range(3)]}))
    path = Path("p/inputs/items.csv")
    path.write_bytes(path.read_bytes().decode().encode("cp1252"))
    assert labelplan.status("p").outstanding == 6
