"""Agreement on spans: F1 between people and against gold, and what the disputes are about.

Most of a text is marked by nobody, so there is no chance agreement to correct for, and F1 is what
kappa tends to (Hripcsak and Rothschild 2005). Whole answers are never compared.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pandas as pd

from labelplan._agreement import explanations
from labelplan._agreement.findings import (
    MOST_ROWS,
    AgreementFindings,
    Disagreements,
    DisputedSentence,
    Marks,
    SpanAgreement,
    SpanFindings,
)
from labelplan._agreement.intervals import Resamples
from labelplan._agreement.matching import COUNTS, tally
from labelplan._agreement.verdict import FEWEST_ITEMS, judge_spans
from labelplan._agreement.votes import Votes
from labelplan._core.arrays import Floats
from labelplan._core.content import named_groups
from labelplan._core.intervals import Estimate
from labelplan._core.pilot import GOLD_ANNOTATOR, Pilot
from labelplan._core.sampling import measuring_items
from labelplan._core.wording import count, name_some
from labelplan._kinds.tags import Span, flat, spans_in

MOST_DISPUTES = 12
CONTEXT = 300  # characters to each side of a disputed span, at most
_SENTENCE_END = re.compile(r"[.!?]\s+|[。\n]\s*")
_REMEDIES = {
    "missed": "spans that only one of two people marked. Say in the guidelines what counts",
    "boundary": "about where a span starts or ends. Say in the guidelines which words belong in it",
    "type": "about a span's type. Sharpen the guidelines for the types, or merge some",
}


def measure_spans(
    found: AgreementFindings, pilot: Pilot, votes: Votes, seed: int
) -> AgreementFindings:
    items = pilot.items.assign(group=named_groups(pilot.items))[measuring_items(pilot)]
    people, models = (
        own[["item", "annotator", "label"]].merge(items[["item", "task", "group"]], on="item")
        for own in (pilot.labels, pilot.model_labels)
    )
    golden = items[items["gold"] != ""].rename(columns={"gold": "label"})
    # Gold that favours disputes or agreements is weighted, as it is for classes.
    weights = pd.Series(1.0, pilot.items["item"])
    if found.gold_sample != "fair":
        weights = pd.Series(votes.item_weights(), weights.index[votes.rows])

    def tallies(labels: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        judged = tally(labels, golden)
        judged[COUNTS] = judged[COUNTS].mul(judged["item"].map(weights).fillna(0), axis=0)
        types = {one: [span.type for span in spans_in(one)] for one in labels["label"].unique()}
        marked = labels.assign(type=labels["label"].map(types.get), all="")
        return marked, tally(labels, people).assign(all=""), judged.assign(all="")

    own, resamples = tallies(people), Resamples.of(items["group"].to_numpy(), seed)
    whole = next(iter(_rows("all", *own, resamples)), SpanAgreement("", 0, 0))
    by_type, by_annotator = (_rows(by, *own, resamples) for by in ("type", "annotator"))
    sums, uses = own[1][COUNTS].sum(), people["label"].value_counts().to_dict()
    missed = sums["own"] - sums[["exact", "boundary", "retyped"]].sum()
    spans = SpanFindings(
        spans=whole.spans,
        empty_answers=uses.get("[]", 0),
        nested=sum(n * _nested(spans_in(str(one))) for one, n in uses.items()),
        left_out_of_tags=whole.spans
        - sum(n * len(flat(spans_in(str(one)))) for one, n in uses.items()),
        # Each pair of people is tallied from both sides.
        disagreements=Disagreements(
            int(missed), int(sums["boundary"] / 2), int(sums["retyped"] / 2)
        ),
        gold_f1=whole.gold_f1,
        by_type=tuple(sorted(by_type, key=lambda row: -row.spans)),
        by_annotator=by_annotator,
        by_model=_rows("annotator", *tallies(models), resamples),
        by_task=_rows("task", *own, resamples) if found.tasks > 1 else (),
        disputes=tuple(_disputes(pilot, own[1])),
    )
    found = replace(
        found,
        classes=len(by_type),
        pairwise_f1=whole.pairwise_f1,
        pairwise_f1_overlap=whole.pairwise_f1_overlap,
        spans=spans,
        annotators_left_out=found.annotators - len(by_annotator),
    )
    rating, verdict = judge_spans(found, spans.gold_f1, own[1]["item"].nunique())
    notes = (*found.explanations, *_explain(found, spans, pilot))
    return replace(found, rating=rating, verdict=verdict, explanations=notes)


def _rows(
    by: str, labels: pd.DataFrame, peers: pd.DataFrame, judged: pd.DataFrame, resamples: Resamples
) -> tuple[SpanAgreement, ...]:
    """A row for each of the commonest values of a column, with the most surely poor F1 first."""
    each = labels.explode("type").reset_index(names="answer").groupby(by)
    spans, answers = each["type"].count(), each["answer"].nunique()
    names = answers.sort_values(ascending=False, kind="stable").index[:MOST_ROWS]

    def f1(table: pd.DataFrame, *matches: str) -> dict[str, Estimate]:
        """Twice the matches over the spans of both."""
        table = table[table[by].isin(names) & (table["own"] + table["other"] > 0)]
        above: Floats = 2 * table[[*matches]].to_numpy().sum(axis=1)
        below = (table["own"] + table["other"]).to_numpy()
        return resamples.shares(table[by], table["group"].to_numpy(), above, below)

    exact, overlap, right = f1(peers, "exact"), f1(peers, "exact", "boundary"), f1(judged, "exact")
    sums = judged.groupby(by)[COUNTS].sum()
    precision, recall = ((sums["exact"] / sums[of]).dropna().to_dict() for of in ("own", "other"))
    rows = (
        SpanAgreement(
            name=name,
            answers=int(answers[name]),
            spans=int(spans[name]),
            pairwise_f1=exact.get(name),
            pairwise_f1_overlap=overlap.get(name),
            gold_f1=right.get(name),
            gold_precision=precision.get(name),
            gold_recall=recall.get(name),
        )
        for name in names
    )
    return tuple(sorted(rows, key=lambda row: _at_most(row.pairwise_f1)))


def _at_most(f1: Estimate | None) -> float:
    return 1.0 if f1 is None or f1.high is None else f1.high


def _nested(spans: list[Span]) -> int:
    """How many of an answer's sorted spans share a character with another."""
    reached = [0, *accumulate((span.end for span in spans), max)]
    following = [*(span.start for span in spans[1:]), np.inf]
    return sum(
        span.start < before or after < span.end
        for span, before, after in zip(spans, reached, following, strict=False)
    )


def _disputes(pilot: Pilot, peers: pd.DataFrame) -> Iterator[DisputedSentence]:
    """From the items where a person has most unmatched spans, the most evenly disputed one."""
    sums = peers.groupby("item")[["own", "exact"]].sum()
    sizes = pilot.labels["item"].value_counts()[sums.index]
    unmatched = (sums["own"] - sums["exact"]) / (sizes * (sizes - 1))
    worst = unmatched[unmatched > 0].sort_values(ascending=False, kind="stable")[:MOST_DISPUTES]
    items = pilot.items.set_index("item")
    for item in worst.index:
        labels = pilot.labels[pilot.labels["item"] == item].sort_values("annotator")
        given = dict(zip(labels["annotator"], map(spans_in, labels["label"]), strict=True))
        votes = Counter(span for own in given.values() for span in own)
        disputed = min(votes, key=lambda span: (abs(2 * votes[span] - len(given)), span))
        text, answer = str(items.loc[item, "text"]), str(items.loc[item, "gold"])
        start, end = _sentence(text, disputed)
        alike: defaultdict[tuple[Span, ...], list[str]] = defaultdict(list)
        for person, own in (*given.items(), *[(GOLD_ANNOTATOR, spans_in(answer))] * bool(answer)):
            alike[tuple(one for one in own if one.start < end and start < one.end)].append(person)
        marks = tuple(Marks(tuple(people), own) for own, people in alike.items())
        yield DisputedSentence(item, start, text[start:end], marks)


def _sentence(text: str, span: Span) -> tuple[int, int]:
    first, last = max(span.start - CONTEXT, 0), min(span.end + CONTEXT, len(text))
    before = [found.end() for found in _SENTENCE_END.finditer(text, first, span.start)]
    after = _SENTENCE_END.search(text, span.end - 1, last)
    return max(before, default=first), after.end() if after else last


def _explain(found: AgreementFindings, spans: SpanFindings, pilot: Pilot) -> Iterator[str]:
    if not found.items_with_two_or_more:
        yield f"Have two people mark the same {explanations.FIRST_OVERLAP} items or so, blind."
    causes = vars(spans.disagreements)
    total = sum(causes.values())
    for main in (name for name, n in causes.items() if 2 * n > total):
        yield f"Most disagreements ({causes[main] / total:.0%}) are {_REMEDIES[main]}."
    if spans.nested:
        yield (
            f"{spans.nested:,} of the {count(spans.spans, 'span')} nest in, hold or overlap "
            "another in the same answer. All count here. A learner tags tokens, so it keeps the "
            f"longest and drops {spans.left_out_of_tags:,}."
        )
    usual = found.pairwise_f1.value if found.pairwise_f1 else 0
    if apart := [
        row.name
        for row in spans.by_annotator
        if row.answers >= FEWEST_ITEMS and _at_most(row.pairwise_f1) < usual - explanations.PEER_GAP
    ]:
        yield f"F1 with peers is well below the pilot's for {name_some(apart)}. Review their spans."
    if found.gold_sample == "biased":
        yield (
            "Gold is mostly on items whose answers differ, or on those that agree, so no F1 "
            f"against it is shown. Have an expert check {explanations.FIRST_AUDIT} at random too."
        )
    elif found.gold_coverage == "none" and found.pairwise_f1:
        yield "There is no gold, so this shows that people are consistent, not that they are right."
    types = pilot.kind.classes_of(pilot.model_labels["label"].unique().tolist())
    if strays := sorted(set(types) - {row.name for row in spans.by_type}):
        yield (
            f"Types that no person gave count against a model: {name_some(strays)}. "
            "If they are people's types under other names, add --rename OLD=NEW."
        )
