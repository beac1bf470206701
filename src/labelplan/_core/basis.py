"""What a result rests on, in sentences for its reader."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

# High could change what to buy or whether to buy, and low only qualifies a figure.
Severity: TypeAlias = Literal["high", "medium", "low"]
DEFAULT_PRICES = "default-prices"  # a code that the answer itself mentions


@dataclass(frozen=True)
class Grade:
    text: str
    code: str  # stays the same when the wording changes
    severity: Severity


class _Graded(str):
    grade: Grade


def graded(code: str, severity: Severity, text: str) -> str:
    """The text, which carries its grade into any `Basis` that it is put in."""
    carrier = _Graded(text)
    carrier.grade = Grade(text, code, severity)
    return carrier


@dataclass(frozen=True)
class Basis:
    """A warning with no grade is medium. An assumption with one is shown beside the answer."""

    measured: tuple[str, ...] = ()
    modelled: tuple[str, ...] = ()
    assumed: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    grades: tuple[Grade, ...] = ()

    def __post_init__(self) -> None:
        lines = dict.fromkeys(self.warnings + self.assumed)
        carried = [one.grade for one in self.warnings + self.assumed if isinstance(one, _Graded)]
        known = {grade.text: grade for grade in (*self.grades, *carried)}
        object.__setattr__(self, "grades", tuple(known[line] for line in lines if line in known))

    def __add__(self, other: "Basis") -> "Basis":
        return Basis(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def ranked(self) -> list[str]:
        """The warnings and the graded assumptions, once each, from the most severe."""
        order = {grade.text: grade.severity for grade in self.grades}
        lines = dict.fromkeys((*self.warnings, *order))
        return sorted(lines, key=lambda line: get_args(Severity).index(order.get(line, "medium")))
