"""The spending cap. A request starts only once the most that it could cost has been set aside."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from labelplan._autolabel.attempt import Attempt
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.tokens import most_tokens

History: TypeAlias = Mapping[str, Sequence[Attempt]]  # the saved attempts at each question


class Payer:
    """Who pays for a run. A project has a record and a budget, and so has its own."""

    limit = "--max-cost"  # what a message calls the limit

    def room(self, labeller: Labeller, saved: History) -> float:
        """What the run may spend. Earlier runs count toward `max_cost` too."""
        billed = sum(labeller.cost(*old.at_most) for own in saved.values() for old in own)
        return (math.inf if labeller.max_cost is None else labeller.max_cost) - billed

    def pay(self, question: str, attempt: Attempt) -> None:
        """Called as each request ends, from its thread, and before the attempt is saved."""


class Cap:
    def __init__(self, labeller: Labeller, saved: History, payer: Payer) -> None:
        excesses = (
            labeller.cost(*old.at_most)
            - labeller.cost(*most_tokens(labeller, one, old.max_tokens or labeller.max_tokens))
            for one, own in saved.items()
            for old in own
        )
        self.payer, self._labeller = payer, labeller
        self._left = payer.room(labeller, saved)
        self._in_flight: list[float] = []
        # The most by which a bill has passed its bound, as where a server adds its own prompt.
        self._surcharge = max([0.0, *excesses])
        self._changed = threading.Condition()

    def reserve(self, most: tuple[int, int], given_up: Callable[[], bool]) -> float | None:
        """The amount set aside, or None if there is no room even when nothing is in flight."""
        with self._changed:
            while not given_up():
                amount = self._labeller.cost(*most) + self._surcharge
                if amount + sum(self._in_flight) <= self._left:
                    self._in_flight.append(amount)
                    return amount
                if not self._in_flight:
                    break
                self._changed.wait()
            return None

    def settle(self, reserved: float, attempt: Attempt) -> None:
        with self._changed:
            billed = self._labeller.cost(*attempt.at_most)
            self._in_flight.remove(reserved)
            self._left -= billed
            self._surcharge += max(billed - reserved, 0)
            self._changed.notify_all()
