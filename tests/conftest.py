from contextlib import suppress

import pytest
from support import synthetic_table

from labelplan._core.cache import cache_folder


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
        yield


@pytest.fixture(scope="session")
def table():
    """A small synthetic pilot. Copy it before changing it."""
    return synthetic_table(items=200, annotators=3)
