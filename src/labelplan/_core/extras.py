"""The optional dependencies, by the extra that installs them."""

from importlib.util import find_spec

from labelplan._core.errors import InputError

MODULES = {
    "dask": ("distributed",),
    "embeddings": ("fastembed",),
    "finetune": ("torch", "transformers"),
    "llm": ("httpx2", "socksio"),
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
