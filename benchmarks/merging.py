"""Accuracy and time of `merge` with gold hidden, beside crowd-kit's Dawid-Skene.

uv run --with crowd-kit python benchmarks/merging.py
"""

import time
from dataclasses import replace

from common import DATA, print_table
from crowdkit.aggregation import DawidSkene

from labelplan._merging import MergeRequest, merge_labels
from labelplan._readers import read

INDEPENDENT_GOLD = (
    "product_matching",
    "sentence_polarity",
    "music_genre",
    "dog_breeds",
    "crowdtruth_treat",
    "shared_errors",
)
REPEATS = 3


def fastest(run):
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return result, f"{min(seconds):.2f}"


def compare(name):
    pilot = read(DATA / name)
    hidden = replace(pilot, items=pilot.items.assign(gold=""))
    gold = pilot.items.set_index("item")["gold"]
    gold = gold[(gold != "") & gold.index.isin(pilot.labels["item"])]
    table = pilot.labels.rename(columns={"item": "task", "annotator": "worker"})

    majority = merge_labels(hidden, MergeRequest(method="majority"))
    default, our_time = fastest(lambda: merge_labels(hidden))
    theirs, their_time = fastest(lambda: DawidSkene().fit_predict(table))
    answers = [merged.table.set_index("item")["label"] for merged in (majority, default)]
    scores = [f"{(labels[gold.index] == gold).mean():.4f}" for labels in (*answers, theirs)]
    return name, default.method, *scores, our_time, their_time


if __name__ == "__main__":
    print_table(
        [
            "Corpus",
            "Default picks",
            "Majority",
            "Default",
            "crowd-kit",
            "Default, s",
            "crowd-kit, s",
        ],
        map(compare, INDEPENDENT_GOLD),
    )
