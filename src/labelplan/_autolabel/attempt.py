"""One request's outcome, which is what the cache keeps."""

from dataclasses import dataclass
from enum import StrEnum


class Problem(StrEnum):
    """Why an item has no label, in the words of the report."""

    NONE = ""
    NO_CLASS = "the answer is not one of the classes"
    CUT_SHORT = "the answer was cut short"
    FILTERED = "the server's content filter blocked the item"
    TOO_LONG = "the item is too long for the server"
    GIVEN_UP = "the server would not answer the item in two runs"
    EMPTY = "the reply was empty"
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
        """Whether the item is settled: asking again as things stand would end the same way."""
        if self.problem is Problem.CUT_SHORT:
            return max_tokens <= self.max_tokens
        declined = (Problem.FILTERED, Problem.TOO_LONG, Problem.GIVEN_UP)
        return self.is_reply or self.problem in declined

    def is_reused(self, max_tokens: int) -> bool:
        """Whether a later run takes it as it is. The server's limits may have been raised since."""
        may_pass = self.problem in (Problem.TOO_LONG, Problem.GIVEN_UP)
        return self.is_final(max_tokens) and not may_pass
