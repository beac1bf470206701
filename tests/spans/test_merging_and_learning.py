"""Spans are merged a token at a time, written for other tools, and learnt by a tagger."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

import labelplan
from labelplan._kinds.spans import Span, answer_of, span_f1
from labelplan._kinds.tags import spans_from
from labelplan._training.tagger import _decoded

TEXT = "😀 New York\r\nand Rome"
NEW, YORK, NEW_YORK, ROME = (2, 5, "P"), (6, 10, "P"), (2, 10, "P"), (16, 20, "P")


def table_of(*answers, text=TEXT):
    rows = [("i", f"a{n}", json.dumps(own), text) for n, own in enumerate(answers)]
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text"])


def sentences(n, noise=(0.0,), seed=0):
    """A town follows "in", and a noisy annotator marks any word at random."""
    rng, rows = np.random.default_rng(seed), []
    for item in range(n):
        town = " ".join(f"Town{k}" for k in rng.integers(99, size=rng.integers(1, 3)))
        before = " ".join(f"w{k}" for k in rng.integers(30, size=rng.integers(1, 4))) + " in "
        text, gold = f"{before}{town} now", [Span(len(before), len(before + town), "TOWN")]
        for who, share in enumerate(noise):
            wrong = [Span(0, text.index(" "), "TOWN")][: rng.integers(2)]
            label = answer_of(wrong if rng.random() < share else gold)
            rows.append((f"s{item:04}", f"a{who}", label, text, answer_of(gold)))
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text", "truth"])


@pytest.mark.parametrize(
    ("answers", "merged"),
    [
        ([[NEW_YORK], [NEW_YORK, ROME], [ROME]], [NEW_YORK, ROME]),
        ([[NEW_YORK], [NEW, YORK], [NEW, YORK]], [NEW, YORK]),
        ([[NEW_YORK], [YORK], []], [YORK]),
        ([[ROME], [(16, 20, "Q")], [(16, 20, "Q")]], [(16, 20, "Q")]),
        ([[(16, 18, "P")], [(16, 18, "P")], [ROME]], [(16, 18, "P")]),
        ([[NEW_YORK, YORK], [NEW_YORK, YORK]], [NEW_YORK, YORK]),
        ([[ROME], [], []], []),
    ],
)
def test_each_token_is_voted_on(answers, merged):
    found = labelplan.merge(table_of(*answers), kind="spans")
    assert found.table["label"].tolist() == [answer_of(map(Span._make, merged))]
    assert not found.ties


def test_a_tie_goes_whole_to_one_answer():
    found = [labelplan.merge(table_of([NEW_YORK], [ROME]), seed=seed) for seed in range(6)]
    assert {own.table["label"][0] for own in found} == {'[[2,10,"P"]]', '[[16,20,"P"]]'}
    assert all(own.ties == 1 for own in found)
    assert labelplan.merge(table_of([NEW_YORK], [ROME]), strategy="discard").items == 0


def test_records_are_used_only_where_they_predict_held_out_answers():
    table = sentences(200, noise=(0.02, 0.02, 0.7, 0.7, 0.7))
    truth, table = table.drop_duplicates("item")["truth"], table.drop(columns="truth")
    ours, vote = (labelplan.merge(table, method=own) for own in ("auto", "majority"))
    assert ours.method == "dawid-skene"
    assert span_f1(ours.table["label"], truth) > span_f1(vote.table["label"], truth) + 0.1
    assert labelplan.merge(table[table["annotator"] < "a3"]).method == "majority"


def test_merged_spans_are_written_with_offsets_and_as_conll(tmp_path):
    table = table_of([NEW_YORK, (16, 18, "old town")])
    for ending in "jsonl", "conll":
        labelplan.merge(table, out=tmp_path / f"train.{ending}")
    row = json.loads((tmp_path / "train.jsonl").read_text())
    assert [row["text"][own["start"] : own["end"]] for own in row["label"]] == ["New York", "Ro"]
    lines = (tmp_path / "train.conll").read_text(encoding="utf-8")
    assert lines == "😀 O\nNew B-P\nYork I-P\nand O\nRo B-old_town\nme O\n\n"
    with pytest.raises(labelplan.InputError, match="hold spans"):
        labelplan.merge(table.assign(label="yes"), out=tmp_path / "classes.conll")


def test_decoding_finds_the_best_well_formed_tags():
    names = ["O", *(f"{place}-{name}" for name in "xy" for place in "BIES")]
    rng, sizes = np.random.default_rng(0), [4, 0, 1, 3, 4, 2, 4]
    margins, tokens = (
        rng.normal(size=(sum(sizes), 9)),
        [[(k, k + 1) for k in range(n)] for n in sizes],
    )

    def is_well_formed(tags):
        pairs = itertools.pairwise(["O", *tags, "O"])
        return all(
            b[0] in "IE" and a[2:] == b[2:] if a[0] in "BI" else b[0] in "OBS" for a, b in pairs
        )

    found = _decoded(margins, tokens, "xy", 0.3)
    for own, at, answer in zip(np.split(margins, np.cumsum(sizes)), tokens, found, strict=False):
        each = [dict(zip(names, row - 0.3 * np.eye(9)[0], strict=True)) for row in own]
        ways = filter(is_well_formed, itertools.product(names, repeat=len(at)))
        best = max(ways, key=lambda tags: sum(map(dict.get, each, tags)))
        assert answer == answer_of(spans_from(best, at))


def test_the_classifier_learns_the_merged_spans(tmp_path):
    table = sentences(200)
    labelplan.merge(table[:150].drop(columns="truth"), out=tmp_path / "train.jsonl")
    train, test = pd.read_json(tmp_path / "train.jsonl", lines=True), table[150:]
    model = labelplan.Classifier(kind="spans").fit(train["text"], train["label"], train["weight"])
    assert model.score(test["text"], test["truth"]) > 0.95
    assert [*model.predict(["w1 in Town7 Town8 now", ""])] == [
        [{"start": 6, "end": 17, "label": "TOWN"}],
        [],
    ]


def test_spans_are_dealt_once_each_and_nothing_is_forecast():
    table = sentences(60, noise=(0.1, 0.3)).drop(columns="truth")
    pilot, pool = table[:80], table[80:][["item", "text"]].drop_duplicates()
    batch = labelplan.next(pilot, pool=pool, budget=10, label_price=1)
    assert (batch.strategy, batch.new_items, batch.cost) == ("single", 10, 10)
    assert any("no forecast" in line for line in batch.basis.assumed)
    for command, options in (
        (labelplan.plan, {"budget": 10}),
        (labelplan.replay, {}),
        (labelplan.estimate, {}),
        (labelplan.next, {"budget": 10, "pool": pool, "pick": "uncertain"}),
    ):
        with pytest.raises(labelplan.InputError, match="no forecast"):
            command(pilot, **options)
