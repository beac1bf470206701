"""The work of start: settle the settings, copy the inputs, and deal the pilot."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from labelplan._agreement.ratings import may_be_ordered
from labelplan._autolabel import estimate
from labelplan._core.amendments import renamed_classes
from labelplan._core.content import GROUP_PREFIX, OWN_PREFIX, group_column, texts_by_name
from labelplan._core.errors import InputError
from labelplan._core.pilot import (
    Pilot,
    Reading,
    as_unlabelled,
    is_model,
    joined_items,
    named_as_models,
    stacked,
)
from labelplan._core.prices import money
from labelplan._core.sources import models_named
from labelplan._features import best_features, choose_features
from labelplan._files.writing import check_targets, write_files
from labelplan._forecast.request import make_goal
from labelplan._jobs.combinations import check_combination
from labelplan._jobs.job import as_pilot, find_candidates, item_table
from labelplan._jobs.parsing import (
    labeller_of,
    prices_of,
    read_guidelines,
    read_options,
    request_of,
    settings_of,
)
from labelplan._kinds import UNSTATED, Classes, Ordinal, Spans, kind_of
from labelplan._kinds.ordinal import looks_like_a_scale, own_places
from labelplan._options.option import subset
from labelplan._options.options import input_paths
from labelplan._project.dealing import hand_out
from labelplan._project.folder import FOR_GIT, GUIDELINES, INPUTS, RECORD, ROUNDS, SETTINGS, locked
from labelplan._project.jobs import opened, reopened, team_for
from labelplan._project.opening import project_of
from labelplan._project.project import LABEL_SECONDS, Project, StatusFindings
from labelplan._project.proposal import propose
from labelplan._project.record import FIRST_LINE, Record, read_record
from labelplan._project.settings import KEYS, check_settings, read_settings, settings_bytes
from labelplan._project.status import status
from labelplan._project.trust import trust
from labelplan._readers import ReadOptions, read_both
from labelplan._writers import two_file_layout

_SAMPLE_TEXTS = 200
# These say how to read the files that start is given, and not those that come back.
_SPENT_ON_READING = {field.name for field in fields(ReadOptions)} - {
    "group",
    "missing",
    "adjudicator",
    "kind",
    "rename",
    "exclude",
}


def start(place: str | os.PathLike[str], options: dict[str, Any]) -> tuple[StatusFindings, Reading]:
    folder, inputs = Path(place).expanduser(), input_paths(options)
    _check_is_new(folder, inputs)
    as_written = replace(read_options(options), rename={}, exclude=())  # so they can be undone
    pilot, pool = read_both(options.get("pilot"), options["items"], as_written)
    given, warnings = joined_inputs(pool, pilot, options.get("llm", {}))
    if isinstance(given.kind, Spans):  # which the readers recognise without the flag
        options = {"kind": Spans.name, **options}
        if (given.items["text"] == "").all():
            raise InputError("The items have no text to mark. Name its column with --text.")
    settings, notes = _settings(folder, options, given)
    files = {
        f"{INPUTS}/{name}": content for name, content in two_file_layout(_stored(given)).items()
    }
    if "guidelines" in options:
        files[GUIDELINES] = f"{read_guidelines(Path(options['guidelines']))}\n".encode()
    files |= {name: own for name, own in FOR_GIT.items() if not (folder / name).exists()}
    files[RECORD] = FIRST_LINE
    files[SETTINGS] = settings_bytes(settings, notes)  # last, as it makes the folder a project

    # Whatever can be refused is refused before anything is written.
    unwritten = project_of(folder, settings, given, Record(folder / RECORD), ReadOptions())
    team_for(unwritten, {})
    first = None if pilot else propose(unwritten, {}).round
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        _check_is_new(folder, inputs, files[SETTINGS])
        write_files(folder, files, command="start", inputs=inputs, lasting=True)
        project = opened(folder, stored := read_settings(folder), {})
        trust(folder, stored)
        steps = hand_out(project, first, {}) if first else ()
        project.record.save()
    project = reopened(project)
    found = status(project, {"progress": options.get("progress")})
    basis = replace(
        found.basis,
        assumed=(*found.basis.assumed, *notes.values(), *_repeats(unwritten)),
        warnings=warnings + found.basis.warnings,
    )
    advice = " ".join([*steps, found.advice])
    reading = replace((pilot or pool).reading, warnings=project.everything.reading.warnings)
    return replace(found, advice=advice, basis=basis), reading


def _stored(given: Pilot) -> Pilot:
    """Without the copy of a column that --group made, as that is a setting and can be undone."""
    items, group = given.items, group_column(given.items)
    if f"{OWN_PREFIX}{group}" in items or group in texts_by_name(items["text"]):
        items = items.drop(columns=f"{GROUP_PREFIX}{group}")
    return replace(given, items=items)


def _repeats(project: Project) -> list[str]:
    n = len(project.everything.items) - len(project.seen_ids) - len(project.pool.items)
    is_spared = n and make_goal(project.settings.get("goal")).trains
    return [f"Repeated texts ({n:,}) are labelled only once."] if is_spared else []


def _check_is_new(folder: Path, inputs: list[Path], settings: bytes | None = None) -> None:
    """A start that was cut short before its round may be run again."""
    if os.path.isfile(folder):  # noqa: PTH113 (Path's own raises on a long name)
        raise InputError(f'"{folder}" is a file. Name a folder for the project, and then --items.')
    check_targets(folder, [SETTINGS], inputs)
    differs = (
        settings and (folder / SETTINGS).exists() and (folder / SETTINGS).read_bytes() != settings
    )
    if differs or any(folder.glob(f"{ROUNDS}/[1-9]*/*")) or read_record(folder).rounds:
        raise InputError(
            f'"{folder}" holds a project already, and nothing was changed. See where it stands '
            f"with `labelplan status`, edit its {SETTINGS}, or start in another folder."
        )


def _settings(
    folder: Path, options: Mapping[str, Any], given: Pilot
) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings to store, and why each that the user left open was chosen."""
    request_of(options)  # checks them
    check_combination("start", options)
    stated = (asdict(options["prices"]) if "prices" in options else {}) | dict(options)
    settings = {k: v for k, v in stated.items() if k in KEYS and k not in _SPENT_ON_READING}
    for name in settings.keys() - {"guidelines"}:
        if KEYS[name].is_input and isinstance(settings[name], str | os.PathLike):
            settings[name] = os.path.relpath(Path(settings[name]).expanduser(), folder)
    if "guidelines" in settings:
        settings["guidelines"] = GUIDELINES
    if given.reading.median_seconds:
        settings[LABEL_SECONDS] = given.reading.median_seconds
    by_people = replace(given, labels=given.labels[~is_model(given.labels)])
    settings |= _classes(settings, by_people.distinct_answers)
    if kind_of(settings) == UNSTATED and looks_like_a_scale(settings["classes"]):
        settings["kind"] = Ordinal.name if may_be_ordered(by_people) else Classes.name
    check_settings(settings)
    classes = renamed_classes(settings["classes"], settings.get("rename", {}))
    settings_of(settings, given).metric.check(classes)

    chosen = (
        _prices(settings, given)
        | _model({**settings, **subset(options, ["guidelines"])}, given)
        | _features(settings, given)
    )
    settings |= {name: value for name, (value, _) in chosen.items()}
    settings.pop("hourly_rate", None)  # it has become a label's price
    return settings, {name: why for name, (_, why) in chosen.items()}


def _classes(settings: Mapping[str, Any], answers: list[str]) -> dict[str, tuple[str, ...]]:
    """The classes and, for ratings that do not show their order, that in which they were listed."""
    kind, named = kind_of(settings), tuple(map(str, settings.get("classes", ())))
    if isinstance(kind, Ordinal) and named and not kind.order and own_places(named) is None:
        return {"classes": named, "order": named}
    return {"classes": named or kind.classes_of(answers)}


def _prices(settings: Mapping[str, Any], given: Pilot) -> dict[str, tuple[Any, str]]:
    """Prices are written out, so that they can be seen and corrected. Sources have their own."""
    prices, basis = prices_of(settings, given.reading)
    chosen = {}
    if "hourly_rate" in settings:
        chosen["label_price"] = prices.label_price, basis.measured[0]
    if "source" in settings:
        return chosen
    if "label_price" not in settings:
        why = f"A label is assumed to cost {money(prices.label_price)}. Set your own price."
        chosen.setdefault("label_price", (prices.label_price, why))
    if "adjudication_price" not in settings and make_goal(settings.get("goal")).trains:
        price = prices.adjudication_price
        why = f"An adjudication is assumed to cost {money(price)}. Set your own price."
        chosen["adjudication_price"] = price, why
    return chosen


def _model(settings: Mapping[str, Any], given: Pilot) -> dict[str, tuple[Any, str]]:
    """A model that is to be asked needs the price of a label, which its tokens' prices give."""
    if not subset(settings, ["model", "base_url"]):
        return {}
    labeller, priced = labeller_of(settings), settings.get("llm", {})
    if not labeller.is_priced or any(models_named(name, [labeller.annotator]) for name in priced):
        return {}
    price = float(f"{estimate(given.items[:_SAMPLE_TEXTS], labeller).price or 0:.3g}")
    why = f"A label from {labeller.annotator} is estimated to cost {money(price)}."
    return {"llm": ({**priced, labeller.annotator: price}, why)}


def _features(settings: Mapping[str, Any], given: Pilot) -> dict[str, tuple[Any, str]]:
    """The choice is recorded, so that it does not change with what a machine has installed."""
    if not make_goal(settings.get("goal")).trains:
        return {}
    if settings.get("features", "auto") != "auto" or "learner" in settings:
        if settings.get("features", "raw") != "raw":
            choose_features(settings["features"], given)
        return {}
    return {"features": best_features(given)}


def joined_inputs(
    pool: Pilot, pilot: Pilot | None, models: Collection[str]
) -> tuple[Pilot, tuple[str, ...]]:
    """All the items, with the pilot's labels and any that a model has given the pool.

    An annotator who is among the `models` is named as one.
    """
    warnings = list(pool.reading.warnings + (pilot.reading.warnings if pilot else ()))
    known = pilot or Pilot(pool.items[:0], pool.labels[:0], pool.reading)
    known, pool = (
        replace(one, labels=named_as_models(one.labels, models)) for one in (known, pool)
    )
    find_candidates(known, pool)  # refuses ids that name two texts
    answered = {*pool.labels.loc[~is_model(pool.labels), "item"]}
    answered |= {*pool.items.loc[pool.items["gold"] != "", "item"]}
    if unused := len(answered - set(known.items["item"])):
        warnings.append(
            f"{unused:,} of the items have a label or gold already, which was not used. To build "
            "on it, start again in another folder, and give that file to --pilot too."
        )
    items = joined_items(known.items, as_unlabelled(pool.items))
    numbers = pd.concat([item_table(known), item_table(pool)]).groupby("item", sort=False).first()
    labels = stacked(known.labels, pool.labels[is_model(pool.labels)])
    labels = labels.drop_duplicates(["item", "annotator"])
    given = Pilot(items, labels, known.reading, as_pilot(numbers, known).numbers)
    return replace(given, kind=(pilot or pool).kind), tuple(dict.fromkeys(warnings))
