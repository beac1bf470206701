"""Where the public functions touch files: reading the pilot and writing what was asked for."""

from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from labelplan._api.options import ReadingOptions, listed, pick
from labelplan._core.errors import check_range
from labelplan._core.files import write_files
from labelplan._readers import PilotInput, ReadOptions


def read_options(options: Mapping[str, Any]) -> ReadOptions:
    chosen = pick(options, ReadingOptions.__annotations__)
    for name in chosen.keys() & {"annotators", "counts", "missing"}:
        chosen[name] = listed(chosen[name])
    return ReadOptions(**chosen)


def seed_of(options: Mapping[str, Any]) -> int:
    check_range("seed", options.get("seed"), 0, 2**32 - 1)
    return int(options.get("seed", 0))


def input_paths(*sources: Any) -> list[Path]:
    each = [one for s in sources for one in (s if isinstance(s, list | tuple) else [s])]
    return [Path(one) for one in each if isinstance(one, str | PathLike)]


def write_out(
    files: Callable[[], Mapping[str, bytes]], pilot: PilotInput, options: Mapping[str, Any]
) -> None:
    """Write the files if `out` was given, never over an input."""
    if "out" in options:
        inputs = input_paths(pilot, options.get("pool"), options.get("simulate_like"))
        write_files(Path(options["out"]), files(), inputs=inputs)
