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
# Control and direction characters, with which a label could rewrite the screen.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, style: str = "") -> Text:
    """Text that is shown as it is, whatever markup or escapes it holds."""
    return Text(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text), style=style)


def print_notices(page: Page, console: Console) -> None:
    console.print(plain(page.reading, "dim"), soft_wrap=True)
    for warning in page.warnings:
        print_warning(warning, console)


def print_warning(warning: str, console: Console) -> None:
    console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)


def print_page(page: Page, console: Console) -> None:
    console.print(plain(page.answer, "bold"), soft_wrap=True)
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
    print_page(page, console)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _print_text(text: str, console: Console, bullet: str = "", style: str = "") -> None:
    indents: dict[str, Any] = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    width = min(console.width, WIDTH)
    for line in textwrap.wrap(plain(text).plain, width, break_on_hyphens=False, **indents):
        console.print(Text(line, style), soft_wrap=True)


def _print_table(table: Table, console: Console) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.header):
        is_text = index < table.text_columns
        grid.add_column(plain(name), justify="left" if is_text else "right", overflow="fold")
    for row in table.rows[:MAX_ROWS]:
        grid.add_row(*map(plain, row))
    console.print(grid)
    hidden = len(table.rows) - MAX_ROWS
    more = f"{hidden:,} more rows are in the report (--out). " if hidden > 0 else ""
    _print_text(more + table.note, console, style="dim")
