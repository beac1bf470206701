"""Character n-grams, for scripts that put no spaces between words."""

import re
from collections.abc import Iterable, Sequence

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import texts_of, weigh_terms

UNSPACED = re.compile(
    "[\u0e00-\u109f"  # Thai, Lao, Tibetan, Myanmar
    "\u1780-\u17ff"  # Khmer
    "\u3040-\u30ff\uff66-\uff9f"  # kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]"  # Han
)
# Such text often holds Latin names and codes, and a Han word is a third as long as a Latin one.
UNSPACED_SHARE = 0.2


def build(pilot: Pilot, rows: Sequence[Ints]) -> list[Matrix]:
    return [weigh_terms(texts_of(pilot, own), analyzer="char", ngram_range=(1, 3)) for own in rows]


def lacks_spaces(texts: Iterable[str]) -> bool:
    joined = "".join(texts)
    return UNSPACED.subn("", joined)[1] > UNSPACED_SHARE * len(joined)
