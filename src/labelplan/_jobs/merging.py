"""The job of merge: a table to train on, and any test set apart from it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelplan._agreement.ratings import with_scale_warning
from labelplan._core.content import (
    GROUP_PREFIX,
    OWN_PREFIX,
    columns_with,
    group_column,
    spread,
    texts_by_name,
)
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot, as_unlabelled, joined_items, keeping_models
from labelplan._features import split_groups
from labelplan._files.tables import table_bytes
from labelplan._forecast.request import make_goal
from labelplan._jobs.defaults import with_defaults
from labelplan._jobs.parsing import seed_of, settings_of, sources_of, without_excluded
from labelplan._kinds import Kind, Spans, check_is_closed
from labelplan._kinds.tags import conll_of
from labelplan._merging import Merged, MergeRequest, merge_labels
from labelplan._strategies import cast_strategy

CONLL = ".conll"


def merged(pilot: Pilot, pool: Pilot | None, options: Mapping[str, Any]) -> tuple[Pilot, Merged]:
    """The pilot as it was used, and its labels. A method or strategy for people uses no model's."""
    options, pilot = without_excluded(options), with_scale_warning(pilot)
    sources = sources_of(options, {*pilot.labels["annotator"]}, {*pilot.model_labels["annotator"]})
    request = MergeRequest(method=options.get("method", "auto"), seed=seed_of(options))
    if "strategy" in options:
        request = replace(
            request, strategy=cast_strategy(options["strategy"], sources), sources=sources
        )
        pilot = keeping_models(pilot, [name for own in sources.further for name in own.annotators])
    elif request.method != "auto":
        pilot = keeping_models(pilot, ())
    covers_pool = make_goal(options.get("goal")).covers_pool
    whole = with_pool_items(pilot, pool)
    if covers_pool:
        check_is_closed(pilot.kind, "--goal labels")
    if covers_pool or len(pilot.model_labels) or request.strategy:
        chosen = with_defaults(options, pilot, len(whole.items) - len(pilot.items))[0]
        settings = settings_of({**chosen, "trials": 1}, pilot)
        trainer = settings.trainer if covers_pool else None
        request = replace(request, features=settings.features_in_use, trainer=trainer)
    found = merge_labels(whole, request)
    return pilot, replace(found, table=_with_content(found.table, whole))


def with_test_set(
    found: Merged, whole: Pilot, test_set: Pilot, options: Mapping[str, Any]
) -> tuple[Merged, pd.DataFrame | None]:
    """The labels less those that would flatter a model on the test set, and that set's own."""
    if test_set.items.empty:
        return found, None
    is_for_training = not make_goal(options.get("goal")).covers_pool
    copies = _near_copies(whole, set(test_set.items["item"])) if is_for_training else ()
    is_copy = found.table["item"].isin(copies)
    like = "share a group with, or nearly repeat," if group_column(whole.items) else "nearly repeat"
    warning = f"{is_copy.sum():,} items {like} a test item, and are not trained on."
    warnings = found.warnings + (warning,) * bool(is_copy.any())
    test = merge_labels(test_set, MergeRequest(method="majority", seed=seed_of(options))).table
    found = replace(found, table=found.table[~is_copy], warnings=warnings)
    return found, _with_content(test, test_set) if len(test) else None


def _with_content(labels: pd.DataFrame, pilot: Pilot) -> pd.DataFrame:
    """The labels, and after them all else that the items came with."""
    items = pilot.items
    own = ["text"] * bool((items["text"] != "").any()) + columns_with(OWN_PREFIX, items)
    known = {name.removeprefix(OWN_PREFIX) for name in own} | {*texts_by_name(items["text"])}
    content = items[["item", *own]]
    if (group := group_column(items)) and group not in known:  # only a batch has shown it
        content = content.assign(**{OWN_PREFIX + group: items[GROUP_PREFIX + group]})
    return spread(labels.merge(content, on="item", how="left"))


def labels_file(table: pd.DataFrame, kind: Kind, name: str | Path) -> bytes:
    """A set of classes or of spans is a list, in a file that can hold one."""
    if (ending := Path(name).suffix.lower()) == CONLL:
        if not isinstance(kind, Spans):
            raise InputError(f"{CONLL} files hold spans. End --out with .jsonl, .csv or .parquet.")
        return conll_of(table["text"], table["label"]).encode(errors="replace")
    if ending in (".jsonl", ".parquet"):
        table = table.assign(label=table["label"].map(kind.as_value))
    return table_bytes(table, name)


def _near_copies(whole: Pilot, test_ids: Collection[str]) -> set[str]:
    ids, groups = whole.items["item"], split_groups(whole)
    is_test = ids.isin(test_ids).to_numpy()
    return set(ids[np.isin(groups, groups[is_test]) & ~is_test])


def with_pool_items(pilot: Pilot, pool: Pilot | None) -> Pilot:
    """The pilot with the pool's items after its own, and with any cell that only the pool gives."""
    if pool is None:
        return pilot
    is_new = ~pool.items["item"].isin(pilot.items["item"]).to_numpy()
    items = joined_items(pilot.items, as_unlabelled(pool.items))
    numbers = None
    if pilot.numbers is not None:
        if pool.numbers is None or pool.numbers.shape[1] != pilot.numbers.shape[1]:
            raise InputError("The pool lacks the pilot's numeric columns. Give it the same ones.")
        numbers = np.vstack([pilot.numbers, pool.numbers[is_new]])
    return replace(pilot, items=items, numbers=numbers)
