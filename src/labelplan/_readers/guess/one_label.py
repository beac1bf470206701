"""The candidates that give a row one label."""

from collections.abc import Sequence
from dataclasses import replace

from labelplan._readers import column_names
from labelplan._readers.column_names import name_key, named
from labelplan._readers.guess import checks
from labelplan._readers.guess.candidates import Candidate, Evidence, evidence_of_ticks
from labelplan._readers.guess.columns import overlap
from labelplan._readers.guess.table import Table
from labelplan._readers.guess.wide import (
    REAL_AGREEMENT,
    SLIGHT_AGREEMENT,
    named_as_annotator,
    numbered_series,
)


def column_candidate(table: Table, name: str, evidence: int = Evidence.NONE) -> Candidate:
    flaw = checks.label_flaw(table.columns, table.roles, name)
    return Candidate(
        "label", [name], evidence, flaw, checks.varies(table.columns, table.roles, name)
    )


def column_candidates(
    table: Table, wide: Sequence[Candidate], others: Sequence[Table]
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


def _inseparable(table: Table, candidate: Candidate) -> Sequence[str]:
    """Those of its columns that it would make no sense to offer alone."""
    names = candidate.columns
    one_is_odd = candidate.flaw and not checks.joint_flaw(table.columns, names)
    return numbered_series(names) if one_is_odd else names


def _named(table: Table, name: str, others: Sequence[Table]) -> Candidate:
    plain = name == table.named_labels[0] and name_key(name) in ("label", "labels")
    candidate = column_candidate(table, name, Evidence.PLAIN_NAME if plain else Evidence.NAME)
    tallies, own = table.tallies, table.columns.classes(name)
    if tallies and not tallies.one_vote and tallies.summed_up_by(table.document, name):
        return replace(candidate, flaw=f'"{name}" only names the class with the most votes')
    # A model's column that has other files' classes shows which question is asked.
    for answers in map(table.columns.classes, () if plain else table.models):
        if own and not overlap(answers, own) and any(one.uses(answers) for one in others):
            return replace(candidate, evidence=Evidence.NONE)
    return replace(candidate, varies=False) if table.has_copied(name, others) else candidate


def _unnamed(
    table: Table, name: str, found: Sequence[Candidate], others: Sequence[Table]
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


def _evidence_in_long(table: Table, name: str, labels: Sequence[Candidate]) -> Evidence:
    own = table.columns.classes(name)
    alike = any(overlap(own, one.classes(table)) for one in labels if not one.varies)
    nested = "." in name and named([name.split(".")[0]], column_names.LABEL)
    return Evidence.CONTENT if alike or (nested and not labels) else Evidence.NONE


def _as_one_persons(
    table: Table, name: str, has_label: bool, others: Sequence[Table]
) -> tuple[str, Evidence]:
    """The column's role, by other people's files or else by the table's gold and models."""
    own = table.columns.classes(name)
    people = [one for one in others if table.could_be_a_colleagues(one) and one.uses(own, table)]
    same = [one for one in people if name in one.spare]
    if any(table.shared_cells(name, one) for one in same):
        return "label", Evidence.CONTENT
    if people and not same:
        return "annotators" if named_as_annotator(name) else "label", Evidence.NAME
    answers = table.columns.classes(*filter(None, [table.roles.gold, *table.models]))
    if not has_label and (named_as_annotator(name) or overlap(own, answers)):
        return "annotators", Evidence.CONTENT
    return "label", Evidence.NONE
