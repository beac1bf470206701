"""A report as plain blocks, which the terminal and HTML both render."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeAlias

from labelplan._core.basis import Severity

MOST_LEADING = 3  # cautions on a report's first screen, unless more are severe


class Piece(NamedTuple):
    text: str
    depth: int  # how many spans it lies in
    is_disputed: bool
    types: Sequence[str]  # of the spans that end with it


class MarkedText(str):
    """A cell whose spans are shown in HTML. Anywhere else it is the plain text."""

    pieces: Sequence[Piece]

    def __new__(cls, pieces: Sequence[Piece]) -> Self:
        text = super().__new__(cls, "".join(piece.text for piece in pieces))
        text.pieces = pieces
        return text


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the first ones; the rest hold numbers
    note: str = ""


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    caption: str
    draw: Callable[[Any], None]  # on matplotlib axes; users' text belongs in the caption


@dataclass(frozen=True)
class Fact:
    name: str
    value: str
    note: str


@dataclass(frozen=True)
class Verbatim:
    """Text whose lines stay as they are."""

    verbatim: str


Block: TypeAlias = str | list[str] | Table | Chart | Verbatim  # the first two: a paragraph, bullets


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    in_terminal: bool = True
    names_flags: bool = False  # in its paragraphs, which a Python caller then sees as keywords

    @property
    def filled(self) -> list[Block]:
        """The blocks that have something to show."""
        return [b for b in self.blocks if (b.rows if isinstance(b, Table) else b)]


class Caution(NamedTuple):
    text: str
    is_warning: bool  # or else an assumption that bears on the decision
    severity: Severity


@dataclass(frozen=True)
class NextStep:
    """The command to run next. Only the command line knows the user's arguments to give it."""

    purpose: str  # such as "To hand out the work"
    command: str
    options: Mapping[str, str] = field(default_factory=dict)  # beside the user's own
    line: str = ""  # to type, once that is known

    @property
    def in_words(self) -> str:
        return f'{self.purpose}, run "labelplan {self.command}" on the same files and options.'


@dataclass(frozen=True)
class Answer:
    """The top of a page, at one setting of its controls."""

    lead: str
    details: str = ""
    facts: Sequence[Fact] = ()
    steps: Sequence[str] = ()


@dataclass(frozen=True)
class Slider:
    name: str
    values: Sequence[str]
    current: int


@dataclass(frozen=True)
class Controls:
    sliders: Sequence[Slider]
    answers: Sequence[Answer]
    grid: Sequence[int]  # the answer for each setting, with the last slider changing fastest


@dataclass(frozen=True)
class Page:
    title: str
    answer: str
    sections: Sequence[Section]
    reading: str  # one line on what was read
    cautions: Sequence[Caution] = ()  # from the most severe
    facts: Sequence[Fact] = ()
    curves: Sequence[dict[str, Any]] = field(default_factory=list)  # the rows of curves.csv
    currency: str | None = None  # for the charts, which are drawn later
    details: Sequence[str] = ()  # sentences to read with the answer, from the most important
    steps: Sequence[str] = ()  # what to do
    controls: Controls | None = None
    next_step: NextStep | None = None  # on a page that asks for a decision

    @property
    def warnings(self) -> list[str]:
        return [own.text for own in self.cautions if own.is_warning]

    @property
    def n_leading(self) -> int:
        """How many of the cautions stand beside the answer."""
        high, medium = (sum(c.severity == own for c in self.cautions) for own in ("high", "medium"))
        return max(high, min(high + medium, MOST_LEADING))

    def charts(self) -> list[Chart]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Chart)]
