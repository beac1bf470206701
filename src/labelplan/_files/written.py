"""The record, kept in each output folder, of what labelplan wrote there.

Only a file that still matches its entry may be replaced or deleted. So a record that is lost
costs nothing but a few files set aside needlessly.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import NamedTuple

WRITTEN = ".labelplan-written.json"


class Written(NamedTuple):
    command: str
    sha256: str

    def matches(self, path: Path) -> bool:
        return self.sha256 == file_digest(path)


def digest(content: bytes | str) -> str:
    content = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str | None:
    """None for anything but a readable plain file: labelplan never writes a link."""
    try:
        if path.is_symlink() or not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def record_bytes(entries: Mapping[str, Written]) -> bytes:
    """With a checksum of the entries, so that an edited record is not believed."""
    files = {name: entry._asdict() for name, entry in sorted(entries.items())}
    record = {"version": 1, "files": files, "checksum": digest(json.dumps(files))}
    return f"{json.dumps(record, indent=1)}\n".encode()


def read_written(folder: Path) -> dict[str, Written] | None:
    """The entries by file name, or None unless the record is there just as it was written."""
    path = folder / WRITTEN
    try:
        content = path.read_bytes() if path.is_file() else b""
        entries = {name: Written(**entry) for name, entry in json.loads(content)["files"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    inside = not any(PurePath(name).anchor or ".." in PurePath(name).parts for name in entries)
    intact = content.replace(b"\r\n", b"\n") == record_bytes(entries)  # git may change line ends
    return entries if inside and intact else None
