"""From a project's settings and a command's flags to the options of the command's work."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from labelplan._api.io import read_options
from labelplan._api.options import TAKEN_BY
from labelplan._api.project_settings import read_settings
from labelplan._api.setup import prices_of
from labelplan._core.prices import Prices
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS, price_list
from labelplan._project.project import Project, open_project
from labelplan._project.team import Crew, Team


def opened(folder: Path) -> Project:
    settings = read_settings(folder)
    return open_project(folder, settings, read_options(settings))


def options_for(name: str, project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """Flags outrank settings. What has been paid for once is not planned for again."""
    state = {"budget": project.left, "pool": project.pool}
    if project.rounds:
        state["setup_cost"] = 0.0
    options = {"item_price": 0.0, **project.settings, **state, **flags}
    if "prices" in flags:  # one object in place of every price
        stored = project.settings.keys() | {"item_price"}
        replaced = {field.name for field in fields(Prices)} & stored - flags.keys()
        options = {key: value for key, value in options.items() if key not in replaced}
    if project.test_ids:
        options.pop("test_precision", None)
    return {key: value for key, value in options.items() if key in TAKEN_BY[name]}


def team_of(project: Project, flags: Mapping[str, Any]) -> Team:
    options = options_for("next", project, flags)
    prices, _ = prices_of(options, project.everything.reading)
    people, judge = (price_list(prices).sources[one] for one in (ANNOTATORS, ADJUDICATOR))
    return Team(
        crews=[Crew(people.name, people.price, options.get("assign", ()))],
        models={},
        adjudicator=Crew(judge.name, judge.price, (options.get("adjudicator", judge.name),)),
        prices=prices,
    )
