"""The one error that is the user's to fix, and the checks that raise it."""

from collections.abc import Collection, Iterable, Mapping
from importlib.util import find_spec
from typing import Any


class InputError(ValueError):
    """Bad input or usage. The message says what was found, where, and what to do.

    `suggestions` holds keyword arguments that were tried and do read the input, best first.
    """

    def __init__(self, message: str, suggestions: Iterable[Mapping[str, Any]] = ()) -> None:
        super().__init__(message)
        self.suggestions = [dict(keywords) for keywords in suggestions]


def check_range(option: str, value: float | None, low: float, high: float) -> None:
    """Refuse an option, if it was given, outside `low` to `high`. NaN is outside."""
    if value is not None and not low <= value <= high:
        flag = "--" + option.replace("_", "-")
        hint = " Write a percentage as a fraction, such as 0.85." if high <= 1 < value else ""
        raise InputError(f"{flag} is {value}, but must be from {low:,g} to {high:,g}.{hint}")


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        flag = "--" + option.replace("_", "-")
        raise InputError(f'{flag} is "{value}", but must be one of: {", ".join(choices)}.')


MODULES = {
    "dask": ("distributed",),
    "embeddings": ("fastembed",),
    "finetune": ("torch", "transformers"),
    "llm": ("httpx2", "socksio"),
    "parquet": ("pyarrow",),
    "wsd": ("spacy",),
}
_CPU_BUILD = (
    " Without a GPU, first install the CPU build of PyTorch, which is gigabytes smaller: see "
    "https://pytorch.org/get-started/locally/."
)


def is_installed(extra: str) -> bool:
    return all(map(find_spec, MODULES[extra]))


def check_installed(extra: str, needed_by: str) -> None:
    if not is_installed(extra):
        raise InputError(
            f'{needed_by} needs the extra "{extra}". In a clone of labelplan, run '
            f'`pip install ".[{extra}]"`. From a git URL, run '
            f'`pip install "labelplan[{extra}] @ git+URL"`.{_CPU_BUILD * (extra == "finetune")}'
        )
