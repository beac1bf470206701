"""The headers that say who is asking. Nothing else in the package reads the environment."""

import os
import re
from typing import TYPE_CHECKING

from labelplan._core.errors import InputError

if TYPE_CHECKING:
    from httpx2 import URL

KEY = "LABELPLAN_API_KEY"
_OPENAI = re.compile(r"([a-z]+\.)?api\.openai\.com")  # with its regions, such as eu.api.openai.com
_HEADER_NAME = re.compile(r"[a-z0-9_.-]+")


def credentials(url: "URL") -> dict[str, str]:
    """`url` is the one that is sent to, so that no second parser can find another host in it."""
    key, headers = secret_in(KEY), {}
    if url.scheme == "https" and url.port in (None, 443) and _OPENAI.fullmatch(url.host):
        key = key or secret_in("OPENAI_API_KEY")
        headers = {
            "openai-organization": secret_in("OPENAI_ORG_ID"),
            "openai-project": secret_in("OPENAI_PROJECT_ID"),
        } | _custom_headers("OPENAI_CUSTOM_HEADERS")
    headers = {"authorization": key and f"Bearer {key}"} | headers
    return {name: value for name, value in headers.items() if value}


def _custom_headers(variable: str) -> dict[str, str]:
    lines = [line.split(":", 1) for line in os.environ.get(variable, "").split("\n") if ":" in line]
    headers = {name.strip().lower(): secret_in(variable, value) for name, value in lines}
    if not all(map(_HEADER_NAME.fullmatch, headers)):
        raise InputError(f'{variable} names a header wrongly. Write each line as "Name: value".')
    return headers


def secret_in(variable: str, part: str | None = None) -> str:
    value = (os.environ.get(variable, "") if part is None else part).strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{variable} holds characters that cannot be sent. Copy it again.")
    return value
