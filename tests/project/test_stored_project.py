"""Projects that exist keep working. The files in stored/ may be added to, never changed."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from llm_mock import MockServer
from project_support import GOLD, contents, fill_round, labels_of, set_cell

import labelplan
from labelplan._autolabel import cache

STORED = Path(__file__).parents[1] / "stored"
STANDING = ("budget", "left", "outstanding", "next_step", "currency", "pool")
SAVED_UNDER = "http://127.0.0.1:34363/v1"  # the mock that gave the replies in cache-1


def test_a_stored_project_stands_where_it_did_and_goes_on():
    """Round 1 had a model and was partly cancelled. Round 2 is out, with a test set and a typo."""
    shutil.copytree(STORED / "project-1", "project-1")
    path = STORED / "results-1" / "status.json"
    stored, found = json.loads(path.read_text()), labelplan.status("project-1").to_dict()
    assert stored.keys() <= found.keys()
    assert [found[key] for key in STANDING] == [stored[key] for key in STANDING]
    # The queried label is now spent, where version 1 had it as committed.
    for part in stored, stored["history"][1], stored["annotators"][0]:
        part["spent"] = round(part["spent"] + 0.1, 9)
        part |= {"committed": round(part["committed"] - 0.1, 9)} if "committed" in part else {}
    assert (found["spent"], found["committed"]) == (stored["spent"], stored["committed"])
    for key in "history", "annotators":
        for before, now in zip(stored[key], found[key], strict=True):
            assert before.items() <= now.items()
    assert [(one["file"], one["row"]) for one in found["queries"]] == [("rounds/2/ana.xlsx", 3)]
    assert "Round 2 is out" in labelplan.load(path)._repr_html_()

    settings = (STORED / "project-1/labelplan.toml").read_text(encoding="utf-8")
    migrated = Path("project-1/labelplan.toml").read_text(encoding="utf-8")
    assert migrated == settings.replace("version = 1", "version = 2")
    shutil.rmtree("project-1/rounds/1")
    assert labelplan.status("project-1").to_dict() == found

    fill_round(2, "project-1")
    assert labelplan.merge("project-1").files.keys() == {
        str(Path("project-1", name + end))
        for name in ("train", "test")
        for end in (".jsonl", ".csv")
    }
    columns = pd.read_csv("project-1/train.csv").columns.tolist()
    assert columns[:6] == ["item", "text", "label", "confidence", "source", "tie"]
    assert {"done", "round", "waiting_for"} <= labelplan.next("project-1").to_dict().keys()


def by_annotator(found):
    return {one.annotator: (one.returned, one.outstanding, one.spent) for one in found.annotators}


def test_a_version_1_model_is_paid_once_for_its_file_and_its_saved_replies(monkeypatch):
    """Round 1 has a model's file with costs. In round 2, autolabel was stopped after 4 of 16."""
    shutil.copytree(STORED / "project-1-model", "p")
    shutil.copytree(STORED / "cache-1", "cache")
    monkeypatch.setenv("LABELPLAN_CACHE", str(Path("cache").absolute()))
    found = labelplan.status("p")
    assert (found.spent, [one.cancelled for one in found.history]) == (6.051, [4, 0])
    assert by_annotator(found)["llm:m"] == (34, 16, 0.051)

    with MockServer(GOLD.get) as server:
        digest = cache.digest
        monkeypatch.setattr(
            cache, "digest", lambda own: digest(own.replace(server.url, SAVED_UNDER))
        )
        labelplan.autolabel("p", base_url=server.url)
    assert len(server.texts) == 12
    assert by_annotator(labelplan.status("p"))["llm:m"] == (50, 0, pytest.approx(50 * 0.0015))


def test_a_stored_record_opens_whole_and_goes_on():
    """Ana edited a label, and her workbook is gone. Ben has a typo, and 3 rows were cancelled.

    A class is renamed, and in round 2 autolabel was stopped after 4 of 16, 2 with no class.
    """
    shutil.copytree(STORED / "project-2", "p")
    before, found, labels = contents("p"), labelplan.status("p"), labels_of()
    assert contents("p") == before
    assert (found.spent, found.committed, found.left, found.pool) == (6.157, 0.018, 6.825, 18)
    assert [one.cancelled for one in found.history] == [3, 0]
    people = {"ana": (32, 0, 3.2), "ben": (29, 0, 2.9)}
    assert by_annotator(found) == people | {"llm:m": (38, 12, 0.057)}
    assert [(one.file, one.row) for one in found.queries] == [("rounds/1/ben.xlsx", 30)]
    assert (len(labels), set(labels.values())) == (96, {"positive", "négatif", "other"})
    assert labels["i0018", "ana"] == "positive"  # it was "négatif"

    set_cell("p/rounds/1/ben.xlsx", "C30", "positive")
    with MockServer(lambda text: "other") as server:
        labelplan.autolabel("p", base_url=server.url)
    shutil.rmtree("p/rounds")
    assert (len(server.texts), len(labels_of()), labelplan.status("p").spent) == (12, 109, 6.175)
    assert Path("p/record.jsonl").read_bytes().startswith(before[Path("p/record.jsonl")])
