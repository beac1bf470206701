"""The spending cap. A request starts only once the most that it could cost has been set aside."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence

from labelplan._autolabel.attempt import Attempt
from labelplan._autolabel.labeller import Labeller
from labelplan._autolabel.tokens import most_tokens


class Cap:
    def __init__(self, labeller: Labeller, history: Mapping[str, Sequence[Attempt]]) -> None:
        """`history` holds the earlier runs' attempts at each question, which count too."""
        bills = [(one, labeller.cost(*old.at_most)) for one, own in history.items() for old in own]
        excesses = (bill - labeller.cost(*most_tokens(labeller, one)) for one, bill in bills)
        self._labeller = labeller
        self._left = math.inf if labeller.max_cost is None else labeller.max_cost
        self._left -= sum(bill for _, bill in bills)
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
