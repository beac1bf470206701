"""What an option is, and how its value is read as people type it."""

import json
import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from labelplan._core.errors import InputError, check_range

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


@dataclass(frozen=True)
class Form:
    """How text, from a flag or a keyword, becomes a value."""

    parse: Callable[[str], Any]
    example: str
    is_money: bool = False  # so it may name a currency

    def read(self, flag: str, text: str) -> Any:
        try:
            return self.parse(text)
        except AmbiguousError as error:
            raise InputError(f'{flag} is "{text}", which {error}.') from None
        except (ValueError, TypeError, ZeroDivisionError):
            raise InputError(
                f'{flag} is "{text}", which is not of the form {self.example}.'
            ) from None


TEXT = Form(str, "NAME")
INTEGER = Form(int, "10")
NUMBER = Form(float, "500 or 0.25")
SHARE = Form(share, "0.9 or 90%")
AMOUNT = Form(amount, "500, 1,000 or €400", is_money=True)
AMOUNTS = Form(amounts, "10,20,50", is_money=True)
PRICE = Form(unit_price, "0.08, or 4000/50000 for expenses over a count", is_money=True)
CURRENCY = Form(currency_name, "EUR or €")
JSON_OBJECT = Form(lambda text: {**json.loads(text)}, """'{"C": 10}'""")
COUNT_OR_FILE = Form(lambda text: int(text) if text.lstrip("-").isdecimal() else text, "5000")


@dataclass(frozen=True)
class Option:
    """A keyword and its flag. In `help`, backticks mark the words that it takes as values."""

    name: str
    value: str  # what help calls its value; "" for a switch
    help: str
    form: Form = TEXT
    _: KW_ONLY
    many: bool = False  # a list, or one string with commas; the command gets a tuple
    keys: Form | None = None  # makes it a repeatable KEY=VALUE; the command gets a dict
    within: tuple[float, float] | None = None  # the range of each number in it
    is_input: bool = False  # it can name files, which must then never be written over
    python_only: bool = False
    project_only: bool = False
    required_flag: bool = False  # Python or a project may leave it out; the command line may not

    @property
    def flag(self) -> str:
        return "--" + self.name.removesuffix("_").replace("_", "-")

    def checked(self, value: Any) -> Any:
        """The value as the command gets it. Objects pass through untouched."""
        if self.keys:
            value = self._pairs(value, self.keys)
        elif self.many:
            value = as_tuple(value)
        elif self.form is AMOUNTS and not isinstance(value, str):
            value = [self._read(one, AMOUNT) for one in as_tuple(value)]
        elif isinstance(value, str):
            value = self._read(value, self.form)
        elif isinstance(value, Real) and not isinstance(value, bool):  # JSON cannot hold NumPy's
            value = int(value) if isinstance(value, Integral) else float(value)
        if self.within:
            for number in value.values() if self.keys else as_tuple(value):
                check_range(self.name, number, *self.within)
        return value

    def currencies(self, value: Any) -> list[str]:
        """Those that were typed in the value."""
        if not self.form.is_money:
            return []
        each = value.values() if isinstance(value, Mapping) else as_tuple(value)
        return [name for one in each if isinstance(one, str) for name in currencies_in(one)]

    def _read(self, value: Any, form: Form) -> Any:
        return form.read(self.flag, value) if isinstance(value, str) and form is not TEXT else value

    def _pairs(self, given: Any, keys: Form) -> dict[Any, Any]:
        """From a mapping, a list of pairs, or one or more KEY=VALUE strings."""
        if isinstance(given, Mapping):
            return {key: self._read(value, self.form) for key, value in given.items()}
        pairs = {}
        for entry in [given] if isinstance(given, str) else given:
            key, value = self._pair(entry, keys) if isinstance(entry, str) else entry
            if key in pairs:
                raise InputError(f'{self.flag} names "{key}" twice. Give each once.')
            pairs[key] = value
        return pairs

    def _pair(self, text: str, keys: Form) -> tuple[Any, Any]:
        key, _, value = (part.strip() for part in text.rpartition("="))
        if not key:
            raise InputError(f'{self.flag} is "{text}", which is not of the form {self.value}.')
        return keys.read(self.flag, key), self.form.read(self.flag, value)


def as_tuple(value: Any) -> tuple[Any, ...]:
    """A string is split at its commas, and a lone object is a list of one."""
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    is_list = isinstance(value, Iterable) and not hasattr(value, "fit")  # ensembles iterate too
    return tuple(value) if is_list else (value,)


def subset(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}
