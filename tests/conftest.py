import gc
import shutil
from contextlib import suppress
from importlib.util import find_spec

import pandas as pd
import pytest
from support import require, synthetic_table

from labelplan._core.cache import cache_folder
from labelplan._features import registry

pd.set_option("mode.string_storage", "python")  # as every command does
gc.set_threshold(100_000)  # as the command line does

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
