"""A command's declarations as click's arguments, flags and help."""

import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import click

from labelplan._api.command import MAIN, Command
from labelplan._core.errors import InputError
from labelplan._options.option import Option
from labelplan._options.options import TOPICS

_HELP_COLUMN = 26
_ALL = "labelplan.help_all"  # in the context's `meta`, once --help-all has been asked for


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


def _flags(topics: Mapping[str, Sequence[Option]]) -> dict[str, list[click.Option]]:
    return {
        topic: [_flag(option) for option in options if not option.python_only]
        for topic, options in topics.items()
    }


def _help_all(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        ctx.meta[_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()


_DETAILS = click.Option(
    ["--details"], is_flag=True, help="Print every warning and the evidence too."
)
_JSON = click.Option(["--json"], is_flag=True, help="Print the result as JSON alone.")
_HELP_ALL = click.Option(
    ["--help-all"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_help_all,
    help="Show all of the options.",
)


class _WithTwoHelps(click.Command):
    """--help has the main options and an example, and --help-all has every option."""

    examples: Sequence[str]
    topics: Mapping[str, Sequence[click.Parameter]]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), _HELP_ALL]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, flags in self.topics.items():
            if title == MAIN or ctx.meta.get(_ALL):
                _write(formatter, title, [own for f in flags if (own := f.get_help_record(ctx))])
        with formatter.section("Example" + "s" * (len(self.examples) > 1)):
            for example in self.examples:
                whole = f"{ctx.command_path} {example}"
                lines = textwrap.wrap(whole, formatter.width - 6, break_on_hyphens=False)
                formatter.write("  " + " \\\n    ".join(lines) + "\n")


def _write(formatter: click.HelpFormatter, title: str, rows: Sequence[tuple[str, str]]) -> None:
    if rows:
        with formatter.section(title):
            padded = [(name.ljust(_HELP_COLUMN), text) for name, text in rows]
            formatter.write_dl(padded, col_max=_HELP_COLUMN)


class Program(_WithTwoHelps, click.Group):
    examples = "demo", "plan pilot.csv --budget 500 --label-price 0.08", "plan --help"
    topics = _flags(TOPICS)


class Subcommand(_WithTwoHelps):
    def __init__(self, name: str, declared: Command) -> None:
        self.declared, self.examples = declared, declared.examples
        topics = _flags(declared.topics)
        main = [*topics.pop(MAIN, ()), *[_DETAILS] * declared.decides, _JSON]
        flags = [flag for own in (main, *topics.values()) for flag in own]
        self.topics = {MAIN: [*main, _HELP_ALL], **topics}
        super().__init__(
            name,
            params=[*map(_argument, declared.arguments), *flags],
            callback=self._run,
            help=declared.summary,
            short_help=declared.summary,
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if ctx.meta.get(_ALL) and self.declared.description:
            formatter.write_paragraph()
            with formatter.indentation():
                formatter.write_text(self.declared.description.replace("`", ""))
        _write(formatter, "Arguments", [(one.value, one.help) for one in self.declared.arguments])

    def _run(self, json: bool, details: bool = False, **values: Any) -> None:
        from labelplan._cli.running import run

        # A switch that is off, or a repeatable flag that is absent, was not given.
        options = {name: v for name, v in values.items() if v not in (None, False, ())}
        self._check_required(options)
        run(self.declared, options, as_json=json, details=details)

    def _check_required(self, options: dict[str, Any]) -> None:
        """Only once the arguments are known, since a project needs no flags."""
        with suppress(InputError):  # about the project, which the command reports
            if self.declared.project_in(options):
                return
            for flag in self.topics[MAIN]:
                option = self.declared.options.get(flag.name or "")
                if option and option.required_flag and option.name not in options:
                    raise click.MissingParameter(param=flag)
