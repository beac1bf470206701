"""A plain table, long or wide, to a part."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Ints
from labelplan._core.errors import InputError
from labelplan._core.files import undo_inert
from labelplan._readers import column_names
from labelplan._readers.cells import Cells, cells_of, each_distinct, listed
from labelplan._readers.column_names import named
from labelplan._readers.guess.choices import (
    check_single_label,
    choices_in,
    joined_classes,
    structured,
)
from labelplan._readers.guess.numbers import read_numbers, to_amount, to_number
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.spelling import class_key
from labelplan._readers.load.document import Document
from labelplan._readers.parsed_file import (
    EMPTY,
    SEVERAL,
    Ids,
    Notes,
    ParsedFile,
    answer_table,
    item_table,
)

_NOT_SUBMITTED = ("rejected", "skipped", "cancelled", "canceled", "draft", "discarded", "expired")
_STRAY_SHARE = 0.1  # of rows that may lack or repeat an id before the table means something else


def _person_of(column: str) -> str:
    """The annotator of a wide table's column, which JSON may have nested under "labels"."""
    return re.sub(r"^(labels|annotations|annotators)\.(?=.)", "", undo_inert(column))


@dataclass
class Table:
    """Reads one table whose roles are known. `person` labelled the rows that name nobody."""

    document: Document
    roles: Roles
    person: str
    notes: Notes
    typed: bool = True  # otherwise each cell is one class, whatever it looks like

    @property
    def rows(self) -> int:
        return len(self.document.frame)

    def part(self) -> ParsedFile:
        roles = self.roles
        ids = self._ids()
        answers = pd.concat([self._labels(ids), self._gold(ids)], ignore_index=True)
        check_single_label(self.document.name, len(answers), self.notes)
        items = item_table(
            item=ids,
            text=self._cells(roles.text),
            task=each_distinct(self._cells(roles.task), str.strip),
            target_start=self._offsets(roles.target_start),
            target_end=self._offsets(roles.target_end),
        )
        numbers = read_numbers(self.document, roles.features)
        self.notes.columns |= roles.described()
        self.notes.columns.setdefault("item", "row number")
        has_id = ids != ""
        return ParsedFile(
            format="wide" if roles.annotators else "long",
            source=self.document.name,
            items=items[has_id],
            answers=answers,
            notes=self.notes,
            ids=Ids.RETURNED if roles.step else Ids.LOCAL if roles.item is None else Ids.OWN,
            numbers=None if numbers is None else numbers[has_id],
            number_names=tuple(roles.features),
            typed=self.typed,
            only_gold=not (roles.text or roles.features or roles.annotators or roles.annotator),
        )

    def _cells(self, column: str | None) -> Cells:
        cells = self.document.cells(column)
        if column is None or not self.document.all_text:
            return cells
        marked = np.fromiter(map(str.startswith, cells, repeat("'")), bool, len(cells))
        cells = cells.copy()
        cells[marked] = cells_of(map(undo_inert, cells[marked]))
        return cells

    def _spare(self, names: tuple[str, ...]) -> str | None:
        return next(iter(named(self.roles.spare(self.document), names)), None)

    def _ids(self) -> Cells:
        roles = self.roles
        if roles.item is not None:
            ids = self._cells(roles.item)
            ids = np.where(np.fromiter(map(str.isspace, ids), bool, len(ids)), "", ids)
            if roles.annotator or self._tells_rows_apart(ids):
                return self._within_tasks(ids)
            self.notes.warnings.append(
                f'{self.document.name}: "{roles.item}" is not a unique id, so items are named by '
                "row number. If another column is the id, name it with --item."
            )
            roles.item = None
        if roles.annotator is None:
            return cells_of(map(str, range(self.rows)))
        if roles.text is None:
            raise InputError(
                f"{self.document.name} has no column of item ids or texts. Its columns are: "
                f"{listed(self.document.columns)}. Name the one that tells items apart with --item."
            )
        self.notes.columns["item"] = f"rows with the same {roles.text}"
        texts = each_distinct(self._cells(roles.text), str.strip)
        keys = texts + "\n" + self._cells(roles.task) + "\n" + self._cells(roles.target_start)
        return np.where(texts == "", "", cells_of(map(str, pd.factorize(keys)[0])))

    def _tells_rows_apart(self, ids: Cells) -> bool:
        """Whether rows that share an id are one item, in a table with a row for each item."""
        roles = self.roles
        content = [roles.text] if roles.text else [*roles.annotators, *roles.features[:5]]
        rows = pd.DataFrame({name: self.document.cells(name) for name in content}, dtype=object)
        rows = rows.set_axis(range(len(content)), axis="columns").reindex(range(self.rows))
        filled = (rows != "").any(axis="columns").to_numpy()
        rows = rows.assign(id=ids, task=self._cells(roles.task))[filled & (ids != "")]
        unnamed = (filled & (ids == "")).sum()
        clash = rows.drop_duplicates().duplicated(["id", "task"]).any()
        return not clash and unnamed <= max(_STRAY_SHARE * self.rows, 1)

    def _within_tasks(self, ids: Cells) -> Cells:
        """Ids that start again in each task are made unique."""
        if self.roles.task is None:
            return ids
        tasks = each_distinct(self._cells(self.roles.task), str.strip)
        pairs = pd.DataFrame({"id": ids, "task": tasks}, dtype=object)[(ids != "") & (tasks != "")]
        if not pairs.drop_duplicates().duplicated("id").any():
            return ids
        self.notes.warnings.append(
            f"{self.document.name}: an id occurs in several tasks, so items are named TASK/ID."
        )
        return np.where(ids == "", "", tasks + "/" + ids)

    def _offsets(self, column: str | None) -> Ints:
        cells = each_distinct(self.document.cells(column), lambda cell: cell.strip() or "-1")
        offsets = each_distinct(cells, to_number).astype(float)
        if len(
            bad := np.flatnonzero(
                ~((offsets >= -1) & (offsets < 2**31)) | (offsets != offsets.round())
            )
        ):
            raise InputError(
                f'{self.document.where(bad[0])}: "{cells[bad[0]]}" in the column "{column}" is not '
                "a character offset. Give a whole number from 0, or leave the cell empty."
            )
        return offsets.astype(np.int64)

    @cached_property
    def _classes(self) -> set[str]:
        columns = (self.roles.label, self.roles.gold, *self.roles.annotators)
        filled = (self._cells(name) for name in columns if name is not None)
        return {class_key(cell) for cells in filled for cell in pd.unique(cells)}

    def _single(self, column: str | None) -> tuple[Cells, Bools]:
        """Each row's one label or "", and whether the row had several."""
        codes, distinct = pd.factorize(self._cells(column))
        choices = [self._choices(cell) for cell in distinct]
        labels = cells_of(one[0] if len(one) == 1 else "" for one in choices)
        return labels[codes], np.array([len(one) > 1 for one in choices], dtype=bool)[codes]

    def _choices(self, cell: str) -> list[str]:
        if not self.typed:
            return choices_in(cell, self.document.name)
        return joined_classes(cell, self._classes) or choices_in(
            structured(cell), self.document.name
        )

    def _labels(self, ids: Cells) -> pd.DataFrame:
        if self.roles.annotators:
            return self._wide_labels(ids)
        if self.roles.label is None:
            return answer_table(item=ids[:0], annotator="")
        labels, several = self._single(self.roles.label)
        steps = each_distinct(self._cells(self.roles.step), class_key)
        status = self._cells(self._spare(column_names.STATUS) if self.roles.annotator else None)
        withdrawn = each_distinct(status, lambda cell: class_key(cell) in _NOT_SUBMITTED)
        keep = (labels != "") & ~withdrawn.astype(bool)
        self.notes.dropped[SEVERAL] += int(several.sum())
        self.notes.dropped[EMPTY] += int(((labels == "") & ~several).sum())
        self.notes.dropped["rejected, skipped or draft"] += int(((labels != "") & ~keep).sum())
        answers = answer_table(
            item=ids,
            annotator=self._people(ids, keep),
            label=labels,
            gold=steps == "adjudicate",
            time=self._cells(self._spare(column_names.TIME)),
            seconds=each_distinct(self._cells(self._spare(column_names.SECONDS)), to_amount),
            reward=each_distinct(self._cells(self._spare(column_names.REWARD)), to_amount),
        )
        return self._with_ids(answers[keep])

    def _people(self, ids: Cells, labelled: Bools) -> Cells:
        people = each_distinct(self._cells(self.roles.annotator), str.strip)
        unnamed = np.flatnonzero((people == "") & labelled & (ids != ""))
        turn = pd.Series(unnamed).groupby(pd.factorize(ids[unnamed])[0]).cumcount().to_numpy()
        people[unnamed] = self.person
        if self.roles.step or (turn > 0).sum() > max(_STRAY_SHARE * len(unnamed), 1):
            people[unnamed] = [f"{self.person} {n + 1}" if n else self.person for n in turn]
            if turn.any() and not self.roles.step:
                self.notes.warnings.append(
                    f"{self.document.name} gives items several labels but does not say whose, so "
                    "each is read as another person's. If a column says, name it with --annotator."
                )
        elif len(unnamed) and self.roles.annotator:
            self.notes.warnings.append(
                f"{self.document.where(unnamed[0])} names no annotator. Such labels "
                f'({len(unnamed):,}) are read as by "{self.person}".'
            )
        return people

    def _wide_labels(self, ids: Cells) -> pd.DataFrame:
        rows, people, answers = [], [], []
        for column in self.roles.annotators:
            labels, several = self._single(column)
            self.notes.dropped[SEVERAL] += int(several.sum())
            rows.append(np.flatnonzero(labels != ""))
            people.append(cells_of([_person_of(column)] * len(rows[-1])))
            answers.append(labels[rows[-1]])
        order = np.argsort(np.concatenate(rows), kind="stable")
        table = answer_table(
            item=ids[np.concatenate(rows)[order]],
            annotator=np.concatenate(people)[order],
            label=np.concatenate(answers)[order],
        )
        return self._with_ids(table)

    def _with_ids(self, answers: pd.DataFrame) -> pd.DataFrame:
        lacking = answers["item"].to_numpy() == ""
        if lacking.sum() > max(_STRAY_SHARE * len(answers), 1):
            raise InputError(
                f"{self.document.name}: {lacking.sum():,} of {len(answers):,} labels have no item "
                "id. Fill it in on every row, unmerge merged cells and remove any second header "
                "row, or name another column with --item."
            )
        self.notes.dropped["no item id"] += int(lacking.sum())
        return answers.drop(index=answers.index[lacking])

    def _gold(self, ids: Cells) -> pd.DataFrame:
        gold, several = self._single(self.roles.gold)
        self.notes.dropped[SEVERAL] += int(several.sum())
        keep = (gold != "") & (ids != "")
        answers = answer_table(item=ids[keep], annotator="", label=gold[keep], gold=True)
        return answers.drop_duplicates(["item", "label"])
