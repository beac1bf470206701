"""What an option is, and how its value is read from a flag or from a keyword."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any

from labelplan._core.errors import InputError, check_range
from labelplan._options import typed_numbers as typed


@dataclass(frozen=True)
class Form:
    """How text, from a flag or a keyword, becomes a value."""

    parse: Callable[[str], Any]
    example: str
    is_money: bool = False  # so it may name a currency

    def read(self, flag: str, text: str) -> Any:
        try:
            return self.parse(text)
        except typed.AmbiguousError as error:
            raise InputError(f'{flag} is "{text}", which {error}.') from None
        except (ValueError, TypeError, ZeroDivisionError):
            raise InputError(
                f'{flag} is "{text}", which is not of the form {self.example}.'
            ) from None


TEXT = Form(str, "NAME")
INTEGER = Form(int, "10")
NUMBER = Form(float, "500 or 0.25")
SHARE = Form(typed.share, "0.9 or 90%")
AMOUNT = Form(typed.amount, "500, 1,000 or €400", is_money=True)
AMOUNTS = Form(typed.amounts, "10,20,50", is_money=True)
PRICE = Form(typed.unit_price, "0.08, or 4000/50000 for expenses over a count", is_money=True)
CURRENCY = Form(typed.currency_name, "EUR or €")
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
        return "--" + self.name.replace("_", "-")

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
        return [name for one in each if isinstance(one, str) for name in typed.currencies_in(one)]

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
