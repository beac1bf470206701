"""Is `merge` ever more than a point below its best source? Gold is hidden on all but 200 items."""

import numpy as np
import pandas as pd
from common import points, print_table
from model_corpora import CORPORA, load, models_of

import labelplan

PILOT_ITEMS, SPLITS = 200, 10


def mixes(table):
    """How many labels of each source an item gets."""
    people = sorted({name.partition(":")[0] for name in table["annotator"]} - {"llm"})
    models = models_of(table)
    yield from ({people[0]: 1, model: 1} for model in models)
    if len(people) > 1:
        yield from ({"crowd": n, "expert": 1} for n in (1, 7))
        yield {"crowd": 7, "expert": 3, **dict.fromkeys(models, 1)}


def accuracies(table, mix, seed):
    """Of each source's own majority, and then of `merge`."""
    table = table.sample(frac=1, random_state=seed)
    source = table["annotator"].str.replace(r"^(crowd|expert):.*", r"\1", regex=True)
    parts = [table[source == name].groupby("item").head(n) for name, n in mix.items()]
    gold = table.drop_duplicates("item").set_index("item")["gold"]
    hidden, labels = gold[PILOT_ITEMS:], pd.concat(parts)
    merged = labelplan.merge(
        labels.assign(gold=labels["gold"].mask(labels["item"].isin(hidden.index), "")),
        features="tfidf",
    )
    tallies = [own.groupby(["item", "label"], sort=False).size() for own in parts]
    found = [own.groupby("item").idxmax().str[1] for own in tallies]
    found.append(merged.table.set_index("item")["label"])
    return [np.mean(own[hidden.index] == hidden) for own in found]


def main():
    rows = []
    for corpus in CORPORA:
        table = load(corpus, every_source=True)
        for mix in mixes(table):
            *each, merged = np.mean(
                [accuracies(table, mix, seed) for seed in range(SPLITS)], axis=0
            )
            names = ", ".join(name if "llm" in name else f"{n} {name}" for name, n in mix.items())
            rows.append(
                [corpus, names, points(max(each)), points(merged), points(merged - max(each))]
            )
    print_table(["Corpus", "Sources", "Best source", "merge", "Gain"], rows)


if __name__ == "__main__":
    main()
