"""Every attempt, kept as soon as it ends, so that no answer is paid for twice.

Unlike the cache of computed work, this one never evicts, and a run does not start without it.
"""

import hashlib
import json
import logging
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from labelplan._autolabel.attempt import Attempt, Problem
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import instructions
from labelplan._core.cache import cache_folder
from labelplan._core.errors import InputError

_ATTEMPT = TypeAdapter(Attempt)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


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
