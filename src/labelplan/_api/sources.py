"""From options to a pilot with its models' labels apart, its sources and their prices."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import starmap
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from labelplan._api.io import read_options
from labelplan._api.option import subset
from labelplan._core.amendments import is_excluded
from labelplan._core.errors import InputError
from labelplan._core.model_labels import models_apart, with_pool_labels
from labelplan._core.pilot import Pilot
from labelplan._core.pilot_kind import as_kind
from labelplan._core.prices import Prices, check_price
from labelplan._core.roster import Roster, make_roster, roster_by_group
from labelplan._core.sources import LabelSource, NamedPrices, pooled_prices
from labelplan._forecast.request import LABELS
from labelplan._kinds import kind_of
from labelplan._readers import PilotInput, read, read_pool
from labelplan._state import has_features
from labelplan._strategies import check_suits


def pilot_and_pool(pilot: PilotInput, options: Mapping[str, Any]) -> tuple[Pilot, Pilot | None]:
    """The pilot, with every label that a model has given it or the pool, and any pool's items."""
    declared, pool = options.get("llm", {}), options.get("pool")
    kind = kind_of(options)
    for strategy in options.get("strategy", ""), *options.get("strategies", ()):
        check_suits(strategy, kind)
    found = replace(read(pilot, read_options(options)), kind=kind)
    found = as_kind(models_apart(found, declared), kind)
    if pool is None or isinstance(pool, Integral):
        return found, None
    offered = read_pool(pool, read_options(options))
    return with_pool_labels(found, offered, declared), offered


def without_excluded(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options less the people and the sources that are to be dealt nothing."""
    kept, exclude = dict(options), options.get("exclude", ())
    for key in ("assign", "source", "llm") if exclude else ():
        if names := [name for name in kept.pop(key, ()) if not is_excluded(name, exclude)]:
            kept[key] = tuple(names) if key == "assign" else subset(options[key], names)
        elif key == "assign" and key in options:
            raise InputError("--exclude leaves nobody in --assign. Name someone else there.")
    return kept


def roster_of(options: Mapping[str, Any], pilot: Pilot) -> Roster:
    sources, models = options.get("source", {}), options.get("llm", {})
    for flag, prices in ("--source", sources), ("--llm", models):
        for name, price in prices.items():
            check_price(f"{flag} {name}", price)
            if price == 0 and flag == "--source":
                raise InputError(
                    f"--source {name} costs 0, which would make any budget endless. If your own "
                    "staff label, give the cost of their time for one label. A model takes --llm."
                )
    if (sources or models) and any(name.startswith("simulate") for name in options):
        raise InputError("Sources are judged on their real labels. Leave out --simulate.")
    priced = {"label_price", "hourly_rate", "prices"} & options.keys()
    return make_roster(
        set(pilot.labels["annotator"]),
        set(pilot.model_labels["annotator"]),
        sources,
        models,
        sells_the_rest=not sources or bool(priced),
        has_adjudicator=not sources or bool({"adjudication_price", "prices"} & options.keys()),
    )


def every_source(options: Mapping[str, Any], pilot: Pilot) -> Roster:
    """For the commands that buy nothing: the sources named, and any others that names show."""
    named = roster_of(options, pilot)
    priced = {name for own in named.named for name in own.annotators}
    people = set() if named.names_people else set(pilot.labels["annotator"])
    shown = roster_by_group(people, set(pilot.model_labels["annotator"]) - priced)
    return replace(named, named=(*named.named, *shown.named))


def with_sources(prices: Prices, roster: Roster, options: Mapping[str, Any]) -> NamedPrices:
    """Work that names no source, such as a test set, is priced as the people on offer are."""
    given = {**options.get("source", {}), **options.get("llm", {})}
    named = {own.name: float(given.get(own.name, prices.label_price)) for own in roster.named}
    people = [named.get(roster.members[s].name, prices.label_price) for s in roster.people]
    adjudicator = prices.adjudication_price if roster.has_adjudicator else None
    label, verdict = pooled_prices(people, adjudicator)
    prices = replace(prices, label_price=label, adjudication_price=verdict)
    return NamedPrices(**vars(prices), named=tuple(starmap(LabelSource, named.items())))


def features_for_goal(options: Mapping[str, Any], pilot: Pilot) -> str:
    """Labels can be the goal for items that labelplan cannot see, such as images."""
    blind = options.get("goal") == LABELS and not has_features(pilot)
    return str(options.get("features", "none" if blind else "auto"))


def check_pool(options: Mapping[str, Any]) -> None:
    if "pool" in options:
        return
    if options.get("llm"):
        raise InputError(
            "--llm needs --pool, as a model is cheap enough to label every item there is. "
            "Give the unlabelled items as --pool FILE, or their number."
        )
    if options.get("goal") == LABELS:
        raise InputError(
            "--goal labels needs the items that are to be labelled. Give them as --pool FILE."
        )


def with_pool_items(pilot: Pilot, pool: Pilot | None) -> Pilot:
    """The pilot with the pool's items after its own, and with any text that only the pool gives."""
    if pool is None:
        return pilot
    items, is_new = pilot.items.copy(), ~pool.items["item"].isin(pilot.items["item"]).to_numpy()
    place = pd.Index(pool.items["item"]).get_indexer(pd.Index(items["item"]))
    bare = (place >= 0) & (items["text"] == "").to_numpy()
    items.loc[bare, "text"] = pool.items["text"].to_numpy(object)[place[bare]]
    new = pool.items[is_new].assign(gold="").reindex(columns=items.columns, fill_value=False)
    numbers = None
    if pilot.numbers is not None:
        if pool.numbers is None or pool.numbers.shape[1] != pilot.numbers.shape[1]:
            raise InputError("The pool lacks the pilot's numeric columns. Give it the same ones.")
        numbers = np.vstack([pilot.numbers, pool.numbers[is_new]])
    return replace(pilot, items=pd.concat([items, new], ignore_index=True), numbers=numbers)
