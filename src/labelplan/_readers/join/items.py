"""The items of several parts as one table, in which each has one content."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from labelplan._core import content
from labelplan._core.arrays import Floats, Ints
from labelplan._core.content import GROUP_PREFIX, OWN_PREFIX, TEXT_PREFIX, columns_with
from labelplan._core.errors import InputError
from labelplan._core.names import class_key
from labelplan._files.written import digest
from labelplan._readers.cells import Cells, cells_of, each_distinct, listed
from labelplan._readers.column_names import TEXT, is_text_name, name_key, named
from labelplan._readers.guess.numbers import to_number
from labelplan._readers.load.document import find_names, match_name, unmarked
from labelplan._readers.options import UnclearError
from labelplan._readers.parsed_file import ITEM_FIELDS, Ids, Notes, ParsedFile, text_columns

_CLASHING_SHARE = 0.5  # of shared ids with different texts, past which they are different items
_SLIPS = 0.1  # of the items with several rows, in which a column of theirs may differ


def packed(texts: dict[str, Cells], rows: int) -> Cells:
    if len(texts) < 2:
        return next(iter(texts.values()), cells_of([""]).repeat(rows))
    pack = cache(lambda *cells: content.pack(dict(zip(texts, cells, strict=True))))
    return cells_of(map(pack, *texts.values()))


def with_content(
    parts: Sequence[ParsedFile], wanted: Sequence[str], names: Sequence[str]
) -> list[ParsedFile]:
    """Each part with the same texts in the same order, packed into its column `text`.

    Unless their `names` are settled, the part with the most texts names them. One that the user
    did not want is another column.
    """
    ranked = sorted(
        parts, key=lambda part: (-len(text_columns(part.items)), part.ids is Ids.RETURNED)
    )
    known = {name: cells_of([]) for name in names}
    tables = {part: _named_as(part.items, known) for part in ranked}
    names = names or find_names(wanted, [*known])[0] or _of_the_item(tables, [*known])
    joined = []
    for part in parts:
        own, rows = text_columns(items := tables[part]), len(items)
        texts = {name: own.get(name, packed({}, rows)) for name in names}
        columns = {OWN_PREFIX + name: own[name] for name in own if name not in names}
        columns |= {TEXT_PREFIX + name: cells for name, cells in texts.items()}
        if len(known) > 1 and own:
            part.notes.columns["text"] = ", ".join(names)
        rest = items.drop(columns=[*columns_with(TEXT_PREFIX, items), *columns], errors="ignore")
        added = pd.DataFrame(columns | {"text": packed(texts, rows)}, items.index, dtype=object)
        joined.append(replace(part, items=rest.join(added)))
    return joined


def _named_as(items: pd.DataFrame, known: dict[str, Cells]) -> pd.DataFrame:
    """A text is the known one that has its name, else its values, else its place, or is added."""
    own = text_columns(items)
    names = {name: found for name in own if (found := match_name(name, list(known)))}
    for name in [name for name in own if name not in names]:
        free = [one for one in known if one not in names.values()]
        shared = {one: len(free) > 1 and len(set(own[name]) & set(known[one])) for one in free}
        in_place = len(own) in (1, len(known)) or (len(known) == 1 and name_key(name) in TEXT)
        if free and (in_place or any(shared.values())):
            names[name] = max(free, key=shared.__getitem__)
        else:
            names[name], known[name] = name, own[name]
    return items.rename(columns={TEXT_PREFIX + old: TEXT_PREFIX + names[old] for old in own})


def _of_the_item(tables: dict[ParsedFile, pd.DataFrame], names: list[str]) -> list[str]:
    """Without what two people wrote differently about the same items, each in their own file."""
    if len(names) < 2:
        return names
    if any((part.items["target_start"] >= 0).any() for part in tables):
        kept, why = (named(names, TEXT) or names)[:1], "a target lies in one text"
    else:
        whole = [own for own in map(text_columns, tables.values()) if len(own) == len(names)]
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
        next(iter(tables)).notes.warnings.append(f"{listed(left)} is shown to nobody, since {why}.")
    return kept


def share_ids(parts: Sequence[ParsedFile], notes: Notes) -> list[ParsedFile]:
    """The parts in joining order, with local ids matched to earlier items by their content."""
    joined: list[ParsedFile] = []
    for part in sorted(parts, key=lambda part: (part.ids, part.only_gold)):
        if part.ids is Ids.LOCAL and joined:
            part = _matched(part, joined, notes)
        if part.ids is Ids.RETURNED and joined:
            _check_returned(part, joined)
        joined.append(part)
    return joined


def content_ids(part: ParsedFile, without: Collection[str] = ()) -> dict[str, str]:
    """For each of the part's ids, one made from the item's content: the same in any round."""
    own = {name: cells for name, cells in text_columns(part.items).items() if name not in without}
    items = part.items[["item", "task", "target_start"]].assign(text=packed(own, len(part.items)))
    first = ~part.items["item"].duplicated().to_numpy()
    numbers = part.numbers[first] if part.numbers is not None else np.empty((first.sum(), 0))
    seen: Counter[str] = Counter()
    ids = {}
    for item, vector in zip(items[first].itertuples(), numbers, strict=True):
        content = " ".join(str(item.text).split()) or vector.tolist()
        name = f"item-{digest(repr((content, item.task, item.target_start)))[:12]}"
        seen[name] += 1
        ids[str(item.item)] = name if seen[name] == 1 else f"{name}-{seen[name]}"
    return ids


def renamed(part: ParsedFile, ids: dict[str, str]) -> ParsedFile:
    items, answers = (
        table.assign(
            item=pd.Series(each_distinct(table["item"].to_numpy(), ids.get), table.index, object)
        )
        for table in (part.items, part.answers)
    )
    return replace(part, items=items, answers=answers)


def _matched(part: ParsedFile, earlier: Sequence[ParsedFile], notes: Notes) -> ParsedFile:
    if part.numbers is None and (part.items["text"] == "").all():
        if list(part.items["item"].unique()) != list(earlier[0].items["item"].unique()):
            raise InputError(
                f"{part.source} has no ids or texts by which to match its rows with those of "
                f"{earlier[0].source}. Give both an id column, and name it with --item."
            )
        notes.warnings.append(
            f"{part.source} has no ids or texts, so its rows are matched in order."
        )
        return part
    # Only the texts that every file has can be compared.
    given = [text_columns(one.items) for one in (part, *earlier) if (one.items["text"] != "").any()]
    lacking = {name for own in given for name, cells in own.items() if (cells == "").all()}
    known = {
        made: item for one in reversed(earlier) for item, made in content_ids(one, lacking).items()
    }
    ids = {item: known.get(made, made) for item, made in content_ids(part, lacking).items()}
    shared = len(set(ids.values()) & set(known.values()))
    notes.warnings.append(
        f"{part.source} has no ids to join on, so items are matched by content: "
        f"{shared:,} of its {len(ids):,} are in the other files."
    )
    return renamed(part, ids)


def _check_returned(part: ParsedFile, earlier: Sequence[ParsedFile]) -> None:
    """A spreadsheet turns 007 into 7 and a long id into 1.2E+17, which would make new items."""
    known = pd.concat([other.items[["item", "text"]] for other in earlier]).drop_duplicates("item")
    new = part.items.loc[~part.items["item"].isin(known["item"]), ["item", "text"]]
    for sent in new.merge(known[known["text"] != ""], on="text").itertuples():
        back, out = str(sent.item_x), str(sent.item_y)
        if _is_rewritten(back, out):
            raise InputError(
                f'{part.source} has the id "{back}" for the item "{out}": a spreadsheet has taken '
                "it for a number. Restore the ids, and import the item column as text."
            )


def _is_rewritten(back: str, out: str) -> bool:
    if "E+" in back:
        return math.isclose(to_number(back), to_number(out), rel_tol=1e-2)
    return back.lstrip("0") == out.lstrip("0")


def join_items(parts: Sequence[ParsedFile], notes: Notes) -> tuple[pd.DataFrame, Floats | None]:
    """A row for each item in order of appearance, with the first value given of each field."""
    rows = pd.concat([part.items for part in parts], ignore_index=True)
    codes, ids = pd.factorize(rows["item"].to_numpy(object))
    columns = {"item": ids}
    for name, empty in ITEM_FIELDS.items():
        columns[name] = _first_given(rows[name].to_numpy(), codes, empty)
    texts = {name: _first_given(cells, codes) for name, cells in text_columns(rows).items()}
    for name, cells in text_columns(rows).items():
        _check_texts(cells, texts[name], codes, ids, parts, notes)
    columns["text"] = packed(texts, len(ids))
    items = pd.DataFrame(columns | _own_columns(rows, codes) | _group(rows, codes))
    _check_targets(items, len(texts))
    _warn_of_near_ids(ids, notes)
    return items, _join_numbers(parts, codes, len(ids))


def _first_given(values: Cells, codes: Ints, empty: object = "") -> Cells:
    given = np.flatnonzero(values != empty)
    first = given[np.unique(codes[given], return_index=True)[1]]
    kept = np.full(codes.max(initial=-1) + 1, empty, dtype=values.dtype)
    kept[codes[first]] = values[first]
    return kept


def _own_columns(rows: pd.DataFrame, codes: Ints) -> dict[str, Cells]:
    """The user's other columns, without those that change between an item's rows."""
    columns = {}
    for name in columns_with(OWN_PREFIX, rows):
        has, cells = rows[name].notna().to_numpy(), rows[name].to_numpy(object, na_value="")
        kept = _first_given(cells, codes)
        repeated = (np.bincount(codes[has], minlength=len(kept)) > 1) & (kept != "")
        if len(set(codes[has & (cells != kept[codes])])) <= _SLIPS * repeated.sum():
            columns[name] = kept
    return columns


def _group(rows: pd.DataFrame, codes: Ints) -> dict[str, Cells]:
    """A file that does not mark the group's column may still have it, in a spelling of its own."""
    if not (marked := columns_with(GROUP_PREFIX, rows)):
        return {}
    name, cells = unmarked(marked[0]), packed({}, len(rows))
    for column in (*marked, *columns_with(OWN_PREFIX, rows)):
        if match_name(name, [column]):
            cells = np.where(cells == "", rows[column].to_numpy(object, na_value=""), cells)
    kept = _first_given(cells, codes)
    for row in np.flatnonzero((cells != "") & (cells != kept[codes])):
        if class_key(cells[row]) not in ("", class_key(kept[codes[row]])):
            raise InputError(
                f'The item "{rows["item"].iloc[row]}" has both "{kept[codes[row]]}" and '
                f'"{cells[row]}" as its "{name}". An item is in one group: correct it, or name a '
                "column that describes the items with --group."
            )
    return {marked[0]: kept}


def _check_texts(
    texts: Cells, kept: Cells, codes: Ints, ids: Cells, parts: Sequence[ParsedFile], notes: Notes
) -> None:
    given = texts != ""
    differ = [
        row
        for row in np.flatnonzero(given & (texts != kept[codes]))
        if texts[row].casefold().split() != kept[codes[row]].casefold().split()
    ]
    if not differ:
        return
    clashing, shared = len(set(codes[differ])), (np.bincount(codes[given]) > 1).sum()
    found = (
        f"{clashing:,} of {shared:,} repeated ids in {listed(part.source for part in parts)} have "
        f'different texts, such as "{ids[codes[differ[0]]]}".'
    )
    if clashing > max(_CLASHING_SHARE * shared, 1):
        raise UnclearError(
            f"{found} They do not seem to be the same items.",
            [{"item": notes.columns["text"]}] if "text" in notes.columns else [],
            "Name a column that identifies an item everywhere with --item.",
        )
    notes.warnings.append(f"{found} The first text was kept.")


def _check_targets(items: pd.DataFrame, texts: int) -> None:
    marked = items[(items["target_start"] >= 0) | (items["target_end"] >= 0)]
    if len(marked) and texts > 1:
        raise InputError(
            f"The items have targets and {texts} texts, and a target lies in one text. "
            "Name only that one with --text."
        )
    start, end = marked["target_start"], marked["target_end"]
    bad = marked[(start < 0) | (end < start) | (end > cells_of(map(len, marked["text"])))]
    if len(bad):
        item = bad.iloc[0]
        raise InputError(
            f'The target of item "{item["item"]}" runs from {item["target_start"]} to '
            f"{item['target_end']}, but its text has {len(item['text'])} characters. "
            "Give target_start and target_end as character offsets into the text."
        )


def _warn_of_near_ids(ids: Cells, notes: Notes) -> None:
    odd = {item: plain for item in ids if (plain := item.strip().removesuffix(".0")) != item}
    uses = Counter(odd.get(item, item) for item in ids) if odd else Counter()
    if twins := [item for item, plain in odd.items() if uses[plain] > 1]:
        notes.warnings.append(
            f'Some ids differ from others only by spaces or ".0", and are read as different '
            f"items: {listed(twins)}. Write them alike if they are the same."
        )


def _join_numbers(parts: Sequence[ParsedFile], codes: Ints, size: int) -> Floats | None:
    first = next((part for part in parts if part.numbers is not None), None)
    if first is None or first.numbers is None:
        return None
    numbers = np.full((size, first.numbers.shape[1]), np.nan)
    own_codes = np.split(codes, np.cumsum([len(part.items) for part in parts])[:-1])
    for part, rows in reversed(list(zip(parts, own_codes, strict=True))):
        if part.numbers is not None:
            values = _aligned(part, part.numbers, first, numbers.shape[1])
            given = np.flatnonzero(~np.isnan(values).all(axis=1))
            given = given[np.unique(rows[given], return_index=True)[1]]
            numbers[rows[given]] = values[given]
    return None if np.isnan(numbers).all() else numbers


def _aligned(part: ParsedFile, values: Floats, first: ParsedFile, width: int) -> Floats:
    if values.shape[1] != width:
        raise InputError(
            f"{part.source} has {values.shape[1]} numeric features, but {first.source} has "
            f"{width}. Give every file the same feature columns."
        )
    if len(part.number_names) == width and set(part.number_names) == set(first.number_names):
        return values[:, [part.number_names.index(name) for name in first.number_names]]
    return values
