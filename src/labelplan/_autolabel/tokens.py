"""Token counts where the server has given none: a likely one, and one that cannot be passed."""

import json
import math

from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.prompt import answer_schema, instructions

BYTES_PER_TOKEN = 4  # the usual rule for English
TEMPLATE_TOKENS = 64  # room for the roles and markers that a server puts round the messages


def likely_tokens(labeller: Labeller, question: str, reply: str) -> tuple[int, int]:
    sent, received = _size(instructions(labeller) + question), _size(reply)
    return math.ceil(sent / BYTES_PER_TOKEN), math.ceil(received / BYTES_PER_TOKEN)


def most_tokens(labeller: Labeller, question: str) -> tuple[int, int]:
    """A token is at least one byte. Some servers bill the schema as input."""
    sent = instructions(labeller) + question + json.dumps(answer_schema(labeller))
    return _size(sent) + TEMPLATE_TOKENS, labeller.max_tokens


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
