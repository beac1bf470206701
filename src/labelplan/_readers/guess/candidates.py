"""Every way to read a plain table's labels, with the evidence for it and any check it fails."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain

from labelplan._core.class_names import class_key
from labelplan._readers import column_names
from labelplan._readers.column_names import (
    is_answer_name,
    is_derived,
    name_key,
    named,
)
from labelplan._readers.guess import checks
from labelplan._readers.guess.choices import token_tags
from labelplan._readers.guess.columns import (
    FEW_ANSWERS,
    Classes,
    Columns,
    could_be_labels,
    overlap,
)
from labelplan._readers.guess.models import model_columns
from labelplan._readers.guess.numbers import numbered_run
from labelplan._readers.guess.roles import Roles
from labelplan._readers.guess.votes import (
    Tallies,
    counted_classes,
    find_tallies,
    listed_votes,
    run_parallel,
)
from labelplan._readers.guess.wide import (
    FEW_PEOPLE,
    REAL_AGREEMENT,
    Agreement,
    by_question,
    named_as_annotator,
    named_as_annotators,
    named_groups,
    numbered_series,
    odd_columns,
    sharing_classes,
)
from labelplan._readers.options import Keywords

YES_OR_NO = frozenset({"0", "1", "yes", "no", "y", "n", "true", "false", "x"})
_SHARED_ITEMS = 10  # on which two people hardly give the very same answers


class Evidence(IntEnum):
    NONE = 0  # it may be suggested, but is never read unasked
    CONTENT = 1
    NAME = 2  # such as "category"
    PLAIN_NAME = 4  # "label"
    SEVERAL_NAMES = 6  # such as "rater 1" and "rater 2", or "votes" over lists of them


@dataclass(frozen=True)
class Candidate:
    role: str  # label, annotators, votes or counts
    columns: Sequence[str]
    evidence: int = Evidence.NONE
    flaw: str = ""  # the check that it fails
    varies: bool = True  # between annotators, or between items where there is one annotator
    agreement: float = 0

    @property
    def keywords(self) -> Keywords:
        single = self.role in ("label", "votes")
        return {self.role: self.columns[0] if single else list(self.columns)}


@dataclass
class Candidates:
    """Those of one table, whose items' roles are known."""

    columns: Columns
    roles: Roles
    long: bool  # the user says that no column is an annotator's
    tick_boxes: dict[str, list[str]]  # behind each column that was made from them

    @cached_property
    def models(self) -> list[str]:
        return model_columns(self.columns, self.roles.spare(self.columns.document))

    @cached_property
    def spare(self) -> list[str]:
        spare = self.roles.spare(self.columns.document)
        taken = {*numbered_run(spare), *self.models}.union(*self.tick_boxes.values())
        return [name for name in spare if name not in taken]

    @cached_property
    def label_like(self) -> list[str]:
        return self.columns.label_like(name for name in self.spare if not is_derived(name))

    @cached_property
    def _tallies(self) -> Tallies | None:
        summaries = named(self.spare, column_names.LABEL)
        names = [name for name in self.spare if name not in summaries]
        return find_tallies(self.columns.document, names)

    def find(self, others: Sequence["Candidates"]) -> list[Candidate]:
        """Those that read several columns, then each column that is in none of them.

        `others` are tables that this one is read with, which may be other people's files.
        """
        wide = self.roles.annotator is None and not self.long
        found = self._wide(others) if wide else [*self._counts()]
        together = {name for one in found for name in self._inseparable(one)}
        names = named(self.spare, column_names.LABEL)
        votes = [one.columns[0] for one in found if one.role == "votes"]
        for name in names:
            if name not in votes:
                plain = name == names[0] and name_key(name) in ("label", "labels")
                found.append(self._named(name, plain, others))
        unnamed = [name for name in self.label_like if name not in {*names, *together}]
        found += [
            self._unnamed(name, found, others) for name in unnamed if self.columns.classes(name)
        ]
        found = [one for one in found if one.evidence or one.varies] or found
        return sorted(map(self._with_agreement, found), key=lambda one: -one.evidence)

    def _inseparable(self, candidate: Candidate) -> Sequence[str]:
        """Those of its columns that it would make no sense to offer alone."""
        names = candidate.columns
        one_is_odd = candidate.flaw and not checks.joint_flaw(self.columns, names)
        return numbered_series(names) if one_is_odd else names

    def _wide(self, others: Sequence["Candidates"]) -> list[Candidate]:
        """Those that give a row several people's labels."""
        votes = [*self._votes()]
        taken = {one.columns[0] for one in votes} | {
            *(self._tallies.columns if self._tallies else ())
        }
        taken |= {
            name for name in named(self.spare, ("label",)) if self._came_with_items(name, others)
        }
        people = [*self._annotators([name for name in self.label_like if name not in taken])]
        given = [self.classes(one).keys() for one in [*votes, *people] if not one.flaw]
        # Counts beside the votes themselves only sum them up.
        counts = [
            one
            for one in self._counts()
            if self.classes(one).keys() not in given or not one.agreement
        ]
        return votes + counts + people

    def single(self, name: str, evidence: int) -> Candidate:
        flaw = checks.label_flaw(self.columns, self.roles, name)
        varies = checks.varies(self.columns, self.roles, name)
        return Candidate("label", [name], evidence, flaw, varies)

    def _with_agreement(self, candidate: Candidate) -> Candidate:
        if candidate.role != "label" or self.roles.annotator is None:
            return candidate
        agreement = checks.agreement(self.columns, self.roles, candidate.columns[0])
        return replace(candidate, agreement=agreement)

    def _named(self, name: str, plain: bool, others: Sequence["Candidates"]) -> Candidate:
        candidate = self.single(name, Evidence.PLAIN_NAME if plain else Evidence.NAME)
        tallies, own = self._tallies, self.columns.classes(name)
        if tallies and not tallies.one_vote and tallies.summed_up_by(self.columns.document, name):
            return replace(candidate, flaw=f'"{name}" only names the class with the most votes')
        for model in () if plain else self.models:
            answers = self.columns.classes(model)
            if own and not overlap(answers, own) and any(one._uses(answers) for one in others):
                return replace(candidate, evidence=Evidence.NONE)
        return (
            replace(candidate, varies=False) if self._came_with_items(name, others) else candidate
        )

    def _came_with_items(self, name: str, others: Sequence["Candidates"]) -> bool:
        return any(self._copies(name, other, _SHARED_ITEMS) for other in others)

    def _unnamed(
        self, name: str, found: Sequence[Candidate], others: Sequence["Candidates"]
    ) -> Candidate:
        """A column with no usual name is vouched for by labels elsewhere that use its classes."""
        roles, own = self.roles, self.columns.classes(name)
        candidate = self.single(name, Evidence.NONE)
        labels = [one for one in found if one.role == "label" and not one.flaw]
        if name in self.tick_boxes:
            return replace(candidate, evidence=self._evidence_of_ticks())
        if roles.annotator:
            alike = any(overlap(own, self.classes(one)) for one in labels if not one.varies)
            nested = "." in name and named([name.split(".")[0]], column_names.LABEL)
            vouched = alike or (nested and not labels)
            return replace(candidate, evidence=Evidence.CONTENT if vouched else Evidence.NONE)
        if any(self._copies(name, other, 1) for other in others) and not named_as_annotator(name):
            return replace(candidate, varies=False)
        if any(one.evidence and one.role != "label" and not one.flaw for one in found):
            return candidate
        people = [one for one in others if self._is_like(one) and one._uses(own, self)]
        same = [one for one in people if name in one.spare]
        if any(self._shared_items(name, one) for one in same):
            return replace(candidate, evidence=Evidence.CONTENT)
        role = "annotators" if named_as_annotator(name) else "label"
        if people and not same:
            return replace(candidate, role=role, evidence=Evidence.NAME)
        answers = self.columns.classes(*filter(None, [roles.gold, *self.models]))
        if not labels and (role == "annotators" or overlap(own, answers)):
            return replace(candidate, role="annotators", evidence=Evidence.CONTENT)
        return candidate

    def _evidence_of_ticks(self) -> Evidence:
        """Tick boxes beside other labels or gold, or in a table without text, may be features."""
        roles = self.roles
        alone = roles.text and not roles.gold and not named(self.spare, column_names.LABEL)
        return Evidence.CONTENT if roles.annotator or alone else Evidence.NONE

    def _is_like(self, other: "Candidates") -> bool:
        return not other.roles.annotator and (self.roles.text is None) == (other.roles.text is None)

    def _uses(self, classes: Classes, asking: "Candidates | None" = None) -> bool:
        """Whether a column has these classes, and is no mere copy of one in the asking table."""
        return any(
            overlap(classes, self.columns.classes(name))
            and not (asking and self._copies(name, asking, 1))
            for name in dict.fromkeys([*self.label_like, *self.roles.answers()])
        )

    def _shared_items(self, name: str, other: "Candidates") -> list[tuple[str, str]]:
        """The two tables' cells in a column, for each item that both have filled in."""
        if name not in other.columns.document.keys or self.roles.annotator or other.roles.annotator:
            return []
        role = "text" if self.roles.text and other.roles.text else "item"
        keys = [getattr(one.roles, role) for one in (self, other)]
        if None in keys:
            return []
        own, theirs = self.columns.by_item(name, keys[0]), other.columns.by_item(name, keys[1])
        return [(answer, theirs[item]) for item, answer in own.items() if item in theirs]

    def _copies(self, name: str, other: "Candidates", enough: int) -> bool:
        """A column that is the same in two people's files came with the items."""
        pairs = self._shared_items(name, other)
        return len(pairs) >= enough and all(own == theirs for own, theirs in pairs)

    def _votes(self) -> Iterator[Candidate]:
        document = self.columns.document
        tokens = named(document.columns, column_names.TOKENS)
        for name in self.spare:
            classes = (
                Counter()
                if name in named([name], column_names.VECTOR)
                else listed_votes(document, name)
            )
            if not classes or not could_be_labels(classes):
                continue
            if any(run_parallel(document, name, one) for one in tokens):
                if is_answer_name(name):
                    raise token_tags(document.name)
                continue
            summaries = filter(None, [self.roles.gold, *named(self.spare, ("label",))])
            vouched = is_answer_name(name) or overlap(classes, self.columns.classes(*summaries))
            evidence = Evidence.SEVERAL_NAMES if vouched else Evidence.NONE
            flaw = checks.votes_flaw(document, name)
            yield Candidate("votes", [name], evidence, flaw, agreement=1)
            if flaw:
                yield Candidate("counts", [name], agreement=1)

    def _counts(self) -> Iterator[Candidate]:
        if (tallies := self._tallies) is None:
            return
        if tallies.one_vote:
            yield Candidate("counts", tallies.columns, self._evidence_of_ticks())
        elif self.roles.annotator is None:
            labels = named(self.spare, column_names.LABEL)
            summed_up = any(tallies.summed_up_by(self.columns.document, name) for name in labels)
            evidence = int(tallies.certain) + summed_up
            yield Candidate("counts", tallies.columns, evidence, agreement=1)

    def _annotators(self, names: list[str]) -> Iterator[Candidate]:
        """Columns named like annotators, or else those that share their classes."""
        labels = named(names, column_names.LABEL)[:1]
        by_name = named_as_annotators(names)
        others = [name for name in by_name if name not in labels]
        if len(others) > 1 and {name_key(others[0])} != {f"{name_key(one)}2" for one in labels}:
            by_name = others  # the label sums them up, unless it is the first of their series
        groups = named_groups(self.columns, by_name) if len(by_name) > 1 else []
        found = [*self._by_question(groups, Evidence.SEVERAL_NAMES, [])]
        yield from found
        if all(one.flaw for one in found):
            rest = [name for name in names if not any(name in group for group in groups)]
            yield from self._by_question(
                sharing_classes(self.columns, rest), Evidence.CONTENT, labels
            )

    def _by_question(
        self, groups: list[list[str]], evidence: int, labels: list[str]
    ) -> Iterator[Candidate]:
        for question in chain.from_iterable(map(by_question, groups)):
            yield from self._checked(question, evidence, labels)

    def _checked(self, names: list[str], evidence: int, labels: list[str]) -> Iterator[Candidate]:
        """The columns as annotators and, if some of them fail a check, the rest without them."""
        odd = odd_columns(self.columns, names)
        flaw = next(
            (f'"{name}" {why}' for name, why in odd.items()), checks.joint_flaw(self.columns, names)
        )
        rest = [name for name in names if name not in odd]
        kappa = Agreement(self.columns, rest).kappa if len(rest) > 1 else 0
        classes = self.columns.classes(*rest)
        if labels and not set(labels) & set(odd):
            worded = any(key[0].isalpha() for key in classes.keys() - YES_OR_NO)
            alike = len(rest) <= FEW_PEOPLE and (
                worded or (self.roles.text and kappa > REAL_AGREEMENT)
            )
            if not alike or len(set(rest) - set(labels)) < 2:
                evidence = Evidence.NONE  # features, or other facts about the item
        elif labels:
            evidence = Evidence.PLAIN_NAME - 1  # a rival to the label that sums them up
        varies = len(classes) > 1 or classes.total() < FEW_ANSWERS * len(rest)
        yield Candidate("annotators", names, evidence, flaw, varies, kappa)
        if odd and len(rest) > 1:
            if set(odd) & set(numbered_series(names)):  # a person is never left out unasked
                evidence = Evidence.NONE
            yield Candidate(
                "annotators", rest, evidence, checks.joint_flaw(self.columns, rest), varies, kappa
            )

    def classes(self, candidate: Candidate) -> Classes:
        if candidate.role == "counts":
            names = counted_classes(candidate.columns) if len(candidate.columns) > 1 else []
            return Counter(map(class_key, names))
        if candidate.role == "votes":
            return listed_votes(self.columns.document, candidate.columns[0])
        return self.columns.classes(*candidate.columns)
