"""A project of each kind, from its first workbooks to the file to train on."""

import json

import pandas as pd
import pytest
from kind_support import TOPICS, ratings_table, sets_table
from project_support import fill_round, read_batch, set_cell, start

import labelplan

WORDS = ["awful", "weak", "so-so", "fine", "superb"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_two_rounds(world, typed, **options):
    start(items=world[["item", "text"]], strategies="single,adjudicate", **options)
    fill_round(1, gold=dict(zip(world["text"], typed, strict=True)))
    assert labelplan.next("p").round == 2
    status = labelplan.status("p")
    assert not status.queries
    assert status.history[0].measured > 0.5
    return status, labelplan.merge("p").table.merge(world, on="item", suffixes=("", "_true"))


def test_ratings_take_their_order_from_the_classes():
    world = ratings_table(300, 1)
    typed = [WORDS[int(own) - 1] for own in world["label"]]
    status, merged = run_two_rounds(world, typed, kind="ordinal", classes=WORDS, tolerance=2)
    assert status.metric == "weighted-kappa"
    assert merged["mean"].tolist() == merged["label_true"].astype(float).tolist()
    assert labelplan.agreement("p").tolerance == 2


def test_sets_are_typed_into_workbooks():
    world = sets_table(300, 1)
    typed = [", ".join(json.loads(own)).upper() or "none" for own in world["label"]]
    status, merged = run_two_rounds(world, typed, kind="multi-label", classes=TOPICS)
    assert status.metric == "micro-f1"
    assert merged["label"].map(json.loads).equals(merged["label_true"].map(json.loads))
    assert status.spent == pytest.approx(0.1 * len(read_batch(1)))

    set_cell("p/rounds/2/ana.xlsx", "C2", "login; sped")
    (query,) = labelplan.status("p").queries
    assert '"sped" is not a class. Did you mean "speed"?' in query.problem
    assert "none" in pd.read_excel("p/rounds/2/ana.xlsx", sheet_name=1).iloc[:, 0].tolist()
