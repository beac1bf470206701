"""The items that an estimate is about, and the labels that may speak for them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.basis import Basis
from labelplan._core.content import group_column, named_groups
from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._core.pilot import GOLD_ANNOTATOR, Pilot, as_kind, is_model, stacked
from labelplan._core.sampling import Draw, draw_in, measured_part
from labelplan._core.wording import count
from labelplan._kinds import Kind, Ordinal

LEAST_UNLABELLED = 0.1  # of a pilot's items, from which they are taken to be its pool
MOST_ANSWERS = 200  # that models give, beyond which they are not taken for classes
SLACK = 0.02  # by which a pool may differ in size from the one that a sample was drawn from


@dataclass(frozen=True, eq=False)
class Population:
    """All the known items, and the part of them that was labelled with a known chance.

    The last four arrays have an entry for each sampled item. Sample 0 is the random items, and
    the stratified samples follow in the order drawn. An item that was picked before a sample was
    drawn had no chance in it, and so joins it to stand for itself alone.
    """

    pilot: Pilot  # with the pool's items, people's labels, and every model's
    size: float  # infinite if the items are taken to come from an endless supply
    classes: tuple[str, ...]
    basis: Basis
    groups: Ints | None  # each item's, under --group
    draws: Mapping[int, Draw]  # by row of the items, whether its label is back or not
    labels: pd.DataFrame  # people's, on the sampled items
    rows: Ints  # in the pilot's items
    sample: Floats  # half a step before a sample, for an item that was picked before it
    stands_for: Floats  # the inverse of its chance, up to a factor; 0 for a picked item

    @property
    def items(self) -> pd.DataFrame:
        return self.pilot.items

    @property
    def is_listed(self) -> bool:
        """Whether `items` holds them all, so that a stratum's size can be counted."""
        return self.size == len(self.items)

    @property
    def n_drawn(self) -> int:
        return int(np.count_nonzero(self.stands_for))

    @cached_property
    def is_sampled(self) -> Bools:
        return np.isin(np.arange(len(self.items)), self.rows)

    @cached_property
    def values(self) -> Floats:
        """As [sampled item, class], the share of the item's labels that give the class."""
        codes, answers = pd.factorize(self.labels["label"])
        ids = pd.Index(self.items["item"].iloc[self.rows])
        place = ids.get_indexer(pd.Index(self.labels["item"]))
        totals = np.zeros((len(ids), len(self.classes)))
        np.add.at(totals, place, holds(list(answers), self.classes, self.pilot.kind)[codes])
        return totals / np.bincount(place, minlength=len(ids))[:, None]

    def weights(self, cell: Ints) -> Floats:
        """Each sampled item's weight in its cell, where 1 is that of a random item.

        Each sample, with all that was labelled before it, is unbiased for the cell (Des Raj 1956).
        They are blended by their effective sizes (Kish 1965). So where the cells are the strata
        that were drawn from, every weight is 1, and other cells are estimated rightly too.
        """
        n_cells, weights = cell.max(initial=0) + 1, np.zeros(len(cell))
        carried = np.zeros(n_cells)
        for number in np.unique(self.sample)[::-1]:
            own = (self.sample == number) & (cell >= 0)
            raw, at = self.stands_for[own], cell[own]
            total, squares = (np.bincount(at, raw**power, n_cells) for power in (1, 2))
            scale = (1 - carried) * total / np.maximum(squares, 1e-12)
            weights[own] = carried[at] + scale[at] * raw
            carried += scale
        return weights


def holds(answers: Sequence[str], classes: Sequence[str], kind: Kind) -> Floats:
    """As [answer, class], 1 where the answer gives the class, however it is spelled."""
    column = {class_key(name): at for at, name in enumerate(classes)}
    found = np.zeros((len(answers), len(classes)))
    for row, answer in enumerate(answers):
        keys = map(class_key, kind.named_in(kind_spelling(answer, kind)))
        found[row, [column[key] for key in keys if key in column]] = 1
    return found


def kind_spelling(answer: str, kind: Kind) -> str:
    """A model's answer need not be one that the kind allows."""
    try:
        return kind.encode(answer)
    except InputError:
        return answer


def population_of(
    pilot: Pilot, pool: int | None, people: Collection[str] = (), classes: Sequence[str] = ()
) -> Population:
    """`pilot` has any pool's items and every label. `pool` counts the items that it does not list.

    Only the labels of `people` are used, if any are named. `classes` are those that are expected.
    """
    by_model = is_model(pilot.labels)
    pilot = replace(pilot, labels=pilot.labels[~by_model], model_labels=pilot.labels[by_model])
    pilot = _with_gold_alone(as_kind(pilot, pilot.kind))
    ids, draws = pilot.items["item"], _draws(pilot.items)
    labels = pilot.labels[pilot.labels["annotator"].isin(people)] if people else pilot.labels
    is_first = labels.get("step", pd.Series("", labels.index)) != "recheck"
    at_random = measured_part(replace(pilot.take(labels["item"]), labels=labels)).labels
    is_labelled = ids.isin(labels["item"][is_first]).to_numpy()
    sample, stands_for = np.where(ids.isin(at_random["item"]), 0.0, np.nan), np.ones(len(ids))
    sample[list(draws)] = np.nan
    is_picked = ids.isin(labels["item"]).to_numpy() & np.isnan(sample)
    is_picked[list(draws)] = False
    size = _size(pilot, pool, draws)

    warnings, table = [], pd.DataFrame(draws.values(), list(draws), list(Draw._fields))
    for number, own in table[is_labelled[table.index.to_numpy(int)]].groupby("sample"):
        strata = own.groupby("stratum")["among"]
        if strata.ngroups < own["strata"].max():
            warnings.append(
                f"{count(len(own), 'label')} of a stratified sample cannot be used yet, as one of "
                "its strata has none. Have the rest of its round labelled."
            )
            continue
        before = size - strata.max().sum() - np.count_nonzero(~np.isnan(sample) & ~is_picked)
        if is_picked.sum() / 2 <= before < np.inf and is_picked.any():
            sample[is_picked & np.isnan(sample)], stands_for[is_picked] = int(str(number)) - 0.5, 0
        sample[own.index] = number
        stands_for[own.index] = np.maximum(strata.transform("max") / strata.transform("size"), 1)
    rows = np.flatnonzero(~np.isnan(sample))
    rows = rows[np.argsort(ids.to_numpy(object)[rows], kind="stable")]
    is_used = labels["item"].isin(ids.iloc[rows])
    used = labels[is_used & (is_first | ~labels["item"].isin(labels["item"][is_first]))]
    answers = sorted({*pilot.labels["label"].unique()})
    known = pilot.kind.classes_of(answers)
    more = {class_key(own): own for own in (*_by_models(pilot, known), *classes)}
    more = {key: own for key, own in more.items() if key not in set(map(class_key, known))}
    basis = _on_picks(is_picked & np.isnan(sample), is_picked) + Basis(warnings=(*warnings,))
    return Population(
        pilot=pilot,
        size=size,
        classes=(*known, *more.values()),
        basis=basis,
        groups=named_groups(pilot.items) if group_column(pilot.items) else None,
        draws=draws,
        labels=used,
        rows=rows,
        sample=sample[rows],
        stands_for=stands_for[rows],
    )


def _by_models(pilot: Pilot, known: Sequence[str]) -> Sequence[str]:
    """A model that shares people's classes may have found one that their sample has not."""
    answers = pilot.model_labels["label"].unique()
    if isinstance(pilot.kind, Ordinal) or len(answers) > MOST_ANSWERS:
        return ()
    names = pilot.kind.classes_of([kind_spelling(own, pilot.kind) for own in answers])
    return () if set(map(class_key, names)).isdisjoint(map(class_key, known)) else names


def _draws(items: pd.DataFrame) -> dict[int, Draw]:
    texts = items["draw"][items["draw"] != ""].items() if "draw" in items else ()
    return {int(str(row)): draw for row, text in texts if (draw := draw_in(text))}


def _with_gold_alone(pilot: Pilot) -> Pilot:
    """An item that has gold and no label was judged by whoever gave the gold."""
    items = pilot.items
    alone = items[(items["gold"] != "") & ~items["item"].isin(pilot.labels["item"])]
    more = alone[["item"]].assign(annotator=GOLD_ANNOTATOR, label=alone["gold"])
    return replace(pilot, labels=stacked(pilot.labels, more))


def _size(pilot: Pilot, pool: int | None, draws: dict[int, Draw]) -> float:
    """Without a pool, a few blank rows do not make the pilot all that there is."""
    n_items, last = len(pilot.items), max((own.sample for own in draws.values()), default=0)
    frame = {own.stratum: own.among for own in draws.values() if own.sample == last}
    unlabelled = n_items - pilot.labels["item"].nunique() - pilot.outstanding["item"].nunique()
    if sum(frame.values()) > (1 + SLACK) * (n_items + (pool or 0)):  # it was drawn from more
        return sum(frame.values()) + n_items - sum(own.sample == last for own in draws.values())
    if pool is None and unlabelled < LEAST_UNLABELLED * n_items:
        return np.inf
    return n_items + (pool or 0)


def _on_picks(left_out: Bools, picked: Bools) -> Basis:
    notes = {
        "Left out: {}, picked or re-checked with no known chance.": left_out.sum(),
        "The sample was drawn from what picking had left, so each of the {} picked before it "
        "stands for itself alone.": (picked & ~left_out).sum(),
    }
    return Basis(tuple(note.format(count(int(n), "item")) for note, n in notes.items() if n))
