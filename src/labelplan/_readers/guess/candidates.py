"""The ways to read a plain table's labels, each with its evidence and any check that it fails."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain
from statistics import median

import numpy as np

from labelplan._core.names import class_key, is_model_name, model_annotator
from labelplan._kinds.multi_label import classes_in
from labelplan._readers import column_names
from labelplan._readers.cells import listed
from labelplan._readers.column_names import (
    is_answer_name,
    is_derived,
    is_gold_name,
    is_person_word,
    name_key,
    name_parts,
    named,
)
from labelplan._readers.guess import checks
from labelplan._readers.guess.choices import token_tags
from labelplan._readers.guess.columns import (
    FEW_ANSWERS,
    FEW_PEOPLE,
    REAL_AGREEMENT,
    SLIGHT_AGREEMENT,
    YES_OR_NO,
    ClassCounts,
    Columns,
    Concord,
    annotator_groups,
    by_question,
    could_be_labels,
    is_named_alike,
    named_as_annotator,
    named_as_annotators,
    names_a_person,
    numbered_series,
    odd_columns,
    overlap,
    sharing_classes,
)
from labelplan._readers.guess.numbers import numbered_run, to_number
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.texts import likely_texts
from labelplan._readers.guess.votes import (
    VoteCounts,
    counted_classes,
    find_tallies,
    listed_votes,
    run_parallel,
)
from labelplan._readers.load.document import Document
from labelplan._readers.options import Keywords, ReadOptions
from labelplan._readers.parsed_file import Notes

_FIRST_NAME = re.compile("claude|gemma|bert")
_NOT_A_NAME = frozenset({"gold", "true", "final", "majority", "my", "manual", "original"})
_SHARED_ITEMS = 10  # on which two people hardly give the very same answers
_CORRECTIONS = 0.02  # of the cells, in a later copy of one table


def model_columns(columns: Columns, names: Sequence[str]) -> list[str]:
    """Those named like a model, and "model", "machine" or "AI" with another column's classes."""
    models = [name for name in names if is_model_name(name) and not _is_a_colleague(name, names)]
    initials = sum(len(name) == 2 and name.isupper() for name in names) > 1
    vague = [
        *named(names, ("model", "machine")),
        *(["AI"] if "AI" in names and not initials else []),
    ]
    for name in columns.label_like(vague):
        others = columns.label_like(one for one in columns.document.columns if one != name)
        if any(overlap(columns.classes(name), columns.classes(one)) for one in others):
            models.append(name)
    return models


def _is_a_colleague(name: str, names: Sequence[str]) -> bool:
    """Beside maria_label, gemma_label is a person's."""
    own = set(name_parts(name))
    shared = {token for token in own if not _FIRST_NAME.fullmatch(token)}
    others = [set(name_parts(other)) for other in names if not is_model_name(other)]
    differences = [
        (other - shared).pop() for other in others if shared < other and len(other) == len(own)
    ]
    people = [
        word
        for word in differences
        if word.isalpha() and not (is_person_word(word) or word in _NOT_A_NAME)
    ]
    return shared != own and bool(people)


def settle_gold(columns: Columns, roles: Roles, classes: ClassCounts, warnings: list[str]) -> None:
    """A column called "final" or "resolved" may be a tick box, or use other names for classes."""
    own = columns.classes(*filter(None, [roles.gold]))
    names = {name for key in own for name in classes_in(key)}
    if roles.gold and own and classes and names.isdisjoint(classes):
        warnings.append(
            f'{columns.document.name}: "{roles.gold}" shares no class with the labels, so it is '
            f'not read as gold. If it is, spell the classes alike or add --gold "{roles.gold}".'
        )
        roles.own, roles.gold = [*roles.own, roles.gold], None
    for name in filter(is_gold_name, roles.spare(columns.document)):
        if roles.gold is None and overlap(columns.classes(name), classes):
            roles.gold = name


def settle_models(
    columns: Columns, roles: Roles, classes: ClassCounts, warnings: list[str]
) -> None:
    """Keep the models that give the people's classes, if there are any, and mention the rest."""
    likely = columns.label_like(roles.models) if roles.task is None else roles.models
    likely = [name for name in likely if columns.classes(name)]
    kept = [name for name in likely if not classes or overlap(columns.classes(name), classes)]
    unused = [name for name in roles.models if name not in kept and columns.classes(name)]
    roles.models, source = kept, columns.document.name
    if renamed := [name for name in kept if model_annotator(name) != name]:
        warnings.append(
            f"{source}: read {listed(renamed)} as a model's labels. If they are a person's, "
            "rename the column."
        )
    if unused:
        warnings.append(
            f"{source}: {listed(unused)} is named like a model's labels, but does not hold the "
            "people's classes, so it is not read as labels. To read it, spell the classes alike."
        )


@dataclass(eq=False)
class Layout:
    """A plain table whose items' roles are known, and how it compares with those beside it."""

    columns: Columns
    roles: Roles
    tick_boxes: dict[str, list[str]]  # behind each column that was made from them
    options: ReadOptions
    notes: Notes

    @property
    def document(self) -> Document:
        return self.columns.document

    @cached_property
    def models(self) -> list[str]:
        return model_columns(self.columns, self.roles.spare(self.document))

    @cached_property
    def spare(self) -> list[str]:
        """The columns that people's labels could be in."""
        spare = self.roles.spare(self.document)
        taken = {*numbered_run(spare), *self.models}.union(*self.tick_boxes.values())
        return [name for name in spare if name not in taken]

    @cached_property
    def named_labels(self) -> list[str]:
        return named(self.spare, column_names.LABEL)

    @cached_property
    def label_like(self) -> list[str]:
        """Without a short table's ids, and without the codes of classes that are also named."""
        names = self.columns.label_like(name for name in self.spare if not is_derived(name))
        usual = median([*map(self.document.count_distinct, names)] or [0])
        names = [name for name in names if not _numbers_rows(self.document, name, usual)]
        worded = [name for name in names if not "".join(self.columns.classes(name)).isdecimal()]
        codes = [
            name
            for name in names
            if name not in worded and len(names) <= FEW_PEOPLE
            if any(_is_recoded(self.document, name, other) for other in worded)
        ]
        return [name for name in names if name not in codes]

    @cached_property
    def tallies(self) -> VoteCounts | None:
        names = [name for name in self.spare if name not in self.named_labels]
        tallies = find_tallies(self.document, names)
        series = set(numbered_series(named_as_annotators(names)))
        counted = series.intersection(tallies.columns if tallies else ())
        return None if counted and counted != series else tallies  # a series is one or the other

    @cached_property
    def _likely_texts(self) -> Sequence[str]:
        """Without any that may yet prove to be this person's remarks."""
        return sorted(likely_texts(self.document, self.roles.text) or self.roles.text)

    def could_be_a_colleagues(self, other: "Layout") -> bool:
        """Whether the other table looks like one more person's file."""
        return not other.roles.annotator and bool(self.roles.text) == bool(other.roles.text)

    def uses(self, classes: ClassCounts, asking: "Layout | None" = None) -> bool:
        """Whether a column has these classes, and is no mere copy of one in the asking table."""
        return any(
            overlap(classes, self.columns.classes(name))
            and not (asking and self.has_copied(name, [asking], enough=1))
            for name in dict.fromkeys([*self.label_like, *self.roles.answers()])
        )

    def shared_cells(self, name: str, other: "Layout") -> list[tuple[str, str]]:
        """The two tables' cells in a column, for each item that both have filled in."""
        if name not in other.document.keys or self.roles.annotator or other.roles.annotator:
            return []
        keys = [self.roles.item, other.roles.item]
        if self.roles.text and other.roles.text:
            keys = [self._likely_texts, other._likely_texts]
        if not all(keys):
            return []
        own, theirs = self.columns.by_item(name, keys[0]), other.columns.by_item(name, keys[1])
        return [(answer, theirs[item]) for item, answer in own.items() if item in theirs]

    def has_copied(
        self, name: str, others: Sequence["Layout"], enough: int = _SHARED_ITEMS
    ) -> bool:
        """A column that is the same in two people's files came with the items."""
        shared = (self.shared_cells(name, other) for other in others)
        return any(
            len(pairs) >= enough and all(own == theirs for own, theirs in pairs) for pairs in shared
        )


def _numbers_rows(document: Document, name: str, usual: float) -> bool:
    """Whether it never repeats, unlike the `usual` column, and rises or has far more values.

    The first two columns may number the rows together, as documents and their sentences do.
    """
    rows, count, pair = len(document.frame), document.count_distinct, document.columns[:2]
    if name in pair and count(*pair) == rows >= 2 * max(FEW_ANSWERS, *map(count, pair)):
        return not any(map(is_answer_name, pair))
    if count(name) < rows or rows < FEW_ANSWERS or usual == rows:
        return False
    return rows > max(2 * usual, 7) or all(np.diff([*map(to_number, document.cells(name))]) > 0)


def _is_recoded(document: Document, name: str, other: str) -> bool:
    """Whether two columns of like names say the same, as label_index and label_name do."""
    count = document.count_distinct
    return name_parts(name)[:1] == name_parts(other)[:1] and (
        1 < count(name) == count(other) == count(name, other) <= len(document.frame) / 2
    )


class Support(IntEnum):
    NONE = 0  # it may be suggested, but is never read unasked
    CONTENT = 1
    NAME = 2  # such as "category"
    SUMMED_UP = 3  # a column of labels only sums these up
    PLAIN_NAME = 4  # "label"
    SEVERAL_NAMES = 6  # such as "rater 1" and "rater 2", or "votes" over lists of them


@dataclass(frozen=True)
class Candidate:
    role: str  # label, annotators, votes or counts
    columns: Sequence[str]
    evidence: int = Support.NONE
    flaw: str = ""  # the check that it fails
    varies: bool = True  # between annotators, or between items where there is one annotator
    agreement: float = 0  # beyond chance; 1 for votes and counts, which are known by agreeing
    are_questions: bool = False  # its columns more likely are, and each is a candidate too

    @property
    def keywords(self) -> Keywords:
        single = self.role in ("label", "votes")
        return {self.role: self.columns[0] if single else list(self.columns)}

    def classes(self, table: Layout) -> ClassCounts:
        if self.role == "counts":
            names = counted_classes(self.columns) if len(self.columns) > 1 else []
            return Counter(map(class_key, names))
        if self.role == "votes":
            return listed_votes(table.document, self.columns[0])
        return table.columns.classes(*self.columns)


def evidence_of_ticks(table: Layout) -> Support:
    """Tick boxes beside other labels or gold, or in a table without text, may be features."""
    roles = table.roles
    alone = roles.text and not roles.gold and not table.named_labels
    return Support.CONTENT if roles.annotator or alone else Support.NONE


def column_candidate(table: Layout, name: str, evidence: int = Support.NONE) -> Candidate:
    flaw = checks.label_flaw(table.columns, table.roles, name)
    return Candidate(
        "label", [name], evidence, flaw, checks.varies(table.columns, table.roles, name)
    )


def column_candidates(
    table: Layout, wide: Sequence[Candidate], others: Sequence[Layout]
) -> list[Candidate]:
    """Each column that is named like labels, or looks like them and is in no `wide` candidate."""
    lists = [one.columns[0] for one in wide if one.role == "votes"]
    found = [_named(table, name, others) for name in table.named_labels if name not in lists]
    taken = set(table.named_labels).union(*(_inseparable(table, one) for one in wide))
    unnamed = [one for one in table.label_like if one not in taken and table.columns.classes(one)]
    found += [_unnamed(table, name, [*wide, *found], others) for name in unnamed]
    if table.roles.annotator is None:
        return found
    found = [
        replace(one, agreement=checks.agreement(table.columns, table.roles, one.columns[0]))
        for one in found
    ]
    # A column that people agree on is the equal of any that they do not, whatever their names.
    passing = [one for one in found if one.varies and not one.flaw]
    rival = max((one.evidence for one in passing if one.agreement < SLIGHT_AGREEMENT), default=0)
    return [
        replace(one, evidence=max(one.evidence, rival))
        if one in passing and one.agreement > REAL_AGREEMENT
        else one
        for one in found
    ]


def _inseparable(table: Layout, candidate: Candidate) -> Sequence[str]:
    """Those of its columns that it would make no sense to offer alone."""
    names = () if candidate.are_questions else candidate.columns
    one_is_odd = names and candidate.flaw and not checks.joint_flaw(table.columns, names)
    return numbered_series(names) if one_is_odd else names


def _named(table: Layout, name: str, others: Sequence[Layout]) -> Candidate:
    plain = name == table.named_labels[0] and name_key(name) in ("label", "labels")
    candidate = column_candidate(table, name, Support.PLAIN_NAME if plain else Support.NAME)
    tallies, own = table.tallies, table.columns.classes(name)
    if tallies and not tallies.one_vote and tallies.summed_up_by(table.document, name):
        return replace(candidate, flaw=f'"{name}" only names the class with the most votes')
    # A model's column that has other files' classes shows which question is asked.
    for answers in map(table.columns.classes, () if plain else table.models):
        if own and not overlap(answers, own) and any(one.uses(answers) for one in others):
            return replace(candidate, evidence=Support.NONE)
    return replace(candidate, varies=False) if table.has_copied(name, others) else candidate


def _unnamed(
    table: Layout, name: str, found: Sequence[Candidate], others: Sequence[Layout]
) -> Candidate:
    """A column with no usual name is vouched for by labels elsewhere that use its classes."""
    candidate = column_candidate(table, name)
    labels = [one for one in found if one.role == "label" and not one.flaw]
    if name in table.tick_boxes:
        return replace(candidate, evidence=evidence_of_ticks(table))
    if table.roles.annotator:
        return replace(candidate, evidence=_evidence_in_long(table, name, labels))
    if table.has_copied(name, others, enough=1) and not named_as_annotator(name):
        return replace(candidate, varies=False)
    if any(one.evidence and one.role != "label" and not one.flaw for one in found):
        return candidate
    role, evidence = _as_one_persons(table, name, bool(labels), others)
    return replace(candidate, role=role, evidence=evidence)


def _evidence_in_long(table: Layout, name: str, labels: Sequence[Candidate]) -> Support:
    own = table.columns.classes(name)
    alike = any(overlap(own, one.classes(table)) for one in labels if not one.varies)
    nested = "." in name and named([name.split(".")[0]], column_names.LABEL)
    return Support.CONTENT if alike or (nested and not labels) else Support.NONE


def _as_one_persons(
    table: Layout, name: str, has_label: bool, others: Sequence[Layout]
) -> tuple[str, Support]:
    """The column's role, by other people's files or else by the table's gold and models."""
    own = table.columns.classes(name)
    people = [one for one in others if table.could_be_a_colleagues(one) and one.uses(own, table)]
    same = [one for one in people if name in one.spare]
    if any(table.shared_cells(name, one) for one in same):
        return "label", Support.CONTENT
    if people and not same:
        return "annotators" if named_as_annotator(name) else "label", Support.NAME
    answers = table.columns.classes(*filter(None, [table.roles.gold, *table.models]))
    if not has_label and (named_as_annotator(name) or overlap(own, answers)):
        return "annotators", Support.CONTENT
    return "label", Support.NONE


def wide_candidates(table: Layout, others: Sequence[Layout]) -> list[Candidate]:
    votes, tallies = list(_lists(table)), table.tallies
    taken = {one.columns[0] for one in votes} | set(tallies.columns if tallies else ())
    taken |= {name for name in named(table.spare, ("label",)) if table.has_copied(name, others)}
    people = _annotators(table, [name for name in table.label_like if name not in taken])
    people = [_beside_other_files(table, one, others) for one in people]
    counts = count_candidates(table)
    given = [one.classes(table).keys() for one in votes + people if not one.flaw]
    if tallies and not tallies.one_vote:  # beside the votes themselves, counts only sum them up
        counts = [one for one in counts if one.classes(table).keys() not in given]
    return votes + counts + people


def _beside_other_files(table: Layout, candidate: Candidate, others: Sequence[Layout]) -> Candidate:
    """If another file answers the same columns otherwise, it is the files that are the people."""
    names = candidate.columns
    pairs = [pair for name in names for other in others for pair in table.shared_cells(name, other)]
    differing = sum(own != theirs for own, theirs in pairs)
    alike = differing <= _CORRECTIONS * len(pairs) + 1 and (candidate.varies or not pairs)
    if alike or all(map(names_a_person, names)):
        return candidate
    return replace(candidate, evidence=Support.NONE, agreement=0, are_questions=True)


def count_candidates(table: Layout) -> list[Candidate]:
    """Counts of votes or, which a long table may have too, a tick for one class."""
    tallies = table.tallies
    if tallies and tallies.one_vote:
        return [Candidate("counts", tallies.columns, evidence_of_ticks(table))]
    if tallies is None or table.roles.annotator:
        return []
    summed_up = any(tallies.summed_up_by(table.document, name) for name in table.named_labels)
    return [Candidate("counts", tallies.columns, int(tallies.certain) + summed_up, agreement=1)]


def _lists(table: Layout) -> Iterator[Candidate]:
    document = table.document
    tokens, vectors = (
        named(document.columns, one) for one in (column_names.TOKENS, column_names.VECTOR)
    )
    summaries = [*filter(None, [table.roles.gold]), *named(table.spare, ("label",))]
    for name in (one for one in table.spare if one not in vectors):
        classes = listed_votes(document, name)
        if not classes or not could_be_labels(classes):
            continue
        if any(run_parallel(document, name, one) for one in tokens):
            if is_answer_name(name):
                raise token_tags(document.name)
            continue
        vouched = is_answer_name(name) or overlap(classes, table.columns.classes(*summaries))
        evidence = Support.SEVERAL_NAMES if vouched else Support.NONE
        flaw = checks.votes_flaw(document, name)
        yield Candidate("votes", [name], evidence, flaw, agreement=1)
        if flaw:
            yield Candidate("counts", [name], agreement=1)


def _annotators(table: Layout, names: list[str]) -> list[Candidate]:
    """Columns named like annotators or, if none pass, others that share their classes."""
    label = next(iter(named(names, column_names.LABEL)), None)
    by_name = named_as_annotators(names)
    others = [name for name in by_name if name != label]
    if len(others) > 1 and name_key(others[0]) != f"{name_key(label or '')}2":
        by_name = others  # the label sums them up, unless it is the first of their series
    groups = annotator_groups(table.columns, by_name) if len(by_name) > 1 else []
    found = _checked(table, groups, Support.SEVERAL_NAMES, None)
    if any(not one.flaw for one in found):
        return found
    taken = set(chain.from_iterable(groups))
    alike = sharing_classes(table.columns, [name for name in names if name not in taken])
    return found + _checked(table, alike, Support.CONTENT, label)


def _checked(
    table: Layout, groups: list[list[str]], evidence: int, label: str | None
) -> list[Candidate]:
    questions = chain.from_iterable(map(by_question, groups))
    return [
        one for names in questions for one in _with_and_without_odd(table, names, evidence, label)
    ]


def _with_and_without_odd(
    table: Layout, names: list[str], evidence: int, label: str | None
) -> Iterator[Candidate]:
    """The columns as annotators and, if some of them fail a check, the rest without them."""
    columns = table.columns
    odd = odd_columns(columns, names)
    rest = [name for name in names if name not in odd]
    kappa = Concord(columns, rest).kappa if len(rest) > 1 else 0
    if label in odd:
        evidence = Support.SUMMED_UP
    elif label and not _rival_a_label(table, rest, label, kappa):
        evidence = Support.NONE
    classes = columns.classes(*rest)
    varies = len(classes) > 1 or classes.total() < FEW_ANSWERS * len(rest)
    flaws = [f'"{name}" {why}' for name, why in odd.items()] or [checks.joint_flaw(columns, names)]
    yield Candidate("annotators", names, evidence, flaws[0], varies, kappa)
    if odd and len(rest) > 1:
        series = numbered_series(names)
        if any(name in series or is_named_alike(name, rest) for name in odd):
            evidence = Support.NONE  # a person is never left out unasked
        yield Candidate(
            "annotators", rest, evidence, checks.joint_flaw(columns, rest), varies, kappa
        )


def _rival_a_label(table: Layout, names: list[str], label: str, kappa: float) -> bool:
    """Beside a label, columns that look alike are more often features or facts about the item."""
    worded = any(key[0].isalpha() for key in table.columns.classes(*names).keys() - YES_OR_NO)
    agreed = bool(table.roles.text) and kappa > REAL_AGREEMENT
    return (worded or agreed) and len(set(names) - {label}) > 1 and len(names) <= FEW_PEOPLE
