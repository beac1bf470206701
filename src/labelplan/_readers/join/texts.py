"""The texts of several files under one set of names, so that an item has one content in all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import pandas as pd

from labelplan._core import content
from labelplan._core.content import OWN_PREFIX, TEXT_PREFIX
from labelplan._readers.cells import Cells, cells_of, listed
from labelplan._readers.column_names import TEXT, is_text_name, named
from labelplan._readers.load.document import find_names, match_name
from labelplan._readers.parsed_file import Ids, ParsedFile, texts_of


def packed(texts: dict[str, Cells], rows: int) -> Cells:
    if len(texts) < 2:
        return next(iter(texts.values()), cells_of([""]).repeat(rows))
    pack = cache(lambda *cells: content.pack(dict(zip(texts, cells, strict=True))))
    return cells_of(map(pack, *texts.values()))


def with_content(parts: Sequence[ParsedFile], wanted: Sequence[str]) -> list[ParsedFile]:
    """Each part with the same texts in the same order, packed into its column `text`.

    The part with the most texts names them. One that the user did not want is another column.
    """
    ranked = sorted(parts, key=lambda part: (-len(texts_of(part.items)), part.ids is Ids.RETURNED))
    known: dict[str, Cells] = {}
    tables = {part: _named_as(part.items, known) for part in ranked}
    names = find_names(wanted, list(known))[0] or _of_the_item(parts, [*tables.values()], [*known])
    joined = []
    for part in parts:
        own, rows = texts_of(items := tables[part]), len(items)
        texts = {name: own.get(name, packed({}, rows)) for name in names}
        columns = {OWN_PREFIX + name: own[name] for name in own if name not in names}
        columns |= {TEXT_PREFIX + name: cells for name, cells in texts.items()}
        items = items.drop(columns=content.columns_with(TEXT_PREFIX, items))
        added = pd.DataFrame(columns | {"text": packed(texts, rows)}, items.index, dtype=object)
        if own and len(known) > 1:
            part.notes.columns["text"] = ", ".join(names)
        joined.append(
            replace(part, items=items.drop(columns=[*added], errors="ignore").join(added))
        )
    return joined


def _named_as(items: pd.DataFrame, known: dict[str, Cells]) -> pd.DataFrame:
    """A text is the known one that has its name, else its values, else its place, or is added."""
    own = texts_of(items)
    names = {name: found for name in own if (found := match_name(name, list(known)))}
    for name in [name for name in own if name not in names]:
        free = [one for one in known if one not in names.values()]
        shared = {one: len(free) > 1 and len(set(own[name]) & set(known[one])) for one in free}
        if free and (any(shared.values()) or len(own) in (1, len(known))):
            names[name] = max(free, key=shared.__getitem__)
        else:
            names[name], known[name] = name, own[name]
    return items.rename(columns={TEXT_PREFIX + old: TEXT_PREFIX + names[old] for old in own})


def _of_the_item(
    parts: Sequence[ParsedFile], tables: Sequence[pd.DataFrame], names: list[str]
) -> list[str]:
    """Without what two people wrote differently about the same items, each in their own file."""
    if len(names) < 2:
        return names
    if any((part.items["target_start"] >= 0).any() for part in parts):
        kept, why = (named(names, TEXT) or names)[:1], "a target lies in one text"
    else:
        whole = [own for own in map(texts_of, tables) if len(own) == len(names)]
        if len(whole) < 2:
            return names
        shared = {name: len(set(whole[0][name]) & set(whole[1][name]) - {""}) for name in names}
        most, why = max(shared.values()), "the files differ in it for the same items"
        kept = [
            name
            for name in names
            if is_text_name(name) or shared[name] or most <= len(set(whole[0][name])) / 2
        ]
    if left := [name for name in names if name not in kept]:
        parts[0].notes.warnings.append(f"{listed(left)} is shown to nobody, since {why}.")
    return kept
