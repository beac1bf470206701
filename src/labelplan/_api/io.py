"""Where the public functions touch files: reading the pilot and writing what was asked for."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

from labelplan._api.option import Option, subset
from labelplan._api.options import OPTIONS
from labelplan._core.errors import check_range
from labelplan._core.folders import LAYOUT_FILES
from labelplan._core.writing import check_targets, write_files
from labelplan._kinds import UNSTATED, MultiLabel, kind_of
from labelplan._readers import ReadOptions

_REPORT = ("report.html", "result.json")
# What a command is sure to write, if not just a report. The rest is checked when it is known.
_WRITES = {"convert": LAYOUT_FILES, "next": ("batch.csv", *_REPORT)}


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    chosen = subset(options, (field.name for field in fields(ReadOptions)))
    if (kind := kind_of(options)) != UNSTATED:
        chosen["kind"] = MultiLabel.name if isinstance(kind, MultiLabel) else kind.name
    return ReadOptions(**chosen)


def seed_of(options: Mapping[str, Any]) -> int:
    check_range("seed", options.get("seed"), 0, 2**32 - 1)
    return int(options.get("seed", 0))


def check_out(command: str, out: Option, options: Mapping[str, Any]) -> None:
    """Refuse, before any work, an `out` that cannot be written."""
    path, inputs = Path(options["out"]), input_paths(options)
    if out.value == "FILE":
        check_targets(path.parent, [path.name], inputs)
    else:
        check_targets(path, _WRITES.get(command, _REPORT), inputs)


def write_out(
    command: str, files: Callable[[], Mapping[str, bytes]], options: Mapping[str, Any]
) -> None:
    """Write the files into the folder `out`, if it was given, never over an input."""
    if "out" in options:
        write_files(Path(options["out"]), files(), command=command, inputs=input_paths(options))


def write_out_file(command: str, content: Callable[[], bytes], options: Mapping[str, Any]) -> None:
    """Write the file `out`, if it was given, never over an input."""
    if "out" in options:
        out = Path(options["out"])
        write_files(out.parent, {out.name: content()}, command=command, inputs=input_paths(options))


def input_paths(options: Mapping[str, Any]) -> list[Path]:
    sources = [options.get(name) for name, option in OPTIONS.items() if option.is_input]
    each = [one for s in sources for one in (s if isinstance(s, list | tuple) else [s])]
    return [Path(one) for one in each if isinstance(one, str | PathLike)]
