"""Running a command on a project: the folder supplies its pilot, its pool and its options."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from labelplan._api import estimates, labels
from labelplan._api.io import write_out
from labelplan._api.labels import in_project
from labelplan._api.results import Batch, Status, as_rows
from labelplan._core.errors import InputError
from labelplan._core.prices import current_currency, in_currency
from labelplan._forecast.request import make_goal
from labelplan._jobs.combinations import check_combination
from labelplan._options.option import subset
from labelplan._project.dealing import hand_out_next
from labelplan._project.folder import INPUTS, RECORD, ROUNDS, SETTINGS, VERSION, locked
from labelplan._project.jobs import opened, options_for, pilot_for, whole_of, with_sources_of
from labelplan._project.ledger import CANCELLED
from labelplan._project.merging import learners_answers, merge
from labelplan._project.project import Project
from labelplan._project.settings import read_settings, write_setting
from labelplan._project.status import status
from labelplan._project.trust import check_trust, trust, with_own_files

_CHANGE_THE_PROJECT = ("next", "merge", "autolabel")
_NEED_NO_LABELS = ("next", "autolabel", "status", "convert")


def run(
    function: Callable[..., Any], takes: Collection[str], folder: Path, flags: Mapping[str, Any]
) -> Any:
    """`function` is the command's, and `takes` holds the settings that it heeds."""
    name = function.__name__
    _check_out(folder, flags)
    with in_use(folder, takes, flags, changes=name in _CHANGE_THE_PROJECT) as project:
        flags = subset(flags, flags.keys() - {"trust"})
        check_combination(
            name, flags, subset({"pool": 0, **project.settings}, _checked(name, takes))
        )
        if name not in _NEED_NO_LABELS:
            _check_has_labels(project)
        with in_currency(current_currency() or project.settings.get("currency")):
            return _result(function, takes, project, flags)


@contextmanager
def in_use(
    folder: Path, takes: Collection[str], flags: Mapping[str, Any], *, changes: bool
) -> Iterator[Project]:
    """The project, once the settings in `takes` are trusted. What was read is saved at the end."""
    with locked(folder) if changes else nullcontext():
        settings = read_settings(folder)
        reaching = with_own_files(folder, settings)
        if flags.get("trust"):
            trust(folder, reaching)
        else:
            check_trust(folder, reaching, {"items", "pilot", *takes} - flags.keys())
        trust(folder, {key: value for key, value in flags.items() if key in settings})
        yield (project := opened(folder, settings, flags))
        # Only now, so that a command that is refused changes nothing.
        (_save if changes else _save_if_free)(project)


def _checked(name: str, takes: Collection[str]) -> set[str]:
    """merge heeds no stored strategy, and status opens whatever has gone wrong."""
    return set() if name == "status" else {*takes} - ({"strategy"} if name == "merge" else set())


def _result(
    function: Callable[..., Any], takes: Collection[str], project: Project, flags: dict[str, Any]
) -> Any:
    name, reading = function.__name__, project.everything.reading
    options = subset(options_for(project, flags), takes)
    result: Batch | Status
    match name:
        case "merge":
            return labels.merge_result(*merge(project, flags), flags, project.folder)
        case "autolabel":
            return in_project(project, options)
        case "convert":
            return function(project.everything, **options)
        case "agreement":  # which judges even a model that the plan has dropped
            prices = with_sources_of(project.pilot, subset(project.settings, ["source", "llm"]))
            options = {key: options[key] for key in options.keys() - {"source", "llm"}}
            options |= prices | flags
            return function(pilot_for(project, options), **options)
        case "estimate":
            keeps_metric = not make_goal(project.settings.get("goal")).trains or "metric" in flags
            options = {key: own for key, own in options.items() if key != "metric" or keeps_metric}
            return estimates.estimate(
                whole_of(project), options | {"classes": project.settings["classes"]}
            )
        case "evaluate" if len(project.test_set.items):
            options.pop("pool")
            return estimates.evaluate(project.test_set, options, learners_answers(project, {}))
        case "evaluate":
            return estimates.evaluate(whole_of(project), options)
        case "next":
            findings, table, *rest = hand_out_next(project, flags)
            more: dict[str, Any] = dict(
                zip(("instructions", "round", "waiting_for"), rest, strict=True)
            )
            result = Batch(**vars(findings), **as_rows(table), **more, reading=reading)
        case "status":
            skipped = int((project.live["state"] == CANCELLED).sum())
            found = vars(status(project, flags))
            result = Status(**found, reading=reading, skipped=skipped, comments=project.comments)
        case _:
            if options.get("budget", 1) <= 0:
                raise InputError(
                    "The project's budget is all spent or committed. To see what more would buy, "
                    "add --budget AMOUNT."
                )
            return function(pilot_for(project, options), **options)
    write_out(name, result._files, flags)
    return result


def _save(project: Project) -> None:
    project.record.save()
    if project.settings["version"] < VERSION:
        # So that an earlier labelplan will not work beside the record.
        write_setting(project.folder, "version", VERSION)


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
