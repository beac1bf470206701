"""Where a project keeps its files, and who may write to them."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from labelplan._core.errors import InputError
from labelplan._files.writing import expanded

VERSION = 2  # of the format. Version 1 had no record.
SETTINGS = "labelplan.toml"
RECORD = "record.jsonl"
INPUTS = "inputs"  # the items and any pilot, in the two-file layout
GUIDELINES = f"{INPUTS}/guidelines.txt"
ROUNDS = "rounds"
ROUND_FILE = "round.json"
BATCH = "batch.csv"
LOCK = ".labelplan.lock"
WAIT_SECONDS = 60.0
FOR_GIT = {
    ".gitignore": f"{LOCK}\n.*.tmp\n~$*\n.~lock.*\n".encode(),
    # Changing line ends would change the texts that hold them.
    ".gitattributes": b"*.csv -text\n*.xlsx binary\n",
}


class UnavailableError(InputError):
    """The project or a server cannot be used now, and may be later."""


def project_folder(source: Any) -> Path | None:
    """The folder, if the source is a project or its settings file."""
    sources = source if isinstance(source, list | tuple) else [source]
    paths = [Path(one) for one in sources if isinstance(one, str | os.PathLike)]
    found = [folder for folder in map(_as_project, map(expanded, paths)) if folder]
    if found and len(sources) > 1:
        raise InputError(
            f'"{found[0]}" is a project, which is read alone. '
            f'To add returned labels, put their file in its round\'s folder, under "{ROUNDS}".'
        )
    return found[0] if found else None


def require_project(place: Any) -> Path:
    if folder := project_folder(place):
        return folder
    raise InputError(
        f'"{place}" is not a project: a folder with a {SETTINGS}. Check the path, or make one with '
        "`labelplan start DIR --items FILE --budget B --classes A,B`."
    )


def _as_project(path: Path) -> Path | None:
    folder = path.parent if path.name == SETTINGS else path
    if os.path.isfile(folder / SETTINGS):  # noqa: PTH113 (Path's own raises on a long name)
        return folder
    if os.path.isfile(folder / ROUNDS / "1" / ROUND_FILE):  # noqa: PTH113
        raise InputError(
            f'"{folder}" has a project\'s rounds, but no {SETTINGS}. Restore that file, or run the '
            "same `labelplan start` into a new folder and copy it from there."
        )
    return None


def round_folder(folder: Path, number: int) -> Path:
    return folder / ROUNDS / str(number)


def round_numbers(folder: Path) -> list[int]:
    """Those of the rounds' folders that hold anything."""
    numbered = [path for path in folder.glob(f"{ROUNDS}/[1-9]*") if path.name.isdecimal()]
    return sorted(int(path.name) for path in numbered if any(path.glob("*")))


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    """Be the only command that changes the project. The system frees the lock after a crash.

    Reading needs no lock, since a folder appears whole and the record only grows.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK)
    try:
        try:
            lock.acquire(timeout=0)
        except Timeout:
            if not wait:
                raise
            logging.getLogger("labelplan").warning('Waiting for another command on "%s".', folder)
            lock.acquire(timeout=WAIT_SECONDS)
    except Timeout:
        raise UnavailableError(
            f'Another labelplan command is still working on "{folder}". Try again once it ends.'
        ) from None
    except OSError as error:
        raise InputError(
            f'Cannot write to "{folder}": {error.strerror}. Check its permissions.'
        ) from error
    try:
        for draft in folder.glob(f"{ROUNDS}/.{'[0-9a-f]' * 16}.tmp"):  # of a round, left by a crash
            shutil.rmtree(draft, ignore_errors=True)
        yield
    finally:
        lock.release()
