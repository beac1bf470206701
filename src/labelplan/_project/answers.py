"""Returned files as answers, each with a known item and an annotator, or else a query."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from labelplan._core.content import unpack
from labelplan._core.errors import InputError
from labelplan._core.names import MODEL_PREFIX
from labelplan._core.pilot import is_model
from labelplan._kinds.tags import answer_of
from labelplan._project.classes import DECLINED, ClassList
from labelplan._project.project import Query
from labelplan._project.record import Answer, Giver
from labelplan._project.returned_files import ReturnedFile
from labelplan._readers.cells import listed
from labelplan._readers.column_names import name_parts
from labelplan._readers.guess.numbers import to_number
from labelplan._readers.join.offsets import placed_alone
from labelplan._writers.sheets import as_shown, sheet_names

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


def _text_key(content: str) -> str:
    return "\n".join(" ".join(as_shown(text).split()) for text in unpack(content).values())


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
    by_name = people_in(file.name, sheets)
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


def people_in(file: str, sheets: Mapping[str, str]) -> list[str]:
    """The people whose names stand in a file's name. "Ana Maria" there does not name "Ana"."""
    stem = f" {' '.join(name_parts(PurePosixPath(file).stem))} "
    words = {person: f" {' '.join(name_parts(sheet))} " for person, sheet in sheets.items()}
    found = {person: own for person, own in words.items() if own in stem}
    return [
        person
        for person, own in found.items()
        if not any(own in other and own != other for other in found.values())
    ]


@dataclass
class AnswerReader:
    """Gathers answers and queries. `dealt` has the `round`, `item` and `annotator` of each row."""

    dealt: pd.DataFrame
    texts: Mapping[str, str]
    classes: ClassList
    answers: list[tuple[int, Answer]] = field(default_factory=list)  # after their file's round
    queries: list[Query] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._finder = ItemFinder(self.texts, set(self.dealt["item"]))
        self._people = self.dealt[~is_model(self.dealt)]
        names = self.dealt["annotator"].unique()
        self._known = {name.casefold().removeprefix(MODEL_PREFIX): name for name in names}
        self._known |= {name.casefold(): name for name in names}
        self._rounds: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for item, annotator, number in self.dealt[["item", "annotator", "round"]].to_numpy():
            self._rounds[item, annotator].append(number)

    def add(self, number: int, file: ReturnedFile) -> None:
        """`number` is that of the folder in which the file lies."""
        rows = file.rows.assign(beside=[self._beside(row) for row in file.rows.itertuples()])
        by_model = is_model(rows)
        answered = (rows["label"] + rows["beside"] != "") | (by_model & (rows["problem"] != ""))
        if not answered.any():
            return
        rows[["item", "query"]] = [
            self._item(file, row, has_answer)
            for row, has_answer in zip(rows.itertuples(), answered, strict=True)
        ]
        try:
            rows["annotator"] = self._annotators(number, file, rows, answered)
        except InputError as error:
            self.queries.append(Query(file.name, None, str(error)))
            return
        given: dict[Giver, Answer] = {}
        for row in rows[answered & (rows["item"] != "")].itertuples():
            answer = self._placed(_answer(file, row), str(row.text))
            given[answer.giver] = self._one_of(given.get(answer.giver, answer), answer)
        number = self._round_of(number, rows)
        self.answers += [(number, answer) for answer in given.values()]

    def _placed(self, answer: Answer, shown: str) -> Answer:
        """Spans as they lie in the project's text, from which the file's may differ in spaces."""
        item, written = answer.item, answer.written
        if not self.classes.are_types or self.classes.meant_by(written) == DECLINED:
            return answer
        try:
            spans = placed_alone(written, shown, self.texts[item], item, answer.annotator)
        except InputError as error:
            return answer._replace(query=answer.query or str(error))
        return answer._replace(written=answer_of(spans))

    def _beside(self, row: Any) -> str:
        """A class in another column, where the label's own cell is empty."""
        if row.label:
            return ""
        dealt = unpack(self.texts.get(row.item, row.text)).values()
        cells = *(text for text in unpack(row.text).values() if text not in dealt), *row.spare
        return next((cell for cell in cells if cell and self.classes.meant_by(cell)), "")

    def _item(self, file: ReturnedFile, row: Any, has_answer: bool) -> tuple[str, str]:
        try:
            return self._finder.find(row.item, row.text, is_export=not row.row)
        except InputError as error:
            self.queries += [Query(file.name, row.row or None, str(error))] * has_answer
            return "", ""

    def _one_of(self, first: Answer, second: Answer) -> Answer:
        """Where a file has two rows for one person's item."""
        labels = [self.classes.meant_by(one.written) for one in (first, second)]
        if None in labels or labels[0] == labels[1]:
            return second if labels[0] is None else first
        return first._replace(query=f'Another row gives its item "{second.written}". Remove one.')

    def _round_of(self, number: int, rows: pd.DataFrame) -> int:
        """The round that dealt most of the file's rows, since it may lie in another's folder."""
        keys = zip(rows["item"], rows["annotator"], strict=True)
        counts = Counter(own for key in keys for own in self._rounds.get(key, ()))
        return max(counts, key=lambda own: (counts[own], -abs(own - number)), default=number)

    def _annotators(
        self, number: int, file: ReturnedFile, rows: pd.DataFrame, answered: "pd.Series[bool]"
    ) -> list[str]:
        names = [self._known.get(name.casefold(), name) for name in rows["annotator"]]
        given = set(rows.loc[answered & ~rows["gold"], "annotator"])
        # Another round's people come second, for a file that was put in the wrong folder.
        sheets = self._sheets(self._people) | self._sheets(self._of_round(number))
        if "" in given:
            items = set(rows["item"]) - {""}
            by_person = self._of_round(number).groupby("annotator")["item"]
            dealt = {str(person): set(own) for person, own in by_person}
            owner = owner_of(file, items, sheets, dealt)
            return [name or owner for name in names]
        # A tool knows people by their accounts, such as "1".
        by_name = people_in(file.name, sheets)
        is_account = len(given) == 1 and not given & {*sheets, *self._known, *self._known.values()}
        if is_account and len(by_name) == 1 and not given.pop().startswith(MODEL_PREFIX):
            return by_name * len(names)
        return names

    def _of_round(self, number: int) -> pd.DataFrame:
        return self._people[self._people["round"] == number]

    @staticmethod
    def _sheets(rows: pd.DataFrame) -> dict[str, str]:
        return sheet_names(rows["annotator"].unique())


def _answer(file: ReturnedFile, row: Any) -> Answer:
    misplaced = row.beside and f'"{row.beside}" is not in the label column. Move it there.'
    seconds, confidence, cost = (
        float(number) if 0 <= number < math.inf else None
        for number in (row.seconds, row.confidence, row.cost)
    )
    return Answer(
        row="",
        item=row.item,
        annotator=row.annotator,
        written=row.label or row.beside,
        file=file.name,
        line=int(row.row),
        digest=file.digest,
        account=row.account,
        gold=bool(row.gold),
        query=row.query or misplaced,
        problem=row.problem,
        seconds=seconds,
        confidence=confidence,
        cost=cost,
    )
