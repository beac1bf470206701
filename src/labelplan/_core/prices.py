"""What labelling costs, and amounts as a reader sees them. A currency is for display only."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Real
from typing import Self

from labelplan._core.errors import InputError

# It is set once around a command or a report, so that no sentence in any layer can forget it.
_CURRENCY: ContextVar[str | None] = ContextVar("currency", default=None)


@contextmanager
def in_currency(currency: str | None) -> Iterator[None]:
    token = _CURRENCY.set(currency)
    try:
        yield
    finally:
        _CURRENCY.reset(token)


def current_currency() -> str | None:
    return _CURRENCY.get()


def money(amount: float) -> str:
    return with_currency(f"{amount:,.2f}" if abs(amount) >= 1 or amount == 0 else _small(amount))


def rough(amount: float) -> str:
    """An amount that is known only roughly, to two figures."""
    return with_currency(f"{float(f'{amount:.2g}'):,.15g}")


def with_currency(number: str) -> str:
    """A symbol goes before the number, as in €400, and a word after it, as in 400 EUR."""
    currency = current_currency() or ""
    if currency.isalpha():
        return f"{number} {currency}"
    return f"-{currency}{number[1:]}" if number.startswith("-") else currency + number


def money_axis(title: str) -> str:
    return f"{title} ({current_currency()})" if current_currency() else title


def _small(amount: float) -> str:
    """Three figures, written out, and at least the cents."""
    mantissa, _, exponent = f"{amount:.2e}".partition("e")
    figures = len(mantissa.rstrip("0").partition(".")[2])
    return f"{amount:.{max(2, figures - int(exponent))}f}"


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
