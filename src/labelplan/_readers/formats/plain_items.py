"""The cells and item ids of a plain table whose roles are known."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.files import undo_inert
from labelplan._readers.cells import Cells, cells_of, each_distinct, listed
from labelplan._readers.column_names import named
from labelplan._readers.guess.numbers import to_amount, to_number
from labelplan._readers.guess.roles import Roles
from labelplan._readers.load.document import Document
from labelplan._readers.parsed_file import (
    Notes,
)

STRAY_SHARE = 0.1  # of rows that may lack or repeat an id before the table means something else


@dataclass
class TableItems:
    document: Document
    roles: Roles
    notes: Notes

    @property
    def rows(self) -> int:
        return len(self.document.frame)

    def _cells(self, column: str | None) -> Cells:
        cells = self.document.cells(column)
        if column is None or not self.document.all_text:
            return cells
        marked = np.fromiter(map(str.startswith, cells, repeat("'")), bool, len(cells))
        cells = cells.copy()
        cells[marked] = cells_of(map(undo_inert, cells[marked]))
        return cells

    def _tidied(self, column: str | None, change: Callable[[str], Any]) -> Cells:
        codes, distinct = self._factorized(column)
        return cells_of(map(change, distinct))[codes]

    def _factorized(self, column: str | None) -> tuple[Ints, Cells]:
        if column is None:
            return np.zeros(self.rows, dtype=np.int64), cells_of([""])
        codes, distinct = self.document.factorized(column)
        return codes, cells_of(map(undo_inert, distinct)) if self.document.all_text else distinct

    def _amounts(self, column: str | None) -> Floats:
        codes, distinct = self._factorized(column)
        return np.array([to_amount(cell) for cell in distinct], dtype=float)[codes]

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
        content = (
            [roles.text]
            if roles.text
            else [
                *roles.annotators,
                *roles.counts,
                *filter(None, [roles.votes]),
                *roles.features[:5],
            ]
        )
        rows = pd.DataFrame({name: self.document.cells(name) for name in content}, dtype=object)
        rows = rows.set_axis(range(len(content)), axis="columns").reindex(range(self.rows))
        filled = (rows != "").any(axis="columns").to_numpy()
        rows = rows.assign(id=ids, task=self._cells(roles.task))[filled & (ids != "")]
        unnamed = (filled & (ids == "")).sum()
        clash = rows.drop_duplicates().duplicated(["id", "task"]).any()
        return not clash and unnamed <= max(STRAY_SHARE * self.rows, 1)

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
        cells = self._tidied(column, lambda cell: cell.strip() or "-1")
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
