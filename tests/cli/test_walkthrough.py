import re
import shlex
from decimal import Decimal
from pathlib import Path

import pandas as pd
from click.testing import CliRunner
from llm_mock import MockServer

import labelplan
from labelplan._cli import app
from labelplan._demo import DEMO_PILOT

PAGE = Path(__file__).resolve().parents[2] / "docs" / "walkthrough.md"
ADDRESS = "http://localhost:8080/v1"


def run_blocks(page):
    """Returns the Python blocks' names, and each command's words and result."""
    names, commands = {}, []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.S):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            words = shlex.split(line)[1:]
            commands.append((words, CliRunner().invoke(app, words, catch_exceptions=False)))
            assert commands[-1][1].exit_code == 0, commands[-1][1].output
    return names, commands


def test_the_walkthrough_goes_from_texts_to_a_training_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = pd.read_csv(DEMO_PILOT)
    model = dict(zip(demo["text"], demo.filter(like="llm:").iloc[:, 0], strict=True))
    page = PAGE.read_text(encoding="utf-8")
    assert page.count("http") == page.count(ADDRESS) == 1
    with MockServer(model.get) as server:
        names, commands = run_blocks(page.replace(ADDRESS, server.url))

    assert [words[0] for words, _ in commands[:2]] == ["demo", "start"]
    for words, result in commands[2:]:
        assert words[1:] == ["support"]
        assert words[0] not in ("next", "status", "autolabel") or "Warning" not in result.stderr

    batches = sorted(Path("support/rounds").glob("*/batch.csv"))
    dealt = pd.concat(pd.read_csv(path, dtype=str) for path in batches)
    assert dealt["label"].isna().all()  # everything came back in workbooks, or from the model
    assert {"ana", "ben", "llm:local"} <= set(dealt["annotator"])
    assert not dealt.duplicated(["item", "annotator"]).any()
    assert len(server.texts) == (dealt["annotator"] == "llm:local").sum()

    status, paid = labelplan.status("support"), sum(map(Decimal, dealt["price"]))
    assert (status.done, status.outstanding, status.committed) == (True, 0, 0)
    assert (Decimal(str(status.spent)), Decimal(str(status.left))) == (paid, 50 - paid)
    assert sum(Decimal(str(one.spent)) for one in status.history) == paid <= 50
    assert status.history[-1].measured > status.history[0].measured + 0.1

    train = names["train"].merge(demo, on=["item", "text"])
    assert set(train["item"]) == set(dealt["item"])
    assert (train["label"] == train["gold"]).mean() > 0.8
