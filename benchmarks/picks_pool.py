"""`next --pick uncertain` on a million short synthetic texts, against vectorising them."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import measured_run, print_table

PILOT_ITEMS, WORDS, VOCABULARY = 500, 12, 100_000
VECTORISE = """
import sys, time, pandas
from sklearn.feature_extraction.text import TfidfVectorizer
texts, start = pandas.read_csv(sys.argv[1])["text"].tolist(), time.process_time()
TfidfVectorizer(ngram_range=(1, int(sys.argv[2])), sublinear_tf=True).fit_transform(texts)
print(time.process_time() - start)
"""


def write_files(folder, n_items):
    """Words follow Zipf's law, and a text is positive if it holds one of a few."""
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, VOCABULARY + 1)
    codes = rng.choice(VOCABULARY, (n_items + PILOT_ITEMS, WORDS), p=chances / chances.sum())
    words = np.array([f"w{code}" for code in range(VOCABULARY)], object)
    table = pd.DataFrame({"text": [" ".join(words[row]) for row in codes]}).rename("i{}".format)
    label = np.where(((codes >= 40) & (codes < 45)).any(axis=1), "spam", "fine")
    pilot = table[:PILOT_ITEMS].assign(annotator="a", label=label[:PILOT_ITEMS])
    pilot.to_csv(folder / "pilot.csv", index_label="item")
    table[PILOT_ITEMS:].to_csv(folder / "pool.csv", index_label="item")


def rows(folder):
    for name, longest in ("words", 1), ("words and bigrams, as labelplan", 2):
        run = measured_run("-c", VECTORISE, folder / "pool.csv", longest)
        yield f"`TfidfVectorizer` alone: {name}", f"{float(run.output):.1f}", f"{run.peak_gb:.2f}"
    options = ["--pool", folder / "pool.csv", "--budget", 200, "--out", folder / "round"]
    options += ["--pick", "uncertain", "--metric", "f1:spam", "--features", "tfidf"]
    run = measured_run("-m", "labelplan", "next", folder / "pilot.csv", *options)
    yield "`next --pick uncertain`, the whole command", f"{run.cpu:.1f}", f"{run.peak_gb:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--write", type=Path, help="only write the files, into this folder")
    arguments = parser.parse_args()
    if arguments.write:
        write_files(arguments.write, arguments.items)
        sys.exit()
    with tempfile.TemporaryDirectory() as name:
        # In a process of its own, because a child's peak memory starts from its parent's.
        measured_run(__file__, "--items", arguments.items, "--write", name)
        print_table(["Step", "CPU, s", "Peak GB"], rows(Path(name)))
