"""Where a plain table's labels are.

Every way to read it is a candidate, which is checked against the labels that it would give. The
best one that passes is read if it is well ahead of the rest. Otherwise the table is refused, and
those that pass are suggested.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from labelplan._core.errors import InputError
from labelplan._readers import column_names
from labelplan._readers.cells import listed
from labelplan._readers.column_names import is_answer_name, is_person_word, named, words_of
from labelplan._readers.guess import checks
from labelplan._readers.guess.candidates import (
    Candidate,
    Layout,
    Support,
    column_candidate,
    column_candidates,
    count_candidates,
    settle_gold,
    settle_models,
    wide_candidates,
)
from labelplan._readers.guess.choices import token_tags
from labelplan._readers.guess.columns import (
    FEW_PEOPLE,
    REAL_AGREEMENT,
    SLIGHT_AGREEMENT,
    YES_OR_NO,
    ClassCounts,
    are_token_tags,
    could_be_labels,
    named_as_annotator,
    overlap,
)
from labelplan._readers.guess.numbers import feature_columns
from labelplan._readers.guess.sets import tick_columns
from labelplan._readers.guess.votes import listed_votes, run_parallel
from labelplan._readers.load.document import match_name
from labelplan._readers.options import AS_MULTI_LABEL, UnclearError, as_flags

_CLEAR_LEAD = 2  # in evidence; it is also what a candidate loses for being constant
_ENOUGH_ROWS = 20
_TAG_SETS = frozenset({"ner", "bio", "iob"})
NAME_THE_LABELS = (
    "Name the labels' column with --label, or a column for each annotator with --annotators A,B."
)


class LabelSearch(Layout):
    """Fills in the rest of one table's roles."""

    def run(self, others: Sequence[Layout]) -> None:
        """`others` are tables that this one is read with, which may be other people's files."""
        roles, document, warnings = self.roles, self.document, self.notes.warnings
        told = self._named_by_user()
        chosen = told or self._usual() or self._best(self._candidates(others))
        classes = chosen.classes(self) if chosen else Counter[str]()
        self._refuse_token_tags(classes)
        if chosen:
            self._assign(chosen)
            checks.check_items(self.columns, roles, self.options)
        if chosen or not (roles.gold or others):
            obeyed = bool(told or self.options.item or self.options.format == "wide")
            checks.check_for_annotators(self.columns, roles, obeyed, warnings)
        if self.options.gold is None:
            settle_gold(self.columns, roles, classes, warnings)
        roles.models = [name for name in self.models if name in roles.spare(document)]
        known = classes or self.columns.classes(*filter(None, [roles.gold]))
        settle_models(self.columns, roles, known, warnings)
        if chosen and not told and not roles.annotator:
            self._warn_of_lookalikes(chosen, classes)
        self._settle_features()

    def _candidates(self, others: Sequence[Layout]) -> list[Candidate]:
        long = self._names_people() or self.options.format == "long"
        found = count_candidates(self) if long else wide_candidates(self, others)
        found += column_candidates(self, found, others)
        found = [one for one in found if one.evidence or one.varies] or found
        return sorted(found, key=lambda one: -one.evidence)

    def _names_people(self) -> bool:
        """A guessed column of annotators that is empty, or never repeats, shows nothing."""
        column, rows = self.roles.annotator, len(self.document.frame)
        if column is None or self.options.annotator or rows < _ENOUGH_ROWS:
            return column is not None
        return self.document.count_distinct(column) < rows and bool(self.columns.classes(column))

    def _settle_features(self) -> None:
        roles, document = self.roles, self.document
        for name, boxes in self.tick_boxes.items():
            used = name in (*roles.answers(), *roles.models, roles.gold)
            roles.ignored = [*roles.ignored, name, *(boxes if used else ())]
        roles.features = feature_columns(document, roles.spare(document), bool(roles.text))

    def _warn(self, warning: str) -> None:
        self.notes.warnings.append(f"{self.document.name}: {warning}")

    def _named_by_user(self) -> Candidate | None:
        """The user's columns are obeyed, with a warning if they fail a check."""
        roles, votes = self.roles, self.roles.votes
        if roles.label and not roles.annotator:
            classes = listed_votes(self.document, roles.label)
            votes = roles.label if classes and could_be_labels(classes) else None
        if votes:
            chosen = Candidate("votes", [votes], flaw=checks.votes_flaw(self.document, votes))
        elif roles.counts:
            chosen = Candidate("counts", roles.counts)
        elif roles.annotators:
            flaw = checks.annotators_flaw(self.columns, roles.annotators)
            chosen = Candidate("annotators", roles.annotators, flaw=flaw)
        elif roles.label is not None:
            chosen = column_candidate(self, roles.label)
        else:
            return None
        if chosen.flaw and not roles.step:
            self._warn(f"read as told, although {chosen.flaw}.")
        return chosen

    def _usual(self) -> Candidate | None:
        """Spares a plain long table, which may be very large, the rest of the search."""
        plain = named(self.spare, ("label",))
        if self.roles.annotator is None or not plain:
            return None
        candidate = column_candidate(self, plain[0], Support.PLAIN_NAME)
        agreed = checks.agreement(self.columns, self.roles, plain[0]) > SLIGHT_AGREEMENT
        return candidate if agreed and candidate.varies and not candidate.flaw else None

    def _best(self, candidates: Sequence[Candidate]) -> Candidate | None:
        """None if nothing speaks for any, as in a list of items or of gold."""
        passing = _ranked([one for one in candidates if not one.flaw])
        first, second, *_ = *(one.evidence for one in passing), Support.NONE, Support.NONE
        failed = [one for one in candidates if one.flaw and one.evidence >= max(first, 1)]
        if failed and failed[0].evidence == Support.PLAIN_NAME and not first:
            self._warn(f"read the labels, although {failed[0].flaw}.")
            return failed[0]
        ahead = not second or first - second >= _CLEAR_LEAD
        if ahead and first >= (Support.NAME if failed else Support.CONTENT):
            self._explain(passing[0], passing[1:], candidates)
            return passing[0]
        passing.sort(key=_promise, reverse=True)
        self.notes.untried = [one.keywords for one in passing]
        if self.options.kind is None and (ticks := tick_columns(self.document, self.spare)):
            rivals = [one for one in passing if len(one.columns) > 1 or one.columns[0] not in ticks]
            self.notes.untried.insert(int(any(one.evidence for one in rivals)), AS_MULTI_LABEL)
        if self.roles.annotator or any(one.evidence for one in candidates):
            self._refuse_token_tags(Counter())
            raise self._refusal(passing, failed)
        if self.models and passing:
            self._warn(
                "no column is read as people's labels. If one holds them, name it, as in "
                f"{as_flags(passing[0].keywords)}."
            )
        return None

    def _refusal(self, passing: Sequence[Candidate], failed: Sequence[Candidate]) -> InputError:
        rivals = [one for one in passing if one.evidence]
        rivals = rivals[:3] if len(rivals) > 1 else list(passing[:2])
        kinds, ways = (
            {one.role for one in rivals},
            " or ".join(listed(one.columns) for one in rivals),
        )
        if failed:
            cause = f"has no clear column of labels: {failed[0].flaw}"
        elif len(rivals) < 2 or not any(one.evidence or not one.varies for one in passing):
            cause = f'has no column "label". Its columns are: {listed(self.document.columns)}'
        elif kinds == {"label"}:
            cause = f"has several columns that could be the label: {ways}"
        elif kinds == {"annotators"}:
            cause = f"has several sets of columns that could be annotators: {ways}"
        else:
            cause = f"can be read in two ways or more, with the labels in {ways}"
        return UnclearError(f"{self.document.name} {cause}.", self.notes.untried, NAME_THE_LABELS)

    def _refuse_token_tags(self, classes: ClassCounts) -> None:
        """Without labels, tags in any column show what the table is."""
        tagged = [classes] if classes else map(self.columns.classes, self.label_like)
        tokens = named(self.document.columns, column_names.TOKENS)
        coded = tokens and any(_TAG_SETS & {*words_of(name)} for name in self.document.columns)
        tags = (are_token_tags(one) and (tokens or max(map(len, one)) > 1) for one in tagged)
        if coded or any(tags):
            raise token_tags(self.document.name)

    def _assign(self, chosen: Candidate) -> None:
        roles, document = self.roles, self.document
        roles.label = None
        if chosen.role in ("annotators", "votes"):
            roles.annotator = None
        setattr(roles, chosen.role, chosen.keywords[chosen.role])
        if roles.annotators and self.options.adjudicator:
            column = match_name(self.options.adjudicator, roles.spare(document))
            roles.annotators = [*roles.annotators, *([column] if column else [])]
        for name in roles.spare(document) if roles.votes else ():
            people = any(map(is_person_word, words_of(name))) and not listed_votes(document, name)
            if people and run_parallel(document, chosen.columns[0], name):
                roles.voters = roles.voters or name

    def _explain(
        self, chosen: Candidate, rivals: Sequence[Candidate], candidates: Sequence[Candidate]
    ) -> None:
        read = f"read the labels from {listed(chosen.columns)}"
        if flaws := [one.flaw for one in candidates if one.flaw and one.evidence >= Support.NAME]:
            self._warn(f"{read}, since {flaws[0]}.")
        if chosen.varies:  # only several people's labels would be a better reading
            rivals = [one for one in rivals if chosen.role == "label" != one.role]
            rivals = [one for one in rivals if one.agreement and len(one.columns) <= FEW_PEOPLE]
        if rivals:
            self._warn(
                f"{read}. If they are elsewhere, say so, as in {as_flags(rivals[0].keywords)}."
            )
        if chosen.role != "annotators" or len(chosen.columns) < 2:
            return
        if chosen.evidence < Support.NAME and chosen.classes(self).keys() <= YES_OR_NO:
            if chosen.agreement < REAL_AGREEMENT and len(self.document.frame) >= _ENOUGH_ROWS:
                raise UnclearError(
                    f"{self.document.name} has the yes-or-no columns {listed(chosen.columns)}, "
                    "which agree too little to be taken for annotators. They may be classes.",
                    [AS_MULTI_LABEL, chosen.keywords],
                    NAME_THE_LABELS,
                )
            self._warn(
                f"took the yes-or-no columns {listed(chosen.columns)} for annotators. If each is "
                "a class, add --kind multi-label, and if a question, pick one with --label."
            )
        self.notes.warnings += checks.doubts(self.columns, chosen.columns)

    def _warn_of_lookalikes(self, chosen: Candidate, classes: ClassCounts) -> None:
        spare = set(self.roles.spare(self.document))
        alike = [
            name
            for name in self.label_like
            if name in spare
            if overlap(self.columns.classes(name), classes)
            or (self.roles.annotators and named_as_annotator(name))
        ]
        if alike and (len(chosen.columns) > 1 or len(alike) <= FEW_PEOPLE):
            self._warn(
                f"left out {listed(alike)}, which may hold labels too. "
                "Name every annotator's column with --annotators, and gold with --gold."
            )


def _ranked(passing: list[Candidate]) -> list[Candidate]:
    """By evidence, where a constant column loses to one that varies."""
    if varying := [one for one in passing if one.varies]:
        agreed = any(one.agreement > REAL_AGREEMENT for one in varying)
        loss = Support.PLAIN_NAME if agreed else _CLEAR_LEAD
        passing = [
            one if one.varies else replace(one, evidence=max(one.evidence - loss, 0))
            for one in passing
        ]
    return sorted(passing, key=lambda one: (one.evidence, one.varies, one.agreement), reverse=True)


def _promise(candidate: Candidate) -> tuple[bool, bool, bool, int, int, float]:
    """How to order suggestions. People who agree beyond chance say more than a column's name."""
    plain = all("label" in words_of(name) for name in candidate.columns)
    apt = plain + all(map(is_answer_name, candidate.columns))
    agree = candidate.agreement > REAL_AGREEMENT
    return candidate.varies, agree or plain, agree, candidate.evidence, apt, candidate.agreement
