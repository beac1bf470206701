"""A report as plain blocks, which the terminal and HTML both render."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias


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
