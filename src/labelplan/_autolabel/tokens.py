"""Token counts from the text alone: a likely one, one that cannot be passed, and one too low."""

import json
import math

from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import answer_schema, instructions

BYTES_PER_TOKEN = 4  # the usual rule for English
TEMPLATE_TOKENS = 64  # room for the roles and markers that a server puts round the messages
SMALLEST_CONTEXT = 500  # tokens; a lower count is a server's way of counting, and not a cut
MOST_CHARACTERS_PER_TOKEN = 6  # English has four or five, and other scripts have fewer


def likely_tokens(labeller: Labeller, question: str, reply: str) -> tuple[int, int]:
    sent, received = _size(instructions(labeller) + question), _size(reply)
    return math.ceil(sent / BYTES_PER_TOKEN), math.ceil(received / BYTES_PER_TOKEN)


def most_tokens(labeller: Labeller, question: str, max_tokens: int) -> tuple[int, int]:
    """A token is at least one byte. Some servers bill the schema as input."""
    sent = instructions(labeller) + question + json.dumps(answer_schema(labeller))
    return _size(sent) + TEMPLATE_TOKENS, max_tokens


def may_be_cut(labeller: Labeller, question: str, counted: int) -> bool:
    """Whether the server's count is too low for the prompt, or is the size of a context.

    Ollama keeps as many tokens as its context holds, or half as many, give or take a few.
    """
    sent = instructions(labeller) + question
    is_low = counted < len(sent) / MOST_CHARACTERS_PER_TOKEN
    is_round = abs(math.remainder(counted, 1024)) <= 4
    return SMALLEST_CONTEXT <= counted < _size(sent) and (is_low or is_round)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
