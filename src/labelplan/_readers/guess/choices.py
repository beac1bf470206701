"""An answer as the classes that it names, in one spelling, however it was written."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from labelplan._core.errors import InputError
from labelplan._core.names import WHOLE_NUMBER, class_key, tidy
from labelplan._kinds.multi_label import NONE_APPLIES
from labelplan._kinds.ordinal import FEWEST_NUMBERS, own_places
from labelplan._readers.cells import NO_CLASS, Cells, as_text, each_distinct, listed
from labelplan._readers.marks import marks_in
from labelplan._readers.options import AS_MULTI_LABEL, HoldsSpansError, UnclearError, as_flags
from labelplan._readers.parsed_file import SEVERAL, Notes

YES = frozenset({"1", "true", "yes", "y", "x", "checked", "on", "✓", "✔"})
NO = frozenset({"0", "false", "no", "n", "unchecked", "off"})
_NONE = frozenset(
    {NONE_APPLIES, "none apply", "none applies", "none of these", "none of the above", "no labels"}
)
_SEPARATORS = re.compile(r"[;|\n]|(?<=[^#\s])#(?=\w)")  # C# is a class
_COMMAS = re.compile(r"([,\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}])(?![^()]{,80}\))")
_NEVER_APART = 3  # different answers, which show that two pieces are one name
_STRAY_SHARE = 0.2  # more answers than this with several labels make a multi-label task
_STRAY_COUNT = 2
_NOTABLE_SHARE = 0.05
_ANSWER_KEYS = ("choices", "choice", "rating", "selected")  # the last, of a pair
_TOKEN = re.compile(
    r"""(?P<wrapper>(?:array|np\.\w+)\(|,\s*dtype=[^)]*)"""
    r"""|(?P<value>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\w.+-]+)|\S"""
)
_PLACEHOLDERS = frozenset({"-", "--", "–", "—", "?", "??", "???", "#n/a"})
_FORMULA_ERRORS = frozenset({"#value!", "#ref!", "#div/0!", "#name?", "#num!", "#null!"})
_NOT_AVAILABLE = frozenset({"na", "n/a", "<na>", "nan", "null", "\\n", "."})
NO_ANSWER = _PLACEHOLDERS | _NOT_AVAILABLE | {"", NO_CLASS}  # as far as guessing columns goes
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


def split_answers(cells: Iterable[str], known: Collection[str] = ()) -> dict[str, list[str]]:
    """The classes in each of the cells, whose habits show what a comma means.

    It parts classes unless it is inside a `known` or a listed one, the cells are parted otherwise,
    or the pieces beside it never occur apart.
    """
    listed = {cell: _as_list(cell) for cell in cells}
    typed = {
        cell: _SEPARATORS.split(re.sub(r"(?s)^\[(.*)\]$", r"\1", tidy(cell)))
        for cell, names in listed.items()
        if names is None
    }
    whole = {class_key(name) for names in (known, *listed.values()) for name in names or ()}
    alone = whole | {class_key(piece) for pieces in typed.values() for piece in pieces}
    has_separators = any(len(pieces) > 1 for pieces in typed.values())

    inner = _inner_commas([piece for pieces in typed.values() for piece in pieces], whole)

    def parted(piece: str) -> list[str]:
        names, rest = (parts := _COMMAS.split(piece))[:1], parts[1:]
        if class_key(piece) in whole or (has_separators and alone.isdisjoint(_pieces(piece))):
            return [piece]
        for comma, part, pair in zip(rest[::2], rest[1::2], pairwise(_pieces(piece)), strict=True):
            names.append(names.pop() + comma + part if pair in inner else part)
        return names

    found = listed | {
        c: [name for p in pieces for name in parted(p)] for c, pieces in typed.items()
    }
    none = (_NONE - set(map(class_key, known))) | {""}
    return {
        cell: [tidy(name) for name in names or () if class_key(name) not in none]
        for cell, names in found.items()
    }


def _pieces(cell: str) -> list[str]:
    return [*map(class_key, _COMMAS.split(cell)[::2])]


def _inner_commas(cells: Sequence[str], whole: set[str]) -> set[tuple[str, str]]:
    """The neighbouring pieces that are parts of one name, as in "Cost, fees or refunds"."""
    pairs = Counter(pair for cell in cells for pair in pairwise(["", *_pieces(cell), ""]))
    after, before = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    # A name that goes on in lower case, or with "or", says so without coming up often.
    go_on = {
        class_key(part)
        for cell in cells
        for part in _COMMAS.split(cell)[2::2]
        if (cell.strip()[:1].isupper() and part.strip()[:1].islower()) or " or " in part
    }
    return {pair for name in whole for pair in pairwise(_pieces(name))} | {
        (first, second)
        for (first, second), count in pairs.items()
        if first and second and whole.isdisjoint((first, second))
        if (first, "") not in pairs and ("", second) not in pairs
        if second in go_on or (after[first] == before[second] == 1 and count >= _NEVER_APART)
    }


def means_none(name: str) -> bool:
    return class_key(name) in _NONE


def are_lists(labels: Collection[str]) -> bool:
    """Whether most of these distinct labels are lists, some of several classes."""
    lists = [one for one in map(structured, labels) if isinstance(one, list)]
    lists = [one for one in lists if all(isinstance(name, str) for name in one)]
    return 2 * len(lists) > len(labels) and any(len(one) > 1 for one in lists)


def _as_list(cell: str) -> list[str] | None:
    value = structured(tidy(cell))
    return None if isinstance(value, str) else choices_in(value, "A label")


def unsupported(source: str, kind: str) -> InputError:
    return InputError(
        f"{source} holds {kind} annotation. labelplan reads a class, a rating, a set of classes, "
        "or spans of plain text with a type each. If the file also has such a question, name it "
        "with --label."
    )


def multi_label(source: str) -> InputError:
    return UnclearError(
        f"{source} holds multi-label annotation, with several classes in one answer.",
        [AS_MULTI_LABEL],
        "Add --kind multi-label, or name a question with one class an item with --label.",
    )


def token_tags(source: str) -> InputError:
    return InputError(
        f"{source} holds span annotation as a table of tags. Save it as CoNLL: a line for each "
        "token, with the token first and its tag last, and a blank line between sentences."
    )


def structured(value: Any) -> Any:
    """The list or mapping in a cell, as JSON, Python or NumPy spells it; else the value."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, str) and (
        value[:1] + value[-1:] in ("[]", "{}") or value[:7] == "array(["
    ):
        for parse in (json.loads, _python_value):
            try:
                return parse(value)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def _python_value(text: str) -> Any:
    """NumPy leaves out commas, and wraps values in array(...) or np.str_(...)."""
    source, ended = [], False
    for match in _TOKEN.finditer(text):
        token = match[0]
        if match["wrapper"]:
            token = "(" if token.endswith("(") else ""
        if ended and (match["value"] or token in ("(", "[", "{")):
            source.append(",")
        source.append("None" if token == "nan" else token)
        ended = bool(match["value"]) or token in (")", "]", "}")
    return ast.literal_eval(" ".join(source))


def choices_in(value: Any, source: str) -> list[str]:
    """The classes in one answer: none, one or several."""
    if isinstance(value, dict):
        # Zooniverse has "choice" in a survey, and "select_label" in a dropdown.
        keys = ("label", "value") if "select_label" in value else _ANSWER_KEYS
        if key := next((key for key in keys if key in value), None):
            return choices_in(value[key], source)
        if "taxonomy" in value:
            paths = [" > ".join(map(as_text, path)) for path in value["taxonomy"]]
            # A parent that is ticked with its child is no second answer.
            return [one for one in paths if not any(path.startswith(f"{one} > ") for path in paths)]
        raise HoldsSpansError(source) if marks_in([value]) else unsupported(source, _kind(value))
    if not isinstance(value, list | tuple | set):
        return [text] if (text := as_text(value)).strip() else []
    if any(isinstance(entry, list | tuple) for entry in value):
        raise HoldsSpansError(source) if marks_in(value) else unsupported(source, "span")
    return list(dict.fromkeys(choice for entry in value for choice in choices_in(entry, source)))


def joined_classes(cells: Iterable[str]) -> dict[str, list[str]]:
    """The cells such as "billing; account", whose classes are each used alone or elsewhere."""
    typed = (one for one in cells if structured(tidy(one)) == tidy(one))
    split = split_answers(one for one in typed if not WHOLE_NUMBER.fullmatch(tidy(one)))
    sets = {cell: [*dict.fromkeys(map(class_key, own))] for cell, own in split.items() if own}
    later = {key for own in sets.values() for key in own[1:] if not key.isdecimal()}
    free = {own[0] for own in sets.values() if len(own) == 1 or own[0] in later}
    return {cell: own for cell, own in sets.items() if len(own) > 1 and free.issuperset(own)}


def _kind(value: dict[str, Any]) -> str:
    if {"start", "start_offset", "startOffset"} & value.keys():
        return "span"
    if {"x", "points"} & value.keys():
        return "image region"
    return "ranking" if "rank" in value else "free-text or structured"


def check_single_label(source: str, answers: int, notes: Notes) -> None:
    """Refuse a multi-label task; a few stray multiple answers are only dropped."""
    several = notes.dropped[SEVERAL]
    total = answers + several
    if several > _STRAY_SHARE * total and (several > _STRAY_COUNT or not answers):
        raise multi_label(f"{source} ({several:,} of {total:,} answers)")
    if several > max(_NOTABLE_SHARE * total, _STRAY_COUNT):
        notes.warnings.append(
            f"{source}: {several:,} of {total:,} answers name several classes and were dropped. "
            "They may be the hard items, so agreement may look better than it is. If an item "
            "can have several classes, add --kind multi-label."
        )


def non_answers(typed: Cells, chosen: Cells, missing: Iterable[str]) -> set[str]:
    """The labels that stand for no answer: the `missing` codes, and the marks that people type.

    "-" beside "+", or a mark that a tool offered, is a class. So is "NA" among words.
    """
    offered = {label: class_key(label) for label in pd.unique(chosen)}
    keys = {label: class_key(label) for label in pd.unique(typed)} | offered
    named = set(map(class_key, missing))
    marks = {*_PLACEHOLDERS, *_FORMULA_ERRORS} - ({"-"} if "+" in keys.values() else set())
    classes = set(keys.values()) - named - marks - NO_ANSWER
    if classes and all(map(_CODE.fullmatch, classes)):
        marks |= _NOT_AVAILABLE
    marks = (marks - set(offered.values())) | named
    return {label for label, key in keys.items() if key in marks}


def scale_points(keys: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The number and the words of each class such as "2 (cross)", if no other has its number."""
    matches = (_POINT.fullmatch(key[:200]) or _POINT_LAST.fullmatch(key[:200]) for key in set(keys))
    found = {match.string: (match["number"], match["words"]) for match in matches if match}
    uses = Counter(number for number, _ in found.values())
    return {key: point for key, point in found.items() if uses[point[0]] == 1}


def on_one_scale(labels: Iterable[str]) -> list[str]:
    """Keys by which to compare columns, in which "2 (Cross)" is 2."""
    worded = scale_points(keys := [*map(class_key, labels)])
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
    for key, halves in sorted(scale_points(classes).items()):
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
