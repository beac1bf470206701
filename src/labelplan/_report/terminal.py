"""A page as text."""

import io
import re
import textwrap
from itertools import pairwise
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from labelplan._report.page import Chart, Page, Table, Verbatim

MAX_ROWS = 8
WIDTH = 100
GAP = 2  # between columns
# Control and direction characters, with which a label could rewrite the screen.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, style: str = "") -> Text:
    """Text that is shown as it is, whatever markup or escapes it holds."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style=style)


def print_notices(page: Page, console: Console, *, before_page: bool = True) -> None:
    """What was read, and the warnings but for those that `print_page` will show."""
    console.print(plain(page.reading, "dim"), soft_wrap=True)
    for warning in page.warnings[page.main_warnings if before_page else 0 :]:
        print_warning(warning, console)


def print_warning(warning: str, console: Console) -> None:
    console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)


def print_page(page: Page, console: Console, warnings: Console) -> None:
    details = plain(f" {page.details}" if page.details else "")
    console.print(Text.assemble(plain(page.answer, "bold"), details), soft_wrap=True)
    if page.steps:
        console.print()
        console.print(plain("What to do next", "bold"))
    for number, step in enumerate(page.steps, 1):
        _print_text(step, console, bullet=f"{number}. ")
    for warning in page.warnings[: page.main_warnings or 0]:
        warnings.print()
        print_warning(warning, warnings)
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
                    console.print(plain(line.expandtabs()), soft_wrap=True)
            elif isinstance(block, str):
                _print_text(block, console)
            else:
                for line in block or ():
                    _print_text(line, console, bullet="- ")


def page_text(page: Page) -> str:
    text = io.StringIO()
    console = Console(file=text, width=WIDTH, color_system=None, force_jupyter=False)
    print_notices(page, console)
    console.print()
    print_page(page, console, console)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _print_text(text: str, console: Console, bullet: str = "", style: str = "") -> None:
    indents: dict[str, Any] = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    width = min(console.width, WIDTH)
    for line in textwrap.wrap(plain(text).plain, width, break_on_hyphens=False, **indents):
        console.print(Text(line, style), soft_wrap=True)


def _print_table(table: Table, console: Console) -> None:
    if _would_break_a_name(table, console):
        _print_under_names(table, console)
    else:
        console.print(_grid(table))
    hidden = len(table.rows) - MAX_ROWS
    more = f"{hidden:,} more rows are in the report (--out). " if hidden > 0 else ""
    _print_text(more + table.note, console, style="dim")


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
