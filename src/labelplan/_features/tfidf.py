"""Word unigrams and bigrams."""

from collections.abc import Sequence

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import texts_of
from labelplan._features.ngrams import tfidf
from labelplan._features.tokens import words


def build(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [tfidf(map(words, texts_of(pilot, own)), longest=2) for own in rows]
