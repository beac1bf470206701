"""A plain table whose roles are known, as a parsed file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.names import class_key, is_model, model_annotator
from labelplan._files.tables import undo_inert
from labelplan._readers import column_names
from labelplan._readers.cells import Cells, cells_of, each_distinct, joined_ids, listed
from labelplan._readers.column_names import named, tokens_of
from labelplan._readers.guess.choices import (
    check_single_label,
    choices_in,
    joined_classes,
    structured,
)
from labelplan._readers.guess.numbers import read_numbers, to_amount, to_number
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.votes import lists_in, read_counts, shuffled_within
from labelplan._readers.load.document import Document
from labelplan._readers.options import MAX_COUNTED_VOTES, check_limit
from labelplan._readers.parsed_file import (
    EMPTY,
    SEVERAL,
    UNNAMED,
    Ids,
    Notes,
    ParsedFile,
    answer_table,
    item_table,
    were_picked,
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
        if roles.item:
            ids = joined_ids([self._cells(name) for name in roles.item])
            ids = np.where(np.fromiter(map(str.isspace, ids), bool, len(ids)), "", ids)
            if roles.annotator or self._tells_rows_apart(ids):
                return self._within_tasks(ids)
            self.notes.warnings.append(
                f"{self.document.name}: {listed(roles.item)} is not a unique id, so items are "
                "named by row number. If another column is the id, name it with --item."
            )
            roles.item = ()
        if roles.annotator is None:
            return cells_of(map(str, range(self.rows)))
        if not roles.text:
            raise InputError(
                f"{self.document.name} has no column of item ids or texts. Its columns are: "
                f"{listed(self.document.columns)}. Name the one that tells items apart with --item."
            )
        self.notes.columns["item"] = f"rows with the same {', '.join(roles.text)}"
        texts = joined_ids([self._tidied(name, str.strip) for name in roles.text])
        keys = texts + "\n" + self._cells(roles.task) + "\n" + self._cells(roles.target_start)
        return np.where(texts == "", "", cells_of(map(str, pd.factorize(keys)[0])))

    def _tells_rows_apart(self, ids: Cells) -> bool:
        """Whether rows that share an id are one item, in a table with a row for each item."""
        roles, document = self.roles, self.document
        votes = [*roles.annotators, *roles.counts, *filter(None, [roles.votes])]
        content = roles.text or [*votes, *roles.features[:5]]
        filled = np.zeros(self.rows, dtype=bool)
        for name in content:
            filled |= document.cells(name) != ""
        items, contents = (
            len(pd.unique(document.codes(*roles.item, roles.task, *more)[filled & (ids != "")]))
            for more in ((), content)
        )
        return items == contents and (filled & (ids == "")).sum() <= max(STRAY_SHARE * self.rows, 1)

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


_ABOUT_A_LABEL = column_names.SECONDS + column_names.REWARD + column_names.CONFIDENCE
_NOT_SUBMITTED = ("rejected", "skipped", "cancelled", "canceled", "draft", "discarded", "expired")


def _person_of(column: str) -> str:
    """The annotator of a wide table's column, which JSON may have nested under "labels"."""
    return re.sub(r"^(labels|annotations|annotators)\.(?=.)", "", undo_inert(column))


@dataclass
class TableParser(TableItems):
    """Reads one table whose roles are known. `person` labelled the rows that name nobody."""

    person: str
    typed: bool = True  # otherwise each cell is one class, whatever it looks like
    is_multi_label: bool = False  # then a cell is one answer, and is split into classes later

    @property
    def _returned(self) -> bool:
        """Whether it is a batch. The two-file layout only records the steps of earlier ones."""
        return self.typed and self.roles.step is not None

    def parse(self) -> ParsedFile:
        roles = self.roles
        ids = self._ids()
        answers = pd.concat(
            [self._labels(ids), *self._models(ids), self._gold(ids)], ignore_index=True
        )
        check_single_label(self.document.name, len(answers), self.notes)
        items = item_table(
            self._kept(),
            item=ids,
            task=self._tidied(roles.task, str.strip),
            target_start=self._offsets(roles.target_start),
            target_end=self._offsets(roles.target_end),
            picked=were_picked(self._cells(roles.picked), self._cells(roles.step)),
        )
        numbers = read_numbers(self.document, roles.features)
        self.notes.columns |= roles.described()
        self.notes.columns.setdefault("item", "row number")
        has_id = ids != ""
        return ParsedFile(
            format="wide" if roles.annotators or roles.votes or roles.counts else "long",
            source=self.document.name,
            items=items[has_id],
            answers=answers,
            notes=self.notes,
            ids=Ids.RETURNED if self._returned else Ids.OWN if roles.item else Ids.LOCAL,
            numbers=None if numbers is None else numbers[has_id],
            number_names=tuple(roles.features),
            typed=self.typed,
            only_gold=not (roles.text or roles.features or roles.annotators or roles.annotator),
        )

    def _kept(self) -> dict[str, Cells]:
        """Columns that describe a label are left out here if that is known, and else on joining."""
        roles, document = self.roles, self.document
        spare = roles.spare(document)
        about_labels = {*map(self._confidence_of, roles.models)}
        if roles.label:
            about_labels.update(named(spare, _ABOUT_A_LABEL))
        is_log = (
            roles.annotator and not roles.text and document.count_distinct(*roles.item) == self.rows
        )
        others = [
            name for name in spare if name not in about_labels and not (is_log or self._returned)
        ]
        kept = roles.kept(others, document.columns)
        return {name: self._cells(column) for name, column in kept.items()}

    @cached_property
    def _joined(self) -> dict[str, list[str]]:
        columns = (self.roles.label, self.roles.gold, *self.roles.annotators, *self.roles.models)
        return joined_classes({cell for name in columns for cell in self._factorized(name)[1]})

    def _single(self, column: str | None) -> tuple[Cells, Bools]:
        """Each row's one label or "", and whether the row had several."""
        codes, distinct = self._factorized(column)
        choices = [self._choices(cell) for cell in distinct]
        labels = cells_of(one[0] if len(one) == 1 else "" for one in choices)
        return labels[codes], np.array([len(one) > 1 for one in choices], dtype=bool)[codes]

    def _choices(self, cell: str) -> list[str]:
        if self.is_multi_label or not self.typed:
            return choices_in(cell, self.document.name)
        return self._joined.get(cell) or choices_in(structured(cell), self.document.name)

    def _labels(self, ids: Cells) -> pd.DataFrame:
        if self.roles.annotators:
            return self._wide_labels(ids)
        if self.roles.votes:
            return self._listed_votes(ids, self.roles.votes)
        if self.roles.counts:
            names, counts = read_counts(self.document, self.roles.counts)
            classes, totals = cells_of(names), counts.sum(axis=1)
            if self.roles.annotator is None and np.median(totals) > 1:
                return self._counted_votes(ids, counts, classes)
            labels, several = np.where(totals == 1, classes[counts.argmax(axis=1)], ""), totals > 1
        elif self.roles.label is not None:
            labels, several = self._single(self.roles.label)
        else:
            return answer_table(item=ids[:0], annotator="")
        steps = self._tidied(self.roles.step, class_key)
        status = self._spare(column_names.STATUS) if self.roles.annotator else None
        withdrawn = self._tidied(status, lambda cell: class_key(cell) in _NOT_SUBMITTED)
        keep = (labels != "") & ~withdrawn.astype(bool)
        self.notes.dropped[SEVERAL] += int(several.sum())
        self.notes.dropped[EMPTY] += int(((labels == "") & ~several).sum())
        self.notes.dropped["rejected, skipped or draft"] += int(((labels != "") & ~keep).sum())
        if self.roles.step:
            out = (labels == "") & (steps != "") & (ids != "")
            people = self._tidied(self.roles.annotator, self._annotator)
            self.notes.asked += zip(ids[out], people[out], steps[out], strict=True)
        answers = answer_table(
            item=ids,
            annotator=self._people(ids, keep),
            label=labels,
            gold=self._returned and steps == "adjudicate",
            time=self._cells(self._spare(column_names.TIME)),
            seconds=self._amounts(self._spare(column_names.SECONDS)),
            reward=self._amounts(self._spare(column_names.REWARD)),
            step=steps,
            confidence=self._amounts(self._spare(column_names.CONFIDENCE)),
        )
        return self._with_ids(answers[keep])

    def _people(self, ids: Cells, labelled: Bools) -> Cells:
        people = self._tidied(self.roles.annotator, self._annotator)
        unnamed = np.flatnonzero((people == "") & labelled & (ids != ""))
        turn = pd.Series(unnamed).groupby(pd.factorize(ids[unnamed])[0]).cumcount().to_numpy()
        people[unnamed] = self.person
        if self._returned or (turn > 0).sum() > max(STRAY_SHARE * len(unnamed), 1):
            people[unnamed] = [f"{self.person} {n + 1}" if n else self.person for n in turn]
            if turn.any() and not self._returned:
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

    def _annotator(self, name: str) -> str:
        name = name.strip()
        if not (self.typed and is_model(name)):
            return name
        if model_annotator(name) != name:
            self.notes.warnings.append(
                f'{self.document.name}: read "{name}" as a model, "{model_annotator(name)}". '
                "Rename the annotator if it is a person."
            )
        return model_annotator(name)

    def _listed_votes(self, ids: Cells, column: str) -> pd.DataFrame:
        votes = lists_in(self.document, column)
        lengths = np.array([len(one) for one in votes])
        rows, labels = np.arange(self.rows).repeat(lengths), cells_of(chain.from_iterable(votes))
        if self.roles.voters is None:
            people = self._unknown_voters(ids[rows])
        else:
            voters = lists_in(self.document, self.roles.voters)
            if len(uneven := np.flatnonzero(lengths != [len(one) for one in voters])):
                raise InputError(
                    f"{self.document.where(uneven[0])} has {lengths[uneven[0]]} votes in "
                    f'"{column}" but {len(voters[uneven[0]])} voters in "{self.roles.voters}". '
                    "Give a voter for each vote."
                )
            people = each_distinct(cells_of(chain.from_iterable(voters)), self._annotator)
            people = np.where(people == "", self.person, people)
        return self._with_ids(answer_table(item=ids[rows], annotator=people, label=labels))

    def _counted_votes(self, ids: Cells, counts: Ints, classes: Cells) -> pd.DataFrame:
        what = f"{self.document.name} counts {{}} votes"
        check_limit(int(counts.sum()), MAX_COUNTED_VOTES, what, "Check the columns of --counts.")
        rows, columns = np.divmod(np.arange(counts.size).repeat(counts.ravel()), len(classes))
        order = shuffled_within(rows)
        people = self._unknown_voters(ids[rows])
        return self._with_ids(
            answer_table(item=ids[rows], annotator=people, label=classes[columns[order]])
        )

    def _unknown_voters(self, items: Cells) -> Cells:
        self.notes.warnings.append(
            f"{self.document.name} does not say who gave each vote, so an item's votes are "
            "numbered. Figures for single annotators and for pairs of them do not describe people."
        )
        turns = pd.Series(items, dtype=object).groupby(pd.factorize(items)[0]).cumcount().to_numpy()
        voter = "vote" if self.person == UNNAMED else f"{self.person} vote"
        return cells_of(f"{voter} {n + 1}" for n in range(turns.max(initial=0) + 1))[turns]

    def _models(self, ids: Cells) -> Iterator[pd.DataFrame]:
        """A long table repeats a model's answer on each of an item's rows."""
        for column in self.roles.models:
            labels, several = self._single(column)
            self.notes.dropped[SEVERAL] += int(several.sum())
            answers = answer_table(
                item=ids,
                annotator=model_annotator(_person_of(column)),
                label=labels,
                confidence=self._amounts(self._confidence_of(column)),
            )
            yield self._with_ids(answers[labels != ""]).drop_duplicates(["item", "label"])

    def _confidence_of(self, model: str) -> str | None:
        """The column gpt4_confidence for gpt4_label, or "confidence" if only a model answers."""
        alone = len(self.roles.models) == 1 and not self.roles.answers()
        for name in self.roles.spare(self.document):
            rest = set(tokens_of(name)) - {"confidence", "conf"}
            if (
                len(rest) < len(tokens_of(name))
                and rest <= set(tokens_of(model))
                and (rest or alone)
            ):
                return name
        return None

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
        if lacking.sum() > max(STRAY_SHARE * len(answers), 1):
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
