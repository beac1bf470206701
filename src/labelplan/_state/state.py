"""The answers bought for one task, in a trial or by the user, and the model of its items."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints, Matrix
from labelplan._core.sources import ADJUDICATOR, ANNOTATORS
from labelplan._kinds import NO_OR_YES, UNSTATED, Kind
from labelplan._kinds.parts import Questions, Tokens
from labelplan._kinds.protocol import joint_chances, joint_margins


class ItemModel(Protocol):
    """`labels` has a class or NO_LABEL for every item. Results are [item of `items`, class]."""

    def predict_proba(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats: ...

    def decision_function(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats: ...

    def held_out_margins(self, labels: Ints, classes: Sequence[str]) -> Floats:
        """Margins for every item, on one scale, none of which rests on the item's own label."""

    def matrix(self) -> Matrix | None:
        """A row of features for each item, if there are any."""

    def doubt(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        """A number for each item, which is higher the closer its best two classes are."""
        best_two = np.partition(self.decision_function(labels, items, classes), -2, axis=1)[:, -2:]
        return best_two[:, 0] - best_two[:, 1]


class ClassShares(ItemModel):
    def matrix(self) -> None:
        return None

    def predict_proba(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        counts = np.bincount(labels[labels != NO_LABEL], minlength=len(classes)) + 1e-9
        return np.tile(counts / counts.sum(), (len(items), 1))

    decision_function = predict_proba

    def held_out_margins(self, labels: Ints, classes: Sequence[str]) -> Floats:
        return np.zeros((len(labels), len(classes)))


@dataclass(frozen=True, eq=False)
class ModelByQuestion(ItemModel):
    model: ItemModel
    questions: Bools  # [answer, question]

    def predict_proba(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        each = [self.model.predict_proba(own, items, NO_OR_YES) for own in self._said(labels)]
        return joint_chances(self.questions, each)

    def decision_function(self, labels: Ints, items: Ints, classes: Sequence[str]) -> Floats:
        each = [self.model.decision_function(own, items, NO_OR_YES) for own in self._said(labels)]
        return self._joined(each)

    def held_out_margins(self, labels: Ints, classes: Sequence[str]) -> Floats:
        each = [self.model.held_out_margins(own, NO_OR_YES) for own in self._said(labels)]
        return self._joined(each)

    def matrix(self) -> Matrix | None:
        return self.model.matrix()

    def _said(self, labels: Ints) -> Ints:
        return Questions(self.questions).said(np.arange(len(labels)), labels)

    def _joined(self, margins: Sequence[Floats]) -> Floats:
        leans = np.column_stack([own[:, 1] - own[:, 0] for own in margins]) / 2
        return joint_margins(self.questions, leans)


def model_of_answers(model: ItemModel, questions: Bools | None) -> ItemModel:
    return model if questions is None else ModelByQuestion(model, questions)


CLEAR_LEAD = 2  # labels, from which a disagreement is no longer a dispute
DENSE_CELLS = 2**22  # of items and classes, up to which counting them all is quicker than sorting

_NO_CODES = np.empty(0, np.int64)


class Answers(NamedTuple):
    """Parallel arrays with an entry for each answer, in the order bought."""

    item: Ints = _NO_CODES
    source: Ints = _NO_CODES
    annotator: Ints = _NO_CODES
    label: Ints = _NO_CODES  # the class given
    selected: Bools = np.empty(0, bool)  # bought because the item stood out, and so not at random
    tie_break: Floats = np.empty(0)  # random, from 0 up to 1
    confidence: Floats = np.empty(0)  # as a model stated it, or NaN

    @classmethod
    def one_each(
        cls, items: Ints, labels: Ints, source: int = ANNOTATORS, confidence: Any = np.nan
    ) -> "Answers":
        """One answer for each item, from nobody in particular."""
        zeros = np.zeros(len(items), np.int64)
        return cls(
            items,
            zeros + source,
            zeros + NO_LABEL,
            labels,
            zeros > 0,
            1.0 * zeros,
            zeros + confidence,
        )

    def where(self, kept: Bools | Ints) -> "Answers":
        columns: list[Any] = [column[kept] for column in self]
        return Answers(*columns)

    def followed_by(self, more: "Answers") -> "Answers":
        if not len(self.item):
            return more
        columns: list[Any] = [np.concatenate(pair) for pair in zip(self, more, strict=True)]
        return Answers(*columns)


@dataclass(frozen=True, eq=False)
class State:
    """Items are numbered from 0, labelled or not, and so are classes and sources."""

    n_items: int
    classes: Sequence[str]  # as `Kind.numbered` gives them
    answers: Answers = field(default_factory=Answers)
    model: ItemModel = field(default_factory=ClassShares)
    setting: float = 0.0  # of the strategy's dial
    # The items that a source cannot be asked about, as everyone in it has answered already.
    exhausted: dict[int, Ints] = field(default_factory=dict)
    models: tuple[int, ...] = ()  # the sources that are not people
    kind: Kind = UNSTATED  # `classes` are its distinct answers

    def at_setting(self, setting: float) -> "State":
        """The same state with the dial moved. What it has worked out of its answers still holds."""
        other = copy(self)
        vars(other)["setting"] = setting
        return other

    def count(self, source: int | None = None) -> Ints:
        """Each item's number of answers from the source or, by default, of labels.

        A label is a person's answer that is not a verdict.
        """
        answers = self.answers
        item = self.labels.item if source is None else answers.item[answers.source == source]
        return np.bincount(item, minlength=self.n_items)

    def answer(self, source: int) -> Ints:
        """Each item's latest answer from the source, or NO_LABEL."""
        found, own = np.full(self.n_items, NO_LABEL), self.answers.source == source
        found[self.answers.item[own]] = self.answers.label[own]
        return found

    def can_ask(self, source: int) -> Bools:
        free = np.ones(self.n_items, bool)
        free[self.exhausted.get(source, _NO_CODES)] = False
        return free

    @cached_property
    def labels(self) -> Answers:
        is_label = self.answers.source != ADJUDICATOR
        for model in self.models:
            is_label &= self.answers.source != model
        return self.answers if is_label.all() else self.answers.where(is_label)

    @cached_property
    def has_model_answer(self) -> Bools:
        answered = np.zeros(self.n_items, bool)
        answered[self.answers.item[np.isin(self.answers.source, self.models)]] = True
        return answered

    @cached_property
    def verdicts(self) -> Ints:
        """Each item's class according to the adjudicator or gold, or NO_LABEL."""
        return self.answer(ADJUDICATOR)

    @cached_property
    def consensus(self) -> Ints:
        """Each item's verdict, or else what its labels merge to. Ties are settled by lot.

        That is the commonest class, the median rating, or the classes that most labels name.
        """
        return self._settled(self.kind.merge(self.classes, self.labels.item, self.labels.label))

    @cached_property
    def average(self) -> Ints:
        """The same by the mean of an item's labels, for a kind that has one."""
        means = self.kind.average(self.classes, self.labels.item, self.labels.label)
        return self.consensus if means is None else self._settled(means)

    @cached_property
    def union(self) -> Ints:
        """The same with all that any of an item's labels marks, for spans."""
        joined = self.kind.union(self.classes, self.labels.item, self.labels.label)
        return self.consensus if joined is None else self._settled(joined)

    def differ(self, one: Ints, other: Ints) -> Bools:
        """Whether two labels differ by more than a near miss."""
        near = self._near_misses
        return np.not_equal(one, other) if near is None else ~near[one, other]

    def by_part(self, tokens: Tokens | None = None) -> list["State"]:
        """A state of plain classes for each problem of the kind's `parts`, if it has any."""
        if (parts := self.kind.parts(self.classes, tokens)) is None:
            return []
        rows, parent = parts.rows(self.answers.item)
        n_rows, each = len(parts.rows(np.arange(self.n_items))[0]), self.answers.where(parent)
        plain = replace(self, n_items=n_rows, classes=parts.classes, kind=UNSTATED)
        return [
            replace(plain, answers=each._replace(item=rows, label=said))
            for said in parts.said(self.answers.item, self.answers.label)
        ]

    @cached_property
    def disagreed(self) -> Bools:
        """Whether each item's labels differ by more than a near miss."""
        differ = np.zeros(self.n_items, bool)
        differ[self.labels.item[self._dissents]] = True
        return differ

    @cached_property
    def open_disputes(self) -> Ints:
        """The items without a verdict whose labels differ, and show no clear lead."""
        item, dissents = self.labels.item, self._dissents
        top, second = np.zeros((2, self.n_items), np.int64)
        np.maximum.at(top, item, self._support)
        np.maximum.at(second, item[dissents], self._support[dissents])
        is_open = (second > 0) & (top - second < CLEAR_LEAD) & (self.verdicts == NO_LABEL)
        return np.flatnonzero(is_open)

    def predict_proba(self, items: Ints, labels: Ints | None = None) -> Floats:
        """The chance of each class as [item, class], from a model of the items' features.

        It is trained on `labels`, one for each of the state's items or NO_LABEL, which are by
        default the consensus. No item's own label bears on its chances.
        """
        labels = self.consensus if labels is None else labels
        return self._model.predict_proba(labels, items, self.classes)

    def decision_function(self, items: Ints) -> Floats:
        """The margins of a model trained on the consensus, as [item, class], to rank new items."""
        return self._model.decision_function(self.consensus, items, self.classes)

    def doubt(self, items: Ints) -> Floats:
        """How unsure that model is of each new item. Only the order of these means anything."""
        return self._model.doubt(self.consensus, items, self.classes)

    @cached_property
    def _model(self) -> ItemModel:
        return model_of_answers(self.model, self.kind.questions(self.classes))

    @cached_property
    def _near_misses(self) -> Bools | None:
        return self.kind.near_misses(self.classes)

    def _settled(self, outcomes: Ints | None) -> Ints:
        merged = self._majority if outcomes is None else self._best(outcomes, self.labels.tie_break)
        return np.where(self.verdicts == NO_LABEL, merged, self.verdicts)

    def _best(self, values: Ints, strength: Floats) -> Ints:
        """For each item, the value of its strongest label."""
        item = self.labels.item
        best, found = np.zeros(self.n_items), np.full(self.n_items, NO_LABEL)
        np.maximum.at(best, item, strength)
        wins = strength == best[item]
        found[item[wins]] = values[wins]
        return found

    @cached_property
    def _support(self) -> Ints:
        """For each label, how many on its item have its class or nearly, itself included."""
        if self._near_misses is not None:
            items, place = np.unique(self.labels.item, return_inverse=True)
            counts = np.zeros((len(items), len(self.classes)))
            np.add.at(counts, (place, self.labels.label), 1)
            near: Ints = (counts @ self._near_misses)[place, self.labels.label].astype(np.int64)
            return near
        cells = self.labels.item * len(self.classes) + self.labels.label
        if self.n_items * len(self.classes) > DENSE_CELLS:
            cells = np.unique(cells, return_inverse=True)[1]
        support: Ints = np.bincount(cells)[cells]
        return support

    @cached_property
    def _majority(self) -> Ints:
        return self._best(self.labels.label, self._support + self.labels.tie_break)

    @cached_property
    def _dissents(self) -> Bools:
        return self.differ(self.labels.label, self._majority[self.labels.item])
