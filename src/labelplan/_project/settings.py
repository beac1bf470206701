"""labelplan.toml. Its keys are the declared options, so a new option needs nothing here."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labelplan._autolabel.labeller import check_address
from labelplan._core.errors import InputError, check_range
from labelplan._core.names import class_key, nearest_name
from labelplan._core.pilot import check_enough_classes
from labelplan._core.prices import MAX_MONEY
from labelplan._files.writing import replace_own_file
from labelplan._kinds import Ordinal, kind_of
from labelplan._options.keywords import with_keywords
from labelplan._options.option import (
    AMOUNTS,
    CURRENCY,
    INTEGER,
    JSON_OBJECT,
    NUMBER,
    TEXT,
    Option,
    one_currency,
)
from labelplan._options.options import OPTIONS
from labelplan._project.folder import SETTINGS, VERSION
from labelplan._project.project import LABEL_SECONDS, TOOL_KEY
from labelplan._readers.join.answers import gives_gold
from labelplan._readers.load.paths import decode

# The folder supplies the first few, and the rest are for one run.
_NOT_SETTINGS = ("folder", "items", "pilot", "pool", "out", "cancel", "dry_run", "trust")
_FOR_ONE_SITTING = ("watch", "as_", "port", "no_browser")
KEYS = {
    name: option
    for name, option in OPTIONS.items()
    if name not in _NOT_SETTINGS + _FOR_ONE_SITTING and not option.python_only
} | {
    LABEL_SECONDS: Option(LABEL_SECONDS, "N", "The median time for one label.", NUMBER),
    TOOL_KEY: Option(TOOL_KEY, "KEY", "Marks this project's work on the tool's server."),
}
TOOL_TOKEN = "LABELPLAN_TOOL_TOKEN"
_HEADING = (
    "A labelplan project. Edit this file at any time: a round that is dealt keeps its prices.",
    "Any option of a command can be set here, with _ for -, as in: round_budget = 100",
)
_HELP = {"budget": "All the money, with what is spent already."}


def read_settings(folder: Path) -> dict[str, Any]:
    """The options that the file sets, checked as their flags are, and its `version`."""
    path = folder / SETTINGS
    try:
        written = tomllib.loads(decode(path, path.read_bytes(), None))
    except OSError as error:
        raise InputError(f'Cannot open "{path}": {error.strerror}.') from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'"{path}" is not valid TOML: {error}. Put words in straight quotes, as in '
            'assign = ["ana", "ben"], and write amounts as in budget = 1500.50.'
        ) from error
    version = str(written.pop("version", 1))
    if version not in map(str, range(1, VERSION + 1)):
        raise InputError(
            f'"{path}" has version {version}, and this labelplan reads version {VERSION}. '
            "Upgrade to open it."
        )
    try:
        return _checked(written, folder) | {"version": int(version)}
    except InputError as error:
        raise InputError(f'In "{path}": {with_keywords(str(error))}') from error


def write_setting(folder: Path, name: str, value: str | int) -> None:
    import tomlkit

    path = folder / SETTINGS
    document = tomlkit.parse(decode(path, path.read_bytes(), None))
    document[name] = value
    replace_own_file(path, document.as_string().encode())


def settings_bytes(settings: Mapping[str, Any], notes: Mapping[str, str]) -> bytes:
    """Each setting under its help, or under its note of why it was chosen."""
    import tomlkit

    document = tomlkit.document()
    for line in _HEADING:
        document.add(tomlkit.comment(line))
    document.add("version", tomlkit.item(VERSION))
    for name, option in KEYS.items():
        if name in settings:
            document.add(tomlkit.nl())
            explained = notes.get(name) or _HELP.get(name) or option.help.replace("`", "")
            document.add(tomlkit.comment(explained))
            document.add(name, _as_toml(option, settings[name]))
    return document.as_string().encode()


def check_settings(settings: Mapping[str, Any]) -> None:
    """What no single option can tell."""
    if "budget" not in settings:
        raise InputError("There is no budget. Give all the money there is, as in --budget 500.")
    check_range("budget", settings["budget"], 0, MAX_MONEY)
    classes = settings.get("classes", ())
    check_enough_classes(classes, kind := kind_of(settings))
    if isinstance(kind, Ordinal):
        kind.check([kind.encode(name) for name in classes])
    for name in "classes", "assign":
        names = [*settings.get(name, ()), *(settings.get("missing", ()) * (name == "classes"))]
        if twice := [key for key, n in Counter(map(class_key, names)).items() if n > 1]:
            raise InputError(f'--{name} has "{twice[0]}" twice. Give each once.')
    if "tool_url" in settings:
        check_tool_url(settings["tool_url"])
        if settings.get("to") != "label-studio":
            raise InputError("--tool-url names a Label Studio server. Add --to label-studio.")
    for person in settings.get("assign", ()):
        if gives_gold(person, settings.get("adjudicator")):
            raise InputError(
                f'"{person}" is the adjudicator, whose every answer is gold, and so cannot be in '
                "--assign. If one person does both, give them another name for each."
            )


def check_tool_url(address: str) -> None:
    check_address(address, "--tool-url http://localhost:8080", TOOL_TOKEN)


def _checked(written: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    currencies = []
    for key, value in written.items():
        option = KEYS.get(key.replace("-", "_"))
        if option is None:
            nearest = nearest_name(key, KEYS)
            advice = f'Did you mean "{nearest}"?' if nearest else "Remove it."
            raise InputError(f'There is no setting "{key}". {advice}')
        currencies += option.currencies(value)
        value = option.checked(_as_given(option, value))
        settings[option.name] = folder / Path(value) if option.is_input else value
    if currency := one_currency(filter(None, [settings.get("currency"), *currencies])):
        settings["currency"] = currency
    check_settings(settings)
    return settings


def _as_given(option: Option, value: Any) -> Any:
    """As a flag would give it, so that a value of the wrong type fails with the flag's message."""
    if not option.value:
        if not isinstance(value, bool):
            raise InputError(f"{option.flag} must be true or false, without quotes.")
        return value
    if isinstance(value, dict) and option.form is JSON_OBJECT:
        return value
    if isinstance(value, dict) and option.keys:
        return {option.keys.read(option.flag, k): _single(option, v) for k, v in value.items()}
    if isinstance(value, list) and (option.many or option.keys or option.form is AMOUNTS):
        return [_single(option, one) for one in value]
    return _single(option, value)


def _single(option: Option, value: Any) -> Any:
    if isinstance(value, dict | list) or value == "":
        raise InputError(f"{option.flag} is {value!r}, which is not of the form {option.value}.")
    if isinstance(value, bool):
        return str(value).lower()
    takes_numbers = option.form not in (TEXT, INTEGER, CURRENCY, JSON_OBJECT)
    return value if isinstance(value, int | float) and takes_numbers else str(value).strip()


def _as_toml(option: Option, value: Any) -> Any:
    import tomlkit

    if isinstance(value, Mapping):  # inline, or a line added below it would fall into its table
        table = tomlkit.inline_table()
        table.update({str(key): _as_toml(option, own) for key, own in value.items()})
        return table
    if isinstance(value, list | tuple):
        return [_as_toml(option, one) for one in value]
    if not isinstance(value, str | int | float):
        raise InputError(
            f"A project keeps its settings as text, so {option.flag} cannot be a "
            f"{type(value).__name__} here. Give a name, or pass the object to each command."
        )
    return int(value) if isinstance(value, float) and value.is_integer() else value
