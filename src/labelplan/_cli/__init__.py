"""The command line: it parses, calls the function of the same name, and prints."""

import gc

import click

import labelplan
import labelplan._api.commands  # declares the commands
from labelplan._api.command import COMMANDS
from labelplan._cli.parsing import Program, Subcommand


@click.group(
    cls=Program,
    commands=[Subcommand(name, command) for name, command in COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(labelplan.__version__, message="labelplan %(version)s")
def app() -> None:
    """How to spend a labelling budget, from your own pilot."""


def main() -> None:
    gc.set_threshold(100_000)  # at the default, imports and reading are scanned over and over
    app(prog_name="labelplan")
