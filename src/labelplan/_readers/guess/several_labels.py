"""The candidates that give a row several people's labels: lists, counts, or a column each."""

from collections.abc import Iterator, Sequence
from itertools import chain

from labelplan._readers import column_names
from labelplan._readers.column_names import is_answer_name, name_key, named
from labelplan._readers.guess import checks
from labelplan._readers.guess.candidates import Candidate, Evidence, evidence_of_ticks
from labelplan._readers.guess.choices import token_tags
from labelplan._readers.guess.columns import FEW_ANSWERS, YES_OR_NO, could_be_labels, overlap
from labelplan._readers.guess.table import Table
from labelplan._readers.guess.votes import listed_votes, run_parallel
from labelplan._readers.guess.wide import (
    FEW_PEOPLE,
    REAL_AGREEMENT,
    Agreement,
    by_question,
    is_named_alike,
    named_as_annotators,
    named_groups,
    numbered_series,
    odd_columns,
    sharing_classes,
)


def wide_candidates(table: Table, others: Sequence[Table]) -> list[Candidate]:
    votes, tallies = list(_lists(table)), table.tallies
    taken = {one.columns[0] for one in votes} | set(tallies.columns if tallies else ())
    taken |= {name for name in named(table.spare, ("label",)) if table.has_copied(name, others)}
    people = _annotators(table, [name for name in table.label_like if name not in taken])
    counts = count_candidates(table)
    given = [one.classes(table).keys() for one in votes + people if not one.flaw]
    if tallies and not tallies.one_vote:  # beside the votes themselves, counts only sum them up
        counts = [one for one in counts if one.classes(table).keys() not in given]
    return votes + counts + people


def count_candidates(table: Table) -> list[Candidate]:
    """Counts of votes or, which a long table may have too, a tick for one class."""
    tallies = table.tallies
    if tallies and tallies.one_vote:
        return [Candidate("counts", tallies.columns, evidence_of_ticks(table))]
    if tallies is None or table.roles.annotator:
        return []
    summed_up = any(tallies.summed_up_by(table.document, name) for name in table.named_labels)
    return [Candidate("counts", tallies.columns, int(tallies.certain) + summed_up, agreement=1)]


def _lists(table: Table) -> Iterator[Candidate]:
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
        evidence = Evidence.SEVERAL_NAMES if vouched else Evidence.NONE
        flaw = checks.votes_flaw(document, name)
        yield Candidate("votes", [name], evidence, flaw, agreement=1)
        if flaw:
            yield Candidate("counts", [name], agreement=1)


def _annotators(table: Table, names: list[str]) -> list[Candidate]:
    """Columns named like annotators or, if none pass, others that share their classes."""
    label = next(iter(named(names, column_names.LABEL)), None)
    by_name = named_as_annotators(names)
    others = [name for name in by_name if name != label]
    if len(others) > 1 and name_key(others[0]) != f"{name_key(label or '')}2":
        by_name = others  # the label sums them up, unless it is the first of their series
    groups = named_groups(table.columns, by_name) if len(by_name) > 1 else []
    found = _checked(table, groups, Evidence.SEVERAL_NAMES, None)
    if any(not one.flaw for one in found):
        return found
    taken = set(chain.from_iterable(groups))
    alike = sharing_classes(table.columns, [name for name in names if name not in taken])
    return found + _checked(table, alike, Evidence.CONTENT, label)


def _checked(
    table: Table, groups: list[list[str]], evidence: int, label: str | None
) -> list[Candidate]:
    questions = chain.from_iterable(map(by_question, groups))
    return [
        one for names in questions for one in _with_and_without_odd(table, names, evidence, label)
    ]


def _with_and_without_odd(
    table: Table, names: list[str], evidence: int, label: str | None
) -> Iterator[Candidate]:
    """The columns as annotators and, if some of them fail a check, the rest without them."""
    columns = table.columns
    odd = odd_columns(columns, names)
    rest = [name for name in names if name not in odd]
    kappa = Agreement(columns, rest).kappa if len(rest) > 1 else 0
    if label in odd:
        evidence = Evidence.SUMMED_UP
    elif label and not _rival_a_label(table, rest, label, kappa):
        evidence = Evidence.NONE
    classes = columns.classes(*rest)
    varies = len(classes) > 1 or classes.total() < FEW_ANSWERS * len(rest)
    flaws = [f'"{name}" {why}' for name, why in odd.items()] or [checks.joint_flaw(columns, names)]
    yield Candidate("annotators", names, evidence, flaws[0], varies, kappa)
    if odd and len(rest) > 1:
        series = numbered_series(names)
        if any(name in series or is_named_alike(name, rest) for name in odd):
            evidence = Evidence.NONE  # a person is never left out unasked
        yield Candidate(
            "annotators", rest, evidence, checks.joint_flaw(columns, rest), varies, kappa
        )


def _rival_a_label(table: Table, names: list[str], label: str, kappa: float) -> bool:
    """Beside a label, columns that look alike are more often features or facts about the item."""
    worded = any(key[0].isalpha() for key in table.columns.classes(*names).keys() - YES_OR_NO)
    agreed = bool(table.roles.text) and kappa > REAL_AGREEMENT
    return (worded or agreed) and len(set(names) - {label}) > 1 and len(names) <= FEW_PEOPLE
