"""Calling a public function and printing its result."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from labelplan._api.command import Command
from labelplan._core.errors import InputError
from labelplan._report.terminal import plain, print_notices, print_page


def run(command: Command, options: dict[str, Any], as_json: bool) -> None:
    """The result goes to standard output; progress, warnings and errors to standard error."""
    errors = Console(stderr=True)
    if options.get("learner") or options.get("compare_learners"):
        sys.path.append(str(Path.cwd()))  # so that a dotted path can name the user's own module
    try:
        with _progress_bar(errors) as progress:
            if "progress" in command.options:
                options["progress"] = progress
            result = command.run(options)
    except InputError as error:
        errors.print(plain(f"Error: {' '.join(str(error).splitlines())}", "red"), soft_wrap=True)
        raise click.exceptions.Exit(2) from None
    page = result._page()
    print_notices(page, errors)
    if as_json:
        print(result._json())
    else:
        errors.print()
        print_page(page, Console())
    if out := options.get("out"):
        errors.print(plain(f"Wrote {out}", "dim"), soft_wrap=True)


@contextmanager
def _progress_bar(console: Console) -> Iterator[Callable[[int, int], None]]:
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Preparing", total=None)
        yield lambda done, total: bar.update(
            task, completed=done, total=total, description="Trials"
        )
