"""Asking many questions: concurrency, retries, the cap, and when to stop."""

import itertools
import logging
import random
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace

import pandas as pd

from labelplan._autolabel.cache import AnswerCache, Attempt, Cap, Payer, Problem, open_cache
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.outcome import Outcome, Then
from labelplan._autolabel.prompt import ALL_EXTRAS, ChatRequest, Extras, next_to_try, questions
from labelplan._autolabel.server import Server
from labelplan._autolabel.summary import AutolabelFindings, Standing, answers_table, summarise
from labelplan._core.errors import InputError
from labelplan._files.written import digest

FIRST_PAUSE_SECONDS = 0.5  # it doubles with each retry
LONGEST_PAUSE_SECONDS = 60
FIRST_CONNECTION_RETRIES = 1
FIRST_MAX_TOKENS = 100  # enough for a model that does not think, and little to set aside
# Items in a row without a label, after which the rest are not worth the time or the money.
GIVE_UP_AFTER = 25
GIVE_UP_AFTER_FAULTS = 5
CAP_REACHED = "The next answer could have passed {}. Raise it to go on."
_UNANSWERED = (Problem.REFUSED, Problem.EMPTY, Problem.GIVEN_UP)


class Run:
    """Fills the cache. `stopped` says why it ended early, if it did."""

    def __init__(self, labeller: Labeller, server: Server, cache: AnswerCache, cap: Cap) -> None:
        self._labeller, self._server, self._cache, self._cap = labeller, server, cache, cap
        self._extras: Extras | None = None  # what the server accepts, once it has replied
        self._max_tokens = min(FIRST_MAX_TOKENS, labeller.max_tokens)  # until a label needs more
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
        before = next(reversed(self._cache.attempts(question)), Attempt()).problem
        limit = self._labeller.max_tokens if before is Problem.CUT_SHORT else self._max_tokens
        extras = ALL_EXTRAS if self._extras is None else self._extras
        attempt = self._adapt(ChatRequest(self._labeller, question, extras, limit))
        # One refusal may be about the server's state. A second run's, from a server that has
        # answered other items, is about the item, which must not keep a round open.
        is_repeated = attempt and attempt.problem in _UNANSWERED and before in _UNANSWERED
        if attempt and is_repeated and self._cache.has_reply:
            attempt = Attempt(problem=Problem.GIVEN_UP, said=attempt.said)
            self._save(question, attempt)
        return attempt

    def _adapt(self, request: ChatRequest) -> Attempt | None:
        """Sends the request, and changes it for as long as that could help."""
        refusals: dict[Extras, str] = {}
        while outcome := self._send_with_retries(request):
            attempt = outcome.attempt
            if outcome.then is Then.KEEP:
                self._extras = request.extras
            if attempt.label:
                self._max_tokens = max(self._max_tokens, request.max_tokens)
            if outcome.then is Then.RECOUNT:
                request = replace(request, counted=attempt.used[0])
            elif attempt.is_reply and not attempt.is_final(self._labeller.max_tokens):
                request = replace(request, max_tokens=self._labeller.max_tokens)
            elif outcome.then is Then.SIMPLIFY and self._extras is None:
                refusals[request.extras] = attempt.said
                if (simpler := next_to_try(refusals)) is None:
                    return attempt
                request = replace(request, extras=simpler)
            else:
                return attempt
        return None

    def _send_with_retries(self, request: ChatRequest) -> Outcome | None:
        retries = 0
        while outcome := self._send(request):
            allowed = self._labeller.retries
            is_unknown_address = outcome.then is Then.RECONNECT and self._extras is None
            if is_unknown_address:
                allowed = min(allowed, FIRST_CONNECTION_RETRIES)
            if outcome.then is Then.STOP or (is_unknown_address and retries == allowed):
                self._stop(outcome.attempt.said)
            if outcome.then not in (Then.RETRY, Then.RECONNECT) or retries == allowed:
                return outcome
            pause = FIRST_PAUSE_SECONDS * 2**retries * random.uniform(0.75, 1)  # out of step
            self._halt.wait(max(min(pause, LONGEST_PAUSE_SECONDS), outcome.wait))
            retries += 1
        return None

    def _send(self, request: ChatRequest) -> Outcome | None:
        most = request.most_tokens
        reserved = self._cap.reserve(most, given_up=self._halt.is_set)
        if reserved is None:
            self._stop(CAP_REACHED.format(self._cap.payer.limit))
            return None
        attempt = Attempt(problem=Problem.FAILED, at_most=most)
        try:
            outcome = self._server.send(request)
            attempt = outcome.attempt
            self._save(request.question, attempt)
        finally:
            self._cap.settle(reserved, attempt)
        return outcome

    def _save(self, question: str, attempt: Attempt) -> None:
        self._cap.payer.pay(question, attempt)
        self._cache.add(question, attempt)

    def _watch(self, attempt: Attempt, is_last: bool) -> None:
        self._unlabelled = [] if attempt.label else [*self._unlabelled, attempt]
        kinds = {Problem.FAILED, Problem.EMPTY}
        if self._extras is None:  # a server that has only refused is unlikely to do otherwise
            kinds.add(Problem.REFUSED)
        faults = sum(one.problem in kinds for one in self._unlabelled)
        is_hopeless = len(self._unlabelled) >= GIVE_UP_AFTER or faults >= GIVE_UP_AFTER_FAULTS
        if is_hopeless and not is_last:
            self._stop(f"{len(self._unlabelled)} items in a row got no label.")

    def _stop(self, reason: str) -> None:
        if not self._halt.is_set():
            self.stopped = reason
            self._halt.set()


def ask_model(
    items: pd.DataFrame,
    labeller: Labeller,
    payer: Payer,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[pd.DataFrame, AutolabelFindings]:
    """The model's answer to each row of `items`, which has the columns `item` and `text`.

    The table has `item`, `annotator`, `label` ("" if there is none), `confidence`, `problem` (why
    there is none) and `retry` (False once the row is settled, with a label or without).
    """
    asked = _questions(items)
    with open_cache(labeller) as cache, closing(Server(labeller)) as server:
        before = _standing(labeller, asked, cache)
        # By digest, so that a run that stops early has labelled a random sample. Texts that have
        # failed go last, so that they cannot stop every later run too.
        order = sorted(before.to_ask, key=lambda one: (len(before.history[one]), digest(one)))
        total = len(before.history)
        done = itertools.count(total - len(order) + 1)
        run = Run(labeller, server, cache, Cap(labeller, before.history, payer))
        run.ask_all(order, lambda: progress(next(done), total) if progress else None)
        now = _standing(labeller, asked, cache)
    if not any(one.is_reply or one.is_final(labeller.max_tokens) for one in now.attempts):
        raise InputError(_no_reply(now, run.stopped, payer.limit))
    return answers_table(items, now), summarise(before, now, stopped=run.stopped)


def estimate(items: pd.DataFrame, labeller: Labeller) -> AutolabelFindings:
    """The prompt and the likely cost. Nothing is sent."""
    asked = _questions(items)
    with open_cache(labeller) as cache:
        now = _standing(labeller, asked, cache)
    return summarise(now, now, dry_run=True)


def _questions(items: pd.DataFrame) -> list[str]:
    asked = questions(items)
    if not any(asked):
        raise InputError("The items have no text to show the model. Name its column with --text.")
    return asked


def _standing(labeller: Labeller, asked: Sequence[str], cache: AnswerCache) -> Standing:
    return Standing(labeller, asked, {one: cache.attempts(one) for one in asked if one})


def _no_reply(now: Standing, stopped: str, limit: str) -> str:
    said = next((attempt.said for attempt in now.latest if attempt.said), "")
    if stopped == CAP_REACHED.format(limit):
        return f"There is too little of {limit} to be sure of one answer. Raise it. {said}".strip()
    reason = stopped if said in stopped else f"{stopped} {said}".strip()
    return f'The server at "{now.labeller.address}" gave no answer. {reason}'
