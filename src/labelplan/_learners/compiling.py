"""numba's cache of machine code, made safe: whatever cannot be loaded is compiled again."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, and so needs no counts of references.

    numba would update those atomically for every row, which takes longer than the arithmetic.
    """
    return compiled(function, _nrt=False)


def compiled(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # no folder is writable, so compile on every run
        dispatcher._cache = _Cache(function)  # as cache=True does with numba's own
    return dispatcher


class _WithChecksum(CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code may still unpickle, and then it crashes the process."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        data = dumps(super().reduce(result))
        return zlib.crc32(data), data

    def rebuild(self, context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, data = payload
        return (
            super().rebuild(context, pickle.loads(data)) if checksum == zlib.crc32(data) else None
        )


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _WithChecksum

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(signature, result)
