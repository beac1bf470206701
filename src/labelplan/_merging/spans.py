"""Merging spans: each token is a small decision among the types, which the annotators vote on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from labelplan._annotators import Said, fit_model, fits_in_memory
from labelplan._core.arrays import NO_LABEL, Bools, Floats, Ints
from labelplan._core.pilot import Pilot
from labelplan._core.sources import ANNOTATORS
from labelplan._core.wording import count_items
from labelplan._kinds.spans import Span, answer_of, span_f1, spans_in
from labelplan._kinds.tags import OUTSIDE, flat, spans_from, tags_of, tokens_of
from labelplan._merging.choice import AUTO, DAWID_SKENE, MAJORITY

LEAST_ANSWERS = 4  # on an item, so that three are left when one is held out
LEAST_ITEMS = 50  # with that many, to compare the two methods


class TokenVotes(NamedTuple):
    """The first two have an entry for each item, and the arrays one for each answer's tokens."""

    tokens: Sequence[Sequence[tuple[int, int]]]
    starts: Ints  # each item's first token among all, and then their number
    types: Sequence[str]  # after none, which is 0
    answer: Ints
    token: Ints
    annotator: Ints
    type: Ints
    begins: Bools

    def among(self, answers: Bools) -> "TokenVotes":
        kept = answers[self.answer]
        return TokenVotes(*self[:3], *(column[kept] for column in self[3:]))  # type: ignore[arg-type]

    def merged(self, lots: Floats, by_records: bool) -> list[str]:
        """An answer for each item. Its answer with the highest lot settles all of its ties."""
        shape, cells = (self.starts[-1], len(self.types)), self.token * len(self.types) + self.type
        weights = 1 + 2.0 ** -(2 + lots[self.answer])
        support = np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
        if by_records:
            counts = np.bincount(cells, minlength=support.size).reshape(shape)
            said = {ANNOTATORS: Said(counts, self.token, self.annotator, self.type)}
            unknown = np.full(shape[0], NO_LABEL)
            chances = fit_model(said, unknown, shape[1]).posterior(said, unknown)
            support = np.where(counts > 0, chances, -1)  # a type needs a vote to win
        won = support.argmax(axis=1)
        leaning = np.where(self.begins, weights, -weights) * (self.type == won[self.token])
        begins = np.bincount(self.token, leaning, shape[0]) > 0
        names = np.array([[OUTSIDE] * 2, *([f"I-{n}", f"B-{n}"] for n in self.types[1:])], object)
        tags = np.split(names[won, begins.astype(int)], self.starts[1:-1])
        return [
            answer_of(spans_from([*own], at)) for own, at in zip(tags, self.tokens, strict=True)
        ]


def token_votes(texts: Sequence[str], labels: pd.DataFrame) -> TokenVotes:
    """`labels` has each answer's `row` of the texts, its `annotator` and its `label`."""
    marks, rows = [spans_in(own) for own in labels["label"]], labels["row"].to_numpy()
    cuts: list[set[int]] = [set() for _ in texts]
    for row, spans in zip(rows, marks, strict=True):
        cuts[row].update(end for span in spans for end in span[:2])
    tokens = list(map(tokens_of, texts, cuts))
    starts = np.cumsum([0, *map(len, tokens)])
    each = (tags_of(spans, tokens[row]) for row, spans in zip(rows, marks, strict=True))
    codes, tags = pd.factorize(np.array([tag for own in each for tag in own], object))
    types, sizes = sorted({"", *(tag[2:] for tag in tags)}), np.diff(starts)[rows]
    answer = np.repeat(np.arange(len(rows)), sizes)
    return TokenVotes(
        tokens,
        starts,
        types,
        answer,
        token=np.arange(len(answer)) + (starts[rows] - (sizes.cumsum() - sizes))[answer],
        annotator=pd.factorize(labels["annotator"], sort=True)[0][answer],
        type=np.array([types.index(tag[2:]) for tag in tags], int)[codes],
        begins=np.array([tag[0] == "B" for tag in tags], bool)[codes],
    )


def merge_spans(
    pilot: Pilot, method: str, keeps_disputes: bool, seed: int
) -> tuple[pd.DataFrame, str, str, tuple[str, ...]]:
    """The table, the method, why it was used, and warnings.

    A model's answers count only on items that no person has seen.
    """
    items, by_models = pilot.items, pilot.model_labels
    by_models = by_models[~by_models["item"].isin(pilot.labels["item"])]
    labels = pd.concat([pilot.labels, by_models] if len(by_models) else [pilot.labels])
    labels = labels.assign(row=pd.Index(items["item"]).get_indexer(pd.Index(labels["item"])))
    labels = labels[labels["row"] >= 0].sort_values(["item", "annotator"], ignore_index=True)
    by_item, rng = labels.groupby("row")["label"], np.random.default_rng(seed)
    lots = labels.assign(lot=rng.random(len(labels))).groupby("row")["lot"].rank().to_numpy()
    votes = token_votes(items["text"].tolist(), labels)
    method, reason = _choose(method, votes, labels, lots)
    each = pd.DataFrame({"n": by_item.size(), "distinct": by_item.nunique()})
    each = each.reindex(items.index, fill_value=0)
    has_gold, is_disputed = items["gold"] != "", each["distinct"] > 1
    voted = pd.Series(votes.merged(lots, method == DAWID_SKENE), items.index)
    label = items["gold"].where(has_gold, voted.where(is_disputed, by_item.first()))
    same = (labels["label"] == labels["row"].map(label)).groupby(labels["row"]).sum()
    usual = (np.sum(each["distinct"][each["n"] > 1] == 1) + 1) / (np.sum(each["n"] > 1) + 2)
    kinds = {
        "gold": has_gold,
        "model": items["item"].isin(by_models["item"]),
        "vote": is_disputed,
        "single": each["n"] == 1,
    }
    table = items[["item"]].assign(
        label=label,
        confidence=((same + usual) / (each["n"] + 1)).where(~has_gold, 1.0),
        source=np.select([*kinds.values()], [*kinds], "agreement"),
        tie=~has_gold & is_disputed & (voted != votes.merged(lots.max(initial=0) - lots, False)),
        weight=1.0,
    )
    table["tie"] &= method == MAJORITY
    is_voted = is_disputed & ~has_gold
    nested = {row for row, own in zip(labels["row"], labels["label"], strict=True) if _nests(own)}
    counts = {
        "Spans overlap within an answer on {}, where only the longest had a vote.": (
            int(is_voted[[*nested]].sum()) * keeps_disputes
        ),
        "The vote is tied on {}, settled by lot. Send the rows marked as ties for re-checking.": (
            int(table["tie"].sum()) * keeps_disputes
        ),
        "Answers differ on {}, which are not in the table.": int(is_voted.sum())
        * (not keeps_disputes),
    }
    warnings = tuple(line.format(count_items(n)) for line, n in counts.items() if n)
    return table[label.notna() & (keeps_disputes | ~is_voted)], method, reason, warnings


def _nests(answer: str) -> bool:
    spans: list[Span] = spans_in(answer)
    return len(flat(spans)) < len(spans)


def _choose(method: str, votes: TokenVotes, labels: pd.DataFrame, lots: Floats) -> tuple[str, str]:
    """Records win on some corpora and lose on others, so each must predict held-out answers."""
    if method != AUTO:
        return method, f"Each token's type was chosen by {method}, as was asked."
    by_vote = "Each token's type was chosen by a vote, because"
    sizes = labels.groupby("row")["row"].transform("size").to_numpy()
    held_out = (sizes >= LEAST_ANSWERS) & (lots == 1)
    fits = fits_in_memory(votes.starts[-1], labels["annotator"].nunique(), len(votes.types))
    if held_out.sum() < LEAST_ITEMS or not fits:
        why = f"under {LEAST_ITEMS} items have {LEAST_ANSWERS} answers" if fits else "it is large"
        return MAJORITY, f"{by_vote} {why}, so annotators' records could not be tested."
    rest, rows, wanted = votes.among(~held_out), labels["row"][held_out], labels["label"][held_out]
    vote, records = (
        span_f1(np.array(rest.merged(lots, own), object)[rows], wanted) for own in (False, True)
    )
    if records > vote:
        return DAWID_SKENE, "Dawid-Skene on tokens predicted held-out answers better than a vote."
    return MAJORITY, f"{by_vote} that predicted held-out answers at least as well as Dawid-Skene."
