"""A model's files, taken as data only. Its repository may be anyone's."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from labelplan._core.errors import InputError
from labelplan._encoder.recipe import DEFAULT_MODEL

# Python files and pickled weights can run anything on this machine, so they are never fetched.
_DATA_FILES = ["*.json", "*.txt", "*.model", "*.codes", "model*.safetensors"]
# Settings through which transformers may fetch and run compiled kernels.
_KERNEL_SETTINGS = ("quantization_config", "attn_implementation", "experts_implementation")
_BUILT_IN = (None, "eager", "sdpa")


def model_folder(model: str) -> Path:
    """`model` is a folder, or a Hugging Face repository, which is downloaded once."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _downloaded(model)
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise cannot_load(model, "it has no readable config.json") from error
    if not any(folder.glob("model*.safetensors")):
        raise cannot_load(model, "it has no model.safetensors, and pickled weights can run code")
    if setting := next(_kernel_settings(config), None):
        raise cannot_load(model, f"its setting {setting} could fetch code and run it")
    return folder


def cannot_load(model: str, reason: object) -> InputError:
    why = str(reason).strip().partition("\n")[0].rstrip(".")
    return InputError(
        f'The encoder "{model}" could not be loaded: {why}. Name a Hugging Face repository or a '
        f"folder that holds a text encoder with safetensors weights, such as {DEFAULT_MODEL}. "
        "Code in a model's repository is never run."
    )


@cache
def _downloaded(model: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        disable_progress_bars()  # they would tear the command's own
        return Path(snapshot_download(model, allow_patterns=_DATA_FILES))
    except Exception as error:  # the hub's client and its HTTP library share no base class
        reason = f"it is no folder, and fetching it failed ({type(error).__name__})"
        raise cannot_load(model, reason) from error


def _kernel_settings(config: Any) -> Iterator[str]:
    for key, value in config.items() if isinstance(config, dict) else ():
        if any(name in key for name in _KERNEL_SETTINGS) and value not in (*_BUILT_IN, True, False):
            yield key
        yield from _kernel_settings(value)
