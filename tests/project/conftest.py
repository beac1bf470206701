import shutil
from pathlib import Path

import pytest
from project_support import start


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, no_certificates):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("started") / "p"
    start(folder, strategies="single,adjudicate")
    return folder


@pytest.fixture
def first(started):
    """The first round's folder, in a project "p" that has dealt 45 rows to ana and 45 to ben."""
    shutil.copytree(started, "p")
    return Path("p/rounds/1")
