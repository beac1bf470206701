"""What an item holds: one text or several, and the other columns that the user gave it.

A table of items has one column `text` for all of an item's content, so whatever compares, joins or
caches items needs no second case. Several texts are packed into it with their names, and whatever
shows or learns from them unpacks them. For example, `pack({"claim": "a", "evidence": "b"})` goes
into the column, and `spread` turns that column into `claim` and `evidence` for a person's file.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Ints
from labelplan._core.errors import InputError
from labelplan._core.names import nearest_name

TEXT = "text"
TEXT_PREFIX = "text:"  # before a text's name, where the name alone could mean something else
OWN_PREFIX = "item:"  # the same for the user's other columns, which a table of items always has
GROUP_PREFIX = "group:"  # before the name of a copy of the column that --group names

# ASCII's own separators. Python counts them as spaces, so words never run together across them.
_RECORD, _UNIT = "\x1e", "\x1f"
_AS_SPACES = str.maketrans(_RECORD + _UNIT, "  ")


def pack(texts: Mapping[str, str]) -> str:
    """One text stands as it is, whatever its name. Texts that are all blank are no content."""
    if len(texts) < 2 or not any(text.strip() for text in texts.values()):
        return next(iter(texts.values()), "")
    return _RECORD.join(
        f"{name.translate(_AS_SPACES)}{_UNIT}{text.translate(_AS_SPACES)}"
        for name, text in texts.items()
    )


def unpack(content: str) -> dict[str, str]:
    records = [record.split(_UNIT) for record in content.split(_RECORD)]
    if len(records) < 2 or any(len(record) != 2 for record in records):
        return {TEXT: content}
    return {record[0]: record[1] for record in records}


def texts_by_name(contents: Iterable[str]) -> dict[str, list[str]]:
    """Each name's text for every item, and "" for an item that lacks it."""
    contents = list(contents)
    if not any(_UNIT in content for content in contents):
        return {TEXT: contents}
    unpacked = [unpack(content) if content.strip() else {} for content in contents]
    names = dict.fromkeys(name for texts in unpacked for name in texts)
    return {name: [texts.get(name, "") for texts in unpacked] for name in names or [TEXT]}


def readable(content: str) -> str:
    """As one text, for whatever cannot take several."""
    texts = unpack(content)
    lines = (f"{name}: {text}" for name, text in texts.items())
    return "\n".join(lines) if len(texts) > 1 else content


def columns_with(prefix: str, items: pd.DataFrame) -> list[str]:
    return [name for name in items.columns if name.startswith(prefix)]


def group_column(items: pd.DataFrame) -> str | None:
    """The name that --group gave, if it did."""
    names = (name.removeprefix(GROUP_PREFIX) for name in columns_with(GROUP_PREFIX, items))
    return next(names, None)


def group_names(items: pd.DataFrame) -> "pd.Series[str]":
    """Each item's group however it is spelled, or "" for an item in none."""
    if (column := group_column(items)) is None:
        return pd.Series("", items.index, dtype=str)
    return items[GROUP_PREFIX + column].fillna("").astype(str).str.strip().str.casefold()


def named_groups(items: pd.DataFrame) -> Ints:
    """For each item, a number that it shares with the others of its group, counted from 0."""
    names, alone = group_names(items), np.arange(len(items))
    if group_column(items) is None:
        return alone
    return pd.factorize(np.where(names == "", -1 - alone, pd.factorize(names)[0]))[0]


def in_groups_of(items: pd.DataFrame, others: pd.DataFrame) -> Bools:
    """Whether each of the items shares its group with any of the others."""
    return group_names(items).isin(set(group_names(others)) - {""}).to_numpy()


def column_called(items: pd.DataFrame, name: str, flag: str) -> "pd.Series[str]":
    """One of the user's columns, an item's text or its task, under the name that its file gave."""
    found = {
        own.removeprefix(GROUP_PREFIX): items[own] for own in columns_with(GROUP_PREFIX, items)
    }
    found |= {
        own: pd.Series(cells, items.index) for own, cells in texts_by_name(items[TEXT]).items()
    }
    found |= {"task": items["task"]} if (items["task"] != "").any() else {}
    found |= {own.removeprefix(OWN_PREFIX): items[own] for own in columns_with(OWN_PREFIX, items)}
    for own in sorted(found, key=lambda own: own != name):
        if own.casefold() == name.casefold():
            return found[own].fillna("").rename(own)
    nearest = nearest_name(name, found)
    advice = f'Did you mean "{nearest}"?' if nearest else f"They have: {', '.join(found)}."
    raise InputError(f'{flag} is "{name}", and the items have no such column. {advice}')


def grouped_by(items: pd.DataFrame, name: str) -> pd.DataFrame:
    cells = column_called(items, name, "--group")
    others = items.drop(columns=columns_with(GROUP_PREFIX, items))
    return others.assign(**{f"{GROUP_PREFIX}{cells.name}": cells})


def spread(
    table: pd.DataFrame, taken: Collection[str] = (), *, marked: bool = False
) -> pd.DataFrame:
    """The table with each text and each of the user's columns under its own name.

    A name keeps its prefix if the table or `taken` has it already, and always if `marked`.
    """
    columns: dict[str, object] = {}
    used = {name.casefold() for name in (*table.columns, *taken)} - {TEXT}

    def add(prefix: str, name: str, values: object) -> None:
        columns[prefix + name if marked or name.casefold() in used else name] = values
        used.add(name.casefold())

    for name, values in table.items():
        if name == TEXT and len(texts := texts_by_name(values)) > 1:
            for own, cells in texts.items():
                add(TEXT_PREFIX, own, cells)
        elif str(name).startswith(OWN_PREFIX):
            add(OWN_PREFIX, str(name).removeprefix(OWN_PREFIX), values)
        else:
            columns[str(name)] = values
            used.add(str(name).casefold())
    return pd.DataFrame(columns, table.index)
