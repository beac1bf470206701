"""Opening a stored result.json."""

import json
from os import PathLike
from pathlib import Path

from labelplan._api.results import (
    SCHEMA,
    Agreement,
    Autolabel,
    Batch,
    Conversion,
    Merge,
    Plan,
    Replay,
    Result,
    Start,
    Status,
    adapter,
)
from labelplan._core.errors import InputError
from labelplan._report.terminal import page_text

_KINDS = {
    kind.command: kind
    for kind in (Plan, Replay, Agreement, Batch, Merge, Conversion, Autolabel, Start, Status)
}
# What parsing, validating or showing raises where a value is missing or does not fit the rest.
_MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


def load(path: str | PathLike[str]) -> Result:
    """Open a stored result, to print, show or write it again.

    Parameters
    ----------
    path
        A result.json, or a file that holds what `--json` printed.

    Examples
    --------
    >>> plan = labelplan.load("report/result.json")
    >>> paths = plan.write("copy")
    """
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Name a result.json.") from error
    try:
        stored = json.loads(content)
        if stored["schema"] <= SCHEMA:
            return _checked(adapter(_KINDS[stored["command"]]).validate_python(stored))
    except _MISFITS as error:
        raise InputError(
            f"{path} is not a whole result.json from labelplan: parts of it are missing or "
            "contradict each other. Run the command again to make a new one."
        ) from error
    raise InputError(f"{path} was written by a later labelplan. Upgrade to open it.")


def _checked(result: Result) -> Result:
    """Types cannot tell whether the parts fit together, but making each view of them does."""
    result._json()
    page = result._page()
    page_text(page)
    for chart in page.charts():
        from matplotlib.figure import Figure

        chart.draw(Figure().add_subplot())
    return result
