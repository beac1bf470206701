"""A request's body, with or without the parts that some servers refuse."""

import re
from enum import Enum
from typing import Any

from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import answer_schema, instructions


class Extra(Enum):
    """Each part, with the words by which an error names it."""

    LOGPROBS = r"log.?prob"
    SCHEMA = r"response.?format|schema|grammar|structured"
    TEMPERATURE = r"temperature"
    MAX_TOKENS = r"max_completion_tokens|unsupported.{0,20}max_tokens"  # newer models' name for it
    SYSTEM_ROLE = r"system.{0,20}(role|message|prompt)|role.{0,40}system|developer instruction"


Extras = frozenset[Extra]
ALL_EXTRAS = frozenset(Extra)
# What to leave out, in turn, when a server refuses without saying why.
_GUESSES = ({Extra.LOGPROBS}, {Extra.SCHEMA}, {Extra.LOGPROBS, Extra.SCHEMA})


def request_body(labeller: Labeller, question: str, extras: Extras) -> dict[str, Any]:
    told = instructions(labeller)
    messages = [{"role": "system", "content": told}, {"role": "user", "content": question}]
    if Extra.SYSTEM_ROLE not in extras:
        messages = [{"role": "user", "content": f"{told}\n\n{question}"}]
    limit = "max_tokens" if Extra.MAX_TOKENS in extras else "max_completion_tokens"
    body = {"model": labeller.served_name, "messages": messages, limit: labeller.max_tokens}
    optional: dict[Extra, dict[str, Any]] = {
        Extra.LOGPROBS: {"logprobs": True, "top_logprobs": 1},  # llama.cpp gives none without both
        Extra.SCHEMA: {"response_format": answer_schema(labeller)},
        Extra.TEMPERATURE: {"temperature": 0},
    }
    for extra, fields in optional.items():
        body |= fields if extra in extras else {}
    return body


def named_in(error: str, extras: Extras) -> Extras:
    return frozenset(extra for extra in extras if re.search(extra.value, error, re.I))


def next_to_try(refusals: dict[Extras, str]) -> Extras | None:
    """The extras for the next request, given the error that each earlier set of them met."""
    named = frozenset().union(*(named_in(error, tried) for tried, error in refusals.items()))
    candidates = (ALL_EXTRAS - named - guess for guess in (set(), *_GUESSES))
    return next((extras for extras in candidates if extras not in refusals), None)
