"""The next command, spelled out with the arguments that the user gave this one."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from labelplan._api.command import COMMANDS, Command
from labelplan._demo import try_the_page
from labelplan._jobs.combinations import IDLE
from labelplan._options.option import Option
from labelplan._report.page import NextStep

_NOT_CARRIED = ("pilot", "out", "trust")
_OUT = {"next": "batch{}", "merge": "merged{}.csv"}


def as_typed_next(command: Command, typed: Mapping[str, Any], step: NextStep) -> NextStep:
    if not command.arguments:
        scratch = _unused("scratch{}")
        return NextStep("To try labelling some messages", "start", line=try_the_page(scratch))
    in_project = command.project_in(typed)
    if in_project and "budget" in typed and step.command == "next":  # it may not have that much
        step = NextStep("To see what the project's own budget buys", "status")
    if any(name.startswith("simulate") for name in typed):  # which leaves no real work to deal
        step = NextStep("To keep this as a report", command.function.__name__)
    then = COMMANDS[step.command]
    options = {
        name: value
        for name, value in typed.items()
        if name in then.options and name not in _NOT_CARRIED
    }
    inputs = typed["pilot"] if isinstance(typed["pilot"], tuple) else [typed["pilot"]]
    # An advised pick needs the items themselves, and not their number.
    if in_project or isinstance(command.options["pool"].checked(typed.get("pool")), str):
        options |= step.options
    if then is command or (step.command in _OUT and not in_project):
        options["out"] = _unused(_OUT.get(step.command, "report{}"))
    read_by = then.options | command.options  # as only plan's --pool can be a number
    checked = {name: read_by[name].checked(value) for name, value in options.items()}
    idle = {
        rule.option
        for rule in IDLE
        if rule.option in checked and step.command in rule.commands and rule.applies(checked)
    }
    words = [f"./{path}" if path.startswith("-") else path for path in inputs]
    for name, value in options.items():
        words += [] if name in idle else _words(then.options[name], value)
    return replace(step, line=shlex.join(["labelplan", step.command, *words]))


def _words(option: Option, value: Any) -> list[str]:
    if value is True:
        return [option.flag]
    return [word for one in (value if option.keys else [value]) for word in (option.flag, one)]


def _unused(pattern: str) -> str:
    """A name in this folder at which nothing is in the way."""
    names = (pattern.format(f"-{n}" * (n > 1)) for n in count(1))
    return next(name for name in names if not Path(name).exists())
