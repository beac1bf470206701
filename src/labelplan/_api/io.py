"""Where the public functions write what was asked for."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from labelplan._files.folders import LAYOUT_FILES
from labelplan._files.writing import check_targets, write_files
from labelplan._options.option import Option
from labelplan._options.options import input_paths

_REPORT = ("report.html", "result.json")
# What a command is sure to write, if not just a report. The rest is checked when it is known.
_WRITES = {"convert": LAYOUT_FILES, "next": ("batch.csv", *_REPORT)}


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
