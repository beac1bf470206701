import os
import queue
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from studio_support import MockStudio, real_studio

import labelplan
from labelplan._api import live

ENVIRONMENT = os.environ.get("LABELPLAN_LABEL_STUDIO")
WHERE = ["mock", "real"] if ENVIRONMENT else ["mock"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch, no_certificates):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve(monkeypatch):
    """Runs `label` until the block ends, and gives its address."""
    started, serving = queue.Queue(), live.serving

    @contextmanager
    def noting(*given):
        with serving(*given) as both:
            started.put(both)
            yield both

    @contextmanager
    def serve(**options):
        quiet = {"port": 0, "no_browser": True, "announce": len}
        thread = threading.Thread(target=labelplan.label, args=["p"], kwargs=quiet | options)
        thread.start()
        server, address = started.get(timeout=60)
        try:
            yield address
        finally:
            server.shutdown()
            thread.join()

    monkeypatch.setattr(live, "serving", noting)
    return serve


@pytest.fixture
def tab(browser):
    """At a phone's width."""
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        context.set_default_timeout(120_000)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    with real_studio(Path(ENVIRONMENT).absolute(), tmp_path_factory.mktemp("studio")) as studio:
        yield studio


@pytest.fixture
def mock(monkeypatch):
    with MockStudio() as studio:
        monkeypatch.setenv("LABELPLAN_TOOL_TOKEN", studio.token)
        yield studio


@pytest.fixture(params=WHERE)
def studio(request, monkeypatch):
    found = request.getfixturevalue(request.param)
    monkeypatch.setenv("LABELPLAN_TOOL_TOKEN", found.token)
    return found
