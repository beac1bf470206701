"""What a table's columns hold when they are read as labels, and which could be annotators."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from labelplan._core.arrays import Floats, Ints
from labelplan._readers import column_names
from labelplan._readers.cells import cells_of, joined_ids
from labelplan._readers.column_names import (
    is_annotator_name,
    is_answer_name,
    is_person_word,
    name_key,
    name_parts,
    words_of,
)
from labelplan._readers.guess.choices import NO, NO_ANSWER, YES, on_one_scale
from labelplan._readers.load.document import Document
from labelplan._readers.options import MAX_CLASSES

ClassCounts: TypeAlias = Counter[str]  # how often each occurs

FEW_ANSWERS = 5  # fewer show nothing about a column
FEW_CLASSES = 12
YES_OR_NO = YES | NO
_MANY_CLASSES = 30
_LONGEST_LABEL = 80
_SAMPLE = 2_000  # rows
_FRACTION = re.compile(r"[+-]?\d*[.,]\d{2,}(e.*)?")
_ADDRESS = re.compile(
    r"\w+://.*|/\S+/.*|.*\.(jpe?g|png|gif|tiff?|wav|mp[34]|txt|pdf)|\S+@\S+\.\w+|\d{4}-\d\d-\d\d.*"
)
_TOKEN_TAG = re.compile(r"o|_|[bielsu]([-_].+)?")
_SLOT = re.compile(
    r"([arcw] \d+|(annotator|rater|coder|worker|labell?er|judge)[a-z])$|ann (\d+|[a-h])\b|crowd "
)
FEW_PEOPLE = 10  # more look-alike columns than this beside a label are features
REAL_AGREEMENT = 0.3  # kappa
_ENOUGH_ROWS = 20  # to judge a column by how it agrees
SLIGHT_AGREEMENT = 0.15  # kappa
# How unlikely it must be that a column never dissents, by how much else speaks for a summary.
_CHANCE_IF_NAMED, _CHANCE_BESIDE_SERIES, _CHANCE_IF_LAST, _CHANCE = 0.5, 0.2, 0.01, 0.0001
_CHANCE_OF_DISPUTES = 0.05
_ABOUT_THE_ITEM = frozenset({"is", "has", "difficulty", "difficult", "quality", "sure", "flag"})


@dataclass
class Columns:
    """A document's columns as classes, each worked out once."""

    document: Document
    missing: Collection[str] = ()
    _classes: dict[str, ClassCounts] = field(default_factory=dict)

    def classes(self, *columns: str) -> ClassCounts:
        if len(columns) != 1:
            pooled: ClassCounts = Counter()
            for column in columns:
                pooled.update(self.classes(column))
            return pooled
        if (column := columns[0]) not in self._classes:
            codes, cells = self.document.factorized(column)
            self._classes[column] = counts = Counter[str]()
            for key, count in zip(self._keys(cells), np.bincount(codes).tolist(), strict=True):
                counts[key] += count
            del counts[""]
        return self._classes[column]

    def _keys(self, cells: Iterable[str]) -> list[str]:
        """Each cell's class, or "" for no answer."""
        keys = list(cells)
        if len(keys) > 4 * MAX_CLASSES:  # too many to be classes, however they are spelled
            return keys
        none = NO_ANSWER | set(on_one_scale(self.missing))
        return ["" if key in none else key for key in on_one_scale(keys)]

    def matrix(self, columns: Sequence[str]) -> Ints:
        """The first rows with a code for each class, and -1 for no answer."""
        cells = np.column_stack([self.document.cells(name)[:_SAMPLE] for name in columns])
        codes, distinct = pd.factorize(cells.ravel())
        classes = pd.factorize(cells_of(["", *self._keys(distinct)]))[0][1:] - 1
        return np.asarray(classes[codes].reshape(cells.shape), dtype=np.int64)

    def by_item(self, column: str, key: Sequence[str]) -> dict[str, str]:
        codes, cells = self.document.factorized(column)
        ids = joined_ids([self.document.cells(name) for name in key])
        answers = zip(ids, cells_of(self._keys(cells))[codes], strict=True)
        return {name: answer for name, answer in answers if name and answer}

    def label_like(self, columns: Iterable[str]) -> list[str]:
        return [
            name
            for name in columns
            if not self._measures(name) and could_be_labels(self.classes(name))
        ]

    def _measures(self, column: str) -> bool:
        """Rules out a DataFrame's measurements without the cost of turning them into text."""
        values = self.document.frame[column]
        return values.dtype.kind == "f" and bool((values % 0.5 > 0).any())


def could_be_labels(classes: ClassCounts) -> bool:
    """Whether a column passes for labels on its content alone."""
    few = len(classes) <= min(MAX_CLASSES, max(FEW_CLASSES, 0.8 * classes.total()))
    fractions = few and _mostly(_FRACTION, classes)
    short = all(len(key) <= _LONGEST_LABEL for key in classes)
    return few and short and not fractions and not not_labels(classes)


def not_labels(classes: ClassCounts) -> str:
    """What shows that these are not labels, whatever their column is called, or ""."""
    if len(classes) > max(_MANY_CLASSES, 0.8 * classes.total()):
        return "differs on nearly every row, as ids and free text do"
    if len(classes) <= MAX_CLASSES and _mostly(_ADDRESS, classes):
        return "holds paths, addresses or dates"
    return ""


def _mostly(pattern: re.Pattern[str], classes: ClassCounts) -> bool:
    return sum(bool(pattern.fullmatch(key[:200])) for key in classes) > len(classes) / 2


def are_token_tags(classes: ClassCounts) -> bool:
    """Whether these are BIO tags or their relatives, which mark spans a token at a time."""
    kinds = {key[0] for key in classes}
    marked = {"b", "i"} <= kinds or any(len(key) > 1 and key[0] in "bi" for key in classes)
    paired = any(f"i{key[1:]}" in classes for key in classes if key[0] == "b" and len(key) > 1)
    return (paired or (marked and "o" in classes)) and all(map(_TOKEN_TAG.fullmatch, classes))


def overlap(first: ClassCounts, second: ClassCounts) -> bool:
    """Whether most of one column's answers, or of its classes, are classes that the other uses."""
    shared = first.keys() & second.keys()
    return any(
        sum(one[key] for key in shared) > one.total() / 2 or len(shared) > max(len(one) / 2, 1)
        for one in (first, second)
    )


def named_as_annotator(name: str) -> bool:
    """Ann is also a first name, so that word counts only with a number or a letter after it."""
    words = [word for word in words_of(name) if word != "ann"]
    return bool(_SLOT.match(" ".join(name_parts(name)))) or any(map(is_annotator_name, words))


def names_a_person(name: str) -> bool:
    """As "rater 1" and "r1" do, and "tone_label" does not."""
    return bool(_SLOT.match(" ".join(name_parts(name)))) or any(map(is_person_word, words_of(name)))


def named_as_annotators(names: Sequence[str]) -> list[str]:
    """The same, and ann_kim with ann_lee, unless they stand beside bo_kim and bo_lee."""
    short = [name for name in names if name_parts(name)[:1] == ["ann"]]
    short = short if len(short) > 1 and len(by_question(names)) == 1 else []
    return [name for name in names if name in short or named_as_annotator(name)]


def sharing_classes(columns: Columns, names: Sequence[str]) -> list[list[str]]:
    """Groups of two or more columns that share their classes, each in the table's order."""
    groups: list[tuple[set[str], ClassCounts]] = []
    for name in sorted(names, key=lambda name: -len(columns.classes(name))):
        group = next((one for one in groups if overlap(columns.classes(name), one[1])), None)
        if group is None:
            groups.append(group := (set(), Counter()))
        group[0].add(name)
        group[1].update(columns.classes(name))
    for later in groups[:0:-1]:  # a group may have grown to cover one that was set apart from it
        earlier = (one for one in groups[: groups.index(later)] if overlap(later[1], one[1]))
        if group := next(earlier, None):
            group[0].update(later[0])
            groups.remove(later)
    return [[name for name in names if name in own] for own, _ in groups if len(own) > 1]


def annotator_groups(columns: Columns, names: Sequence[str]) -> list[list[str]]:
    """The same for columns named like annotators, some of whom may have answered very little."""
    groups = sharing_classes(columns, names)
    if not groups and sum(columns.classes(name).total() >= FEW_ANSWERS for name in names) < 2:
        return [list(names)]
    series = numbered_series(names)
    if not groups:
        return [series] if series else []
    largest = max(groups, key=len)
    loners = set(names).difference(*groups)
    joining = {name for name in loners if columns.classes(name).total() < FEW_ANSWERS}
    if not set(series).isdisjoint(largest):
        joining |= loners & set(series)
    largest[:] = [name for name in names if name in joining or name in largest]
    return groups


def numbered_series(names: Iterable[str]) -> list[str]:
    """The most columns whose names differ only by a number or letter, if there are two or more."""
    series: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        first, *rest = name_parts(name) or [""]
        numbers = ("0" if token.isdecimal() or len(token) == 1 else token for token in rest)
        series[" ".join(["0" if first.isdecimal() else first, *numbers])].append(name)
    return max((one for one in series.values() if len(one) > 1), key=len, default=[])


def is_named_alike(name: str, others: Sequence[str]) -> bool:
    """Whether it differs from each of the others as cy_label does from bo_label."""
    own = name_parts(name)
    return len(own) > 1 and all(
        len(tokens) == len(own) and sum(map(str.__ne__, tokens, own)) == 1
        for tokens in map(name_parts, others)
    )


def by_question(names: Sequence[str]) -> list[list[str]]:
    """The columns of each question, if the names cross annotators with questions; else all.

    Names such as ann_polite, ann_brief, bo_polite and bo_brief can be split either way, so both
    are given.
    """
    alike: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        tokens = name_parts(name)
        for at, token in enumerate(tokens):
            alike[(*tokens[:at], "*", *tokens[at + 1 :])][token] = name
    sets = {rest: own for rest, own in alike.items() if len(own) > 1}
    numbered = {rest: own for rest, own in sets.items() if _is_slot(rest, own)}
    if numbered:
        # Experts 1 and 2 beside workers 1 and 2 answer one question.
        questions = {_question(name) for name in names if _shares_a_slot(name, numbered.values())}
        if len(questions) > 1:
            split = ([name for name in names if _question(name) == one] for one in questions)
            return sorted((one for one in split if len(one) > 1), key=lambda x: names.index(x[0]))
        return [list(names)]
    uses = Counter(frozenset(own) for own in sets.values())
    crossed = [list(own.values()) for own in sets.values() if uses[frozenset(own)] > 1]
    return crossed or [list(names)]


def _is_slot(rest: tuple[str, ...], tokens: Iterable[str]) -> bool:
    """Whether the names differ as "rater 1" and "rater 2" do, or "coder A" and "coder B"."""
    before = rest[max(rest.index("*") - 1, 0)]
    person = is_annotator_name(before) or before in ("a", "r", "c", "w")
    return person and all(token.isdigit() or len(token) == 1 for token in tokens)


def _shares_a_slot(name: str, slots: Iterable[dict[str, str]]) -> bool:
    return any(not own.keys().isdisjoint(name_parts(name)) for own in slots)


def _question(name: str) -> tuple[str, ...]:
    """A column's name without the part that says who answered."""
    tokens, kept = name_parts(re.sub(r"^(crowd|expert):[^\W_]+", "", name)), []
    for before, token in zip(["", *tokens], tokens, strict=False):
        numbers_one = is_annotator_name(before) or before in ("a", "r", "c", "w")
        slot = numbers_one and (token.isdigit() or len(token) == 1)
        if not (slot or is_person_word(token) or token in ("a", "r", "c", "w")):
            kept.append(token)
    return tuple(kept)


class Concord:
    """How each of some columns agrees with the rest, over the table's first rows."""

    def __init__(self, columns: Columns, names: Sequence[str]) -> None:
        codes = columns.matrix(names)
        self.given = codes >= 0
        tally = np.zeros((len(codes), max(codes.max(initial=0) + 1, 2)), dtype=np.int64)
        np.add.at(tally, (np.nonzero(self.given)[0], codes[self.given]), 1)
        own = np.take_along_axis(tally, np.maximum(codes, 0), axis=1) * self.given
        self.others = tally.sum(axis=1, keepdims=True) - self.given
        self.pairs: Ints = (self.others * self.given).sum(axis=0)
        self.matches: Ints = (own - self.given).sum(axis=0)
        second, first = np.sort(tally, axis=1)[:, -2:].T[:, :, None]
        self.compared = self.given & (self.others >= 2)
        dissent = self.compared & ((own < first) | (first == second))
        self.dissents: Ints = dissent.sum(axis=0)
        self.row_dissents: Ints = dissent.sum(axis=1)
        self.disputed = first - (own == first) * (first > second) < self.others
        shares = tally.sum(axis=0) / max(tally.sum(), 1)
        chance = (shares[codes] * self.given).sum(axis=0) / np.maximum(self.given.sum(axis=0), 1)
        observed = self.matches / np.maximum(self.pairs, 1)
        self.kappas: Floats = (observed - chance) / np.maximum(1 - chance, 1e-9)

    @property
    def kappa(self) -> float:
        return float(self.kappas @ self.pairs / max(self.pairs.sum(), 1))

    def chance_of_following(self, at: int) -> float:
        """That an annotator like the others would always be in the majority; 1 if it is not."""
        if self.dissents[at] or (self.dissents == 0).sum() > 2:
            return 1
        dissents = self.row_dissents[self.compared[:, at]]
        return float(np.prod(1 - dissents / self.given[self.compared[:, at]].sum(axis=1)))

    def disagrees(self, at: int) -> bool:
        compared = (self.given[:, at] & (self.others[:, at] > 0)).sum()
        return bool(compared >= _ENOUGH_ROWS and self.kappas[at] < SLIGHT_AGREEMENT)

    def stands_alone(self, at: int) -> bool:
        """Whether it agrees only by chance with others who do agree among themselves."""
        others = np.delete(self.kappas, at)
        united = len(others) > 1 and float(np.median(others)) > SLIGHT_AGREEMENT
        return united and self.disagrees(at)

    def only_on_disputes(self, at: int) -> bool:
        """Whether it is, and too often for chance. In a crowd it must also cover most of them."""
        given, disputed, others = self.given[:, at], self.disputed[:, at], self.others[:, at]
        if given.sum() < 3 or not disputed[given].all():
            return False
        comparable = disputed[others >= max(others[given].min(), 2)]
        covers = self.given.shape[1] <= FEW_PEOPLE or given.sum() > disputed.sum() / 2
        unlikely = comparable.mean() ** given.sum() < _CHANCE_OF_DISPUTES
        return bool(covers and unlikely and (~comparable).sum() >= FEW_ANSWERS)


def odd_columns(columns: Columns, names: Sequence[str]) -> dict[str, str]:
    """The columns that are not one more annotator of the others' question, each with the reason.

    They are taken out one at a time, so that the rest are judged without them.
    """
    rest, odd = list(names), dict[str, str]()
    while len(rest) > 1 and len(odd) < FEW_PEOPLE:
        agreement, pooled = Concord(columns, rest), columns.classes(*rest)
        series = set(numbered_series(rest))
        reasons = {
            at: _why_odd(columns.classes(name), pooled, agreement, rest, at, series)
            for at, name in enumerate(rest)
        }
        if not (found := [at for at, reason in reasons.items() if reason]):
            break
        worst = min(
            reversed(found), key=lambda at: agreement.matches[at] / (agreement.pairs[at] + 1)
        )
        odd[rest.pop(worst)] = reasons[worst]
    return odd


def _why_odd(
    own: ClassCounts,
    pooled: ClassCounts,
    agreement: Concord,
    names: list[str],
    at: int,
    series: set[str],
) -> str:
    """One of a numbered series is an annotator however badly it agrees, if it has their classes."""
    name = names[at]
    if agreement.pairs[at] and _is_foreign(own, pooled):
        return "shares no class with the other columns"
    if name in series:
        return ""
    if agreement.only_on_disputes(at):
        return "is filled in only where the others disagree, as an adjudication is"
    chance = _CHANCE_BESIDE_SERIES if series else _CHANCE_IF_LAST if name == names[-1] else _CHANCE
    chance = _CHANCE_IF_NAMED if name_key(name) in column_names.LABEL else chance
    if agreement.chance_of_following(at) < chance:
        return "always sides with the majority, as an adjudication does"
    if len(names) > FEW_PEOPLE:  # any crowd has workers who answer at random, or always alike
        return ""
    if agreement.disagrees(at) and _has_another_scale(name, own, pooled):
        return "has another scale than the other columns, and does not agree with them"
    if agreement.stands_alone(at) and _is_named_apart(name, names, series):
        return "is named unlike the other columns, and does not agree with them"
    return ""


def _is_named_apart(name: str, names: Sequence[str], series: set[str]) -> bool:
    words = words_of(name)
    if any(map(is_person_word, words)):
        return False
    if series or not _ABOUT_THE_ITEM.isdisjoint(words):
        return True
    return [one for one in names if is_answer_name(one)] == [name]


def _is_foreign(own: ClassCounts, pooled: ClassCounts) -> bool:
    rest = pooled - own
    judged = len(own) > 1 and min(own.total(), rest.total()) >= FEW_ANSWERS
    return judged and own.keys().isdisjoint(rest)


def _has_another_scale(name: str, own: ClassCounts, pooled: ClassCounts) -> bool:
    rest = pooled - own
    wider = sum(count for key, count in own.items() if key not in rest) > own.total() / 5
    narrower = sum(count for key, count in rest.items() if key not in own) > rest.total() / 4
    excused = len(own) > 1 and named_as_annotator(name)  # people do avoid the ends of a scale
    return len(rest) <= FEW_CLASSES and (wider or (narrower and not excused))
