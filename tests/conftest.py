import gc
import os
import shutil
import ssl
from contextlib import suppress
from copy import deepcopy
from functools import partialmethod
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from support import require, synthetic_table

from labelplan._core.cache import cache_folder
from labelplan._features import registry
from labelplan._files import folders
from labelplan._jobs.job import Job
from labelplan._project import opening, returned_files

pd.set_option("mode.string_storage", "python")  # as every command does
gc.set_threshold(100_000)  # as the command line does
# Each core has a process of tests already. A test of several jobs names their number.
os.environ.update(OMP_NUM_THREADS="1", LOKY_MAX_CPU_COUNT="1")

ENGLISH = "a because should always something without another the and that with this you not have"


@pytest.fixture(scope="session", autouse=True)
def temporary_cache(tmp_path_factory):
    """No test sees what an earlier session computed. Only downloaded models are shared."""
    models, folder = cache_folder().absolute() / "models", tmp_path_factory.mktemp("cache")
    with suppress(OSError):
        models.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        models.mkdir(exist_ok=True)
        (folder / "models").symlink_to(models, target_is_directory=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABELPLAN_CACHE", str(folder))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("consent")))
        # Results must not depend on whether the extra is there. Its own tests name it.
        patch.setattr(registry, "is_installed", lambda extra: False)
        yield


def once_for(key_of, function):
    results = {}

    def call(*args, **kwargs):
        if (key := key_of(*args, **kwargs)) not in results:
            results[key] = function(*args, **kwargs)
        return deepcopy(results[key])

    return call


@pytest.fixture(scope="session", autouse=True)
def parsing_once():
    """Every command parses all of a project's files, and most are the same from test to test."""

    def of_paths(paths, *rest):
        return repr((paths, rest)), *(path.is_file() and path.read_bytes() for path in paths)

    def of_stream(file, is_parquet):
        file.seek(0)
        content = file.read()
        file.seek(0)
        return content

    with pytest.MonkeyPatch.context() as patch:
        for module, name, key_of in (
            (opening, "read_pool", of_paths),
            (returned_files, "_read", lambda path, *rest: of_paths([path], *rest)),
            (folders, "_first_row", of_stream),
        ):
            patch.setattr(module, name, once_for(key_of, getattr(module, name)))
        yield


@pytest.fixture
def advice_only(request, monkeypatch):
    """Plans leave out their flips, maps and scenarios, unless the test is marked `whole_plans`."""
    if not request.node.get_closest_marker("whole_plans"):
        monkeypatch.setattr(Job, "plan", partialmethod(Job.plan, advice_only=True))


@pytest.fixture
def no_certificates(monkeypatch):
    """The mock servers need none, and loading the machine's takes longer than most tests."""
    load = ssl.SSLContext.load_verify_locations

    def load_if_absent(context, cafile=None, *rest):
        if not (cafile and Path(cafile).is_file()):
            load(context, cafile, *rest)

    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", load_if_absent)


@pytest.fixture(scope="session")
def table():
    """A small synthetic pilot. Copy it before changing it."""
    return synthetic_table(items=200, annotators=3)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a randomly initialised encoder, which knows the synthetic pilots' words."""
    require(find_spec("torch") and find_spec("transformers"), "the extra finetune")
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [
        prefix + one for prefix in ("", "##") for one in "bcdefghijklmnopqrstuvwxyz0123456789"
    ]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "w0x", "w1x", "w2x", "##a", *letters]
    vocabulary = {word: n for n, word in enumerate([*words, *ENGLISH.split()])}
    shape = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 66}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=1, num_attention_heads=1, **shape
    )
    folder = tmp_path_factory.mktemp("tiny")
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    require(executable, "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)
