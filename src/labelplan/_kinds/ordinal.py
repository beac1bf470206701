"""Ratings: answers in an order, of which neighbours differ less than the two ends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from labelplan._core.arrays import Bools, Floats, Ints
from labelplan._core.errors import InputError, check_range
from labelplan._core.names import class_key, find_class, quoted_names
from labelplan._kinds.protocol import Kind

# As in "4", "-1", "3,5", "4/5", "5 stars" or "1 - poor".
_NUMBERED = re.compile(r"([+-]?\d{1,9}(?:[.,]\d+)?)(?:[\s:=)/(-].*|\.\s.*)?")
_NEUTRAL = "neutral|neither agree nor disagree|neither|undecided"
_WORDED = (
    f"strongly disagree, disagree, {_NEUTRAL}, agree, strongly agree",
    f"strongly disagree, somewhat disagree, {_NEUTRAL}, somewhat agree, strongly agree",
    f"strongly disagree, disagree, somewhat disagree|slightly disagree, {_NEUTRAL}, "
    "somewhat agree|slightly agree, agree, strongly agree",
    "very negative, negative|somewhat negative, neutral, positive|somewhat positive, very positive",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "very unlikely, unlikely, neutral, likely, very likely",
    "none|very low, low, medium|moderate, high, very high|critical",
    "none, mild, moderate, severe",
    "very poor|very bad, poor|bad, fair|average|ok, good, excellent|very good",
    "poor, fair, good, very good, excellent",
    "never, rarely, sometimes, often, always",
)
_SCALES = [
    {word: place for place, words in enumerate(scale.split(", "), 1) for word in words.split("|")}
    for scale in _WORDED
]
FEWEST_NUMBERS, FEWEST_WORDS = 3, 4  # negative, neutral and positive are most often plain classes
MOST_POINTS = 11


def number_in(answer: str) -> float | None:
    match = _NUMBERED.fullmatch(class_key(answer).replace("\N{MINUS SIGN}", "-"))
    return float(match[1].replace(",", ".")) if match else None


def own_places(answers: Sequence[str]) -> list[float] | None:
    """Each answer's number, or its place from 1 on a usual scale of words, if all have one."""
    numbers = [number for number in map(number_in, answers) if number is not None]
    if len(numbers) == len(answers):
        return numbers
    keys = [class_key(answer).replace("_", " ") for answer in answers]
    for scale in _SCALES:
        if len({scale[key] for key in keys if key in scale}) == len(keys):
            return [float(scale[key]) for key in keys]
    return None


def looks_like_a_scale(answers: Sequence[str]) -> bool:
    """Whether they are a few numbers that nearly fill their range, or a usual scale's words."""
    places = own_places(answers)
    if places is None or not FEWEST_NUMBERS <= len(set(places)) == len(places) <= MOST_POINTS:
        return False
    if number_in(answers[0]) is None:
        return len(places) >= FEWEST_WORDS
    return max(places) - min(places) < 2 * len(places)


MOST_RATINGS = 101  # a slider from 0 to 100; the learner solves a problem for each
ROUNDING = 1e-9


@dataclass(frozen=True)
class Ordinal(Kind):
    name = "ordinal"
    default_metric = "weighted-kappa"
    merging = "their median"

    order: tuple[str, ...] = ()  # from the lowest; without it, the ratings' own numbers or words
    tolerance: float = 1.0  # the widest gap, in points of the scale, that is only a near miss

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", tuple(self.order))
        check_range("tolerance", self.tolerance, 0, 10**9)
        if len(self.order) == 1 or len(set(map(class_key, self.order))) < len(self.order):
            raise InputError(
                "--order must name two or more ratings, each once, as in --order low,medium,high."
            )

    def encode(self, label: str) -> str:
        if self.order and find_class(label, self.order) is None:
            raise InputError(
                f'The label "{label}" is not in --order ({quoted_names(self.order)}). Add it in '
                f'its place or, if it means no answer, add --missing "{label}".'
            )
        return label

    def check(self, answers: Sequence[str]) -> None:
        if len(answers) > MOST_RATINGS:
            raise InputError(
                f"The labels take {len(answers):,} values, and a scale can have {MOST_RATINGS}. "
                "Round them, or check that --label names the ratings."
            )
        places = self.places(answers).tolist()
        if alike := sorted(
            a for a, at in zip(answers, places, strict=True) if places.count(at) > 1
        ):
            raise InputError(
                f"The ratings {quoted_names(alike)} repeat a number. Spell each rating one way, or "
                "list them all with --order, from the lowest."
            )

    def among(self, label: str, answers: Sequence[str]) -> str | None:
        """A rating that no person gave counts if it lies on the scale."""
        try:
            self.check([self.encode(label), *map(self.encode, answers)])
        except InputError:
            return None
        place, *others = self.places([label, *answers])
        return label if self.order or min(others) < place < max(others) else None

    def places(self, answers: Sequence[str]) -> Floats:
        """Where each answer stands: at its number, or else at its place in the order from 1."""
        return np.array(_places(self.order, tuple(answers)))

    def classes_of(self, answers: Sequence[str]) -> tuple[str, ...]:
        distinct = sorted(set(answers))
        if not self.order:
            return tuple(distinct[at] for at in np.argsort(self.places(distinct)))
        spelled = {class_key(answer): answer for answer in distinct}
        return tuple(spelled.get(class_key(name), name) for name in self.order)

    def distances(self, answers: Sequence[str], counts: Floats) -> Floats:
        """Two ratings are as far apart as the labels between them are many (Krippendorff 2004)."""
        rising, mid_ranks = np.argsort(self.places(answers)), np.empty(len(answers))
        mid_ranks[rising] = counts[rising].cumsum() - counts[rising] / 2
        return np.square(mid_ranks[:, None] - mid_ranks)

    def near_misses(self, answers: Sequence[str]) -> Bools:
        places = self.places(answers)
        return self.tolerates(places[:, None] - places)

    def tolerates(self, gaps: Floats) -> Bools:
        return np.abs(gaps) <= self.tolerance + ROUNDING

    def questions(self, answers: Sequence[str]) -> Bools:
        """Whether the rating is above each but the highest (Frank and Hall 2001)."""
        places = self.places(answers)
        return places[:, None] > np.sort(places)[: max(len(places) - 1, 1)]

    def decode(self, answers: Sequence[str], yes: Bools) -> Ints:
        """A step up the scale for each yes, even if they are out of order (Li and Lin 2007)."""
        steps: Ints = np.minimum(yes.sum(axis=1), len(answers) - 1)
        return np.argsort(self.places(answers))[steps]

    def merge(self, answers: Sequence[str], item: Ints, label: Ints) -> Ints:
        """The median. Between two middle ratings, it is the one nearest the mean."""
        places = self.places(answers)
        place = np.unique(item, return_inverse=True)[1]
        sizes, values = np.bincount(place), places[label]
        rising, starts = values[np.lexsort((values, place))], sizes.cumsum() - sizes
        lower, upper = rising[starts + (sizes - 1) // 2], rising[starts + sizes // 2]
        medians = np.clip(np.bincount(place, values) / sizes, lower, upper)
        return _nearest(places, medians[place], values)

    def average(self, answers: Sequence[str], item: Ints, label: Ints) -> Ints:
        places, place = self.places(answers), np.unique(item, return_inverse=True)[1]
        means = np.bincount(place, places[label]) / np.bincount(place)
        return _nearest(places, means[place], places[label])


def _nearest(places: Floats, values: Floats, leanings: Floats) -> Ints:
    """The answer nearest each value. Halfway between two, it is the one on the leaning's side."""
    rising = np.argsort(places)
    halfway = (places[rising][1:] + places[rising][:-1]) / 2
    return rising[np.searchsorted(halfway, values + ROUNDING * np.sign(leanings - values))]


@lru_cache(maxsize=1024)
def _places(order: tuple[str, ...], answers: tuple[str, ...]) -> tuple[float, ...]:
    if answers == ("",):  # a task that has no label yet
        return (0.0,)
    if not order:
        if (found := own_places(answers)) is None:
            raise _no_order(answers)
        return tuple(found)
    numbers = [number for number in map(number_in, order) if number is not None]
    is_numbered = len(numbers) == len(order) and numbers == sorted(set(numbers))
    places = numbers if is_numbered else [float(n + 1) for n in range(len(order))]
    by_key = dict(zip(map(class_key, order), places, strict=True))
    return tuple(by_key[class_key(answer)] for answer in answers)


def _no_order(answers: Sequence[str]) -> InputError:
    words = sorted(answer for answer in answers if number_in(answer) is None)
    if 2 * len(words) < len(answers):
        return InputError(
            f"Among ratings that are numbers, {quoted_names(words)} has no place. If it means no "
            f'answer, add --missing "{",".join(words)}". If not, list the whole scale with --order.'
        )
    return InputError(
        f"The order of the ratings {quoted_names(sorted(answers))} cannot be told from their "
        "words. List them from the lowest to the highest, as in --order low,medium,high."
    )
