"""Asking many questions: concurrency, retries, the cap, and when to give up."""

import logging
import random
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from labelplan._autolabel.attempt import Attempt, Problem
from labelplan._autolabel.cache import AnswerCache
from labelplan._autolabel.cap import Cap
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.request import ALL_EXTRAS, Extras, next_to_try
from labelplan._autolabel.server import Outcome, Server, Then
from labelplan._autolabel.tokens import most_tokens

FIRST_PAUSE_SECONDS = 0.5  # it doubles with each retry
LONGEST_PAUSE_SECONDS = 60
FIRST_CONNECTION_RETRIES = 1
# Items in a row without a label, after which the rest are not worth the time or the money.
GIVE_UP_AFTER = 25
GIVE_UP_AFTER_FAULTS = 5
CAP_REACHED = "The next answer could have passed {}. Raise it to go on."


class Run:
    """Fills the cache. `stopped` says why it ended early, if it did."""

    def __init__(self, labeller: Labeller, server: Server, cache: AnswerCache, cap: Cap) -> None:
        self._labeller, self._server, self._cache, self._cap = labeller, server, cache, cap
        self._extras: Extras | None = None  # what the server accepts, once it has replied
        self._halt = threading.Event()
        self._unlabelled: list[Attempt] = []  # the last attempts at items since the last label
        self.stopped = ""

    def ask_all(self, questions: Sequence[str], count_one: Callable[[], None]) -> None:
        waiting = list(reversed(questions))
        running: set[Future[Attempt | None]] = set()
        with ThreadPoolExecutor(self._labeller.concurrency) as threads:
            try:
                while running or (waiting and not self._halt.is_set()):
                    # One at a time until a reply shows what the server accepts and bills.
                    room = 1 if self._extras is None else self._labeller.concurrency
                    while waiting and len(running) < room and not self._halt.is_set():
                        running.add(threads.submit(self._ask, waiting.pop()))
                    ended, running = wait(running, return_when=FIRST_COMPLETED)
                    for attempt in filter(None, (one.result() for one in ended)):
                        self._watch(attempt, is_last=not waiting)
                        count_one()
            except KeyboardInterrupt:
                logging.getLogger("labelplan").warning(
                    "Stopping once the answers under way are saved. The same command goes on "
                    "from there."
                )
                raise
            finally:
                self._halt.set()

    def _ask(self, question: str) -> Attempt | None:
        """The last attempt at a question, or None if the run ended before it had an outcome."""
        refusals: dict[Extras, str] = {}
        extras = ALL_EXTRAS if self._extras is None else self._extras
        while outcome := self._send_with_retries(question, extras):
            if outcome.then is Then.KEEP:
                self._extras = extras
            if outcome.then is not Then.SIMPLIFY or self._extras is not None:
                return outcome.attempt
            refusals[extras] = outcome.attempt.said
            if (simpler := next_to_try(refusals)) is None:
                return outcome.attempt
            extras = simpler
        return None

    def _send_with_retries(self, question: str, extras: Extras) -> Outcome | None:
        retries = 0
        while outcome := self._send(question, extras):
            allowed = self._labeller.retries
            is_unknown_address = outcome.then is Then.RECONNECT and self._extras is None
            if is_unknown_address:
                allowed = min(allowed, FIRST_CONNECTION_RETRIES)
            if outcome.then is Then.STOP or (is_unknown_address and retries == allowed):
                self._stop(outcome.attempt.said)
            if outcome.then not in (Then.RETRY, Then.RECONNECT) or retries == allowed:
                return outcome
            pause = FIRST_PAUSE_SECONDS * 2**retries * random.uniform(0.75, 1)  # out of step
            self._halt.wait(min(max(pause, outcome.wait), LONGEST_PAUSE_SECONDS))
            retries += 1
        return None

    def _send(self, question: str, extras: Extras) -> Outcome | None:
        most = most_tokens(self._labeller, question)
        reserved = self._cap.reserve(most, given_up=self._halt.is_set)
        if reserved is None:
            self._stop(CAP_REACHED.format(self._cap.payer.limit))
            return None
        attempt = Attempt(problem=Problem.FAILED, at_most=most)
        try:
            outcome = self._server.send(question, extras)
            attempt = outcome.attempt
            self._cap.payer.pay(question, attempt)
            self._cache.add(question, attempt)
        finally:
            self._cap.settle(reserved, attempt)
        return outcome

    def _watch(self, attempt: Attempt, is_last: bool) -> None:
        self._unlabelled = [] if attempt.label else [*self._unlabelled, attempt]
        faults = sum(one.problem is Problem.FAILED for one in self._unlabelled)
        is_hopeless = len(self._unlabelled) >= GIVE_UP_AFTER or faults >= GIVE_UP_AFTER_FAULTS
        if is_hopeless and not is_last:
            self._stop(f"{len(self._unlabelled)} items in a row got no label.")

    def _stop(self, reason: str) -> None:
        if not self._halt.is_set():
            self.stopped = reason
            self._halt.set()
