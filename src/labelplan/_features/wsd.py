"""The study's features for the senses of a verb, from its parse and WordNet."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from labelplan._core.arrays import Ints, Matrix
from labelplan._core.cache import cached
from labelplan._core.errors import InputError
from labelplan._core.pilot import Pilot
from labelplan._features.counts import Marked, context_words, marked_texts, nearby_words
from labelplan._features.matrices import Block, weigh_blocks
from labelplan._features.ngrams import Learnt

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


# A passive's subject is its object, and its "by" phrase is its subject.
ROLES = {
    "nsubj": "subject",
    "csubj": "subject",
    "nsubjpass": "object",
    "dobj": "object",
    "dative": "recipient",
    "attr": "predicate",
    "acomp": "predicate",
    "oprd": "predicate",
    "ccomp": "clause",
    "xcomp": "clause",
}
SHARES_SUBJECT = ("conj", "xcomp", "advcl")  # "she stood and left", "she tried to leave"
MODIFIES_NOUN = ("relcl", "acl", "amod")
RELATIVE_TAGS = ("WDT", "WP")


@dataclass(frozen=True)
class Clause:
    marked: Marked
    tokens: list[Token]

    @cached_property
    def target(self) -> int | None:
        """The position of the marked word or, where several are marked, of their head."""
        _, start, end = self.marked
        inside = [
            n for n, t in enumerate(self.tokens) if t.start < end and start < t.start + len(t.word)
        ]
        heads = [n for n in inside if self.tokens[n].head == n or self.tokens[n].head not in inside]
        return heads[0] if heads else None

    def children(self, head: int, *relations: str) -> list[int]:
        """The dependents of a token, in the given relations or in any but punctuation."""
        return [
            n
            for n, token in enumerate(self.tokens)
            if token.head == head != n
            and (token.relation in relations if relations else token.relation != "punct")
        ]

    def is_passive(self, target: int) -> bool:
        token = self.tokens[target]
        reduced = token.tag == "VBN" and token.relation in ("acl", "amod")  # "the letter sent"
        return reduced or bool(self.children(target, "auxpass", "nsubjpass"))

    def arguments(self, target: int) -> list[tuple[str, int]]:
        """The role and position of each argument, stated or understood."""
        found = [
            (ROLES[self.tokens[n].relation], n)
            for n in self.children(target, *ROLES)
            if self.tokens[n].tag not in RELATIVE_TAGS or self.tokens[target].relation != "relcl"
        ]
        for link in self.children(target, "prep", "agent"):
            role = "subject" if self.tokens[link].relation == "agent" else "oblique"
            found += [(role, n) for n in self.children(link, "pobj")]
        return found + self._understood(target, {role for role, _ in found})

    def _understood(self, target: int, stated: set[str]) -> list[tuple[str, int]]:
        token = self.tokens[target]
        role = "object" if self.is_passive(target) else "subject"
        if token.relation in MODIFIES_NOUN:
            role = "object" if role in stated else role
            return [] if role in stated else [(role, token.head)]
        while role not in stated and token.relation in SHARES_SUBJECT:
            if subjects := self.children(token.head, "nsubj", "nsubjpass"):
                return [(role, subjects[0])]
            token = self.tokens[token.head]
        return []


TAG_REACH = 2
FRAME_RELATIONS = ("dobj", "dative", "attr", "acomp", "oprd", "ccomp", "xcomp", "prt", "prep")
PERSONAL_PRONOUN = re.compile(
    "i|me|you|he|him|she|her|we|us|whom?|(my|your|him|her|our)sel(f|ves)"
    "|(some|any|every|no)(one|body)"
)
# The noun that stands in for a name, which WordNet would misread or lack.
ENTITY_NOUNS = {
    "PERSON": "person",
    "NORP": "person",
    "ORG": "organization",
    "GPE": "location",
    "LOC": "location",
    "DATE": "time_period",
    "TIME": "time_period",
    "MONEY": "money",
}


def words(clause: Clause) -> list[str]:
    return context_words(clause.marked)


def neighbours(clause: Clause) -> list[str]:
    """The words near the target, their tags and its own."""
    terms, target = nearby_words(clause.marked), clause.target
    if target is None:
        return terms
    near = range(max(target - TAG_REACH, 0), min(target + TAG_REACH + 1, len(clause.tokens)))
    return terms + [f"tag{n - target}={clause.tokens[n].tag}" for n in near]


def syntax(clause: Clause) -> list[str]:
    """Voice, frame, the governing word, each dependent, and the word in each role."""
    tokens, target = clause.tokens, clause.target
    if target is None:
        return []
    token = tokens[target]
    frame = sorted({tokens[n].relation for n in clause.children(target, *FRAME_RELATIONS)})
    terms = [f"passive={clause.is_passive(target)}", f"frame={frame}", f"is={token.relation}"]
    if token.head != target:
        terms.append(f"head={tokens[token.head].lemma}")
    for n in clause.children(target):
        terms += [f"has={tokens[n].relation}", f"{tokens[n].relation}={tokens[n].lemma}"]
    for role, n in clause.arguments(target):
        terms += [f"role={role}", f"{role}:{tokens[n].lemma}", f"{role}.tag={tokens[n].tag}"]
        terms += [
            f"{role}.opens={tokens[m].lemma}" for m in clause.children(n, "mark", "aux", "det")
        ]
    return terms


def argument_kinds(wordnet: WordNet, clause: Clause) -> list[str]:
    """The entity type and the hypernyms of each argument."""
    if clause.target is None:
        return []
    terms = []
    for role, n in clause.arguments(clause.target):
        token = clause.tokens[n]
        if token.entity:
            terms.append(f"{role}.entity={token.entity}")
        noun = ENTITY_NOUNS.get(token.entity, token.lemma if token.tag.startswith("NN") else "")
        noun = "person" if PERSONAL_PRONOUN.fullmatch(token.word) else noun
        terms += [f"{role}.isa={synset}" for synset in wordnet.hypernyms(noun)]
    return terms


def topics(wordnet: WordNet, clause: Clause) -> list[str]:
    """The hypernyms of every common noun in the text."""
    nouns = [token.lemma for token in clause.tokens if token.tag in ("NN", "NNS")]
    return [synset for noun in nouns for synset in wordnet.hypernyms(noun)]


GROUPS = ("lexical", "syntactic", "semantic")


def build(pilot: Pilot, rows: Ints, learnt: Learnt, groups: Sequence[str] = GROUPS) -> Matrix:
    by_group, items = _blocks(find_wordnet()), marked_texts(pilot, rows)
    clauses = list(map(Clause, items, parse([item.text for item in items])))
    return weigh_blocks(clauses, [block for group in groups for block in by_group[group]], learnt)


def _blocks(wordnet: WordNet) -> dict[str, list[Block]]:
    return {
        "lexical": [Block(words, use_idf=True), Block(neighbours, use_idf=False)],
        "syntactic": [Block(syntax, use_idf=False)],
        "semantic": [
            Block(partial(argument_kinds, wordnet), use_idf=True),
            Block(partial(topics, wordnet), use_idf=True),
        ],
    }
