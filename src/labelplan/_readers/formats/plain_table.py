"""A table whose roles are known, as a parsed file. A tool's fields are such a table too."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.errors import InputError
from labelplan._core.names import class_key, is_model_name, model_annotator
from labelplan._files.tables import undo_inert
from labelplan._readers import column_names
from labelplan._readers.cells import Cells, cells_of, each_distinct, joined_ids, listed
from labelplan._readers.column_names import name_parts, named
from labelplan._readers.guess.choices import (
    check_single_label,
    choices_in,
    joined_classes,
    structured,
)
from labelplan._readers.guess.numbers import read_numbers, to_amount, to_number
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.votes import counted_out, lists_in, read_counts
from labelplan._readers.load.document import Document
from labelplan._readers.parsed_file import (
    EMPTY,
    SEVERAL,
    UNNAMED,
    Ids,
    Notes,
    ParsedFile,
    answer_table,
)

STRAY_SHARE = 0.1  # of rows that may lack or repeat an id before the table means something else


_ABOUT_A_LABEL = column_names.SECONDS + column_names.REWARD + column_names.CONFIDENCE
_NOT_SUBMITTED = ("rejected", "skipped", "cancelled", "canceled", "draft", "discarded", "expired")
_NOT_PICKED = frozenset({"", "random", "false", "no", "0"})


@dataclass
class TableParser:
    document: Document
    roles: Roles
    notes: Notes
    person: str = UNNAMED  # who labelled the rows that name nobody
    typed: bool = False  # by hand; otherwise each cell is one class, whatever it looks like
    has_lists: bool = False  # then a cell is one answer, and is split into its parts later

    def __post_init__(self) -> None:
        self.rows = len(self.document.frame)
        # The two-file layout has steps too, but only records those of earlier batches.
        self._returned = self.typed and self.roles.step is not None

    def parse(
        self, format: str = "", given: tuple[Cells, pd.DataFrame] | None = None
    ) -> ParsedFile:
        """`given` has each row's id and the people's answers, where the table itself has not."""
        roles = self.roles
        ids, labels = given or (ids := self._ids(), self._labels(ids))
        answers = pd.concat([labels, *self._models_and_gold(ids)], ignore_index=True)
        check_single_label(self.document.name, len(answers), self.notes)
        # A doubtful item that is asked about again is still as random as when it was first drawn.
        picked = ~np.isin(self._cells(roles.picked, class_key), [*_NOT_PICKED])
        picked &= ~np.isin(self._cells(roles.step, class_key), ["recheck", "adjudicate"])
        columns = {"item": ids, "task": self._cells(roles.task, str.strip), **self._kept(ids)}
        items = pd.DataFrame(columns, dtype=object).assign(
            target_start=self._offsets(roles.target_start),
            target_end=self._offsets(roles.target_end),
            picked=np.where(picked, self._cells(roles.picked), ""),
        )
        numbers = read_numbers(self.document, roles.features)
        if given is None:
            self.notes.columns |= roles.described()
            self.notes.columns.setdefault("item", "row number")
        has_id = ids != ""
        return ParsedFile(
            format=format
            or ("wide" if roles.annotators or roles.votes or roles.counts else "long"),
            source=self.document.name,
            items=items[has_id],
            answers=answers,
            notes=self.notes,
            ids=Ids.RETURNED if self._returned else Ids.OWN if roles.item else Ids.LOCAL,
            numbers=None if numbers is None else numbers[has_id],
            number_names=tuple(roles.features),
            typed=self.typed,
            only_gold=not (
                format or roles.text or roles.features or roles.annotators or roles.annotator
            ),
        )

    def _cells(self, column: str | None, change: Callable[[str], Any] = str) -> Cells:
        """A column as it was before it was written for a spreadsheet, each cell changed."""
        codes, distinct = self.document.factorized(column)
        plain = map(undo_inert, distinct) if self.document.all_text else distinct
        return cells_of(map(change, plain))[codes]

    def _amounts(self, column: str | None) -> Floats:
        return self._cells(column, to_amount).astype(float)

    def _spare(self, names: tuple[str, ...]) -> str | None:
        return self.roles.first(self.document, names)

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
        texts = joined_ids([self._cells(name, str.strip) for name in roles.text])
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
        tasks = self._cells(self.roles.task, str.strip)
        pairs = pd.DataFrame({"id": ids, "task": tasks}, dtype=object)[(ids != "") & (tasks != "")]
        if not pairs.drop_duplicates().duplicated("id").any():
            return ids
        self.notes.warnings.append(
            f"{self.document.name}: an id occurs in several tasks, so items are named TASK/ID."
        )
        return np.where(ids == "", "", tasks + "/" + ids)

    def _offsets(self, column: str | None) -> Ints:
        offsets = self._cells(column, lambda cell: to_number(cell.strip() or "-1")).astype(float)
        whole = (offsets >= -1) & (offsets < 2**31) & (offsets == offsets.round())
        remedy = "a character offset. Give a whole number from 0, or leave the cell empty"
        self.document.check_cells(column, whole, remedy)
        return offsets.astype(np.int64)

    def _kept(self, ids: Cells) -> dict[str, Cells]:
        """Columns that describe a label are left out here if that is known, and else on joining."""
        roles, spare = self.roles, self.roles.spare(self.document)
        about_labels = {*map(self._confidence_of, roles.models)}
        about_labels.update(named(spare, _ABOUT_A_LABEL) if roles.label else ())
        if self._returned or (roles.annotator and not roles.text and len(set(ids)) == self.rows):
            spare = []
        kept = roles.kept(set(spare) - about_labels, self.document.columns)
        return {name: self._cells(column) for name, column in kept.items()}

    @cached_property
    def _joined(self) -> dict[str, list[str]]:
        columns = (self.roles.label, self.roles.gold, *self.roles.annotators, *self.roles.models)
        return joined_classes(set().union(*map(self._cells, filter(None, columns))))

    def _single(self, column: str | None) -> tuple[Cells, Bools]:
        """Each row's one label or "", and whether the row had several, which is counted."""
        choices = self._cells(column, self._choices)
        sizes = np.fromiter(map(len, choices), int, self.rows)
        labels = cells_of([""]).repeat(self.rows)
        labels[sizes == 1] = cells_of(chain.from_iterable(choices[sizes == 1]))
        self.notes.dropped[SEVERAL] += int((sizes > 1).sum())
        return labels, sizes > 1

    def _choices(self, cell: str) -> list[str]:
        if self.has_lists or not self.typed:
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
            self.notes.dropped[SEVERAL] += int(several.sum())
        elif self.roles.label is not None:
            labels, several = self._single(self.roles.label)
        else:
            return answer_table(item=ids[:0], annotator="")
        steps = self._cells(self.roles.step, class_key)
        status = self._spare(column_names.STATUS) if self.roles.annotator else None
        withdrawn = self._cells(status, lambda cell: class_key(cell) in _NOT_SUBMITTED)
        keep = (labels != "") & ~withdrawn.astype(bool)
        self.notes.dropped[EMPTY] += int(((labels == "") & ~several).sum())
        self.notes.dropped["rejected, skipped or draft"] += int(((labels != "") & ~keep).sum())
        if self.roles.step:
            out = (labels == "") & (steps != "") & (ids != "")
            people = self._cells(self.roles.annotator, self._annotator)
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
        people = self._cells(self.roles.annotator, self._annotator)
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
        if not (self.typed and is_model_name(name)):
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
        rows, columns = np.divmod(np.arange(counts.size), len(classes))
        votes = counted_out(self.document, rows, counts.ravel())
        rows, labels = rows[votes], classes[columns[votes]]
        people = self._unknown_voters(ids[rows])
        return self._with_ids(answer_table(item=ids[rows], annotator=people, label=labels))

    def _unknown_voters(self, items: Cells) -> Cells:
        self.notes.warnings.append(
            f"{self.document.name} does not say who gave each vote, so an item's votes are "
            "numbered. Figures for single annotators and for pairs of them do not describe people."
        )
        turns = pd.Series(items, dtype=object).groupby(pd.factorize(items)[0]).cumcount().to_numpy()
        voter = "vote" if self.person == UNNAMED else f"{self.person} vote"
        return cells_of(f"{voter} {n + 1}" for n in range(turns.max(initial=0) + 1))[turns]

    def _models_and_gold(self, ids: Cells) -> Iterator[pd.DataFrame]:
        """A long table repeats these on each of an item's rows."""
        for column in (*self.roles.models, *filter(None, [self.roles.gold])):
            labels, is_gold = self._single(column)[0], column == self.roles.gold
            answers = answer_table(
                item=ids,
                annotator="" if is_gold else model_annotator(_person_of(column)),
                label=labels,
                gold=is_gold,
                confidence=self._amounts(self._confidence_of(column)),
            )
            kept = (labels != "") & ((ids != "") | (not is_gold))
            yield self._with_ids(answers[kept]).drop_duplicates(["item", "label"])

    def _confidence_of(self, model: str) -> str | None:
        """The column gpt4_confidence for gpt4_label, or "confidence" if only a model answers."""
        alone = len(self.roles.models) == 1 and not self.roles.answers()
        for name in self.roles.spare(self.document):
            rest = set(name_parts(name)) - {"confidence", "conf"}
            if (
                len(rest) < len(name_parts(name))
                and rest <= set(name_parts(model))
                and (rest or alone)
            ):
                return name
        return None

    def _wide_labels(self, ids: Cells) -> pd.DataFrame:
        labels = [self._single(column)[0] for column in self.roles.annotators]
        rows = [np.flatnonzero(own != "") for own in labels]
        table = answer_table(
            item=ids[np.concatenate(rows)],
            annotator=cells_of(map(_person_of, self.roles.annotators)).repeat([*map(len, rows)]),
            label=np.concatenate([own[own != ""] for own in labels]),
        )
        return self._with_ids(table.iloc[np.argsort(np.concatenate(rows), kind="stable")])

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


def _person_of(column: str) -> str:
    """The annotator of a wide table's column, which JSON may have nested under "labels"."""
    return re.sub(r"^(labels|annotations|annotators)\.(?=.)", "", undo_inert(column))
