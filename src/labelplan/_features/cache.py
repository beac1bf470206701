"""A disk cache with an entry for each text, so that overlapping pilots share their work."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from labelplan._core.errors import InputError

Compute = Callable[[list[str]], Iterable[bytes]]

TEXTS_PER_COMMIT = 1000  # the most that an interrupted run loses
LOCK_WAIT_SECONDS = 60


def cache_folder() -> Path:
    chosen = os.environ.get("LABELPLAN_CACHE")
    return Path(
        chosen or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "labelplan")
    ).expanduser()


def cached(producer: str, texts: Sequence[str], compute: Compute) -> list[bytes]:
    """The value of each text, computing only the new ones. `producer` names what computes them."""
    path = cache_folder() / f"{_digest(producer).hex()[:16]}.sqlite"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unusable(path.parent, error) from error
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS)) as store:
            values = _fetch(store, set(texts), compute)
    except sqlite3.DatabaseError as error:
        raise _unusable(path, error) from error
    return [values[text] for text in texts]


def _fetch(store: sqlite3.Connection, texts: set[str], compute: Compute) -> dict[str, bytes]:
    store.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")
    values = {
        text: value
        for text in texts
        for (value,) in store.execute("SELECT value FROM entries WHERE key = ?", [_digest(text)])
    }
    # Texts of like length share a batch, which wastes less on padding.
    missing = sorted(texts - values.keys(), key=lambda text: (len(text), text))
    for start in range(0, len(missing), TEXTS_PER_COMMIT):
        batch = missing[start : start + TEXTS_PER_COMMIT]
        values.update(zip(batch, compute(batch), strict=True))
        with store:
            entries = [(_digest(text), values[text]) for text in batch]
            store.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries)
    return values


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _unusable(path: Path, error: Exception) -> InputError:
    return InputError(
        f"The cache at {path} cannot be used ({error}). Delete it, or set LABELPLAN_CACHE to a "
        "folder that you can write to."
    )
