"""Calling a public function and printing its result."""

import io
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from labelplan._api.command import Command
from labelplan._core.errors import InputError
from labelplan._core.progress import listening
from labelplan._demo import try_the_page
from labelplan._report.terminal import plain, print_notices, print_page, print_warning

_INTERRUPTED = 130  # the shell's status for Ctrl-C


def run(command: Command, options: dict[str, Any], as_json: bool) -> None:
    """The result goes to standard output; progress, warnings and errors to standard error."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # a class may lie outside its code page
            stream.reconfigure(errors="backslashreplace")
    errors = Console(stderr=True)
    steps = "Texts" if command.function.__name__ == "autolabel" else "Trials"
    try:
        is_live = "announce" in command.options  # so it has news, and no end to count toward
        with _progress_bar(errors, steps, is_live) as progress, _showing_log(errors):
            if is_live:
                news = errors if as_json else Console()
                options["announce"] = lambda line: news.print(plain(line), soft_wrap=True)
            if "progress" in command.options:
                options["progress"] = progress
            result = command.run(options)
    except InputError as error:
        errors.print(plain(f"Error: {' '.join(str(error).splitlines())}", "red"), soft_wrap=True)
        raise click.exceptions.Exit(2) from None
    except KeyboardInterrupt:
        raise click.exceptions.Exit(_INTERRUPTED) from None
    page = result._shown_page()
    print_notices(page, errors, before_page=not as_json)
    if as_json:
        print(result._json())
    else:
        errors.print()
        print_page(page, Console(), errors)
    if options.get("out") and not options.get("dry_run"):
        errors.print(plain(f"Wrote {options['out']}", "dim"), soft_wrap=True)
    if command.function.__name__ == "demo" and not as_json:
        Console().print("\nTo try labelling on a scratch project, run:")
        Console().print(plain(try_the_page()), soft_wrap=True)


@contextmanager
def _showing_log(console: Console) -> Iterator[None]:
    """Show at once what happens beside the result, such as a file being set aside."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print_warning(record.getMessage(), console)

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
