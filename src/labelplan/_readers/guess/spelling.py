"""One spelling for each class, and the labels that stand for no answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from difflib import SequenceMatcher
from itertools import combinations

import pandas as pd

from labelplan._core.names import WHOLE_NUMBER, class_key, tidy
from labelplan._kinds.ordinal import FEWEST_NUMBERS, own_places
from labelplan._readers.cells import Cells, each_distinct, listed
from labelplan._readers.options import as_flags
from labelplan._readers.parsed_file import Notes

_PLACEHOLDERS = frozenset({"-", "--", "–", "—", "?", "??", "???", "#n/a"})
_PLACEHOLDERS |= {"#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"}  # a formula's errors
_NOT_AVAILABLE = frozenset({"na", "n/a", "<na>", "nan", "null", "\\n", "."})
NO_ANSWER = _PLACEHOLDERS | _NOT_AVAILABLE | {""}  # as far as guessing columns goes
# These can be classes, so they are kept, with a warning.
_DOUBTFUL = _NOT_AVAILABLE | {"skip", "skipped", "?"}
_CODE = re.compile(r"[+-]?\d+([.,]\d+)?|true|false")
_SURVEY_CODE = re.compile(r"-\d+|9|9+[789]|66+|77+|88+")  # as surveys code "no answer"
_POINT = re.compile(r"(?P<number>[+-]?\d+)[ (\[:=).–—-]+(?P<words>[^\W\d_].*?)[)\]]?")
_POINT_LAST = re.compile(r"(?P<words>[^\W\d_].*?) ?\((?P<number>[+-]?\d+)\)")
_SHORT_SCALE, _WHOLE_SCALE = 11, 5  # points
_NO_RATING = re.compile(
    r"^(n\W?a|none|other|\W+)$|appl|know|sure|clear|opinion|answer|skip|refus|prefer|can\W?(no)?t"
)
_SHORT_NAME, _ALIKE = 4, 0.85  # letters, and the share of them that a slip leaves
_SET_APART = r"\d+|[+<>=#]|\b(?:[a-z]|[ivx]+)\b|\b(?:no[nt]?|un|i[nmrl]|dis|ab|anti|fe)"


def placeholders(typed: Cells, chosen: Cells, missing: Iterable[str]) -> set[str]:
    """The labels that stand for no answer: the `missing` codes, and the marks that people type.

    "-" beside "+", or a mark that a tool offered, is a class. So is "NA" among words.
    """
    offered = {label: class_key(label) for label in pd.unique(chosen)}
    keys = {label: class_key(label) for label in pd.unique(typed)} | offered
    named = set(map(class_key, missing))
    marks = set(_PLACEHOLDERS - {"-"} if "+" in keys.values() else _PLACEHOLDERS)
    classes = set(keys.values()) - named - marks - NO_ANSWER
    if classes and all(map(_CODE.fullmatch, classes)):
        marks |= _NOT_AVAILABLE
    marks = (marks - set(offered.values())) | named
    return {label for label, key in keys.items() if key in marks}


def points(keys: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The number and the words of each class such as "2 (cross)", if no other has its number."""
    matches = (_POINT.fullmatch(key[:200]) or _POINT_LAST.fullmatch(key[:200]) for key in set(keys))
    found = {match.string: (match["number"], match["words"]) for match in matches if match}
    uses = Counter(number for number, _ in found.values())
    return {key: point for key, point in found.items() if uses[point[0]] == 1}


def on_one_scale(labels: Iterable[str]) -> list[str]:
    """Keys by which to compare columns, in which "2 (Cross)" is 2."""
    worded = points(keys := [*map(class_key, labels)])
    return [worded[key][0] if key in worded else key for key in keys]


def merge_spellings(labels: Cells, notes: Notes) -> Cells:
    """Each label in the commonest spelling of its class."""
    counts = pd.Series(labels, dtype=object).value_counts().to_dict()
    classes: defaultdict[str, list[str]] = defaultdict(list)
    for label in sorted(map(str, counts)):
        classes[class_key(label)].append(label)
    # Where 1 and 1.0 both occur, a lone 2.0 is written as 2 as well.
    integers = any(
        {bool(WHOLE_NUMBER.fullmatch(tidy(label))) for label in written} == {True, False}
        for written in classes.values()
    )
    spelling: dict[str, str] = {}
    for key, written in classes.items():
        uses: Counter[str] = Counter()
        for label in written:
            uses[tidy(label)] += counts[label]
        best = max(uses, key=lambda label: (uses[label], label == key))
        spelling |= dict.fromkeys(
            written, key if integers and WHOLE_NUMBER.fullmatch(best) else best
        )
    for key, halves in sorted(points(classes).items()):
        short = [label for half in halves for label in classes.pop(half, ())]
        spelling |= dict.fromkeys(short, spelling[classes[key][0]])
        classes[key] += short
    _report(classes, spelling, notes)
    return each_distinct(labels, spelling.__getitem__)


def is_slip_for(label: str, other: str) -> bool:
    """Whether a letter or two differ, and not so as to negate a word or to number another class."""
    own, meant = (re.sub(r"[\W_]", "", class_key(one)) for one in (label, other))
    likeness = SequenceMatcher(None, own, meant)
    if min(len(own), len(meant)) < _SHORT_NAME or likeness.real_quick_ratio() < _ALIKE:
        return False
    marks = [re.findall(_SET_APART, class_key(one)) for one in (label, other)]
    swapped = sorted(own) == sorted(meant) and sum(map(str.__ne__, own, meant)) == 2
    return marks[0] == marks[1] and (swapped or likeness.ratio() >= _ALIKE)


def off_the_scale(ratings: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """If all but a few ratings are on a scale: what the slips mean, and which are no rating."""
    if len(ratings) > 2 * _SHORT_SCALE or own_places([*ratings]) is not None:
        return {}, []
    sizes = range(1, min(3, len(ratings) - FEWEST_NUMBERS) + 1)
    for strays in (one for size in sizes for one in combinations(sorted(ratings), size)):
        if own_places(scale := sorted(set(ratings) - set(strays))) is not None:
            slips = {one: to for one in strays for to in scale if is_slip_for(one, to)}
            none = [one for one in strays if one not in slips]
            if len(scale) >= _WHOLE_SCALE or all(_NO_RATING.search(class_key(one)) for one in none):
                return slips, none
    return {}, []


def _report(classes: dict[str, list[str]], spelling: dict[str, str], notes: Notes) -> None:
    merged = [written for written in classes.values() if len(written) > 1]
    if merged:
        shown = "; ".join(
            f'{listed(written)} as "{spelling[written[0]]}"' for written in merged[:5]
        )
        more = f"; and {len(merged) - 5:,} more classes" if len(merged) > 5 else ""
        notes.warnings.append(f"Read spellings of one class together: {shown}{more}.")
    keys = sorted(_DOUBTFUL & classes.keys() | _among_codes(classes.keys()))
    keys += _survey_codes(classes.keys())
    if doubtful := [spelling[classes[key][0]] for key in keys]:
        notes.warnings.append(
            f"Read {listed(doubtful)} as a class. If it means no answer, add "
            f"{as_flags({'missing': doubtful})}."
        )


def _among_codes(classes: Collection[str]) -> set[str]:
    """A word or two among classes that are otherwise numbers."""
    words = {key for key in classes if not _CODE.fullmatch(key)}
    return words if len(words) <= min(2, len(classes) / 3) else set()


def _survey_codes(classes: Collection[str]) -> list[str]:
    """Codes such as 99 or -9 that lie apart from a short scale, or among words."""
    numbers = sorted(int(key) for key in classes if re.fullmatch(r"0|-?[1-9]\d{0,8}", key))
    scale = [number for number in numbers if abs(number) < 9]
    if len(classes) - len(scale) > _SHORT_SCALE:
        return []
    if len(scale) < 2:
        stray = [number for number in numbers if abs(number) > 9] if len(numbers) == 1 else []
    else:
        # -1 is a class beside 0 or alone with 1, but not beside 1 to 5.
        below = scale[0] < 0 < scale[1] and len(scale) > 2 and -scale[0] != scale[-1]
        apart = [n for n in numbers if n not in scale and min(abs(n - on) for on in scale) > 1]
        stray = [scale[0]] * below + (apart if len(apart) <= 3 else [])
    return [str(number) for number in stray if _SURVEY_CODE.fullmatch(str(number))]
