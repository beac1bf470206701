"""Work kept on disk between runs. A run never depends on it: what cannot be read is computed."""

import hashlib
import json
import logging
import os
import sqlite3
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import diskcache
import numpy as np
import platformdirs
from numpy.lib.format import read_array, write_array

# Results to bytes and back, exactly. Unlike a pickle, the bytes cannot name code to run.
#
# They are a line of JSON, followed by the arrays in NumPy's own format. In the JSON, whatever JSON
# lacks is a pair of a type's name and its content. `kind` is the result's type annotation, and only
# the dataclasses, named tuples and enums that it reaches through their fields can be built.

_CONTAINERS = (list, tuple, set, frozenset, dict)


def pack(value: object, kind: object) -> bytes:
    """Raises TypeError or ValueError for a value that would not come back the same."""
    names, arrays = {own: name for name, own in _types(kind).items()}, BytesIO()

    def plain(part: Any) -> Any:
        own = type(part)
        if part is None or own in (bool, int, float, str):
            return part
        if own is np.ndarray or isinstance(part, np.generic):
            write_array(arrays, np.asarray(part), allow_pickle=False)
            return ["array" if own is np.ndarray else "scalar", None]
        if own not in names:
            raise TypeError(f"{kind} does not declare {own}")
        if own in _CONTAINERS:
            return [names[own], [plain(one) for one in (part.items() if own is dict else part)]]
        if isinstance(part, Enum):
            return [names[own], plain(part.value)]
        return [names[own], {name: plain(getattr(part, name)) for name in _fields(own)}]

    return json.dumps(plain(value)).encode() + b"\n" + arrays.getvalue()


def unpack(data: bytes, kind: object) -> Any:
    """Raises an error for bytes that `pack` did not make from the types as they are now."""
    types, stream = _types(kind), BytesIO(data)

    def built(part: Any) -> Any:
        if not isinstance(part, list):
            return part
        name, content = part
        if name in ("array", "scalar"):
            array = read_array(stream, allow_pickle=False)
            return array if name == "array" else array[()]
        own = types[name]
        if own in _CONTAINERS:
            return own(map(built, content))
        if issubclass(own, Enum):
            return own(built(content))
        if list(content) != _fields(own):  # or a new field's default would pass for a result
            raise ValueError(f"the fields of {name} have changed")
        return own(**{field: built(one) for field, one in content.items()})

    return built(json.loads(stream.readline()))


def _types(kind: object) -> dict[str, Any]:
    found: set[Any] = set(_CONTAINERS)
    waiting: list[Any] = [kind]
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        own = get_origin(hint) or hint
        is_record = is_dataclass(own) or hasattr(own, "_fields")
        if isinstance(own, type) and own not in found and (is_record or issubclass(own, Enum)):
            found.add(own)
            waiting += get_type_hints(own).values() if is_record else ()
    return {f"{own.__module__}.{own.__qualname__}": own for own in found}


def _fields(own: Any) -> list[str]:
    return [one.name for one in fields(own) if one.init] if is_dataclass(own) else [*own._fields]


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
