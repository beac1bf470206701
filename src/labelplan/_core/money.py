"""Amounts as a reader sees them. The currency is for display only, and never converts anything.

It is set once around a command or a report, so that no sentence in any layer can forget it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
