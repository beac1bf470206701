"""Running a command on a project: the folder supplies its pilot, its pool and its options."""

import logging
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from labelplan._api.io import write_out
from labelplan._api.options import TAKEN_BY
from labelplan._api.project import autolabel as project_autolabel
from labelplan._api.project import merge as project_merge
from labelplan._api.project import next as project_next
from labelplan._api.project import status as project_status
from labelplan._api.project.options import opened, options_for, pilot_for
from labelplan._api.project.settings import raise_version, read_settings
from labelplan._api.project.trust import check_trust, trust, with_own_files
from labelplan._core.errors import InputError
from labelplan._core.money import current_currency, in_currency
from labelplan._project.folder import INPUTS, RECORD, ROUNDS, SETTINGS, VERSION, locked
from labelplan._project.project import Project

_OWN_WORK: Mapping[str, Callable[[Project, Mapping[str, Any]], Any]] = {
    "autolabel": project_autolabel.autolabel,
    "merge": project_merge.merge,
    "next": project_next.next,
    "status": project_status.status,
}
_CHANGE_THE_PROJECT = ("next", "merge", "autolabel")
_WRITE_OWN_FILES = ("merge", "autolabel")  # to `out`; the others write a report there
_NEED_NO_LABELS = ("next", "autolabel", "status", "convert")


def run(function: Callable[..., Any], folder: Path, flags: Mapping[str, Any]) -> Any:
    """`function` is the command's, which serves unless a project needs work of its own."""
    name = function.__name__
    _check_out(folder, flags)
    changes = name in _CHANGE_THE_PROJECT
    accepts, flags = flags.get("trust"), {key: flags[key] for key in flags.keys() - {"trust"}}
    with locked(folder) if changes else nullcontext():
        settings = read_settings(folder)
        reaching = with_own_files(folder, settings)
        if accepts:
            trust(folder, reaching)
        else:
            check_trust(folder, reaching, _used_by(name) - flags.keys())
        trust(folder, {key: value for key, value in flags.items() if key in settings})
        project = opened(folder, settings, flags)
        if name not in _NEED_NO_LABELS:
            _check_has_labels(project)
        with in_currency(current_currency() or project.settings.get("currency")):
            result = _result(function, project, flags)
        # Only now, so that a command that is refused changes nothing.
        (_save if changes else _save_if_free)(project)
        return result


def _used_by(name: str) -> set[str]:
    used = {"items", "pilot", *TAKEN_BY[name]}
    if name in ("next", "status"):  # they plan the next round, whose workbooks hold the guidelines
        used |= TAKEN_BY["plan"] | ({"guidelines"} if name == "next" else set())
    return used


def _result(function: Callable[..., Any], project: Project, flags: Mapping[str, Any]) -> Any:
    name = function.__name__
    if name in _OWN_WORK:
        return _own_work(name, project, flags)
    options = _options(name, project, flags)
    pilot = project.everything if name == "convert" else pilot_for(project, options)
    return function(pilot, **options)


def _save(project: Project) -> None:
    project.record.save()
    if project.settings["version"] < VERSION:
        raise_version(project.folder)


def _save_if_free(project: Project) -> None:
    """A command that only reads must work while another runs, and on a read-only copy."""
    if project.record.unsaved or project.settings["version"] < VERSION:
        try:
            with locked(project.folder, wait=False):
                if project.record.is_current():  # or else another command has just read the files
                    _save(project)
        except InputError as error:
            logging.getLogger("labelplan").warning(
                "What has come back is not in the record yet, so keep its files. %s", error
            )


def _own_work(name: str, project: Project, flags: Mapping[str, Any]) -> Any:
    if name in _WRITE_OWN_FILES:
        return _OWN_WORK[name](project, flags)
    result = _OWN_WORK[name](project, {key: flags[key] for key in flags.keys() - {"out"}})
    write_out(name, result._files, flags)
    return result


def _options(name: str, project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    options = options_for(name, project, flags)
    if name == "plan" and options["budget"] <= 0:
        raise InputError(
            "The project's budget is all spent or committed. To see what more would buy, add "
            "--budget AMOUNT."
        )
    return options


def _check_has_labels(project: Project) -> None:
    if not project.seen_ids - project.test_ids:
        queries = "".join(f" {query}" for query in project.queries[:1])
        raise InputError(
            f'No person\'s labels have come back to "{project.folder}" yet.{queries} '
            f"`{project.command('status')}` says who owes what."
        )


def _check_out(folder: Path, flags: Mapping[str, Any]) -> None:
    """Whatever lies in these places is read as the project's data."""
    if "out" in flags:
        out = Path(flags["out"]).expanduser().resolve()
        for name in INPUTS, ROUNDS, SETTINGS, RECORD:
            if out.is_relative_to((folder / name).resolve()):
                raise InputError(
                    f'"{folder / name}" is the project\'s own. Choose another place with --out.'
                )
