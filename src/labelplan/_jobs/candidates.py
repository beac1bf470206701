"""The unlabelled items that could be bought."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools
from labelplan._core.errors import InputError
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._core.pilot import Pilot
from labelplan._core.sources import Sources

_CONTENT = ["task", "text", "target_start"]


@dataclass(frozen=True, eq=False)
class Candidates:
    items: pd.DataFrame  # as `item_table` gives them
    warnings: tuple[str, ...]


def item_table(pilot: Pilot) -> pd.DataFrame:
    """What a batch says about each item, with any numeric features as f0, f1..."""
    table = pilot.items[["item", "task", "text", "target_start", "target_end"]]
    return (
        table if pilot.numbers is None else table.join(pd.DataFrame(pilot.numbers).add_prefix("f"))
    )


def as_pilot(table: pd.DataFrame, like: Pilot) -> Pilot:
    """The rows of an `item_table` as a pilot without labels, to build their features."""
    numbers = table.filter(regex=r"^f\d+$").to_numpy(float)
    return Pilot(
        table.assign(gold=""), like.labels[:0], like.reading, numbers if numbers.size else None
    )


def find_candidates(pilot: Pilot, pool: Pilot | None) -> Candidates:
    """The pilot's unlabelled items and the pool's, less any that would be labelled again."""
    items = item_table(pilot)
    labelled = items["item"].isin(pilot.labels["item"]) | (pilot.items["gold"] != "")
    by_people = ~pilot.outstanding["annotator"].str.startswith(MODEL_PREFIX)
    labelled |= items["item"].isin(pilot.outstanding["item"][by_people])
    done, offered = items[labelled], items[~labelled]
    if pool is not None:
        _check_ids(items, pool.items)
        offered = pd.concat([item_table(pool), offered]).drop_duplicates("item")
    offered = offered.sort_values("item")
    both = pd.concat([done, offered], ignore_index=True)
    repeats = both.duplicated("item") | (both.duplicated(_CONTENT) & (both["text"] != ""))
    skipped = repeats.to_numpy()[len(done) :]
    warning = (
        f"{skipped.sum():,} items on offer are already labelled or handed out, or repeat "
        "another's text, and were left out."
    )
    return Candidates(offered[~skipped], (warning,) if skipped.any() else ())


def paid_for(pilot: Pilot, candidates: pd.DataFrame, sources: Sources) -> dict[int, Bools]:
    """For each model, which of the candidates it has labelled already."""
    labels, numbers = pilot.model_labels, sources.numbers_of(pilot.model_labels["annotator"])
    return {
        model: candidates["item"].isin(labels["item"][numbers == model]).to_numpy()
        for model in sources.models
    }


def _check_ids(known: pd.DataFrame, pool: pd.DataFrame) -> None:
    both = known.merge(pool, on="item")
    first, second = both["text_x"].str.strip(), both["text_y"].str.strip()
    clashes = both.loc[(first != second) & (first != "") & (second != ""), "item"]
    if len(clashes):
        raise InputError(
            f'{len(clashes):,} ids, such as "{clashes.iloc[0]}", name one text in the pilot and '
            "another in the pool. Give the pool ids of its own, or remove its id column."
        )


def draw(candidates: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """A random sample, as even across tasks as their sizes allow."""
    return taking_turns(candidates.iloc[rng.permutation(len(candidates))])[:count]


def taking_turns(candidates: pd.DataFrame) -> pd.DataFrame:
    """Each task's first item, then each task's second, and so on."""
    turn = candidates.groupby("task").cumcount().to_numpy()
    return candidates.iloc[np.argsort(turn, kind="stable")]


def placeholders(pilot: Pilot, count: int) -> pd.DataFrame:
    """Ids for items that the user has yet to choose."""
    taken = set(pilot.items["item"])
    ids = [f"new-{n:06}" for n in range(1, count + len(taken) + 1)]
    tasks = np.resize(np.unique(pilot.items["task"].to_numpy(object)), count)
    table = pd.DataFrame(
        {"item": [name for name in ids if name not in taken][:count], "task": tasks}
    )
    return table.assign(text="", target_start=-1, target_end=-1)
