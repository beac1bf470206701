"""Check span F1 against seqeval, merge spans, learn them beside CRFsuite, and time a plan.

Needs python-crfsuite and seqeval: `uv run --with python-crfsuite --with seqeval python ...`.
Name some of f1, merging, learning and speed to run only those.
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, measured_run, points, print_table

import labelplan
from labelplan._features.tokens import build_tokens
from labelplan._kinds.spans import span_f1
from labelplan._kinds.tags import answer_of, spans_from, spans_in, tags_of, tokens_of
from labelplan._readers import read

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
    import pycrfsuite

    def sentences(table, learnt):
        pilot = read(table[["item", "text"]].assign(annotator="a", label="x"))
        x, tokens = build_tokens(pilot, np.arange(len(table)), learnt)
        rows = [[*map(str, own.tolist())] for own in np.split(x.indices, x.indptr[1:-1])]
        return [rows[start:stop] for start, stop in pairwise(tokens.first)]

    learnt, params = {}, {"c1": 0.1, "c2": 0.1, "max_iterations": 100}
    trainer = pycrfsuite.Trainer(params=params, verbose=False)
    for rows, text, gold in zip(
        sentences(train, learnt), train["text"], train["gold"], strict=True
    ):
        trainer.append(rows, tags_of(spans_in(gold), tokens_of(text), "BIOES"))
    with tempfile.NamedTemporaryFile() as file:
        trainer.train(file.name)
        (tagger := pycrfsuite.Tagger()).open(file.name)
        each = zip(sentences(test, learnt), test["text"], strict=True)
        return [answer_of(spans_from(tagger.tag(rows), tokens_of(text))) for rows, text in each]


def ours(train, test):
    return (
        labelplan.Classifier(kind="spans").fit(train["text"], train["gold"]).predict(test["text"])
    )


def f1():
    """One annotator against another, on the items whose spans are flat, as tags need."""
    from seqeval.metrics import f1_score
    from seqeval.scheme import IOB2

    rows = []
    for corpus in "nemo_hebrew", "pico_participants", "leoka_narratives", "d2t_errors":
        items, labels = load(corpus)
        given, kept = labels.groupby("item")["label"].agg(list), []
        for text, answers in zip(items["text"], items["item"].map(given).fillna(""), strict=True):
            marks = [sorted(set(spans_in(own))) for own in answers[:2]]
            words = tokens_of(text, (end for own in marks for span in own for end in span[:2]))
            tags = [tags_of(own, words) for own in marks]
            if len(marks) == 2 and marks == [spans_from(own, words) for own in tags]:
                kept.append((*map(answer_of, marks), *tags))
        one, other, *tags = zip(*kept, strict=True)
        theirs = f1_score(*map(list, tags), mode="strict", scheme=IOB2)
        assert abs(span_f1(one, other) - theirs) < 1e-9
        rows.append([f"`{corpus}`", len(kept), f"{span_f1(one, other):.6f}", f"{theirs:.6f}"])
    print_table(["Corpus", "Items", "labelplan", "seqeval, strict"], rows)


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
            each.append(row)
        rows.append([f"`{corpus}`", *(f"{own:.1f}" for own in np.mean(each, axis=0))])
    print_table(["Corpus", "CRFsuite: F1", "Seconds", "labelplan: F1", "Seconds"], rows)


def speed():
    """Whole commands with an empty cache, on pilots with a pool of 3,000."""
    rows = []
    cases = ("sentence_polarity", 500), ("nemo_hebrew", 500), ("nemo_hebrew", 5000)
    for corpus, size in cases:
        items, labels = load(corpus)
        items = items.sample(frac=1, random_state=0)[:size]
        with tempfile.TemporaryDirectory() as folder:
            items.to_csv(Path(folder, "items.csv"), index=False)
            labels[labels["item"].isin(items["item"])].to_csv(
                Path(folder, "labels.csv"), index=False
            )
            kind = ["--features", "tfidf"] if corpus == cases[0][0] else ["--kind", "spans"]
            run = measured_run(
                "-m", "labelplan", "plan", folder, "--budget", 200, "--pool", 3000, *kind
            )
        tokens = sum(len(tokens_of(text)) for text in items["text"])
        figures = f"{run.wall:.1f}", f"{run.cpu:.1f}", f"{run.peak_gb:.2f}"
        rows.append([f"`{corpus}`", f"{len(items):,}", f"{tokens:,}", *figures])
    print_table(["Corpus", "Items", "Tokens", "Seconds", "Of CPU", "Peak GB"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("f1", "merging", "learning", "speed"):
        globals()[part]()
