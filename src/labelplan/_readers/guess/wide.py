"""Which columns of a wide table are annotators."""

import re
from collections import Counter
from collections.abc import Sequence

from labelplan._core.errors import InputError
from labelplan._readers.cells import listed
from labelplan._readers.column_names import is_annotator_name, is_bookkeeping, name_key
from labelplan._readers.guess.spelling import class_key
from labelplan._readers.limits import MAX_CLASSES
from labelplan._readers.load.document import Document

_SLOT = re.compile(r"[arcw]\d+|(annotator|rater|coder|worker|labell?er|judge)[a-z]")
_NO_ANSWER = frozenset({"", "-", "?"})
_YES_OR_NO = frozenset({"0", "1", "yes", "no", "y", "n", "true", "false", "x"})
_LONGEST_LABEL = 80
_FEW_CLASSES = 12
_FEW_PEOPLE = 10  # more look-alike columns than this beside a label are features


def annotator_columns(
    document: Document, spare: Sequence[str], label: str | None, warnings: list[str]
) -> list[str]:
    """Columns named like annotators, else those that share their values. Empty if not wide."""
    counts = label_like(document, spare)
    by_name = [name for name in counts if _named_as_annotator(name)]
    if len(others := [name for name in by_name if name != label]) >= 2:
        by_name = others
    if len(by_name) >= 2:
        _one_question(document, _groups({name: counts[name] for name in by_name}))
        chosen = by_name
    else:
        chosen = [] if label else _one_question(document, _groups(counts)) or by_name
    warnings += _doubts(document, counts, chosen or ([label] if label in counts else []))
    if label and not chosen:
        warnings += _rivals(document, counts, label)
    if chosen and not by_name and set().union(*(counts[name] for name in chosen)) <= _YES_OR_NO:
        warnings.append(
            f"{document.name}: took the yes-or-no columns {listed(chosen)} for annotators. If "
            "each is a class or a question, this is multi-label data: pick one with --label."
        )
    return chosen


def label_like(document: Document, columns: Sequence[str]) -> dict[str, Counter[str]]:
    """The columns that could hold labels, with how often each class occurs."""
    columns = [name for name in columns if not (is_bookkeeping(name) or _measures(document, name))]
    counts = {name: _class_counts(document, name) for name in columns}
    return {name: used for name, used in counts.items() if could_be_labels(used)}


def like_gold(document: Document, columns: Sequence[str], gold: str) -> list[str]:
    """The columns that use the gold's classes."""
    classes = _class_counts(document, gold)
    return [name for name, used in label_like(document, columns).items() if _overlap(used, classes)]


def _measures(document: Document, column: str) -> bool:
    """Rules out a DataFrame's measurements without the cost of turning them into text."""
    values = document.frame[column]
    return values.dtype.kind == "f" and bool((values % 0.5 > 0).any())


def _class_counts(document: Document, column: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    written = Counter(document.cells(column))
    if len(written) > 4 * MAX_CLASSES:  # too many to be classes, however they are spelled
        return written
    for cell, count in written.items():
        if (key := class_key(cell)) not in _NO_ANSWER:
            counts[key] += count
    return counts


def could_be_labels(counts: Counter[str]) -> bool:
    if len(counts) > min(MAX_CLASSES, max(_FEW_CLASSES, 0.8 * counts.total())):
        return False
    fractions = sum(bool(re.fullmatch(r"[+-]?\d*[.,]\d{2,}(e.*)?", key)) for key in counts)
    return fractions <= len(counts) / 2 and all(len(key) <= _LONGEST_LABEL for key in counts)


def _named_as_annotator(name: str) -> bool:
    return bool(_SLOT.fullmatch(name_key(name))) or is_annotator_name(name)


def _overlap(first: Counter[str], second: Counter[str]) -> bool:
    """Whether most of one column's answers, or of its classes, are classes that the other uses."""
    shared = first.keys() & second.keys()
    return any(
        sum(one[key] for key in shared) > one.total() / 2 or len(shared) > max(len(one) / 2, 1)
        for one in (first, second)
    )


def _groups(counts: dict[str, Counter[str]]) -> list[list[str]]:
    """Groups of two or more columns that share their classes, each in the table's order."""
    groups: list[tuple[set[str], Counter[str]]] = []
    for name in sorted(counts, key=lambda name: -len(counts[name])):
        group = next((group for group in groups if _overlap(counts[name], group[1])), None)
        if group is None:
            groups.append(group := (set(), Counter()))
        group[0].add(name)
        group[1].update(counts[name])
    return [[name for name in counts if name in names] for names, _ in groups if len(names) > 1]


def _one_question(document: Document, groups: list[list[str]]) -> list[str]:
    if len(groups) > 1:
        raise InputError(
            f"{document.name} has several sets of columns that could be annotators: "
            f"{' or '.join(map(listed, groups[:3]))}. Choose one with --annotators "
            f'"{",".join(groups[0][:8])}".'
        )
    return groups[0] if groups else []


def _rivals(document: Document, counts: dict[str, Counter[str]], label: str) -> list[str]:
    """A column called "topic" may describe the item, while the labels are under people's names."""
    groups = [group for group in _groups(counts) if label not in group]
    if not groups or len(groups[0]) > _FEW_PEOPLE:
        return []
    advice = f"If {listed(groups[0])} are annotators, name them with --annotators."
    classes = set().union(*(counts[name] for name in groups[0])) - _YES_OR_NO
    if name_key(label) != "label" and any(key[0].isalpha() for key in classes):
        raise InputError(
            f'{document.name} can be read in two ways. If "{label}" holds the labels, add '
            f'--label "{label}". {advice}'
        )
    return [f'{document.name}: read the labels from "{label}". {advice}']


def _doubts(document: Document, counts: dict[str, Counter[str]], chosen: list[str]) -> list[str]:
    classes = sum((counts[name] for name in chosen), Counter[str]())
    alike = [name for name in counts if name not in chosen and _overlap(counts[name], classes)]
    doubts = []
    if alike and (len(chosen) > 1 or len(alike) <= _FEW_PEOPLE):
        doubts.append(
            f"{document.name}: left out {listed(alike)}, with the same values as the labels. "
            "Name every annotator's column with --annotators, and gold with --gold."
        )
    groups = _groups({name: counts[name] for name in chosen})
    apart = [name for name in chosen if counts[name] and not any(name in one for one in groups)]
    if apart and len(chosen) > 1:
        doubts.append(
            f"{document.name}: {listed(apart)} shares few classes with the other annotators. "
            "If it holds something else, name the right columns with --annotators."
        )
    return doubts
