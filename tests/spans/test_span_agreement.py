"""Pairwise F1 against counts made apart from it. The answers here are synthetic."""

import csv
import json
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from support import corpus

import labelplan

SAMPLE = Path(__file__).resolve().parents[1] / "samples" / "spans" / "two-file"
TEXT = "x" * 40


def table_of(*items, gold=None):
    """Each item is a mapping from annotator to spans."""
    rows = [
        (f"i{n}", person, TEXT, json.dumps(spans), gold(n) if gold else "")
        for n, answers in enumerate(items)
        for person, spans in answers.items()
    ]
    return pd.DataFrame(rows, columns=["item", "annotator", "text", "label", "gold"])


def by_name(rows, figure):
    return {row.name: getattr(row, figure).value for row in rows}


def counted_f1(items):
    """Exact and overlapping, by sets and by SciPy's matching."""
    exact = overlapping = spans = 0
    for answers in items:
        for first, second in combinations(answers, 2):
            exact, spans = exact + len(first & second), spans + len(first) + len(second)
            links = [
                [a[2] == b[2] and a[0] < b[1] and b[0] < a[1] for b in second - first]
                for a in first - second
            ]
            if sum(map(sum, links)) > 1:
                overlapping += (maximum_bipartite_matching(csr_array(links)) >= 0).sum()
            else:
                overlapping += any(map(any, links))
    return pytest.approx((2 * exact / spans, 2 * (exact + overlapping) / spans))


def test_the_sample_by_hand():
    found = labelplan.agreement(SAMPLE)
    assert (found.kind, found.labels, found.classes, found.rating) == ("spans", 7, 3, "unclear")
    assert (found.pairwise_f1.value, found.pairwise_f1_overlap.value) == (2 / 7, 4 / 7)
    assert vars(found.spans.disagreements) == {"missed": 1, "boundary": 1, "type": 1}
    assert by_name(found.spans.by_type, "pairwise_f1") == {"LOC": 0.5, "PER": 0, "ORG": 0}
    assert (found.spans.spans, found.spans.empty_answers) == (9, 2)
    assert found.pairwise_f1.low is None


@pytest.mark.parametrize(
    "name", ["nemo_hebrew", "pico_participants", "leoka_narratives", "d2t_errors"]
)
def test_f1_equals_an_independent_count_on_the_corpora(name, monkeypatch):
    monkeypatch.setattr("labelplan._agreement.intervals.RESAMPLES", 10)
    answers = defaultdict(list)
    with (corpus(name) / "labels.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if not row["annotator"].startswith("llm:"):
                answers[row["item"]].append({*map(tuple, json.loads(row["label"]))})
    found = labelplan.agreement(corpus(name), kind="spans")
    assert (found.pairwise_f1.value, found.pairwise_f1_overlap.value) == counted_f1(
        answers.values()
    )


def test_nested_spans_are_matched_one_to_one():
    rng = np.random.default_rng(0)

    def answer():
        starts = rng.integers(20, size=rng.integers(7)).tolist()
        return {
            (start, start + int(rng.integers(1, 12)), "AB"[rng.integers(2)]) for start in starts
        }

    items = [{person: answer() for person in "abc"} for _ in range(40)]
    found = labelplan.agreement(table_of(*({k: [*v] for k, v in own.items()} for own in items)))
    assert (found.pairwise_f1.value, found.pairwise_f1_overlap.value) == counted_f1(
        own.values() for own in items
    )
    split = found.spans.disagreements
    unmatched = 2 * found.spans.spans * (1 - found.pairwise_f1.value)
    assert split.missed + 2 * (split.boundary + split.type) == pytest.approx(unmatched)


A, B = (0, 4, "X"), (10, 14, "X")


def test_people_and_models_against_each_other_and_gold():
    answers = {"a": [A, B], "b": [A, B], "c": [A], "llm:m": [B, (20, 24, "Y")]}
    found = labelplan.agreement(table_of(*[answers] * 30, gold=lambda _: json.dumps([A, B])))
    assert found.pairwise_f1.value == 8 / 10
    assert by_name(found.spans.by_annotator, "pairwise_f1") == {"c": 4 / 6, "a": 6 / 7, "b": 6 / 7}
    worst, (model,) = found.spans.by_annotator[0], found.spans.by_model
    assert (worst.name, worst.gold_precision, worst.gold_recall) == ("c", 1, 0.5)
    assert (model.name, model.pairwise_f1.value, model.gold_f1.value) == ("llm:m", 4 / 11, 0.5)
    assert "against a model: Y" in found.explanations[-1]


def test_gold_on_disputes_alone_scores_nobody():
    items = [{"a": [A], "b": [B]}] * 30 + [{"a": [A], "b": [A]}] * 30
    found = labelplan.agreement(table_of(*items, gold=lambda n: json.dumps([A]) * (n < 30)))
    assert (found.gold_sample, found.spans.gold_f1) == ("biased", None)


def test_agreeing_on_what_gold_contradicts_is_poor():
    items = [{"a": [A], "b": [A]}] * 60
    assert labelplan.agreement(table_of(*items)).rating == "good"
    assert labelplan.agreement(table_of(*items, gold=lambda _: json.dumps([B]))).rating == "poor"


def test_the_interval_is_over_items_or_their_groups():
    spans = [(n, n + 1, "X") for n in range(10)]
    table = table_of(*[{"a": spans, "b": spans}] * 50, *[{"a": spans, "b": [(30, 31, "Y")]}] * 50)
    f1 = labelplan.agreement(table).pairwise_f1
    slope = (20 * 11) / (20 * 0.5 + 11 * 0.5) ** 2  # of F1 in the share of agreed items
    assert f1.high - f1.low == pytest.approx(2 * 1.645 * slope * 0.05, rel=0.1)
    grouped = labelplan.agreement(table.assign(doc=table.index // 20), group="doc").pairwise_f1
    assert grouped.high - grouped.low > 2 * (f1.high - f1.low)


@pytest.mark.parametrize("answers", [{"a": [A]}, {"a": [], "b": []}])
def test_nothing_to_compare_is_undefined(answers):
    found = labelplan.agreement(table_of(answers), kind="spans")
    assert (found.rating, found.pairwise_f1) == ("undefined", None)


def test_the_report_shows_marks_as_text_and_no_figure_on_whole_answers(tmp_path):
    text = "An opening. <b>Tern</b> Labs won. A close."
    answers = {"a": [(12, 28, "<i>"), (24, 28, "N")], "b": [(24, 28, "N")]}
    found = labelplan.agreement(table_of(answers).assign(text=text), out=tmp_path)
    assert (found.spans.nested, found.spans.left_out_of_tags) == (2, 1)
    assert found.spans.disputes[0].text == "<b>Tern</b> Labs won. "
    assert (found.krippendorff_alpha, found.observed_agreement, found.by_source) == (None, None, ())
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '<mark class="disputed">&lt;b&gt;Tern&lt;/b&gt; </mark>' in page
    assert '<mark class="agreed">Labs<small>N</small></mark>' in page
    assert "<i>" not in page and "alpha" not in page.lower() + repr(found).lower()
    assert labelplan.load(tmp_path / "result.json").to_dict() == found.to_dict()
