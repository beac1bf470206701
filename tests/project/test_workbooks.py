import codecs
import shutil
import subprocess
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from project_support import CLASSES, read_batch, read_sheet, start
from support import require

import labelplan
from labelplan._writers.sheets import sheet_names

IDS = ["007", "7", "1E5", "2024-01-02", "1/2", "TRUE", "123456789012345678", "=A1", " x ", "é,1"]
TEXTS = [
    "=SUM(A1:A2)",
    "#N/A",
    "café, naïve",
    "two\nlines",
    '"quoted"',
    "0012",
    "नमस्ते 你好 🙂",
    "-1+2",
    "  padded",
    "long " * 400,
]
ODD_CLASSES = ["01", "1e3", "TRUE", "yes, but", "=neg", "très " + "long " * 60 + "name"]


def start_odd():
    Path("guide.md").write_text("=Read all of it.\n\nSarcasm is négatif.", encoding="utf-8")
    items = pd.DataFrame({"item": IDS, "text": TEXTS})
    return start(items=items, classes=ODD_CLASSES, guidelines="guide.md")


def cells(path):
    return [
        [[cell.value for cell in row] for row in sheet] for sheet in openpyxl.load_workbook(path)
    ]


def drop_down(path):
    book = openpyxl.load_workbook(path)
    (rule,) = book.worksheets[0].data_validations.dataValidation
    sheet, area = rule.formula1.split("!")
    return str(rule.sqref), [row[0].value for row in book[sheet.strip("'")][area]]


def test_each_person_gets_their_own_rows_and_nothing_else(first):
    batch = read_batch(1)
    assert {path.name for path in first.glob("*.xlsx")} == {"ana.xlsx", "ben.xlsx"}
    for person, other in ("ana", "ben"), ("ben", "ana"):
        path, own = first / f"{person}.xlsx", batch[batch["annotator"] == person]
        assert read_sheet(path).to_dict("list") == own[["item", "text", "label"]].to_dict("list")
        assert drop_down(path) == ("C2:C46", list(CLASSES.values()))
        assert openpyxl.load_workbook(path).worksheets[0]["B2"].alignment.wrap_text
        shown = str(cells(path))
        assert other not in shown and "0.1" not in shown


def test_users_text_stays_text():
    start_odd()
    path = "p/rounds/1/ana.xlsx"
    work, help_sheet = cells(path)
    assert {row[0]: row[1] for row in work[1:]} == dict(zip(IDS, TEXTS, strict=True))
    heights = openpyxl.load_workbook(path).worksheets[0].row_dimensions
    assert sorted(row.height for row in heights.values()) == [15] * 8 + [30, 345]
    assert ["Sarcasm is négatif."] in help_sheet
    assert drop_down(path)[1] == ODD_CLASSES
    with zipfile.ZipFile(path) as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())
    assert Path("p/rounds/1/batch.csv").read_bytes().startswith(codecs.BOM_UTF8)


def test_a_workbook_comes_back_from_libreoffice_with_only_its_labels_changed(tmp_path):
    require(shutil.which("soffice"), "LibreOffice")
    start_odd()
    path = Path("p/rounds/1/ana.xlsx")
    expected, book = cells(path), openpyxl.load_workbook(path)
    for number, row in enumerate(expected[0][1:]):
        row[2] = ODD_CLASSES[number % len(ODD_CLASSES)]
        book.worksheets[0].cell(number + 2, 3, row[2]).data_type = "s"
    book.save("ana.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["--headless", "--convert-to", "xlsx", "--outdir", path.parent, "ana.xlsx"]
    subprocess.run(["soffice", profile, *convert], check=True, capture_output=True)

    with zipfile.ZipFile(path) as archive:
        assert b"LibreOffice" in archive.read("docProps/app.xml")
    assert cells(path) == expected
    assert drop_down(path) == ("C2:C11", ODD_CLASSES)
    assert openpyxl.load_workbook(path).worksheets[0]["B2"].alignment.wrap_text
    merged = labelplan.merge("p")
    assert not merged.reading.warnings
    assert sorted(merged.table[["item", "text", "label"]].to_numpy().tolist()) == sorted(
        expected[0][1:]
    )


def test_characters_that_a_cell_cannot_hold_do_not_lose_the_row():
    items = pd.DataFrame({"item": ["a\x01", "b"], "text": ["bell \x07", "x" * 40_000]})
    start(items=items)
    sheet = read_sheet("p/rounds/1/ana.xlsx")
    sheet.assign(label="neutral").to_excel("p/rounds/1/ana.xlsx", index=False)
    assert set(labelplan.merge("p").table["text"]) == set(items["text"])


def test_a_marked_word_is_shown_in_a_note():
    items = pd.DataFrame({"item": ["a", "b"], "text": ["a bank loan", "the river bank"]})
    start(items=items.assign(target_start=[2, 10], target_end=[6, 14]))
    assert "Target: a [bank] loan" in set(read_sheet("p/rounds/1/ana.xlsx")["note"])


@pytest.mark.parametrize(
    ("people", "names"),
    [
        (["Ana María", "b@x.org"], ["Ana María", "b@x.org"]),
        (["crowd-w1", "crowd:w1"], ["crowd-w1", "2-crowd-w1"]),
        (["../up", "con", "~$x"], ["-up", "2-con", "$x"]),
        (["x" * 40, "x" * 41], ["x" * 31, "2-" + "x" * 29]),
    ],
)
def test_names_of_files_are_safe_and_distinct(people, names):
    assert [sheet_names(people)[person] for person in people] == names
