"""Which encoder to use and how to train it. Nothing here needs PyTorch."""

import hashlib
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from labelplan._core.errors import InputError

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
