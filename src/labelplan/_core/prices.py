"""What labelling costs."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

from labelplan._core.errors import InputError

MIN_PRICE, MAX_MONEY = 1e-12, 1e15  # so that no count or sum overflows


def check_price(flag: str, price: float) -> None:
    if not isinstance(price, Real) or (price != 0 and not MIN_PRICE <= price <= MAX_MONEY):
        raise InputError(
            f"{flag} is {price}, but a price must be 0, or from {MIN_PRICE:g} to {MAX_MONEY:g}."
        )


@dataclass(frozen=True, kw_only=True)
class Prices:
    """Unit prices in any one currency. The defaults are the study's, in dollars."""

    label_price: float = 0.0833
    adjudication_price: float = 0.10  # paid only where two labels disagree
    item_price: float = 0.0  # collecting one new item
    setup_cost: float = 0.0  # paid once, whatever the strategy

    def __post_init__(self) -> None:
        for name in "label_price", "adjudication_price", "item_price", "setup_cost":
            check_price("--" + name.replace("_", "-"), getattr(self, name))
        if self.label_price == 0:
            raise InputError(
                "--label-price is 0, which would make any budget endless. "
                "If your own staff label, give the cost of their time for one label."
            )

    @classmethod
    def from_expenses(
        cls, *, labelling: float, labels: int, adjudication: float, adjudications: int
    ) -> Self:
        """Unit prices from what was spent and how much it bought (the study's section 10.3.2).

        Leave training and other one-off costs out of the expenses: they are the set-up cost.
        """
        if labels <= 0 or adjudications <= 0:
            raise InputError("To derive unit prices, both counts must be above 0.")
        return cls(label_price=labelling / labels, adjudication_price=adjudication / adjudications)

    def item_cost(self, *, labels: float = 1, adjudications: float = 0) -> float:
        """The cost of a new item that takes this many labels and adjudications on average.

        An adjudicated item at 14% disagreement is `item_cost(labels=2, adjudications=0.14)`.
        """
        return self.item_price + labels * self.label_price + adjudications * self.adjudication_price
