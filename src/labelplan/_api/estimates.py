"""The work of the commands that measure from a sample: estimate and evaluate."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from labelplan._api.io import write_out
from labelplan._api.results import Estimates, Evaluation
from labelplan._core.content import column_called
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot, stacked
from labelplan._estimates.evaluation import evaluate_models
from labelplan._estimates.population import Population
from labelplan._estimates.shares import estimate_shares
from labelplan._jobs.assembly import class_that_matters, main_source, sampled, with_pool
from labelplan._jobs.parsing import level_of, read_options, team_before_labels, without_excluded
from labelplan._readers import PilotInput, ReadOptions, read

PREDICTIONS, LEARNER = "predictions", "learner"


def estimate(pilot: PilotInput, options: dict[str, Any]) -> Estimates:
    population, by = _population(pilot, options)
    label = class_that_matters(options, population)
    found = estimate_shares(population, label, by, level_of(options))
    result = Estimates(**vars(found), reading=population.pilot.reading)
    write_out("estimate", result._files, options)
    return result


def evaluate(
    pilot: PilotInput, options: dict[str, Any], by_learner: pd.DataFrame | None = None
) -> Evaluation:
    population, by = _population(pilot, options)
    parts = [population.pilot.model_labels]
    if by_learner is not None:
        parts.append(by_learner.assign(annotator=LEARNER))
    if "predictions" in options:
        parts.append(_predictions(options, population.pilot))
    answers = stacked(*parts)
    found = evaluate_models(population, answers, by, level_of(options))
    result = Evaluation(**vars(found), reading=population.pilot.reading)
    write_out("evaluate", result._files, options)
    return result


def _population(
    pilot: PilotInput, options: Mapping[str, Any]
) -> tuple[Population, "pd.Series[str] | None"]:
    """With each item's value of --by."""
    whole, unlisted = with_pool(pilot, options := without_excluded(options))
    team = team_before_labels(options, whole)[0]
    source = main_source(whole, team.sources, team.price)
    by = column_called(whole.items, options["by"], "--by") if "by" in options else None
    return sampled(whole, unlisted, options, team.sources, source), by


def _predictions(options: Mapping[str, Any], pilot: Pilot) -> pd.DataFrame:
    """A file with several columns of them holds several models, each under its own name."""
    own = read_options(options)
    reading = ReadOptions(item=own.item, encoding=own.encoding, kind=own.kind)
    found = read(options["predictions"], reading, pilot)
    labels = found.labels[["item", "annotator", "label"]]
    if labels["annotator"].nunique() == 1:
        labels = labels.assign(annotator=PREDICTIONS)
    texts = found.items[found.items["text"] != ""].merge(pilot.items, on="item")
    differ = (texts["text_x"].str.split() != texts["text_y"].str.split()) & (texts["text_y"] != "")
    if (found.items["text"] != "").any() and (texts.empty or differ.any()):
        # Its ids are only row numbers, or another file's, so its texts must say which is which.
        by_text = (
            found.items.loc[found.items["text"] != "", ["item", "text"]]
            .merge(labels)
            .drop(columns="item")
        )
        labels = pilot.items[["item", "text"]].merge(by_text).drop(columns="text")
    if not labels["item"].isin(pilot.items["item"]).any():
        raise InputError(
            f"{found.reading.sources[0]} has none of the pilot's items. Give it a column of the "
            "same ids, beside one of labels."
        )
    return labels
