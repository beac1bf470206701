"""Merge spans, and learn them, on the two corpora that have gold.

Needs python-crfsuite and seqeval: `uv run --with python-crfsuite --with seqeval python ...`.
"""

import json
import tempfile
import time
from collections import Counter

import numpy as np
import pandas as pd
import pycrfsuite
from common import DATA, points, print_table
from seqeval.metrics import f1_score
from seqeval.scheme import IOB2

import labelplan
from labelplan._kinds.spans import answer_of, span_f1, spans_in
from labelplan._kinds.tags import spans_from, tags_of, tokens_of
from labelplan._training.tagger import windows

SPLITS, TRAINED_ON = 3, 1200  # sentences, which hold about 30,000 tokens


def load(corpus):
    items, labels = (
        pd.read_csv(DATA / corpus / f"{name}.csv", dtype=str, keep_default_na=False)
        for name in ("items", "labels")
    )
    return items, labels


def token_vote(text, answers):
    """The commonest tag of each word, with ties to the first answer."""
    words = tokens_of(text)
    each = zip(*(tags_of(spans_in(own), words) for own in answers), strict=True)
    return answer_of(spans_from([Counter(own).most_common(1)[0][0] for own in each], words))


def merging():
    items, labels = load("pico_participants")
    gold, rows = items[items["gold"] != ""].set_index("item"), []
    for most, seeds in (3, range(SPLITS)), (None, [0]):
        scores, methods = [], set()
        for seed in seeds:
            own = labels.sample(frac=1, random_state=seed).groupby("item").head(most or 99)
            answers = own.groupby("item")["label"].agg(list)[gold.index]
            merged = labelplan.merge(own.merge(items[["item", "text"]]), kind="spans", seed=seed)
            ours = merged.table.set_index("item")["label"][gold.index]
            rivals = answers.str[0], map(token_vote, gold["text"], answers), ours
            scores.append([span_f1(one, gold["gold"]) for one in rivals])
            methods.add(merged.method)
        rows.append([most or "all", *map(points, np.mean(scores, axis=0)), ", ".join(methods)])
    print_table(["Annotators", "One of them", "Token vote", "`merge`", "Its method"], rows)


def crfsuite(train, test):
    """On the same features of the same tokens, with small, untuned penalties."""
    trainer = pycrfsuite.Trainer(
        params={"c1": 0.1, "c2": 0.1, "max_iterations": 100}, verbose=False
    )
    for text, answer in zip(train["text"], train["gold"], strict=True):
        words = tokens_of(text)
        trainer.append([*windows(text, words)], tags_of(spans_in(answer), words, "BIOES"))
    with tempfile.NamedTemporaryFile() as file:
        trainer.train(file.name)
        (tagger := pycrfsuite.Tagger()).open(file.name)
        tagged = ((text, tokens_of(text)) for text in test["text"])
        return [answer_of(spans_from(tagger.tag([*windows(*own)]), own[1])) for own in tagged]


def ours(train, test):
    return (
        labelplan.Classifier(kind="spans").fit(train["text"], train["gold"]).predict(test["text"])
    )


def check_against_seqeval(test, found):
    """On the items whose spans are flat and on whole tokens, as tags need."""
    pairs = [], []
    for text, *answers in zip(test["text"], test["gold"], found, strict=True):
        words = tokens_of(text)
        tags = [tags_of(spans_in(own), words) for own in answers]
        if all(
            json.loads(a) == [[*s] for s in spans_from(t, words)]
            for a, t in zip(answers, tags, strict=True)
        ):
            pairs[0].append(answers)
            pairs[1].append(tags)
    theirs = f1_score(*map(list, zip(*pairs[1], strict=True)), mode="strict", scheme=IOB2)
    assert abs(span_f1(*zip(*pairs[0], strict=True)) - theirs) < 1e-9


def learning():
    rows = []
    for corpus in "nemo_hebrew", "pico_participants":
        items, each = load(corpus)[0].query("gold != ''"), []
        ours(items[:50], items[:5])  # so that loading the solver is not timed
        for seed in range(SPLITS):
            shuffled, row = items.sample(frac=1, random_state=seed), []
            train, test = shuffled[:TRAINED_ON], shuffled[TRAINED_ON:][:TRAINED_ON]
            for learner in crfsuite, ours:
                start = time.process_time()
                found = learner(train, test)
                row += [100 * span_f1(found, test["gold"]), time.process_time() - start]
            check_against_seqeval(test, found)
            each.append(row)
        rows.append([f"`{corpus}`", *(f"{own:.1f}" for own in np.mean(each, axis=0))])
    print_table(["Corpus", "CRFsuite: F1", "Seconds", "labelplan: F1", "Seconds"], rows)


if __name__ == "__main__":
    learning()
    merging()
