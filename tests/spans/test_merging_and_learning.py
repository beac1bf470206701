"""Spans are merged a token at a time, written for other tools, and learnt by a tagger."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from span_support import sentences

import labelplan
from labelplan._kinds.parts import Tags, Tokens
from labelplan._kinds.spans import span_f1
from labelplan._kinds.tags import Span, answer_of, spans_from
from labelplan._learners.tagger import decoded

TEXT = "😀 New York\r\nand Rome"
NEW, YORK, NEW_YORK, ROME = (2, 5, "P"), (6, 10, "P"), (2, 10, "P"), (16, 20, "P")


def table_of(*answers, text=TEXT):
    rows = [("i", f"a{n}", json.dumps(own), text) for n, own in enumerate(answers)]
    return pd.DataFrame(rows, columns=["item", "annotator", "label", "text"])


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
    margins = rng.normal(size=(sum(sizes), 9))
    tokens = [[(k, k + 1) for k in range(n)] for n in sizes]

    def is_well_formed(tags):
        pairs = itertools.pairwise(["O", *tags, "O"])
        return all(
            b[0] in "IE" and a[2:] == b[2:] if a[0] in "BI" else b[0] in "OBS" for a, b in pairs
        )

    found = decoded(
        margins, Tags(Tokens.of(["!" * n for n in sizes]), ("x", "y"), ()), np.arange(7), 0.3
    )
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


def test_the_tagger_marks_new_texts_as_densely_as_its_labels_are_marked():
    """Three towns in five are missed, so by its plain margins it would mark next to nothing."""
    table = sentences(700)
    missed = np.random.default_rng(1).random(500) < 0.6
    model = labelplan.Classifier(kind="spans")
    model.fit(table["text"][:500], table["label"][:500].mask(missed, "[]"))
    assert np.mean(model.predict(table["text"][500:]) != "[]") == pytest.approx(0.4, abs=0.1)


def test_any_classifier_can_tag():
    table = sentences(120)
    model = labelplan.Classifier(kind="spans", learner="sklearn.linear_model.LogisticRegression")
    model.fit(table["text"][:100], table["label"][:100])
    assert model.score(table["text"][100:], table["truth"][100:]) > 0.8


def test_a_union_keeps_what_either_marks_and_the_longer_of_an_overlap():
    found = labelplan.merge(table_of([YORK, ROME], [NEW_YORK]), strategy="union")
    assert found.table["label"].tolist() == ['[[2,10,"P"],[16,20,"P"]]']
    with pytest.raises(labelplan.InputError, match="joins spans"):
        labelplan.merge(table_of([], []).assign(label=["yes", "no"]), strategy="union")


def test_a_vote_never_starts_or_ends_on_a_space():
    rng, starts, ends = np.random.default_rng(0), [2, 6, 12, 16], [5, 10, 15, 20]
    each = [
        table_of(
            *(
                [(starts[a], ends[b], "PQ"[rng.integers(2)])]
                for a, b in np.sort(rng.integers(4, size=(5, 2)))
            )
        ).assign(item=f"i{n}")
        for n in range(150)
    ]
    merged = labelplan.merge(pd.concat(each), method="majority").table["label"]
    spans = [span for own in merged for span in json.loads(own)]
    assert len(spans) > 100
    assert all(start in starts and end in ends for start, end, _ in spans)


def test_a_models_spans_stand_only_where_no_person_has_looked():
    seen = table_of([ROME], [NEW_YORK]).assign(annotator=["a", "llm:m"])
    unseen = table_of([YORK]).assign(item="j", annotator="llm:m", text=TEXT + "!")
    table = labelplan.merge(pd.concat([seen, unseen])).table
    assert table["label"].tolist() == ['[[16,20,"P"]]', '[[6,10,"P"]]']
    assert table["source"].tolist() == ["single", "model"]
    assert table["picked"].tolist() == ["random", "guessed"]


def test_a_replay_is_the_same_however_many_margins_fit_in_memory(monkeypatch):
    table = sentences(40, noise=(0.3, 0.3)).drop(columns="truth")

    def scores():
        found = labelplan.replay(table, budgets=[1, 3], trials=2, jobs=1).strategies
        return {name: [point.score for point in own.curve] for name, own in found.items()}

    together = scores()
    monkeypatch.setattr("labelplan._learners.tagger.MARGINS_AT_ONCE", 1)
    assert len({*map(tuple, together.values())}) > 1
    assert scores() == {name: pytest.approx(own, abs=0.03) for name, own in together.items()}
