"""Merging spans: each token is a small decision among the types, by a vote or by the records."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labelplan._annotators import fits_in_memory
from labelplan._core.arrays import NO_LABEL, Bools, Ints
from labelplan._core.sources import ANNOTATORS
from labelplan._kinds.parts import Tokens
from labelplan._kinds.spans import numbers_in, span_f1
from labelplan._kinds.tags import Span, answer_of, flat, spans_in, voted
from labelplan._merging.choice import AUTO, DAWID_SKENE, MAJORITY
from labelplan._state import State, weigh

LEAST_ANSWERS = 4  # on an item, so that three are left when one is held out
LEAST_ITEMS = 50  # with that many, to compare the two methods


def choose_for_spans(
    method: str, states: Sequence[State], texts: Sequence[Sequence[str]]
) -> tuple[str, str]:
    """Records win on some corpora and lose on others, so each must predict held-out answers."""
    if method != AUTO:
        return method, f"Each token's type was chosen by {method}, as was asked."
    by_vote, held_out = "Each token's type was chosen by a vote, because", [*map(_one_each, states)]
    is_large = not all(map(_fits, states, texts))
    if is_large or sum(map(np.count_nonzero, held_out)) < LEAST_ITEMS:
        why = (
            "it is large" if is_large else f"under {LEAST_ITEMS} items have {LEAST_ANSWERS} answers"
        )
        return MAJORITY, f"{by_vote} {why}, so annotators' records could not be tested."
    found: list[list[str]] = [[], [], []]
    for state, own, out in zip(states, texts, held_out, strict=True):
        rest, wanted = replace(state, answers=state.labels.where(~out)), state.labels.where(out)
        each = rest.consensus[wanted.item], by_records(rest, own)[wanted.item], wanted.label
        for answers, labels in zip(found, each, strict=True):
            answers += map(state.classes.__getitem__, labels)
    if span_f1(found[1], found[2]) > span_f1(found[0], found[2]):
        return DAWID_SKENE, "Dawid-Skene on tokens predicted held-out answers better than a vote."
    return MAJORITY, f"{by_vote} that predicted held-out answers at least as well as Dawid-Skene."


def _fits(state: State, texts: Sequence[str]) -> bool:
    n_types, people = len(state.kind.classes_of(state.classes)), np.unique(state.labels.annotator)
    return fits_in_memory(Tokens.of(texts).first[-1], len(people), n_types + 1)


def _one_each(state: State) -> Bools:
    """For each label, whether it is the one that is held out of an item with many."""
    lots = pd.Series(state.labels.tie_break).groupby(state.labels.item)
    held_out: Bools = ((lots.rank() == 1) & (lots.transform("size") >= LEAST_ANSWERS)).to_numpy()
    return held_out


def by_records(state: State, texts: Sequence[str]) -> Ints:
    """The consensus, but with disputed tokens typed by the one model of annotators."""
    labels = state.labels.where(np.argsort(state.labels.tie_break))
    marks: list[list[list[Span]]] = [[] for _ in texts]
    for item, label in zip(labels.item.tolist(), labels.label.tolist(), strict=True):
        marks[item].append(spans_in(state.classes[label]))
    cuts = [tuple({end for own in each for span in own for end in span[:2]}) for each in marks]
    tokens, names = Tokens.of(texts, cuts), ("", *state.kind.classes_of(state.classes))
    (tags,) = replace(state, answers=labels, models=()).by_part(tokens)
    by_type = tags.answers._replace(label=(tags.answers.label.astype(np.int64) + 3) // 4)
    types = np.array(names, object)[weigh(replace(tags, classes=names, answers=by_type)).labels]
    found, disputed = state.consensus.copy(), state.disagreed & (state.verdicts == NO_LABEL)
    for item in np.flatnonzero(disputed):
        own = slice(*tokens.first[item : item + 2])
        spans = voted(
            marks[item], tokens.offsets[own].tolist(), len(marks[item]) - 1, [*types[own]]
        )
        found[item] = numbers_in(state.classes, [answer_of(spans)])[0]
    return found


def with_models(state: State, labels: Ints, rng: np.random.Generator) -> Ints:
    """The models' spans count only on items that no person has seen, where they vote."""
    given = state.answers.where(np.isin(state.answers.source, state.models))
    lots = rng.random(len(given.item))
    given = given._replace(source=np.full(len(lots), ANNOTATORS), tie_break=lots)
    return np.where(state.consensus == NO_LABEL, replace(state, answers=given).consensus, labels)


def about_votes(state: State, labels: Ints) -> pd.DataFrame:
    """For each item, its `confidence`, whether a `tie` was settled, and whether an answer `nests`.

    The confidence is the share of its answers that equal the label, drawn toward how often an
    item's answers all agree.
    """
    given, counts, is_open = state.labels, state.count(), state.verdicts == NO_LABEL
    usual = (np.sum(~state.disagreed[counts > 1]) + 1) / (np.sum(counts > 1) + 2)
    outcomes = state.kind.merge(state.classes, given.item, given.label)
    nests = np.array([len(flat(own)) < len(own) for own in map(spans_in, state.classes)])

    def each(has: Any) -> Ints:
        return np.bincount(given.item[has], minlength=state.n_items)

    same = each(given.label == labels[given.item])
    return pd.DataFrame(
        {
            "confidence": np.where(is_open, (same + usual) / (counts + 1), 1.0),
            "tie": is_open & (each(outcomes != state.consensus[given.item]) > 0),
            "nests": is_open & state.disagreed & (each(nests[given.label]) > 0),
        }
    )
