"""Dependency parses from spaCy, cached on disk."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from labelplan._core.cache import cached
from labelplan._core.errors import InputError

DEFAULT_MODEL = "en_core_web_sm"


class Token(NamedTuple):
    start: int  # character offset
    word: str  # lower case, like the lemma
    lemma: str
    tag: str  # Penn Treebank
    relation: str  # to its head, in the ClearNLP labels of spaCy's English models
    head: int  # its own position, for a root
    entity: str


def parse(texts: Sequence[str]) -> list[list[Token]]:
    parser = find_parser()
    producer = f"parses 1 {json.dumps(parser.meta, sort_keys=True)}"
    values = cached(producer, texts, partial(_parse, parser))
    tokens = {value: [Token(*fields) for fields in json.loads(value)] for value in set(values)}
    return [tokens[value] for value in values]


def find_parser() -> Any:
    return _load(os.environ.get("LABELPLAN_SPACY_MODEL") or DEFAULT_MODEL)


@cache
def _load(model: str) -> Any:
    import spacy

    advice = (
        f"Run `python -m spacy download {DEFAULT_MODEL}`, or set LABELPLAN_SPACY_MODEL to the name "
        "or folder of an English model."
    )
    try:
        parser = spacy.load(model)
    except OSError as error:
        raise InputError(f'The spaCy model "{model}" was not found. {advice}') from error
    if parser.lang != "en" or not parser.has_pipe("parser"):
        raise InputError(f'The spaCy model "{model}" has no English parser. {advice}')
    return parser


def _parse(parser: Any, texts: list[str]) -> Iterator[bytes]:
    # Sense-tagged corpora join compounds with "_", which the parser has never seen.
    for document in parser.pipe(text.replace("_", " ") for text in texts):
        tokens = [
            Token(t.idx, t.lower_, t.lemma_.lower(), t.tag_, t.dep_, t.head.i, t.ent_type_)
            for t in document
        ]
        yield json.dumps(tokens, separators=(",", ":")).encode()
