"""Projects that exist keep working. The files in stored/ may be added to, never changed."""

import json
import shutil
from pathlib import Path

import pandas as pd
from project_support import fill_round

import labelplan

STORED = Path(__file__).parents[1] / "stored"
STANDING = ("budget", "left", "outstanding", "next_step", "currency", "pool")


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
        str(Path("project-1", name)) for name in ("train.csv", "test.csv")
    }
    columns = pd.read_csv("project-1/train.csv").columns.tolist()
    assert columns[:6] == ["item", "text", "label", "confidence", "source", "tie"]
    assert {"done", "round", "waiting_for"} <= labelplan.next("project-1").to_dict().keys()
