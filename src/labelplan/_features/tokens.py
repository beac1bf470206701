"""The features of spans: a row for each token, from its own form and that of its neighbours."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import regex
from scipy import sparse

from labelplan._core.arrays import Ints
from labelplan._core.pilot import Pilot
from labelplan._features.ngrams import Learnt, fold
from labelplan._kinds.parts import ByToken, Tokens

SQUARED_LENGTH = 2  # of a row, which to the SVM is as C = 2 on rows of unit length
_SHAPES = [
    (regex.compile(pattern), sign)
    for pattern, sign in ((r"[\p{Ll}\p{Lo}\p{M}]+", "x"), (r"\p{Lu}+", "X"), (r"\p{N}+", "9"))
]
# A piece of a word, and the tokens whose pieces count, by their distance from the one to be tagged.
_PIECES: list[tuple[Callable[[str], str], tuple[int, ...]]] = [
    *((itemgetter(slice(n)), (-1, 0, 1) if n == 2 else (0,)) for n in (1, 2, 3)),
    *((itemgetter(slice(-n, None)), (-1, 0, 1) if n == 2 else (0,)) for n in (1, 2, 3, 4)),
]
_UNMET = -1


def build_tokens(pilot: Pilot, rows: Ints, learnt: Learnt) -> ByToken:
    """A window is five tokens wide, so a document costs no more than its sentences would."""
    tokens = Tokens.of(pilot.items["text"].iloc[rows].tolist())
    columns, width = [], 0
    for slot, keys in enumerate(_slots(tokens, learnt)):
        known = learnt.setdefault(slot, pd.Index(pd.unique(keys)))
        found = known.get_indexer(keys)
        columns.append(np.where(found < 0, _UNMET, found + width))
        width += len(known)
    table = np.column_stack(columns)
    is_met = table != _UNMET
    values = np.full(is_met.sum(), np.sqrt(SQUARED_LENGTH / len(columns)), np.float32)
    cells = values, table[is_met], np.append(0, is_met.sum(axis=1).cumsum())
    return ByToken(sparse.csr_matrix(cells, shape=(len(table), max(width, 1))), tokens)


def _slots(tokens: Tokens, learnt: Learnt) -> Iterator[Ints]:
    """For each feature, a number for each token. Strings are handled once for each spelling."""
    parent = tokens.rows(np.arange(len(tokens.texts)))[1]
    places = zip(parent.tolist(), tokens.offsets.tolist(), strict=True)
    written = [tokens.texts[item][start:end] for item, (start, end) in places]
    spelling, spellings = pd.factorize(np.array(["", *written], object))  # 0 is past an end

    def near(distance: int) -> Ints:
        at = np.arange(len(parent)) + distance
        is_inside = (tokens.first[parent] <= at) & (at < tokens.first[parent + 1])
        return np.where(is_inside, spelling[(at + 1).clip(0, len(parent))], 0)

    def numbered(name: object, strings: list[str]) -> Ints:
        values = np.array(strings, object)
        known: Any = learnt.setdefault((name,), pd.Index(pd.unique(values), dtype=object))
        numbers: Ints = known.get_indexer(values) + 1  # 0 is one that was not met
        return numbers

    window, shapes = {n: near(n) for n in range(-2, 3)}, [*spellings]
    for pattern, sign in _SHAPES:
        shapes = [pattern.sub(sign, own) for own in shapes]
    folded = list(map(fold, spellings))
    words, forms = numbered("words", folded), numbered("shapes", shapes)
    yield from (words[own] for own in window.values())
    yield from (forms[window[n]] for n in (-1, 0, 1))
    yield from (words[window[0]] * 2**32 + words[window[n]] for n in (-1, 1))
    for n, (piece, distances) in enumerate(_PIECES):
        pieces = numbered(n, list(map(piece, folded)))
        yield from (pieces[window[distance]] for distance in distances)
