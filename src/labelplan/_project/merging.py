"""Merging a project: a table that is ready to train on, and what it scores now."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from labelplan._core.pilot import Pilot
from labelplan._forecast.goals import make_goal
from labelplan._jobs.candidates import item_table
from labelplan._jobs.defaults import with_defaults
from labelplan._jobs.merging import merged, with_test_set
from labelplan._jobs.parsing import pilot_and_pool, settings_of
from labelplan._merging import Merged
from labelplan._options.option import subset
from labelplan._project.jobs import for_a_round, options_for, pilot_for, with_sources_of
from labelplan._project.measuring import measured_score
from labelplan._project.project import Project
from labelplan._rounds.round import UNPLANNED
from labelplan._strategies import Discard

_MERGING = ("seed", "features", "learner", "learner_params", "source", "llm", "method", "strategy")


def merge(project: Project, flags: Mapping[str, Any]) -> tuple[Pilot, Merged, pd.DataFrame | None]:
    """The pilot as it was used, its labels, and those of any test set, each beside its text."""
    options = _options(project, flags)
    pilot, found = merged(*pilot_and_pool(pilot_for(project, options), options), options)
    test_set = pilot_and_pool(project.test_set, subset(options, ["kind", "order", "tolerance"]))[0]
    found, test = with_test_set(found, project.everything, test_set, options)
    waiting = f"{len(project.out):,} labels are still out. Merge again once they are back."
    warnings = found.warnings + (waiting,) * bool(len(project.out))
    found = replace(found, table=_with_content(project, found.table), warnings=warnings)
    return pilot, found, None if test is None else _with_content(project, test)


def score_of(project: Project, flags: Mapping[str, Any]) -> float | None:
    """What the merged labels score now. Only an audit can judge labels for a whole pool.

    With anchors, the forecast is for a model that only its user can train.
    """
    options = with_defaults(for_a_round(options_for(project, flags)), project.pilot)[0]
    if make_goal(options.get("goal")).covers_pool or options.get("anchor"):
        return None
    merging = _options(project, subset(flags, ["seed", "features", "source", "llm"]))
    del merging["pool"]

    def labels_of(part: Pilot) -> pd.DataFrame:
        own = with_sources_of(part, merging)
        return merged(*pilot_and_pool(part, own), own)[1].table

    settings, key = settings_of(options, project.pilot), repr(subset(merging, _MERGING))
    return measured_score(pilot_for(project, merging), labels_of, settings, key)


def _options(project: Project, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings' strategy says what to buy, and only `discard` changes what is made of it."""
    options = {**with_sources_of(project.pilot, for_a_round(options_for(project, {}))), **flags}
    if "strategy" not in flags:
        options.pop("strategy", None)
        bought = [one.strategy for one in project.rounds if one.strategy not in UNPLANNED]
        if bought and bought[-1].startswith(Discard.name) and "method" not in options:
            options["strategy"] = bought[-1]
    if "pool" not in flags:  # with the repeats of a text, which the pool holds once
        wanted = set(project.everything.items["item"]) - project.test_ids
        others = project.everything.take(
            wanted if make_goal(options.get("goal")).covers_pool else ()
        )
        options["pool"] = replace(others, labels=others.labels[:0])
    return options


def _with_content(project: Project, merged: pd.DataFrame) -> pd.DataFrame:
    """The text comes second, and any offsets or numeric features last."""
    content = item_table(project.everything).drop(columns="task")
    if (content["target_start"] < 0).all():
        content = content.drop(columns=["target_start", "target_end"])
    table = merged.merge(content, on="item", how="left")
    return table[["item", "text", *(name for name in table if name not in ("item", "text"))]]
