"""Where ratings stand on their scale, going by their own numbers or words."""

import re
from collections.abc import Sequence

from labelplan._core.class_names import class_key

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
