"""Calling a public function and printing its result."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from labelplan._api.command import Command
from labelplan._cli.following import as_typed_next
from labelplan._core.errors import InputError
from labelplan._core.progress import listening
from labelplan._report.terminal import notice, plain, print_page, print_short, short_answer, warning

_INTERRUPTED = 130  # the shell's status for Ctrl-C


def run(command: Command, options: dict[str, Any], *, as_json: bool, details: bool) -> None:
    """The result goes to standard output; progress, warnings and errors to standard error."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a class may lie outside its code page
            stream.reconfigure(errors="backslashreplace")
    errors = Console(stderr=True)
    steps = "Texts" if command.function.__name__ == "autolabel" else "Trials"
    is_short = command.decides and not (as_json or details)
    events: list[str] = []  # kept for a short answer, which must count their lines
    on_event = events.append if is_short else lambda event: warning(event).print(errors)
    try:
        is_live = "announce" in command.options  # so it has news, and no end to count toward
        with _progress_bar(errors, steps, is_live) as progress, _logging_to(on_event):
            if is_live:
                news = errors if as_json else Console()
                options["announce"] = lambda line: news.print(plain(line), soft_wrap=True)
            counting = {"progress": progress} if "progress" in command.options else {}
            result = command.run(options | counting)
    except InputError as error:
        for event in events:
            warning(event).print(errors)
        errors.print(plain(f"Error: {' '.join(str(error).splitlines())}", "red"), soft_wrap=True)
        raise click.exceptions.Exit(2) from None
    except KeyboardInterrupt:
        raise click.exceptions.Exit(_INTERRUPTED) from None
    page = result._shown_page()
    if command.decides and page.next_step:
        page = replace(page, next_step=as_typed_next(command, options, page.next_step))
    wrote = f"Wrote {options['out']}" if options.get("out") and not options.get("dry_run") else ""
    if is_short:
        page = page if command.arguments else replace(page, reading="")  # none of it is the user's
        parts = short_answer(page, "add --details", " ".join(dict.fromkeys(events)), wrote)
        print_short(parts, Console(), errors)
    elif as_json:
        for part in notice(page.reading), *map(warning, page.warnings):
            part.print(errors)
        print(result._json())
    else:
        print_page(page, Console(), errors)
    if wrote and not is_short:
        notice(wrote).print(errors)


@contextmanager
def _logging_to(show: Callable[[str], None]) -> Iterator[None]:
    """Pass on what happens beside the result, such as a file being set aside."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            show(record.getMessage())

    logger, handler = logging.getLogger("labelplan"), Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _progress_bar(
    console: Console, steps: str, hidden: bool = False
) -> Iterator[Callable[[int, int], None]]:
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=hidden or not console.is_terminal
    ) as bar:
        task = bar.add_task("Preparing", total=None)
        inner = bar.add_task("", visible=False)

        def show_stage(name: str, done: int, total: int) -> None:
            if not done:  # the time left is judged from this stage's pace alone
                bar.reset(inner)
            bar.update(inner, completed=done, total=total, description=name, visible=done < total)

        with listening(show_stage):
            yield lambda done, total: bar.update(
                task, completed=done, total=total, description=steps
            )
