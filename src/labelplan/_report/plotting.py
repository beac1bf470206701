"""What every chart shares: one colour and marker for each strategy, and curves with bands."""

from collections.abc import Iterable, Sequence
from typing import Any

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_MARKERS = "os^DvPX*"
_LEGEND_CHARACTERS, _KEY_CHARACTERS, _ROW_INCHES = 72, 5, 0.21
_USUAL = ("single", "adjudicate", "discard", "selective", "tiebreak", "vote-3", "vote-5")


def styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """The usual strategies keep their look in every chart; others take what is free."""
    names = list(names)
    free = [n for n in range(len(_COLOURS)) if n >= len(_USUAL) or _USUAL[n] not in names][::-1]
    others = {name: free[i % len(free)] for i, name in enumerate(sorted(set(names) - set(_USUAL)))}
    places = {name: others[name] if name in others else _USUAL.index(name) for name in names}
    return {name: {"color": _COLOURS[n], "marker": _MARKERS[n]} for name, n in places.items()}


def line(axes: Any, x: Sequence[float], y: Sequence[float | None], **style: Any) -> None:
    """Fractions against x, drawn as percentages."""
    every = max(1, len(x) // 8)
    axes.plot(x, _percent(y), linewidth=1.8, markersize=4.5, markevery=every, **style)


def band(axes: Any, x: Sequence[float], points: Sequence[Any], colour: str) -> None:
    """The interval of points that have `low` and `high`."""
    low, high = _percent([p.low for p in points]), _percent([p.high for p in points])
    axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)


def label(axes: Any, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y[0].upper() + y[1:])
    if names := axes.get_legend_handles_labels()[1]:
        fitting = max(_LEGEND_CHARACTERS // (max(map(len, names)) + _KEY_CHARACTERS), 1)
        columns = min(4 if len(names) == 4 else 3, fitting)
        added_rows = max(len(names) // columns - 2, 0)
        axes.figure.set_figheight(axes.figure.get_figheight() + _ROW_INCHES * added_rows)
        axes.figure.legend(
            loc="outside upper center", ncols=columns, columnspacing=1, handlelength=1.6
        )


def _percent(values: Sequence[float | None]) -> list[float]:
    return [float("nan") if value is None else 100 * value for value in values]
