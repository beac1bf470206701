"""Every attempt, kept as soon as it ends so that none is paid for twice, and the cap on them.

Unlike the cache of computed work, this one never evicts, and a run does not start without it.
"""

import json
import logging
import math
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

from pydantic import TypeAdapter, ValidationError

from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import instructions, most_tokens
from labelplan._core.cache import cache_folder
from labelplan._core.errors import InputError
from labelplan._files.written import digest


class Problem(StrEnum):
    """Why an item has no label, in the words of the report."""

    NONE = ""
    NO_CLASS = "the answer is not one of the classes"
    NO_PLACE = "none of the quotes could be placed in the text"
    CUT_SHORT = "the answer was cut short"
    FILTERED = "the server's content filter blocked the item"
    TOO_LONG = "the item is too long for the server"
    GIVEN_UP = "the server would not answer the item in two runs"
    EMPTY = "the reply was empty"
    REFUSED = "the server refused the item"
    FAILED = "the server failed or timed out"
    NO_TEXT = "the item has no text"
    NOT_ASKED = "not asked"


@dataclass(frozen=True, kw_only=True)
class Attempt:
    problem: Problem = Problem.NONE
    label: str = ""
    confidence: float | None = None
    unplaced: int = 0  # quotes that are not in the text, or could be in several places
    said: str = ""  # the start of a reply that is no class, or of the server's error
    max_tokens: int = 0  # the limit that the reply had
    # Tokens are (input, output). `used` is the server's count if `measured`, and else an estimate.
    used: tuple[int, int] = (0, 0)
    measured: bool = False
    at_most: tuple[int, int] = (0, 0)  # what may have been billed, which is what the cap counts

    @property
    def is_reply(self) -> bool:
        return self.problem in (Problem.NONE, Problem.NO_CLASS, Problem.NO_PLACE, Problem.CUT_SHORT)

    def is_final(self, max_tokens: int) -> bool:
        """Whether the item is settled: asking again as things stand would end the same way."""
        if self.problem is Problem.CUT_SHORT:
            return max_tokens <= self.max_tokens
        declined = (Problem.FILTERED, Problem.TOO_LONG, Problem.GIVEN_UP)
        return self.is_reply or self.problem in declined

    def is_reused(self, max_tokens: int) -> bool:
        """Whether a later run takes it as it is. The server's limits may have been raised since."""
        may_pass = self.problem in (Problem.TOO_LONG, Problem.GIVEN_UP)
        return self.is_final(max_tokens) and not may_pass


_ATTEMPT = TypeAdapter(Attempt)


class AnswerCache:
    """The attempts under one address, model and prompt. Texts are kept only as digests."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._lock = database, threading.Lock()
        self._attempts: dict[str, list[Attempt]] = defaultdict(list)
        for key, stored in database.execute("SELECT * FROM attempts ORDER BY rowid"):
            with suppress(ValidationError):
                self._attempts[key].append(_read(stored))

    @property
    def has_reply(self) -> bool:
        """Whether the server has ever answered this prompt, for any item."""
        with self._lock:
            return any(one.is_reply for own in self._attempts.values() for one in own)

    def attempts(self, question: str) -> list[Attempt]:
        return list(self._attempts.get(digest(question), ()))

    def add(self, question: str, attempt: Attempt) -> None:
        key, stored = digest(question), _ATTEMPT.dump_json(attempt)
        with self._lock:
            self._database.execute("INSERT INTO attempts VALUES (?, ?)", (key, stored))
            self._attempts[key].append(attempt)


@contextmanager
def open_cache(labeller: Labeller) -> Iterator[AnswerCache]:
    """The cache, locked so that two runs at once cannot both buy an answer."""
    asked = json.dumps([labeller.address, labeller.served_name, instructions(labeller)])
    path = cache_folder() / "answers" / f"{digest(asked)[:32]}.sqlite"
    try:
        for folder in path.parent.parent, path.parent:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(_connect_or_start_afresh(path)) as database:
            yield AnswerCache(database)
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise InputError(
                "Another run is asking this model with the same prompt. Wait for it to end, so "
                "that no answer is paid for twice."
            ) from error
        raise InputError(
            f'Cannot keep the answers in "{path}" ({error}), so they could be paid for twice. '
            "Set LABELPLAN_CACHE to a folder that you can write to."
        ) from error


def _read(stored: bytes) -> Attempt:
    attempt = _ATTEMPT.validate_json(stored)
    # Version 0.1 saved an empty reply, and so an error inside a 200, as a wrong answer.
    is_blank = attempt.problem is Problem.NO_CLASS and not attempt.said
    return replace(attempt, problem=Problem.EMPTY) if is_blank else attempt


def _connect_or_start_afresh(path: Path) -> sqlite3.Connection:
    try:
        return _connect(path)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
    kept = path.replace(path.with_suffix(".damaged"))
    logging.getLogger("labelplan").warning(
        'The saved answers are damaged, so they will be asked for again. They are in "%s".', kept
    )
    return _connect(path)


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        # In this mode the lock of the first write is held until the connection closes.
        database.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
            "CREATE TABLE IF NOT EXISTS attempts (question TEXT, attempt BLOB); COMMIT;"
        )
    except sqlite3.Error:
        database.close()
        raise
    return database


History: TypeAlias = Mapping[str, Sequence[Attempt]]  # the saved attempts at each question


class Payer:
    """Who pays for a run. A project has a record and a budget, and so has its own."""

    limit = "--max-cost"  # what a message calls the limit

    def room(self, labeller: Labeller, saved: History) -> float:
        """What the run may spend. Earlier runs count toward `max_cost` too."""
        billed = sum(labeller.cost(*old.at_most) for own in saved.values() for old in own)
        return (math.inf if labeller.max_cost is None else labeller.max_cost) - billed

    def pay(self, question: str, attempt: Attempt) -> None:
        """Called as each request ends, from its thread, and before the attempt is saved."""


class Cap:
    def __init__(self, labeller: Labeller, saved: History, payer: Payer) -> None:
        excesses = (
            labeller.cost(*old.at_most)
            - labeller.cost(*most_tokens(labeller, one, old.max_tokens or labeller.max_tokens))
            for one, own in saved.items()
            for old in own
        )
        self.payer, self._labeller = payer, labeller
        self._left = payer.room(labeller, saved)
        self._in_flight: list[float] = []
        # The most by which a bill has passed its bound, as where a server adds its own prompt.
        self._surcharge = max([0.0, *excesses])
        self._changed = threading.Condition()

    def reserve(self, most: tuple[int, int], given_up: Callable[[], bool]) -> float | None:
        """The amount set aside, or None if there is no room even when nothing is in flight."""
        with self._changed:
            while not given_up():
                amount = self._labeller.cost(*most) + self._surcharge
                if amount + sum(self._in_flight) <= self._left:
                    self._in_flight.append(amount)
                    return amount
                if not self._in_flight:
                    break
                self._changed.wait()
            return None

    def settle(self, reserved: float, attempt: Attempt) -> None:
        with self._changed:
            billed = self._labeller.cost(*attempt.at_most)
            self._in_flight.remove(reserved)
            self._left -= billed
            self._surcharge += max(billed - reserved, 0)
            self._changed.notify_all()
