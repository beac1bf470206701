"""What a format yields for one or more documents, before they are joined."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import pandas as pd

from labelplan._core.arrays import Floats
from labelplan._core.content import TEXT_PREFIX, columns_with
from labelplan._core.pilot import BLANK_FIELDS
from labelplan._readers.cells import Cells
from labelplan._readers.load.document import Document
from labelplan._readers.options import Keywords, ReadOptions

UNNAMED = "unnamed"  # the annotator where a file does not say who labelled
EMPTY = "empty answer"
MODEL_OUTPUT = "model output"  # the reason for dropping a prediction that gives no label
SEVERAL = "several labels in one answer"
ITEM_FIELDS = BLANK_FIELDS | {"picked": ""}  # where empty


class ReadAnswer(NamedTuple):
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
    """An item may have several rows in `items`, whose columns are `item`, those of ITEM_FIELDS, and
    any text:NAME, item:NAME and group:NAME. Once all files are parsed, `text` packs the texts.
    """

    format: str
    source: str
    items: pd.DataFrame
    answers: pd.DataFrame  # the fields of ReadAnswer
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


def text_columns(items: pd.DataFrame) -> dict[str, Cells]:
    columns = columns_with(TEXT_PREFIX, items)
    return {name.removeprefix(TEXT_PREFIX): items[name].to_numpy(object) for name in columns}


def answer_table(**columns: Any) -> pd.DataFrame:
    """A table of answers from its columns, each of them a sequence or one value for all rows."""
    index, columns = pd.RangeIndex(len(columns["item"])), ReadAnswer._field_defaults | columns
    types = {
        name: object if own is str else own for name, own in ReadAnswer.__annotations__.items()
    }
    return pd.DataFrame({name: pd.Series(columns[name], index, types[name]) for name in types})


def table_of(rows: Sequence[ReadAnswer]) -> pd.DataFrame:
    return answer_table(
        **{name: [row[at] for row in rows] for at, name in enumerate(ReadAnswer._fields)}
    )
