"""The kinds of term that describe a target word."""

import re

from labelplan._features import window
from labelplan._features.wsd.clause import Clause
from labelplan._features.wsd.wordnet import WordNet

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
    return window.context_words(clause.marked)


def neighbours(clause: Clause) -> list[str]:
    """The words near the target, their tags and its own."""
    terms, target = window.nearby_words(clause.marked), clause.target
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
