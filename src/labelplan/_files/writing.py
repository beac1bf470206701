"""Writing files so that nothing is lost.

A file appears whole or not at all, and an input is never a target. A file in the way is replaced
only if labelplan wrote it and it has not changed since. Any other is moved to a new folder inside
`labelplan-set-aside`, and the logger "labelplan" says so.
"""

import contextlib
import logging
import os
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path

from labelplan._core.errors import InputError
from labelplan._files.folders import SET_ASIDE, files_read_in
from labelplan._files.written import WRITTEN, Written, digest, read_written, record_bytes

_ELSEWHERE = "Choose another place with --out."
_MAKE_WRITABLE = "Check its permissions and the free space, and run the command again."


def check_targets(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse files that cannot or must not be written under `folder`. It changes nothing."""
    with _refusing(folder):
        real, protected = _real(folder), _identities(inputs)
        for name in names:
            if ".." in Path(name).parts[:-1]:  # a figure is named after what a result holds
                raise InputError(f'Cannot write "{name}": it would lie outside "{folder}".')
            _check_target(real / name, folder / name, protected)
        nearest = next(one for one in (real, *real.parents) if os.path.lexists(one))
        if not nearest.is_dir():
            raise InputError(f'Cannot write to "{folder}": "{nearest}" is a file. {_ELSEWHERE}')
        tempfile.TemporaryFile(dir=nearest).close()


def write_files(
    folder: Path,
    files: Mapping[str, bytes],
    *,
    command: str = "",
    inputs: Sequence[Path] = (),
    lasting: bool = False,
) -> list[Path]:
    """Write the files under `folder`, and clear away those that they make out of date.

    Those are the figures that the same `command` left there and, for a new batch, the rest of the
    old one. Every step leaves a folder that loses nothing, so a crash at any point is safe.
    `lasting` files stay out of the record, so they are never replaced, as if the user wrote them.
    """
    check_targets(folder, files, inputs)
    with _refusing(folder), contextlib.ExitStack() as drafts:
        expanded(folder).mkdir(parents=True, exist_ok=True)
        real = _real(folder)
        ready = {name: _draft(real / name, content, drafts) for name, content in files.items()}
        entries = {name: Written(command, digest(content)) for name, content in files.items()}
        record = _make_room(real, folder, entries, command, _identities(inputs))
        for name, draft in ready.items():
            if record.get(name) == entries[name]:
                draft.replace(real / name)
        if lasting:
            record = {name: entry for name, entry in record.items() if name not in files}
        if not lasting or (real / WRITTEN).exists():
            _draft(real / WRITTEN, record_bytes(record), drafts).replace(real / WRITTEN)
    return [expanded(folder) / name for name in files]


def write_new_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Make a folder that appears with all its files or not at all. An empty one may be there."""
    draft = _beside(folder)
    try:
        with _refusing(folder, _MAKE_WRITABLE):
            draft.mkdir(parents=True)
            for name, content in files.items():
                _write_to_disk(draft / name, content)
            if folder.is_dir():
                folder.rmdir()
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def replace_own_file(path: Path, content: bytes) -> None:
    """Replace, in one step, a file that holds only what labelplan has just read from it."""
    with _refusing(path.parent, _MAKE_WRITABLE), contextlib.ExitStack() as drafts:
        _draft(path, content, drafts).replace(path)


def _draft(target: Path, content: bytes, drafts: contextlib.ExitStack) -> Path:
    """It is deleted when `drafts` closes, unless it has taken the target's place."""
    target.parent.mkdir(parents=True, exist_ok=True)
    drafts.callback((draft := _beside(target)).unlink, missing_ok=True)
    _write_to_disk(draft, content)
    return draft


def _beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(8)}.tmp")


def _write_to_disk(path: Path, content: bytes) -> None:
    """Or else a power cut could leave the file empty under its final name."""
    path.write_bytes(content)
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _make_room(
    folder: Path,
    shown: Path,
    new: Mapping[str, Written],
    command: str,
    protected: Collection[tuple[int, int]],
) -> dict[str, Written]:
    """Delete or set aside what is in the way or out of date. Returns the record to be."""
    found = read_written(folder)
    record = found or {}
    stale = [
        name
        for name in sorted(_out_of_date(record, new, command) - new.keys())
        if (folder / name).is_file() and _identity(folder / name) not in protected
    ]
    present = [name for name in (*new, *stale) if os.path.lexists(folder / name)]
    ours = {name for name in present if name in record and record[name].matches(folder / name)}
    # Someone else's file that already holds the right bytes stays, and stays theirs.
    theirs = [name for name in present if name not in ours]
    right = {name for name in theirs if name in new and new[name].matches(folder / name)}
    moves = {name: _reason(name in record, name in new) for name in theirs if name not in right}
    if found is None and os.path.lexists(folder / WRITTEN):
        moves[WRITTEN] = "it is damaged or edited"
    _set_aside(folder, shown, moves)
    for name in ours.intersection(stale):
        (folder / name).unlink(missing_ok=True)
    kept = {name: entry for name, entry in record.items() if (folder / name).exists()}
    return {name: entry for name, entry in {**kept, **new}.items() if name not in right}


def _reason(recorded: bool, in_the_way: bool) -> str:
    if not in_the_way:
        return "it belongs to an earlier run"
    return (
        "it has changed since labelplan wrote it" if recorded else "labelplan has no record of it"
    )


def _out_of_date(record: Mapping[str, Written], new: Collection[str], command: str) -> set[str]:
    earlier = {name for name, entry in record.items() if command and entry.command == command}
    return {name for name in earlier if "batch.csv" in new or name.startswith("figures/")}


def _set_aside(folder: Path, shown: Path, reasons: Mapping[str, str]) -> None:
    if not reasons:
        return
    place = _new_place(folder)
    for name, reason in reasons.items():
        if os.path.lexists(folder / name):  # two names are one file where case is ignored
            (folder / place / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / name, folder / place / name)
            logging.getLogger("labelplan").warning(
                'Moved "%s" to "%s", as %s.', shown / name, shown / place / name, reason
            )


def _new_place(folder: Path) -> Path:
    """A folder that did not exist, so that nothing set aside earlier is written over."""
    (folder / SET_ASIDE).mkdir(exist_ok=True)
    stamp = f"{datetime.now():%Y-%m-%d-%H%M%S}"
    for number in count(1):
        place = Path(SET_ASIDE, stamp if number == 1 else f"{stamp}-{number}")
        with contextlib.suppress(FileExistsError):
            (folder / place).mkdir()
            break
    return place


def _check_target(target: Path, shown: Path, protected: Collection[tuple[int, int]]) -> None:
    real = _real(target)
    if real.is_dir():
        raise InputError(f'Cannot write "{shown}": it is a folder. Name a file with --out.')
    if real.exists() and _identity(real) in protected:
        raise InputError(f'"{shown}" is an input, and writing would replace it. {_ELSEWHERE}')
    # Such as /dev/stdout, which is a link to a plain file when the output is redirected.
    if (real.exists() and not real.is_file()) or target.parent == Path("/dev"):
        raise InputError(f'Cannot write "{shown}": it is not a plain file. {_ELSEWHERE}')
    if {SET_ASIDE, WRITTEN} & {part.casefold() for part in target.parts}:
        raise InputError(f'Cannot write "{shown}": labelplan keeps that place. {_ELSEWHERE}')


def _identities(inputs: Iterable[Path]) -> set[tuple[int, int]]:
    """The inputs as the file system knows them, whatever their links, dots or letter case."""
    found = set()
    for source in map(expanded, inputs):
        with contextlib.suppress(OSError):  # the reader reports an input that cannot be opened
            found |= set(map(_identity, files_read_in(source) if source.is_dir() else [source]))
    return found


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _real(path: Path) -> Path:
    """Without links or dots, even through folders that do not exist yet."""
    return Path(os.path.realpath(expanded(path)))


def expanded(path: Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own refuses a name such as ~old)


@contextlib.contextmanager
def _refusing(folder: Path, advice: str = _ELSEWHERE) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f'Cannot write to "{folder}": {error.strerror}. {advice}') from error
