import re
import shlex
from pathlib import Path

from click.testing import CliRunner

from labelplan._cli import app

PAGE = Path(__file__).resolve().parents[1] / "docs" / "walkthrough.md"


def test_every_block_of_the_walkthrough_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.S):
        if language == "python":
            exec(code, names)
        else:
            result = CliRunner().invoke(app, shlex.split(code)[1:])
            assert result.exit_code == 0, result.output
    assert set(names["batch"]["item"]) <= set(names["train"]["item"])
    assert (tmp_path / "train.csv").exists()
