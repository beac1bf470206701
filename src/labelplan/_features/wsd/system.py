"""Joins the groups of terms into one matrix for each task."""

from collections.abc import Sequence
from functools import partial

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.pilot import Pilot
from labelplan._features.matrices import Block, weigh_blocks
from labelplan._features.window import marked_texts
from labelplan._features.wsd import terms
from labelplan._features.wsd.clause import Clause
from labelplan._features.wsd.parses import parse
from labelplan._features.wsd.wordnet import WordNet, find_wordnet

GROUPS = ("lexical", "syntactic", "semantic")


def build(pilot: Pilot, rows: Sequence[Ints], groups: Sequence[str] = GROUPS) -> list[Matrix]:
    by_group = _blocks(find_wordnet())
    blocks = [block for group in groups for block in by_group[group]]
    tasks = [marked_texts(pilot, own) for own in rows]
    parses = iter(parse([item.text for task in tasks for item in task]))
    return [weigh_blocks([Clause(item, next(parses)) for item in task], blocks) for task in tasks]


def _blocks(wordnet: WordNet) -> dict[str, list[Block]]:
    return {
        "lexical": [Block(terms.words, use_idf=True), Block(terms.neighbours, use_idf=False)],
        "syntactic": [Block(terms.syntax, use_idf=False)],
        "semantic": [
            Block(partial(terms.argument_kinds, wordnet), use_idf=True),
            Block(partial(terms.topics, wordnet), use_idf=True),
        ],
    }
