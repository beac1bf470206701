"""This user's consent to the settings that run code, name a server or leave the project's folder.

A project is shared with annotators and vendors, so consent is kept outside it. As in direnv, it is
for one folder and one value, and a setting that changes must be accepted again.
"""

import json
import logging
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import platformdirs

from labelplan._core.errors import InputError
from labelplan._files.folders import LAYOUT_FILES
from labelplan._files.written import digest
from labelplan._options.option import as_tuple
from labelplan._options.options import OPTIONS
from labelplan._project.folder import INPUTS, SETTINGS

_BUILT_IN_LEARNERS = ("svm", "finetune")


def check_trust(folder: Path, settings: Mapping[str, Any], used: Collection[str]) -> None:
    """Refuse the settings that a command will use, if they need consent and have none."""
    asked = [
        f"{what} ({value})"
        for name, what, value in _reaching(folder, settings)
        if name in used and not _mark(folder, name, value).exists()
    ]
    if asked:
        raise InputError(
            f'The project "{folder}" {" and ".join(asked)}, which you have not accepted on this '
            f"machine. Read its {SETTINGS}, and if you trust it, add --trust once."
        )


def trust(folder: Path, settings: Mapping[str, Any]) -> None:
    """Remember that this user typed or accepted these settings."""
    try:
        for name, _, value in _reaching(folder, settings):
            mark = _mark(folder, name, value)
            mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            mark.touch()
    except OSError as error:
        logging.getLogger("labelplan").warning(
            'Cannot remember your consent in "%s": %s.', error.filename, error.strerror
        )


def with_own_files(folder: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings and the inputs, since a link can stand in the place of one of those too."""
    items, labels = (folder / INPUTS / name for name in LAYOUT_FILES)
    return {**settings, "items": items, "pilot": labels}


def _reaching(folder: Path, settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each setting that needs consent, with what it does and with its value."""
    for name, given in settings.items():
        values = as_tuple(given) if name.startswith("compare_") else (given,)
        for value in (str(own) for own in values if isinstance(own, str | Path)):
            if name in ("base_url", "scheduler", "tool_url"):
                yield name, "sends data to a server", value
            elif name.endswith(("learner", "learners")) and value.lower() not in _BUILT_IN_LEARNERS:
                params = name == "learner" and settings.get("learner_params")
                shown = f"{value} with {json.dumps(params, default=str)}" if params else value
                yield name, "loads code or a model", shown
            elif name.endswith("features") and ":" in value:
                yield name, "loads a model", value
            elif name in OPTIONS and OPTIONS[name].is_input:
                path = Path(value).expanduser().resolve()
                if not path.is_relative_to(folder.resolve()):
                    yield name, "reads outside its folder", str(path)


def _mark(folder: Path, name: str, value: str) -> Path:
    mark = digest(json.dumps([str(folder.resolve()), name, value]))
    return platformdirs.user_data_path("labelplan", False) / "trusted" / mark
