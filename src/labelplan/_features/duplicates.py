"""Which items are copies or near-copies of one another."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelplan._core.arrays import Bools, Floats, Ints, Matrix
from labelplan._core.content import group_column, named_groups, pack, texts_by_name, unpack
from labelplan._core.pilot import Pilot
from labelplan._features.ngrams import count_ngrams, document_counts, lacks_spaces, words_or_letters

# Pairs of rows that hold much the same columns, found in near-linear time by MinHash.
#
# Under a random order of the columns, two rows have the same first column with a chance equal to
# their Jaccard similarity (Broder 1997). Rows that agree under two orders are candidates, and each
# candidate is then measured exactly.

BANDS = 24  # a lone pair of similarity s is missed with chance (1 - s^2)^24: 0.4% at 0.45
PAIRS_PER_CHUNK = 20_000


def similar_pairs(matrix: Matrix, least: float, least_shared: Ints) -> tuple[Ints, Floats]:
    """Pairs of rows, as [pair, 2], and their Jaccard similarities, which are at least `least`.

    A pair also shares as many columns as `least_shared` asks for each of its rows. Among many
    similar rows, only enough pairs to join them are found.
    """
    matrix, sizes = matrix.astype(bool), np.diff(matrix.indptr)
    # Most texts have too much that is theirs alone to be like any other.
    shareable = matrix @ (document_counts(matrix) > 1).astype(np.int32)
    rows = np.flatnonzero(shareable >= np.maximum(least * sizes, least_shared))
    if len(rows) < 2:
        return np.zeros((0, 2), np.int64), np.zeros(0)
    pairs = rows[_candidates(matrix[rows])]
    shared = np.zeros(len(pairs), np.int64)
    for start in range(0, len(pairs), PAIRS_PER_CHUNK):
        chunk = slice(start, start + PAIRS_PER_CHUNK)
        shared[chunk] = matrix[pairs[chunk, 0]].multiply(matrix[pairs[chunk, 1]]).getnnz(axis=1)
    similarity = shared / (sizes[pairs].sum(axis=1) - shared)
    kept = (similarity >= least) & (shared >= least_shared[pairs].max(axis=1))
    return pairs[kept], similarity[kept]


def _candidates(matrix: Matrix) -> Ints:
    """Rows that are neighbours in some band's bucket. All pairs of a bucket would be quadratic."""
    rng, (n_rows, n_columns) = np.random.default_rng(0), matrix.shape
    columns = rng.integers(2**32, size=n_columns, dtype=np.uint32)[matrix.indices]

    def min_hash() -> Ints:
        places = columns * (rng.integers(2**32, dtype=np.uint32) | 1)  # wraps, and so shuffles
        return np.minimum.reduceat(places, matrix.indptr[:-1]).astype(np.int64)

    found, previous = [], np.zeros(n_rows, np.int64)
    for _ in range(BANDS):
        bucket = min_hash() << 31 ^ min_hash()
        order = np.lexsort((previous, bucket))  # in a crowded bucket, like rows come together
        neighbours = np.column_stack([order[:-1], order[1:]])[np.diff(bucket[order]) == 0]
        found.append(neighbours.min(axis=1) * n_rows + neighbours.max(axis=1))
        previous = bucket
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), n_rows))


# Copies differ only in letter case and spacing. Near-copies have the same words once retweet
# prefixes, links, mentions, punctuation and emoji are gone, or share much of their wording. A group
# holds the texts that a chain of such pairs joins.

RETWEET = re.compile(r"^(?:\W{0,3}(?:rt|mt) ?@\w+:? ?)+")
LINK_OR_MENTION = re.compile(r"(?:https?://|www\.|pic\.twitter\.com/)[!-~]+|(?:via )?@[a-z0-9_]+")
NUMBERS = re.compile(r" \d+(?: \d+)*(?= )")

# In a shorter text, a sign, an emoji or a link may be all that there is to label.
WORDS_TO_IGNORE_SIGNS = 3
# With fewer bigrams in common, the word that differs may be the one that matters. Texts of eight
# words that differ in one have this many. A script without spaces needs twice as many letters.
SHARED_BIGRAMS = 7
# Jaccard similarities of bigrams. Two copies of a ten-word text, each with one word changed, reach
# the first. The later ones part the texts of a template, and none reaches the last.
SIMILARITIES = (0.45, 0.6, 0.8, 1.0, np.inf)
# A group is large above this share of the texts and this size. A text that went viral makes one,
# but where large groups hold more than TEMPLATE_SHARE, they are how the whole corpus is written.
LARGE_SHARE, LARGE_SIZE = 0.05, 10
TEMPLATE_SHARE = 0.25
AS_OFTEN, MOST_COMPARED = 0.75, 2000


class Copies(NamedTuple):
    """Counts of items. The first item of a group is neither kind of copy."""

    exact: int
    near: int
    templated: int  # alike, but too many to be kept on one side of a split


def text_groups(pilot: Pilot) -> Ints:
    """For each row of the pilot's items, a number that it shares with its (near-)copies."""
    return _group(pilot.items["text"].tolist(), pilot.numbers).groups


def split_groups(pilot: Pilot, copies_apart: bool = True) -> Ints:
    """For each row of the pilot's items, a number that it shares with all on its side of a split.

    Those are its --group and its near-copies. Where every group has the same stock phrases, that
    would chain most items together. New groups will have those phrases too, so they may be parted.
    """
    named = named_groups(pilot.items)
    if not copies_apart or group_column(pilot.items) is None:
        return text_groups(pilot) if copies_apart else named
    links = np.column_stack([named, len(named) + text_groups(pilot)])
    joined = pd.factorize(_components(links, 2 * len(named))[named])[0]
    most = max(TEMPLATE_SHARE * len(named), np.bincount(named).max(initial=0))
    return joined if np.bincount(joined).max(initial=0) <= most else named


def near_copy_groups(texts: Sequence[str], part_templates: bool = True) -> Ints:
    """The same for a list of texts. Groups are numbered as they appear; a blank text is alone."""
    return _group(texts, None, part_templates).groups


def repeats_as_often(texts: Sequence[str], others: Sequence[str]) -> bool:
    """Whether the `others` repeat the `texts` about as often as those repeat each other."""
    others = others[:: len(others) // MOST_COMPARED + 1]
    own, theirs = np.split(near_copy_groups([*texts, *others]), [len(texts)])
    within = np.mean(np.bincount(own)[own] > 1) if len(own) else 0
    return bool(
        len(others) and within > LARGE_SHARE and np.isin(theirs, own).mean() > AS_OFTEN * within
    )


def count_copies(pilot: Pilot) -> Copies:
    copies, groups, templated = _group(pilot.items["text"].tolist(), pilot.numbers)
    distinct = len(np.unique(copies))
    return Copies(len(copies) - distinct, distinct - len(np.unique(groups)), int(templated.sum()))


class _Grouping(NamedTuple):
    copies: Ints
    groups: Ints
    templated: Bools


def _group(texts: Sequence[str], numbers: Floats | None, part_templates: bool = True) -> _Grouping:
    plain = {text: _plain(text) for text in set(texts)}
    keys = [plain[text] for text in texts]
    has_text = np.array([bool(key) for key in keys], bool)
    for row in np.flatnonzero(~has_text):
        keys[row] = "\n" + (str(row) if numbers is None else numbers[row].tobytes().hex())
    copies, distinct = pd.factorize(np.array(keys, object))
    groups, templated = -1 - copies, np.zeros(len(keys), bool)
    if has_text.any():
        written, position = np.unique(copies[has_text], return_inverse=True)
        own_groups, own_templated = _group_distinct(tuple(distinct[written]), part_templates)
        groups[has_text], templated[has_text] = own_groups[position], own_templated[position]
    return _Grouping(copies, pd.factorize(groups)[0], templated)


def _plain(content: str) -> str:
    return pack({name: " ".join(own.casefold().split()) for name, own in unpack(content).items()})


@lru_cache(maxsize=1)  # a run asks several times about one pilot
def _group_distinct(contents: tuple[str, ...], part_templates: bool) -> tuple[Ints, Bools]:
    """Items are near-copies if each of their texts is, so one long prompt does not join replies."""
    each = [_group_texts(own, part_templates) for own in texts_by_name(contents).values()]
    groups = np.unique([own for own, _ in each], axis=1, return_inverse=True)[1]
    return groups.ravel(), np.any([own for _, own in each], axis=0)


def _group_texts(texts: Sequence[str], part_templates: bool) -> tuple[Ints, Bools]:
    own_wordings = [_wording(text) for text in texts]
    wordings = sorted(set(own_wordings))  # so that nothing depends on the order of the rows
    bigrams, _ = count_ngrams(map(_tokens, wordings), range(2, 3))
    shared = [SHARED_BIGRAMS * (1 if w.isascii() else 1 + lacks_spaces([w])) for w in wordings]
    pairs, similarity = similar_pairs(bigrams, SIMILARITIES[0], np.array(shared))
    if part_templates:
        groups, templated = _join(pairs, similarity, len(wordings))
    else:
        groups, templated = _components(pairs, len(wordings)), np.zeros(len(wordings), bool)
    position = pd.Index(wordings, dtype=object).get_indexer(pd.Index(own_wordings, dtype=object))
    return groups[position], templated[position]


def _wording(text: str) -> str:
    """The text without what reposting changes."""
    text = RETWEET.sub("", unicodedata.normalize("NFKC", text)) or text
    may_link = "@" in text or "/" in text or "www." in text  # far quicker than the search
    words = words_or_letters(LINK_OR_MENTION.sub(" ", text) if may_link else text)
    return " ".join(words) if len(words) >= WORDS_TO_IGNORE_SIGNS else text


def _tokens(wording: str) -> list[str]:
    """All numbers read alike, and the two ends count, so that every word is in two bigrams."""
    return NUMBERS.sub(" 0", f"^ {wording} $").split()


def _join(pairs: Ints, similarity: Floats, n_texts: int) -> tuple[Ints, Bools]:
    """Each text's group, and whether it needed a closer likeness, being one of a template."""
    templated = np.zeros(n_texts, bool)
    for stricter in SIMILARITIES[1:]:
        groups = _components(pairs, n_texts)
        large = np.bincount(groups)[groups] > max(LARGE_SHARE * n_texts, LARGE_SIZE)
        if large.mean() <= (0 if templated.any() else TEMPLATE_SHARE):
            return groups, templated
        templated |= large
        kept = ~large[pairs[:, 0]] | (similarity >= stricter)
        pairs, similarity = pairs[kept], similarity[kept]
    return _components(pairs, n_texts), templated


def _components(pairs: Ints, n_texts: int) -> Ints:
    """The lowest text that a chain of pairs joins to each. scipy's routine is slow to import."""
    roots = np.arange(n_texts)
    while len(pairs := pairs[roots[pairs[:, 0]] != roots[pairs[:, 1]]]):
        ends = roots[pairs]
        np.minimum.at(roots, ends.max(axis=1), ends.min(axis=1))
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return roots
