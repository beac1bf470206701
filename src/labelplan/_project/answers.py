"""Returned files as answers: a known item, an annotator and a class, or else a query."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from labelplan._core.class_names import class_key, nearest_name
from labelplan._core.errors import InputError
from labelplan._core.model_names import MODEL_PREFIX
from labelplan._kinds import UNSTATED, Kind, MultiLabel
from labelplan._kinds.multi_label import answer_of
from labelplan._project.findings import Query
from labelplan._project.identify import ItemFinder, named_in, owner_of
from labelplan._project.returned_files import ReturnedFile
from labelplan._readers.cells import listed
from labelplan._readers.guess.class_sets import split_answers
from labelplan._writers.sheets import sheet_names

DECLINED = ""  # the label of an answer that gives no class, and is paid for all the same


class Answer(NamedTuple):
    round: int  # in whose folder it lies
    file: str
    row: int
    item: str
    annotator: str
    written: str
    label: str | None  # None if what is written is no class
    gold: bool
    seconds: float
    confidence: float
    cost: float  # as a model's run measured it


class Classes:
    """The project's classes, however they are spelled, and its codes for no answer."""

    def __init__(
        self, names: Sequence[str], missing: Collection[str], kind: Kind = UNSTATED
    ) -> None:
        self._takes_several = isinstance(kind, MultiLabel)
        self.names = tuple(names)
        self._by_key = dict.fromkeys(map(class_key, missing), DECLINED)
        self._by_key |= {class_key(name): name for name in names}

    def meant_by(self, written: str) -> str | None:
        if not self._takes_several:
            return self._by_key.get(class_key(written))
        meant = [self._by_key.get(class_key(name)) for name in self._named_in(written)]
        if None in meant:
            return None
        return DECLINED if meant and not any(meant) else answer_of(filter(None, meant))

    def _named_in(self, written: str) -> list[str]:
        try:
            return split_answers([written], self._by_key)[written]
        except InputError:  # such as a span, which is then queried like any other stranger
            return [written]

    def complaint(self, written: str) -> str:
        if self._takes_several:
            written = next(n for n in self._named_in(written) if class_key(n) not in self._by_key)
        if nearest := nearest_name(written, self.names):
            return f'"{written}" is not a class. Did you mean "{nearest}"? Correct it there.'
        return (
            f'"{written}" is not one of the classes: {listed(self.names)}. Correct it there, or '
            'add it to "classes" or "missing" in labelplan.toml.'
        )


@dataclass
class AnswerReader:
    """Gathers answers and queries. `dealt` has the `round`, `item` and `annotator` of each row."""

    dealt: pd.DataFrame
    texts: Mapping[str, str]
    classes: Classes
    answers: list[Answer] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._finder = ItemFinder(self.texts, set(self.dealt["item"]))
        self._people = self.dealt[~self.dealt["annotator"].str.startswith(MODEL_PREFIX)]
        names = self.dealt["annotator"].unique()
        self._known = {name.casefold().removeprefix(MODEL_PREFIX): name for name in names}
        self._known |= {name.casefold(): name for name in names}

    def add(self, number: int, file: ReturnedFile) -> None:
        rows = file.rows
        by_model = rows["annotator"].str.startswith(MODEL_PREFIX)
        answered = (rows["label"] != "") | (by_model & (rows["problem"] != ""))
        if not answered.any():
            return
        rows = rows.assign(item=self._items(file, answered.tolist()))
        try:
            rows = rows.assign(annotator=self._annotators(number, file, rows, answered))
        except InputError as error:
            self.queries.append(Query(file.name, None, str(error)))
            return
        for row in rows[answered & (rows["item"] != "")].itertuples():
            self.answers.append(self._answer(number, file.name, row))

    def _items(self, file: ReturnedFile, answered: Sequence[bool]) -> list[str]:
        items = []
        columns = (file.rows[name].tolist() for name in ("row", "item", "text"))
        for row, item, text, has_answer in zip(*columns, answered, strict=True):
            try:
                items.append(self._finder.find(item, text, is_export=not row))
            except InputError as error:
                items.append("")
                self.queries += [Query(file.name, row or None, str(error))] * has_answer
        return items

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
        by_name = named_in(file.name, sheets)
        is_account = len(given) == 1 and not given & {*sheets, *self._known, *self._known.values()}
        if is_account and len(by_name) == 1 and not given.pop().startswith(MODEL_PREFIX):
            return by_name * len(names)
        return names

    def _of_round(self, number: int) -> pd.DataFrame:
        return self._people[self._people["round"] == number]

    @staticmethod
    def _sheets(rows: pd.DataFrame) -> dict[str, str]:
        return sheet_names(rows["annotator"].unique())

    def _answer(self, number: int, file: str, row: Any) -> Answer:
        label = self.classes.meant_by(row.label) if row.label else DECLINED
        measures = row.gold, row.seconds, row.confidence, row.cost
        return Answer(number, file, row.row, row.item, row.annotator, row.label, label, *measures)
