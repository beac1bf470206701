"""Word unigrams and bigrams."""

from collections.abc import Sequence

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import texts_of, weigh_terms


def build(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [weigh_terms(texts_of(pilot, own), ngram_range=(1, 2)) for own in rows]
