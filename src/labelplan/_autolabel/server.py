"""One request to the server, by plain HTTP: a provider's own client adds secrets unasked."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from labelplan._autolabel.cache import Attempt, Problem
from labelplan._autolabel.credentials import credentials
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.outcome import Outcome, Then, lost, outcome_of
from labelplan._autolabel.prompt import ChatRequest
from labelplan._core.errors import InputError, check_installed

if TYPE_CHECKING:
    from httpx2 import Client

SAID_CHARACTERS = 300


def client_for(address: str, is_local: bool, has_key: bool, **settings: Any) -> "Client":
    import httpx2

    if has_key and not is_local and address.lower().startswith("http:"):
        logging.getLogger("labelplan").warning(
            "The key travels unencrypted, as the address starts with http and not https."
        )
    try:
        # A redirect, or a proxy before a local server, takes the texts to another host.
        return httpx2.Client(follow_redirects=False, trust_env=not is_local, **settings)
    except (httpx2.InvalidURL, ValueError, OSError, ImportError):
        raise InputError(  # without the cause, which may quote a proxy's password
            "The environment names a proxy or a certificate that cannot be used. Check "
            "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY, which start with http://, https:// or, with "
            'the extra "llm", socks5://, and then NO_PROXY and SSL_CERT_FILE.'
        ) from None


class Server:
    def __init__(self, labeller: Labeller) -> None:
        check_installed("llm", "autolabel")
        import httpx2

        try:
            self._url = httpx2.URL(f"{labeller.address}/chat/completions")
            headers = credentials(self._url)
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise InputError(f"--base-url is not a web address ({error}).") from error
        self._key = headers.get("authorization", "").removeprefix("Bearer ")
        limits = httpx2.Limits(max_connections=labeller.concurrency)
        self._client = client_for(
            labeller.address,
            labeller.is_local,
            bool(self._key),
            headers=headers,
            timeout=labeller.timeout,
            limits=limits,
        )

    def close(self) -> None:
        self._client.close()

    def send(self, request: ChatRequest) -> Outcome:
        outcome = self._send(request)
        said = outcome.attempt.said
        said = said.replace(self._key, "[the key]") if self._key else said
        said = " ".join(said.encode(errors="replace").decode().split())[:SAID_CHARACTERS]
        attempt = replace(outcome.attempt, said=said, max_tokens=request.max_tokens)
        return replace(outcome, attempt=attempt)

    def _send(self, request: ChatRequest) -> Outcome:
        import httpx2

        try:
            response = self._client.post(self._url, json=request.body)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            said = f"No connection ({error}). Check --base-url and the server."
            return Outcome(Attempt(problem=Problem.FAILED, said=said), Then.RECONNECT)
        except httpx2.TimeoutException:
            waited = f"{request.labeller.timeout:g} seconds"
            return lost(request, f"No answer in {waited}. Raise --timeout if it is slow.")
        except httpx2.RequestError:
            return lost(request, "The connection broke.")
        return outcome_of(request, response, has_key=bool(self._key))
