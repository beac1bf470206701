"""A question and its answer as two texts, as one joined text, and the question alone.

Each score is the default learner's accuracy on single labels, as a mean over 20 trials of `replay`.
Under --group question the three forms meet the same test. Without it, a joined text is a near-copy
of the others with its question, so it is tested on fewer known questions than two texts are.
"""

import argparse

import numpy as np
import pandas as pd
from common import DATA, print_table

import labelplan

PARTS = {  # the pattern that takes a corpus's text apart
    "nq301": r"(?s)Question: (?P<question>.*?)\nAnswer: (?P<answer>.*)",
    "circa": r"(?s)(?P<question>.*?) \| (?P<answer>.*)",
}
FORMS = {"two texts": ["question", "answer"], "joined": ["text"], "the first alone": ["question"]}
MOST_ITEMS = 4000


def table_of(corpus):
    items, labels = (
        pd.read_csv(DATA / corpus / name, dtype=str, keep_default_na=False)
        for name in ("items.csv", "labels.csv")
    )
    items = items.sample(min(len(items), MOST_ITEMS), random_state=0)
    items = items.join(items["text"].str.extract(PARTS[corpus]))
    return labels.loc[
        ~labels["annotator"].str.startswith("llm:"), ["item", "annotator", "label"]
    ].merge(items)


def score(table, texts, features, group, seed):
    columns = ["item", "annotator", "label", "gold", *texts]
    table = table[columns].assign(key=table["question" if group else "item"])
    options = {"features": features, "strategies": "single", "metric": "accuracy", "seed": seed}
    found = labelplan.replay(table, text=texts, group="key", trials=10, test_share=0.1, **options)
    return found.strategies["single"].curve[-1].score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", default=["tfidf", "embeddings"])
    rows = []
    for corpus in PARTS:
        table = table_of(corpus)
        for features in parser.parse_args().features:
            for group in False, True:
                scores = [
                    np.mean([score(table, texts, features, group, seed) for seed in range(2)])
                    for texts in FORMS.values()
                ]
                tested = "new questions" if group else "new items"
                rows.append([f"`{corpus}`", features, tested, *(f"{100 * s:.1f}" for s in scores)])
    print_table(["Corpus", "Features", "Tested on", *FORMS], rows)


if __name__ == "__main__":
    main()
