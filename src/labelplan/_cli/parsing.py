"""A command's declarations as click's arguments, flags and help."""

from contextlib import suppress
from typing import Any

import click

from labelplan._api.command import MAIN, Command
from labelplan._core.errors import InputError
from labelplan._options.option import Option

_HELP_COLUMN = 28


class Subcommand(click.Command):
    def __init__(self, name: str, declared: Command) -> None:
        self.declared = declared
        self.topics = {
            topic: [_flag(option) for option in options if not option.python_only]
            for topic, options in declared.topics.items()
        }
        self.topics.setdefault(MAIN, []).append(
            click.Option(["--json"], is_flag=True, help="Print the result as JSON alone.")
        )
        flags = [flag for own in self.topics.values() for flag in own]
        super().__init__(
            name,
            params=[*map(_argument, declared.arguments), *flags],
            callback=self._run,
            help=declared.summary,
            short_help=declared.summary,
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        arguments = [(option.value, option.help) for option in self.declared.arguments]
        sections = {"Arguments": arguments} | {
            topic: [record for flag in flags if (record := flag.get_help_record(ctx))]
            for topic, flags in self.topics.items()
        }
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    padded = [(name.ljust(_HELP_COLUMN), text) for name, text in rows]
                    formatter.write_dl(padded, col_max=_HELP_COLUMN)

    def _run(self, json: bool, **values: Any) -> None:
        from labelplan._cli.running import run

        # A switch that is off, or a repeatable flag that is absent, was not given.
        options = {name: v for name, v in values.items() if v is not False and v != ()}
        self._check_required(options)
        run(self.declared, options, as_json=json)

    def _check_required(self, options: dict[str, Any]) -> None:
        """Only once the arguments are known, since a project needs no flags."""
        with suppress(InputError):  # about the project, which the command reports
            if self.declared.project_in(options):
                return
            for flag in self.topics[MAIN]:
                option = self.declared.options.get(flag.name or "")
                if option and option.required_flag and options.get(option.name) is None:
                    raise click.MissingParameter(param=flag)


def _argument(option: Option) -> click.Argument:
    several = option.value.endswith("...")
    return click.Argument(
        [option.name], metavar=option.value, nargs=-1 if several else 1, required=True
    )


def _flag(option: Option) -> click.Option:
    return click.Option(
        [option.flag, option.name],
        metavar=option.value or None,
        help=option.help.replace("`", "") + (" Repeatable." if option.keys else ""),
        is_flag=None if option.value else True,  # False would make click refuse "-1" as a value
        multiple=option.keys is not None,
    )
