"""A whole project on a public corpus, whose money is counted again from the workbooks alone."""

from collections import Counter
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from project_support import QUICK, edit_settings, labels_of
from support import corpus

import labelplan

BUDGET, CENTS = 90, {"a": 8, "b": 8, "adjudicator": 25}


def test_three_rounds_with_a_class_renamed_and_a_workbook_deleted():
    """The annotators a and b give an item's two crowd labels, and the adjudicator its gold."""
    items = pd.read_csv(corpus("cebab") / "items.csv", index_col="item")
    crowd = pd.read_csv(corpus("cebab") / "labels.csv").query("annotator.str.startswith('crowd')")
    votes = crowd.groupby("item")["label"]
    answers = {"a": votes.first(), "b": votes.last(), "adjudicator": items["gold"]}
    given, cents = {}, Counter()

    def return_round(number, names):
        for path in Path(f"p/rounds/{number}").glob("*.xlsx"):
            book = openpyxl.load_workbook(path)
            for item, _, cell, *_ in book.worksheets[0].iter_rows(min_row=2):
                label = given[item.value, path.stem] = answers[path.stem][item.value]
                cell.value = names.get(label, label)
                cents[number] += CENTS[path.stem]
            book.save(path)
        found = labelplan.status("p")
        assert [one.spent for one in found.history] == [own / 100 for own in cents.values()]
        assert (found.outstanding, found.committed, found.queries) == (0, 0, ())
        assert found.left == pytest.approx(BUDGET - cents.total() / 100) and found.left >= 0

    team = {"assign": "a,b", "label_price": 0.08, "adjudication_price": 0.25}
    classes, rename = "positive,negative,unknown", {"unknown": "not said"}
    labelplan.start("p", items=items[["text"]], budget=BUDGET, classes=classes, **team, **QUICK)
    return_round(1, {})
    edit_settings("version", 'rename = {unknown = "not said"}\nversion')
    assert labelplan.next("p", strategy="adjudicate", round_budget=30).round == 2
    Path("p/rounds/1/a.xlsx").unlink()
    return_round(2, rename)
    assert labelplan.next("p", strategy="adjudicate").round == 3
    return_round(3, rename)

    given = {key: rename.get(label, label) for key, label in given.items()}
    verdicts = {item: label for (item, who), label in given.items() if who == "adjudicator"}
    assert labels_of() == {key: label for key, label in given.items() if key[1] != "adjudicator"}
    merged = labelplan.merge("p").table.set_index("item")["label"]
    assert set(merged.index) == {item for item, _ in given}
    assert verdicts and merged[list(verdicts)].to_dict() == verdicts
    assert (merged == items["gold"].replace(rename)[merged.index]).mean() > 0.9
