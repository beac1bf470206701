"""What a format yields for one or more documents, before they are joined."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats
from labelplan._core.content import TEXT_PREFIX, columns_with
from labelplan._core.names import class_key
from labelplan._readers.cells import Cells, each_distinct
from labelplan._readers.load.document import Document
from labelplan._readers.options import Keywords, ReadOptions

UNNAMED = "unnamed"  # the annotator where a file does not say who labelled
EMPTY = "empty answer"
SEVERAL = "several labels in one answer"
_NOT_PICKED = frozenset({"", "random", "false", "no", "0"})


class Item(NamedTuple):
    item: str
    task: str = ""
    target_start: int = -1
    target_end: int = -1
    picked: str = ""  # how a batch chose it, unless at random


class Answer(NamedTuple):
    item: str
    annotator: str
    label: str = ""
    gold: bool = False
    time: str = ""  # when it was given, in any common notation
    seconds: float = float("nan")
    reward: float = float("nan")
    step: str = ""  # why a batch asked for it
    confidence: float = float("nan")
    meant_for: str = ""  # the person to whom a batch sent it
    account: str = ""  # who answered, in a tool


class Ids(IntEnum):
    """Where a part's item ids come from, in the order in which parts are joined."""

    OWN = 0
    LOCAL = 1  # row numbers or the like, which mean nothing in another file
    RETURNED = 2  # sent out in a batch


@dataclass
class Notes:
    """What was chosen, dropped and worth a warning, gathered while reading."""

    columns: dict[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    untried: list[Keywords] = field(default_factory=list)  # where labels may be, if none were found
    class_texts: dict[str, str] = field(default_factory=dict)
    # The item, annotator and step of each row of a batch that has no answer.
    asked: list[tuple[str, str, str]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class ParsedFile:
    format: str
    source: str
    items: pd.DataFrame  # as `item_table` makes it; an item may have several rows
    answers: pd.DataFrame  # the fields of Answer
    notes: Notes
    ids: Ids = Ids.OWN
    numbers: Floats | None = None  # a row for each row of `items`
    number_names: tuple[str, ...] = ()
    typed: bool = False  # by hand, so that "-" or "?" stands for no answer
    only_gold: bool = False  # a key to items that are listed elsewhere


@dataclass(frozen=True)
class Format:
    """One kind of input. `select` picks its own documents, and `read` is given them together."""

    name: str
    select: Callable[[Sequence[Document]], list[Document]]
    read: Callable[[Sequence[Document], ReadOptions], list[ParsedFile]]


def each(recognise: Callable[[Document], bool]) -> Callable[[Sequence[Document]], list[Document]]:
    """A `select` for a format whose documents can be recognised one at a time."""
    return lambda documents: [document for document in documents if recognise(document)]


def were_picked(picks: Cells, steps: Cells) -> Cells:
    """The pick of each row of a batch that brings in an item that was not drawn at random.

    A doubtful item that is asked about again is still as random as when it was first drawn.
    """
    picked = each_distinct(picks, lambda pick: class_key(pick) not in _NOT_PICKED)
    first = each_distinct(steps, lambda step: class_key(step) not in ("recheck", "adjudicate"))
    return np.where(np.asarray(picked & first, dtype=bool), picks, "")


def item_table(own: Mapping[str, Cells], **columns: Any) -> pd.DataFrame:
    """A table of items from the fields of Item, each a sequence or one value for all rows.

    `own` has the columns text:NAME, item:NAME and group:NAME. Once all files are parsed, the texts
    are also packed into a column `text`.
    """
    table = _table(Item, columns)
    return table.join(pd.DataFrame(own, table.index, dtype=object))


def texts_of(items: pd.DataFrame) -> dict[str, Cells]:
    columns = columns_with(TEXT_PREFIX, items)
    return {name.removeprefix(TEXT_PREFIX): items[name].to_numpy(object) for name in columns}


def answer_table(**columns: Any) -> pd.DataFrame:
    return _table(Answer, columns)


def table_of(rows: Sequence[Answer]) -> pd.DataFrame:
    return answer_table(
        **{name: [row[at] for row in rows] for at, name in enumerate(Answer._fields)}
    )


def _table(kind: type[Item | Answer], columns: dict[str, Any]) -> pd.DataFrame:
    index, columns = pd.RangeIndex(len(columns["item"])), kind._field_defaults | columns
    return pd.DataFrame(
        {
            name: pd.Series(columns[name], index, object if type_ is str else type_)
            for name, type_ in kind.__annotations__.items()
        }
    )
