"""labelplan: how to spend a labelling budget, from a team's own pilot.

The names in `__all__` are the whole public interface. Each loads on first use, so that a command
imports only the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelplan._api.classifier import Classifier
    from labelplan._api.commands import (
        agreement,
        autolabel,
        convert,
        demo,
        estimate,
        evaluate,
        label,
        merge,
        next,
        plan,
        replay,
        start,
        status,
        sync,
    )
    from labelplan._api.results import (
        Agreement,
        Autolabel,
        Batch,
        Conversion,
        Estimates,
        Evaluation,
        Label,
        Merge,
        Plan,
        Replay,
        Result,
        Status,
        Sync,
        load,
    )
    from labelplan._core.errors import InputError
    from labelplan._core.prices import Prices

__version__ = "0.2.0"
__all__ = [
    "Agreement",
    "Autolabel",
    "Batch",
    "Classifier",
    "Conversion",
    "Estimates",
    "Evaluation",
    "InputError",
    "Label",
    "Merge",
    "Plan",
    "Prices",
    "Replay",
    "Result",
    "Status",
    "Sync",
    "agreement",
    "autolabel",
    "convert",
    "demo",
    "estimate",
    "evaluate",
    "label",
    "load",
    "merge",
    "next",
    "plan",
    "replay",
    "start",
    "status",
    "sync",
]

# The lightest first.
_HOMES = ("_core.errors", "_core.prices", "_api.commands", "_api.results", "_api.classifier")


def __getattr__(name: str) -> Any:
    if name == "extend":
        return import_module("labelplan.extend")
    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"labelplan.{home}"), name, None):
            return found
    raise AttributeError(f"module 'labelplan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
