"""Whose a returned file is, and which item a row is about, after spreadsheets and renaming."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from labelplan._core.errors import InputError
from labelplan._project.returned_files import ReturnedFile
from labelplan._readers.cells import listed
from labelplan._readers.column_names import tokens_of
from labelplan._readers.guess.numbers import to_number
from labelplan._writers.sheets import as_shown

_ROUNDED_ID = 1e-2  # Excel shows a long id as 1.23E+17


class ItemFinder:
    """Finds an item by its id and its text, either of which may have been changed."""

    def __init__(self, texts: Mapping[str, str], dealt: Collection[str]) -> None:
        self._texts, self._dealt = texts, dealt
        keys = {item: _text_key(texts[item]) for item in dealt}
        uses = Counter(keys.values())
        self._by_text = {key: item for item, key in keys.items() if key and uses[key] == 1}
        numbers = {item: item.lstrip("0") for item in dealt if item.isdecimal()}
        uses = Counter(numbers.values())
        self._by_number = {key: item for item, key in numbers.items() if uses[key] == 1}

    def find(self, item: str, text: str, is_export: bool) -> tuple[str, str]:
        """The item, and any reason to query its label.

        A tool may have ids of its own, and does not change texts as people and Excel do.
        """
        by_text = self._by_text.get(key := _text_key(text))
        if by_text is None:
            found = item if item in self._dealt else self._by_number.get(item, item)
            if found not in self._texts:
                raise InputError(f'The project has no item "{item}". Restore its id or its text.')
            must_match = key and (is_export or found not in self._dealt)
            if must_match and key != _text_key(self._texts[found]):
                raise InputError(f'The project\'s item "{found}" has another text. Check the file.')
            return found, ""
        is_another = item != by_text and item in self._dealt and not _is_rewritten(item, by_text)
        query = (
            f'The id "{item}" stands beside the text of "{by_text}", as when one column is '
            "sorted without the others. If the label is for that text, empty the id's cell."
        )
        return by_text, query if is_another and not is_export else ""


def _text_key(text: str) -> str:
    return " ".join(as_shown(text).split())


def _is_rewritten(back: str, out: str) -> bool:
    """Whether a spreadsheet took the id for a number."""
    tolerance = _ROUNDED_ID if "E+" in back else 1e-14  # Excel keeps 15 digits
    return math.isclose(to_number(back), to_number(out), rel_tol=tolerance)


def owner_of(
    file: ReturnedFile,
    items: Collection[str],
    sheets: Mapping[str, str],
    dealt: Mapping[str, set[str]],
) -> str:
    """The person that the sheet's name, the file's name or else its `items` point to.

    `sheets` and `dealt` hold each person's sheet name and items.
    """
    by_name = named_in(file.name, sheets)
    for person, sheet in sheets.items():
        if sheet.casefold() == file.sheet.strip().casefold():
            if by_name and person not in by_name:
                raise InputError(
                    f'It is named after "{by_name[0]}", but its sheet was made for "{person}". '
                    "Give the file and its first sheet the name of the person who filled it in."
                )
            return person
    by_items = [person for person, own in dealt.items() if own.issuperset(items)]
    for people in by_name, by_items, [one for one in by_items if dealt[one] == set(items)]:
        if len(people) == 1:
            return people[0]
    raise InputError(f"Nothing says whose it is. Name the file after one of: {listed(sheets)}.")


def named_in(file: str, sheets: Mapping[str, str]) -> list[str]:
    """The people whose names stand in a file's name. "Ana Maria" there does not name "Ana"."""
    stem = f" {' '.join(tokens_of(PurePosixPath(file).stem))} "
    words = {person: f" {' '.join(tokens_of(sheet))} " for person, sheet in sheets.items()}
    found = {person: own for person, own in words.items() if own in stem}
    return [
        person
        for person, own in found.items()
        if not any(own in other and own != other for other in found.values())
    ]
