"""Compiling with numba, which never depends on its cache being writable or readable."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any

import numba

_jit = partial(numba.njit, nogil=True, error_model="numpy")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, and so needs no counts of references.

    numba would update those atomically for every row, which takes longer than the arithmetic.
    Its machine code is cached as part of the `compiled` function that calls it.
    """
    return _jit(function, _nrt=False)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It must raise no error, as it would be run again."""
    uncached = _jit(function)
    try:
        cached = _jit(function, cache=True)
    except RuntimeError:  # no folder is writable, so compile on every run
        return uncached

    @wraps(function)
    def call(*args: Any) -> Any:
        with suppress(Exception):  # a damaged cache can raise anything
            return cached(*args)
        with suppress(OSError):
            # This empties the cache. On `cached`, it would free code that other threads run.
            _jit(function, cache=True).recompile()
        with suppress(Exception):
            return cached(*args)
        return uncached(*args)

    return call
