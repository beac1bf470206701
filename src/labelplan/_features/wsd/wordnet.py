"""Noun hypernyms, read from WordNet's own database files as the wndb(5) manual lays them out."""

import os
from functools import cache
from pathlib import Path

from labelplan._core.errors import InputError

USUAL_FOLDERS = (
    "/usr/share/wordnet",  # Debian and Ubuntu
    "/usr/local/WordNet-3.0/dict",  # Princeton's installer
    "~/nltk_data/corpora/wordnet",  # NLTK's copy, once unzipped
)
FILES = ("index.noun", "data.noun")
HYPERNYM_POINTERS = ("@", "@i")


class WordNet:
    def __init__(self, folder: Path) -> None:
        self._index, self._synsets = (_lines_by_key(folder / name) for name in FILES)
        self._ancestors: dict[str, frozenset[str]] = {}

    def hypernyms(self, noun: str) -> list[str]:
        """The offsets of the noun's commonest synset and of all above it; none if it is unknown."""
        if noun not in self._index:
            return []
        # pos, synset count, ..., then that many offsets, commonest first
        fields = self._index[noun].split()
        return sorted(self._climb(fields[-int(fields[1])]))

    def _climb(self, offset: str) -> frozenset[str]:
        if offset not in self._ancestors:
            # A pointer is a symbol and then an offset; "|" starts the gloss.
            fields = self._synsets[offset].partition("|")[0].split()
            above = [fields[n + 1] for n, field in enumerate(fields) if field in HYPERNYM_POINTERS]
            self._ancestors[offset] = frozenset([offset]).union(*map(self._climb, above))
        return self._ancestors[offset]


def find_wordnet() -> WordNet:
    chosen = os.environ.get("LABELPLAN_WORDNET")
    places = (chosen,) if chosen else USUAL_FOLDERS
    for place in places:
        folder = Path(place).expanduser()
        if all((folder / name).is_file() for name in FILES):
            return _open(folder)
    raise InputError(
        f"WordNet was not found in {', '.join(places)}. Install it (`apt install wordnet-base`, or "
        "download it from wordnet.princeton.edu) and set LABELPLAN_WORDNET to the folder that "
        f"holds {' and '.join(FILES)}."
    )


_open = cache(WordNet)


def _lines_by_key(path: Path) -> dict[str, str]:
    """Each line under its first field. The licence at the top is indented."""
    with path.open(encoding="utf-8") as lines:
        parts = (line.partition(" ") for line in lines)
        return {key: rest for key, _, rest in parts if key}
