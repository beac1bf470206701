"""A small synthetic project, and simulated people who fill in its workbooks."""

import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
from click.testing import CliRunner
from support import synthetic_table

import labelplan
from labelplan._cli import app

CLASSES = {"c0": "positive", "c1": "négatif", "c2": "neutral"}
WORLD = synthetic_table(items=600, annotators=1).replace(CLASSES)
ITEMS = WORLD[["item", "text"]]
GOLD = dict(zip(WORLD["text"], WORLD["gold"], strict=True))
QUICK = {"features": "tfidf", "trials": 2, "jobs": 1}


def start(folder="p", items=ITEMS, **options):
    """By default its pilot has 60 items and 90 labels, and takes half of the budget."""
    team = {"classes": list(CLASSES.values()), "assign": "ana,ben"}
    prices = {"budget": 18, "label_price": 0.1, "adjudication_price": 0.25}
    return labelplan.start(folder, items=items, **(QUICK | team | prices | options))


def run(line, status=0):
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def fill(path, accuracy=1.0, rows=None, seed=0, gold=GOLD):
    """Answer a workbook's first `rows`, knowing each text's class with this chance."""
    book, rng = (
        openpyxl.load_workbook(path),
        np.random.default_rng([seed, *Path(path).name.encode()]),
    )
    for _, text, label, *_ in list(book.worksheets[0].iter_rows(min_row=2))[:rows]:
        knows = rng.random() < accuracy or Path(path).stem == "adjudicator"
        label.value = gold[text.value] if knows else str(rng.choice(sorted(set(gold.values()))))
    book.save(path)


def fill_round(number, folder="p", **how):
    for path in Path(folder, "rounds", str(number)).glob("*.xlsx"):
        fill(path, seed=number, **how)


def drop_sheets(folder="p"):
    """Reading them is most of the time that a small project takes to open."""
    for path in Path(folder).glob("rounds/*/*.[cx][sl]*"):
        path.unlink()


def set_cell(path, cell, value):
    book = openpyxl.load_workbook(path)
    book.worksheets[0][cell] = value
    book.save(path)


def read_sheet(path):
    return pd.read_excel(path, dtype=str, keep_default_na=False)


def read_batch(number, folder="p"):
    path = Path(folder, "rounds", str(number), "batch.csv")
    return pd.read_csv(path, dtype=str, keep_default_na=False).astype({"price": float})


def edit_settings(old, new, folder="p"):
    path = Path(folder, "labelplan.toml")
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def labels_of(folder="p", **flags):
    """The labels in use, by item and annotator."""
    with tempfile.TemporaryDirectory() as out:
        labelplan.convert(folder, out=out, **flags)
        table = pd.read_csv(Path(out, "labels.csv"), dtype=str, keep_default_na=False)
    return {(item, who): label for item, who, label in table.iloc[:, :3].to_numpy()}
