"""One request to the server, and what its failure means. Only this module sees the key."""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from http import HTTPStatus
from typing import Any

from labelplan._autolabel.attempt import Attempt, Problem
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.reply import read_reply
from labelplan._autolabel.request import Extras, named_in, request_body
from labelplan._autolabel.tokens import most_tokens
from labelplan._core.errors import InputError
from labelplan._core.extras import check_installed

KEY_VARIABLES = ("LABELPLAN_API_KEY", "OPENAI_API_KEY")
SAID_CHARACTERS = 300
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)


class Then(Enum):
    """What an outcome calls for."""

    KEEP = auto()
    RETRY = auto()
    RECONNECT = auto()  # retry, but if the server never answered the address is probably wrong
    SIMPLIFY = auto()  # the server refuses either the item or a part of the request
    STOP = auto()  # no other item would fare better


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt
    then: Then
    wait: float = 0  # seconds, where the server asked for a pause


class Server:
    def __init__(self, labeller: Labeller) -> None:
        check_installed("llm", "autolabel")
        import openai

        self._labeller, self._key = labeller, _key()
        if self._key and not labeller.is_local and labeller.address.lower().startswith("http:"):
            logging.getLogger("labelplan").warning(
                "The key travels unencrypted, as the address starts with http and not https."
            )
        self._headers: dict[str, Any] = {} if self._key else {"Authorization": openai.Omit()}
        self._client = openai.OpenAI(
            base_url=labeller.address,
            api_key=self._key or "none",
            timeout=labeller.timeout,
            max_retries=0,  # each retry has to pass the cap
            # A redirect, or a proxy before a local server, would take the texts to another host.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not labeller.is_local
            ),
        )

    def close(self) -> None:
        self._client.close()

    def send(self, question: str, extras: Extras) -> Outcome:
        outcome = self._send(question, extras)
        said = outcome.attempt.said
        said = said.replace(self._key, "[the key]") if self._key else said
        said = " ".join(said.encode(errors="replace").decode().split())[:SAID_CHARACTERS]
        return replace(outcome, attempt=replace(outcome.attempt, said=said))

    def _send(self, question: str, extras: Extras) -> Outcome:
        import openai

        body = request_body(self._labeller, question, extras)
        create = self._client.chat.completions.with_raw_response.create
        try:
            reply = create(**body, extra_headers=self._headers).text
        except openai.APIStatusError as error:
            return self._refusal(error.response, question, extras)
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
                said = f"No connection ({error.__cause__}). Check --base-url and the server."
                return Outcome(Attempt(problem=Problem.FAILED, said=said), Then.RECONNECT)
            if isinstance(error, openai.APITimeoutError):
                waited = f"{self._labeller.timeout:g} seconds"
                return self._lost(
                    question, f"No answer in {waited}. Raise --timeout if it is slow."
                )
            return self._lost(question, "The connection broke.")
        if attempt := read_reply(reply, question, self._labeller):
            return Outcome(attempt, Then.KEEP)
        return self._lost(question, f'The reply is not a chat completion: "{reply}"')

    def _lost(self, question: str, said: str) -> Outcome:
        """The server may have done the work, and billed it."""
        at_most = most_tokens(self._labeller, question)
        return Outcome(Attempt(problem=Problem.FAILED, said=said, at_most=at_most), Then.RETRY)

    def _refusal(self, response: Any, question: str, extras: Extras) -> Outcome:
        status, message = response.status_code, _message(response)
        said = f'Status {status}: "{message}"'
        if advice := self._advice(status, response.text):
            # An error about a key often quotes a part of it.
            said = f"Status {status}. {advice}"
            return Outcome(Attempt(problem=Problem.FAILED, said=said), Then.STOP)
        if status == HTTPStatus.GATEWAY_TIMEOUT:
            return self._lost(question, said)
        is_fault = status >= HTTPStatus.INTERNAL_SERVER_ERROR and not named_in(message, extras)
        if status in _PASSING or is_fault:
            return Outcome(Attempt(problem=Problem.FAILED, said=said), Then.RETRY, _wait(response))
        return Outcome(Attempt(problem=Problem.REFUSED, said=said), Then.SIMPLIFY)

    def _advice(self, status: int, body: str) -> str:
        """What to do about an error that every item would meet, or "" for any other."""
        if status < HTTPStatus.BAD_REQUEST:
            return "It points elsewhere, and texts go only where you say. Correct --base-url."
        if status == HTTPStatus.UNAUTHORIZED:
            fault = "does not accept the key" if self._key else "needs a key"
            return f"It {fault}. Put the key for this server in {KEY_VARIABLES[0]}."
        if status == HTTPStatus.PAYMENT_REQUIRED or "insufficient_quota" in body:
            return "The account has no credit left."
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
            return (
                f'It has no model "{self._labeller.served_name}" at that address. '
                "Check --model and --base-url, which usually ends in /v1."
            )
        return ""


def _key() -> str:
    """The first variable that is set decides, so an empty one keeps the other's key at home."""
    name = next((name for name in KEY_VARIABLES if name in os.environ), KEY_VARIABLES[0])
    key = os.environ.get(name, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{name} holds characters that no key has. Copy the key again.")
    return key


def _message(response: Any) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(response.json()["error"]["message"])
    return str(response.text)


def _wait(response: Any) -> float:
    with suppress(ValueError):  # a date, which the usual backing off covers
        return max(0.0, float(response.headers.get("retry-after", 0)))
    return 0
