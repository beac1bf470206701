"""One request's outcome, which is what the cache keeps."""

from dataclasses import dataclass
from enum import StrEnum


class Problem(StrEnum):
    """Why an item has no label, in the words of the report."""

    NONE = ""
    NO_CLASS = "the answer is not one of the classes"
    CUT_SHORT = "the answer was cut short"
    REFUSED = "the server refused the item"
    FAILED = "the server failed or timed out"
    NO_TEXT = "the item has no text"
    NOT_ASKED = "not asked"


@dataclass(frozen=True, kw_only=True)
class Attempt:
    problem: Problem = Problem.NONE
    label: str = ""
    confidence: float | None = None
    said: str = ""  # the start of a reply that is no class, or of the server's error
    max_tokens: int = 0  # the limit that the reply had
    # Tokens are (input, output). `used` is the server's count if `measured`, and else an estimate.
    used: tuple[int, int] = (0, 0)
    measured: bool = False
    at_most: tuple[int, int] = (0, 0)  # what may have been billed, which is what the cap counts

    @property
    def is_reply(self) -> bool:
        return self.problem in (Problem.NONE, Problem.NO_CLASS, Problem.CUT_SHORT)

    def is_final(self, max_tokens: int) -> bool:
        """Whether asking again would only buy the same reply."""
        has_more_room = self.problem is Problem.CUT_SHORT and max_tokens > self.max_tokens
        return self.is_reply and not has_more_room
