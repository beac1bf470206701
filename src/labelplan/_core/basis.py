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
        lines = self.warnings + self.assumed
        carried = [one.grade for one in lines if isinstance(one, _Graded)]
        known = {grade.text: grade for grade in (*self.grades, *carried)}
        in_use = dict.fromkeys(known[line] for line in lines if line in known)
        object.__setattr__(self, "grades", tuple(in_use))

    def __add__(self, other: "Basis") -> "Basis":
        return Basis(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def ranked(self) -> dict[str, Severity]:
        """The warnings and the graded assumptions, once each, from the most severe."""
        lines: dict[str, Severity] = dict.fromkeys(self.warnings, "medium")
        lines |= {grade.text: grade.severity for grade in self.grades}
        return dict(sorted(lines.items(), key=lambda one: get_args(Severity).index(one[1])))
