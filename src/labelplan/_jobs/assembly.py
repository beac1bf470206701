"""From a pilot, a pool and the options to the job that they make."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, cast

import pandas as pd

from labelplan._agreement.ratings import with_scale_warning
from labelplan._core.content import GROUP_PREFIX, OWN_PREFIX, columns_with, in_groups_of
from labelplan._core.errors import InputError
from labelplan._core.names import check_class, find_class
from labelplan._core.pilot import (
    UNUSED_IN_POOL,
    Pilot,
    as_unlabelled,
    is_model,
    joined_items,
    keeping_models,
    named_as_models,
    stacked,
    with_warning,
)
from labelplan._core.sampling import picked_items
from labelplan._core.sources import Sources
from labelplan._estimates.population import Population, population_of
from labelplan._features import repeats_as_often
from labelplan._forecast.margins import Survey
from labelplan._forecast.request import PlanRequest
from labelplan._jobs.defaults import with_defaults
from labelplan._jobs.job import Candidates, Job, check_ids, find_candidates, item_table
from labelplan._jobs.parsing import (
    in_its_unit,
    level_of,
    pilot_and_pool,
    read_options,
    request_of,
    seed_of,
    settings_of,
    team_before_labels,
    team_of,
    test_set_apart,
    without_excluded,
    workers_of,
)
from labelplan._kinds import check_is_closed, kind_of
from labelplan._readers import PilotInput, read, read_both
from labelplan._replay.settings import Settings, Workers

SHARE = "share"  # the metric of an estimate


def job_of(pilot: PilotInput, options: Mapping[str, Any]) -> Job:
    options = without_excluded(options)
    request, workers = request_of(options), workers_of(options)
    if not request.goal.trains:
        return _sampling_job(pilot, options, request)
    whole, pool = pilot_and_pool(pilot, options)
    people, models = set(whole.labels["annotator"]), set(whole.model_labels["annotator"])
    team, on_prices = team_of(options, people, models, whole.reading)
    priced = [name for own in team.sources.further for name in own.annotators]
    whole = keeping_models(with_scale_warning(whole), priced)
    candidates, (found, test_set) = find_candidates(whole, pool), test_set_apart(whole)
    apart = in_groups_of(candidates.items, test_set.items) & (not request.goal.covers_pool)
    candidates = replace(candidates, items=candidates.items[~apart])
    known = pd.concat([whole.items, candidates.items])
    team, on_prices = in_its_unit(team, on_prices, options, known, candidates.items)
    if pool is not None:
        request = replace(request, pool={})  # which `on_sale` counts
    if len(test_set.items):
        request = replace(request, test_precision=None)
    if request.goal.covers_pool:
        check_is_closed(found.kind, "--goal labels")
        texts = found.items.loc[found.items["item"].isin(found.labels["item"]), "text"].tolist()
        repeats = repeats_as_often(texts, candidates.items["text"].tolist())
        request = replace(request, pool_repeats_pilot=repeats)
    options, on_defaults = with_defaults(options, found, len(candidates.items))
    settings = replace(
        settings_of(options, found),
        sources=team.sources,
        copies_apart=not request.pool_repeats_pilot,
    )
    compared = [replace(settings, features=own) for own in options.get("compare_features", ())]
    for learner in options.get("compare_learners", ()):
        compared.append(replace(settings, learner=learner, learner_params={}))
    return Job(
        pilot=found,
        test_set=test_set,
        candidates=candidates,
        team=team,
        settings=settings,
        compared=tuple(compared),
        request=request,
        strategy=options.get("strategy"),
        names_pick="pick" in options,
        round_budget=options.get("round_budget"),
        workers=workers,
        basis=on_defaults + on_prices,
    ).on_sale()


def _sampling_job(pilot: PilotInput, options: Mapping[str, Any], request: PlanRequest) -> Job:
    """Repeated texts stay on offer, since each counts toward a share."""
    whole, unlisted = with_pool(pilot, options)
    unused = {} if "prices" in options else {"adjudication_price": 0.0, "item_price": 0.0}
    team, on_prices = team_before_labels({**unused, **options}, whole)
    source = main_source(whole, team.sources, team.price)
    population = sampled(whole, unlisted, options, team.sources, source)
    found, items, out = population.pilot, whole.items, whole.outstanding
    by_people = pd.concat([found.labels["item"], out["item"][~is_model(out)]])
    on_offer = ~items["item"].isin(by_people).to_numpy() & ~picked_items(whole)
    unanswered = {}
    for model in team.sources.models:
        names = team.sources.members[model].annotators
        asked = [own["item"][own["annotator"].isin(names)] for own in (found.model_labels, out)]
        unanswered[model] = ~items["item"].isin(pd.concat(asked)).to_numpy()
    return Job(
        pilot=found,
        test_set=found.take(()),
        candidates=Candidates(item_table(found)[on_offer], ()),
        team=team,
        settings=Settings(seed=seed_of(options)),
        compared=(),
        request=request,
        strategy=options.get("strategy"),
        names_pick=False,
        round_budget=options.get("round_budget"),
        workers=Workers(),
        basis=on_prices,
        survey=Survey(
            population=population,
            label=class_that_matters(options, population),
            level=level_of(options),
            source=source,
            on_offer=on_offer,
            unanswered=unanswered,
        ),
    )


def with_pool(pilot: PilotInput, options: Mapping[str, Any]) -> tuple[Pilot, int | None]:
    """One table of the pilot and the pool, with models' labels, and any items that it lacks."""
    pool, reading = options.get("pool"), read_options(options)
    # The readers must take --by for a column of the items, as they do --group, and for no label.
    by = options.get("by") if not reading.group and options.get("by") != "task" else None
    reading = replace(reading, group=reading.group or by)
    try:
        if pool is None or isinstance(pool, Integral):
            found, offered = read(pilot, reading), None
        else:
            found, offered = cast(tuple[Pilot, Pilot], read_both(pilot, pool, reading))
    except InputError as error:
        raise InputError(str(error).replace("--group", "--by" if by else "--group")) from None
    declared, items, parts = options.get("llm", {}), found.items, [found.labels]
    if offered is not None:
        check_ids(items, offered.items)
        theirs = named_as_models(offered.labels, declared)
        items, parts = (
            joined_items(items, as_unlabelled(offered.items)),
            [*parts, theirs[is_model(theirs)]],
        )
        if unused := (~is_model(theirs) & ~theirs["item"].isin(found.labels["item"])).sum():
            found = with_warning(found, UNUSED_IN_POOL.format(unused))
    labels = named_as_models(stacked(*parts), declared)
    if sum(map(bool, map(len, parts))) > 1:
        labels = labels.drop_duplicates(["item", "annotator"])
    if by and not isinstance(pilot, Pilot):
        copies = columns_with(GROUP_PREFIX, items)
        own = {name: OWN_PREFIX + name.removeprefix(GROUP_PREFIX) for name in copies}
        items = items.drop(columns=list(own.values()), errors="ignore").rename(columns=own)
        roles = {role.replace("group", "by"): name for role, name in found.reading.columns.items()}
        found = replace(found, reading=replace(found.reading, columns=roles))
    labels, kind = labels.reset_index(drop=True), kind_of(options)
    check_is_closed(kind_of(options, found.kind), "An estimate or an evaluation")
    unlisted = request_of(options).pool_size if offered is None else 0
    return replace(found, items=items, labels=labels, numbers=None, kind=kind), unlisted


def main_source(pilot: Pilot, sources: Sources, price: Callable[[int], float]) -> int:
    """The people whose judgement is estimated: those with most items, or else the dearest."""
    labels = pilot.labels[~is_model(pilot.labels)]
    items = labels.groupby(sources.numbers_of(labels["annotator"]))["item"].nunique()
    return max(sources.people, key=lambda source: (items.get(source, 0), price(source)))


def sampled(
    pilot: Pilot, unlisted: int | None, options: Mapping[str, Any], sources: Sources, source: int
) -> Population:
    people = sources.members[source].annotators if sources.splits_people else ()
    return population_of(pilot, unlisted, people, tuple(map(str, options.get("classes", ()))))


def class_that_matters(options: Mapping[str, Any], population: Population) -> str | None:
    """The class of `--metric share:CLASS`. A model may have found it before any person has."""
    if "metric" not in options:
        return None
    name, _, label = str(options["metric"]).partition(":")
    if name.strip().lower() != SHARE:
        raise InputError(
            f'--metric is "{options["metric"]}", but an estimate takes {SHARE}:CLASS, for the '
            "class that matters most. Leave it out if all matter alike."
        )
    if not label:
        return None
    check_class(f'--metric is "{options["metric"]}"', label, population.classes)
    return population.classes[find_class(label, population.classes) or 0]
