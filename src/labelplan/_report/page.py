"""A report as plain blocks, which the terminal and HTML both render."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeAlias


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
    in_html: bool = True
    names_flags: bool = False  # in its paragraphs, which a Python caller then sees as keywords

    @property
    def filled(self) -> list[Block]:
        """The blocks that have something to show."""
        return [b for b in self.blocks if (b.rows if isinstance(b, Table) else b)]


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
    warnings: Sequence[str] = ()
    facts: Sequence[Fact] = ()
    curves: Sequence[dict[str, Any]] = field(default_factory=list)  # the rows of curves.csv
    currency: str | None = None  # for the charts, which are drawn later
    details: str = ""  # read with the answer
    steps: Sequence[str] = ()  # what to do next
    # If set, only this many warnings follow the steps. The others are shown apart from the answer.
    main_warnings: int | None = None
    controls: Controls | None = None

    def charts(self) -> list[Chart]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Chart)]
