"""A page as text: all of it, or the short answer."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rich import box
from rich.cells import chop_cells
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from labelplan._core.wording import count, joined
from labelplan._report.page import Caution, Chart, NextStep, Page, Table, Verbatim

MAX_ROWS = 8
WIDTH = 100
SHORT_LINES, SHORT_WIDTH = 25, 80  # of the short answer, over both streams
# With these, the parts that are always shown fit even a short answer that has them all.
MOST_STEPS, LONGEST_COMMAND = 5, 6
GAP = 2  # between columns
# Control and direction characters, with which a label could rewrite the screen.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_RULER = Console(width=WIDTH)


def plain(text: str, style: str = "") -> Text:
    """Text that is shown as it is, whatever markup or escapes it holds."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style=style)


@dataclass(frozen=True)
class Paragraph:
    text: str = ""
    style: str = ""
    bullet: str = ""
    to_errors: bool = False
    unbroken: bool = False  # in a file or a pipe, where it may be searched for
    verbatim: bool = False  # never broken or cut, so that it can be pasted

    def lines(self, width: int) -> list[str]:
        text, indent = plain(self.text), len(self.bullet)
        wrapped = text.wrap(_RULER, max(width - indent, 1), overflow="fold")
        return [
            ((" " * indent if n else self.bullet) + line.plain).rstrip()
            for n, line in enumerate(wrapped)
        ]

    @property
    def height(self) -> int:
        """On a terminal of the usual width, whether it is wrapped here or there."""
        folded = len(chop_cells(self.bullet + plain(self.text).plain, SHORT_WIDTH))
        return folded if self.verbatim else max(folded, len(self.lines(SHORT_WIDTH)))

    def shorter(self) -> "Paragraph":
        """Less its last line. The dots show that something is missing."""
        lines = min(self.height, SHORT_LINES) - 1
        kept = plain(self.text).plain[: lines * SHORT_WIDTH]
        while (cut := replace(self, text=f"{kept.rstrip()}...")).height > lines:
            kept = re.sub(r"(\s+\S{0,20}|.)$", "", kept)
        return cut

    def print(self, console: Console, widest: int = WIDTH) -> None:
        is_whole = self.verbatim or (self.unbroken and not console.is_terminal)
        for line in (
            [self.bullet + self.text] if is_whole else self.lines(min(console.width, widest))
        ):
            console.print(plain(line, self.style), soft_wrap=True)


def notice(text: str) -> Paragraph:
    return Paragraph(text, "dim", to_errors=True, unbroken=True)


def warning(text: str) -> Paragraph:
    return Paragraph(f"Warning: {text}", "yellow", to_errors=True, unbroken=True)


def _caution(own: Caution) -> Paragraph:
    return warning(own.text) if own.is_warning else Paragraph(f"Note: {own.text}")


def _numbered(steps: Sequence[str]) -> list[Paragraph]:
    return [Paragraph(one, bullet=f"{n}. " * (len(steps) > 1)) for n, one in enumerate(steps, 1)]


def _facts(page: Page) -> list[Paragraph]:
    """Those of a page that asks for no decision only repeat its first table."""
    facts = page.facts if page.next_step else ()
    column = max((len(fact.name) + GAP for fact in facts), default=0)
    return [Paragraph(f"{one.value}. {one.note}", bullet=one.name.ljust(column)) for one in facts]


def _next(step: NextStep | None) -> list[Paragraph]:
    if step and step.line and step.line.isprintable():
        return [Paragraph(f"{step.purpose}:"), Paragraph(step.line, "bold", verbatim=True)]
    return [Paragraph(step.in_words)] if step else []


def _spaced(*groups: Sequence[Paragraph]) -> list[Paragraph]:
    """With a blank line between the groups, on the stream of the one that follows."""
    parts = [[Paragraph(to_errors=own[0].to_errors), *own] for own in groups if own]
    return [one for part in parts for one in part][1:]


def short_answer(page: Page, how: str, events: str = "", wrote: str = "") -> list[Paragraph]:
    """The top of a page in at most `SHORT_LINES` lines. `how` says where to see the rest.

    The answer, its steps, its facts, the worst caution and the next command are always there,
    with no blank lines and the longest cut if they must be. The other cautions and the details
    come whole, while they fit. `events` are warnings that no second run would repeat.
    """
    step = page.next_step
    if step and Paragraph(step.line, verbatim=True).height > LONGEST_COMMAND:
        step = replace(step, line="")
    last = " ".join(page.steps[MOST_STEPS - 1 :])
    steps = _numbered([*page.steps[: MOST_STEPS - 1], *[last] * bool(last)])
    head = [notice(page.reading)] * bool(page.reading)
    head += [Paragraph(page.answer, "bold", unbroken=True), *steps]
    facts, end = _facts(page), _next(step) + [notice(wrote)] * bool(wrote)
    cautions, waiting = [warning(events)] * bool(events), [*page.cautions]
    if page.n_leading:
        cautions.append(_caution(waiting.pop(0)))
    is_spaced = True

    def whole() -> list[Paragraph]:
        kinds = Counter("more warning" if own.is_warning else "more note" for own in waiting)
        rest = joined([*(count(n, kind) for kind, n in kinds.items()), "the evidence"])
        parts = _spaced(head, facts, cautions, [*end, Paragraph(f"For {rest}, {how}.", "dim")])
        return [one for one in parts if one.text or is_spaced]

    def room() -> int:
        return SHORT_LINES - sum(one.height for one in whole())

    wanted = *map(_caution, page.cautions[1 : page.n_leading]), *map(Paragraph, page.details[:1])
    is_spaced = sum(one.height for one in wanted) <= room()
    while room() < 0:  # of equals, the later is cut
        places = [(own, n) for own in (head, facts, cautions, end) for n in range(len(own))]
        own, n = max(places[::-1], key=lambda at: (p := at[0][at[1]]).height * (not p.verbatim))
        own[n : n + 1] = [own[n].shorter()] if own[n].height > 1 else []
    for severity, details in ("high", page.details[:1]), ("medium", page.details[1:]), ("low", ()):
        while waiting and waiting[0].severity == severity:
            cautions.append(_caution(next_worst := waiting.pop(0)))
            if room() < 0:  # so nothing milder is shown either
                cautions.pop()
                waiting.insert(0, next_worst)
                break
        for detail in map(Paragraph, details):
            facts += [detail] * (detail.height <= room())
    return whole()


def print_short(parts: Sequence[Paragraph], console: Console, errors: Console) -> None:
    for part in parts:
        part.print(errors if part.to_errors else console, SHORT_WIDTH)


def print_page(page: Page, console: Console, errors: Console) -> None:
    answer = [Paragraph(page.answer, "bold", unbroken=True), *_numbered(page.steps)]
    details = [*_facts(page), *(Paragraph(one, unbroken=True) for one in page.details)]
    cautions = [*map(_caution, page.cautions)]
    for part in _spaced([notice(page.reading), *answer], details, cautions, _next(page.next_step)):
        part.print(errors if part.to_errors else console)
    for section in page.sections:
        blocks = [block for block in section.filled if not isinstance(block, Chart)]
        if not (section.in_terminal and blocks):
            continue
        console.print()
        if section.title:
            console.print(plain(section.title, "bold"))
        for before, block in pairwise([None, *blocks]):
            if before and Table in (type(before), type(block)):
                console.print()
            if isinstance(block, Table):
                _print_table(block, console)
            elif isinstance(block, Verbatim):
                for line in block.verbatim.split("\n"):
                    Paragraph(line.expandtabs(), verbatim=True).print(console)
            elif isinstance(block, str):
                Paragraph(block).print(console)
            else:
                for line in block or ():
                    Paragraph(line, bullet="- ").print(console)


def page_text(page: Page, *, is_short: bool = False) -> str:
    text = io.StringIO()
    console = Console(file=text, width=WIDTH, color_system=None, force_jupyter=False)
    if is_short:
        print_short(short_answer(page, "print .to_text(details=True)"), console, console)
    else:
        print_page(page, console, console)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _print_table(table: Table, console: Console) -> None:
    if _would_break_a_name(table, console):
        _print_under_names(table, console)
    else:
        console.print(_grid(table))
    hidden = len(table.rows) - MAX_ROWS
    more = f"{hidden:,} more rows are in the report (--out). " if hidden > 0 else ""
    if more or table.note:
        Paragraph(more + table.note, "dim").print(console)


def _would_break_a_name(table: Table, console: Console) -> bool:
    """Whether the first column is too narrow, once the numbers beside it have their room."""
    names, *numbers = zip(*table.rows[:MAX_ROWS], strict=True)
    room = console.width - sum(max(map(len, column)) + GAP for column in numbers)
    longest = max((len(word) for name in names for word in name.split()), default=0)
    return table.text_columns == 1 and 0 < room < longest


def _print_under_names(table: Table, console: Console) -> None:
    header, *rows = (row[1:] for row in [table.header, *table.rows[:MAX_ROWS]])
    widths = [max(map(len, column)) + GAP for column in zip(header, *rows, strict=True)]
    console.print(plain("".join(map(str.rjust, header, widths)), "bold"))
    for (name, *_), row in zip(table.rows, rows, strict=False):
        console.print(plain(name), plain("".join(map(str.rjust, row, widths))), sep="\n")


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.header):
        is_text = index < table.text_columns
        grid.add_column(plain(name), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows[:MAX_ROWS]:
        grid.add_row(*map(plain, row))
    return grid
