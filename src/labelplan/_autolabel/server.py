"""One request to the server, by plain HTTP: a provider's own client adds secrets unasked."""

import logging
from dataclasses import replace

from labelplan._autolabel.cache import Attempt, Problem
from labelplan._autolabel.credentials import credentials
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.outcome import Outcome, Then, lost, outcome_of
from labelplan._autolabel.prompt import Request
from labelplan._core.errors import InputError, check_installed

SAID_CHARACTERS = 300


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
        if self._key and not labeller.is_local and self._url.scheme == "http":
            logging.getLogger("labelplan").warning(
                "The key travels unencrypted, as the address starts with http and not https."
            )
        try:
            self._client = httpx2.Client(
                headers=headers,
                timeout=labeller.timeout,
                limits=httpx2.Limits(max_connections=labeller.concurrency),
                # A redirect, or a proxy before a local server, takes the texts to another host.
                follow_redirects=False,
                trust_env=not labeller.is_local,
            )
        except (httpx2.InvalidURL, ValueError, OSError):
            raise InputError(  # without the cause, which may quote a proxy's password
                "The environment names a proxy or a certificate that cannot be used. Check "
                "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY, which start with http://, https:// or "
                "socks5://, and then NO_PROXY and SSL_CERT_FILE."
            ) from None

    def close(self) -> None:
        self._client.close()

    def send(self, request: Request) -> Outcome:
        outcome = self._send(request)
        said = outcome.attempt.said
        said = said.replace(self._key, "[the key]") if self._key else said
        said = " ".join(said.encode(errors="replace").decode().split())[:SAID_CHARACTERS]
        attempt = replace(outcome.attempt, said=said, max_tokens=request.max_tokens)
        return replace(outcome, attempt=attempt)

    def _send(self, request: Request) -> Outcome:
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
