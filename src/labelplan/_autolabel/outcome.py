"""What a response calls for. Servers disagree on statuses, so an error's words count too."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from http import HTTPStatus
from typing import TYPE_CHECKING

from labelplan._autolabel.cache import Attempt, Problem
from labelplan._autolabel.credentials import KEY
from labelplan._autolabel.prompt import ChatRequest, extras_named, likely_tokens, may_be_cut
from labelplan._autolabel.reply import Choice, Error, Reply, confidence_in, read_reply

if TYPE_CHECKING:
    from httpx2 import Response

LONGEST_WAIT_SECONDS = 300  # a server that asks for more ends the run
_PASSING = (
    HTTPStatus.PAYMENT_REQUIRED,  # if it comes with a delay, while other requests hold the credit
    HTTPStatus.REQUEST_TIMEOUT,
    HTTPStatus.CONFLICT,
    HTTPStatus.TOO_MANY_REQUESTS,
)
_FILTER_FINISH = re.compile(r"filter|refusal|safety|prohibited|blocklist|recitation|spii", re.I)
_FILTER = re.compile(r"content.{0,12}(filter|policy)|prohibited.content|flagged|guardrail", re.I)
_TOO_LONG = re.compile(r"context.(length|window|size)|too.(long|large)|token count.*exceed", re.I)
_BAD_KEY = re.compile(r"api.?key.{0,9}(not valid|invalid|expired)|(valid|incorrect).api.?key", re.I)
_NOT_ALLOWED = re.compile(r"api.?key|permission|authori[sz]|authenticat", re.I)
_NO_CREDIT = re.compile(r"insufficient.(quota|credit|balance|fund)|credit balance", re.I)
_DELAY = re.compile(r"(?:retryDelay|retry in|retry after|again in)\W+((?:[\d.]+ ?[a-z]+ ?)+)", re.I)
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class Then(Enum):
    """What an outcome calls for."""

    KEEP = auto()  # the model has answered, so the server accepts this kind of request
    SKIP = auto()  # the server will not take this item
    RETRY = auto()
    RECONNECT = auto()  # retry, but if the server never answered the address is probably wrong
    SIMPLIFY = auto()  # the server refuses either the item or a part of the request
    RECOUNT = auto()  # the server may have cut the prompt, which a longer one will show
    STOP = auto()  # no other item would fare better


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt
    then: Then
    wait: float = 0  # seconds, where the server asked for a pause


def outcome_of(request: ChatRequest, response: "Response", *, has_key: bool) -> Outcome:
    reply = read_reply(response.text)
    error = reply.failure
    if error or not response.is_success:
        outcome = _failure(request, response, error or Error(message=response.text), has_key)
    elif reply.choices:
        outcome = _answer(request, reply, reply.choices[0])
    else:
        outcome = lost(request, f'The reply is not a chat completion: "{response.text}"')
    # Whatever came of it, the server may have done the work.
    attempt = outcome.attempt
    if reply.usage:
        used = reply.usage.tokens
        attempt = replace(attempt, used=used, measured=True, at_most=used)
    elif response.is_success or response.status_code == HTTPStatus.GATEWAY_TIMEOUT:
        attempt = replace(attempt, at_most=request.most_tokens)
    return replace(outcome, attempt=attempt)


def lost(request: ChatRequest, said: str) -> Outcome:
    """No reply came, but it may have been billed."""
    attempt = Attempt(problem=Problem.FAILED, said=said, at_most=request.most_tokens)
    return Outcome(attempt, Then.RETRY)


def _answer(request: ChatRequest, reply: Reply, choice: Choice) -> Outcome:
    labeller, text, finish = request.labeller, choice.text, choice.finish_reason or ""
    if refusal := choice.refusal or (_FILTER_FINISH.search(finish) and finish):
        return _no_answer(Problem.FILTERED, f'"{refusal}"', Then.SKIP)
    if usage := reply.usage:
        said = f"The server read {usage.prompt_tokens:,} tokens of the prompt."
        if usage.prompt_tokens == request.counted:
            return _too_long(request, said)
        if not request.counted and may_be_cut(labeller, request.question, usage.read):
            return _no_answer(Problem.FAILED, f"{said} That may not be all.", Then.RECOUNT)
    used = likely_tokens(labeller, request.question, text)
    label, unplaced = labeller.reply_format.read(text, labeller.classes, request.question)
    problem = Problem.NO_PLACE if unplaced else Problem.NO_CLASS
    # Only a closed object is known to be whole: a bare 1 may be the start of 10.
    if finish == "length" and not (label and text.rstrip("` \t\r\n").endswith("}")):
        label, problem = "", Problem.CUT_SHORT
    elif not text.strip():
        return Outcome(Attempt(problem=Problem.EMPTY, used=used), Then.RETRY)
    if not label:
        return Outcome(Attempt(problem=problem, said=text, used=used, unplaced=unplaced), Then.KEEP)
    confidence = confidence_in(label, choice.tokens)
    attempt = Attempt(label=label, confidence=confidence, used=used, unplaced=unplaced)
    return Outcome(attempt, Then.KEEP)


def _failure(request: ChatRequest, response: "Response", error: Error, has_key: bool) -> Outcome:
    # An error inside a 200 may carry the status that it would have had.
    status = error.status if response.is_success else response.status_code
    said = f'Status {response.status_code}: "{error.message}" {error.raw or ""}'
    words, wait = error.words, _wait(response)
    if advice := _advice(request, status, words, wait, has_key):
        # An error about a key often quotes a part of it.
        return _no_answer(Problem.FAILED, f"Status {status}. {advice}", Then.STOP)
    if status == HTTPStatus.TOO_MANY_REQUESTS and "request too large" in words.lower():
        return _too_long(request, said)  # larger than a whole minute's allowance
    is_refusal = status not in _PASSING and status < HTTPStatus.INTERNAL_SERVER_ERROR
    is_filtered, is_long = _FILTER.search(words), _TOO_LONG.search(words)
    if is_refusal and is_filtered:
        return _no_answer(Problem.FILTERED, said, Then.SKIP)
    if (is_refusal and is_long) or status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return _too_long(request, said)
    names_extra = status not in _PASSING and extras_named(words, request.extras)
    if not response.is_success and (is_refusal or names_extra):
        return _no_answer(Problem.REFUSED, said, Then.SIMPLIFY)
    if wait > LONGEST_WAIT_SECONDS:
        said = f"The server asks for a pause of {wait / 60:,.0f} minutes. {said}"
        return _no_answer(Problem.FAILED, said, Then.STOP)
    # These are tried again, but may be refusals in disguise, which settle if they recur.
    is_disguised = status == HTTPStatus.BAD_REQUEST or (
        status == HTTPStatus.INTERNAL_SERVER_ERROR and (is_filtered or is_long)
    )
    problem = Problem.REFUSED if is_disguised else Problem.FAILED
    return Outcome(Attempt(problem=problem, said=said), Then.RETRY, wait)


def _no_answer(problem: Problem, said: str, then: Then) -> Outcome:
    return Outcome(Attempt(problem=problem, said=said), then)


def _too_long(request: ChatRequest, said: str) -> Outcome:
    if len(request.labeller.guidelines) > 10 * len(request.question):  # the item is not to blame
        advice = "The guidelines are too long for the server. Shorten them, or raise its context."
        return _no_answer(Problem.FAILED, f"{advice} {said}", Then.STOP)
    return _no_answer(Problem.TOO_LONG, said, Then.SKIP)


def _advice(request: ChatRequest, status: int, words: str, wait: float, has_key: bool) -> str:
    """What to do about an error that every item would meet, or "" for any other."""
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return "It points elsewhere, and texts go only where you say. Correct --base-url."
    names_other_cause = _FILTER.search(words) or extras_named(words, request.extras)
    is_barred = (
        status == HTTPStatus.FORBIDDEN and _NOT_ALLOWED.search(words) and not names_other_cause
    )
    if status == HTTPStatus.UNAUTHORIZED or is_barred or _BAD_KEY.search(words):
        fault = "does not accept the key" if has_key else "needs a key"
        return f"It {fault}. Put the key for this server in {KEY}."
    if (status == HTTPStatus.PAYMENT_REQUIRED and not wait) or _NO_CREDIT.search(words):
        return "The account has no credit left."
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
        return (
            f'It has no model "{request.labeller.served_name}" at that address. '
            "Check --model and --base-url, which usually ends in /v1."
        )
    return ""


def _wait(response: "Response") -> float:
    """The longest delay in the header or the body, such as 7, "45.8s" or "1m30s"."""
    header = f"{response.headers.get('retry-after', '')}s"  # a date is left to the usual pauses
    delays = [header] * header[0].isdigit() + _DELAY.findall(response.text)
    part = rf"(\d+(?:\.\d+)?) ?({'|'.join(_SECONDS)})"
    parts = (re.findall(part, delay.lower()) for delay in delays)
    return max((sum(float(n) * _SECONDS[unit] for n, unit in own) for own in parts), default=0)
