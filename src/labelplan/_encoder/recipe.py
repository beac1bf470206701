"""Which encoder to use, its files and how to train it. Nothing here needs PyTorch."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from labelplan._core.errors import InputError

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


DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# What a family's makers say must start a text that is to be classified. Those whose prefix is only
# for search queries, such as BGE and Arctic, take none here.
_PREFIXES = {
    r"\be5-(small|base|large)\b(?!-instruct)": "query: ",
    r"\bnomic-embed-text": "classification: ",
    r"\bembeddinggemma": "task: classification | query: ",
}
_RANGES = {
    "max_tokens": (8, 32_768),
    "epochs": (1, 100),
    "batch_size": (1, 4096),
    "encoder_rate": (0, 1),
    "head_rate": (1e-9, 1),
    "weight_decay": (0, 1),
    "warmup": (0, 1),
}


@dataclass(frozen=True)
class Recipe:
    """AdamW, with rates that rise over the `warmup` share of the steps and then fall to zero."""

    model: str = DEFAULT_MODEL
    max_tokens: int = 512
    epochs: int = 3
    batch_size: int = 16
    encoder_rate: float = 1e-4
    head_rate: float = 3e-3
    weight_decay: float = 0.01
    warmup: float = 0.1

    def steps(self, items: int) -> int:
        return self.epochs * math.ceil(items / self.batch_size)


def recipe_of(model: str, params: Mapping[str, Any]) -> Recipe:
    types = {field.name: field.type for field in fields(Recipe)}
    for name, value in params.items():
        if name not in _RANGES:
            raise InputError(
                f'The finetune learner has no parameter "{name}". In --learner-params, choose '
                f"from: {', '.join(_RANGES)}."
            )
        (low, high), is_whole = _RANGES[name], types[name] is int
        is_number = isinstance(value, int if is_whole else int | float)
        if isinstance(value, bool) or not is_number or not low <= value <= high:
            raise InputError(
                f"In --learner-params, {name} is {value!r}, but must be a "
                f"{'whole ' * is_whole}number from {low:g} to {high:,g}."
            )
    return Recipe(model, **params)


def prefix_for(model: str) -> str:
    name = Path(model).name.lower()
    return next((prefix for family, prefix in _PREFIXES.items() if re.search(family, name)), "")


def identity(model: str) -> str:
    """Text that changes with the code that runs the model, and with a folder's files."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return f"{_code()} {model}"
    files = sorted((own.name, own.stat().st_mtime_ns) for own in folder.iterdir() if own.is_file())
    return f"{_code()} {folder.resolve()} {files}"


@cache
def _code() -> str:
    files = Path(__file__), Path(__file__).with_name("network.py")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
