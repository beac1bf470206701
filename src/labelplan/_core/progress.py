"""How far a long stage of a command has got, for whoever is listening."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeAlias

Listener: TypeAlias = Callable[[str, int, int], None]  # the stage, its steps done, and their total


@dataclass
class _Stage:
    name: str
    total: int
    done: int = 0


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_stage: ContextVar[_Stage | None] = ContextVar("stage", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """The outermost listener hears everything."""
    token = _listener.set(_listener.get() or listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(name: str, total: int) -> Iterator[None]:
    """The steps of a stage inside another count toward the outer one."""
    outer = _stage.get()
    token = _stage.set(outer or _Stage(name, total))
    try:
        if not outer:
            advance(0)
        yield
    finally:
        _stage.reset(token)


def advance(steps: int) -> None:
    if now := _stage.get():
        now.done = min(now.done + steps, now.total)
        if listener := _listener.get():
            listener(now.name, now.done, now.total)
