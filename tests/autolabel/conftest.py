import os

import pytest
from support import require

from labelplan._autolabel import run
from labelplan._core.errors import is_installed


@pytest.fixture
def surroundings(tmp_path, monkeypatch, no_certificates):
    """An empty folder and cache, short pauses, and none of the user's keys or proxies."""
    require(is_installed("llm"), "the extra llm")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABELPLAN_CACHE", str(tmp_path / "cache"))
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "LABELPLAN_API_KEY")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(run, "FIRST_PAUSE_SECONDS", 0.001)
