"""A project's own copy of its items and any pilot, so that the folder can be moved or cloned."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from labelplan._core.model_labels import named_as_models
from labelplan._core.pilot import Pilot
from labelplan._jobs.candidates import as_pilot, find_candidates, item_table
from labelplan._project.ledger import is_model

_EMPTY = {"task": "", "text": "", "target_start": -1, "target_end": -1}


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
    table = _filled_in(item_table(known), item_table(pool))
    items = table[["item", *_EMPTY]].copy()
    items["gold"] = (
        items["item"].map(known.items.set_index("item")["gold"]).astype(object).fillna("")
    )
    if "picked" in known.items:
        items["picked"] = items["item"].isin(known.items.loc[known.items["picked"], "item"])
    parts = [known.labels, pool.labels[is_model(pool.labels)]]
    labels = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    labels = labels.drop_duplicates(["item", "annotator"])
    return Pilot(items, labels, known.reading, as_pilot(table, known).numbers), tuple(
        dict.fromkeys(warnings)
    )


def _filled_in(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """A row for each item, with the first value given. A pilot may have ids and no texts."""
    rows = pd.concat([part for part in (first, second) if len(part)], ignore_index=True)
    for name, empty in _EMPTY.items():
        rows[name] = rows[name].mask(rows[name] == empty)
    table = rows.groupby("item", sort=False).first().reset_index().fillna(_EMPTY)
    return table.astype({name: type(empty) for name, empty in _EMPTY.items()})
