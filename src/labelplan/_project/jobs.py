"""From a project's settings and a command's flags to the same job that files would give."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from labelplan._core.amendments import is_excluded
from labelplan._core.names import model_annotator
from labelplan._core.pilot import Pilot
from labelplan._core.prices import Prices
from labelplan._core.sources import covers, models_named
from labelplan._forecast.request import make_goal
from labelplan._jobs.assembly import job_of
from labelplan._jobs.job import Job
from labelplan._jobs.parsing import read_options, team_before_labels, without_excluded
from labelplan._jobs.team import Team
from labelplan._options.option import subset
from labelplan._project.folder import SETTINGS
from labelplan._project.ledger import measured_prices
from labelplan._project.opening import open_project, project_of
from labelplan._project.project import Project

_CHANGES_OF_MIND = ("rename", "exclude", "redo", "group")
_FOR_STUDIES = ("simulate", "test_labels")  # the starts of the settings that no real round heeds


def opened(folder: Path, settings: Mapping[str, Any], flags: Mapping[str, Any]) -> Project:
    """A change of mind that is given as a flag outranks its setting."""
    settings = {**settings, **subset(flags, _CHANGES_OF_MIND)}
    return open_project(folder, settings, read_options(settings))


def reopened(project: Project) -> Project:
    """The project with what a command has added to its record."""
    settings = project.settings
    return project_of(
        project.folder, settings, project.given, project.record, read_options(settings)
    )


def options_for(project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """Flags outrank settings. What has been paid for once is not planned for again."""
    options = {"item_price": 0.0, **project.settings, "budget": project.left, "pool": project.pool}
    if project.rounds:
        options["setup_cost"] = 0.0
    for model, price in measured_prices(project.work).items():
        names = *options.get("llm", ()), model_annotator(options.get("model", ""))
        if own := [key for key in names if models_named(key, [model])]:
            options["llm"] = {**options.get("llm", {}), own[0]: price}
    if project.test_ids:
        options.pop("test_precision", None)
    if "prices" in flags:  # one object in place of every price
        options = {key: options[key] for key in options.keys() - {f.name for f in fields(Prices)}}
    if make_goal({**options, **flags}.get("goal")).trains:  # a sample has no use for replays
        dropped = project.dropped_models
        options = _keeping(options, "llm", lambda own: not models_named(own, dropped))
    return without_excluded({**options, **flags})


def job_for(project: Project, flags: Mapping[str, Any]) -> Job:
    """The job of the next round."""
    options = for_a_round(options_for(project, flags))
    return job_of(pilot_for(project, options), options)


def for_a_round(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if not name.startswith(_FOR_STUDIES)}


def pilot_for(project: Project, options: Mapping[str, Any]) -> Pilot:
    """The labels to work on: those of a model that the plan has dropped only if it is priced."""
    if not make_goal(options.get("goal")).trains:
        return whole_of(project)
    passed_over, labels = project.dropped_models, project.pilot.labels
    priced = {own for name in options.get("llm", ()) for own in models_named(name, passed_over)}
    kept = labels[~labels["annotator"].isin(passed_over - priced)]
    return replace(project.pilot, labels=kept.reset_index(drop=True))


def whole_of(project: Project) -> Pilot:
    """Every item and label, for a share of them all. Any test set is a random sample too."""
    return replace(project.everything, outstanding=project.pilot.outstanding)


def team_for(project: Project, flags: Mapping[str, Any]) -> Team:
    """Before there is a pilot too, so every source that the settings name has annotators."""
    options = options_for(project, flags)
    if model := unpriced_model(project, options):  # it labels the pilot, and no more
        options["llm"] = {**options.get("llm", {}), model: 0.0}
    return team_before_labels(options, project.everything)[0]


def unpriced_model(project: Project, options: Mapping[str, Any]) -> str | None:
    """The model that the settings would ask, if it is in use and nothing gives its price."""
    if "model" not in project.settings:
        return None
    model, priced = model_annotator(project.settings["model"]), options.get("llm", ())
    is_idle = model in project.dropped_models or is_excluded(model, options.get("exclude", ()))
    return None if is_idle or any(models_named(name, [model]) for name in priced) else model


def ask_for_price(model: str) -> str:
    return (
        f"{model} has no price, so it is dealt nothing beyond the pilot. In {SETTINGS}, give what "
        f'one of its labels costs, as in llm = {{"{model}" = 0.002}}, or 0 if it is free.'
    )


def with_sources_of(pilot: Pilot, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options less the sources that have no label in the pilot, for work that buys nothing."""
    seen = set(pilot.labels["annotator"])
    options = _keeping(options, "llm", lambda name: bool(models_named(name, seen)))
    return _keeping(options, "source", lambda name: any(covers(name, who) for who in seen))


def _keeping(options: Mapping[str, Any], key: str, keep: Callable[[str], bool]) -> dict[str, Any]:
    prices = {name: price for name, price in options.get(key, {}).items() if keep(name)}
    rest = {name: value for name, value in options.items() if name != key}
    return rest | ({key: prices} if prices else {})
