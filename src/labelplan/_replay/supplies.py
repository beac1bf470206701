"""The answers that each source would give in a trial: its real ones first."""

from collections.abc import Sequence

import numpy as np

from labelplan._annotators import ErrorModel
from labelplan._core.arrays import NO_LABEL, Floats, Ints
from labelplan._core.sources import ADJUDICATOR, Sources
from labelplan._replay.buying import Supply
from labelplan._replay.sourcing import SourceData


def in_turns(
    item: Ints, key: Ints | Floats, columns: Sequence[Ints], shape: tuple[int, int]
) -> list[Ints]:
    """Each column of answers as [item, turn], in the order of `key`. Missing turns are NO_LABEL."""
    order = np.lexsort((key, item))
    ordered, counts = item[order], np.bincount(item, minlength=shape[0])
    turn = np.arange(len(order)) - (counts.cumsum() - counts)[ordered]
    used, tables = turn < shape[1], list(np.full((len(columns), *shape), NO_LABEL))
    for table, column in zip(tables, columns, strict=True):
        table[ordered[used], turn[used]] = column[order[used]]
    return tables


def named_supplies(
    data: SourceData,
    sources: Sources,
    items: Ints,
    truth: Ints,
    depth: int,
    rng: np.random.Generator,
) -> list[Supply]:
    """People's missing labels are drawn from their own source's record. A model's never are."""
    supplies, state = [], data.state
    for source in range(ADJUDICATOR + 1, len(sources.members)):
        own = state.answers.where(state.answers.source == source)
        shape = state.n_items, 1 if source in sources.models else depth
        labels, annotators = in_turns(
            own.item, rng.random(len(own.item)), [own.label, own.annotator], shape
        )
        if source not in sources.models:
            labels = _record(data, source).complete(labels, truth, rng)
        supplies.append(Supply(labels[items], annotators[items], rng.random(shape)[items]))
    return supplies


def _record(data: SourceData, source: int) -> ErrorModel:
    """A source that has not worked on this task is taken to be like the worst that has."""
    records = data.records.by_source
    people = [own for other, own in records.items() if other not in data.state.models]
    return records.get(source) or min(people, key=lambda own: own.accuracy)
