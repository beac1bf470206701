"""A request's body, with or without the parts that some servers refuse."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import answer_schema, instructions
from labelplan._autolabel.tokens import most_tokens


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
_PADDING = " \t" * 8  # adds tokens to a JSON object, and no meaning


@dataclass(frozen=True)
class Request:
    labeller: Labeller
    question: str
    extras: Extras
    max_tokens: int
    # The server's count of this prompt's tokens, if that is in doubt. The prompt is then padded,
    # and a count that does not grow shows that the server cuts it.
    counted: int = 0

    @property
    def most_tokens(self) -> tuple[int, int]:
        return most_tokens(self.labeller, self._item, self.max_tokens)

    @property
    def body(self) -> dict[str, Any]:
        labeller, extras, told = self.labeller, self.extras, instructions(self.labeller)
        messages = [{"role": "system", "content": told}, {"role": "user", "content": self._item}]
        if Extra.SYSTEM_ROLE not in extras:
            messages = [{"role": "user", "content": f"{told}\n\n{self._item}"}]
        limit = "max_tokens" if Extra.MAX_TOKENS in extras else "max_completion_tokens"
        body = {"model": labeller.served_name, "messages": messages, limit: self.max_tokens}
        optional: dict[Extra, dict[str, Any]] = {
            Extra.LOGPROBS: {"logprobs": True, "top_logprobs": 1},  # llama.cpp needs both
            Extra.SCHEMA: {"response_format": answer_schema(labeller)},
            Extra.TEMPERATURE: {"temperature": 0},
        }
        for extra, fields in optional.items():
            body |= fields if extra in extras else {}
        return body

    @property
    def _item(self) -> str:
        return self.question.replace("{", "{" + _PADDING, 1) if self.counted else self.question


def named_in(error: str, extras: Extras) -> Extras:
    return frozenset(extra for extra in extras if re.search(extra.value, error, re.I))


def next_to_try(refusals: dict[Extras, str]) -> Extras | None:
    """The extras for the next request, given the error that each earlier set of them met."""
    named = frozenset().union(*(named_in(error, tried) for tried, error in refusals.items()))
    candidates = (ALL_EXTRAS - named - guess for guess in (set(), *_GUESSES))
    return next((extras for extras in candidates if extras not in refusals), None)
