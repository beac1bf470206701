"""What a project does when nothing is said."""

import json
from pathlib import Path

import pandas as pd
import pytest
from llm_mock import MockServer
from project_support import GOLD, ITEMS, edit_settings, fill_round, read_batch, run, start
from support import rare_table, synthetic_table

import labelplan


def test_status_judges_a_rare_class_by_its_f1():
    world = rare_table(items=600, share=0.08)
    start(items=world[["item", "text"]], classes="c0,c1", budget=100, strategies="single")
    fill_round(1, gold=dict(zip(world["text"], world["gold"], strict=True)))
    found = labelplan.status("p")
    assert found.metric == labelplan.plan("p").setup.metric == "f1:c1"
    assert any('The metric is f1:c1, because "c1" is rare' in one for one in found.basis.assumed)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"classes": "1,2,3,4,5"}, "read as ordinal ratings"),
        ({"classes": "never,rarely,sometimes,often"}, "read as ordinal ratings"),
        ({"classes": "1,2,3,4,5", "kind": "classes"}, "read as unordered classes"),
    ],
)
def test_start_and_status_say_how_a_scale_is_read(options, said):
    for found in start(**options), labelplan.status("p"):
        assert sum(said in line for line in found.basis.assumed) == 1


def test_numbers_are_codes_where_the_pilots_disputes_show_no_order():
    pilot = synthetic_table(items=100, classes=5).replace({f"c{n}": str(n) for n in range(5)})
    pool = ITEMS.assign(item="pool-" + ITEMS["item"])
    found = start(items=pool, pilot=pilot, classes=None)
    assert any("read as unordered classes" in line for line in found.basis.assumed)


def test_a_model_without_a_price_labels_the_pilot_and_no_more():
    with MockServer(GOLD.get) as server:
        found = start(model="m", base_url=server.url, strategies="single")
        assert "has no price" in found.basis.warnings[-1]
        run("autolabel p")
    fill_round(1)
    assert "or 0 if it is free" in run("next p", 2).stderr
    edit_settings("version", 'llm = {"llm:m" = 0}\nversion')
    run("next p --strategy single@llm:m")
    assert set(read_batch(2)["annotator"]) == {"llm:m"}


def test_the_training_file_is_exact_and_the_csv_is_safe():
    items = pd.DataFrame({"item": "-" + ITEMS["item"], "text": "@at \u2028" + ITEMS["text"]})
    start(items=items, classes="+ve,-ve")
    batch = read_batch(1).assign(label="+ve")
    batch.to_csv("p/rounds/1/batch.csv", index=False)
    assert next(iter(labelplan.merge("p").files)) == str(Path("p/train.jsonl"))
    rows = [json.loads(line) for line in Path("p/train.jsonl").read_text().splitlines()]
    texts = dict(items.to_numpy())
    assert len(rows) == 60
    assert all((texts[row["item"]], row["label"]) == (row["text"], "+ve") for row in rows)
    assert pd.read_csv("p/train.csv")["text"].str.startswith("'@").all()


def test_merged_sets_are_lists_and_are_not_read_back_as_labels():
    Path("data").mkdir()
    Path("data/sets.csv").write_text('item,annotator,label\na,ana,"x;y"\nb,ana,x\n')
    run("merge data --kind multi-label --out data/train.jsonl")
    assert pd.read_json("data/train.jsonl", lines=True)["label"].tolist() == [["x", "y"], ["x"]]
    Path("data/train.jsonl").rename("data/renamed.jsonl")
    assert labelplan.convert("data", kind="multi-label").reading.sources == ("sets.csv",)
