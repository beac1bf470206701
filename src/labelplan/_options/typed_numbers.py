"""Money and shares as people type them. What could be read in two ways is refused."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from labelplan._core.errors import InputError

# Only what is surely a whole currency: 8¢, 5k€ and 5 mil are not 8, 5 and 5.
_SYMBOL = r"(?:US|CA?|AU?|NZ|HK|SG?|R|MX|NT)?\$|[£¥฿\u20a0-\u20c0]"  # Unicode's currency block
_CODE = (
    "AED|ARS|AUD|BDT|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW"
    "|MXN|MYR|NGN|NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_CURRENCY = f"{_SYMBOL}|{_CODE}"
_MONEY = re.compile(rf"(?P<before>{_CURRENCY})? ?(?P<number>.*?) ?(?P<after>{_CURRENCY})?", re.I)
_NAME = re.compile(rf"[^\W\d_]{{1,12}}|{_SYMBOL}", re.I)
# The codes that a symbol can stand for. Any other symbol is taken to fit any code.
_CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "US$": "USD"}
_SHARED_SYMBOLS = {"$": r"..D|MXN|ARS|CLP|COP|BRL", "¥": r"JPY|CNY|RMB"}

_COMMA_GROUPS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?|[1-9]\d?(,\d\d)+,\d{3}(\.\d+)?")
_SPACE_GROUPS = re.compile(r"[1-9]\d{0,2}([ '’]\d{3})+([.,]\d\d?)?")
_DOT_GROUPS = re.compile(r"[1-9]\d{0,2}((\.\d{3}){2,}|(\.\d{3})+,\d\d?)")
_ONE_SEPARATOR = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")


class AmbiguousError(ValueError):
    """Its message goes on from `--flag is "text", which`."""


def amount(text: str) -> float:
    number, currency = _parts(text)
    # A program may well pass 133.333, but it writes no currency and no last zero.
    if "." in number and _ONE_SEPARATOR.fullmatch(number) and (currency or number.endswith("0")):
        raise _either_way(number)
    if _COMMA_GROUPS.fullmatch(number):
        return float(number.replace(",", ""))
    if _SPACE_GROUPS.fullmatch(number):
        return float(re.sub(r"[ '’]", "", number).replace(",", "."))
    if _DOT_GROUPS.fullmatch(number):
        return float(number.replace(".", "").replace(",", "."))
    return _with_decimal_point(number)


def unit_price(text: str) -> float:
    """A price, or expenses over a count."""
    if "/" in text:
        expenses, _, count = text.partition("/")
        return amount(expenses) / amount(count or "1")
    number = _parts(text)[0]
    if "," in number and _ONE_SEPARATOR.fullmatch(number):  # few prices are in the thousands
        raise _either_way(number)
    return amount(text)


def amounts(text: str) -> list[float]:
    """Here a comma always parts two amounts."""
    parts = text.split(",")
    numbers = [_parts(part)[0] for part in parts]
    if any(re.match(r"0\d", number) for number in numbers[1:]):
        raise AmbiguousError("uses commas both in and between amounts. Write it as in 1000,2500")
    if re.search(r"(?<![\d.])\d,\d{3}(?!\d)", text):
        logging.getLogger("labelplan").warning(
            '"%s" is read as %d amounts. For thousands, leave the comma out.', text, len(parts)
        )
    return [amount(part) for part in parts]


def share(text: str) -> float:
    number = _normal(text)
    if number.endswith("%"):
        return float(Decimal(repr(_with_decimal_point(number[:-1].strip()))) / 100)
    return _with_decimal_point(number)


def currency_name(text: str) -> str:
    name = _normal(text)
    if not _NAME.fullmatch(name):
        raise ValueError(name)
    return name.upper() if re.fullmatch(_CURRENCY, name, re.I) else name


def currencies_in(text: str) -> list[str]:
    """Those of an amount, a list of amounts, or the price in NAME=PRICE."""
    parts = re.split(r"[,/]", text.rpartition("=")[2])
    return [currency for part in parts if (currency := _parts(part)[1])]


def one_currency(named: Iterable[str]) -> str | None:
    """The first of the currencies, which must all be the same one."""
    first, *others = [*named] or [""]
    for other in others:
        if not (_fits(first, other) or _fits(other, first)):
            raise InputError(
                f'The amounts are in both "{first}" and "{other}", and labelplan does not '
                "convert money. Give them all in one currency."
            )
    return first or None


def _fits(symbol: str, code: str) -> bool:
    if symbol in _SHARED_SYMBOLS:
        return code.endswith(symbol) or bool(re.fullmatch(_SHARED_SYMBOLS[symbol], code))
    if symbol in _CODES:
        return code in (symbol, _CODES[symbol])
    return symbol == code or (not symbol.isalpha() and code.isalpha())


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()  # no-break spaces, and full-width digits


def _parts(text: str) -> tuple[str, str]:
    """The number, and the currency or ""."""
    found = _MONEY.fullmatch(_normal(text))
    if not found or (found["before"] and found["after"]):
        return text, ""
    return found["number"], (found["before"] or found["after"] or "").upper()


def _with_decimal_point(number: str) -> float:
    if _DECIMAL_COMMA.fullmatch(number):
        example = number.replace(",", ".")
        raise AmbiguousError(f"has an unclear comma. Write decimals with a point, as in {example}")
    return float(number)


def _either_way(number: str) -> AmbiguousError:
    whole, fraction = re.split("[.,]", number)
    small = f"{whole}.{fraction}0" if fraction[-1] != "0" else f"{whole}.{fraction[:-1]}"
    return AmbiguousError(f"could mean thousands or decimals. Write {whole}{fraction} or {small}")
