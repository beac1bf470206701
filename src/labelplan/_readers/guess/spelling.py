"""Labels that differ only in case, spaces, a full stop or a trailing ".0" are one class."""

import re
import unicodedata
from collections import Counter, defaultdict

import pandas as pd

from labelplan._readers.cells import Cells, each_distinct, listed
from labelplan._readers.parsed_file import Notes

_WHOLE = re.compile(r"([+-]?\d+)[.,]0+")
_INVISIBLE = re.compile("[\u200b\ufeff]")
_PLACEHOLDERS = frozenset({"-", "--", "–", "—", "?", "??", "???", "#n/a"})
# These can be classes, so they are kept, with a warning.
_DOUBTFUL = frozenset({"na", "n/a", "nan", "null", "\\n", "skip", "skipped", ".", "?"})


def tidy(label: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", label)).strip()


def class_key(label: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", tidy(label)).casefold().split())
    key = re.sub(r"(?<=\w)\.$", "", key)
    return match[1] if (match := _WHOLE.fullmatch(key)) else key


def placeholders(typed: Cells, chosen: Cells) -> set[str]:
    """The typed marks for no answer. "-" beside "+", or a mark that a tool offered, is a class."""
    keys = {label: class_key(label) for label in pd.unique(typed)}
    classes = set(map(class_key, pd.unique(chosen)))
    if "+" in classes or "+" in keys.values():
        classes.add("-")
    return {label for label, key in keys.items() if key in _PLACEHOLDERS - classes}


def merge_spellings(labels: Cells, notes: Notes) -> Cells:
    """Each label in the commonest spelling of its class."""
    counts = pd.Series(labels, dtype=object).value_counts().to_dict()
    classes: defaultdict[str, list[str]] = defaultdict(list)
    for label in sorted(map(str, counts)):
        classes[class_key(label)].append(label)
    # Where 1 and 1.0 both occur, a lone 2.0 is written as 2 as well.
    integers = any(
        {bool(_WHOLE.fullmatch(tidy(label))) for label in written} == {True, False}
        for written in classes.values()
    )
    spelling: dict[str, str] = {}
    for key, written in classes.items():
        uses: Counter[str] = Counter()
        for label in written:
            uses[tidy(label)] += counts[label]
        best = max(uses, key=lambda label: (uses[label], label == key))
        spelling |= dict.fromkeys(written, key if integers and _WHOLE.fullmatch(best) else best)
    _report(classes, spelling, notes)
    return each_distinct(labels, spelling.__getitem__)


def _report(classes: dict[str, list[str]], spelling: dict[str, str], notes: Notes) -> None:
    merged = [written for written in classes.values() if len(written) > 1]
    if merged:
        shown = "; ".join(
            f'{listed(written)} as "{spelling[written[0]]}"' for written in merged[:5]
        )
        more = f"; and {len(merged) - 5:,} more classes" if len(merged) > 5 else ""
        notes.warnings.append(f"Read spellings of one class together: {shown}{more}.")
    if doubtful := [spelling[classes[key][0]] for key in sorted(_DOUBTFUL & classes.keys())]:
        notes.warnings.append(
            f"Read {listed(doubtful)} as a class. If it means no answer, empty those cells."
        )
