"""A command: a public function, with the declarations of the options that it names."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, get_args

from labelplan._core.errors import InputError
from labelplan._core.prices import in_currency
from labelplan._options.keywords import with_keywords
from labelplan._options.option import Option, one_currency
from labelplan._options.options import OPTIONS, TOPICS
from labelplan._project.folder import project_folder

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

MAIN = "Main options"
_DOCSTRING_WIDTH = 88


@dataclass(frozen=True)
class Command:
    function: Callable[..., Any]  # its errors name flags
    summary: str
    arguments: Sequence[Option]  # positional
    topics: Mapping[str, Sequence[Option]]  # the main options first
    examples: Sequence[str] = ()  # arguments for the command line
    description: str = ""  # what follows the summary
    decides: bool = False  # so it prints a short answer, unless with --details

    @property
    def options(self) -> dict[str, Option]:
        groups = (self.arguments, *self.topics.values())
        return {option.name: option for group in groups for option in group}

    def run(self, values: Mapping[str, Any]) -> Any:
        """Call the function, once its options and the place for its output are checked."""
        options = self.options
        checked = {
            name: None if value is None else options[name].checked(value)
            for name, value in values.items()
        }
        if checked.get("out") is not None:
            from labelplan._api.io import check_out

            check_out(self.function.__name__, options["out"], checked)
        typed = [name for key, value in values.items() for name in options[key].currencies(value)]
        currency = one_currency(filter(None, [checked.get("currency"), *typed]))
        if currency and "currency" in options:
            checked["currency"] = currency
        import pandas as pd

        # Where pyarrow is installed, pandas would keep text in it, with other rules for patterns.
        with in_currency(currency), pd.option_context("mode.string_storage", "python"):
            if folder := self.project_in(checked):
                from labelplan._api import projects

                del checked[self.arguments[0].name]
                return projects.run(self.function, self.heeds(), folder, given(checked))
            for name, value in checked.items():
                if options[name].project_only and value:
                    flag = options[name].flag
                    raise InputError(f"{flag} is for a project. Make one with `labelplan start`.")
            from labelplan._jobs.combinations import check_combination

            check_combination(self.function.__name__, given(checked))
            return self.function(**checked)

    def heeds(self) -> set[str]:
        """In a project, next and status plan the next round, whose workbooks hold guidelines."""
        name, planning = self.function.__name__, COMMANDS["plan"].options
        more = {"status": planning, "next": {*planning, "guidelines"}}.get(name, ())
        return {*self.options, *more}

    def project_in(self, values: Mapping[str, Any]) -> Path | None:
        """The project that the command was given in place of its input, if it was."""
        reads = self.arguments and self.arguments[0].is_input
        return project_folder(values.get(self.arguments[0].name)) if reads else None


COMMANDS: dict[str, Command] = {}


def command(
    *main: str | Option, examples: Sequence[str], decides: bool = False
) -> Callable[[Callable[Parameters, Returned]], Callable[Parameters, Returned]]:
    """Make a function a command, whose short help has the `main` options and the `examples`.

    An `Option` among them takes the place of the shared one of its name. The docstring gains a
    Parameters section above its Examples, and errors reach a Python caller naming keywords.
    """

    def declare(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
        signature = vars(function)["__signature__"] = _spelled_out(function)
        declared = COMMANDS[function.__name__] = _declared(function, main, examples, decides)

        @functools.wraps(function)
        def public(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
            try:
                values = signature.bind(*args, **kwargs).arguments
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            try:
                result: Returned = declared.run(values)
            except InputError as error:
                error.args = (with_keywords(str(error), users_text=values),)
                raise
            return result

        public.__doc__ = _docstring(declared)
        return public

    return declare


def _spelled_out(function: Callable[..., Any]) -> inspect.Signature:
    """The signature with each key of its `**options` as a keyword, for help and for checks."""
    signature = inspect.signature(function)
    *named, options = signature.parameters.values()
    types = get_args(options.annotation)[0].__annotations__
    keyword = functools.partial(inspect.Parameter, kind=options.KEYWORD_ONLY, default=None)
    more = [keyword(name, annotation=own) for name, own in types.items()]
    return signature.replace(parameters=named + more)


def given(values: Mapping[str, Any], **more: Any) -> dict[str, Any]:
    """The options that were given: None means that one was not."""
    return {name: value for name, value in {**values, **more}.items() if value is not None}


def _declared(
    function: Callable[..., Any],
    main: Sequence[str | Option],
    examples: Sequence[str],
    decides: bool,
) -> Command:
    parameters = inspect.signature(function).parameters
    first = [OPTIONS[one] if isinstance(one, str) else one for one in main]
    positional = [name for name, one in parameters.items() if one.kind is not one.KEYWORD_ONLY]
    rest = parameters.keys() - positional - {option.name for option in first}
    if undeclared := rest - OPTIONS.keys():
        raise TypeError(f"{function.__name__} takes undeclared options: {sorted(undeclared)}")
    topics = {topic: [one for one in own if one.name in rest] for topic, own in TOPICS.items()}
    own = {option.name: option for option in first}
    flags = [option for option in first if option.name not in positional]
    summary, _, description = (inspect.getdoc(function) or "").partition("\n")
    return Command(
        function=function,
        summary=summary,
        description=description.partition("Examples\n")[0].strip(),
        examples=examples,
        decides=decides,
        arguments=[own.get(name) or OPTIONS[name] for name in positional],
        topics={topic: own for topic, own in {MAIN: flags, **topics}.items() if own},
    )


def _docstring(declared: Command) -> str:
    lines = ["Parameters", "----------"]
    for option in declared.options.values():
        text = option.help + (" A list, or one string with commas." if option.many else "")
        text += f" A mapping, or a list of {option.value}." if option.keys else ""
        lines += [option.name, *(f"    {line}" for line in textwrap.wrap(text, _DOCSTRING_WIDTH))]
    before, heading, after = (inspect.getdoc(declared.function) or "").partition("Examples\n")
    return before + "\n".join(lines) + f"\n\n{heading}{after}"
