"""Character n-grams, for scripts that put no spaces between words."""

import re
from collections.abc import Sequence

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import texts_of
from labelplan._features.ngrams import tfidf
from labelplan._features.tokens import fold

SPACES = re.compile(r"\s\s+")


def build(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [tfidf(map(_characters, texts_of(pilot, own)), longest=3) for own in rows]


def _characters(text: str) -> str:
    return SPACES.sub(" ", fold(text))
