"""Work kept on disk between runs. A run never depends on it: what cannot be read is computed."""

import hashlib
import logging
import os
import sqlite3
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import diskcache
import platformdirs

from labelplan._core.packing import pack, unpack

T = TypeVar("T")

TEXTS_PER_COMMIT = 1000  # the most that an interrupted run loses
LOCK_WAIT_SECONDS = 10
TEXTS_BYTES = 8 * 2**30  # holds the embeddings of a million texts
RESULTS_BYTES = 2**29


def cache_folder() -> Path:
    chosen = os.environ.get("LABELPLAN_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("labelplan", False)


def cached(
    producer: str, texts: Sequence[str], compute: Callable[[list[str]], Iterable[bytes]]
) -> list[bytes]:
    """The value of each text, computing only the new ones. `producer` names what computes them."""
    store, prefix = _Store("per-text", TEXTS_BYTES), _digest(producer)[:8]
    keys = {text: prefix + _digest(text) for text in texts}
    values = store.read(keys.values())
    missing = [text for text, key in keys.items() if key not in values]
    # Texts of like length share a batch, which wastes less on padding.
    missing.sort(key=lambda text: (len(text), text))
    for start in range(0, len(missing), TEXTS_PER_COMMIT):
        batch = missing[start : start + TEXTS_PER_COMMIT]
        computed = {keys[text]: value for text, value in zip(batch, compute(batch), strict=True)}
        store.write(computed)
        values.update(computed)
    return [values[keys[text]] for text in texts]


def remembered(key: str, kind: object, compute: Callable[[], T]) -> T:
    """What `compute` gave for this key before, or else what it gives now.

    The key must name all that the result depends on, including the version of the code. `kind` is
    the result's type annotation. A result that holds what `pack` cannot keep is not stored.
    """
    store, digest = _Store("results", RESULTS_BYTES), _digest(key)
    if stored := store.read([digest]):
        with suppress(Exception):  # a class may refuse old fields with any error
            return cast(T, unpack(stored[digest], kind))
    result = compute()
    with suppress(TypeError, ValueError):
        store.write({digest: pack(result, kind)})
    return result


class _AsStored(diskcache.Disk):  # type: ignore[misc]
    """diskcache's own reader would unpickle any row that is marked as a pickle."""

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> object:
        return value


@dataclass(frozen=True)
class _Store:
    """Bytes under keys, each behind a checksum. Past `size_limit` bytes, the oldest go."""

    name: str
    size_limit: int

    def read(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        found = {}
        with self._tolerating_faults(), self._open() as entries:
            for key in keys:
                entry = entries.get(key)
                if isinstance(entry, bytes) and entry[:4] == _checksum(entry[4:]):
                    found[key] = entry[4:]
        return found

    def write(self, values: Mapping[bytes, bytes]) -> None:
        with self._tolerating_faults(), self._open() as entries, entries.transact():
            for key, value in values.items():
                if len(value) < self.size_limit:
                    entries.set(key, _checksum(value) + value)

    def _open(self) -> diskcache.Cache:
        for folder in cache_folder(), cache_folder() / self.name:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _check_private(folder)
        return diskcache.Cache(
            folder,
            timeout=LOCK_WAIT_SECONDS,
            disk=_AsStored,
            size_limit=self.size_limit,
            disk_min_file_size=self.size_limit,  # so that the database is the only file
        )

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError, diskcache.Timeout) as error:
            _warn_once(cache_folder(), str(error) or "another program has locked it")
        except (sqlite3.DatabaseError, ValueError, TypeError):  # damaged, so start it afresh
            for file in (cache_folder() / self.name).glob(f"{diskcache.core.DBNAME}*"):
                with suppress(OSError):
                    file.unlink()


def _check_private(folder: Path) -> None:
    """Whoever can write to the cache could forge the results that advice rests on."""
    if os.name == "posix":
        status = folder.stat()
        if status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError("other users can write to it")


@cache
def _warn_once(folder: Path, reason: str) -> None:
    logging.getLogger("labelplan").warning(
        f"Running without the cache in {folder} ({reason}). To save repeating work, set "
        "LABELPLAN_CACHE to a folder that only you can write to."
    )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
